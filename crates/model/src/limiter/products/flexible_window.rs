//! rate-limiter-flexible's window, which opens at a key's first attempt and counts every cost.
//!
//! The first rejection of a window moves its end to `block` from then. With `min_delay`, every
//! allowed attempt but a window's first waits `ceil(milliseconds left / (cost left + 2))`, or
//! `used * min_delay` if that wait is below `min_delay`.

use super::rule::algorithm;
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("flexible-window", Options::KEYS);

options! {
    pub struct Options {
        /// The product's `blockDuration`, if it has one.
        pub block: Option<Nanos>,
        /// The product's `execEvenlyMinDelayMs`, if it has `execEvenly`.
        pub min_delay: Option<Nanos>,
    }
}

impl AlgorithmOptions for Options {
    fn build(&self, BuildContext { limit, .. }: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        Ok(keyed(FlexibleWindow { options: *self, limit: limit.floor(), period: limit.period() }))
    }
}

#[derive(Clone, Debug)]
struct FlexibleWindow {
    options: Options,
    limit: u64,
    period: Nanos,
}

#[derive(Clone, Copy, Debug, Default)]
struct Consumed {
    used: u64,
    /// The start of the window, and the first instant after it.
    start: Nanos,
    end: Nanos,
}

impl FlexibleWindow {
    /// The window of an attempt at `now`, before that is counted.
    fn at(&self, state: &Consumed, now: Nanos) -> Consumed {
        if now < state.end {
            *state
        } else {
            Consumed { used: 0, start: now, end: now + self.period }
        }
    }
}

impl Limiter for FlexibleWindow {
    type State = Consumed;

    fn check(&self, state: &Consumed, now: Nanos, cost: Cost) -> Verdict {
        let used = self.at(state, now).used.saturating_add(cost.count());
        let Some(left) = self.limit.checked_sub(used) else { return Verdict::Reject };
        let Some(min_delay) = self.options.min_delay.filter(|_| now < state.end) else {
            return Verdict::Allow(Nanos::ZERO);
        };
        let share =
            Nanos::millis((state.end - now).0.div_ceil(Nanos::MILLISECOND.0).div_ceil(left + 2));
        Verdict::Allow(if share < min_delay { min_delay * used } else { share })
    }

    fn commit(&self, state: &mut Consumed, now: Nanos, cost: Cost) {
        *state = self.at(state, now);
        state.used = state.used.saturating_add(cost.count());
    }

    fn record_rejection(&self, state: &mut Consumed, now: Nanos, cost: Cost) {
        let is_first = self.at(state, now).used <= self.limit;
        self.commit(state, now, cost);
        if let Some(block) = self.options.block.filter(|_| is_first) {
            state.end = now + block;
        }
    }

    fn retry_after(&self, state: &Consumed, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        RetryAfter::at(state.end, now).filter(|_| cost.count() <= self.limit)
    }

    fn max_cost(&self) -> u64 {
        self.limit
    }

    fn quota(&self, state: &Consumed, now: Nanos) -> Quota {
        let remaining = self.limit.saturating_sub(self.at(state, now).used);
        Quota { limit: self.limit, remaining, reset: state.end - now }
    }

    fn snapshot(&self, state: &Consumed, now: Nanos) -> Snapshot {
        let span = (now < state.end).then_some(state.start..state.end);
        Snapshot::Window { span, used: self.at(state, now).used, limit: self.limit }
    }

    fn expires(&self, state: &Consumed) -> Nanos {
        state.end
    }

    /// A count and the end of its window.
    fn bytes(&self, _state: &Consumed) -> u64 {
        16
    }

    fn delays(&self) -> bool {
        self.options.min_delay.is_some()
    }
}
