//! Labels that are derived by rules or from a table.

use rlsim_base::label::Symbol;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::traffic::{Arrivals, Spacing};
use rlsim_scenario::{Document, Scenario};

use super::{assert_refused, figures, with};
use crate::common::{Sandbox, column, run, sheet};

const LOG: &str = "time,api_key,ip,method,path
0,k1,10.0.0.1,GET,/login
1,k1,10.0.0.1,GET,/api/v1/a
2,k2,10.1.0.1,GET,/api/v1/b
3,k2,192.0.2.1,POST,/api/v1/a
4,k3,192.0.2.1,GET,/api/v2/a
5,k4,192.0.2.2,OPTIONS,/api/v1/a
6,,192.0.2.2,GET,/logo.png
";
const CUSTOMERS: &str = "api_key,plan,team\nk1,free,red\nk2,pro,red\nk3,,blue\n";

/// The log, the table, and a scenario `s.toml` with `settings`.
fn scenario(settings: &str) -> Sandbox {
    let toml = format!("traffic.api = {{ pattern = 'log', file = 'log.csv' }}\n{settings}");
    with(&[("in/log.csv", LOG), ("in/customers.csv", CUSTOMERS), ("in/s.toml", &toml)])
}

/// The value that each request has for the label `x`, or `-`.
fn values(settings: &str) -> String {
    let sandbox = scenario(&format!("by = 'x'\n{settings}"));
    let document = Document::load(&sandbox.path("in/s.toml")).unwrap();
    let plan = &Scenario::prepare(&document).unwrap_or_else(|error| panic!("{error}")).plans[0];
    let (mut attempts, mut rows) =
        ([Attempt::default(); 7], vec![Symbol::ABSENT; 7 * plan.row_width()]);
    let mut arrivals = Arrivals::new(plan.classes.iter(), Seed(1), Spacing::Bunched).unwrap();
    assert_eq!(arrivals.fill(Nanos::NEVER, &mut attempts, &mut rows).unwrap(), 7);
    let value = |row: &[Symbol]| match row[plan.label("x").unwrap().0] {
        Symbol::ABSENT => "-".into(),
        value => plan.symbols.text(value),
    };
    rows.chunks(plan.row_width()).map(value).collect::<Vec<_>>().join(",")
}

#[test]
fn the_table_or_else_the_first_rule_that_fits_gives_the_value() {
    for (settings, expected) in [
        (
            r"label.x.rules = [{ match.path = '/login', value = 'login' },
              { match.path = '~^/api/(v\d+)/', except.method = 'OPTIONS', value = '{method} {1}' }]",
            "login,GET v1,GET v1,POST v1,GET v2,-,-",
        ),
        (
            "label.x.rules = [{ match.ip = '10.0.0.0/8', value = '' }, { value = '{api_key}' }]",
            "-,-,-,k2,k3,k4,-",
        ),
        (
            "label.x.rules = [{ match.api_key = '', value = '{{none}}{api_key}' },
              { match.path = ['~(?<v>v.)/(?!a)', '*/a'], match.ip = '~^(1.)', value = '{v}/{ip}' }]",
            "-,/10.0.0.1,v1/10.1.0.1,/192.0.2.1,/192.0.2.1,/192.0.2.2,{none}",
        ),
        (
            "label.x.rules = [{ match.plan = '*', value = '{plan}!' }]
             label.plan = { file = 'customers.csv', rules = { match.method = 'GET', value = 'guest' } }",
            "free!,free!,pro!,pro!,guest!,-,guest!",
        ),
    ] {
        assert_eq!(values(settings), expected, "{settings}");
    }
}

#[test]
fn a_rule_beyond_the_first_64_is_found() {
    let misses: String =
        (0..150).map(|n| format!("{{ match.path = '/{n}*', value = 'no' }},")).collect();
    let rules = format!("label.x.rules = [{misses} {{ except.method = 'GET', value = 'yes' }}]");
    assert_eq!(values(&rules), "-,-,-,yes,-,yes,-");
}

