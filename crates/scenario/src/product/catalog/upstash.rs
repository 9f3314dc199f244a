//! @upstash/ratelimit, on Redis.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("timeout", "set `timeout` in the layer's store"),
        ("enableProtection", "write the deny list as a `block` layer"),
        ("dynamicLimits", "simulate each limit in a setup of its own"),
    ],
    defaults: Defaults::CALLER,
    rule: "`fixedWindow` counts every request in clock-aligned windows. `slidingWindow` adds the \
        share of the previous window that still overlaps. `tokenBucket` starts full, gains \
        `refillRate` at each `interval` from the key's first request, and is forgotten once it \
        could have filled up.",
    surprises: &[
        "After a rejection the cache refuses the key until the window ends, so the sliding window \
        recovers all at once and not gradually.",
        "The sliding window charges a cost that does not fit, and rejects it too.",
        "The sliding window's `reset` is the end of the window. Simulated clients are told when the \
        request would pass.",
    ],
    evidence: Evidence::recorded(
        "@upstash/ratelimit 2.0.8 on Redis 7.0.15",
        "the defaults, costs above 1 (as in 2.2.3), and the bucket with the cache",
    ),
    examples: &[
        ("fixedWindow", "limiter=fixedWindow tokens={count} window={period}"),
        ("slidingWindow", "limiter=slidingWindow tokens={count} window={period}"),
        (
            "tokenBucket",
            "limiter=tokenBucket refillRate={count} interval={period} maxTokens={count}",
        ),
    ],
};

choice! {
    enum Limiter {
        Fixed = "fixedWindow",
        Sliding = "slidingWindow",
        Bucket = "tokenBucket",
    }
}

settings! {
    pub struct Parameters {
        /// `fixedWindow`, `slidingWindow` or `tokenBucket`.
        limiter: Limiter,
        /// For the windows: the cost that a key may use in one.
        tokens: Option<Count<1>>,
        /// For the windows: their length, such as "10 s".
        window: Option<Positive<Nanos>>,
        /// For the bucket: the tokens that each `interval` adds.
        refill as "refillRate": Option<Count<1>>,
        /// For the bucket: the time between refills.
        interval: Option<Positive<Nanos>>,
        /// For the bucket: the most tokens that it holds.
        capacity as "maxTokens": Option<Count<1>>,
        /// Whether the client remembers a rejection until its `reset`. Default: true.
        cache as "ephemeralCache": bool = true,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let own = |limit, rule| {
        Part::new("upstash-script", limit).with("script", rule).with("cache", params.cache)
    };
    let part = if params.limiter == Limiter::Bucket {
        refuse_unused(written, &["tokens", "window"], params.limiter)?;
        let Count(refill) = required(params.refill, "refillRate")?;
        let limit = Rate::new(refill, required(params.interval, "interval")?.0);
        own(limit, "bucket").with("burst", required(params.capacity, "maxTokens")?.0)
    } else {
        refuse_unused(written, &["refillRate", "interval", "maxTokens"], params.limiter)?;
        let limit =
            Rate::new(required(params.tokens, "tokens")?.0, required(params.window, "window")?.0);
        match params.limiter {
            Limiter::Sliding => own(limit, "sliding"),
            _ if params.cache => own(limit, "fixed"),
            _ => Part::new("fixed-window", limit).with("count_rejected", true),
        }
    };
    Ok(vec![part.shared_if(true)])
}
