//! Replicas, stores, regions and moving limits, through whole scenarios.

mod autoscale;
mod charts;
mod controllers;
mod forecast;
mod instances;
mod long_waits;
mod properties;
mod state;
mod stores;
mod sync;

use crate::common;
use rlsim_model::limiter::{ALGORITHMS, Algorithm};
use rlsim_model::metrics::{CountKind, Results};

/// The algorithms that take `split` and `adapt`.
fn adjustable() -> impl Iterator<Item = &'static Algorithm> {
    ALGORITHMS.iter().filter(|algorithm| algorithm.adjustable)
}

/// The keys of a layer that lets a rested key have `count` at once, and `count` a second.
fn per_second(algorithm: &Algorithm, count: u64) -> String {
    let own = match algorithm.name {
        "leaky-bucket" => "mode = 'meter'".to_owned(),
        "nginx" => format!("burst = {}\nnodelay = true", count - 1),
        // Guava saves nothing up before the run starts, so the rest wait.
        "guava" => format!("max_wait = '{}ms'", 1000 * (count - 1) / count + 1),
        _ => String::new(),
    };
    format!("type = '{}'\nlimit = '{count}/s'\n{own}", algorithm.name)
}

/// The results of a scenario without setups.
fn only(toml: &str) -> Results {
    let [results] = common::run(toml).try_into().expect("one setup");
    results
}

/// The attempts that each of `runs` admitted.
fn admitted(runs: &[Results]) -> Vec<u64> {
    runs.iter().map(|results| results.counts[CountKind::Admitted]).collect()
}

/// The mean of `counted` in a range of steps.
fn mean(results: &Results, counted: CountKind, steps: std::ops::Range<usize>) -> f64 {
    let counts = results.timeline[steps.clone()].iter().map(|moment| moment.counts[counted]);
    counts.sum::<u64>() as f64 / steps.len() as f64
}

/// The first layer's limit in each step.
fn limits(results: &Results) -> Vec<f64> {
    results.layers[0].timeline.iter().map(|moment| moment.limit.unwrap()).collect()
}

#[track_caller]
fn assert_near(found: f64, expected: f64, share: f64, case: &str) {
    assert!((found - expected).abs() <= expected * share, "{case}: {found}, not {expected}");
}
