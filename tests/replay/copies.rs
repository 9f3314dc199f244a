//! A log that is played several times over.

use super::{START, figures, with};

/// Visitor n of ten sends n requests within a second, a minute after the one before.
fn visits() -> String {
    let row =
        |(n, at): (u64, u64)| format!("{}.0{at}5,10.0.{}.{n},k{n},/a\n", START + 60 * n, n % 2);
    let rows: String = (1..=10u64).flat_map(|n| (0..n).map(move |at| (n, at))).map(row).collect();
    format!("time,ip,api_key,path\n{rows}")
}

#[test]
fn each_copy_has_clients_of_its_own_which_are_treated_as_their_originals() {
    let sandbox = with(&[("log.csv", &visits()), ("t.csv", "api_key,plan\nk9,free\nk10,pro\n")]);
    for (keys, expected) in [
        ("", "165 30 9"),
        ("key=ip", "165 30 9"),
        ("key=api_key,path", "165 30 9"),
        ("key=ip ip_prefix=32,64", "165 30 9"),
        ("key=ip ip_prefix=24,64", "165 6 117"),
        ("key=built", "165 30 9"),
        ("match.ip=10.0.0.0/24", "90 15 6"),
        ("key=api_key match.plan=free", "27 3 3"),
        ("key=plan", "57 2 41"),
        ("key=path", "165 1 157"),
    ] {
        let replay = format!(
            "replay log.csv --copies 3 --join t.csv --set 'label.built.rules.value=\"{{ip}}{{path}}\"' \
             --layer 'sliding-log limit=8/d {keys}'"
        );
        assert_eq!(
            figures(&sandbox, &replay, "layers", &["seen", "keys", "rejected"]),
            expected,
            "{keys}"
        );
    }
}

#[test]
fn copies_are_shifted_by_the_seed_and_a_bot_has_bots_for_copies() {
    let sandbox = with(&[("log.csv", &visits()), ("t.csv", "api_key,kind\nk10,scraper\n")]);
    let arrivals = |seed| {
        let replay = format!(
            "replay log.csv --copies 2 --join t.csv --bots kind=scraper --seed {seed} --decisions \
             --layer 'sliding-log limit=8/d'"
        );
        let columns = ["clients", "clients_limited", "people_limited"];
        assert_eq!(figures(&sandbox, &replay, "summary", &columns), "20 4 2");
        let rows = sandbox.csv("out/decisions.csv");
        ["10.0.1.1", "10.0.1.1 (copy 2)"]
            .map(|name| rows.iter().find(|row| row["client"] == name).unwrap()["time"].clone())
    };
    let ([original, copy], [again, other]) = (arrivals(1), arrivals(2));
    assert!(original == again && copy != other && copy != original, "{original} {copy} {other}");
}

#[test]
fn a_copy_has_the_quota_of_its_original_and_a_shared_key_is_noted() {
    let table = "api_key,user_quota,plan\nk9,4/d,free\n";
    let sandbox = with(&[("log.csv", &visits()), ("t.csv", table)]);
    let replay = "replay log.csv --copies 3 --join t.csv --layer 'sliding-log limit={user_quota}";
    assert_eq!(figures(&sandbox, &format!("{replay}'"), "layers", &["seen", "rejected"]), "27 15");
    for (key, is_noted) in [("plan", true), ("plan,ip", false)] {
        let notes = sandbox.rlsim(&format!("{replay} key={key}'")).stderr;
        assert_eq!(notes.contains("share its `plan`"), is_noted, "{notes}");
    }
}
