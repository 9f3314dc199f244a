//! Clients that react: time-outs, retries, budgets and closed loops.

use super::story::*;
use crate::common;

const BLOCKED: &str = "[layer.wall]\ntype = 'block'\n";
const DOWN: &str = "[fault.f]\ndown = true\n";

#[test]
fn an_answer_at_its_deadline_is_in_time() {
    for (timeout, system, expected) in [
        ("100ms", "[backend]\nservice = '100ms'", "1 0 0"),
        ("99.999999ms", "[backend]\nservice = '100ms'", "0 1 1"),
        ("100ms", "[backend]\nservice = '60ms'\n[network]\nlatency = '20ms'", "1 0 0"),
        ("99ms", "[backend]\nservice = '60ms'\n[network]\nlatency = '20ms'", "0 1 1"),
    ] {
        let toml = burst("a", "0s", 1, &format!("timeout = '{timeout}'")) + system;
        assert_eq!(summary(&toml, "succeeded timed_out wasted"), expected, "{toml}");
    }
}

#[test]
fn each_attempt_has_its_own_time_out() {
    let keys = "timeout = '1s'\nretry = { attempts = 3, backoff = '500ms', jitter = 'none' }";
    let toml = burst("a", "0s", 1, keys) + "[backend]\nservice = '2s'";
    assert_eq!(
        attempts(&toml, "time attempt outcome status"),
        ["0 1 timed_out -", "1.5 2 timed_out -", "3.5 3 timed_out -"]
    );
    assert_eq!(millis_of(&toml, "timed_out"), [4500]);
    assert_eq!(millis_of(&toml, "wasted"), [2000, 3500, 5500]);
}

#[test]
fn an_attempt_given_up_while_held_stays_charged_and_only_a_server_works_on() {
    // Two bursts of four: the attempts given up in the first still push the second back.
    let traffic = "duration = '4s'\n".to_owned()
        + &burst("a", "0s", 4, "every = '3s'\ntimeout = '1.5s'")
        + "[layer.l]\ntype = 'leaky-bucket'\nlimit = '1/s'\nqueue = 9\n";
    let (client, gateway) = (traffic.clone() + "at = 'client'", traffic + "at = 'gateway'");
    assert_eq!(millis_of(&client, "sent"), [0, 1000, 4000]);
    assert_eq!(summary(&client, "admitted succeeded timed_out wasted"), "3 3 5 0");
    assert_eq!(summary(&gateway, "admitted succeeded timed_out wasted"), "8 3 5 5");
}

#[test]
fn backoff_grows_to_its_cap() {
    for (keys, expected) in [
        ("", "0 0.1 0.3 0.7 1.5"),
        (", backoff = '1s', multiplier = 3, cap = '5s'", "0 1 4 9 14"),
        (", multiplier = 1", "0 0.1 0.2 0.3 0.4"),
        (", backoff = '0s'", "0 0 0 0 0"),
        (", deadline = '700ms'", "0 0.1 0.3 0.7"),
        (", deadline = '699ms'", "0 0.1 0.3"),
    ] {
        let retry = format!("retry = {{ attempts = 5, jitter = 'none'{keys} }}");
        let toml = burst("a", "0s", 1, &retry) + BLOCKED;
        assert_eq!(attempts(&toml, "time").join(" "), expected, "{keys}");
        assert_eq!(summary(&toml, "requests rejected"), "1 1");
    }
}

/// For each of many requests that never pass, the seconds that it waited before each of 3 retries.
fn waits(retry: &str) -> Vec<[f64; 3]> {
    let retry = format!("clients = 1500\nretry = {{ attempts = 4, backoff = '1s'{retry} }}");
    let decisions = common::decisions(&(burst("a", "0s", 1500, &retry) + BLOCKED));
    let mut times = std::collections::BTreeMap::<_, Vec<f64>>::new();
    for (client, time) in
        rows(&decisions, "client").into_iter().zip(common::column(&decisions, "time"))
    {
        times.entry(client).or_default().push(time);
    }
    times.values().map(|times| std::array::from_fn(|at| times[at + 1] - times[at])).collect()
}

