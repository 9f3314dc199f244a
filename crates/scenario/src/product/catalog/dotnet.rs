//! .NET's `System.Threading.RateLimiting`, which ASP.NET Core uses.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[],
    defaults: Defaults {
        status: 503,
        tells_retry: false,
        has_status_parameter: true,
        ..Defaults::CALLER
    },
    rule: "A key's limiter is made at its first request, and its windows, segments and refills run \
        from then. A request that finds no permit joins the queue if `QueueLimit` has room. With \
        `AutoReplenishment = false`, rlsim calls `TryReplenish()` every millisecond, which fills \
        the bucket steadily.",
    surprises: &[
        "ASP.NET Core rejects with 503, not 429.",
        "Without `AutoReplenishment`, a full bucket does not note the time. Its first refill after \
        an idle period covers that whole period, so nearly twice `TokenLimit` can pass at once.",
        "A `PartitionedRateLimiter`, as in ASP.NET Core, replenishes only every 100 ms and drops a \
        limiter that has been full for 10 s. `AutoReplenishment = false` comes closest to that.",
    ],
    evidence: Evidence {
        near: &[
            Agreement {
                mode: "a partitioned `FixedWindow`",
                recording: "dotnet-partitioned-fixed",
                agreed: 564,
                requests: 600,
            },
            Agreement {
                mode: "a partitioned `SlidingWindow`",
                recording: "dotnet-partitioned-sliding",
                agreed: 569,
                requests: 600,
            },
            Agreement {
                mode: "a partitioned `TokenBucket`",
                recording: "dotnet-partitioned-token",
                agreed: 561,
                requests: 600,
            },
        ],
        ..Evidence::recorded(
            "System.Threading.RateLimiting 10.0.0 without `AutoReplenishment`",
            "the defaults, the status, `AutoReplenishment`, `Concurrency`, and queues except in the fixed window",
        )
    },
    examples: &[
        ("FixedWindow", "limiter=FixedWindow PermitLimit={count} Window={period}"),
        (
            "SlidingWindow",
            "limiter=SlidingWindow PermitLimit={count} Window={period} SegmentsPerWindow=4",
        ),
        (
            "TokenBucket",
            "limiter=TokenBucket TokenLimit={count} TokensPerPeriod={count} ReplenishmentPeriod={period}",
        ),
    ],
};

choice! {
    enum Limiter {
        Fixed = "FixedWindow",
        Sliding = "SlidingWindow",
        Bucket = "TokenBucket",
        Concurrency = "Concurrency",
    }
}

choice! {
    enum Order {
        OldestFirst = "OldestFirst",
        NewestFirst = "NewestFirst",
    }
}

settings! {
    pub struct Parameters {
        /// `FixedWindow`, `SlidingWindow`, `TokenBucket` or `Concurrency`.
        limiter: Limiter,
        /// The permits of a window, or the requests in flight.
        permits as "PermitLimit": Option<Count<1>>,
        /// The length of a window.
        window as "Window": Option<Positive<Nanos>>,
        /// The segments into which the sliding window is cut.
        segments as "SegmentsPerWindow": Option<Count<1, 1_000_000>>,
        /// The most tokens that the bucket holds.
        capacity as "TokenLimit": Option<Count<1>>,
        /// The tokens that the bucket gains in a period.
        tokens as "TokensPerPeriod": Option<Count<1>>,
        /// The length of that period.
        period as "ReplenishmentPeriod": Option<Positive<Nanos>>,
        /// The permits that may wait. Default: 0.
        queue as "QueueLimit": Count = Count(0),
        /// Only `OldestFirst`, the default, is modelled.
        order as "QueueProcessingOrder": Order = Order::OldestFirst,
        /// Whether the limiter has its own timer. Default: true.
        has_timer as "AutoReplenishment": bool = true,
        /// The status of a rejection. Default: 503.
        status as "RejectionStatusCode": Status = Count(503),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let Count(queue) = params.queue;
    demand(
        queue == 0 || params.order == Order::OldestFirst,
        "QueueProcessingOrder",
        "`OldestFirst`, since `NewestFirst` is not modelled",
    )?;
    let unused = |keys: &[&'static str]| refuse_unused(written, keys, params.limiter);
    if params.limiter != Limiter::Bucket {
        unused(&["TokenLimit", "TokensPerPeriod", "ReplenishmentPeriod"])?;
    }
    if params.limiter != Limiter::Sliding {
        unused(&["SegmentsPerWindow"])?;
    }
    let permits = || required(params.permits, "PermitLimit").map(|it| it.0);
    let window = || Ok::<_, Error>(Rate::new(permits()?, required(params.window, "Window")?.0));
    let queued = |part: Part| part.with_if(queue > 0, "max_queued", queue);
    let waiting = |part: Part| queued(part.with_if(queue > 0, "max_wait", "forever"));
    let part = match params.limiter {
        Limiter::Fixed => waiting(Part::new("fixed-window", window()?).with("anchor", "created")),
        Limiter::Sliding => {
            let Count(segments) = required(params.segments, "SegmentsPerWindow")?;
            let part = Part::new("sliding-buckets", window()?).with("buckets", segments);
            waiting(part.with("anchor", "created"))
        }
        Limiter::Bucket => {
            unused(&["PermitLimit", "Window"])?;
            let Count(capacity) = required(params.capacity, "TokenLimit")?;
            let Count(tokens) = required(params.tokens, "TokensPerPeriod")?;
            let rate = Rate::new(tokens, required(params.period, "ReplenishmentPeriod")?.0);
            let bucket = Part::bucket(rate, capacity);
            match params.has_timer {
                true => waiting(bucket.with("refill", "tick").with("ticks_from", "created")),
                false => queued(Part::new("dotnet-bucket", rate).with("burst", capacity)),
            }
        }
        Limiter::Concurrency => {
            unused(&["Window", "AutoReplenishment"])?;
            Part::new("concurrency", permits()?).with_if(queue > 0, "queue", queue)
        }
    };
    Ok(vec![part.with("status", params.status.0)])
}
