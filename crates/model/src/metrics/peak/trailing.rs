//! Each key's cost in the trailing span.

use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos};

/// With more entries than this in the span, each key's neighbouring entries are merged.
const MAX_EXACT_ENTRIES: usize = 1 << 21;
/// A merged entry holds at most one in so many of its key's peak, which bounds the error.
const PARTS_OF_A_PEAK: u64 = 100;

#[derive(Clone, Copy, Debug)]
struct Entry {
    expires: Nanos,
    key: u32,
    cost: Cost,
}

/// The sums by key. Entries expire only on request, so a sum is an upper bound until
/// [`Trailing::settle`] is called, and only one that might be a record needs that.
///
/// A merged entry expires with its oldest part, and only one entry of a key can straddle the start
/// of the span. So a settled sum is never too high, and is too low by under 1% of the peak. When
/// entries merge follows from the calls of [`Trailing::add`] alone, never from those that only look.
#[derive(Debug)]
pub struct Trailing {
    span: Nanos,
    /// No sum is read after this instant, so what expires later is not queued.
    last_instant: Nanos,
    /// In order of expiry. Those before `expired` have been taken off the sums.
    queue: Vec<Entry>,
    expired: usize,
    pub sums: Dense<u64>,
    pub max_exact_entries: usize,
    /// Whether any entries were merged.
    pub is_estimate: bool,
}

impl Trailing {
    pub fn new(span: Nanos, last_instant: Nanos) -> Self {
        Self {
            span,
            last_instant,
            queue: Vec::new(),
            expired: 0,
            sums: Dense::default(),
            max_exact_entries: MAX_EXACT_ENTRIES,
            is_estimate: false,
        }
    }

    /// Adds `cost`, and returns an upper bound of the key's sum. `peak` gives, for any key, the peak
    /// so far that its error is measured against.
    #[inline(always)]
    pub fn add(&mut self, now: Nanos, key: u32, cost: Cost, peak: impl Fn(u32) -> u64) -> u64 {
        let expires = now + self.span;
        if expires <= self.last_instant {
            if self.queue.len() == self.queue.capacity() {
                self.make_room(now, peak);
            }
            self.queue.push(Entry { expires, key, cost });
        }
        let sum = self.sums.at(key);
        *sum += cost.count();
        *sum
    }

    /// Expires all that is due, and returns the sum of `key`.
    #[inline(never)]
    pub fn settle(&mut self, now: Nanos, key: u32) -> u64 {
        let (sums, mut count) = (self.sums.changed(), 0);
        for old in self.queue[self.expired..].iter().take_while(|entry| entry.expires <= now) {
            sums[old.key as usize] -= old.cost.count();
            count += 1;
        }
        self.expired += count;
        self.sums.get(key)
    }

    /// Leaves as much room as is in use, so that each entry is moved about once.
    #[cold]
    fn make_room(&mut self, now: Nanos, peak: impl Fn(u32) -> u64) {
        self.settle(now, 0);
        self.queue.drain(..std::mem::take(&mut self.expired));
        if self.queue.len() > self.max_exact_entries {
            self.merge(peak);
        }
        self.queue.reserve_exact(self.queue.len().max(64));
    }

    /// Makes each entry a part of its key's previous one, if that stays small enough. About 200 are
    /// left for a key at most.
    fn merge(&mut self, peak: impl Fn(u32) -> u64) {
        let mut newest = Dense::<Option<usize>>::default();
        let mut kept = 0;
        for index in 0..self.queue.len() {
            let entry = self.queue[index];
            let newest = newest.at(entry.key);
            if let Some(previous) = newest.map(|index| &mut self.queue[index])
                && let Some(cost) = previous.cost.0.checked_add(entry.cost.0)
                && u64::from(cost) <= peak(entry.key) / PARTS_OF_A_PEAK
            {
                previous.cost = Cost(cost);
                self.is_estimate = true;
            } else {
                (self.queue[kept], *newest) = (entry, Some(kept));
                kept += 1;
            }
        }
        self.queue.truncate(kept);
    }

    /// How many entries it has memory for.
    #[cfg(test)]
    pub fn capacity(&self) -> usize {
        self.queue.capacity()
    }
}
