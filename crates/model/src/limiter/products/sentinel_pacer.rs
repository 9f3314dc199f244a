//! Sentinel's rate limiter: an attempt of cost `n` leaves `n / rate` after the one before it, and
//! is rejected if that is more than `max_wait` away.

use super::rule::algorithm;
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("sentinel-pacer", Options::KEYS);

options! {
    pub struct Options {
        /// The product's `maxQueueingTimeMs`.
        pub max_wait: Nanos,
    }
}

impl AlgorithmOptions for Options {
    fn build(&self, BuildContext { limit, .. }: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        // Sentinel works in milliseconds if the rounded count divides a second into whole ones.
        let is_coarse =
            limit.count() <= 1000.0 && 1000u64.is_multiple_of(limit.count().round() as u64);
        let step = if is_coarse { Nanos::MILLISECOND } else { Nanos(1) };
        let steps_per_cost = (limit.period().0 / step.0) as f64 / limit.count();
        Ok(keyed(SentinelPacer { max_wait: self.max_wait, step, steps_per_cost }))
    }
}

#[derive(Clone, Debug)]
struct SentinelPacer {
    max_wait: Nanos,
    /// What a gap is rounded to.
    step: Nanos,
    steps_per_cost: f64,
}

/// When the last allowed attempt leaves, if there was one.
type LastDeparture = Option<Nanos>;

impl SentinelPacer {
    fn gap(&self, cost: Cost) -> Nanos {
        self.step * (cost.count() as f64 * self.steps_per_cost).round() as u64
    }

    fn wait(&self, last: &LastDeparture, now: Nanos, cost: Cost) -> Nanos {
        last.map_or(Nanos::ZERO, |last| last + self.gap(cost) - now)
    }
}

impl Limiter for SentinelPacer {
    type State = LastDeparture;

    fn check(&self, last: &LastDeparture, now: Nanos, cost: Cost) -> Verdict {
        let wait = self.wait(last, now, cost);
        if wait <= self.max_wait { Verdict::Allow(wait) } else { Verdict::Reject }
    }

    fn commit(&self, last: &mut LastDeparture, now: Nanos, cost: Cost) {
        *last = Some(now + self.wait(last, now, cost));
    }

    fn retry_after(&self, last: &LastDeparture, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        Some(RetryAfter::after(self.wait(last, now, cost) - self.max_wait))
    }

    fn quota(&self, last: &LastDeparture, now: Nanos) -> Quota {
        let (gap, reset) = (self.gap(Cost::ONE).0.max(1), self.wait(last, now, Cost::ONE));
        let remaining = self.max_wait.0.checked_sub(reset.0).map_or(0, |room| room / gap + 1);
        Quota { limit: self.max_wait.0 / gap + 1, remaining, reset }
    }

    /// The key counts as new once an attempt of cost 1 would not wait, although a costlier one
    /// would.
    fn expires(&self, last: &LastDeparture) -> Nanos {
        self.wait(last, Nanos::ZERO, Cost::ONE)
    }

    /// One time.
    fn bytes(&self, _last: &LastDeparture) -> u64 {
        8
    }

    fn delays(&self) -> bool {
        self.max_wait > Nanos::ZERO
    }
}
