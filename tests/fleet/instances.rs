//! Instances with state of their own, `split`, and regions.

use rlsim_model::limiter::ALGORITHMS;
use rlsim_model::metrics::CountKind;

use super::{adjustable, admitted, assert_near, mean, only, per_second};
use crate::common::{column, run, sheet, summary};

const BURST: &str = "traffic.flood = { pattern = 'burst', size = 600, clients = 6 }";

#[test]
fn each_instance_allows_the_whole_limit() {
    for algorithm in ALGORITHMS {
        let runs = run(&format!(
            "{BURST}
            gateway.replicas = 3
            backend.replicas = 4
            setup.client.layer.api.at = 'client'
            setup.gateway.layer.api.at = 'gateway'
            setup.server.layer.api.at = 'server'
            [layer.api]
            key = 'global'
            {}",
            per_second(algorithm, 10)
        ));
        assert_eq!(admitted(&runs), [60, 30, 40], "{}", algorithm.name);
    }
}

#[test]
fn a_client_that_always_meets_one_instance_gets_the_limit_once() {
    for algorithm in ALGORITHMS {
        let runs = run(&format!(
            "{BURST}
            gateway.replicas = 5
            setup.sticky.gateway.balance = 'sticky'
            setup.spread.gateway.balance = 'round-robin'
            [layer.api]
            {}",
            per_second(algorithm, 10)
        ));
        assert_eq!(admitted(&runs), [60, 300], "{}", algorithm.name);
    }
}

#[test]
fn split_rounds_a_burst_down_to_at_least_one() {
    for algorithm in adjustable() {
        for (replicas, total) in [(1, 10), (2, 10), (3, 9), (20, 20)] {
            let results = only(&format!(
                "{BURST}
                gateway.replicas = {replicas}
                [layer.api]
                key = 'global'
                split = true
                {}",
                per_second(algorithm, 10)
            ));
            assert_eq!(admitted(&[results]), [total], "{} in {replicas}", algorithm.name);
        }
    }
}

#[test]
fn split_divides_a_buckets_rate_exactly_and_a_windows_in_whole_numbers() {
    for (kind, rate) in [
        ("fixed-window", 9.0),
        ("sliding-log", 9.0),
        ("sliding-buckets", 9.0),
        ("token-bucket", 10.0),
        ("gcra", 10.0),
        ("leaky-bucket", 10.0),
    ] {
        let results = only(&format!(
            "duration = '40s'
            step = '1s'
            traffic.flood = {{ pattern = 'steady', rate = '300/s' }}
            backend.replicas = 3
            layer.api = {{ type = '{kind}', limit = '10/s', at = 'server', split = true }}"
        ));
        assert_near(mean(&results, CountKind::Admitted, 5..35), rate, 0.0, kind);
    }
}

#[test]
fn split_among_clients_counts_every_class() {
    let results = only(&format!(
        "{BURST}
        traffic.other = {{ pattern = 'burst', size = 100, clients = 4 }}
        layer.api = {{ type = 'fixed-window', limit = '50/s', at = 'client', split = true }}"
    ));
    let by_class = results.classes.iter().map(|class| class.counts[CountKind::Admitted]);
    assert_eq!(Vec::from_iter(by_class), [30, 20]);
}

#[test]
fn regions_have_their_own_instances_and_their_own_distance_to_the_store() {
    for algorithm in adjustable() {
        let runs = run(&format!(
            "traffic.near = {{ pattern = 'burst', size = 100, client.region = 'eu' }}
            traffic.far = {{ pattern = 'burst', size = 100, client.region = 'asia' }}
            backend.replicas = 1
            region.eu.replicas = 3
            region.asia.store_latency = '80ms'
            store.redis.latency = '2ms'
            setup.gateways = {{}}
            setup.servers.layer.api.at = 'server'
            setup.split-gateways.layer.api.split = true
            setup.split-servers.layer.api = {{ at = 'server', split = true }}
            setup.central.layer.api = {{ store = 'redis', limit = '120/s' }}
            [layer.api]
            key = 'global'
            {}",
            per_second(algorithm, 20)
        ));
        let traffic = sheet(&runs, "traffic");
        let admitted = column(&traffic, "admitted");
        assert_eq!(admitted[..9], [20., 20., 60., 20., 10., 10., 15., 5., 100.]);
        // A bucket has refilled for the 39 ms by which the far calls are later.
        assert!((20.0..=24.0).contains(&admitted[9]), "{}: {admitted:?}", algorithm.name);
        assert_eq!(column(&traffic, "max_ms")[8..], [2.0, 80.0]);
    }
}

#[test]
fn clients_in_a_fixed_order_meet_every_replica() {
    let steady =
        |clients| format!("{{ pattern = 'steady', rate = '1000/s', clients = {clients} }}");
    let four_classes = "abcd".chars().map(|name| format!("traffic.{name} = {}\n", steady(1)));
    for traffic in [
        format!("traffic.a = {}", steady(20)),
        format!("traffic.a = {}", steady(21)),
        "traffic.a = { pattern = 'burst', size = 8, every = '10ms', clients = 8 }".to_owned(),
        "traffic.a = { pattern = 'workers', think = '10ms', clients = 8 }".to_owned(),
        four_classes.collect(),
    ] {
        let runs = run(&format!(
            "duration = '5s'
            {traffic}
            gateway.replicas = 4
            backend.replicas = 4
            layer.api = {{ type = 'sliding-log', limit = '10/s' }}
            setup.gateways = {{}}
            setup.servers.layer.api.at = 'server'
            setup.least-busy.gateway.balance = 'least-busy'"
        ));
        assert_eq!(summary(&runs, "peak_ratio"), [4.0; 3], "{traffic}");
    }
}

#[test]
fn replicas_get_even_shares_of_requests_or_of_clients() {
    for balance in ["round-robin", "sticky"] {
        for (clients, replicas) in [(4, 4), (20, 4), (21, 7), (600, 5)] {
            let results = only(&format!(
                "traffic.a = {{ pattern = 'burst', size = 4200, clients = {clients} }}
                gateway = {{ replicas = {replicas}, balance = '{balance}' }}
                layer.api = {{ type = 'fixed-window', limit = '4200/s', key = 'global', split = true }}"
            ));
            assert_eq!(admitted(&[results]), [4200], "{balance}: {clients} on {replicas}");
        }
    }
}

#[test]
fn a_sticky_tier_does_not_follow_a_label() {
    let tenants =
        "traffic.a = { pattern = 'burst', size = 1000, clients = 1000, client.t = 't{1..20}' }";
    let layer = "type = 'fixed-window', limit = '1/s'";
    let results = only(&format!(
        "{tenants}
        gateway = {{ replicas = 4, balance = 'sticky' }}
        layer.api = {{ {layer}, key = 't' }}"
    ));
    assert_eq!(admitted(&[results]), [80]);
}
