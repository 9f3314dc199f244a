//! A shared store: its latency, its capacity, two calls, failures, and `peek`.

use rlsim_model::limiter::ALGORITHMS;
use rlsim_model::metrics::CountKind;

use super::{adjustable, admitted, only, per_second};
use crate::common::{column, decisions, run, summary};

/// A burst of 100 at three gateways, whose `layer` keeps its state in `redis`.
fn stored(layer: &str, rest: &str) -> String {
    format!(
        "duration = '1s'
        traffic.flood = {{ pattern = 'burst', size = 100 }}
        gateway.replicas = 3
        {rest}
        [layer.api]
        store = 'redis'
        {layer}"
    )
}

const GENEROUS: &str = "type = 'fixed-window'\nlimit = '1000/s'";

#[test]
fn one_script_holds_the_limit_and_two_calls_let_the_burst_through() {
    for algorithm in ALGORITHMS {
        let runs = run(&stored(
            &per_second(algorithm, 12),
            "store.redis.latency = '2us'
            setup.script = {}
            setup.two-calls.store.redis.atomic = false",
        ));
        assert_eq!(admitted(&runs), [12, 100], "{}", algorithm.name);
        assert_eq!(summary(&runs, "store_calls"), [100.0, 200.0]);
        assert_eq!(summary(&runs, "store_wait_ms"), [0.002, 0.002]);
    }
}

#[test]
fn the_second_call_counts_one_round_trip_after_the_first_checked() {
    for (gap, passed) in [("9ms", 2), ("11ms", 1)] {
        let results = only(&format!(
            "traffic.pair = {{ pattern = 'burst', size = 1, every = '{gap}', stop = '12ms' }}
            store.redis = {{ latency = '10ms', atomic = false }}
            layer.api = {{ type = 'fixed-window', limit = '1/s', store = 'redis' }}"
        ));
        assert_eq!(admitted(&[results]), [passed], "{gap}");
    }
}

#[test]
fn what_a_race_let_through_is_owed_afterwards() {
    let table = decisions(
        "traffic.race = { pattern = 'burst', size = 50 }
        traffic.later = { pattern = 'burst', size = 1, start = '1s' }
        store.redis = { latency = '2ms', atomic = false, write = 'add' }
        layer.api = { type = 'gcra', limit = '10/s', key = 'global', store = 'redis' }",
    );
    // Fifty were counted at 3 ms, with ten in hand: the next token is there at 4.103 s.
    assert_eq!(column(&table, "retry_after")[50], 3.102);
}

#[test]
fn the_store_decides_half_way() {
    for (start, passed) in [("989ms", 1), ("990ms", 2)] {
        let results = only(&format!(
            "traffic.first = {{ pattern = 'burst', size = 1 }}
            traffic.second = {{ pattern = 'burst', size = 1, start = '{start}' }}
            store.redis.latency = '20ms'
            layer.api = {{ type = 'fixed-window', limit = '1/s', key = 'global', store = 'redis' }}"
        ));
        assert_eq!(admitted(&[results]), [passed], "{start}");
    }
}

#[test]
fn a_store_with_a_capacity_serves_one_call_at_a_time() {
    let runs = run(&stored(
        GENEROUS,
        "store.redis = { latency = '2ms', capacity = '1000/s', on_failure = 'closed' }
        setup.patient.store.redis.timeout = '1s'
        setup.hasty.store.redis.timeout = '42ms'",
    ));
    // The nth answer comes after 2 + n ms, and one at its deadline is in time.
    assert_eq!(admitted(&runs), [100, 40]);
    assert_eq!(summary(&runs, "max_ms"), [102.0, 42.0]);
    assert_eq!(summary(&runs, "store_timeouts"), [0.0, 60.0]);
    assert_eq!(summary(&runs, "store_wait_ms")[0], 52.5);
}

#[test]
fn a_call_that_was_given_up_is_still_charged() {
    let results = only(
        "duration = '1s'
        traffic.early = { pattern = 'burst', size = 10 }
        traffic.late = { pattern = 'burst', size = 10, start = '500ms' }
        store.redis = { latency = '1ms', on_failure = 'closed' }
        fault.slow = { target = 'redis', stop = '10ms', slow = 300 }
        layer.api = { type = 'fixed-window', limit = '10/s', key = 'global', store = 'redis' }",
    );
    assert_eq!((results.stores[0].usage.timeouts, results.counts[CountKind::Admitted]), (10, 0));
}

