//! Token bucket: tokens come at the limit's rate, up to `burst`. An attempt passes if
//! `cost <= burst` and the wait for its tokens is at most `max_wait`.

use crate::limiter::bucket::{self, BucketConfig, BucketSize, Initial, Refill};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("token-bucket", Options::KEYS);

choice! {
    /// Where the ticks of a bucket are counted from.
    pub enum TickOrigin {
        /// The Unix epoch.
        Clock = "clock",
        /// The key's first attempt.
        Created = "created",
    }
}

options! {
    pub struct Options {
        /// The most tokens that a key saves up. Default: the limit's count.
        pub burst: Option<Count<1>>,
        /// How long an attempt may wait for its tokens: a duration or "forever". Default: 0.
        pub max_wait: MaxWait = MaxWait::default(),
        /// How tokens come back: `continuous` (the default), `whole` (each allowed attempt loses
        /// the fraction earned) or `tick` (all at each multiple of the period).
        pub refill: Refill = Refill::Continuous,
        /// Whether buckets are `full` (the default) or `empty` when the run starts, or how many
        /// tokens one has at its key's first attempt.
        pub initial: Initial = Initial::Full,
        /// With `refill = "tick"`: where periods are counted from. `clock` (the default): fixed
        /// times of the clock. `created`: the key's first attempt.
        pub ticks_from: Option<TickOrigin>,
        /// With `max_wait`: the most tokens that a key's waiting attempts may owe. Default: no
        /// bound.
        pub max_queued: Option<Count>,
        /// With `max_wait`: whether an attempt may wait for more tokens than `burst`. Default:
        /// false.
        pub oversize: Option<bool>,
    }
}

impl Options {
    /// The burst in force under `limit`.
    pub fn burst(&self, limit: Rate) -> u64 {
        self.burst.map_or(self.refill.default_size(limit, 1), |burst| burst.0)
    }
}

impl AlgorithmOptions for Options {
    fn resolve(self, limit: Rate) -> Self {
        Self { burst: Some(Count(self.burst(limit))), ..self }
    }

    fn key_start(&self) -> Option<KeyStart> {
        let (key, is_aligned) = match (self.ticks_from, self.initial) {
            (Some(TickOrigin::Created), _) => ("ticks_from", false),
            (_, Initial::Tokens(_)) => ("initial", self.refill == Refill::Tick),
            _ => return None,
        };
        Some(KeyStart { key, restarts: false, is_aligned })
    }

    fn set_size(&mut self, size: u64) -> bool {
        self.burst = Some(Count(size));
        size > 0
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let Options { burst, max_wait, refill, initial, ticks_from, max_queued, oversize } = *self;
        if ticks_from.is_some() && refill != Refill::Tick {
            return Err(Error::of_key("ticks_from", r#"`ticks_from` needs `refill = "tick"`"#));
        }
        let oversize = oversize.unwrap_or(false);
        max_wait.require_for("oversize", oversize)?;
        let config = BucketConfig {
            max_wait: max_wait.0,
            max_queued: max_wait.queue_bound(max_queued)?,
            oversize,
            refill,
            initial,
            ..BucketConfig::storing_level(BucketSize::Burst(burst.map(|burst| burst.0)))
        };
        Ok(bucket::build(config, context))
    }
}
