//! Sliding log: the cost allowed in `(now - period, now]`, plus `cost`, is at most the limit.

use crate::limiter::prelude::*;
use crate::limiter::window::{self, ChargeLog, Edge, WindowCounter, window_options};

pub const ALGORITHM: Algorithm = Algorithm::window("sliding-log", Options::KEYS);

window_options! {
    /// `closed` still counts a request that is exactly one period old. Default: `open`.
    pub edge: Edge = Edge::Open,
}

impl AlgorithmOptions for Options {
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let lifetime = context.limit.period() + self.edge.extension();
        let spare = SPARE_ENTRIES + context.zone.max_count.saturating_sub(context.limit.floor());
        window::build(SlidingLog { options: *self, lifetime, spare }, self.overflow(), context)
    }
}

/// A log that counts rejections keeps this many entries beyond the limit, and merges older ones.
/// Merging can change a decision only after the limit has risen by as many.
const SPARE_ENTRIES: u64 = 4096;

#[derive(Clone, Debug)]
struct SlidingLog {
    options: Options,
    /// How long a charge counts.
    lifetime: Nanos,
    /// The entries that it keeps beyond its own limit, which may not be the highest of its zone.
    spare: u64,
}

impl WindowCounter for SlidingLog {
    type State = ChargeLog;

    #[inline]
    fn advance(&self, log: &mut ChargeLog, now: Nanos) {
        log.advance(now);
    }

    #[inline]
    fn used(&self, log: &ChargeLog, now: Nanos) -> u64 {
        log.used(now)
    }

    #[inline]
    fn add(&self, log: &mut ChargeLog, now: Nanos, cost: u64, limit: u64) {
        log.add(cost, now + self.lifetime);
        if self.options.count_rejected && log.entries() > limit + self.spare {
            log.merge_oldest();
        }
    }

    fn position(&self, _log: &ChargeLog, now: Nanos) -> u64 {
        (now + self.lifetime).0
    }

    fn amend(&self, log: &mut ChargeLog, expiry: u64, change: i64) {
        log.amend(Nanos(expiry), change);
    }

    fn falls_to(&self, log: &ChargeLog, max: u64) -> Nanos {
        log.falls_to(max)
    }

    fn snapshot(&self, log: &ChargeLog, now: Nanos, limit: u64) -> Snapshot {
        let start = now + self.options.edge.extension() - self.lifetime;
        let oldest = log.next_expiry(now).map(|expiry| expiry - self.lifetime);
        Snapshot::Log { start, oldest, used: log.used(now), limit }
    }

    fn compact(&self, log: &mut ChargeLog) {
        log.compact(self.lifetime);
    }

    fn max_entries(&self, limit: u64) -> u64 {
        limit + if self.options.count_rejected { self.spare } else { 0 }
    }

    /// A time for each unit of cost.
    fn bytes(&self, log: &ChargeLog) -> u64 {
        log.total_cost().saturating_mul(8)
    }

    fn edge(&self) -> Edge {
        self.options.edge
    }

    fn counts_rejected(&self) -> bool {
        self.options.count_rejected
    }
}
