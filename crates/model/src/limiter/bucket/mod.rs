//! The family of buckets: a token bucket, GCRA, a leaky bucket and Guava without a warm-up each
//! are one [`BucketConfig`].
//!
//! All keys share one [`TokenCounter`] of the tokens earned. Each key stores only `empty_at`, the
//! reading at which its bucket is empty. Its tokens are `min(counter - empty_at, capacity)`, and a
//! negative amount is debt. A new limit changes the counter's speed, and leaves `empty_at` valid.

mod config;
mod counter;

use std::hint::select_unpredictable;
use std::iter::successors;

pub use config::{BucketConfig, BucketSize, Initial, Refill};
use counter::TokenCounter;

use super::aligned::AlignedWindows;
use super::contract::{BuildContext, KeyedLimiter, Limiter};
use super::query::{BackwardTime, Quota, Receipt, Verdict};
use super::snapshot::Snapshot;
use super::state_table::keyed;
use crate::decision::{Decision, RetryAfter};
use rlsim_base::units::{Cost, Nanos, Rate};

/// Debt stops growing here, beyond any reading and far enough from overflow.
const MAX_DEBT: i128 = 1 << 126;

/// The limiter that `config` describes.
pub fn build(config: BucketConfig, context: BuildContext) -> Box<dyn KeyedLimiter> {
    match (config.refill, config.size, config.max_wait) {
        (Refill::Continuous, BucketSize::Burst(_) | BucketSize::Meter(_), Nanos::ZERO)
            if !context.zone.delays =>
        {
            keyed(Bucket::<true>::new(config, context))
        }
        _ => keyed(Bucket::<false>::new(config, context)),
    }
}

/// `IS_SIMPLE` promises a continuous burst that never delays, so that the usual bucket is compiled
/// without the tests for other configurations. Amounts are in units of the counter.
#[derive(Clone, Debug)]
struct Bucket<const IS_SIMPLE: bool> {
    config: BucketConfig,
    counter: TokenCounter,
    ticks: AlignedWindows,
    /// The value of one token.
    token: i128,
    /// The burst or the queue in force, in tokens.
    size: u64,
    /// The most that a key saves up.
    capacity: i128,
    /// The debt that takes less than a nanosecond to earn, where waits round down.
    rounding: i128,
    /// The debt that an attempt may meet beyond what `max_wait` earns.
    tolerance: i128,
}

impl<const IS_SIMPLE: bool> Bucket<IS_SIMPLE> {
    fn new(config: BucketConfig, BuildContext { limit, epoch, .. }: BuildContext) -> Self {
        let ticks_per_period = if config.refill == Refill::Tick { 1 } else { limit.period().0 };
        let token = i128::from(ticks_per_period) * i128::from(Rate::PARTS);
        let counter_from = |base| TokenCounter::new(base, 0, limit.millionths(), 1);
        let ticks = AlignedWindows::new(limit.period(), epoch);
        let mut bucket = Self {
            config,
            counter: counter_from(0),
            ticks,
            token,
            size: 0,
            capacity: 0,
            rounding: 0,
            tolerance: 0,
        };
        bucket.set_limit(Nanos::ZERO, limit, 1);
        // A new key has `empty_at = 0`, so the counter starts high enough to make it full. Adding
        // the capacity makes the missing tokens independent of the bucket's size, so that the
        // layers of a zone can share state.
        bucket.counter = counter_from(match config.initial {
            Initial::Full => bucket.tokens(Rate::MAX_COUNT) + bucket.capacity,
            Initial::Empty => 0,
            Initial::Tokens(count) => bucket.tokens(count),
        });
        bucket
    }

    #[inline]
    fn refills(&self, refill: Refill) -> bool {
        refill == if IS_SIMPLE { Refill::Continuous } else { self.config.refill }
    }

