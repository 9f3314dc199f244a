//! Leaky bucket. As a queue, an attempt leaves `n / rate` after the one before it, whose cost is
//! `n`, and is rejected if it would wait over `queue / rate`. As a meter, it delays nothing and
//! decides as a token bucket whose burst is `queue`.

use crate::limiter::bucket::{self, BucketConfig, BucketSize, Refill};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("leaky-bucket", Options::KEYS);

choice! {
    pub enum LeakyMode {
        Queue = "queue",
        Meter = "meter",
    }
}

options! {
    pub struct Options {
        /// How much cost the bucket holds. Default: the limit's count.
        pub queue: Option<Count>,
        /// `queue` (the default) delays attempts so that they leave evenly spaced. `meter` never
        /// delays, and only rejects what does not fit.
        pub mode: LeakyMode = LeakyMode::Queue,
    }
}

impl Options {
    /// The size of the bucket in force under `limit`.
    pub fn queue(&self, limit: Rate) -> u64 {
        self.queue.map_or(Refill::Continuous.default_size(limit, 1), |queue| queue.0)
    }
}

impl AlgorithmOptions for Options {
    fn resolve(self, limit: Rate) -> Self {
        Self { queue: Some(Count(self.queue(limit))), ..self }
    }

    fn set_size(&mut self, size: u64) -> bool {
        self.queue = Some(Count(size));
        true
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let Options { queue, mode } = *self;
        let config = match (mode, queue.map(|queue| queue.0)) {
            (LeakyMode::Queue, size) => BucketConfig::storing_deadline(BucketSize::Queue(size)),
            (LeakyMode::Meter, Some(0)) => {
                let error =
                    Error::of_key("queue", "a meter with `queue` 0 would reject everything");
                return Err(error.help("set `queue` to at least 1"));
            }
            (LeakyMode::Meter, size) => BucketConfig::storing_level(BucketSize::Meter(size)),
        };
        Ok(bucket::build(config, context))
    }
}
