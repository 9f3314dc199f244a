//! The QPS flow rules of Alibaba's Sentinel.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("grade", "leave it out for QPS; for threads, use a `concurrency` layer"),
        ("strategy", "only the direct strategy is simulated"),
        ("limitApp", "write the callers in `match`"),
        ("clusterMode", "for one limit among all instances, give the layer a `store`"),
        ("coldFactor", "only the default of 3 is simulated"),
    ],
    defaults: Defaults { key: "global", tells_retry: false, ..Defaults::CALLER },
    rule: "By default, `count` requests pass in the current and the previous half second together. \
        `rate_limiter` spaces requests evenly, and rejects one that would wait too long. `warm_up` \
        starts at a third of `count`, and rises to it under load.",
    surprises: &[
        "A rule limits a resource, not a caller.",
        "The default behaviour drops the fraction of `count`, so 1.9 allows one request a second.",
        "With `rate_limiter`, a request waits for its own cost, not for that of the one before it.",
    ],
    evidence: Evidence::recorded(
        "Sentinel 1.8.9",
        "the defaults, the status, and `rate_limiter` with a `count` that does not divide 1000",
    ),
    examples: &[("", "count={per_second}")],
};

choice! {
    enum Behavior {
        Default = "default",
        WarmUp = "warm_up",
        RateLimiter = "rate_limiter",
    }
}

settings! {
    pub struct Parameters {
        /// The requests a second.
        count: f64,
        /// `default`, `warm_up` or `rate_limiter`.
        behavior as "controlBehavior": Behavior = Behavior::Default,
        /// For `rate_limiter`: the longest wait, in milliseconds. Default: 500.
        max_wait as "maxQueueingTimeMs": Millis = DurationIn(Nanos::millis(500)),
        /// For `warm_up`: how long the limit takes to rise, in seconds. Default: 10.
        warm_up as "warmUpPeriodSec": Count<1, 1_000_000> = Count(10),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let (rate, mode) =
        (per_second(params.count, "count")?, format!("the behaviour `{}`", params.behavior));
    let part = match params.behavior {
        Behavior::Default => {
            refuse_unused(written, &["maxQueueingTimeMs", "warmUpPeriodSec"], mode)?;
            demand(rate.floor() >= 1, "count", "at least 1, or Sentinel rejects everything")?;
            Part::new("sliding-buckets", Rate::new(rate.floor(), Nanos::SECOND)).with("buckets", 2)
        }
        Behavior::WarmUp => {
            refuse_unused(written, &["maxQueueingTimeMs"], mode)?;
            demand(
                rate.floor() >= 3,
                "count",
                "at least 3, or a cold Sentinel rejects everything",
            )?;
            Part::new("sentinel-warm-up", rate).with("seconds", params.warm_up.0)
        }
        Behavior::RateLimiter => {
            refuse_unused(written, &["warmUpPeriodSec"], mode)?;
            Part::new("sentinel-pacer", rate).with("max_wait", params.max_wait.0)
        }
    };
    Ok(vec![part])
}