    /// Whether an attempt waits for its own tokens, or leaves that to the next.
    #[inline]
    fn pays_first(&self) -> bool {
        IS_SIMPLE || matches!(self.config.size, BucketSize::Burst(_) | BucketSize::Meter(_))
    }

    #[inline]
    fn tick_at(&self, now: Nanos) -> u64 {
        if self.refills(Refill::Tick) { self.ticks.locate(now).0 } else { now.0 }
    }

    #[inline(always)]
    fn earned_at(&self, now: Nanos) -> i128 {
        self.counter.read(self.tick_at(now))
    }

    /// The first instant at which the counter has reached `reading`.
    #[inline]
    fn instant(&self, reading: i128) -> Nanos {
        let tick = self.counter.reaches(reading);
        if self.refills(Refill::Tick) { self.ticks.start_of(tick) } else { Nanos(tick) }
    }

    /// The first instant at which an attempt may wait for `reading`.
    fn earliest_admission(&self, reading: i128) -> Nanos {
        let in_time = match self.instant(reading - self.tolerance) {
            Nanos::NEVER => Nanos::NEVER,
            instant => instant - self.config.max_wait,
        };
        let has_room = |max| self.instant(reading - self.tolerance - self.tokens(max));
        self.config.max_queued.map_or(in_time, |max| in_time.max(has_room(max)))
    }

    /// The furthest reading that an attempt may wait for at `now`, when the counter reads
    /// `counter`.
    #[inline]
    fn latest_awaited(&self, now: Nanos, counter: i128) -> i128 {
        let in_time = self.earned_at(now + self.config.max_wait);
        self.config.max_queued.map_or(in_time, |max| in_time.min(counter + self.tokens(max)))
    }

    /// When an attempt that costs more than the bucket holds would pass. A full bucket earns
    /// nothing, so the first estimate can be early, and after one further tick nothing changes.
    fn oversize_admission(&self, empty_at: i128, now: Nanos, cost: Cost) -> Option<Nanos> {
        let next = |&time: &Nanos| {
            Some(self.earliest_admission(self.compute_charge(empty_at, time, cost).due))
        };
        let mut estimates = successors(Some(now), next).take(4);
        estimates.find(|&time| self.check(&empty_at, time, cost) != Verdict::Reject)
    }

    #[inline]
    fn tokens(&self, count: u64) -> i128 {
        self.token * i128::from(count)
    }

    #[inline]
    fn can_hold(&self, cost: Cost) -> bool {
        !self.pays_first() || cost.count() <= self.size || !IS_SIMPLE && self.config.oversize
    }

    /// Works out what an attempt would wait for and what it would leave. Every query uses this.
    #[inline(always)]
    fn compute_charge(&self, empty_at: i128, now: Nanos, cost: Cost) -> BucketCharge {
        let counter = self.earned_at(now);
        let full = counter - self.capacity;
        let capped = select(empty_at - full < 0, full, empty_at);
        let mut charged = capped + self.tokens(cost.count());
        let due = if self.pays_first() { charged } else { capped };
        if self.refills(Refill::Whole) {
            charged += (counter - capped).rem_euclid(self.token);
        }
        let waits = !IS_SIMPLE && self.config.max_wait > Nanos::ZERO;
        let latest = if waits { self.latest_awaited(now, counter) } else { counter };
        BucketCharge { counter, due, horizon: latest + self.tolerance, charged }
    }

    #[inline(always)]
    fn decision(&self, charge: BucketCharge, now: Nanos) -> Decision {
        let BucketCharge { counter, due, horizon, .. } = charge;
        if self.delays() && due <= horizon && due - self.rounding > counter {
            return Decision::allow_after(self.instant(due - self.rounding) - now);
        }
        Decision::allow_if(due <= horizon)
    }

