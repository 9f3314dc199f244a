//! envoyproxy/ratelimit, the service behind Envoy's global rate limit.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("descriptors", "write a layer for each, with `key` and `match`"),
        ("value", "write it in `match`"),
        ("replaces", "write what the other limit matches in `except`"),
        ("share_threshold", "use `key = \"global\"` with `match`"),
        ("unlimited", "write those requests in `except`"),
        ("failure_mode_deny", "set `on_failure = \"closed\"` in the layer's store"),
    ],
    defaults: Defaults {
        key_words: &[("remote_address", "ip")],
        tells_retry: false,
        ..Defaults::CALLER
    },
    rule: "Every request raises the count of each limit that it matches, in clock-aligned windows. It \
        is rejected if any count is then above its limit. Consecutive layers of this type stand for \
        the descriptors of one call.",
    surprises: &[
        "A request that one limit rejects still uses up all the others.",
        "A month is 30 days and a year 365, counted from 1970.",
    ],
    evidence: Evidence::read("the service's source of July 2026"),
    examples: &[("", "unit={unit} requests_per_unit={count}")],
};

choice! {
    enum Unit {
        Second = "second",
        Minute = "minute",
        Hour = "hour",
        Day = "day",
        Week = "week",
        Month = "month",
        Year = "year",
    }
}

settings! {
    pub struct Parameters {
        /// `second`, `minute`, `hour`, `day`, `week`, `month` or `year`.
        unit: Unit,
        /// The requests that a key may make in a unit.
        requests_per_unit: Count<1>,
        /// Whether rejections are only counted. Default: false.
        shadow_mode: bool = false,
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let period = match params.unit {
        Unit::Second => Nanos::SECOND,
        Unit::Minute => Nanos::MINUTE,
        Unit::Hour => Nanos::HOUR,
        Unit::Day => Nanos::DAY,
        Unit::Week => Nanos::DAY * 7,
        Unit::Month => Nanos::DAY * 30,
        Unit::Year => Nanos::DAY * 365,
    };
    let part = Part::new("fixed-window", Rate::new(params.requests_per_unit.0, period))
        .with("count_rejected", true)
        .with_if(params.shadow_mode, "shadow", true)
        .with("group", "envoy-ratelimit")
        .with("group_charge", "each");
    Ok(vec![part.shared_if(true)])
}
