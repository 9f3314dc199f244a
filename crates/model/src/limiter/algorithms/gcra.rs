//! GCRA: each unit of cost moves a key's theoretical arrival time on by `1 / rate`. An attempt
//! passes if that leaves it at most `burst / rate + max_wait` ahead of now. These are the
//! decisions of a continuous token bucket, from one stored number.

use crate::limiter::bucket::{self, BucketConfig, BucketSize, Refill};
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = Algorithm::new("gcra", Options::KEYS);

options! {
    pub struct Options {
        /// The most cost that an idle key may spend at once. Default: the limit's count.
        pub burst: Option<Count<1>>,
        /// How long an attempt may wait for its turn: a duration or "forever". Default: 0.
        pub max_wait: MaxWait = MaxWait::default(),
    }
}

impl Options {
    /// The burst in force under `limit`.
    pub fn burst(&self, limit: Rate) -> u64 {
        self.burst.map_or(Refill::Continuous.default_size(limit, 1), |burst| burst.0)
    }
}

impl AlgorithmOptions for Options {
    fn resolve(self, limit: Rate) -> Self {
        Self { burst: Some(Count(self.burst(limit))), ..self }
    }

    fn set_size(&mut self, size: u64) -> bool {
        self.burst = Some(Count(size));
        size > 0
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let Options { burst, max_wait: MaxWait(max_wait) } = *self;
        let size = BucketSize::Burst(burst.map(|burst| burst.0));
        let config = BucketConfig { max_wait, ..BucketConfig::storing_deadline(size) };
        Ok(bucket::build(config, context))
    }
}
