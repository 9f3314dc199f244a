//! What the engine makes of logs: shared clients, the log's clock, and coarse stamps.

use crate::common::Sandbox;

/// A log with a request of `ip` at each of `seconds` after 10:00 on one day.
fn log(ip: &str, seconds: impl Iterator<Item = f64>) -> String {
    seconds.fold("time,ip\n".to_owned(), |log, at| format!("{log}{},{ip}\n", 1710496800.0 + at))
}

fn cells(sandbox: &Sandbox, table: &str, columns: &[&str]) -> Vec<String> {
    let rows = sandbox.csv(&format!("out/{table}.csv")).into_iter();
    rows.map(|row| Vec::from_iter(columns.iter().map(|&name| &*row[name])).join(" ")).collect()
}

#[test]
fn one_address_in_two_logs_is_one_client() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", log("192.0.2.1", [0.25, 0.5].into_iter()));
    sandbox.write("b.csv", log("192.0.2.1", [0.75].into_iter()) + "1710496800.875,192.0.2.2\n");
    sandbox.write(
        "two.toml",
        "traffic.a = { pattern = 'log', file = 'a.csv' }
         traffic.b = { pattern = 'log', file = 'b.csv' }
         layer.api = { type = 'sliding-log', limit = '2/s' }",
    );
    sandbox.succeeds("run two.toml --out out");
    let columns = ["clients", "clients_limited", "rejected"];
    assert_eq!(cells(&sandbox, "summary", &columns), ["2 1 1"]);
    assert_eq!(cells(&sandbox, "traffic", &columns), ["1 0 0", "2 1 1"]);
}

#[test]
fn hours_are_those_of_the_log_at_any_speed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", log("192.0.2.1", [0.5, 7200.25, 7200.5].into_iter()));
    sandbox.succeeds(
        "replay a.csv --layer 'sliding-log limit=1/s' --set traffic.log.speed=60 --out out",
    );
    let affected = cells(&sandbox, "affected", &["value", "attempts", "rejected"]);
    assert_eq!(affected, ["2024-03-15 12:00 UTC 2 1"]);
}

#[test]
fn an_expectation_must_hold_with_coarse_stamps_spread_and_bunched() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", log("192.0.2.1", (0..120).map(|at| f64::from(at / 4))));
    let scenario = |stamps: &str| {
        format!(
            "traffic.a = {{ pattern = 'log', file = 'a.csv'{stamps} }}
             layer.api = {{ type = 'sliding-log', limit = '3/ms' }}
             expect = [{{ metric = 'rejected', max = 0 }}, {{ metric = 'clients', min = 1 }}]"
        )
    };
    sandbox.write("open.toml", scenario(""));
    let done = sandbox.rlsim("run open.toml --out out");
    assert_eq!(done.code, 1, "{}", done.stderr);
    assert!(done.stdout.contains("30 with requests bunched"), "{}", done.stdout);
    assert_eq!(cells(&sandbox, "summary", &["rejected", "rejected_bunched"]), ["0 30"]);
    sandbox.write("spread.toml", scenario(", stamps = 'spread'"));
    sandbox.succeeds("run spread.toml --out out");
}
