//! A layer's own costs, reservations, and a limit for each key.

use super::random::{FIXED_LIMITS, RATE_LIMITS};
use super::story::{attempts, burst, refusal, summary, table};

const TRAFFIC: &str = "duration = '3s'
    [traffic.a]
    pattern = 'poisson'
    rate = '120/s'
    clients = 5
    amount.tokens = { uniform = [0, 4] }
    request.quota = { '' = 1, '9/s' = 3, '4/200ms' = 3 }
    [gateway]
    replicas = 2
    [backend]
    service = { exponential = '200ms' }
    [store]
    atomic = { latency = '4ms' }
    racing = { latency = '4ms', atomic = false }
";
const PLACES: &[&str] = &[
    "",
    "store = 'atomic'",
    "store = 'racing'",
    "store = 'atomic'\nsync = '200ms'",
    "shadow = true",
];
const DECISION: &str = "time decision delay retry_after x_ratelimit_remaining";

/// Every rate limit in every place.
fn rules() -> impl Iterator<Item = String> {
    let kinds = RATE_LIMITS.iter().chain(FIXED_LIMITS);
    kinds.flat_map(|kind| PLACES.iter().map(move |place| format!("{kind}\n{place}")))
}

#[test]
fn reserving_exactly_the_cost_decides_as_no_reserve_does() {
    for rule in rules().filter(|rule| !rule.contains("nginx")) {
        let plain = format!("{TRAFFIC}[layer.x]\n{rule}\nlimit = '15/s'\ncost = 'tokens'\n");
        let reserving = format!("{plain}reserve = 'tokens'");
        assert_eq!(attempts(&reserving, DECISION), attempts(&plain, DECISION), "{rule}");
        let timeline = |toml: &str| table(toml, "layer-timeline", "rejected trailing");
        assert_eq!(timeline(&reserving), timeline(&plain), "{rule}");
    }
}

#[test]
fn a_limit_from_a_label_decides_as_a_layer_for_each_value() {
    for rule in rules() {
        let layer =
            |n, quota| format!("[layer.{n}]\n{rule}\nlimit = '{quota}'\nmatch.quota = '{quota}'\n");
        let each = format!("{TRAFFIC}{}{}", layer("x", "9/s"), layer("y", "4/200ms"));
        let one = format!("{TRAFFIC}[layer.x]\n{rule}\nlimit = '{{quota}}'");
        assert_eq!(attempts(&one, DECISION), attempts(&each, DECISION), "{rule}");
        let highest = |toml: &str| {
            let ratios = table(toml, "layers", "peak_ratio").into_iter();
            ratios.map(|ratio| ratio.parse().unwrap()).fold(0.0, f64::max)
        };
        assert_eq!(highest(&one), highest(&each), "{rule}");
    }
}

#[test]
fn a_burst_and_a_concurrency_limit_may_name_labels() {
    let traffic =
        burst("a", "0s", 9, "client.size = '2'") + &burst("b", "0s", 9, "client.size = '5'");
    for layer in [
        "type = 'token-bucket'\nlimit = '1/m'\nburst = '{size}'",
        "type = 'concurrency'\nkey = 'client'\nlimit = '{size}'",
    ] {
        let toml = format!("backend.service = '1s'\n{traffic}[layer.x]\n{layer}");
        assert_eq!(table(&toml, "traffic", "succeeded"), ["2", "5"], "{layer}");
    }
}

#[test]
fn a_surplus_comes_back_when_the_work_ends_wherever_the_state_is() {
    let call = |name, start| burst(name, start, 1, "");
    let traffic = call("a", "0s") + &call("b", "1s") + &call("c", "3s");
    for place in PLACES.iter().chain(&["store = 'atomic'\nshadow = true"]) {
        let toml = format!(
            "backend.service = '2s'\nstore.atomic.latency = '4ms'\nstore.racing.atomic = false\n\
             {traffic}[layer.x]\ntype = 'sliding-log'\nlimit = '10/m'\nkey = 'global'\n\
             cost = 2\nreserve = 8\n{place}"
        );
        assert_eq!(table(&toml, "layers", "allowed rejected"), ["2 1"], "{place}");
    }
}

#[test]
fn what_a_later_layer_rejects_is_refunded_and_counts_in_no_peak() {
    let toml = burst("a", "0s", 10, "")
        + "[backend]\nservice = '1s'\n[layer]\n"
        + "tokens = { type = 'fixed-window', limit = '30/m', cost = 7, reserve = 10 }\n"
        + "slots = { type = 'concurrency', limit = 2 }";
    assert_eq!(table(&toml, "layers", "rejected peak"), ["0 14", "8 -"]);
}

#[test]
fn attempts_that_are_not_charged_are_still_judged() {
    let login =
        |name, start, status| burst(name, start, 2, &format!("request.result = '{status}'"));
    let toml = login("a", "0s", "ok")
        + &login("b", "1s", "wrong")
        + &login("c", "2s", "ok")
        + "[layer.x]\ntype = 'gcra'\nlimit = '2/h'\nkey = 'global'\ncharge.result = 'wrong'";
    assert_eq!(table(&toml, "traffic", "rejected"), ["0", "0", "2"]);
    assert_eq!(summary(&toml, "peak"), "2");
}

#[test]
fn costs_and_limits_without_a_meaning_are_refused() {
    for (layer, cause) in [
        ("type = 'nginx', limit = '1/s', cost = 'tokens'", "counts every request as one"),
        ("type = 'gcra', limit = '1/s', cost = []", "at least one"),
        ("type = 'gcra', limit = '1/s', burst = '{quota}'", "is not a valid `burst`"),
        ("type = 'gcra', limit = '{quota}/m'", "is not a valid `limit`"),
        ("type = 'gcra', limit = '{quota}0/m'", "a label with a period"),
        ("type = 'concurrency', limit = '{quota}/m'", "a label alone"),
        ("type = 'gcra', limit = '{quota}', adapt.by = 'replicas'", "each key has its own"),
        ("type = 'gcra', limit = '{qouta}'", "no request has the label"),
    ] {
        let message = refusal(&format!("{TRAFFIC}[layer]\nx = {{ {layer} }}"));
        assert!(message.contains(cause), "{layer}: {message}");
    }
}