#[test]
fn synthetic_requests_derive_labels_and_a_setup_may_replace_the_rules() {
    let runs = run(
        "traffic.t = { pattern = 'burst', size = 100, clients = 100, client.plan = { a = 3, b = 1 } }
        label.x.rules = [{ match.plan = 'b', match.client = 't-*', value = '{plan}{user}' }]
        layer.l = { type = 'gcra', limit = '1/s', key = 'x' }
        setup.some = {}
        setup.all.label.x.rules = [{ value = '{plan}' }]",
    );
    let layers = sheet(&runs, "layers");
    assert_eq!([column(&layers, "seen"), column(&layers, "keys")], [[25.0, 100.0], [25.0, 2.0]]);
}

#[test]
fn a_joined_table_is_read_as_people_save_it() {
    for table in [
        CUSTOMERS,
        "\u{feff}Customers\r\n\r\nAPI Key;Plan;Team\r\n k1 ;free;red\r\n;;\r\n\"k2\";pro;\"red\"\r\nk3;;blue",
        ",api_key,plan,team\n0,k1,free,red\n1,k2,pro,red\n2,k3,,blue\n",
    ] {
        let sandbox = with(&[("log.csv", LOG), ("t.csv", table)]);
        let replay =
            "replay log.csv --join t.csv --layer 'gcra limit=1/h key=team except.plan=free'";
        assert_eq!(figures(&sandbox, replay, "layers", &["seen", "keys", "rejected"]), "3 2 1");
    }
}

#[test]
fn a_limit_takes_its_count_from_a_column_of_plain_numbers() {
    let replay = |limit| {
        format!(
            "replay log.csv --join t.csv --layer 'fixed-window key=api_key cost=1000 limit={limit}'"
        )
    };
    let sandbox = with(&[("log.csv", LOG), ("t.csv", "API Key,TPM\nk1,\"1,000\"\nk2,2000.0\n")]);
    for limit in ["{tpm}/m", "{tpm} per minute"] {
        assert_eq!(figures(&sandbox, &replay(limit), "layers", &["seen", "rejected"]), "4 1");
    }
    let notes = sandbox.rlsim(&replay("{tpm}/m")).stderr;
    assert!(notes.contains("no row for 2 of the values of `API Key`, such as `k3`"), "{notes}");
    assert_refused(&sandbox, &replay("{tpm}"), &["t.csv:2", "limit={tpm}/m"]);
    sandbox.write("t.csv", "api_key,tpm\nk1,5\nk2,\n");
    assert!(sandbox.rlsim(&replay("{tpm}/m")).stderr.contains("t.csv:3: `tpm` is empty"));
    for cell in ["1.250", "0.5", "0", "many"] {
        sandbox.write("t.csv", format!("api_key,tpm\nk1,5\nk2,{cell}\n"));
        assert_refused(&sandbox, &replay("{tpm}/m"), &["t.csv:3", "is not a valid `limit`"]);
    }
}

#[test]
fn a_bad_limit_in_a_log_is_refused_with_its_line() {
    let sandbox = with(&[("log.csv", "time,user,quota\n0,a,5/m\n\n1,b,lots\n2,c,lots\n")]);
    let replay = "replay log.csv --layer 'gcra limit={quota}'";
    assert_refused(&sandbox, replay, &["log.csv:4: in the log's `quota`: `lots` is not a rate"]);
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    for (table, part) in [
        (
            "api_key,x\nk1,\"a\nb\"\n\nk1,c\n",
            "t.csv:5: the key `k1` is repeated; it is also on line 2",
        ),
        ("api_key,x\nk1,a\nk2,A\n", "t.csv:3: `A` misses the filter `a` by its letter case"),
        ("api_key,x\n,a\n", "t.csv:2: this row has no `api_key`"),
        ("api_key,x\nk1,a,b\n", "t.csv:2: `k1,a,b` has more cells"),
        ("ip,x\n10.0.0.0/8,a\n", "t.csv:2: `10.0.0.0/8` is a range"),
        ("customer,x\nk1,a\n", "no request has the label `customer`"),
        ("id,api_key,x\n1,k1,a\n", "looked up by the table's first column"),
        ("api_key\nk1\n", "no header with two or more columns"),
    ] {
        let sandbox = with(&[("log.csv", LOG), ("t.csv", table)]);
        assert_refused(&sandbox, "replay log.csv --join t.csv --layer 'block match.x=a'", &[part]);
    }
}

