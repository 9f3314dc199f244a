//! The most cost that one key has in any span, measured apart from the algorithm.

mod buffer;
mod trailing;

use std::collections::BTreeMap;

use buffer::Buffer;
use trailing::{Entry, Records, Sum, Trailing};

use crate::attempt::Attempt;
use rlsim_base::dense::Dense;
use rlsim_base::hint::unlikely;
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

/// The peak of the busiest key, in the run and in each step.
#[derive(Debug)]
pub(super) struct Peak(Buffer<BusiestKey>);

#[derive(Debug, Default)]
struct BusiestKey {
    found: PeakStats,
    /// The highest sum in each step that has ended, and in the current one.
    step_records: Vec<u64>,
    step_record: u64,
    /// For each block of keys, a bound that no sum in it exceeds.
    bounds: Dense<u64>,
}

impl Records for BusiestKey {
    #[inline(always)]
    fn note(&mut self, entry: Entry, sum: Sum<'_>) {
        let bound = self.bounds.at(entry.key / BLOCK);
        *bound = sum.upper_bound.max(*bound);
        let sum = sum.beyond(self.step_record, entry);
        if unlikely(sum > self.step_record) {
            self.step_record = sum;
            if sum > self.found.cost {
                (self.found.cost, self.found.reached) = (sum, entry.time);
            }
        }
    }

    /// The next step starts from the most that any key has left.
    fn close_step(&mut self, sums: &[u64], live: Option<&[Entry]>) {
        let most = match live.filter(|live| live.len() <= sums.len() / 32) {
            Some(few) => few.iter().map(|entry| sums[entry.key as usize]).max().unwrap_or(0),
            None => self.highest(sums),
        };
        self.step_records.push(std::mem::replace(&mut self.step_record, most));
    }

    fn peak(&self, _key: u32) -> u64 {
        self.found.cost
    }
}

impl BusiestKey {
    /// The highest of `sums`. It tightens the bounds of the blocks that it has to read.
    fn highest(&mut self, sums: &[u64]) -> u64 {
        let mut most = 0;
        for (bound, sums) in self.bounds.as_mut_slice().iter_mut().zip(sums.chunks(BLOCK as usize))
        {
            if *bound > most {
                // The union of the bits is a bound that is much quicker to find than the maximum.
                *bound = sums.iter().fold(0, |union, sum| union | sum);
                if *bound > most.max(1) {
                    *bound = sums.iter().copied().max().unwrap_or(0);
                }
                most = most.max(*bound);
            }
        }
        most
    }
}

impl Peak {
    pub fn new(span: Nanos, last_instant: Nanos) -> Self {
        let found = PeakStats { span, ..PeakStats::default() };
        let records = BusiestKey { found, ..BusiestKey::default() };
        Self(Buffer::new(Trailing::new(span, last_instant, records)))
    }

    /// Lets idle cores do most of the work, which takes a megabyte more.
    pub fn use_other_cores(&mut self) {
        self.0.use_other_cores();
    }

    #[inline(always)]
    pub fn note(&mut self, time: Nanos, key: u32, cost: Cost) {
        self.0.add(Entry { time, key, cost });
    }

    /// Notes each of `attempts` that has a key, when the clock shows `now`.
    #[inline(always)]
    pub fn note_each(&mut self, attempts: &[Attempt], now: Nanos) {
        self.0.add_each(attempts, now, Attempt::has_key);
    }

    /// A step of the timeline ends `now`.
    pub fn close_step(&mut self, now: Nanos) {
        self.0.close_step(now);
    }

    /// The highest sum in each step that has ended.
    pub fn by_step(&mut self) -> Vec<u64> {
        self.0.read(|sums| sums.records.step_records.clone())
    }

    pub fn found(&mut self) -> PeakStats {
        self.0.read(|sums| PeakStats { is_estimate: sums.is_estimate, ..sums.records.found })
    }
}

/// The peak of every key.
#[derive(Debug)]
pub(super) struct PeakByKey(Buffer<Dense<u64>>);

impl Records for Dense<u64> {
    #[inline(always)]
    fn note(&mut self, entry: Entry, sum: Sum<'_>) {
        let record = self.at(entry.key);
        let floor = entry.cost.count().max(*record);
        *record = sum.beyond(floor, entry).max(floor);
    }

    #[inline(always)]
    fn prefetch(&self, key: u32) {
        Dense::prefetch(self, key);
    }

    fn peak(&self, key: u32) -> u64 {
        self.get(key)
    }
}

impl PeakByKey {
    pub fn new(span: Nanos, last_instant: Nanos) -> Self {
        Self(Buffer::new(Trailing::new(span, last_instant, Dense::default())))
    }

    #[inline(always)]
    pub fn note(&mut self, time: Nanos, key: u32, cost: Cost) {
        self.0.add(Entry { time, key, cost });
    }

    /// Notes each of `attempts` that has a key and matches its layer, when the clock shows `now`.
    #[inline(never)]
    pub fn note_each(&mut self, attempts: &[Attempt], now: Nanos) {
        self.0.add_each(attempts, now, |it| it.has_key() & it.matches);
    }

    pub fn of(&mut self, key: u32) -> u64 {
        self.0.read(|sums| sums.records.get(key))
    }

    /// Whether the peaks are estimates, each at most 1% below the true one.
    pub fn is_estimate(&mut self) -> bool {
        self.0.read(|sums| sums.is_estimate)
    }

    /// Each peak that occurs, rising, with how many keys have it.
    pub fn distribution(&mut self) -> Vec<(u64, u64)> {
        let mut keys = BTreeMap::new();
        self.0.read(|sums| {
            for (_, &peak) in sums.records.iter().filter(|(_, peak)| **peak > 0) {
                *keys.entry(peak).or_default() += 1;
            }
        });
        keys.into_iter().collect()
    }
}

#[cfg(test)]
mod tests;
