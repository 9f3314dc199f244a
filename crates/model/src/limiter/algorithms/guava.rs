//! Guava's `RateLimiter`: an attempt waits only for the debt of earlier ones, and passes if that
//! wait is at most `max_wait`. The next attempt pays for its cost.
//!
//! Without `warmup`, a key saves up one second of permits, from none at the start of the run.
//! With `warmup` = P, it saves nothing, and a permit takes from 3 intervals when the key is cold
//! down to 1 once it has spent P / 2 of intervals. An idle key cools down again, fully in P.

use crate::limiter::bucket::{self, BucketConfig, BucketSize, Initial};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm =
    Algorithm { in_all: false, adjustable: false, ..Algorithm::new("guava", Options::KEYS) };

options! {
    pub struct Options {
        /// How long an attempt may wait for earlier ones: a duration, or "forever" as in acquire().
        /// Default: 0, as in tryAcquire().
        pub max_wait: MaxWait = MaxWait::default(),
        /// The warm-up time: how long an idle key takes to speed up from a third of the rate to the
        /// full rate. Without it, a key saves up one second of permits.
        pub warmup: Option<Nanos>,
    }
}

impl AlgorithmOptions for Options {
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let Options { max_wait: MaxWait(max_wait), warmup } = *self;
        if let Some(warmup) = warmup {
            return Ok(keyed(WarmingUp::new(context.limit, max_wait, warmup)));
        }
        let config = BucketConfig {
            max_wait,
            initial: Initial::Empty,
            bytes: BYTES,
            ..BucketConfig::storing_deadline(BucketSize::Credit(Nanos::SECOND))
        };
        Ok(bucket::build(config, context))
    }
}

/// The stored permits and the time of the next free one.
const BYTES: u64 = 16;

/// A time in 2^-64ths of a nanosecond, so that the warm rate does not drift.
type FixedPointNanos = u128;

/// The warm-up curve is a square, so it is worked out in floating point, as Guava's is.
#[derive(Clone, Debug)]
struct WarmingUp {
    max_wait: Nanos,
    warmup: Nanos,
    /// What a permit takes when warm, rounded up.
    interval: FixedPointNanos,
    /// The same in nanoseconds.
    interval_nanos: f64,
    /// 2 / `warmup`.
    steepness: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct WarmUpState {
    /// When the debt is paid.
    paid: FixedPointNanos,
    /// The idle nanoseconds that would make the key cold, up to `warmup`.
    warmth: f64,
}

impl WarmUpState {
    /// When the next attempt may leave.
    #[inline]
    fn free(&self) -> Nanos {
        Nanos((self.paid >> 64) as u64)
    }
}

impl WarmingUp {
    fn new(limit: Rate, max_wait: Nanos, warmup: Nanos) -> Self {
        let time = u128::from(limit.period().0) * u128::from(Rate::PARTS);
        let count = u128::from(limit.millionths());
        let fraction = ((time % count) << 64).div_ceil(count);
        Self {
            max_wait,
            warmup,
            interval: (time / count).saturating_mul(1 << 64).saturating_add(fraction),
            interval_nanos: time as f64 / count as f64,
            steepness: 2.0 / warmup.0.max(1) as f64,
        }
    }

    /// The nanoseconds that all later permits together will take beyond their intervals.
    #[inline]
    fn extra_wait(&self, warmth: f64) -> i64 {
        let coldness = (self.warmup.0 as f64 / 2.0 - warmth).max(0.0);
        (coldness * coldness * self.steepness + 0.5) as i64
    }

    /// The time that `permits` take, which raise the warmth from `before` to `after`.
    #[inline]
    fn debt(&self, permits: u64, before: f64, after: f64) -> FixedPointNanos {
        let extra_wait = self.extra_wait(before).abs_diff(self.extra_wait(after));
        let steady = self.interval.saturating_mul(permits.into());
        steady.saturating_add(FixedPointNanos::from(extra_wait) << 64)
    }

