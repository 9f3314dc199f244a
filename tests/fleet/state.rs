//! The keys and bytes alive.

use std::collections::HashMap;

use rlsim_base::table::Cell;
use rlsim_base::units::Cost;
use rlsim_model::limiter::ALGORITHMS;
use rlsim_model::metrics::StateSize;

use crate::common::{decisions, prepare, run, summary};
use crate::{only, per_second};

/// Replays the attempts of a scenario, and looks at every key after each.
fn counted_naively(toml: &str) -> StateSize {
    let mut limiter =
        prepare(toml).unwrap().plans[0].layers[0].rate().unwrap().limiter.boxed_clone();
    let (table, mut slots, mut most) = (decisions(toml), HashMap::new(), StateSize::default());
    for row in &table.rows {
        let &Cell::Time(now) = table.cell(row, "time") else { panic!("no time in {row:?}") };
        let next = slots.len() as u32;
        let slot = *slots.entry(table.cell(row, "client").text()).or_insert(next);
        limiter.decide(slot, now, Cost::ONE);
        let living = slots.values().filter(|&&slot| limiter.expires(slot) > now);
        let each = living.map(|&slot| StateSize { keys: 1, bytes: limiter.bytes(slot) });
        most = most.max(each.fold(StateSize::default(), |sum, one| sum + one));
    }
    most
}

#[test]
fn the_most_alive_is_what_looking_at_every_key_finds() {
    for algorithm in ALGORITHMS {
        for seed in 1..4 {
            let toml = format!(
                "seed = {seed}
                duration = '8s'
                traffic.users = {{ pattern = 'poisson', rate = '150/s', clients = 200, skew = 1 }}
                [layer.api]
                {}",
                per_second(algorithm, 5)
            );
            let found = only(&toml).layers[0].max_state_size();
            assert_eq!(found, Some(counted_naively(&toml)), "{}", algorithm.name);
        }
    }
}

#[test]
fn a_key_that_is_used_once_lives_until_its_allowance_is_back() {
    let runs = run("duration = '5s'
        traffic.bot = { pattern = 'steady', rate = '100/s', clients = 500 }
        [layer.api]
        type = ['fixed-window', 'sliding-log', 'token-bucket', 'gcra']
        limit = '10/s'");
    assert_eq!(summary(&runs, "keys_alive"), [100.0, 100.0, 10.0, 10.0]);
    assert_eq!(summary(&runs, "state_bytes"), [1600.0, 800.0, 160.0, 80.0]);
}

#[test]
fn a_key_counts_in_each_place_that_holds_it() {
    let runs = run("duration = '1s'
        traffic.users = { pattern = 'burst', size = 150, clients = 5 }
        gateway.replicas = 3
        store.redis = {}
        layer.api = { type = 'fixed-window', limit = '10/m' }
        setup.local = {}
        setup.shared.layer.api.store = 'redis'
        setup.synced.layer.api = { store = 'redis', sync = '100ms' }");
    assert_eq!(summary(&runs, "keys_alive"), [15.0, 5.0, 20.0]);
}