    /// Decides an attempt without a branch on the verdict, and charges it if it is allowed.
    #[inline(always)]
    fn decide_inlined(&self, empty_at: &mut i128, now: Nanos, cost: Cost) -> Decision {
        if !self.can_hold(cost) {
            return Decision::REJECT;
        }
        let charge = self.compute_charge(*empty_at, now, cost);
        *empty_at = select(charge.due <= charge.horizon, charge.charged, *empty_at);
        self.decision(charge, now)
    }

    #[inline(never)]
    fn decide_in_general(&self, empty_at: &mut i128, now: Nanos, cost: Cost) -> Decision {
        self.decide_inlined(empty_at, now, cost)
    }

    /// How many attempts of cost 1 pass at `now`.
    fn remaining(&self, empty_at: i128, now: Nanos) -> u64 {
        let BucketCharge { due, horizon, charged, .. } =
            self.compute_charge(empty_at, now, Cost::ONE);
        let second_due = if self.pays_first() { charged + self.token } else { charged };
        let others = (horizon - second_due).div_euclid(self.token) + 1;
        if due <= horizon { (others + 1).clamp(1, u64::MAX.into()) as u64 } else { 0 }
    }
}

/// Chooses without a branch. It takes each half apart, because the compiler turns a selection of
/// 128 bits into a branch, which doubles the time of a decision.
#[inline(always)]
fn select(condition: bool, if_true: i128, if_false: i128) -> i128 {
    let half = |shift: u32| {
        select_unpredictable(condition, (if_true >> shift) as u64, (if_false >> shift) as u64)
    };
    i128::from(half(64)) << 64 | i128::from(half(0))
}

/// The effect of one attempt on a key, in readings of the counter.
#[derive(Clone, Copy)]
struct BucketCharge {
    counter: i128,
    /// What the attempt waits for.
    due: i128,
    /// The latest that it may wait for.
    horizon: i128,
    /// The key's state if it is charged.
    charged: i128,
}

impl<const IS_SIMPLE: bool> Limiter for Bucket<IS_SIMPLE> {
    type State = i128;

    fn check(&self, &empty_at: &i128, now: Nanos, cost: Cost) -> Verdict {
        if !self.can_hold(cost) {
            return Verdict::Reject;
        }
        self.decision(self.compute_charge(empty_at, now, cost), now).into()
    }

    fn commit(&self, empty_at: &mut i128, now: Nanos, cost: Cost) {
        *empty_at = self.compute_charge(*empty_at, now, cost).charged.min(MAX_DEBT);
    }

    #[inline(always)]
    fn decide(&self, empty_at: &mut i128, now: Nanos, cost: Cost) -> Decision {
        // With the usual case compiled on its own, a decision takes half the instructions.
        if cost == Cost::ONE && self.counter.is_whole() {
            return self.decide_inlined(empty_at, now, Cost::ONE);
        }
        std::hint::cold_path();
        self.decide_in_general(empty_at, now, cost)
    }

    fn refund(&self, empty_at: &mut i128, _now: Nanos, _receipt: Receipt, amount: Cost) {
        *empty_at = (*empty_at - self.tokens(amount.count())).max(0);
    }

    fn backward_time(&self) -> BackwardTime {
        self.config.backward_time
    }

    fn rewind(&self, empty_at: &mut i128, from: Nanos, to: Nanos) {
        *empty_at = self.earned_at(to) - (self.earned_at(from) - *empty_at).min(self.capacity);
    }

    fn retry_after(&self, &empty_at: &i128, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        if !IS_SIMPLE && self.config.oversize && cost.count() > self.size {
            return RetryAfter::at(self.oversize_admission(empty_at, now, cost)?, now);
        }
        let due = self.compute_charge(empty_at, now, cost).due;
        RetryAfter::at(self.earliest_admission(due), now).filter(|_| self.can_hold(cost))
    }

