//! uber-go/ratelimit, for Go.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[],
    defaults: Defaults { key: "global", tells_retry: false, ..Defaults::MIDDLEWARE },
    rule: "`Take()` sleeps until the caller's turn, and never refuses. Turns are evenly spaced, and \
        up to `slack` unused ones are saved.",
    surprises: &[
        "With the default slack, 11 calls pass at once after an idle period. A new limiter passes only one.",
    ],
    evidence: Evidence::recorded("uber-go/ratelimit 0.3.1", "`per`"),
    examples: &[("", "rate={count} per={period}")],
};

settings! {
    pub struct Parameters {
        /// The calls in a period.
        rate: Count<1>,
        /// The length of a period, as given to `Per`. Default: 1s.
        per: Positive<Nanos> = Positive(Nanos::SECOND),
        /// The turns that can be saved, as given to `WithSlack`; 0 is `WithoutSlack`. Default: 10.
        slack: Count<0, 1_000_000_000> = Count(10),
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let part = Part::bucket(Rate::new(params.rate.0, params.per.0), params.slack.0 + 1)
        .with_if(params.slack.0 > 0, "initial", 1)
        .with("max_wait", "forever");
    Ok(vec![part])
}
