//! @upstash/ratelimit, on Redis.

use crate::product::prelude::*;

pub const PRODUCT: Product = Product {
    name: "upstash",
    title: "Upstash Ratelimit",
    category: Category::Library,
    parameters: ParameterSet::of::<Parameters>(),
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
    struct Parameters {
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

impl Expand for Parameters {
    fn expand(self, written: &ConfigTable) -> Result<Vec<Part>> {
        let own = |limit, rule| {
            Part::new("upstash-script", limit).with("script", rule).with("cache", self.cache)
        };
        let part = if self.limiter == Limiter::Bucket {
            refuse_unused(written, &["tokens", "window"], self.limiter)?;
            let limit = Rate::new(
                required(self.refill, "refillRate")?.0,
                required(self.interval, "interval")?.0,
            );
            own(limit, "bucket").with("burst", required(self.capacity, "maxTokens")?.0)
        } else {
            refuse_unused(written, &["refillRate", "interval", "maxTokens"], self.limiter)?;
            let limit =
                Rate::new(required(self.tokens, "tokens")?.0, required(self.window, "window")?.0);
            match self.limiter {
                Limiter::Sliding => own(limit, "sliding"),
                _ if self.cache => own(limit, "fixed"),
                _ => Part::new("fixed-window", limit).with("count_rejected", true),
            }
        };
        Ok(vec![part.shared_if(true)])
    }
}