    /// The state after `permits` are taken at `now`.
    #[inline]
    fn after(&self, state: &WarmUpState, now: Nanos, permits: u64) -> WarmUpState {
        let before = (state.warmth - (now - state.free()).0 as f64).max(0.0);
        let warmth = (before + permits as f64 * self.interval_nanos).min(self.warmup.0 as f64);
        let debt = self.debt(permits, before, warmth);
        WarmUpState {
            paid: state.paid.max(FixedPointNanos::from(now.0) << 64).saturating_add(debt),
            warmth,
        }
    }

    /// The first instant at which an attempt may wait until `free`, which is never if `free` is.
    #[inline]
    fn earliest_admission(&self, free: Nanos) -> Nanos {
        if free == Nanos::NEVER { free } else { free - self.max_wait }
    }

    /// How many attempts of cost 1 pass at `now`: the fewest permits after which the next is
    /// rejected.
    fn remaining(&self, state: &WarmUpState, now: Nanos) -> u64 {
        let when_warm = (FixedPointNanos::from(self.max_wait.0) << 64
            | FixedPointNanos::from(u64::MAX))
            / self.interval;
        let (mut low, mut high) = (0, u64::try_from(when_warm + 1).unwrap_or(u64::MAX));
        while low < high {
            let permits = low.midpoint(high);
            if self.earliest_admission(self.after(state, now, permits).free()) <= now {
                low = permits + 1;
            } else {
                high = permits;
            }
        }
        low
    }
}

impl Limiter for WarmingUp {
    type State = WarmUpState;

    #[inline]
    fn check(&self, state: &WarmUpState, now: Nanos, _cost: Cost) -> Verdict {
        if self.earliest_admission(state.free()) <= now {
            Verdict::Allow(state.free() - now)
        } else {
            Verdict::Reject
        }
    }

    #[inline]
    fn commit(&self, state: &mut WarmUpState, now: Nanos, cost: Cost) {
        *state = self.after(state, now, cost.count());
    }

    /// Undoes the key's latest permits, both their debt and their warmth.
    fn refund(&self, state: &mut WarmUpState, _now: Nanos, _receipt: Receipt, amount: Cost) {
        let warmth = (state.warmth - amount.count() as f64 * self.interval_nanos).max(0.0);
        let paid = state.paid.saturating_sub(self.debt(amount.count(), warmth, state.warmth));
        *state = WarmUpState { paid, warmth };
    }

    fn backward_time(&self) -> BackwardTime {
        BackwardTime::Compared
    }

    fn retry_after(&self, state: &WarmUpState, now: Nanos, _cost: Cost) -> Option<RetryAfter> {
        RetryAfter::at(self.earliest_admission(state.free()), now)
    }

    fn quota(&self, state: &WarmUpState, now: Nanos) -> Quota {
        let remaining = self.remaining(state, now);
        // More fit in `max_wait` for a warm key than for a cold one.
        let limit = self.remaining(&WarmUpState::default(), now).max(remaining);
        let restored =
            self.earliest_admission(self.after(state, now, limit.saturating_sub(1)).free());
        let reset = if remaining == limit { Nanos::ZERO } else { restored.min(state.free()) - now };
        Quota { limit, remaining, reset }
    }

    fn snapshot(&self, state: &WarmUpState, now: Nanos) -> Snapshot {
        let capacity = self.warmup.0 as f64 / self.interval_nanos;
        let stored = capacity - self.after(state, now, 0).warmth / self.interval_nanos;
        Snapshot::Permits { stored, capacity, next_free: state.free().max(now) }
    }

    fn expires(&self, state: &WarmUpState) -> Nanos {
        Nanos::saturating(state.paid.div_ceil(1 << 64))
            .max(state.free() + Nanos(state.warmth.ceil() as u64))
    }

    fn bytes(&self, _state: &WarmUpState) -> u64 {
        BYTES
    }

    fn delays(&self) -> bool {
        self.max_wait > Nanos::ZERO
    }
}
