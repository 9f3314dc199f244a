//! Amounts, seen through the service times that follow them.

use super::{assert_refused, figures, with};
use crate::common::{run, summary};

const REPLAY: &str =
    "replay log --layer 'gcra limit=99/s' --set traffic.log.service.per.output=10ms";

#[test]
fn a_service_time_follows_a_declared_or_derived_amount() {
    let runs = run("label.weight.rules = [{ match.model = 'large', value = 3 }]
        [traffic.t]
        pattern = 'burst'
        size = 4
        request.model = 'large'
        amount.output = 100
        service = { base = '200ms', per = { output = '20ms', weight = '1s' } }
        [setup]
        both = {}
        no-weight.label.weight.rules = [{ value = '' }]
        plain.traffic.t.service = { uniform = ['7ms', '7ms'] }");
    assert_eq!(summary(&runs, "max_ms"), [5200.0, 2200.0, 7.0]);
}

#[test]
fn a_log_normal_amount_has_its_median_and_p99_and_is_the_same_in_every_setup() {
    let runs = run("[traffic.t]
        pattern = 'burst'
        size = 40000
        amount.output = { median = 800, p99 = 8000 }
        service.per.output = '1ms'
        [setup]
        plain = {}
        other.traffic.t = { amount.input = { uniform = [1, 9] }, service.per.input = '0s' }");
    for (metric, expected) in [("p50_ms", 800.0), ("p99_ms", 8000.0)] {
        let [plain, other] = summary(&runs, metric)[..] else { panic!("two setups") };
        assert!(
            plain == other && (plain / expected - 1.0).abs() < 0.06,
            "{metric} {plain} {other}"
        );
    }
}

#[test]
fn a_numeric_field_of_a_log_is_an_amount() {
    let json = r#"{"time": 1, "client": "a", "usage": {"tokens": 1200}}
        {"time": 2, "client": "a", "usage": {"tokens": null}}"#;
    for (log, flags) in [
        ("time,client,output\n2,a,7\n1,a,\"1,200\"\n3,a,\n4,a,-\n", ""),
        ("Time;Client;Output\n1;a;1.200\n2;a;3,0\n", ""),
        (json, "--field output=usage.tokens"),
    ] {
        let replay = format!("{REPLAY} {flags}");
        assert_eq!(
            figures(&with(&[("log", log)]), &replay, "summary", &["max_ms"]),
            "12000",
            "{log}"
        );
    }
}

#[test]
fn an_amount_that_is_no_number_or_that_nothing_carries_is_refused() {
    let many = "1,a,5\n".repeat(500);
    for (log, part) in [
        (format!("time,client,output\n{many}2,a,lots\n"), "log:502: `lots` is not an amount"),
        (format!("time,client,output\n{many}2,a,1.5\n"), "log:502: `1.5` is not an amount"),
        (format!("time,client,outputs\n{many}"), "did you mean `outputs`?"),
    ] {
        assert_refused(&with(&[("log", &log)]), REPLAY, &[part]);
    }
    let sandbox = with(&[("log", "time,client\n1,a\n"), ("t.csv", "client,output\na,1\nb,x\n")]);
    assert_refused(&sandbox, &format!("{REPLAY} --join t.csv"), &["t.csv:3: `x` is not an amount"]);
}
