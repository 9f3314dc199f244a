//! The backend against queueing theory.

use rlsim_model::metrics::{CountKind, Results};

use super::story::assert_near;
use crate::common;

/// Poisson arrivals at `rate` a second, some 200,000 of them, at a backend with `keys`.
fn simulate(rate: u32, keys: &str) -> Results {
    let toml = format!(
        "duration = '{}s'\nstep = '100ms'\n[traffic.a]\npattern = 'poisson'\nrate = '{rate}/s'\n\
         [backend]\n{keys}",
        200_000 / rate
    );
    common::run(&toml).remove(0)
}

fn percentile(results: &Results, percent: f64) -> f64 {
    results.latency.percentile(percent, results.counts[CountKind::Succeeded]).unwrap().as_seconds()
}

fn mean_latency(results: &Results) -> f64 {
    common::summary(std::slice::from_ref(results), "mean_ms")[0] / 1e3
}

const EXPONENTIAL: &str = "service = { exponential = '10ms' }";

#[test]
fn latency_in_an_m_m_1_queue_is_exponential() {
    for rate in [30, 70] {
        let results = simulate(rate, &format!("workers = 1\n{EXPONENTIAL}"));
        let spare = 100.0 - f64::from(rate);
        for percent in [50.0, 90.0, 99.0] {
            let expected = -(1.0_f64 - percent / 100.0).ln() / spare;
            assert_near(&format!("p{percent}"), percentile(&results, percent), expected, 0.06);
        }
        assert_near("the load", results.load.unwrap(), f64::from(rate) / 100.0, 0.01);
    }
}

#[test]
fn an_m_m_c_k_queue_loses_and_delays_as_its_birth_death_chain_does() {
    for (rate, workers, queue) in [(90, 1, 4), (400, 4, 0), (450, 4, 6), (1500, 10, 20)] {
        let mut weights = vec![1.0];
        for present in 1..=workers + queue {
            let served = 100.0 * present.min(workers) as f64;
            weights.push(weights[present - 1] * f64::from(rate) / served);
        }
        let total: f64 = weights.iter().sum();
        let lost = weights[workers + queue] / total;
        let present = weights.iter().zip(0..).map(|(it, n)| it * f64::from(n)).sum::<f64>() / total;
        let throughput = f64::from(rate) * (1.0 - lost);

        let results =
            simulate(rate, &format!("workers = {workers}\nqueue = {queue}\n{EXPONENTIAL}"));
        let failed = results.counts[CountKind::Failed] as f64 / results.counts.ended() as f64;
        assert_near("the share lost", failed, lost, 0.04);
        assert_near("the mean latency", mean_latency(&results), present / throughput, 0.02);
        assert_near("the load", results.load.unwrap(), throughput / 100.0 / workers as f64, 0.01);
    }
}

#[test]
fn a_fixed_service_time_halves_the_wait() {
    // Pollaczek-Khinchine: load / (2 * (1 - load)) service times.
    let results = simulate(60, "workers = 1\nservice = '10ms'");
    assert_near("the mean latency", mean_latency(&results), 0.01 * (1.0 + 0.6 / 0.8), 0.02);
}

#[test]
fn littles_law_holds_for_any_service_order_and_balance() {
    for keys in [
        "service = { median = '10ms', p99 = '60ms' }",
        "workers = 5\nservice = { uniform = ['1ms', '15ms'] }\norder = 'lifo'",
        "replicas = 3\nworkers = 2\nbalance = 'least-busy'\nservice = { exponential = '10ms' }",
        "replicas = 6\nworkers = 1\nbalance = 'random'\nqueue = 3\nservice = '10ms'",
    ] {
        let results = simulate(400, keys);
        let present = results.timeline.iter().map(|moment| f64::from(moment.gauges.waiting));
        let present = present.sum::<f64>() / results.timeline.len() as f64;
        let throughput = results.counts[CountKind::Succeeded] as f64 / results.end.as_seconds();
        assert_near(keys, present, throughput * mean_latency(&results), 0.03);
    }
}

#[test]
fn a_closed_loop_keeps_the_response_time_law() {
    let toml = "duration = '10m'\n[traffic.a]\npattern = 'workers'\nclients = 30\n\
                think = { exponential = '200ms' }\n[backend]\nworkers = 1\n";
    let results = common::run(&format!("{toml}{EXPONENTIAL}")).remove(0);
    let throughput = results.counts[CountKind::Succeeded] as f64 / 600.0;
    assert_near("the clients", throughput * (mean_latency(&results) + 0.2), 30.0, 0.01);
}
