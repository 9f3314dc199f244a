//! Symfony's sliding window: `floor(previous * left / period) + current + cost <= limit`.
//!
//! Windows run from a key's first attempt, and include their last instant, at which a rejected
//! attempt is charged too. Each charge stores the state for the time until the next window's end,
//! rounded down to seconds. After that the key starts afresh.

use super::rule::{algorithm, first_passing};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("symfony-window", Options::KEYS);

options! {
    pub struct Options {}
}

impl AlgorithmOptions for Options {
    fn build(&self, BuildContext { limit, .. }: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        Ok(keyed(SymfonyWindow { limit: limit.floor(), period: limit.period() }))
    }
}

#[derive(Clone, Debug)]
struct SymfonyWindow {
    limit: u64,
    period: Nanos,
}

#[derive(Clone, Copy, Debug, Default)]
struct Hits {
    previous: u64,
    current: u64,
    /// The last instant of the current window.
    end: Nanos,
    expiry: Nanos,
}

impl SymfonyWindow {
    fn at(&self, state: &Hits, now: Nanos) -> Hits {
        if now >= state.expiry {
            Hits { end: now + self.period, ..Hits::default() }
        } else if now > state.end {
            Hits { previous: state.current, current: 0, end: state.end + self.period, ..*state }
        } else {
            *state
        }
    }

    fn used(&self, state: &Hits, now: Nanos) -> u64 {
        let Hits { previous, current, end, .. } = self.at(state, now);
        let weighted = u128::from(previous) * u128::from((end - now).0) / u128::from(self.period.0);
        current.saturating_add(weighted as u64)
    }

    /// The first instant from `now` at which at most `max` counts.
    fn falls_to(&self, state: &Hits, now: Nanos, max: u64) -> Nanos {
        first_passing(now, state.expiry, |time| self.used(state, time) <= max)
    }
}

impl Limiter for SymfonyWindow {
    type State = Hits;

    fn check(&self, state: &Hits, now: Nanos, cost: Cost) -> Verdict {
        Verdict::allow_if(self.used(state, now).saturating_add(cost.count()) <= self.limit)
    }

    fn commit(&self, state: &mut Hits, now: Nanos, cost: Cost) {
        *state = self.at(state, now);
        state.current = state.current.saturating_add(cost.count());
        state.expiry = now + Nanos::seconds((state.end + self.period - now).0 / Nanos::SECOND.0);
    }

    fn record_rejection(&self, state: &mut Hits, now: Nanos, cost: Cost) {
        if self.at(state, now).end == now && cost.count() <= self.limit {
            self.commit(state, now, cost);
        }
    }

    fn retry_after(&self, state: &Hits, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        RetryAfter::at(self.falls_to(state, now, self.limit.checked_sub(cost.count())?), now)
    }

    fn max_cost(&self) -> u64 {
        self.limit
    }

    fn quota(&self, state: &Hits, now: Nanos) -> Quota {
        let remaining = self.limit.saturating_sub(self.used(state, now));
        Quota { limit: self.limit, remaining, reset: self.falls_to(state, now, 0) - now }
    }

    fn snapshot(&self, state: &Hits, now: Nanos) -> Snapshot {
        let Hits { previous, current, end, .. } = self.at(state, now);
        let weight = (end - now).as_seconds() / self.period.as_seconds();
        let (span, limit) = (end - self.period..end, self.limit);
        Snapshot::WeightedWindows { span, current, previous, weight, limit }
    }

    fn expires(&self, state: &Hits) -> Nanos {
        state.expiry
    }

    /// Two counts and the end of their window.
    fn bytes(&self, _state: &Hits) -> u64 {
        24
    }
}
