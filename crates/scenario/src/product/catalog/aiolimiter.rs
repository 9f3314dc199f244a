//! aiolimiter, for Python's asyncio.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[],
    defaults: Defaults { key: "global", tells_retry: false, ..Defaults::CALLER },
    rule: "Requests raise a level that drains by `max_rate` in each `time_period`. `acquire()` waits \
        until the request fits under `max_rate`.",
    surprises: &[
        "`max_rate` is also the burst, so the first period passes nearly twice that.",
        "Requests with a small cost overtake a waiting request with a large cost. rlsim keeps the order of arrival.",
    ],
    evidence: Evidence {
        near: &[Agreement {
            mode: "`acquire()` with mixed costs",
            recording: "aiolimiter-costs",
            agreed: 278,
            requests: 600,
        }],
        ..Evidence::recorded("aiolimiter 1.3.0", "the default period and `has_capacity`")
    },
    examples: &[("", "max_rate={count} time_period={seconds}")],
};

settings! {
    pub struct Parameters {
        /// The cost that may pass in a period, as a whole number.
        max_rate: Count<1>,
        /// The length of a period, in seconds. Default: 60.
        time_period: Positive<Seconds> = Positive(DurationIn(Nanos::MINUTE)),
        /// Whether the caller asks `has_capacity()` first, and gives up if it is false. Default:
        /// false.
        has_capacity: bool = false,
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let part = Part::new("token-bucket", Rate::new(params.max_rate.0, params.time_period.0.0));
    Ok(vec![part.with_if(!params.has_capacity, "max_wait", "forever")])
}
