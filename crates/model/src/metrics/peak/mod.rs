//! The most cost that one key has in any span, measured apart from the algorithm.

mod trailing;

use std::collections::BTreeMap;

use trailing::Trailing;

use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos};

/// How many neighbouring keys share an upper bound of their sums.
const BLOCK: u32 = 128;

/// A span to measure peaks in besides the limit's period.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PeakSpan {
    /// Its length.
    pub length: Nanos,
    /// Its column, which spells the length as the scenario did: `peak_90s`.
    pub column: String,
}

impl PeakSpan {
    /// The span of `length`, which was written as `text`.
    pub fn new(length: Nanos, text: &str) -> Self {
        Self { length, column: format!("peak_{}", text.replace(char::is_whitespace, "")) }
    }
}

/// A peak and when it was first reached.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct PeakStats {
    /// The length of the span.
    pub span: Nanos,
    /// The most cost of one key in any such span.
    pub cost: u64,
    /// The instant of the last departure in the first span that held so much.
    pub reached: Nanos,
    /// Whether `cost` is an estimate, which is at most 1% below the true peak.
    pub is_estimate: bool,
}

/// The peak of the busiest key, in the run and in the current step.
#[derive(Debug)]
pub(super) struct Peak {
    trailing: Trailing,
    found: PeakStats,
    step_record: u64,
    /// For each block of keys, a bound that no sum in it exceeds.
    bounds: Dense<u64>,
}

impl Peak {
    pub fn new(span: Nanos, last_instant: Nanos) -> Self {
        Self {
            trailing: Trailing::new(span, last_instant),
            found: PeakStats { span, ..PeakStats::default() },
            step_record: 0,
            bounds: Dense::default(),
        }
    }

    #[inline(always)]
    pub fn note(&mut self, now: Nanos, key: u32, cost: Cost) {
        let unsettled = self.trailing.add(now, key, cost, |_| self.found.cost);
        let bound = self.bounds.at(key / BLOCK);
        *bound = unsettled.max(*bound);
        if unsettled > self.step_record {
            let sum = self.trailing.settle(now, key);
            self.step_record = self.step_record.max(sum);
            if sum > self.found.cost {
                (self.found.cost, self.found.reached) = (sum, now);
            }
        }
    }

    /// Fetches the sum of `key` into the processor's cache.
    #[inline]
    pub fn prefetch(&self, key: u32) {
        self.trailing.sums.prefetch(key);
    }

    /// The record of the step that ends `now`. The next starts from the most that any key has left.
    pub fn close_step(&mut self, now: Nanos) -> u64 {
        self.trailing.settle(now, 0);
        let blocks = self.trailing.sums.changed().chunks(BLOCK as usize);
        let mut most = 0;
        for (bound, sums) in self.bounds.changed().iter_mut().zip(blocks) {
            if *bound > most {
                *bound = sums.iter().copied().max().unwrap_or(0);
                most = most.max(*bound);
            }
        }
        std::mem::replace(&mut self.step_record, most)
    }

    pub fn found(&self) -> PeakStats {
        PeakStats { is_estimate: self.trailing.is_estimate, ..self.found }
    }
}

/// The peak of every key.
#[derive(Debug)]
pub(super) struct PeakByKey {
    trailing: Trailing,
    records: Dense<u64>,
}

impl PeakByKey {
    pub fn new(span: Nanos, last_instant: Nanos) -> Self {
        Self { trailing: Trailing::new(span, last_instant), records: Dense::default() }
    }

    #[inline(always)]
    pub fn note(&mut self, attempts: impl Iterator<Item = (Nanos, u32, Cost)> + Clone) {
        for (_, key, _) in attempts.clone() {
            self.trailing.sums.prefetch(key);
            self.records.prefetch(key);
        }
        // Most keys come seldom and have a record of one request, which a stale sum would seem to
        // beat. Expiring first keeps that rare.
        if let Some((now, key, _)) = attempts.clone().next() {
            self.trailing.settle(now, key);
        }
        for (now, key, cost) in attempts {
            let mut sum = self.trailing.add(now, key, cost, |key| self.records.get(key));
            let record = self.records.at(key);
            if sum > cost.count().max(*record) {
                sum = self.trailing.settle(now, key);
            }
            *record = sum.max(*record);
        }
    }

    pub fn of(&self, key: u32) -> u64 {
        self.records.get(key)
    }

    /// Whether the peaks are estimates, each at most 1% below the true one.
    pub fn is_estimate(&self) -> bool {
        self.trailing.is_estimate
    }

    /// Each peak that occurs, rising, with how many keys have it.
    pub fn distribution(&self) -> Vec<(u64, u64)> {
        let mut keys = BTreeMap::new();
        for (_, &peak) in self.records.iter().filter(|(_, peak)| **peak > 0) {
            *keys.entry(peak).or_default() += 1;
        }
        keys.into_iter().collect()
    }
}

#[cfg(test)]
mod tests;
