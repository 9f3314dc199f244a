//! rate-limiter-flexible, for Node.js.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("inMemoryBlockOnConsumed", "leave it out to simulate the store's own decisions"),
        ("inMemoryBlockDuration", "leave it out to simulate the store's own decisions"),
        ("insuranceLimiter", "give the layer a `store` with `on_failure = \"local\"`"),
    ],
    defaults: Defaults::CALLER,
    rule: "A key's first request opens a window of `duration`, in which it may consume `points`. A \
        rejected cost is consumed too. The window's first rejection moves its end to \
        `blockDuration` from then.",
    surprises: &[
        "A block that is shorter than the window raises the limit, since the count restarts from zero \
        when the block ends.",
        "`execEvenly` does not space requests evenly. Each waits for its share of what is left of \
        the window, counted from its own arrival.",
    ],
    evidence: Evidence::recorded(
        "`RateLimiterMemory` of rate-limiter-flexible 11.7.1",
        "the defaults",
    ),
    examples: &[("", "points={count} duration={seconds}")],
};

settings! {
    pub struct Parameters {
        /// The cost that a key may consume in a window.
        points: Count<1>,
        /// The length of a window, in seconds.
        duration: Positive<Seconds>,
        /// How long a key is blocked once it is over the limit, in seconds. Default: 0.
        block as "blockDuration": Seconds = DurationIn(Nanos::ZERO),
        /// Whether allowed requests are delayed. Default: false.
        evenly as "execEvenly": bool = false,
        /// With `execEvenly`: a delay shorter than this is replaced by this value times the points
        /// consumed. Default: `duration` divided by `points`.
        min_delay as "execEvenlyMinDelayMs": Option<Millis>,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let (limit, block) = (Rate::new(params.points.0, params.duration.0.0), params.block.0);
    if !params.evenly {
        refuse_unused(written, &["execEvenlyMinDelayMs"], "a limiter without `execEvenly`")?;
    }
    let even_gap =
        Nanos::millis(limit.period().0.div_ceil(Nanos::MILLISECOND.0).div_ceil(limit.floor()));
    let part =
        if params.evenly || block > Nanos::ZERO {
            Part::new("flexible-window", limit)
                .with_if(block > Nanos::ZERO, "block", block)
                .with_if(params.evenly, "min_delay", params.min_delay.map_or(even_gap, |it| it.0))
        } else {
            Part::new("fixed-window", limit).with("anchor", "first").with("count_rejected", true)
        };
    Ok(vec![part])
}
