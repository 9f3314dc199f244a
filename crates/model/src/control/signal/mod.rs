//! What a risk signal remembers of each key.
//!
//! A key's state is bounded by the signal's threshold, and no operation takes time linear in it.
//! Calling `prefetch` for a batch of keys before `observe` lets their cache misses overlap.

mod distinct;
mod frequency;
mod regularity;

pub use distinct::DistinctCount;
pub use frequency::Frequency;
pub use regularity::Regularity;

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;

    use super::*;
    use crate::limiter::Slot;
    use rlsim_base::random::Seed;
    use rlsim_base::units::Nanos;

    /// Attempts of three keys in bursts and pauses, each with a value or none.
    fn attempts(seed: u64, values: u32) -> impl Iterator<Item = (Slot, Nanos, Option<u32>)> {
        let (mut rng, mut now, mut longest_gap) = (Seed(seed).stream(), Nanos::ZERO, 1);
        std::iter::repeat_with(move || {
            if rng.random_ratio(1, 100) {
                longest_gap = [1, 2, 6, 20, 120][rng.random_range(0..5)];
            }
            now += Nanos(rng.random_range(0..longest_gap));
            let value = Some(rng.random_range(0..=values)).filter(|&value| value > 0);
            (rng.random_range(0..3), now, value)
        })
        .take(4000)
    }

    #[test]
    fn bounded_states_agree_with_counting_the_whole_history() {
        let period = Nanos(100);
        for count in [0, 1, 2, 5, 8, 9, 12, 30] {
            let mut frequency = Frequency::new(count, period);
            let mut distinct = DistinctCount::new(count, period);
            let mut history = Vec::new();
            for (slot, now, value) in attempts(count, 2 * count as u32 + 2) {
                history.push((slot, now, value));
                history.retain(|&(_, time, _)| time + period > now);
                let own = || history.iter().filter(|attempt| attempt.0 == slot);
                let values: BTreeSet<_> = own().filter_map(|attempt| attempt.2).collect();
                [slot, 7].into_iter().for_each(|slot| frequency.prefetch_indirect(slot));
                [slot, 7].into_iter().for_each(|slot| distinct.prefetch_indirect(slot));
                assert_eq!(frequency.observe(slot, now), own().count() as u64 > count);
                assert_eq!(distinct.observe(slot, now, value), values.len() as u64 > count);
                assert!(frequency.remembered(slot) as u64 <= 2 * count);
                assert!(distinct.remembered(slot) as u64 <= count + 1);
            }
        }
    }

    #[test]
    fn regularity_agrees_with_the_definition() {
        let (mut regularity, mut times) = (Regularity::new(0.6), [const { Vec::new() }; 3]);
        let mut outcomes = BTreeSet::new();
        for (slot, now, _) in attempts(1, 0) {
            let times = &mut times[slot as usize];
            times.push(now.0 as f64);
            let gaps: Vec<f64> = times.windows(2).rev().take(10).map(|it| it[1] - it[0]).collect();
            let mean = gaps.iter().sum::<f64>() / 10.0;
            let squares: f64 = gaps.iter().map(|gap| (gap - mean).powi(2)).sum();
            let share = (squares / 10.0).sqrt() / mean;
            let holds = regularity.observe(slot, now);
            assert!(holds == (gaps.len() == 10 && share < 0.6) || (share - 0.6).abs() < 1e-6);
            outcomes.insert(holds);
        }
        assert_eq!(outcomes.len(), 2);
    }
}
