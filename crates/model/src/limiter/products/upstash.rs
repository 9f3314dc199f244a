//! Upstash's three scripts, behind the client's cache.
//!
//! - `fixed` counts every attempt in windows of the clock.
//! - `sliding` adds `floor(previous * (1 - age / period))`, in floating point. It charges any
//!   attempt that finds the sum below the limit, even one that then does not fit.
//! - `bucket` gains the limit's count at each period from a key's first attempt. Each charge sets
//!   the key's life to the periods that it takes to fill up, their last instant included.
//!
//! After a rejection the cache refuses the key up to and including the `reset` of that answer,
//! which is the end of the window or the next refill.

use super::rule::{algorithm, first_passing};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("upstash-script", Options::KEYS);

choice! {
    pub enum Script {
        Fixed = "fixed",
        Sliding = "sliding",
        Bucket = "bucket",
    }
}

options! {
    pub struct Options {
        /// The script that decides.
        pub script: Script,
        /// The bucket's `maxTokens`.
        pub burst: Option<Count<1>>,
        /// The product's `ephemeralCache`.
        pub cache: bool,
    }
}

impl AlgorithmOptions for Options {
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let (Self { script, burst, cache }, count) = (*self, context.limit.floor());
        let windows = AlignedWindows::new(context.limit.period(), context.epoch);
        let capacity = burst.map_or(count, |burst| burst.0);
        Ok(keyed(Upstash { script, cache, count, capacity, windows }))
    }
}

#[derive(Clone, Debug)]
struct Upstash {
    script: Script,
    cache: bool,
    count: u64,
    /// The most that an idle key can use.
    capacity: u64,
    windows: AlignedWindows,
}

#[derive(Clone, Copy, Debug, Default)]
struct Usage {
    /// The cost of the current window, or the tokens that the bucket lacks.
    current: u64,
    /// For the sliding window, the cost of the previous one.
    previous: u64,
    /// The end of the current window, or the next refill.
    reset: Nanos,
    /// The first instant at which Redis has no count that matters.
    expiry: Nanos,
    /// The first instant at which the cache lets the key through.
    unblocked: Nanos,
}

impl Upstash {
    fn at(&self, state: &Usage, now: Nanos) -> Usage {
        let period = self.windows.length();
        let (current, previous, reset) = match self.script {
            Script::Bucket if now >= state.expiry => (0, 0, now + period),
            _ if now < state.reset => return *state,
            Script::Bucket => {
                let refills = (now - state.reset).0 / period.0 + 1;
                let gained = refills.saturating_mul(self.count);
                (state.current.saturating_sub(gained), 0, state.reset + period * refills)
            }
            Script::Sliding if now < state.reset + period => {
                (0, state.current, self.windows.end(now))
            }
            Script::Sliding | Script::Fixed => (0, 0, self.windows.end(now)),
        };
        Usage { current, previous, reset, ..*state }
    }

    fn used(&self, state: &Usage, now: Nanos) -> u64 {
        let Usage { current, previous, reset, .. } = self.at(state, now);
        let period = self.windows.length();
        let age = (period - (reset - now)).0 as f64 / period.0 as f64;
        current.saturating_add(((1.0 - age) * previous as f64) as u64)
    }

    /// The first instant from `now` at which the cache lets the key through and at most `max`
    /// counts.
    fn falls_to(&self, state: &Usage, now: Nanos, max: u64) -> Nanos {
        first_passing(now.max(state.unblocked), state.expiry, |time| self.used(state, time) <= max)
    }
}

impl Limiter for Upstash {
    type State = Usage;

    fn check(&self, state: &Usage, now: Nanos, cost: Cost) -> Verdict {
        let fits = self.used(state, now).saturating_add(cost.count()) <= self.capacity;
        Verdict::allow_if(fits && now >= state.unblocked)
    }

    fn commit(&self, state: &mut Usage, now: Nanos, cost: Cost) {
        *state = self.at(state, now);
        state.current = state.current.saturating_add(cost.count());
        state.expiry = match self.script {
            Script::Fixed => state.reset,
            Script::Sliding => state.reset + self.windows.length(),
            Script::Bucket => {
                now + self.windows.length() * state.current.div_ceil(self.count) + Nanos(1)
            }
        };
    }

    fn record_rejection(&self, state: &mut Usage, now: Nanos, cost: Cost) {
        if now < state.unblocked {
            return;
        }
        if self.script == Script::Fixed
            || self.script == Script::Sliding && self.used(state, now) < self.capacity
        {
            self.commit(state, now, cost);
        }
        if self.cache {
            state.unblocked = self.at(state, now).reset + Nanos(1);
        }
    }

    fn retry_after(&self, state: &Usage, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let passes = self.falls_to(state, now, self.capacity.checked_sub(cost.count())?);
        Some(RetryAfter {
            has_closed_edge: passes == state.unblocked,
            ..RetryAfter::at(passes, now)?
        })
    }

    fn max_cost(&self) -> u64 {
        self.capacity
    }

    fn quota(&self, state: &Usage, now: Nanos) -> Quota {
        let left = self.capacity.saturating_sub(self.used(state, now));
        let remaining = if now < state.unblocked { 0 } else { left };
        Quota { limit: self.capacity, remaining, reset: self.falls_to(state, now, 0) - now }
    }

    fn expires(&self, state: &Usage) -> Nanos {
        state.expiry.max(state.unblocked)
    }

    /// A count and a time, and one more count for the sliding window.
    fn bytes(&self, _state: &Usage) -> u64 {
        if self.script == Script::Sliding { 24 } else { 16 }
    }
}
