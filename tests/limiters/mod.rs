//! The algorithms and the worst-case search, through the limiter's own interface.

mod edges;
mod model;
mod properties;
mod settling;
mod sharing;
mod snapshots;
mod timelines;
mod window_model;
mod worst_case;

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable};
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::limiter::{ALGORITHMS, Algorithm, KeyedLimiter, LimiterConfig};

fn table(spec: &str) -> ConfigTable {
    settings::spec(&SourceSpan::of("spec", spec)).unwrap()
}

fn limit(spec: &str) -> Rate {
    table(spec).read("limit").unwrap()
}

fn algorithm(spec: &str) -> &'static Algorithm {
    let name: String = table(spec).read("type").unwrap();
    ALGORITHMS.iter().find(|algorithm| algorithm.name == name).unwrap()
}

/// The limiter of a SPEC, in which `epoch` may give the Unix time at which the run starts.
fn try_build(spec: &str) -> Result<Box<dyn KeyedLimiter>> {
    let epoch = table(spec).read_or("epoch", Some(Nanos::ZERO))?;
    config(spec)?.build(epoch)
}

fn config(spec: &str) -> Result<LimiterConfig> {
    LimiterConfig::read(algorithm(spec), &table(spec))
}

fn build(spec: &str) -> Box<dyn KeyedLimiter> {
    try_build(spec).unwrap_or_else(|error| panic!("{error}"))
}

/// The most cost that leaves in one half-open span.
fn peak(departures: &[(Nanos, u64)], span: Nanos) -> u64 {
    let within = |from: Nanos| {
        let inside = departures.iter().filter(|(at, _)| (from..from + span).contains(at));
        inside.map(|(_, cost)| cost).sum()
    };
    departures.iter().map(|&(from, _)| within(from)).max().unwrap_or(0)
}

/// Every algorithm with every option. `#` stands for a unit of time.
const VARIANTS: &[&str] = &[
    "fixed-window",
    "fixed-window edge=closed",
    "fixed-window count_rejected=true",
    "fixed-window anchor=first",
    "fixed-window anchor=first edge=closed count_rejected=true",
    "fixed-window anchor=first resolution=3#",
    "fixed-window anchor=created",
    "fixed-window anchor=created count_rejected=true expire=15#",
    "fixed-window expire=3#",
    "fixed-window max_wait=9#",
    "fixed-window anchor=first edge=closed max_wait=9#",
    "fixed-window anchor=created max_wait=12# max_queued=3",
    "sliding-log",
    "sliding-log edge=closed",
    "sliding-log count_rejected=true",
    "sliding-log expire=3# expire_from=charge",
    "sliding-log max_wait=9#",
    "sliding-log count_rejected=true max_wait=12# max_queued=2",
    "sliding-counter",
    "sliding-counter anchor=first",
    "sliding-counter anchor=first count_rejected=true expire=12#",
    "sliding-counter anchor=created",
    "sliding-counter max_wait=9#",
    "sliding-counter count_rejected=true max_wait=12# max_queued=3",
    "sliding-buckets",
    "sliding-buckets buckets=1",
    "sliding-buckets buckets=3",
    "sliding-buckets buckets=3 anchor=first",
    "sliding-buckets buckets=2 anchor=created count_rejected=true",
    "sliding-buckets buckets=3 max_wait=9#",
    "sliding-buckets buckets=2 max_wait=12# max_queued=2",
    "token-bucket",
    "token-bucket burst=1",
    "token-bucket burst=4 initial=empty",
    "token-bucket burst=2 max_wait=5#",
    "token-bucket burst=3 refill=whole",
    "token-bucket burst=2 refill=whole max_wait=5#",
    "token-bucket refill=tick",
    "token-bucket burst=5 refill=tick initial=empty",
    "token-bucket burst=1 refill=tick max_wait=7#",
    "token-bucket burst=3 refill=tick ticks_from=created",
    "token-bucket refill=tick ticks_from=created expire=15# expire_from=charge",
    "token-bucket burst=4 refill=tick initial=1",
    "token-bucket burst=3 initial=0",
    "token-bucket burst=4 initial=1 max_wait=5#",
    "token-bucket burst=2 max_wait=12# max_queued=2",
    "token-bucket burst=2 max_wait=9# oversize=true",
    "token-bucket burst=2 refill=tick max_wait=9# oversize=true",
    "token-bucket burst=4 expire=3#",
    "token-bucket burst=4 max_wait=1# expire=4# resolution=2#",
    "gcra burst=3",
    "gcra max_wait=3#",
    "leaky-bucket",
    "leaky-bucket queue=0",
    "leaky-bucket queue=3 mode=meter",
    "nginx",
    "nginx burst=3",
    "nginx burst=3 nodelay=true",
    "nginx burst=4 delay=2",
    "guava",
    "guava max_wait=5#",
    "guava warmup=0",
    "guava warmup=16#",
    "guava warmup=16# max_wait=9#",
];

/// Whether `spec` names an algorithm that counts over a window.
fn is_window(spec: &str) -> bool {
    spec.contains("fixed-window") || spec.contains("sliding-")
}

/// Whether `spec` names a window on which attempts wait. Its quota counts only those that need not.
fn is_waiting_window(spec: &str) -> bool {
    is_window(spec) && spec.contains("max_wait")
}

/// Whether the keys of `spec` count time from their first attempt, for as long as they live.
fn keeps_phase(spec: &str) -> bool {
    ["=created", "initial=0", "initial=1"].iter().any(|option| spec.contains(option))
}

/// Whether `split` and `adapt` work with `spec`.
fn is_adjustable(spec: &str) -> bool {
    algorithm(spec).adjustable && (is_window(spec) || !keeps_phase(spec))
}
