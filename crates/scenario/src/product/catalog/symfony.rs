//! Symfony's RateLimiter component.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("limiters", "write a layer for each limiter"),
        (
            "lock_factory",
            "for a limiter without a lock, give the layer a `store` with `atomic = false`",
        ),
    ],
    defaults: Defaults::CALLER,
    rule: "All three policies count time from a key's first request. `fixed_window` allows `limit` in \
        each `interval`. `sliding_window` adds the share of the previous window that still overlaps. \
        `token_bucket` starts full, gains `rate.amount` at each `rate.interval`, and is forgotten \
        once it could have filled from empty.",
    surprises: &[
        "`getRetryAfter()` is rounded down to a second, so it often lies in the past. Simulated \
        clients are told when the request would pass.",
        "The sliding window's state expires up to a second early, and the key then starts from zero.",
    ],
    evidence: Evidence::recorded(
        "`consume()` of Symfony RateLimiter 7.1.5",
        "the defaults, and costs above 1 except in the fixed window",
    ),
    examples: &[
        ("fixed_window", "policy=fixed_window limit={count} interval={period}"),
        ("sliding_window", "policy=sliding_window limit={count} interval={period}"),
        (
            "token_bucket",
            "policy=token_bucket limit={count} rate.interval={period} rate.amount={count}",
        ),
    ],
};

choice! {
    enum Policy {
        Fixed = "fixed_window",
        Sliding = "sliding_window",
        Bucket = "token_bucket",
    }
}

choice! {
    enum Storage {
        Cache = "cache",
        Memory = "memory",
    }
}

settings! {
    struct Refill {
        /// The time between refills.
        interval: Positive<Nanos>,
        /// The tokens that each adds. Default: 1.
        amount: Count<1> = Count(1),
    }
}

settings! {
    pub struct Parameters {
        /// `fixed_window`, `sliding_window` or `token_bucket`.
        policy: Policy,
        /// The cost that a window allows, or that the bucket holds.
        limit: Count<1>,
        /// For the windows: their length, such as "15 minutes".
        interval: Option<Positive<Nanos>>,
        /// For the bucket: the `interval` between refills, and the `amount` (1) that each adds.
        rate: Option<Refill>,
        /// For the fixed window: `cache` (the default), or `memory` for `InMemoryStorage`.
        storage: Storage = Storage::Cache,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let Count(limit) = params.limit;
    if params.policy == Policy::Bucket {
        refuse_unused(written, &["interval", "storage"], params.policy)?;
        let Refill { interval, amount: Count(amount) } = required(params.rate, "rate")?;
        let interval = whole_seconds(interval.0, "rate")?;
        let part = Part::bucket(Rate::new(amount, interval), limit)
            .with("refill", "tick")
            .with("ticks_from", "created")
            .with("expire", (interval * limit.div_ceil(amount)).min(Nanos::LONGEST))
            .with("expire_from", "charge");
        return Ok(vec![part]);
    }
    refuse_unused(written, &["rate"], params.policy)?;
    let interval = whole_seconds(required(params.interval, "interval")?.0, "interval")?;
    if params.policy == Policy::Sliding {
        refuse_unused(written, &["storage"], params.policy)?;
        return Ok(vec![Part::new("symfony-window", Rate::new(limit, interval))]);
    }
    let is_in_memory = params.storage == Storage::Memory;
    let part = Part::new("fixed-window", Rate::new(limit, interval))
        .with("anchor", "first")
        .with("edge", "closed")
        .with_if(is_in_memory, "expire", interval)
        .with_if(is_in_memory, "expire_from", "charge");
    Ok(vec![part])
}
