//! Logged durations serve as service times.

use super::{assert_refused, figures, with};

/// Ten requests, a second apart, that each took 4.5 s, of which 1.5 s upstream.
fn calls() -> String {
    let rows: String = (10..20).map(|time| format!("{time},a,4.5,1500\n")).collect();
    format!("time,client,took,upstream_ms\n{rows}")
}

#[test]
fn a_request_holds_its_slot_for_as_long_as_it_was_logged_unless_a_time_is_set() {
    let sandbox = with(&[("log.csv", &calls())]);
    for (flags, rejected) in [
        ("--field duration=took", "8"),
        ("--field service=took", "8"),
        ("--field duration=took --field service=upstream_ms", "5"),
        ("--field duration=took --set backend.service=2500ms", "6"),
        ("--field duration=took --set traffic.log.service=0s", "0"),
    ] {
        let replay = format!("replay log.csv --layer 'concurrency limit=1' {flags}");
        assert_eq!(figures(&sandbox, &replay, "summary", &["rejected"]), rejected, "{flags}");
    }
}

#[test]
fn workers_are_busy_for_the_logged_time_and_other_classes_keep_their_own() {
    let scenario = "backend = { workers = 1, queue = 0 }
        traffic.site = { pattern = 'log', file = 'log.csv', fields.service = 'took' }
        traffic.early = { pattern = 'burst', size = 3, service = '1s' }";
    let sandbox = with(&[("log.csv", &calls()), ("s.toml", scenario)]);
    assert_eq!(figures(&sandbox, "run s.toml", "summary", &["requests", "succeeded"]), "13 3");
}

#[test]
fn a_log_without_durations_is_refused_where_they_matter() {
    let sandbox = with(&[("log.csv", &calls())]);
    for flags in ["--layer 'concurrency limit=1'", "--layer block --set backend.workers=1"] {
        let cures = ["--field service=", "backend.service="];
        assert_refused(&sandbox, &format!("replay log.csv {flags}"), &cures);
    }
    // A later layer that delays attempts keeps their slots, so the limit has something to count.
    let chain = "replay log.csv --layer 'concurrency limit=1' --layer 'nginx limit=1/m burst=20'";
    assert_eq!(figures(&sandbox, chain, "summary", &["rejected"]), "8");
}
