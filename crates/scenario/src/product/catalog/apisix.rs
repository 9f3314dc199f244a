//! The `limit-req` and `limit-count` plugins of Apache APISIX.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("key_type", "name a label, or a list of labels, in `key`"),
        ("rules", "write a layer for each rule"),
        ("group", "write one layer for the group, with all its routes in `match`"),
        ("allow_degradation", "set `on_failure` in the layer's store"),
    ],
    defaults: Defaults {
        key: "ip",
        key_words: &[("remote_addr", "ip"), ("consumer_name", "user")],
        key_fallback: Some("ip"),
        status: 503,
        tells_retry: false,
        has_status_parameter: true,
        ..Defaults::MIDDLEWARE
    },
    rule: "`limit-req` delays requests to `rate`, and rejects one that would be more than `burst` \
        ahead. `limit-count` allows `count` in a window that opens at the key's first request, or in \
        a clock-aligned sliding window. APISIX runs `limit-count` first.",
    surprises: &[
        "Both plugins reject with 503, not 429.",
        "A request that lacks the key is counted by its address.",
    ],
    evidence: Evidence::recorded(
        "lua-resty-limit-traffic and the sliding window of APISIX 3.18, both inside nginx on a real clock; APISIX itself did not run",
        "the defaults, the key and the status",
    ),
    examples: &[
        ("limit-count", "plugin=limit-count count={count} time_window={seconds}"),
        ("limit-req", "plugin=limit-req rate={per_second} burst={count}"),
    ],
};

choice! {
    enum Plugin {
        Req = "limit-req",
        Count = "limit-count",
    }
}

choice! {
    enum WindowType {
        Fixed = "fixed",
        Sliding = "sliding",
    }
}

choice! {
    enum Policy {
        Local = "local",
        Redis = "redis",
        RedisCluster = "redis-cluster",
    }
}

settings! {
    pub struct Parameters {
        /// `limit-req` or `limit-count`.
        plugin: Plugin,
        /// For `limit-req`: the requests a second.
        rate: Option<f64>,
        /// For `limit-req`: how many requests a key may send ahead of that rate.
        burst: Option<Count<0, 1_000_000_000>>,
        /// For `limit-req`: whether a burst passes without delay. Default: false.
        nodelay: bool = false,
        /// For `limit-count`: the requests that a key may make in a window.
        count: Option<Count<1>>,
        /// For `limit-count`: the length of a window, in whole seconds.
        time_window: Option<Positive<Seconds>>,
        /// For `limit-count`: `fixed` (the default) or `sliding`.
        window_type: WindowType = WindowType::Fixed,
        /// Where the counts are: `local` (the default), `redis` or `redis-cluster`.
        policy: Policy = Policy::Local,
        /// The status of a rejection. Default: 503.
        rejected_code: Status = Count(503),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let part = if params.plugin == Plugin::Req {
        refuse_unused(written, &["count", "time_window", "window_type"], params.plugin)?;
        let rate = per_second(required(params.rate, "rate")?, "rate")?;
        let Count(burst) = required(params.burst, "burst")?;
        match params.nodelay {
            true => Part::bucket(rate, burst + 1),
            false => Part::new("leaky-bucket", rate).with("queue", burst),
        }
    } else {
        refuse_unused(written, &["rate", "burst", "nodelay"], params.plugin)?;
        let window =
            whole_seconds(required(params.time_window, "time_window")?.0.0, "time_window")?;
        let limit = Rate::new(required(params.count, "count")?.0, window);
        match params.window_type {
            WindowType::Sliding => Part::new("sliding-counter", limit),
            WindowType::Fixed => Part::new("fixed-window", limit)
                .with("anchor", "first")
                .with("count_rejected", true),
        }
    };
    Ok(vec![part.with("status", params.rejected_code.0).shared_if(params.policy != Policy::Local)])
}