#[track_caller]
fn assert_uniform(what: &str, shares: impl Iterator<Item = f64>) {
    let mut shares: Vec<_> = shares.collect();
    shares.sort_by(f64::total_cmp);
    assert!(shares[0] > -1e-6 && shares[shares.len() - 1] < 1.0 + 1e-6, "{what} is out of range");
    // Kolmogorov-Smirnov, at a level of 0.1%.
    let count = shares.len() as f64;
    let gaps = shares.iter().zip(0..).map(|(share, rank)| (share - f64::from(rank) / count).abs());
    assert!(gaps.fold(0.0, f64::max) < 1.95 / count.sqrt(), "{what} is not uniform");
}

#[test]
fn each_jitter_draws_from_its_range() {
    for (keys, least) in [("", 0.0), (", jitter = 'full'", 0.0), (", jitter = 'equal'", 0.5)] {
        let waits = waits(&format!(", cap = '3s'{keys}"));
        for (retry, backoff) in [1.0, 2.0, 3.0].into_iter().enumerate() {
            let shares = waits.iter().map(|it| (it[retry] / backoff - least) / (1.0 - least));
            assert_uniform(&format!("retry {retry}{keys}"), shares);
        }
    }
}

#[test]
fn decorrelated_jitter_follows_the_last_wait_up_to_the_cap() {
    let free = waits(", jitter = 'decorrelated'");
    for retry in 0..3_usize {
        let last = |it: &[f64; 3]| retry.checked_sub(1).map_or(1.0, |before| it[before]);
        let shares = free.iter().map(|it| (it[retry] - 1.0) / (3.0 * last(it) - 1.0));
        assert_uniform(&format!("retry {retry}"), shares);
    }
    let capped = waits(", jitter = 'decorrelated', cap = '2s'");
    assert!(capped.iter().flatten().all(|wait| (1.0..2.000_001).contains(wait)));
    let at_the_cap = capped.iter().filter(|it| it[0] > 1.999_999).count();
    assert_near("first waits at the cap", at_the_cap as f64, 750.0, 0.1);
}

#[test]
fn retry_after_is_added_in_whole_seconds_over_http_and_exactly_in_the_client() {
    for (layer, retry, second_attempt) in [
        ("type = 'gcra'\nlimit = '1/1200ms'", "", "2.1"),
        ("type = 'gcra'\nlimit = '1/2s'", "", "2.1"),
        ("type = 'gcra'\nlimit = '1/1200ms'\nat = 'server'", "", "2.1"),
        ("type = 'gcra'\nlimit = '1/1200ms'\nat = 'client'", "", "1.3"),
        ("type = 'gcra'\nlimit = '1/1200ms'", ", respect_retry_after = false", "0.1"),
        ("type = 'gcra'\nlimit = '1/1200ms'\nretry_after = false", "", "0.1"),
        ("type = 'gcra'\nlimit = '1/1200ms'\n[network]\nlatency = '20ms'", "", "2.14"),
        ("type = 'nginx'\nlimit = '1/s'", "", "0.1"),
        ("type = 'nginx'\nlimit = '1/s'\nretry_after = true", "", "1.1"),
        ("type = 'sliding-log'\nlimit = '1/s'\nedge = 'closed'", "", "1.100000001"),
    ] {
        let retry = format!("retry = {{ attempts = 2, jitter = 'none'{retry} }}");
        let toml = burst("a", "0s", 2, &retry) + "[layer.l]\n" + layer;
        assert_eq!(attempts(&toml, "time"), ["0", "0", second_attempt], "{toml}");
    }
}