    fn max_cost(&self) -> u64 {
        let BucketConfig { max_wait, max_queued, oversize, .. } = self.config;
        if !oversize {
            return if self.pays_first() { self.size } else { u64::MAX };
        }
        let tick = if self.refills(Refill::Tick) { self.ticks.length().0 } else { 1 };
        let earned = self.counter.max_gain_per_tick() * i128::from(max_wait.0.div_ceil(tick));
        let awaited = u64::try_from((earned + self.rounding) / self.token).unwrap_or(u64::MAX);
        self.size.saturating_add(awaited.min(max_queued.unwrap_or(u64::MAX)))
    }

    fn quota(&self, &empty_at: &i128, now: Nanos) -> Quota {
        let limit = self.remaining(self.earned_at(now) - self.capacity, now);
        let remaining = self.remaining(empty_at, now);
        let mut restored = self.instant(empty_at + self.capacity);
        // An attempt may wait `max_wait` for the last token, unless fractions are thrown away.
        if limit == 1 || !self.refills(Refill::Whole) {
            let last_due = empty_at + self.tokens(limit - u64::from(!self.pays_first()));
            restored = restored.min(self.earliest_admission(last_due));
        }
        let reset = if remaining == limit { Nanos::ZERO } else { restored - now };
        Quota { limit, remaining, reset }
    }

    fn snapshot(&self, &empty_at: &i128, now: Nanos) -> Snapshot {
        let in_tokens = |amount: i128| amount as f64 / self.token as f64;
        let saved = (self.earned_at(now) - empty_at).min(self.capacity);
        let (capacity, missing) = (self.size as f64, in_tokens(self.capacity - saved));
        match self.config.size {
            BucketSize::Burst(_) => {
                Snapshot::Tokens { level: in_tokens(saved).min(capacity), capacity }
            }
            BucketSize::Meter(_) => Snapshot::Meter { level: missing, capacity },
            BucketSize::Queue(_) => Snapshot::Queue { length: missing, capacity, undelayed: 0.0 },
            BucketSize::Credit(_) => Snapshot::Permits {
                stored: in_tokens(saved.max(0)),
                capacity: in_tokens(self.capacity),
                next_free: self.instant(empty_at - self.rounding).max(now),
            },
        }
    }

    fn expires(&self, &empty_at: &i128) -> Nanos {
        if empty_at == 0 { Nanos::ZERO } else { self.instant(empty_at + self.capacity) }
    }

    fn expiry_rank(&self, &empty_at: &i128) -> Option<i128> {
        Some(empty_at)
    }

    fn expiry_of_rank(&self, empty_at: i128) -> Nanos {
        self.expires(&empty_at)
    }

    fn bytes(&self, _empty_at: &i128) -> u64 {
        self.config.bytes
    }

    fn set_limit(&mut self, now: Nanos, limit: Rate, shares: u32) {
        // A tick at this very instant brings the new count.
        let last_old = if self.refills(Refill::Tick) { now - Nanos(1) } else { now };
        self.counter.set_speed(self.tick_at(last_old), limit.millionths(), shares);

        let share = |given: Option<u64>| match given {
            Some(size) => (size / u64::from(shares)).max(size.min(1)),
            None => self.config.refill.default_size(limit, shares),
        };
        let (size, capacity, queue) = match self.config.size {
            BucketSize::Burst(given) | BucketSize::Meter(given) => {
                (share(given), self.tokens(share(given)), 0)
            }
            BucketSize::Queue(given) => (share(given), 0, self.tokens(share(given))),
            BucketSize::Credit(time) => {
                (0, self.counter.max_gain_per_tick() * i128::from(time.0), 0)
            }
        };
        self.rounding =
            if self.refills(Refill::Continuous) { self.counter.gain_within_a_tick() } else { 0 };
        (self.size, self.capacity, self.tolerance) = (size, capacity, queue + self.rounding);
    }

    fn delays(&self) -> bool {
        !IS_SIMPLE
            && (self.config.max_wait > Nanos::ZERO
                || matches!(self.config.size, BucketSize::Queue(_)))
    }
}
