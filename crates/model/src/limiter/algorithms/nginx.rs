//! nginx's `limit_req`, in its own units: milliseconds and thousandths of a request.
//!
//! The rate is `R = floor(1000 * requests per second)`. A new key has no excess; otherwise
//! `excess = max(0, stored - floor(R * elapsed / 1000) + 1000)`. An attempt is rejected if
//! `excess > 1000 * burst`, and else waits `max(0, excess - 1000 * delay) * 1000 / R`.
//! Every attempt counts as one, whatever its cost.

use std::hint::select_unpredictable;

use crate::decision::{Decision, RetryAfter};
use crate::limiter::contract::{Algorithm, AlgorithmOptions, BuildContext, KeyedLimiter, Limiter};
use crate::limiter::query::{Quota, Receipt, Verdict};
use crate::limiter::snapshot::Snapshot;
use crate::limiter::state_table::keyed;
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{Count, Settings};
use rlsim_base::units::{Cost, Nanos, Rate};

pub const ALGORITHM: Algorithm = Algorithm {
    in_all: false,
    adjustable: false,
    tells_retry: false,
    forms_group: true,
    weighs_cost: false,
    ..Algorithm::new("nginx", Options::KEYS)
};

options! {
    pub struct Options {
        /// How many requests a key may be ahead of the rate. Default: 0.
        pub burst: Count = Count(0),
        /// Whether requests within the burst pass at once. Default: false.
        pub nodelay: bool = false,
        /// How many requests of the burst pass at once; the rest wait. Default: 0.
        pub delay: Option<Count>,
    }
}

/// One request, in thousandths.
const REQUEST: u64 = 1000;
/// One second, in milliseconds.
const SECOND: u64 = 1000;

impl AlgorithmOptions for Options {
    fn resolve(self, _limit: Rate) -> Self {
        Self { delay: self.delay.or((!self.nodelay).then_some(Count(0))), ..self }
    }

    fn set_size(&mut self, size: u64) -> bool {
        self.burst = Count(size);
        true
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let limit = context.limit;
        let Options { burst: Count(burst), nodelay, delay } = *self;
        if nodelay && delay.is_some() {
            let error = Error::of_key("delay", "`delay` and `nodelay` exclude each other");
            return Err(
                error.help("`nodelay` passes the whole burst at once, `delay` a part of it")
            );
        }
        let rate = u128::from(limit.millionths()) * u128::from(REQUEST * Nanos::SECOND.0)
            / (u128::from(limit.period().0) * u128::from(Rate::PARTS));
        if rate == 0 {
            let error =
                Error::of_key("limit", format!("nginx rounds the rate `{limit}` down to zero"));
            return Err(error.help("its slowest rate is 1/1000s; `gcra` takes any rate"));
        }
        let delay = (!nodelay).then(|| delay.map_or(0, |delay| delay.0));
        Ok(keyed(Nginx { rate: rate.try_into().unwrap_or(u64::MAX), burst, delay }))
    }
}

#[derive(Clone, Debug)]
struct Nginx {
    /// Thousandths of a request per second.
    rate: u64,
    burst: u64,
    /// `None` for `nodelay`.
    delay: Option<u64>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Excess {
    /// The excess that another attempt in the same millisecond would have.
    level: u64,
    millisecond: u64,
}

impl Excess {
    /// The state after an attempt that had `excess`.
    #[inline]
    fn charged(excess: u64, now: Nanos) -> Self {
        Self { level: excess + REQUEST, millisecond: now.0 / Nanos::MILLISECOND.0 }
    }
}

impl Nginx {
    #[inline]
    fn excess(&self, state: &Excess, now: Nanos) -> u64 {
        let elapsed = (now.0 / Nanos::MILLISECOND.0).saturating_sub(state.millisecond);
        let drained = self.rate.saturating_mul(elapsed);
        // The compiler would turn a saturating subtraction into a branch that is hard to predict.
        let rest = state.level.wrapping_sub(drained / SECOND);
        select_unpredictable(drained < state.level * SECOND, rest, 0)
    }

    /// The instant from which an attempt has an excess of at most `max`.
    fn drains_to(&self, state: &Excess, max: u64) -> Nanos {
        let elapsed = (state.level.saturating_sub(max) * SECOND).div_ceil(self.rate);
        Nanos::millis(state.millisecond + elapsed)
    }
}

impl Limiter for Nginx {
    type State = Excess;

    #[inline]
    fn check(&self, state: &Excess, now: Nanos, cost: Cost) -> Verdict {
        self.decide(&mut { *state }, now, cost).into()
    }

    fn commit(&self, state: &mut Excess, now: Nanos, _cost: Cost) {
        *state = Excess::charged(self.excess(state, now), now);
    }

    #[inline(always)]
    fn decide(&self, state: &mut Excess, now: Nanos, _cost: Cost) -> Decision {
        let excess = self.excess(state, now);
        let passes = excess <= self.burst * REQUEST;
        *state = select_unpredictable(passes, Excess::charged(excess, now), *state);
        let ahead = select_unpredictable(passes, excess, 0);
        match self.delay.map_or(0, |free| ahead.saturating_sub(free * REQUEST)) {
            0 => Decision::allow_if(passes),
            held => Decision::allow_after(Nanos::millis(held * SECOND / self.rate)),
        }
    }

    fn refund(&self, state: &mut Excess, _now: Nanos, _receipt: Receipt, _amount: Cost) {
        state.level = state.level.saturating_sub(REQUEST);
    }

    fn retry_after(&self, state: &Excess, now: Nanos, _cost: Cost) -> Option<RetryAfter> {
        RetryAfter::at(self.drains_to(state, self.burst * REQUEST), now)
    }

    fn quota(&self, state: &Excess, now: Nanos) -> Quota {
        let limit = self.burst + 1;
        let remaining = limit.saturating_sub(self.excess(state, now).div_ceil(REQUEST));
        Quota { limit, remaining, reset: self.expires(state) - now }
    }

    fn snapshot(&self, state: &Excess, now: Nanos) -> Snapshot {
        let length = self.excess(state, now) as f64 / REQUEST as f64;
        let undelayed = self.delay.unwrap_or(self.burst) as f64;
        Snapshot::Queue { length, capacity: self.burst as f64, undelayed }
    }

    fn expires(&self, state: &Excess) -> Nanos {
        self.drains_to(state, 0)
    }

    /// The excess and when it was stored.
    fn bytes(&self, _state: &Excess) -> u64 {
        16
    }

    fn delays(&self) -> bool {
        self.delay.is_some_and(|delay| delay < self.burst)
    }
}
