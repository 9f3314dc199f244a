//! The counter that all keys of a bucket share. It counts the tokens earned, so a new rate changes
//! only the counter, and no key's state.

/// Reads `base + (tick - since) * count / shares`, where a tick is the time between two refills:
/// a nanosecond, or a period if tokens come all at once.
/// With `count` below 2^60 it gains less than 2^124 in 2^64 ticks, so it cannot overflow.
#[derive(Clone, Debug)]
pub struct TokenCounter {
    base: i128,
    since: u64,
    count: u64,
    shares: u32,
    /// `count / shares`, rounded down.
    whole: u64,
    /// The rest of it in 2^-64ths, rounded up, so that a reading needs no division.
    fraction: u64,
    /// What it would have read at tick 0, had it always gained `whole` in a tick.
    origin: i128,
    /// `2^64 / count`, rounded down, which replaces most divisions by `count`.
    reciprocal: u64,
}

impl TokenCounter {
    /// A counter that reads `base` at the tick `since`. Neither `count` nor `shares` is zero.
    pub fn new(base: i128, since: u64, count: u64, shares: u32) -> Self {
        let speed = (u128::from(count) << 64).div_ceil(shares.into());
        let (whole, fraction) = ((speed >> 64) as u64, speed as u64);
        let origin = base - i128::from(since) * i128::from(whole);
        Self { base, since, count, shares, whole, fraction, origin, reciprocal: u64::MAX / count }
    }

    /// Runs at `count / shares` from `tick` on.
    pub fn set_speed(&mut self, tick: u64, count: u64, shares: u32) {
        if (count, shares) != (self.count, self.shares) {
            *self = Self::new(self.read(tick), tick, count, shares);
        }
    }

    /// The most that one tick adds.
    pub fn max_gain_per_tick(&self) -> i128 {
        i128::from(self.whole) + i128::from(self.fraction > 0)
    }

    /// The largest amount that is always gained in less than one tick.
    pub fn gain_within_a_tick(&self) -> i128 {
        self.whole.saturating_sub(1).into()
    }

    /// Whether each tick adds a whole amount.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.fraction == 0
    }

    /// The reading at `tick`.
    #[inline(always)]
    pub fn read(&self, tick: u64) -> i128 {
        let tick = tick.max(self.since);
        let mut gained = u128::from(tick) * u128::from(self.whole);
        if !self.is_whole() {
            gained += (u128::from(tick - self.since) * u128::from(self.fraction)) >> 64;
        }
        self.origin + gained as i128
    }

    /// The first tick that reads `reading` or more; 0 if the last change of speed came after it.
    #[inline]
    pub fn reaches(&self, reading: i128) -> u64 {
        if reading <= self.base {
            return 0;
        }
        let missing = reading.abs_diff(self.base).saturating_mul(self.shares.into());
        let ticks = match u64::try_from(missing) {
            Ok(missing) => {
                // The estimate of the quotient is right, or one too low.
                let low = ((u128::from(missing - 1) * u128::from(self.reciprocal)) >> 64) as u64;
                low + u64::from(missing - 1 - low * self.count >= self.count) + 1
            }
            Err(_) => missing.div_ceil(self.count.into()).try_into().unwrap_or(u64::MAX),
        };
        self.since.saturating_add(ticks)
    }
}
