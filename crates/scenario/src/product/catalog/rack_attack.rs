//! Rack::Attack, for Ruby.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("safelist", "write those requests in `except`"),
        ("blocklist", "put a `block` layer first"),
        ("bantime", "use a `fixed-window` layer with `ban`"),
    ],
    defaults: Defaults { tells_retry: false, ..Defaults::MIDDLEWARE },
    rule: "A throttle counts every request in clock-aligned windows. Write a layer for each throttle: \
        the first that rejects ends the check.",
    surprises: &["The counts of all clients reset at the same instant."],
    evidence: Evidence::recorded("rack-attack 6.6.1", "the parameters"),
    examples: &[("", "limit={count} period={seconds}")],
};

settings! {
    pub struct Parameters {
        /// The requests that a key may make in a period.
        limit: Count<1>,
        /// The length of a period, in whole seconds.
        period: Positive<Seconds>,
        /// Whether a rejection carries Retry-After. Default: false.
        throttled_response_retry_after_header: bool = false,
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let limit = Rate::new(params.limit.0, whole_seconds(params.period.0.0, "period")?);
    let part = Part::new("fixed-window", limit)
        .with("count_rejected", true)
        .with("retry_after", params.throttled_response_retry_after_header);
    Ok(vec![part])
}