#[test]
fn a_bad_definition_is_refused_with_its_place() {
    let endless = r"~^(.|.|..)+\1(?!.).";
    for (settings, part) in [
        (
            "label.x.rules.value = '{y}'\nlabel.y.rules.value = '{x}'",
            "`x` and `y` derive from each",
        ),
        ("label.x.rules.value = '{x}'", "`x` derives from itself"),
        ("label.x.rules.value = '{attempt}'", "`attempt` can change when"),
        ("label.x.rules.value = '{pth}'", "did you mean `path`?"),
        ("label.x.rules.value = '{1}'", "has a group 1"),
        ("label.x.rules.value = 'a}'", "stand for the braces"),
        ("label.x.rules = { match.path = '~(', value = 'a' }", "not a usable regular expression"),
        ("label.x.file = 'customers.csv'", "has no column `x`"),
        ("label.x = {}", "needs `rules`"),
        ("label.x.rules.value = 'A'", "`A` would in another letter case"),
        (
            &format!(
                "label.y.rules.value = '{{ip}}{{ip}}{{ip}}{{ip}}'
                label.x.rules = {{ match.y = '{endless}', value = 'a' }}"
            ),
            "backtracks more than the limit",
        ),
    ] {
        let sandbox =
            scenario(&format!("{settings}\nlayer.l = {{ type = 'block', match.x = 'a' }}"));
        assert_refused(&sandbox, "run in/s.toml", &[part, "in/s.toml:"]);
    }
}

#[test]
fn a_derived_label_is_not_exported() {
    let layer = "layer.l = { type = 'nginx', limit = '1/s', key = 'host' }";
    let sandbox = scenario(&format!("label.host.rules.value = 'a'\n{layer}"));
    assert_refused(&sandbox, "export nginx in/s.toml", &["the derived label `host`"]);
}

#[test]
fn a_label_may_group_addresses_and_report_how_many_requests_have_it() {
    let label =
        "label.x = { rules = { match.method = 'GET', value = '{ip}' }, ip_prefix = [8, 64] }";
    assert_eq!(values(label), "10.0.0.0/8,10.0.0.0/8,10.0.0.0/8,-,192.0.0.0/8,-,192.0.0.0/8");
    let noted =
        "label.old = { rules = { match.path = '/api/v1/*', value = 'y' }, note = 'use v1' }";
    let done = scenario(noted).rlsim("run in/s.toml");
    assert!((done.stdout + &done.stderr).contains("4 requests use v1"));
}

#[test]
fn shards_that_read_different_tables_do_not_merge() {
    let sandbox = with(&[("log.csv", LOG), ("t.csv", CUSTOMERS)]);
    let shard = |number: u32, folder: &str| {
        let flags = "--join t.csv --layer 'gcra limit=1/h key=team' --vary burst=1,2";
        sandbox.succeeds(&format!("sweep --log log.csv {flags} --shard {number}/2 --out {folder}"));
    };
    shard(1, "first");
    shard(2, "same");
    sandbox.write("t.csv", CUSTOMERS.replace("blue", "red"));
    shard(2, "changed");
    sandbox.succeeds("merge first same --out both");
    sandbox.refuses("merge first changed --out neither");
}

#[test]
fn a_key_or_a_rule_that_misses_by_its_letter_case_is_noted() {
    let sandbox = scenario(
        "by = 'x'\nlabel.x = { file = 't.csv', rules = { match.method = 'post', value = 'a' } }",
    );
    sandbox.write("in/t.csv", "api_key,x\nk1,a\nK2,b\n");
    let notes = sandbox.rlsim("run in/s.toml").stderr;
    assert!(notes.contains("t.csv:3: the key `K2`") && notes.contains("fits `post`"), "{notes}");
}

#[test]
fn a_pattern_for_bots_that_fits_nobody_is_pointed_out() {
    let sandbox = with(&[("log.csv", LOG), ("t.csv", CUSTOMERS)]);
    for (bots, is_noted) in
        [("path=*.php", true), ("team=green", true), ("path=*.php --bots team=blue", false)]
    {
        let done =
            sandbox.rlsim(&format!("replay log.csv --join t.csv --layer block --bots {bots}"));
        assert_eq!(done.stderr.contains("no request fits a pattern for bots"), is_noted, "{bots}");
    }
}
