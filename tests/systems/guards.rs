//! Layers that decide by how earlier calls ended.

use super::story::*;
use crate::common;

/// A letter for each attempt: succeeded, failed, timed out, or `.` for one that was rejected.
fn letters(toml: &str) -> String {
    let letter =
        |outcome: String| if outcome == "rejected" { ".".into() } else { outcome[..1].to_owned() };
    attempts(toml, "outcome").into_iter().map(letter).collect()
}

#[test]
fn a_concurrency_slot_is_freed_when_the_work_ends() {
    for (class, layer, expected) in [
        ("", "limit = 1", "s..s..s..s"),
        ("", "limit = 2", "ss.ss.ss.s"),
        ("timeout = '100ms'", "limit = 1", "t..t..t..t"),
        ("clients = 2", "limit = 1\nkey = 'client'", "ss..ss..ss"),
        ("", "limit = 1\n[network]\nlatency = '1s'", "s..s..s..s"),
        ("", "limit = 1\nat = 'client'\n[network]\nlatency = '1s'", "s....s...."),
        ("", "limit = 1\n[layer.later]\ntype = 'gcra'\nlimit = '1/5s'", "s....s...."),
    ] {
        let toml = steady("10s", "1/s", class)
            + "[backend]\nservice = '3s'\n[layer.l]\ntype = 'concurrency'\n"
            + layer;
        assert_eq!(letters(&toml), expected, "{toml}");
    }
}

#[test]
fn waiting_in_the_backends_queue_takes_a_slot() {
    let toml = burst("a", "0s", 5, "")
        + "[backend]\nworkers = 1\nservice = '1s'\n[layer.l]\ntype = 'concurrency'\nlimit = 3";
    assert_eq!(summary(&toml, "succeeded rejected max_queue"), "3 2 2");
}

/// Twenty requests, one a second, through a breaker with `keys` to a backend with a `fault`.
fn breaker(class: &str, keys: &str, fault: &str) -> String {
    "step = '1s'\n".to_owned()
        + &steady("20s", "1/s", class)
        + "[backend]\nservice = '100ms'\n"
        + &format!("[fault.f]\n{fault}\n")
        + &format!("[layer.b]\ntype = 'circuit-breaker'\nwindow = 4\nopen_for = '3s'\n{keys}\n")
}

#[test]
fn a_breaker_opens_probes_and_closes() {
    let from_4s_to = |stop| format!("error_rate = 1\nstart = '4s'\nstop = '{stop}'");
    for (keys, fault, expected) in [
        ("probes = 2", from_4s_to("5s"), "ssssfsssssssssssssss"),
        ("probes = 2", from_4s_to("6s"), "ssssff...sssssssssss"),
        ("probes = 2", from_4s_to("10s"), "ssssff...fs...ssssss"),
        ("probes = 3", from_4s_to("10s"), "ssssff...fssssssssss"),
        ("probes = 1", from_4s_to("20s"), "ssssff...f...f...f.."),
        ("probes = 1\nfailure_rate = 1", from_4s_to("8s"), "ssssffff...sssssssss"),
        ("probes = 1", "down = true\nstop = '4s'".into(), "ffff..ssssssssssssss"),
        ("probes = 1\nmin_calls = 2", "down = true\nstop = '4s'".into(), "ff..ssssssssssssssss"),
        ("probes = 1\nmin_calls = 9", "down = true\nstop = '4s'".into(), "ffff..ssssssssssssss"),
        ("probes = 1\nslow_call = '200ms'", "slow = 3\nstop = '4s'".into(), "ssss...sssssssssssss"),
        ("probes = 1\nslow_call = '300ms'", "slow = 3\nstop = '4s'".into(), "ssssssssssssssssssss"),
    ] {
        assert_eq!(letters(&breaker("", keys, &fault)), expected, "{keys}\n{fault}");
    }
}

#[test]
fn a_time_out_fails_a_call_when_the_client_gives_up() {
    let toml = breaker("timeout = '500ms'", "probes = 1", "slow = 100\nstop = '4s'");
    assert_eq!(letters(&toml), "tttt...sssssssssssss");
}

#[test]
fn only_the_probes_pass_until_they_are_judged() {
    let toml = breaker("", "probes = 2", "down = true\nstop = '4s'")
        + "[fault.slow]\nslow = 35\nstart = '4s'";
    assert_eq!(letters(&toml), "ffff..ss...sssssssss");
    let states = table(&toml, "layer-timeline", "breaker");
    let initials: String = states[..12].iter().map(|state| &state[..1]).collect();
    assert_eq!(initials, "cccooohhhhcc");
}

#[test]
fn a_later_layers_rejection_is_not_a_call() {
    let toml = breaker("", "probes = 1", "error_rate = 1")
        + "[layer.later]\ntype = 'gcra'\nlimit = '1/3s'";
    assert_eq!(letters(&toml), "f..f..f..f...f...f..");
    assert_eq!(table(&toml, "layers", "layer rejected"), ["b 8", "later 6"]);
}

#[test]
fn an_open_breaker_says_when_to_return_only_if_asked() {
    for (keys, expected) in [("", "503 -"), ("retry_after = true", "503 2")] {
        let toml = breaker("", keys, "down = true");
        assert_eq!(attempts(&toml, "status header_retry_after")[4], expected);
    }
}

/// The attempts a second that a throttle with `keys` sends in the minute from 1m, of 200 a second.
fn sent_through_throttle(keys: &str, behind: &str) -> f64 {
    let toml = "phases = { settling = '0s', settled = '1m' }\n".to_owned()
        + &steady("2m", "200/s", "")
        + &format!("[layer.t]\ntype = 'client-throttle'\nat = 'client'\nwindow = '10s'\n{keys}\n")
        + behind;
    common::column(&common::sheet(&common::run(&toml), "phases"), "sent")[1] / 60.0
}

#[test]
fn a_throttle_sends_k_times_what_is_accepted() {
    let limit = "[layer.l]\ntype = 'token-bucket'\nlimit = '20/s'\n";
    assert_near("sent by default", sent_through_throttle("", limit), 40.0, 0.06);
    assert_near("sent with k = 5", sent_through_throttle("k = 5", limit), 100.0, 0.06);
    assert_eq!(sent_through_throttle("k = 11", limit), 200.0);
}

#[test]
fn a_throttle_takes_neither_errors_nor_slow_answers_for_rejections() {
    assert_eq!(sent_through_throttle("", "[backend]\nerror_rate = 1"), 200.0);
    assert_eq!(sent_through_throttle("", "[backend]\nservice = '30s'"), 200.0);
}

#[test]
fn a_throttle_forgets_what_has_left_its_window() {
    let toml = "duration = '1m'\n".to_owned()
        + &burst("a", "0s", 1000, "request.kind = 'bad'")
        + &burst("b", "10s", 100, "")
        + "[layer.t]\ntype = 'client-throttle'\nwindow = '10s'\n"
        + "[layer.wall]\ntype = 'block'\nmatch.kind = 'bad'";
    assert_eq!(table(&toml, "traffic", "succeeded"), ["0", "100"]);
}
