//! Bucket4j, for Java.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[(
        "refillIntervallyAlignedWithAdaptiveInitialTokens",
        "use `refillIntervallyAligned` with `initialTokens`",
    )],
    defaults: Defaults::CALLER,
    rule: "A key's bucket is made at its first request, and holds up to `capacity` tokens. With \
        several bandwidths, a request needs the tokens of all, and a rejection takes none.",
    surprises: &[
        "A full bucket and its refill add up: a `capacity` of 100 with 100 a minute passes \
        about 200 in the first minute.",
    ],
    evidence: Evidence::recorded(
        "Bucket4j 8.19.0",
        "`initialTokens`, and `maxWait` except on one greedy bandwidth",
    ),
    examples: &[("", "capacity={count} refillGreedy={rate}")],
};

settings! {
    pub struct Parameters {
        /// The most tokens that a bucket holds. A list stands for several bandwidths.
        capacity: OneOrMany<Count<1>>,
        /// For each bandwidth, tokens per period that come back steadily, such as "100/m".
        greedy as "refillGreedy": OneOrMany<Positive<Rate>>,
        /// Or tokens that arrive all at once, after each whole period since the bucket was made.
        intervally as "refillIntervally": OneOrMany<Positive<Rate>>,
        /// Or tokens that arrive all at once, at each multiple of the period on the clock.
        aligned as "refillIntervallyAligned": OneOrMany<Positive<Rate>>,
        /// For each bandwidth, the tokens of a new bucket. Default: its capacity.
        initial as "initialTokens": OneOrMany<Count>,
        /// How long a blocking `tryConsume` may wait. Default: 0.
        max_wait as "maxWait": Option<Nanos>,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    const REFILLS: [&str; 3] = ["refillGreedy", "refillIntervally", "refillIntervallyAligned"];
    let (OneOrMany(capacities), OneOrMany(initial)) = (params.capacity, params.initial);
    required(capacities.first(), "capacity")?;
    let refills = [params.greedy.0, params.intervally.0, params.aligned.0];
    let kind = required(refills.iter().position(|rates| !rates.is_empty()), REFILLS[0])?;
    refuse_unused(
        written,
        &REFILLS[kind + 1..],
        format_args!("a bucket with `{}`", REFILLS[kind]),
    )?;
    let one_each = "one value for each `capacity`";
    demand(refills[kind].len() == capacities.len(), REFILLS[kind], one_each)?;
    demand([0, capacities.len()].contains(&initial.len()), "initialTokens", one_each)?;
    let bandwidth = |at: usize| {
        let (Positive(rate), Count(capacity)) = (refills[kind][at], capacities[at]);
        let initial = initial.get(at).map(|it| it.0);
        demand(rate.is_whole(), REFILLS[kind], "a whole count per period")?;
        demand(initial <= Some(capacity), "initialTokens", "at most the `capacity`")?;
        Ok(Part::bucket(rate, capacity)
            .with_if(kind > 0, "refill", "tick")
            .with_if(kind == 1, "ticks_from", "created")
            .with_some("initial", initial)
            .with_some("max_wait", params.max_wait)
            .named(at + 1)
            .grouped(GroupCharge::AllOrNone))
    };
    (0..capacities.len()).map(bandwidth).collect()
}
