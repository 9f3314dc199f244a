//! Sentinel's warm-up: the cost of the current and the previous half second is held to a limit that
//! is a third of the count while the key is cold.
//!
//! A store of tokens measures how cold it is, from `threshold` up to twice that. At a key's first
//! attempt in a second, the store gains the count for each second since the last update if it is
//! below the threshold, or above it after a quiet second. It then loses what the last second
//! passed. Above the threshold, the limit is `count / (1 + 2 * (store - threshold) / threshold)`.

use super::rule::algorithm;
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("sentinel-warm-up", Options::KEYS);

options! {
    pub struct Options {
        /// The product's `warmUpPeriodSec`.
        pub seconds: Count<1>,
    }
}

const COLD_FACTOR: u64 = 3;
const HALF_SECOND: Nanos = Nanos::millis(500);

impl AlgorithmOptions for Options {
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let count = context.limit.count();
        let threshold = ((self.seconds.0 as f64 * count) as u64 / 2).max(1);
        let seconds = AlignedWindows::new(Nanos::SECOND, context.epoch);
        Ok(keyed(WarmUp { count, threshold, seconds }))
    }
}

#[derive(Clone, Debug)]
struct WarmUp {
    count: f64,
    threshold: u64,
    seconds: AlignedWindows,
}

#[derive(Clone, Copy, Debug, Default)]
struct Warmth {
    /// How far the store is below its maximum.
    spent: u64,
    /// The second of the last update.
    second: u64,
    /// The cost passed in the half second before that second, and in its two halves.
    passed: [u64; 3],
}

impl WarmUp {
    /// The state as an attempt at `now` finds it, and the position of its half second in `passed`.
    fn at(&self, state: &Warmth, now: Nanos) -> (Warmth, usize) {
        let (second, age) = self.seconds.locate(now);
        let half = 1 + usize::from(age >= HALF_SECOND);
        let elapsed = second.saturating_sub(state.second);
        if elapsed == 0 {
            return (*state, half);
        }
        let [_, early, late] = if elapsed == 1 { state.passed } else { [0; 3] };
        let is_quiet = early + late < self.count as u64 / COLD_FACTOR;
        let cools = state.spent > self.threshold || state.spent < self.threshold && is_quiet;
        let gained = if cools { (elapsed as f64 * self.count) as u64 } else { 0 };
        let spent = (state.spent.saturating_sub(gained) + early + late).min(2 * self.threshold);
        (Warmth { spent, second, passed: [late, 0, 0] }, half)
    }

    /// The limit in force, and the cost that counts against it.
    fn usage(&self, state: &Warmth, now: Nanos) -> (u64, u64) {
        let (Warmth { spent, passed, .. }, half) = self.at(state, now);
        // Sentinel's own order of operations, since the rounding decides where the limit is whole.
        let slope = (COLD_FACTOR - 1) as f64 / self.count / self.threshold as f64;
        let limit = match self.threshold.checked_sub(spent) {
            Some(above) => (1.0 / (above as f64 * slope + 1.0 / self.count)).next_up(),
            None => self.count,
        };
        (limit as u64, passed[half - 1] + passed[half])
    }
}

impl Limiter for WarmUp {
    type State = Warmth;

    fn check(&self, state: &Warmth, now: Nanos, cost: Cost) -> Verdict {
        let (limit, used) = self.usage(state, now);
        Verdict::allow_if(used + cost.count() <= limit)
    }

    fn commit(&self, state: &mut Warmth, now: Nanos, cost: Cost) {
        let half;
        (*state, half) = self.at(state, now);
        state.passed[half] += cost.count();
    }

    fn record_rejection(&self, state: &mut Warmth, now: Nanos, _cost: Cost) {
        *state = self.at(state, now).0;
    }

    /// After two idle seconds the limit only falls, so no later instant is worth trying.
    fn retry_after(&self, state: &Warmth, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let next = now + Nanos(HALF_SECOND.0 - self.seconds.locate(now).1.0 % HALF_SECOND.0);
        let mut edges = (0..4).map(|halves| next + HALF_SECOND * halves);
        RetryAfter::at(edges.find(|&edge| self.check(state, edge, cost) != Verdict::Reject)?, now)
    }

    fn max_cost(&self) -> u64 {
        self.count as u64
    }

    fn quota(&self, state: &Warmth, now: Nanos) -> Quota {
        let (limit, used) = self.usage(state, now);
        let end = self.seconds.end(now);
        let [_, early, late] = self.at(state, now).0.passed;
        let reset = match (used, early, late) {
            (0, ..) => now,
            (_, 0, 0) => end - HALF_SECOND,
            (_, _, 0) => end,
            _ => end + HALF_SECOND,
        };
        Quota { limit, remaining: limit.saturating_sub(used), reset: reset - now }
    }

    /// A store that rests exactly on the threshold never cools.
    fn expires(&self, state: &Warmth) -> Nanos {
        match state.spent {
            0 if state.passed == [0; 3] => Nanos::ZERO,
            spent if spent == self.threshold => Nanos::NEVER,
            spent => self
                .seconds
                .start_of(state.second + ((spent as f64 / self.count).ceil() as u64).max(2)),
        }
    }

    /// The store, its time and three counts.
    fn bytes(&self, _state: &Warmth) -> u64 {
        40
    }
}
