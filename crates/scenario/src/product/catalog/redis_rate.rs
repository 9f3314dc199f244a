//! go-redis/redis_rate, for Go.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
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
    pub struct Parameters {
        /// The requests in a period.
        rate as "Rate": Count<1>,
        /// The most that pass at once. Default: the `Rate`, as with `PerSecond` and `PerMinute`.
        burst as "Burst": Option<Count<1>>,
        /// The length of a period. Default: 1s.
        period as "Period": Positive<Nanos> = Positive(Nanos::SECOND),
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let part = Part::new("gcra", Rate::new(params.rate.0, params.period.0));
    Ok(vec![part.with("burst", params.burst.unwrap_or(params.rate).0).shared_if(true)])
}