#[test]
fn without_an_answer_a_layer_fails_open_closed_or_on_its_own_state() {
    for algorithm in ALGORITHMS {
        for (fault, wait) in [("down = true", 30.0), ("slow = 31", 30.0), ("error_rate = 1", 1.0)] {
            let runs = run(&stored(
                &per_second(algorithm, 12),
                &format!(
                    "store.redis = {{ latency = '1ms', timeout = '30ms' }}
                    fault.trouble = {{ target = 'redis', {fault} }}
                    setup.open = {{}}
                    setup.closed.store.redis.on_failure = 'closed'
                    setup.local.store.redis.on_failure = 'local'"
                ),
            ));
            assert_eq!(admitted(&runs), [100, 0, 36], "{}, {fault}", algorithm.name);
            assert_eq!(summary(&runs, "store_timeouts"), [100.0; 3]);
            assert_eq!(summary(&runs, "store_wait_ms"), [wait; 3]);
        }
    }
}

#[test]
fn split_divides_the_fallback_and_not_the_stores_limit() {
    for algorithm in adjustable() {
        let runs = run(&stored(
            &format!("{}\nsplit = true", per_second(algorithm, 13)),
            "store.redis.on_failure = 'local'
            setup.up = {}
            setup.down.fault.outage = { target = 'redis', down = true }",
        ));
        assert_eq!(admitted(&runs), [13, 12], "{}", algorithm.name);
    }
}

#[test]
fn the_stores_state_outlasts_an_outage_and_knows_nothing_of_it() {
    let results = only(
        "duration = '3s'
        step = '1s'
        traffic.flood = { pattern = 'burst', size = 6, every = '1s' }
        store.redis = {}
        fault.outage = { target = 'redis', start = '1s', stop = '2s', down = true }
        layer.api = { type = 'fixed-window', limit = '10/m', store = 'redis' }",
    );
    let admitted = results.timeline.iter().map(|moment| moment.counts[CountKind::Admitted]);
    assert_eq!(Vec::from_iter(admitted), [6, 6, 4]);
}

#[test]
fn a_share_of_errors_fails_that_share_of_the_calls() {
    let results = only(
        "duration = '10s'
        traffic.users = { pattern = 'steady', rate = '1000/s' }
        store.redis.on_failure = 'closed'
        fault.flaky = { target = 'redis', error_rate = 0.2 }
        layer.api = { type = 'gcra', limit = '2000/s', store = 'redis' }",
    );
    let failures = results.stores[0].usage.timeouts;
    assert!((1850..2150).contains(&failures), "{failures}");
    assert_eq!(results.counts[CountKind::Rejected], failures);
}

#[test]
fn peek_keeps_back_what_the_store_would_reject_and_charges_nothing() {
    for algorithm in ALGORITHMS {
        let runs = run(&format!(
            "duration = '5s'
            traffic.apps = {{ pattern = 'poisson', rate = '200/s', clients = 4 }}
            traffic.exempt = {{ pattern = 'steady', rate = '50/s', client.tier = 'vip' }}
            store.redis = {{}}
            setup.blind.layers = ['api']
            setup.informed = {{}}
            layer.sdk = {{ type = 'peek', at = 'client', of = 'api' }}
            [layer.api]
            store = 'redis'
            except.tier = 'vip'
            {}",
            per_second(algorithm, 10)
        ));
        let [blind, informed] = [0, 1].map(|at| runs[at].counts);
        assert!(blind[CountKind::Sent] > 2 * blind[CountKind::Admitted]);
        assert_eq!(informed[CountKind::Admitted], blind[CountKind::Admitted], "{}", algorithm.name);
        assert_eq!(informed[CountKind::Sent], blind[CountKind::Admitted], "{}", algorithm.name);
    }
}

#[test]
fn peek_waits_for_the_store_too() {
    let runs = run(&stored(
        GENEROUS,
        "store.redis.latency = '3ms'
        layer.sdk = { type = 'peek', at = 'client', of = 'api' }",
    ));
    assert_eq!(summary(&runs, "max_ms"), [6.0]);
}
