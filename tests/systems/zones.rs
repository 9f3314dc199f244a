//! Layers that share their state, that decide together, or that an index finds.

use super::random::{FIXED_LIMITS, RATE_LIMITS};
use super::story::{attempts, burst, refusal, table};
use crate::common;

const TRAFFIC: &str = "duration = '3s'
    step = '1s'
    [traffic.a]
    pattern = 'poisson'
    rate = '150/s'
    clients = 3
    request.route = 'r{1..8}'
    [gateway]
    replicas = 2
    [backend]
    service = '30ms'
";
const DECISION: &str = "time decision delay retry_after x_ratelimit_remaining";

#[test]
fn a_zone_decides_as_the_one_layer_that_it_divides() {
    let places = ["", "store = 's'", "store = 's'\nsync = '200ms'"];
    let rates = RATE_LIMITS.iter().chain(FIXED_LIMITS).zip(places.iter().cycle());
    let rates = rates.map(|(kind, place)| format!("{kind}\n{place}\nlimit = '10/s'"));
    for rule in rates.chain(["type = 'concurrency'\nlimit = 1\nkey = 'client'".to_owned()]) {
        let layer = |name, keys| format!("[layer.{name}]\n{rule}\n{keys}\n");
        let decide = |layers: &str| attempts(&format!("{TRAFFIC}[store.s]\n{layers}"), DECISION);
        let alone = decide(&layer("x", ""));
        assert_eq!(decide(&layer("x", "zone = 'z'")), alone, "{rule}");
        let halves = layer("x", "zone = 'z'\nmatch.route = 'r1'")
            + &layer("y", "zone = 'z'\nexcept.route = 'r1'");
        assert_eq!(decide(&halves), alone, "{rule}");
    }
}

#[test]
fn a_dry_run_with_a_large_burst_shuts_a_strict_location_of_its_zone() {
    let layer = |name: &str, keys| {
        format!(
            "[layer.{name}]\ntype = 'nginx'\nlimit = '1/s'\nkey = 'global'\nzone = 'z'\n\
             match.route = '{name}'\n{keys}\n"
        )
    };
    let toml = burst("a", "0s", 5, "request.route = 'wide'")
        + &burst("b", "4s", 1, "request.route = 'strict'")
        + &burst("c", "5s", 1, "request.route = 'strict'")
        + &layer("wide", "burst = 9\nshadow = true")
        + &layer("strict", "status = 503");
    assert_eq!(attempts(&toml, "status"), ["200", "200", "200", "200", "200", "503", "200"]);
}

#[test]
fn a_group_charges_all_or_none_or_else_each_that_allows() {
    let toml = |charge: &str| {
        burst("a", "0s", 4, "client.user = 'u'")
            + &burst("b", "1s", 1, "client.user = 'u'")
            + "[layer]\n"
            + "second = { type = 'fixed-window', limit = '1/s', key = 'user', group = 'g' }\n"
            + "minute = { type = 'fixed-window', limit = '3/m', key = 'user', group = 'g', "
            + &format!("group_charge = '{charge}' }}")
    };
    let decide = |charge| attempts(&toml(charge), "layer retry_after");
    assert_eq!(decide("all-or-none"), ["- -", "second 1", "second 1", "second 1", "- -"]);
    assert_eq!(decide("each"), ["- -", "second 1", "second 1", "second 60", "minute 59"]);
}

#[test]
fn the_index_of_filters_changes_no_figure() {
    let kinds = [
        "type = 'nginx'\nlimit = '4/s'\nburst = 2",
        "type = 'sliding-log'\nlimit = '4/s'",
        "type = 'leaky-bucket'\nlimit = '4/s'",
        "type = 'gcra'\nlimit = '4/s'\nstore = 's'",
        "type = 'concurrency'\nlimit = 1\nqueue = 1\nmax_wait = '20ms'",
    ];
    for kind in kinds {
        // The same filters written with `except` are not indexed.
        let scenario = |is_indexed: bool| {
            let layer = |n: u32| {
                let filter = match is_indexed {
                    true => format!("match.route = '~[{n}{}]'", n + 1),
                    false => format!("except.route = '~r[^{n}{}]'", n + 1),
                };
                format!("[layer.l{n}]\n{kind}\n{filter}\n")
            };
            format!("{TRAFFIC}[store.s]\nlatency = '2ms'\n{}", String::from_iter((1..7).map(layer)))
        };
        let [indexed, visited] = [true, false].map(scenario);
        let layers = |toml: &str| table(toml, "layers", "seen skipped rejected delayed peak");
        assert_eq!(layers(&indexed), layers(&visited), "{kind}");
        assert_eq!(layers(&common::unbatched(&indexed)), layers(&visited), "{kind}");
        assert_eq!(attempts(&indexed, DECISION), attempts(&visited, DECISION), "{kind}");
    }
}

#[test]
fn layers_that_cannot_share_or_decide_together_are_refused() {
    let gcra = "type = 'gcra', limit = '1/s'";
    for (first, second, cause) in [
        ("zone = 'z'", "zone = 'z', key = 'global'", "but not their `key`"),
        ("zone = 'z'", "zone = 'z', store = 's'", "but not their `store`"),
        ("zone = 'z'", "zone = 'z', split = true", "need fixed limits"),
        ("group = 'g'", "group = 'g', store = 's'", "waits for a store"),
        ("group = 'g'", "group = 'g', at = 'server'", "not at one position"),
        ("group = 'g'", "group_charge = 'each'", "needs a `group`"),
    ] {
        let layers = format!("[layer]\na = {{ {gcra}, {first} }}\nb = {{ {gcra}, {second} }}");
        let message = refusal(&format!("{TRAFFIC}[store.s]\n{layers}"));
        assert!(message.contains(cause), "{second}: {message}");
    }
}

#[test]
fn a_batch_that_is_sorted_by_layer_decides_as_single_attempts_do() {
    let layer = |route: u32| {
        let (zone, burst) = (route % 3, route % 4);
        format!(
            "layer.l{route} = {{ type = 'nginx', limit = '5/s', burst = {burst}, delay = 1, \
             zone = 'z{zone}', shadow = {}, match.route = 'r{route}' }}\n",
            route == 5
        )
    };
    // Some routes have no layer.
    for routes in [2, 7] {
        let scenario = String::from_iter((1..=routes).map(layer)) + TRAFFIC;
        let single = common::unbatched(&scenario);
        let decisions = attempts(&scenario, DECISION);
        assert!(decisions.iter().any(|decision| decision.contains("reject")));
        assert_eq!(decisions, attempts(&single, DECISION));
        let layers = |scenario: &str| common::sheet(&common::run(scenario), "layers").rows;
        assert_eq!(layers(&scenario), layers(&single));
    }
}
