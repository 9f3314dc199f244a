//! The worst cases of products, against their witnesses and against random clients.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;
use rlsim_base::units::{Nanos, Rate};
use rlsim_scenario::product::PRODUCTS;

use crate::common::Sandbox;

/// Modes in which a pause or a rejection helps the client.
const TRICKY: [&str; 8] = [
    "rate-limiter-flexible points=4 duration=5 blockDuration=1",
    "rate-limiter-flexible points=4 duration=1 execEvenly",
    "traefik average=1 period=2s burst=6",
    "django-ratelimit rate=4/3s",
    "upstash limiter=tokenBucket refillRate=2 interval=1s maxTokens=5",
    "sentinel count=4 controlBehavior=rate_limiter",
    "haproxy http_req_rate=3s gt=4 expire=1s",
    "dotnet limiter=TokenBucket TokenLimit=6 TokensPerPeriod=2 ReplenishmentPeriod=1s AutoReplenishment=false",
];

/// Bursts and pauses of many lengths.
fn random_trace() -> String {
    let (mut rng, mut millis) = (Xoshiro256PlusPlus::seed_from_u64(1), 0);
    let row = |_| {
        let longest = [0, 0, 0, 0, 0, 0, 0, 0, 2, 50, 300, 1_100, 3_000][rng.random_range(0..13)];
        millis += rng.random_range(0..=longest);
        format!("{:.3},a\n", f64::from(millis) / 1e3)
    };
    "time,client\n".to_owned() + &String::from_iter((0..3_000).map(row))
}

#[test]
fn the_witness_reaches_the_worst_case_and_no_random_client_beats_it() {
    let examples = PRODUCTS.iter().flat_map(|it| it.examples_at(Rate::new(4, Nanos::SECOND)));
    let specs = Vec::from_iter(examples.map(|it| it.spec).chain(TRICKY.map(str::to_owned)));
    let fault = |spec: &String| {
        let sandbox = Sandbox::new();
        let layer = spec;
        let done = sandbox.rlsim(&format!(
            "worst-case --layer '{layer}' --span 1s,6s --witness w.csv --out worst"
        ));
        let Some((_, replay)) = done.stderr.split_once("  rlsim ") else {
            return Some(format!("{spec}: {}", done.stderr));
        };
        sandbox.succeeds(&format!("{} --out witness", replay.trim()));
        sandbox.write("random.csv", random_trace());
        sandbox.succeeds(&format!(
            "replay random.csv --layer '{layer} key=client peak_over=1s,6s' --out random"
        ));
        let peaks = |folder: &str| {
            let row = sandbox.csv(&format!("{folder}/summary.csv")).remove(0);
            ["peak_1s", "peak_6s"].map(|column| row[column].parse::<u64>().unwrap())
        };
        let found = Vec::from_iter(
            sandbox
                .csv("worst/worst-case.csv")
                .iter()
                .map(|row| row["peak"].parse::<u64>().unwrap()),
        );
        let (witness, random) = (peaks("witness"), peaks("random"));
        let is_right = found == witness && random[0] <= found[0] && random[1] <= found[1];
        (!is_right)
            .then(|| format!("{spec}: found {found:?}, witness {witness:?}, random {random:?}"))
    };
    let faults: Vec<_> = specs.par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn what_the_search_cannot_solve_is_refused() {
    for (spec, fault) in [
        ("sentinel count=6 controlBehavior=warm_up", "the limit changes with the load"),
        ("kong second=1 minute=9", "not a chain"),
    ] {
        let error = Sandbox::new().refuses(&format!("worst-case --layer '{spec}'"));
        assert!(error.contains(fault), "{error}");
    }
}
