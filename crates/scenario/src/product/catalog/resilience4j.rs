//! Resilience4j's `RateLimiter`, for Java.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[("drainPermissionsOnResult", "leave it out to simulate the limit alone")],
    defaults: Defaults { key: "global", tells_retry: false, ..Defaults::CALLER },
    rule: "Each `limitRefreshPeriod` brings `limitForPeriod` permits, and unused ones expire. A call \
        may reserve permits of later periods and wait for them, for up to `timeoutDuration`.",
    surprises: &[
        "A caller that is refused first waits out the whole `timeoutDuration`.",
        "A cost above `limitForPeriod` passes if the wait fits into the timeout.",
        "The defaults allow 100 million calls a second.",
    ],
    evidence: Evidence::recorded(
        "`reservePermission` of Resilience4j 2.4.0",
        "the defaults, and the wait of a refused caller",
    ),
    examples: &[("", "limitForPeriod={count} limitRefreshPeriod={period}")],
};

choice! {
    enum Anchor {
        Clock = "clock",
        First = "first",
    }
}

settings! {
    pub struct Parameters {
        /// The permits of a period. Default: 50.
        permits as "limitForPeriod": Count<1> = Count(50),
        /// The length of a period; a number means milliseconds. Default: 500ns.
        period as "limitRefreshPeriod": Positive<Millis> = Positive(DurationIn(Nanos(500))),
        /// How long a call may wait; a number means milliseconds. Default: 5s.
        timeout as "timeoutDuration": Millis = DurationIn(Nanos::seconds(5)),
        /// Where periods start: at multiples of the period on the `clock` (the default), or at the
        /// key's `first` call.
        anchor: Anchor = Anchor::Clock,
    }
}

pub fn expand(params: Parameters, _written: &ConfigTable) -> Result<Vec<Part>> {
    let DurationIn(timeout) = params.timeout;
    let waits = timeout > Nanos::ZERO;
    let part = Part::new("token-bucket", Rate::new(params.permits.0, params.period.0.0))
        .with("refill", "tick")
        .with_if(params.anchor == Anchor::First, "ticks_from", "created")
        .with_if(waits, "max_wait", timeout)
        .with_if(waits, "oversize", true)
        .with_if(waits, "reject_delay", timeout);
    Ok(vec![part])
}
