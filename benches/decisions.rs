//! Nanoseconds per decision for each algorithm, on 100,000 skewed keys of which the busiest are
//! far over their limit.

use divan::Bencher;
use divan::counter::ItemsCount;
use rand::RngExt;
use rand_distr::Zipf;
use rlsim_base::random::Seed;
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{ALGORITHMS, LimiterConfig, Mode};

const DECISIONS: u64 = 1_000_000;
const GAP: Nanos = Nanos(10_000);

fn main() {
    divan::main();
}

/// A million decisions take as many milliseconds as one takes nanoseconds.
#[divan::bench(args = ALGORITHMS.iter().map(|it| it.name), consts = [10, 1_000_000], sample_count = 20)]
fn million_decisions<const PER_SECOND: u64>(bencher: Bencher, name: &str) {
    let algorithm = ALGORITHMS.iter().find(|algorithm| algorithm.name == name).unwrap();
    let config =
        LimiterConfig::with_defaults(algorithm, Rate::new(PER_SECOND, Nanos::SECOND)).unwrap();
    let (mut rng, keys) = (Seed(1).stream(), Zipf::new(100_000.0, 1.0).unwrap());
    let attempt = |index| Attempt {
        arrived: GAP * index,
        slot: rng.sample(keys) as u32,
        cost: Cost::ONE,
        ..Attempt::default()
    };
    let mut attempts: Vec<_> = (0..DECISIONS).map(attempt).collect();
    bencher
        .counter(ItemsCount::new(DECISIONS))
        .with_inputs(|| config.build(Nanos::ZERO).unwrap())
        .bench_local_refs(|limiter| {
            for batch in attempts.chunks_mut(256) {
                limiter.decide_each(batch, Nanos::ZERO, Mode::Decide);
            }
        });
}
