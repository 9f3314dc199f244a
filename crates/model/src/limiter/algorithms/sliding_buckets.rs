//! Sliding buckets: the period is cut into `buckets` sub-windows. The cost allowed in the current
//! one and the `buckets - 1` before it, plus `cost`, is at most the limit.

use crate::limiter::prelude::*;
use crate::limiter::window::{self, ChargeLog, WindowAnchor, WindowCounter, window_options};

pub const ALGORITHM: Algorithm = Algorithm::window("sliding-buckets", Options::KEYS);

window_options! {
    /// How many sub-windows the period is cut into. Default: 10.
    pub buckets: Count<1, 1_000_000> = Count(10),
    /// When a key's sub-windows start. `clock` (the default): at fixed times of the clock. `first`:
    /// at the key's first request after they have all ended. `created`: counted from the key's very
    /// first request.
    pub anchor: WindowAnchor = WindowAnchor::Clock,
}

impl AlgorithmOptions for Options {
    fn key_start(&self) -> Option<KeyStart> {
        self.anchor.key_start()
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let Count(buckets) = self.buckets;
        let period = context.limit.period();
        let cuts = if period.0.is_multiple_of(buckets) { buckets } else { 1 };
        let windows = AlignedWindows::new(Nanos(period.0 / cuts), context.epoch);
        let (is_even, may_exceed_limit) = (cuts == buckets, self.count_rejected);
        let counter = SlidingBuckets { period, buckets, windows, is_even, may_exceed_limit };
        window::build(counter, self.overflow(), context)
    }
}

#[derive(Clone, Debug)]
struct SlidingBuckets {
    period: Nanos,
    buckets: u64,
    /// Whether a sub-window is a whole number of nanoseconds.
    is_even: bool,
    /// The sub-windows if they are even, and else the periods.
    windows: AlignedWindows,
    /// Whether rejections are counted, so that more sub-windows than the limit can be in use.
    may_exceed_limit: bool,
}

impl SlidingBuckets {
    /// When the sub-window of `now` stops counting: one period after its start.
    #[inline]
    fn expiry(&self, now: Nanos) -> Nanos {
        let (_, mut age) = self.windows.locate(now);
        if !self.is_even {
            age = Nanos(self.scaled_age(age) / self.buckets);
        }
        now + (self.period - age)
    }

    /// `buckets` times the age of the sub-window, at `offset` into a period.
    fn scaled_age(&self, offset: Nanos) -> u64 {
        (u128::from(offset.0) * u128::from(self.buckets) % u128::from(self.period.0)) as u64
    }
}

impl WindowCounter for SlidingBuckets {
    type State = ChargeLog;

    #[inline]
    fn advance(&self, counts: &mut ChargeLog, now: Nanos) {
        counts.advance(now);
    }

    #[inline]
    fn used(&self, counts: &ChargeLog, now: Nanos) -> u64 {
        counts.used(now)
    }

    #[inline]
    fn add(&self, counts: &mut ChargeLog, now: Nanos, cost: u64, _limit: u64) {
        counts.add(cost, self.expiry(now));
    }

    fn position(&self, _counts: &ChargeLog, now: Nanos) -> u64 {
        self.expiry(now).0
    }

    fn amend(&self, counts: &mut ChargeLog, expiry: u64, change: i64) {
        counts.amend(Nanos(expiry), change);
    }

    fn falls_to(&self, counts: &ChargeLog, max: u64) -> Nanos {
        counts.falls_to(max)
    }

    fn snapshot(&self, counts: &ChargeLog, now: Nanos, limit: u64) -> Snapshot {
        // The oldest sub-window that counts began one period before the next one will.
        let scaled_left = self.period.0 - self.scaled_age(self.windows.locate(now).1);
        let start = now + Nanos(scaled_left.div_ceil(self.buckets)) - self.period;
        let oldest = counts.next_expiry(now).map(|expiry| expiry - self.period);
        Snapshot::Log { start, oldest, used: counts.used(now), limit }
    }

    fn compact(&self, counts: &mut ChargeLog) {
        counts.compact(self.period);
    }

    fn max_entries(&self, limit: u64) -> u64 {
        if self.may_exceed_limit { self.buckets } else { limit.min(self.buckets) }
    }

    /// A time and a count for each sub-window in use, or else a ring of counts and one time.
    fn bytes(&self, counts: &ChargeLog) -> u64 {
        (16 * counts.entries()).min(8 * (self.buckets + 1))
    }
}
