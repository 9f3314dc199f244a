//! Every product behind the random scenarios, in which it meets the rest of the language.

use rayon::prelude::*;
use rlsim_base::error::SourceSpan;
use rlsim_base::settings;
use rlsim_base::units::{Nanos, Rate};
use rlsim_scenario::product::PRODUCTS;

use crate::common::{sheet, summary, try_run, unbatched};
use crate::systems::random;

#[test]
fn a_product_in_a_random_scenario_ends_every_request_alike_with_and_without_batches() {
    const EXTRAS: [&str; 5] = ["", "store=s", "ban=300ms", "shadow", "store=s sync=200ms"];
    let examples = PRODUCTS.iter().flat_map(|it| it.examples_at(Rate::new(9, Nanos::SECOND)));
    let specs = Vec::from_iter(examples.map(|it| it.spec));
    let check = |seed: usize| {
        let spec = format!(
            "{} at=server key=client {}",
            specs[seed % specs.len()],
            EXTRAS[seed / specs.len()]
        );
        let layer =
            settings::spec(&SourceSpan::of_layer(&spec)).unwrap().under("product").under("layer");
        let toml = random::scenario(seed as u64) + &toml::to_string(&layer).unwrap();
        let runs = match try_run(&toml) {
            Ok(runs) => runs,
            Err(error) => {
                // django-ratelimit takes no `sync`, and a shared state needs one clock.
                assert!(
                    error.message().contains("`sync`") || error.message().contains("`shared`"),
                    "{error}"
                );
                return false;
            }
        };
        let outcomes = ["succeeded", "degraded", "rejected", "failed", "timed_out"];
        let ended: f64 = outcomes.iter().map(|outcome| summary(&runs, outcome)[0]).sum();
        assert_eq!(summary(&runs, "requests"), [ended], "{toml}");
        let alone = try_run(&unbatched(&toml)).unwrap();
        assert!(sheet(&runs, "layers").rows == sheet(&alone, "layers").rows, "{toml}");
        true
    };
    let cases = specs.len() * EXTRAS.len();
    assert!((0..cases).into_par_iter().filter(|&seed| check(seed)).count() > cases * 9 / 10);
}
