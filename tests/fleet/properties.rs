//! What holds for any traffic, over seeded random scenarios.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rlsim_model::limiter::ALGORITHMS;

use super::admitted;
use crate::common::{decisions, run};

/// Options beyond each algorithm's defaults.
const VARIANTS: [&str; 10] = [
    "type = 'fixed-window'\nanchor = 'first'\nedge = 'closed'",
    "type = 'fixed-window'\ncount_rejected = true",
    "type = 'sliding-log'\ncount_rejected = true",
    "type = 'sliding-log'\nban = '700ms'",
    "type = 'token-bucket'\nburst = 3\nmax_wait = '300ms'",
    "type = 'token-bucket'\nrefill = 'whole'",
    "type = 'token-bucket'\nrefill = 'tick'\ninitial = 'empty'",
    "type = 'leaky-bucket'\nmode = 'meter'",
    "type = 'nginx'\nburst = 4\ndelay = 2",
    "type = 'guava'\nwarmup = '1s'\nmax_wait = '200ms'",
];

fn defaults() -> impl Iterator<Item = String> {
    ALGORITHMS.iter().map(|algorithm| format!("type = '{}'", algorithm.name))
}

prop_compose! {
    /// A scenario up to the keys of its layer `api`, with `class` added to its random traffic.
    fn scenario(class: &'static str)(
        seed in 0..1_000_000u64,
        (rate, size, clients) in (5..120u32, 1..30u32, 1..4u32),
        (count, period) in (1..20u32, prop::sample::select(&["1s", "300ms", "2s"])),
        replicas in 2..6u32,
        balance in prop::sample::select(&["round-robin", "random", "least-busy", "sticky"]),
        at in prop::sample::select(&["gateway", "server"]),
        key in prop::sample::select(&["client", "global"]),
    ) -> String {
        format!(
            "seed = {seed}
            duration = '4s'
            traffic.users = {{ pattern = 'poisson', rate = '{rate}/s', clients = {clients}{class} }}
            traffic.bursts = {{ pattern = 'burst', size = {size}, every = '900ms' }}
            gateway = {{ replicas = {replicas}, balance = '{balance}' }}
            backend = {{ replicas = {replicas}, balance = '{balance}' }}
            store.redis = {{}}
            [layer.api]
            limit = '{count}/{period}'
            at = '{at}'
            key = '{key}'"
        )
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: crate::common::cases(10) as u32,
        rng_seed: RngSeed::Fixed(4),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_store_without_latency_decides_as_one_local_instance(
        scenario in scenario(", cost = { uniform = [1, 3] }, retry.attempts = 2"),
    ) {
        for layer in defaults().chain(VARIANTS.map(String::from)) {
            let rows = |setup| decisions(&format!("{scenario}\n{layer}\n[setup.it]\n{setup}")).rows;
            let one = rows("gateway.replicas = 1\nbackend.replicas = 1");
            prop_assert!(one == rows("layer.api.store = 'redis'"), "{layer}");
        }
    }

    #[test]
    fn sync_rejects_nothing_of_what_one_limiter_passes_with_room_to_spare(
        scenario in scenario(", cost = { uniform = [1, 3] }"),
        sync in 1..2500u32,
        outage in 0..3000u32,
    ) {
        let roomy = ["type = 'nginx'\nburst = 40", "type = 'guava'\nmax_wait = '1s'"];
        for layer in defaults().chain(VARIANTS.into_iter().chain(roomy).map(String::from)) {
            let rejected = |count: u64, setup: &str| {
                let limit = format!("layer.api.limit = '{count}/500ms'");
                let runs = run(&format!("{scenario}\n{layer}\n[setup.it]\n{limit}\n{setup}"));
                runs[0].layers[0].rejected()
            };
            let mut counts = std::iter::successors(Some(8), |it| Some(it * 5 / 4)).take(16);
            let Some(enough) = counts.find(|&it| rejected(it, "layer.api.store = 'redis'") == 0)
            else {
                continue;
            };
            let synced = format!(
                "layer.api.store = 'redis'
                layer.api.sync = '{sync}ms'
                fault.outage = {{ target = 'redis', down = true, start = '{outage}ms', stop = '{}ms' }}",
                outage + 2000
            );
            // Only where a key's requests place the windows may an instance cut time differently.
            let count = if layer.contains("anchor") { 2 * enough } else { enough };
            prop_assert_eq!(rejected(count, &synced), 0, "{}", layer);
        }
    }

    #[test]
    fn sync_never_admits_more_than_independent_instances(
        scenario in scenario(""),
        sync in 1..1500u32,
        outage in 0..5000u32,
    ) {
        // That balancer follows the decisions, so the instances would see other arrivals.
        let scenario = scenario.replace("least-busy", "random");
        for layer in defaults() {
            let admitted = admitted(&run(&format!(
                "{scenario}\n{layer}
                [fault.outage]
                target = 'redis'
                start = '{outage}ms'
                stop = '{}ms'
                down = true
                [setup.independent]
                [setup.synced]
                layer.api = {{ store = 'redis', sync = '{sync}ms' }}",
                outage + 1000
            )));
            prop_assert!(admitted[1] <= admitted[0], "{layer}: {admitted:?}");
        }
    }
}
