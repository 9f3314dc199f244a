//! Each key's cost in the trailing span.

use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos};

/// With more entries than this in the span, each key's neighbouring entries are merged.
const MAX_EXACT_ENTRIES: usize = 1 << 21;
/// A merged entry holds at most one in so many of its key's peak, which bounds the error.
const PARTS_OF_A_PEAK: u64 = 100;
/// The queue has room for at least so many new entries.
const MIN_ROOM: usize = 256;

/// The cost that a key had at one instant.
#[derive(Clone, Copy, Debug)]
pub struct Entry {
    pub time: Nanos,
    pub key: u32,
    pub cost: Cost,
}

/// Keeps the highest sums that a [`Trailing`] reaches.
pub trait Records: Send + 'static {
    /// Takes note of `entry`, which has just been added to the `sum` of its key.
    fn note(&mut self, entry: Entry, sum: Sum<'_>);

    /// A step of the timeline ends, with these `sums`. `live` has the entries in them, if all are kept.
    fn close_step(&mut self, _sums: &[u64], _live: Option<&[Entry]>) {}

    /// May fetch what [`Records::note`] needs for `key` into the processor's cache.
    fn prefetch(&self, _key: u32) {}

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

/// The sums by key, and their `records`.
///
/// A merged entry expires with its oldest part, and only one entry of a key can straddle the start
/// of the span. So a sum is never too high, and is too low by under 1% of the peak. When entries
/// merge follows from the entries alone, never from how many are added at once.
#[derive(Debug)]
pub struct Trailing<R> {
    /// No sum is read after this instant, so an entry that expires later is not kept.
    last_instant: Nanos,
    /// In order of time.
    queue: Vec<Entry>,
    live: LiveEntries,
    pub records: R,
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
            live: LiveEntries { span, start: 0, sums: Dense::default() },
            records,
            max_exact_entries: MAX_EXACT_ENTRIES,
            is_estimate: false,
        }
    }

    /// Adds `entries`, which are in order and no earlier than the last.
    pub fn add(&mut self, mut entries: &[Entry]) {
        const CHUNK: usize = 128;
        while let Some(first) = entries.first() {
            if self.queue.len() == self.queue.capacity() {
                self.make_room(first.time);
            }
            let room = CHUNK.min(self.queue.capacity() - self.queue.len());
            let chunk;
            (chunk, entries) = entries.split_at(room.min(entries.len()));
            let kept = match chunk.last() {
                Some(last) if self.expires_in_time(last.time) => chunk.len(),
                _ => chunk.partition_point(|it| self.expires_in_time(it.time)),
            };
            self.queue.extend_from_slice(&chunk[..kept]);
            let Self { queue, live, records, .. } = self;
            // A sum with expired entries often seems to beat a record. This keeps that rare.
            live.expire(queue, first.time, |_| true);
            for entry in chunk {
                live.sums.prefetch(entry.key);
                records.prefetch(entry.key);
            }
            for &entry in chunk {
                let sum = live.sums.at(entry.key);
                *sum += entry.cost.count();
                records.note(entry, Sum { upper_bound: *sum, live, queue });
            }
        }
    }

    /// Shows the records the exact sum of each key at `now`, when a step of the timeline ends.
    pub fn close_step(&mut self, now: Nanos) {
        self.live.expire(&self.queue, now, |_| true);
        let live = self.expires_in_time(now).then(|| &self.queue[self.live.start..]);
        self.records.close_step(self.live.sums.as_mut_slice(), live);
    }

    fn expires_in_time(&self, time: Nanos) -> bool {
        time + self.live.span <= self.last_instant
    }

    /// Leaves as much room as is in use, so that each entry is moved about once.
    #[cold]
    fn make_room(&mut self, now: Nanos) {
        self.live.expire(&self.queue, now, |_| true);
        self.queue.drain(..std::mem::take(&mut self.live.start));
        if self.queue.len() > self.max_exact_entries && self.expires_in_time(now) {
            self.merge();
        }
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
