//! Envoy's `local_ratelimit` filter.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        (
            "descriptors",
            "write a layer for each, with `key` and `match`, slowest first, and the default bucket last",
        ),
        ("rate_limits", "name the label of its action in `key`"),
        (
            "always_consume_default_token_bucket",
            "write what the descriptors match in the default bucket's `except`",
        ),
        (
            "local_rate_limit_per_downstream_connection",
            "name a label for the connection in `key`, and raise `max_dynamic_descriptors`",
        ),
        ("filter_enabled", "a layer stands for a filter that is enabled for all requests"),
    ],
    defaults: Defaults {
        key: "global",
        key_words: &[("remote_address", "ip")],
        tells_retry: false,
        ..Defaults::CALLER
    },
    rule: "A bucket of `max_tokens` starts full, and gains `tokens_per_fill` in each `fill_interval`. \
        A layer with a `key` stands for a descriptor without a value, which gives each value a bucket.",
    surprises: &[
        "The real filter does nothing unless `filter_enabled` and `filter_enforced` are both set. \
        rlsim assumes that they are.",
        "By default, all clients of an Envoy process share one bucket.",
        "Only the 20 most recently used keys have a bucket. Any other key starts again with a full bucket.",
    ],
    evidence: Evidence::read("the filter's source, and the changelogs of Envoy 1.31 and 1.34"),
    examples: &[("", "max_tokens={count} tokens_per_fill={count} fill_interval={period}")],
};

settings! {
    pub struct Parameters {
        /// The most tokens that the bucket holds.
        max_tokens: Count<1>,
        /// The tokens that it gains in an interval. Default: 1.
        tokens_per_fill: Count<1> = Count(1),
        /// The length of an interval, which is at least 50ms.
        fill_interval: Positive<Nanos>,
        /// If false, the tokens of an interval arrive all at once, as they did up to Envoy 1.30.
        /// rlsim then aligns the intervals to the clock. Default: true.
        no_timer_based_rate_limit_token_bucket: bool = true,
        /// If false, rejections are only counted. Default here: true.
        filter_enforced: bool = true,
        /// With a `key`: how many keys have a bucket. Default: 20.
        max_dynamic_descriptors: Count<1> = Count(20),
        /// Whether the limit is divided among the instances. Default: false.
        local_cluster_rate_limit: bool = false,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let Positive(interval) = params.fill_interval;
    demand(interval >= Nanos::millis(50), "fill_interval", "at least 50ms")?;
    let is_keyed = written.get("key").is_some() && written_key(written) != Some("global");
    if !is_keyed {
        refuse_unused(written, &["max_dynamic_descriptors"], "a layer without a `key`")?;
    }
    let part = Part::bucket(Rate::new(params.tokens_per_fill.0, interval), params.max_tokens.0)
        .with_if(!params.no_timer_based_rate_limit_token_bucket, "refill", "tick")
        .with_if(is_keyed, "max_keys", params.max_dynamic_descriptors.0)
        .with_if(params.local_cluster_rate_limit, "split", true)
        .with_if(!params.filter_enforced, "shadow", true);
    Ok(vec![part])
}
