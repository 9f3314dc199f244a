//! Peaks against a count of every span.

use rand::RngExt;

use super::*;
use rlsim_base::random::Seed;

type Departure = (Nanos, u32, Cost);

/// Keys in one block and in several.
const KEYS: [u32; 4] = [0, 1, BLOCK, 5 * BLOCK + 3];

fn departures(seed: u64, count: usize) -> Vec<Departure> {
    let (mut rng, mut now) = (Seed(seed).stream(), Nanos::ZERO);
    let next = |_| {
        now += Nanos(rng.random_range(0..5));
        let key = KEYS[rng.random_range(0..4usize).min(rng.random_range(0..5))];
        (now, key, Cost(rng.random_range(0..4)))
    };
    (0..count).map(next).collect()
}

/// The cost of `key` in the span that ends at each instant up to the last departure.
fn counted(departures: &[Departure], key: u32, span: Nanos) -> Vec<u64> {
    let mut totals = vec![0; departures.last().unwrap().0.0 as usize + 1];
    for (time, _, cost) in departures.iter().filter(|departure| departure.1 == key) {
        totals[time.0 as usize] += cost.count();
    }
    (1..totals.len()).for_each(|time| totals[time] += totals[time - 1]);
    let before = |time: usize| time.checked_sub(span.0 as usize).map_or(0, |start| totals[start]);
    (0..totals.len()).map(|time| totals[time] - before(time)).collect()
}

/// Gives `peak` the departures, and returns the record of each step.
fn steps(peak: &mut Peak, departures: &[Departure], step: u64) -> Vec<u64> {
    let mut end = Nanos(step);
    for &(time, key, cost) in departures {
        while end <= time {
            peak.close_step(end);
            end += Nanos(step);
        }
        peak.note(time, key, cost);
    }
    peak.close_step(Nanos::NEVER);
    peak.by_step()
}

#[test]
fn peaks_and_steps_are_those_of_the_busiest_key_at_every_instant() {
    for seed in 0..60 {
        let (departures, span, step) = (departures(seed, 200), Nanos(1 + seed), 1 + seed % 13);
        let end = departures.last().unwrap().0;
        let sums = KEYS.map(|key| counted(&departures, key, span));
        let busiest = (0..sums[0].len()).map(|time| sums.iter().map(|it| it[time]).max().unwrap());
        let busiest = Vec::from_iter(busiest);
        let expected = busiest.chunks(step as usize).map(|step| *step.iter().max().unwrap());

        let (mut peak, mut by_key) = (Peak::new(span, end), PeakByKey::new(span, end));
        assert_eq!(steps(&mut peak, &departures, step), Vec::from_iter(expected), "{seed}");
        assert_eq!(Some(peak.found().cost), busiest.into_iter().max());
        departures.iter().for_each(|&(time, key, cost)| by_key.note(time, key, cost));
        assert_eq!(KEYS.map(|key| by_key.of(key)), sums.map(|it| it.into_iter().max().unwrap()));
        assert!(!peak.found().is_estimate && !by_key.is_estimate());
    }
}

#[test]
fn other_cores_find_the_same_peaks() {
    let attempt = |(arrived, key, cost)| Attempt { arrived, key, cost, ..Attempt::default() };
    let attempts = Vec::from_iter(departures(1, 300_000).into_iter().map(attempt));
    let [alone, shared] = [false, true].map(|uses_other_cores| {
        let mut peak = Peak::new(Nanos(500), Nanos::NEVER);
        if uses_other_cores {
            peak.use_other_cores();
        }
        for step in attempts.chunk_by(|a, b| a.arrived.0 / 7000 == b.arrived.0 / 7000) {
            step.chunks(100).for_each(|batch| peak.note_each(batch, Nanos::ZERO));
            peak.close_step(Nanos(step[0].arrived.0 / 7000 * 7000 + 7000));
        }
        (peak.by_step(), peak.found())
    });
    assert_eq!(alone, shared);
}

#[test]
fn an_estimate_is_close_and_small_and_the_same_however_it_is_observed() {
    for seed in 0..5 {
        let (departures, span) = (departures(seed, 100_000), Nanos(60_000));
        let truth = KEYS.map(|key| counted(&departures, key, span).into_iter().max().unwrap());
        let [fine, coarse] = [3, 50_000].map(|size| {
            let mut peak = Peak::new(span, Nanos::NEVER);
            let mut by_key = PeakByKey::new(span, Nanos::NEVER);
            peak.0.read(|sums| sums.max_exact_entries = 500);
            by_key.0.read(|sums| sums.max_exact_entries = 500);
            steps(&mut peak, &departures, size);
            for batch in departures.chunks(size as usize) {
                batch.iter().for_each(|&(time, key, cost)| by_key.note(time, key, cost));
                by_key.of(0);
            }
            assert!(peak.found().is_estimate && by_key.is_estimate());
            let room = [peak.0.read(|it| it.capacity()), by_key.0.read(|it| it.capacity())];
            assert!(room.iter().all(|&entries| entries < 1000 * KEYS.len()));
            (peak.found(), KEYS.map(|key| by_key.of(key)))
        });
        assert_eq!(fine, coarse);
        let highest = (fine.0.cost, truth.into_iter().max().unwrap());
        for (found, truth) in fine.1.into_iter().zip(truth).chain([highest]) {
            assert!((truth - truth / 100..=truth).contains(&found), "{found} for {truth}");
        }
    }
}
