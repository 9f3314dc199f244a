//! .NET's token bucket without `AutoReplenishment`, replenished at each millisecond of the run.
//!
//! A replenishment adds what was earned since the last one, up to `burst`. A full bucket skips it
//! without noting the time, so the first one after a rest pays for the whole rest. Attempts that
//! wait take their tokens in advance, up to a debt of `max_queued`.

use super::rule::algorithm;
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("dotnet-bucket", Options::KEYS);

options! {
    pub struct Options {
        /// The product's `TokenLimit`.
        pub burst: Count<1>,
        /// The product's `QueueLimit`.
        pub max_queued: Count = Count(0),
    }
}

const STEP: u64 = Nanos::MILLISECOND.0;

impl AlgorithmOptions for Options {
    fn build(&self, BuildContext { limit, .. }: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let (token, gain) = (limit.period().0.into(), u128::from(limit.floor()) * u128::from(STEP));
        Ok(keyed(DotnetBucket { burst: self.burst.0, max_queued: self.max_queued.0, token, gain }))
    }
}

#[derive(Clone, Debug)]
struct DotnetBucket {
    burst: u64,
    max_queued: u64,
    /// One token, and what a step earns, in the units of [`Level::missing`].
    token: u128,
    gain: u128,
}

#[derive(Clone, Copy, Debug)]
struct Level {
    /// How far the bucket is from full.
    missing: u128,
    /// The step of the last replenishment that added something, or else of the bucket's making.
    replenished: u64,
    /// The step up to which replenishments are accounted for.
    seen: u64,
}

impl DotnetBucket {
    fn tokens(&self, count: u64) -> u128 {
        u128::from(count) * self.token
    }

    /// The debt that an attempt may run up. One that is larger than the queue cannot wait.
    fn queue_for(&self, cost: Cost) -> u64 {
        if cost.count() <= self.max_queued { self.max_queued } else { 0 }
    }

    /// The first step after `level.seen` by which `amount` has been added.
    fn earns(&self, level: &Level, amount: u128) -> u64 {
        let steps = amount.div_ceil(self.gain).try_into().unwrap_or(u64::MAX);
        level.replenished.saturating_add(steps).max(level.seen + 1)
    }

    fn at(&self, state: &Option<Level>, now: Nanos) -> Level {
        let seen = now.0 / STEP;
        let Some(level) = *state else { return Level { missing: 0, replenished: seen, seen } };
        if level.missing == 0 || seen <= level.seen {
            return Level { seen: seen.max(level.seen), ..level };
        }
        let replenished = self.earns(&level, level.missing).min(seen);
        let added = u128::from(replenished - level.replenished).saturating_mul(self.gain);
        Level { missing: level.missing.saturating_sub(added), replenished, seen }
    }

    /// How long after `now` at most `max` is missing.
    fn wait(&self, level: &Level, now: Nanos, max: u128) -> Nanos {
        match level.missing.saturating_sub(max) {
            0 => Nanos::ZERO,
            excess => Nanos::millis(self.earns(level, excess)) - now,
        }
    }
}

impl Limiter for DotnetBucket {
    type State = Option<Level>;

    fn check(&self, state: &Self::State, now: Nanos, cost: Cost) -> Verdict {
        let (level, Some(room)) = (self.at(state, now), self.burst.checked_sub(cost.count()))
        else {
            return Verdict::Reject;
        };
        if level.missing > self.tokens(room + self.queue_for(cost)) {
            return Verdict::Reject;
        }
        Verdict::Allow(self.wait(&level, now, self.tokens(room)))
    }

    fn commit(&self, state: &mut Self::State, now: Nanos, cost: Cost) {
        let level = self.at(state, now);
        *state = Some(Level { missing: level.missing + self.tokens(cost.count()), ..level });
    }

    fn retry_after(&self, state: &Self::State, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let room = self.burst.checked_sub(cost.count())? + self.queue_for(cost);
        Some(RetryAfter::after(self.wait(&self.at(state, now), now, self.tokens(room))))
    }

    fn max_cost(&self) -> u64 {
        self.burst
    }

    fn quota(&self, state: &Self::State, now: Nanos) -> Quota {
        let (level, limit) = (self.at(state, now), self.burst + self.max_queued);
        let remaining = limit.saturating_sub(level.missing.div_ceil(self.token) as u64);
        Quota { limit, remaining, reset: self.wait(&level, now, 0) }
    }

    /// A bucket that was used keeps the time of its last replenishment.
    fn expires(&self, state: &Self::State) -> Nanos {
        if state.is_some() { Nanos::NEVER } else { Nanos::ZERO }
    }

    /// A count of tokens and the time of the last replenishment.
    fn bytes(&self, _state: &Self::State) -> u64 {
        16
    }

    fn delays(&self) -> bool {
        self.max_queued > 0
    }
}