#[test]
fn a_retry_after_beyond_the_deadline_ends_the_request_at_once() {
    let toml = burst("a", "0s", 2, "retry = { attempts = 9, deadline = '30s' }")
        + "[layer.l]\ntype = 'fixed-window'\nlimit = '1/m'";
    assert_eq!(millis_of(&toml, "rejected"), [0]);
}

#[test]
fn latency_runs_from_the_first_attempt() {
    let toml = burst("a", "0s", 1, "retry = { attempts = 9, jitter = 'none' }")
        + DOWN
        + "stop = '250ms'\n[backend]\nservice = '5ms'";
    assert_eq!(summary(&toml, "attempts succeeded failed max_ms amplification"), "3 1 0 305 3");
}

#[test]
fn a_budget_starts_full_and_successes_fill_it_to_the_brim() {
    let retry = "retry = { attempts = 9, backoff = '0s', budget = { tokens = 2, ratio = 0.25 } }";
    // One request fails, so many succeed, and another fails.
    for (successes, retries) in [(3, 0), (4, 1), (7, 1), (8, 2), (40, 2)] {
        let toml = steady(&format!("{}s", successes + 2), "1/s", retry)
            + &format!("{DOWN}stop = '1s'\n[fault.g]\ndown = true\nstart = '{}s'", successes + 1);
        let expected = format!("{successes} {}", successes + 2 + 2 + retries);
        assert_eq!(summary(&toml, "succeeded attempts"), expected);
    }
}

#[test]
fn each_client_has_a_budget_of_its_own() {
    let keys = "clients = 3\nretry = { attempts = 9, budget.tokens = 2 }";
    assert_eq!(summary(&(burst("a", "0s", 30, keys) + BLOCKED), "attempts"), "36");
}

#[test]
fn the_label_attempt_lets_a_layer_turn_retries_away() {
    let toml = burst("a", "0s", 1, "retry.attempts = 3") + DOWN + BLOCKED + "except.attempt = '1'";
    assert_eq!(attempts(&toml, "attempt outcome"), ["1 failed", "2 rejected", "3 rejected"]);
}

fn workers(keys: &str) -> String {
    format!("duration = '1s'\n[traffic.a]\npattern = 'workers'\n{keys}\n")
}

#[test]
fn a_worker_starts_its_next_request_after_its_last_has_ended() {
    let service = "[backend]\nworkers = 1\nservice = '200ms'";
    for (keys, expected) in [
        ("", "0 0.2 0.4 0.6 0.8"),
        ("think = '100ms'", "0 0.3 0.6 0.9"),
        ("think = '100ms'\nstart = '500ms'", "0.5 0.8"),
        ("total = 3", "0 0.2 0.4"),
        ("clients = 2", "0 0 0.2 0.4 0.6 0.8"),
        ("clients = 5\ntotal = 2", "0 0"),
        ("timeout = '150ms'\nthink = '250ms'", "0 0.4 0.8"),
        (
            "timeout = '100ms'\nretry = { attempts = 2, jitter = 'none' }",
            "0 0.2 0.3 0.5 0.6 0.8 0.9 1.1",
        ),
    ] {
        assert_eq!(attempts(&(workers(keys) + service), "time").join(" "), expected, "{keys}");
    }
}

#[test]
fn a_loop_that_takes_no_time_is_refused_with_its_cause() {
    let crowded = "[backend]\nservice = '1s'\n[layer.l]\ntype = 'concurrency'\nlimit = 1";
    for (keys, system) in [
        ("", ""),
        ("", DOWN),
        ("clients = 2", crowded),
        ("retry = { attempts = 1000, backoff = '0s' }", BLOCKED),
    ] {
        let error = common::try_run(&(workers(keys) + system)).unwrap_err().to_string();
        assert!(error.contains("without any time passing") && error.contains("think"), "{error}");
    }
    let paced = workers("") + BLOCKED + "[network]\nlatency = '50ms'";
    assert_eq!(summary(&paced, "rejected"), "10");
}
