//! Traefik's `rateLimit` middleware.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        (
            "sourceCriterion",
            "name the header's label or `host` in `key`; for `ipStrategy`, use `ip_prefix` and the log's `trusted_proxies`",
        ),
        ("redis", "give the layer a `store`"),
        ("amount", "for `inFlightReq`, use a `concurrency` layer with `key = \"host\"`"),
    ],
    defaults: Defaults { key: "ip", key_fallback: Some("global"), ..Defaults::MIDDLEWARE },
    rule: "A bucket of `burst` tokens gains `average` in each `period`, steadily. A request waits \
        for its token if that takes at most half the time between two tokens, and at most 500 ms. \
        Each router has its own buckets, so write a layer for each.",
    surprises: &[
        "A key is forgotten after a short pause, and then has its whole burst again. The pause is 1 \
        to 2 s at a request a second or more, and else about the time between two tokens.",
        "The default `burst` of 1 rejects the second of two requests that arrive together.",
        "All requests that lack the key share one bucket.",
    ],
    evidence: Evidence::recorded("Traefik 3.7.1, on a real clock", "the bound of 65,536 keys"),
    examples: &[
        ("", "average={count} period={period}"),
        ("with a full burst", "average={count} period={period} burst={count}"),
    ],
};

/// How many keys the middleware remembers.
const MAX_KEYS: u64 = 65_536;

settings! {
    pub struct Parameters {
        /// The requests in a period. Traefik's default, 0, is no limit, and is refused here.
        average: Count = Count(0),
        /// The length of a period; a number means seconds. Default: 1s.
        period: Positive<Seconds> = Positive(DurationIn(Nanos::SECOND)),
        /// The most requests that pass at once. Default: 1.
        burst: Count = Count(1),
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let (average, period) = (params.average.0, params.period.0.0);
    demand(average > 0, "average", "at least 1: with its default of 0, Traefik limits nothing")?;
    let per_second = u128::from(average) * u128::from(Nanos::SECOND.0) / u128::from(period.0);
    let (max_wait, expire) = match per_second {
        0 => (Nanos::millis(500), Nanos::seconds(1 + period.0 / average / Nanos::SECOND.0)),
        _ => (Nanos::saturating(u128::from(Nanos::SECOND.0) / (2 * per_second)), Nanos::seconds(2)),
    };
    let part = Part::bucket(Rate::new(average, period), params.burst.0.max(1))
        .with("max_wait", max_wait)
        .with("expire", expire)
        .with("resolution", Nanos::SECOND)
        .with("max_keys", MAX_KEYS);
    Ok(vec![part])
}
