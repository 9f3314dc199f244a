//! The throttles of Django REST framework.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("NUM_PROXIES", "name your proxies in the log's `trusted_proxies`"),
        ("scope", "write a layer for each scope, with its views in `match`"),
    ],
    defaults: Defaults { key: "user|ip", ..Defaults::MIDDLEWARE },
    rule: "Each throttle keeps the times of the requests that it allowed, and allows another if \
        fewer than its count lie in the last period. Every throttle checks every request.",
    surprises: &[
        "A throttle counts a request that another one rejects, so a client that runs into the \
        short limit also uses up the long one.",
        "The default key is that of `UserRateThrottle`. For `AnonRateThrottle`, write \
        `key = \"ip\"` and `match.user = \"\"`.",
    ],
    evidence: Evidence::recorded("Django REST framework 3.18.3", "the key"),
    examples: &[("", "rate={count}/{unit}")],
};

settings! {
    pub struct Parameters {
        /// A count per sec, min, hour or day, such as "100/min". A list stands for several
        /// throttles.
        rate: OneOrMany<Positive<Rate>>,
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    required(params.rate.0.first(), "rate")?;
    let throttle = |(&Positive(rate), number): (&Positive<Rate>, u32)| {
        let has_unit =
            [Nanos::SECOND, Nanos::MINUTE, Nanos::HOUR, Nanos::DAY].contains(&rate.period());
        demand(has_unit && rate.is_whole(), "rate", "a whole count per sec, min, hour or day")?;
        Ok(Part::new("sliding-log", rate).named(number).grouped(GroupCharge::Each))
    };
    params.rate.0.iter().zip(1..).map(throttle).collect()
}
