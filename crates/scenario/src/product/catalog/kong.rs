//! Kong's `rate-limiting` plugin.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("month", "calendar months are not simulated; a `fixed-window` layer can count 30 days"),
        ("year", "calendar years are not simulated; a `fixed-window` layer can count 365 days"),
        ("header_name", "name the header's label in `key`"),
        (
            "path",
            "write a layer with `key = \"global\"` and `match.path`, and another for the rest",
        ),
        ("sync_rate", "give the layer a `store` and `sync`"),
        ("fault_tolerant", "set `on_failure` in the layer's store"),
    ],
    defaults: Defaults {
        key: "user|ip",
        key_fallback: Some("ip"),
        has_status_parameter: true,
        ..Defaults::MIDDLEWARE
    },
    rule: "Each limit counts in windows aligned to the UTC clock. A request is rejected if any window is \
        full, and then counts in none.",
    surprises: &[
        "With the default `policy`, each node counts alone.",
        "A request that lacks the key is counted by its address.",
    ],
    evidence: Evidence::read("the plugin's source, as developed for Kong 3.10"),
    examples: &[("", "{unit}={count}")],
};

choice! {
    enum LimitBy {
        Consumer = "consumer",
        Ip = "ip",
        Service = "service",
        Credential = "credential",
        Header = "header",
    }
}

choice! {
    enum Policy {
        Local = "local",
        Cluster = "cluster",
        Redis = "redis",
    }
}

settings! {
    pub struct Parameters {
        /// The requests that a key may make in a second.
        second: Option<Count<1>>,
        /// The requests that a key may make in a minute.
        minute: Option<Count<1>>,
        /// The requests that a key may make in an hour.
        hour: Option<Count<1>>,
        /// The requests that a key may make in a day.
        day: Option<Count<1>>,
        /// `consumer` (the default, which is the label `user`), `ip` or `service`. For `credential`
        /// or `header`, also name the label in `key`.
        limit_by: LimitBy = LimitBy::Consumer,
        /// Where the counts are: `local` (the default), `cluster` or `redis`.
        policy: Policy = Policy::Local,
        /// The status of a rejection. Default: 429.
        error_code: Status = Count(429),
        /// Whether Retry-After is left out. Default: false.
        hide_client_headers: bool = false,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let key = match params.limit_by {
        LimitBy::Consumer => None,
        LimitBy::Ip => Some("ip"),
        LimitBy::Service => Some("global"),
        LimitBy::Credential | LimitBy::Header => {
            required(written.get("key"), "key").map(|_| None)?
        }
    };
    if key.is_some() {
        refuse_unused(written, &["key"], format_args!("`limit_by = \"{}\"`", params.limit_by))?;
    }
    let limits = [
        ("second", params.second, Nanos::SECOND),
        ("minute", params.minute, Nanos::MINUTE),
        ("hour", params.hour, Nanos::HOUR),
        ("day", params.day, Nanos::DAY),
    ];
    let window = |(name, count, period): (&str, Option<Count<1>>, Nanos)| {
        let part = Part::new("fixed-window", Rate::new(count?.0, period))
            .with_some("key", key)
            .with("status", params.error_code.0)
            .with_if(params.hide_client_headers, "retry_after", false)
            .shared_if(params.policy != Policy::Local);
        Some(part.named(name).grouped(GroupCharge::AllOrNone))
    };
    let parts = Vec::from_iter(limits.into_iter().filter_map(window));
    if parts.is_empty() {
        return Err(Error::new("kong needs one of `second`, `minute`, `hour` and `day`"));
    }
    Ok(parts)
}
