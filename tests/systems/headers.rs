//! What the client is told: the status and headers of each decision.

use rlsim_model::limiter::ALGORITHMS;

use super::story::*;

const TOLD: &str =
    "status header_retry_after x_ratelimit_limit x_ratelimit_remaining x_ratelimit_reset";

/// Each algorithm at 2 in 10 s, with keys that let two through at once, and what three requests
/// at 1 s are told.
const ANSWERS: &[(&str, &str, [&str; 3])] = &[
    ("fixed-window", "", ["200 - 2 1 9", "200 - 2 0 9", "429 9 2 0 9"]),
    ("sliding-log", "", ["200 - 2 1 10", "200 - 2 0 10", "429 10 2 0 10"]),
    ("sliding-counter", "", ["200 - 2 1 10", "200 - 2 0 15", "429 10 2 0 15"]),
    ("sliding-buckets", "buckets = 5", ["200 - 2 1 9", "200 - 2 0 9", "429 9 2 0 9"]),
    ("token-bucket", "", ["200 - 2 1 5", "200 - 2 0 10", "429 5 2 0 10"]),
    ("gcra", "", ["200 - 2 1 5", "200 - 2 0 10", "429 5 2 0 10"]),
    ("leaky-bucket", "queue = 1", ["200 - 2 1 5", "200 - 2 0 10", "429 5 2 0 10"]),
    ("nginx", "burst = 1", ["200 - 2 1 5", "200 - 2 0 10", "429 - 2 0 10"]),
    ("guava", "max_wait = '5s'", ["200 - 2 1 4", "200 - 2 0 9", "429 4 2 0 9"]),
];

fn three_requests(class: &str, layer: &str) -> String {
    burst("a", "1s", 3, class) + "[layer.l]\n" + layer + "\n"
}

#[test]
fn every_algorithm_tells_its_quota_from_its_own_state_or_a_store() {
    let names = ANSWERS.iter().map(|answer| answer.0);
    assert!(names.eq(ALGORITHMS.iter().map(|algorithm| algorithm.name)));
    for (name, keys, expected) in ANSWERS {
        for place in ["", "at = 'server'", "store = 'redis'\n[store.redis]"] {
            let layer = format!("type = '{name}'\nlimit = '2/10s'\n{keys}\n{place}");
            assert_eq!(attempts(&three_requests("", &layer), TOLD), expected, "{layer}");
        }
    }
}

#[test]
fn a_client_that_returns_when_it_is_told_to_passes() {
    for (name, keys, _) in ANSWERS {
        for at in ["client", "gateway"] {
            let layer = format!(
                "type = '{name}'\nlimit = '2/10s'\nretry_after = true\nat = '{at}'\n{keys}"
            );
            let toml = three_requests("retry = { attempts = 2, backoff = '0s' }", &layer);
            assert_eq!(summary(&toml, "attempts succeeded"), "4 3", "{layer}");
        }
    }
}

#[test]
fn the_status_tells_a_limit_from_shedding_and_from_an_error() {
    let slow = "[backend]\nservice = '1s'";
    for (layer, last) in [
        (format!("type = 'concurrency'\nlimit = 2\n{slow}"), "503 - - - -"),
        (format!("type = 'gcra'\nlimit = '9/s'\n{slow}\nworkers = 1\nqueue = 1"), "503 - 9 6 1"),
        ("type = 'gcra'\nlimit = '9/s'\n[backend]\nerror_rate = 1".into(), "500 - 9 6 1"),
        ("type = 'block'".into(), "403 - - - -"),
        ("type = 'gcra'\nlimit = '2/s'\nat = 'client'".into(), "- - - - -"),
        ("type = 'gcra'\nlimit = '2/s'\nretry_after = false".into(), "429 - 2 0 1"),
        (
            "type = 'gcra'\nlimit = '9/s'\nstore = 's'\n[store.s]\non_failure = 'closed'\n\
             [fault.f]\ntarget = 's'\ndown = true"
                .into(),
            "503 - - - -",
        ),
    ] {
        assert_eq!(attempts(&three_requests("", &layer), TOLD)[2], last, "{layer}");
    }
}

#[test]
fn an_attempt_that_can_never_pass_is_not_told_to_return() {
    let toml = three_requests("cost = 3", "type = 'token-bucket'\nlimit = '2/s'");
    assert_eq!(attempts(&toml, "status retry_after header_retry_after"), ["429 - -"; 3]);
}

#[test]
fn of_several_limits_the_client_hears_of_the_tightest() {
    let toml = three_requests("", "type = 'fixed-window'\nlimit = '100/m'")
        + "[layer.tight]\ntype = 'fixed-window'\nlimit = '2/10s'\n"
        + "[layer.loose]\ntype = 'fixed-window'\nlimit = '50/m'";
    assert_eq!(attempts(&toml, TOLD), ANSWERS[0].2);
}

#[test]
fn retry_after_is_exact_beside_its_header() {
    let toml = three_requests("", "type = 'gcra'\nlimit = '2/2500ms'");
    assert_eq!(attempts(&toml, "retry_after header_retry_after")[2], "1.25 2");
}
