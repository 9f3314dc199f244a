//! Each key's cost in the trailing span.

use crate::attempt::Attempt;
use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos};

/// With more entries than this in the span, each key's neighbouring entries are merged.
const MAX_EXACT_ENTRIES: usize = 1 << 21;
/// A merged entry holds at most one in so many of its key's peak, which bounds the error.
const PARTS_OF_A_PEAK: u64 = 100;
/// The queue has room for at least so many new entries, so that they are summed in bulk.
const MIN_ROOM: usize = 256;

/// The cost that a key had at one instant.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub time: Nanos,
    pub key: u32,
    pub cost: Cost,
}

/// Keeps the highest sums that a [`Trailing`] reaches.
pub trait Records {
    /// Takes note of `entry`, which has just been added to the `sum` of its key.
    fn note(&mut self, entry: Entry, sum: Sum<'_>);

    /// May fetch what [`Records::note`] needs for `key` into the processor's cache.
    fn prefetch(&self, _key: u32, _sums: &Dense<u64>) {}

    /// The peak so far that the error of the sum of `key` is measured against.
    fn peak(&self, key: u32) -> u64;
}

/// A key's sum, which may still include expired entries.
pub struct Sum<'a> {
    pub upper_bound: u64,
    live: &'a mut LiveEntries,
    queue: &'a [Entry],
}

impl Sum<'_> {
    /// The exact sum of the key of `entry` at its time, or any value up to `record` if it is no
    /// higher than that. Entries expire only until that is known, which the processor predicts
    /// well.
    #[inline(always)]
    pub fn beyond(self, record: u64, entry: Entry) -> u64 {
        if self.upper_bound <= record {
            return self.upper_bound;
        }
        self.live.expire(self.queue, entry.time, |sums| sums[entry.key as usize] > record);
        self.live.sums.get(entry.key)
    }
}

/// The part of the queue that is in the sums.
#[derive(Debug)]
struct LiveEntries {
    span: Nanos,
    start: usize,
    sums: Dense<u64>,
}

impl LiveEntries {
    /// Takes the entries that have expired by `now` off the sums, for as long as that `is_needed`.
    #[inline(always)]
    fn expire(&mut self, queue: &[Entry], now: Nanos, is_needed: impl Fn(&[u64]) -> bool) {
        let Some(latest) = now.0.checked_sub(self.span.0) else { return };
        let (sums, mut count) = (self.sums.as_mut_slice(), 0);
        for old in queue[self.start..].iter().take_while(|entry| entry.time.0 <= latest) {
            sums[old.key as usize] -= old.cost.count();
            count += 1;
            if !is_needed(sums) {
                break;
            }
        }
        self.start += count;
    }
}

/// The sums by key, and their `records`. New entries are only queued, and are summed in bulk when
/// the queue is full or the records are read.
///
/// A merged entry expires with its oldest part, and only one entry of a key can straddle the start
/// of the span. So a sum is never too high, and is too low by under 1% of the peak. When entries
/// merge follows from the entries alone, never from when the records are read.
#[derive(Debug)]
pub struct Trailing<R> {
    /// No sum is read after this instant, so an entry that expires later is not kept.
    last_instant: Nanos,
    /// In order of time. The first `summed` have been added to the sums.
    queue: Vec<Entry>,
    summed: usize,
    live: LiveEntries,
    records: R,
    pub max_exact_entries: usize,
    /// Whether any entries were merged.
    pub is_estimate: bool,
}

impl<R: Records> Trailing<R> {
    /// For a `span` above zero.
    pub fn new(span: Nanos, last_instant: Nanos, records: R) -> Self {
        Self {
            last_instant,
            queue: Vec::new(),
            summed: 0,
            live: LiveEntries { span, start: 0, sums: Dense::default() },
            records,
            max_exact_entries: MAX_EXACT_ENTRIES,
            is_estimate: false,
        }
    }

    /// Adds an entry, which is no earlier than the last.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry) {
        if self.queue.len() == self.queue.capacity() {
            self.make_room(entry.time);
        }
        self.queue.push(entry);
    }

    /// Adds an entry for each of `attempts` that has a key, when the clock shows `now`.
    #[inline(always)]
    pub fn add_each(&mut self, attempts: &[Attempt], now: Nanos) {
        let entry = |it: &Attempt| Entry { time: it.time(now), key: it.key, cost: it.cost };
        let (length, mut all_have_keys) = (self.queue.len(), true);
        if attempts.len() > 1 && attempts.len() <= self.queue.capacity() - length {
            self.queue.extend(attempts.iter().map(|attempt| {
                all_have_keys &= attempt.has_key();
                entry(attempt)
            }));
            if all_have_keys {
                return;
            }
            self.queue.truncate(length);
        }
        attempts.iter().filter(|it| it.has_key()).for_each(|it| self.add(entry(it)));
    }

    /// The records of all entries so far.
    pub fn records(&mut self) -> &mut R {
        const CHUNK: usize = 128;
        let Self { queue, live, records, .. } = self;
        let queue = &queue[..];
        for chunk in queue[self.summed..].chunks(CHUNK) {
            // A sum with expired entries often seems to beat a record. This keeps that rare.
            live.expire(queue, chunk[0].time, |_| true);
            chunk.iter().for_each(|entry| records.prefetch(entry.key, &live.sums));
            for &entry in chunk {
                let sum = live.sums.at(entry.key);
                *sum += entry.cost.count();
                records.note(entry, Sum { upper_bound: *sum, live, queue });
            }
        }
        let new = &self.queue[self.summed..];
        self.summed += new.partition_point(|it| self.expires_in_time(it.time));
        self.queue.truncate(self.summed);
        &mut self.records
    }

    /// The records, the exact sum of each key at `now`, and the entries in those sums if all are
    /// kept.
    pub fn sums(&mut self, now: Nanos) -> (&mut R, &[u64], Option<&[Entry]>) {
        self.records();
        self.live.expire(&self.queue, now, |_| true);
        let live = self.expires_in_time(now).then(|| &self.queue[self.live.start..]);
        (&mut self.records, self.live.sums.as_mut_slice(), live)
    }

    fn expires_in_time(&self, time: Nanos) -> bool {
        time + self.live.span <= self.last_instant
    }

    /// Leaves as much room as is in use, so that each entry is moved about once.
    #[cold]
    fn make_room(&mut self, now: Nanos) {
        self.sums(now);
        self.queue.drain(..std::mem::take(&mut self.live.start));
        if self.queue.len() > self.max_exact_entries && self.expires_in_time(now) {
            self.merge();
        }
        self.summed = self.queue.len();
        self.queue.reserve_exact(self.queue.len().max(MIN_ROOM));
    }

    /// Makes each entry a part of its key's previous one, if that stays small enough. About 200 are
    /// left for a key at most.
    fn merge(&mut self) {
        let mut newest = Dense::<Option<usize>>::default();
        let mut kept = 0;
        for index in 0..self.queue.len() {
            let entry = self.queue[index];
            let newest = newest.at(entry.key);
            if let Some(previous) = newest.map(|index| &mut self.queue[index])
                && let Some(cost) = previous.cost.0.checked_add(entry.cost.0)
                && u64::from(cost) <= self.records.peak(entry.key) / PARTS_OF_A_PEAK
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
