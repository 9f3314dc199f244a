//! The keys and bytes alive.

use std::collections::{BTreeSet, HashMap};

use rand::RngExt;
use rlsim_base::random::Seed;
use rlsim_base::table::Cell;
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::limiter::ALGORITHMS;
use rlsim_model::metrics::{StateSize, StateTracker, StateUpdate};

use super::{adjustable, only, per_second};
use crate::common::{decisions, prepare, run, summary};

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

/// Makes random charges, refunds and moves of the limit, and compares the tracker's size in each
/// step with a count of the living keys. `rarity` is the mean number of attempts in a step.
fn assert_tracker_is_exact(layer: &str, rarity: u32) {
    let toml = format!("traffic.a = {{ pattern = 'burst', size = 1 }}\n[layer.api]\n{layer}");
    let mut limiter =
        prepare(&toml).unwrap().plans[0].layers[0].rate().unwrap().limiter.boxed_clone();
    let (mut tracker, mut rng) = (StateTracker::default(), Seed(rarity.into()).rng(0));
    let (mut living, mut max, mut now) = (BTreeSet::new(), StateSize::default(), Nanos::ZERO);
    for _ in 0..12_000 {
        now += Nanos(rng.random_range(0..5) * 10_000_000);
        living.retain(|&slot| limiter.expires(slot) > now);
        if rng.random_ratio(1, rarity) {
            let limit = Rate::nearest(rng.random_range(1..9).into(), Nanos::SECOND);
            tracker.move_limit(now, &mut *limiter, |it| it.set_limit(now, limit, 1));
        }
        let slot = rng.random_range(0..40);
        limiter.decide(slot, now, Cost(2));
        let (receipt, cost) = (limiter.receipt(slot, now), Cost(rng.random_range(0..4)));
        limiter.settle(slot, now, receipt, Cost(2), cost);
        let update = StateUpdate { slot, copies: 1, time: now, footprint: limiter.footprint(slot) };
        tracker.record([update], &*limiter);
        living.insert(slot);
        living.retain(|&slot| limiter.expires(slot) > now);
        let bytes = living.iter().map(|&slot| limiter.bytes(slot)).sum();
        let size = StateSize { keys: living.len() as u64, bytes };
        max = max.max(size);
        if rng.random_ratio(1, rarity) {
            let expected = std::mem::replace(&mut max, size);
            assert_eq!(tracker.close_step(now, &*limiter), expected, "{layer} at {now}");
        }
    }
    assert_eq!(tracker.close_step(now, &*limiter), max, "{layer}");
}

#[test]
fn each_step_is_exact_under_refunds_and_a_moving_limit() {
    for algorithm in adjustable() {
        for (expire, rarity) in [("", 3), ("expire = '500ms'", 20), ("", 5000)] {
            assert_tracker_is_exact(&format!("{}\n{expire}", per_second(algorithm, 4)), rarity);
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

#[test]
fn copies_that_are_counted_together_are_as_many_as_one_by_one() {
    for (algorithm, seed) in adjustable().zip(1..) {
        for keys in
            ["", "key = 'global'", "at = 'server'", "adapt = { by = 'aimd', every = '300ms' }"]
        {
            // With `max_keys`, each instance is tracked on its own.
            let runs = run(&format!(
                "seed = {seed}
                duration = '6s'
                step = '100ms'
                traffic.users = {{ pattern = 'poisson', rate = '100/s', clients = 60, skew = 1 }}
                gateway.replicas = 4
                backend.replicas = 3
                store.redis = {{}}
                setup.together = {{}}
                setup.singly.layer.api.max_keys = 1000
                [layer.api]
                store = 'redis'
                sync = '250ms'
                {keys}
                {}",
                per_second(algorithm, 5)
            ));
            let [together, singly] = [0, 1].map(|setup| {
                Vec::from_iter(runs[setup].layers[0].timeline.iter().map(|row| row.state_size))
            });
            assert_eq!(together, singly, "{} {keys}", algorithm.name);
        }
    }
}

#[test]
fn a_moving_limit_leaves_the_expiry_of_a_window_on_a_skewed_clock_alone() {
    let runs = run("duration = '5s'
        traffic.bot = { pattern = 'steady', rate = '100/s', clients = 500 }
        gateway.clock_skew = ['500ms']
        layer.api = { type = 'sliding-log', limit = '10/s' }
        setup.fixed = {}
        setup.moving.layer.api.adapt = { by = 'aimd', every = '100ms' }");
    assert_eq!(summary(&runs, "keys_alive"), [100.0, 100.0]);
}

#[test]
fn a_bucket_on_a_skewed_clock_expires_on_time_under_a_moving_limit() {
    for skews in ["'500ms'", "'-500ms'", "'300ms', '-200ms'"] {
        for (expire, alive) in [("", 100.0), ("expire = '700ms'", 70.0)] {
            let runs = run(&format!(
                "duration = '5s'
                traffic.bot = {{ pattern = 'steady', rate = '100/s', clients = 500, start = '1s' }}
                gateway = {{ replicas = {}, clock_skew = [{skews}] }}
                setup.fixed = {{}}
                setup.moving.layer.api.adapt = {{ by = 'aimd', every = '100ms', max = '1/s' }}
                [layer.api]
                type = 'token-bucket'
                limit = '1/s'
                {expire}",
                skews.split(',').count()
            ));
            assert_eq!(summary(&runs, "keys_alive"), [alive; 2], "{skews} {expire}");
        }
    }
}
