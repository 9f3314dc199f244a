//! Filters see paths and hosts as servers do, and none misses in silence.

use super::{assert_refused, figures, with};
use crate::common::{Sandbox, prepare, run, summary};

const LOG: &str = "time,ip,method,uri,host,plan,user
0,10.1.2.3,POST,/login,shop.example,free,Free
1,10.1.2.4,POST,//login,Shop.Example:443,free,b
2,192.0.2.1,POST,/%6cogin?next=/,shop.example.,pro,c
3,192.0.2.2,GET,/static/../login,api.example,PRO,d
4,2001:db8::7,GET,/static/caf%C3%A9,api.example,pro,e
";

fn site() -> Sandbox {
    with(&[("log.csv", LOG)])
}

#[test]
fn a_filter_and_a_bot_pattern_fit_the_same_normalized_values() {
    let sandbox = site();
    for (filter, count) in [
        ("path=/login", "4"),
        ("path=/static/*", "1"),
        ("path=/static/caf%C3%A9", "1"),
        ("path=~^/(login|logout){1,2}$", "4"),
        ("endpoint=POST*/login", "3"),
        ("request_uri=//login", "1"),
        ("request_uri=*?next=*", "1"),
        ("host=shop.example", "3"),
        ("host=Shop.Example.", "3"),
        ("ip=10.0.0.0/8", "2"),
        ("ip=2001:0DB8:0::7", "1"),
        ("plan=~*^pro$", "3"),
        ("plan=gold", "0"),
    ] {
        let replay = format!("replay log.csv --layer 'block match.{filter}' --bots '{filter}'");
        assert_eq!(figures(&sandbox, &replay, "layers", &["seen"]), count, "{filter}");
        let people: u32 = sandbox.csv("out/summary.csv")[0]["people"].parse().unwrap();
        assert_eq!((5 - people).to_string(), count, "{filter}");
    }
}

#[test]
fn filters_on_a_label_with_many_values_each_see_their_own() {
    let line = |number: u32| {
        let folder = ["api", "static", "admin"][number as usize % 3];
        format!("{number},10.0.{}.{},/{folder}/{number}\n", number / 250, number % 250)
    };
    let sandbox =
        with(&[("log.csv", &format!("time,ip,uri\n{}", String::from_iter((0..900).map(line))))]);
    let cases = [
        ("match.path=/a*", 600),
        ("match.path=/api/*,/static/1", 301),
        ("except.path=/api/*", 600),
        ("match.path=~0$", 90),
        ("match.path=~^/(?!api).*0$", 60),
        ("match.ip=10.0.2.0/23", 400),
        ("match.ip=10.0.0.0/24 except.path=/admin/*", 167),
    ];
    let layers = cases.map(|(filter, _)| format!("--layer 'block shadow=true {filter}'")).join(" ");
    for copies in [1, 3] {
        sandbox.succeeds(&format!("replay log.csv {layers} --copies {copies} --out out"));
        let rows = sandbox.csv("out/layers.csv");
        let seen = Vec::from_iter(rows.iter().map(|row| row["seen"].parse::<u32>().unwrap()));
        assert_eq!(seen, cases.map(|(_, count)| count * copies));
    }
}

#[test]
fn keys_and_the_report_take_all_spellings_of_a_path_as_one() {
    let sandbox = site();
    let by_path = "replay log.csv --layer 'fixed-window limit=1/h key=path'";
    assert_eq!(figures(&sandbox, by_path, "summary", &["rejected"]), "3");
    sandbox.succeeds("replay log.csv --layer block --out out");
    let rows = sandbox.read("out/affected.csv");
    assert!(rows.contains(",/login,4") && rows.contains(",/static/café,1"), "{rows}");
}

#[test]
fn a_filter_that_cannot_fit_is_refused_at_its_place() {
    let sandbox = site();
    for (filter, cause) in [
        ("plan=Free", "`free` would in another letter case"),
        ("plan=~^FREE", "`free` would in another letter case"),
        ("method=post", "`POST` would"),
        ("path=/Login", "`/login` would"),
        ("path=//login", "request_uri"),
        ("path=*/../*", "request_uri"),
        ("path=/%6cogin", "request_uri"),
        ("path=/login?next=*", "request_uri"),
        (r"path=~^/login\?next", "request_uri"),
        ("host=shop.example:443", "no port"),
        ("ip=10.0.0.0/33", "not a range"),
        ("ip=10.0.0/8", "not a range"),
        ("ip=10/8", "not a range"),
        ("ip=10.0.0.1-10.0.0.9", "not a range"),
        ("path=~a)", "regular expression"),
    ] {
        for (flags, source) in [
            (format!("--layer 'block match.{filter}'"), "--> --layer"),
            (format!("--layer 'block except.{filter}'"), "--> --layer"),
            (format!("--layer 'risk levels.a=1 signal.s.match.{filter}'"), "--> --layer"),
            (format!("--layer block --bots '{filter}'"), "--> --bots"),
        ] {
            assert_refused(&sandbox, &format!("replay log.csv {flags}"), &[cause, source]);
        }
    }
}

#[test]
fn a_list_may_give_a_value_in_several_cases() {
    let replay =
        "replay log.csv --layer 'block match.method=POST,post' --bots plan=FREE --bots plan=free";
    assert_eq!(figures(&site(), replay, "layers", &["seen"]), "3");
}

fn synthetic(label: &str, filter: &str) -> String {
    format!(
        "traffic.t = {{ pattern = 'burst', size = 4, request.{label} }}
         layer.l = {{ type = 'block', match.{filter} }}"
    )
}

#[test]
fn declared_labels_are_normalized_and_checked_too() {
    for (label, filter) in [
        ("path = '//a/../login?id={1..9}'", "path = '/login'"),
        ("path = '/./item/{1..9}?x'", r"path = '~^/item/\d$'"),
        ("endpoint = 'POST /%6cogin'", "endpoint = 'POST /login'"),
        ("host = 'API-{1..3}.Example:8080'", "host = 'api-*.example'"),
    ] {
        assert_eq!(summary(&run(&synthetic(label, filter)), "rejected"), [4.0], "{label}");
    }
    for (label, filter) in [
        ("plan = { free = 1, pro = 1 }", "plan = 'Pro'"),
        ("org = 'org-{1..1000000000}'", "org = 'Org-987654321'"),
    ] {
        let error = prepare(&synthetic(label, filter)).unwrap_err().to_string();
        assert!(error.contains("another letter case") && error.contains("test.toml:2"), "{error}");
    }
}
