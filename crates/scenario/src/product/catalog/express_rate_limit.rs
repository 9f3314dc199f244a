//! express-rate-limit, for Express.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("skipFailedRequests", "use a `fixed-window` layer with `charge`"),
        ("skipSuccessfulRequests", "use a `fixed-window` layer with `charge`"),
        ("skip", "write the requests to skip in `except`"),
        ("keyGenerator", "name the label that it returns in `key`"),
    ],
    defaults: Defaults { key: "ip", has_status_parameter: true, ..Defaults::MIDDLEWARE },
    rule: "A key's first request opens a window of `windowMs`. The first `limit` requests in it pass.",
    surprises: &["Every key has windows of its own, so a client can send nearly twice the limit \
        around the end of one."],
    evidence: Evidence::recorded(
        "express-rate-limit 8.7.6 with its memory store",
        "the defaults and the key",
    ),
    examples: &[("", "windowMs={millis} limit={count}")],
};

settings! {
    pub struct Parameters {
        /// The length of a window, in milliseconds. Default: 60000.
        window as "windowMs": Positive<Millis> = Positive(DurationIn(Nanos::MINUTE)),
        /// The requests that a key may make in a window. Default: 5.
        limit: Count<1> = Count(5),
        /// The former name of `limit`.
        max: Option<Count<1>>,
        /// The prefix length by which IPv6 addresses are grouped under the default key. Default:
        /// 56.
        subnet as "ipv6Subnet": Count<0, 128> = Count(56),
        /// The status of a rejection. Default: 429.
        status as "statusCode": Status = Count(429),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    if params.max.is_some() {
        refuse_unused(written, &["limit"], "a limiter with `max`")?;
    }
    let is_by_address = written.get("key").is_none() || written_key(written) == Some("ip");
    if !is_by_address {
        refuse_unused(written, &["ipv6Subnet"], "a key other than `ip`")?;
    }
    let Count(limit) = params.max.unwrap_or(params.limit);
    let part = Part::new("fixed-window", Rate::new(limit, params.window.0.0))
        .with("anchor", "first")
        .with("count_rejected", true)
        .with_if(is_by_address, "ip_prefix", format!("32,{}", params.subnet.0))
        .with("status", params.status.0);
    Ok(vec![part])
}
