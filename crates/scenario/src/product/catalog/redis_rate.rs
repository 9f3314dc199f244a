//! go-redis/redis_rate, for Go.

use crate::product::prelude::*;

pub const PRODUCT: Product = Product {
    name: "redis-rate",
    title: "redis_rate",
    category: Category::Library,
    parameters: ParameterSet::of::<Parameters>(),
    unmodelled: &[],
    defaults: Defaults::CALLER,
    rule: "GCRA: a key earns `Rate` requests in each `Period`, steadily, and saves up to `Burst`.",
    surprises: &[
        "The script computes in floating point, and at some rates loses the last request \
        of a burst: an idle key got 9 requests from `PerSecond(10)`. rlsim computes exactly.",
    ],
    evidence: Evidence {
        near: &[Agreement {
            mode: "`PerSecond(10)`",
            recording: "redis-rate-tenths",
            agreed: 585,
            requests: 600,
        }],
        ..Evidence::recorded(
            "the `allowN` script of redis_rate 10.0.1 on Redis 7.0.15",
            "the defaults",
        )
    },
    examples: &[("", "Rate={count} Period={period}")],
};

settings! {
    struct Parameters {
        /// The requests in a period.
        rate as "Rate": Count<1>,
        /// The most that pass at once. Default: the `Rate`, as with `PerSecond` and `PerMinute`.
        burst as "Burst": Option<Count<1>>,
        /// The length of a period. Default: 1s.
        period as "Period": Positive<Nanos> = Positive(Nanos::SECOND),
    }
}

impl Expand for Parameters {
    fn expand(self, _written: &ConfigTable) -> Result<Vec<Part>> {
        let part = Part::new("gcra", Rate::new(self.rate.0, self.period.0));
        Ok(vec![part.with("burst", self.burst.unwrap_or(self.rate).0).shared_if(true)])
    }
}
