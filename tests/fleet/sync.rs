//! Instances that decide alone and swap counts through a store.

use rlsim_model::limiter::ALGORITHMS;
use rlsim_model::metrics::{CountKind, Results};

use super::{adjustable, admitted, assert_near, mean, only, per_second};
use crate::common::{decisions, run, summary};

/// Three gateways under a flood, with a global limit of 60 a second.
fn flood(layer: &str, sync: &str, rest: &str) -> Results {
    only(&format!(
        "duration = '30s'
        step = '1s'
        traffic.flood = {{ pattern = 'steady', rate = '600/s' }}
        gateway.replicas = 3
        store.redis.latency = '50ms'
        {rest}
        [layer.api]
        store = 'redis'
        sync = '{sync}'
        {layer}"
    ))
}

#[test]
fn frequent_syncs_hold_the_total_near_the_limit() {
    for algorithm in ALGORITHMS {
        let results = flood(&per_second(algorithm, 60), "5ms", "");
        assert_near(mean(&results, CountKind::Admitted, 5..29), 60.0, 0.06, algorithm.name);
        assert_eq!(results.stores[0].usage.awaited, 0);
    }
}

#[test]
fn an_instance_is_charged_what_the_others_allowed_and_not_its_own_again() {
    for algorithm in ALGORITHMS {
        let runs = run(&format!(
            "traffic.first = {{ pattern = 'burst', size = 9 }}
            traffic.second = {{ pattern = 'burst', size = 90, start = '2us' }}
            gateway.replicas = 3
            store.redis = {{}}
            setup.after.layer.api.sync = '2us'
            setup.before.layer.api.sync = '3us'
            [layer.api]
            key = 'global'
            store = 'redis'
            {}",
            per_second(algorithm, 20)
        ));
        assert_eq!(admitted(&runs), [9 + 3 * 11, 9 + 3 * 17], "{}", algorithm.name);
    }
}

#[test]
fn costs_are_swapped_by_key() {
    let results = only(
        "step = '1s'
        traffic.heavy = { pattern = 'burst', size = 2, cost = 4, client.user = 'a' }
        traffic.again = { pattern = 'burst', size = 40, start = '1s', client.user = 'a' }
        traffic.other = { pattern = 'burst', size = 40, start = '1s', client.user = 'b' }
        gateway.replicas = 2
        store.redis = {}
        [layer.api]
        type = 'sliding-log'
        limit = '10/m'
        key = 'user'
        store = 'redis'
        sync = '1s'",
    );
    let by_class = results.classes.iter().map(|class| class.counts[CountKind::Admitted]);
    assert_eq!(Vec::from_iter(by_class), [2, 4, 20]);
}

#[test]
fn counts_of_a_window_that_has_ended_are_dropped() {
    let results = flood("type = 'fixed-window'\nlimit = '60/s'", "1s", "");
    assert_eq!(mean(&results, CountKind::Admitted, 0..30), 180.0);
}

const OUTAGE: &str = "fault.outage = { target = 'redis', start = '5s', stop = '10s', down = true }";

#[test]
fn in_an_outage_each_instance_allows_the_whole_limit() {
    for algorithm in ALGORITHMS {
        let results = flood(&per_second(algorithm, 60), "5ms", OUTAGE);
        assert_near(mean(&results, CountKind::Admitted, 7..10), 180.0, 0.03, algorithm.name);
        assert_near(mean(&results, CountKind::Admitted, 23..29), 60.0, 0.06, algorithm.name);
        assert_eq!(summary(&[results], "store_timeouts"), [3000.0]);
    }
}

#[test]
fn after_an_outage_a_window_forgets_and_a_bucket_pays_back() {
    for (kind, rate) in [("fixed-window", 60.0), ("sliding-log", 60.0), ("token-bucket", 0.0)] {
        let results = flood(&format!("type = '{kind}'\nlimit = '60/s'"), "5ms", OUTAGE);
        assert_near(mean(&results, CountKind::Admitted, 12..19), rate, 0.06, kind);
    }
}

#[test]
fn split_divides_a_synced_limit_only_while_the_store_is_down() {
    for algorithm in adjustable() {
        let results = flood(&format!("{}\nsplit = true", per_second(algorithm, 60)), "5ms", OUTAGE);
        for seconds in [2..5, 7..10, 23..29] {
            assert_near(mean(&results, CountKind::Admitted, seconds), 60.0, 0.06, algorithm.name);
        }
    }
}

#[test]
fn a_long_log_is_shared_to_within_a_thousandth_of_its_period() {
    let results = only(
        "duration = '40s'
        step = '10s'
        traffic.flood = { pattern = 'steady', rate = '1000/s' }
        gateway.replicas = 3
        store.redis = {}
        layer.api = { type = 'sliding-log', limit = '5000/10s', store = 'redis', sync = '10ms' }",
    );
    assert_near(mean(&results, CountKind::Admitted, 0..4), 5000.0, 0.004, "sliding-log");
}

#[test]
fn rejections_that_count_are_shared() {
    let layer = "type = 'sliding-log'\nlimit = '300/s'\ncount_rejected = true";
    assert_eq!(mean(&flood(layer, "5ms", ""), CountKind::Admitted, 1..30), 0.0);
}

#[test]
fn measuring_the_state_changes_no_decision() {
    for algorithm in adjustable() {
        let runs = ["true", "false"].map(|measures| {
            let layer = per_second(algorithm, 6);
            let layer = format!("{layer}\nsplit = true\nkey = 'k'\nmeasure_state = {measures}");
            let users = "pattern = 'poisson', rate = '90/s', request.k = 'k{1..20}'";
            flood(&layer, "300ms", &format!("{OUTAGE}\ntraffic.users = {{ {users} }}"))
        });
        assert_eq!(runs[0].counts, runs[1].counts, "{}", algorithm.name);
    }
}

/// The rows of `decisions.csv` where each client always meets `layer` on the same gateway.
fn on_sticky_gateways(layer: &str, sync: &str) -> Vec<rlsim_base::table::Row> {
    let toml = format!(
        "duration = '40s'
        traffic.users = {{ pattern = 'poisson', rate = '60/s', clients = 20 }}
        gateway = {{ replicas = 100, balance = 'sticky' }}
        store.redis = {{}}
        [layer.api]
        measure_state = false
        {layer}
        {sync}"
    );
    decisions(&toml).rows
}

#[test]
fn sync_changes_nothing_for_keys_that_stay_on_one_instance() {
    // Each sync frees the slots of the local states, except where a ban is kept in them.
    for layer in [
        "type = 'token-bucket'\nlimit = '10/5s'",
        "type = 'sliding-counter'\nlimit = '10/5s'\nanchor = 'first'",
        "type = 'sliding-log'\nlimit = '10/5s'",
        "type = 'sliding-log'\nlimit = '10/5s'\nban = '7s'",
    ] {
        let synced = on_sticky_gateways(layer, "store = 'redis'\nsync = '700ms'");
        assert!(synced == on_sticky_gateways(layer, ""), "{layer}");
    }
}
