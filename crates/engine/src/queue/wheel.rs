//! The event queue: a timing wheel that gives events in order of time, and then of scheduling.
//!
//! Each bucket of the wheel covers a short span of time, called a tick, and holds its events
//! unsorted. Most hold one at most, and a bucket is sorted when the clock reaches it. Scheduling
//! therefore needs no branch that depends on a random delay. Events beyond the wheel wait in
//! overflow levels, each half a turn long. The few that are earlier than the current bucket, or
//! beyond all levels, go to a binary heap. With that heap alone, a run with retries and a pool of
//! workers takes 1.6 times as long.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use rlsim_base::dense::Dense;
use rlsim_base::hint::unlikely;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::AttemptId;

const BUCKETS: usize = 1 << 16;
/// The ticks that an overflow level covers. The wheel holds two levels' worth.
const LEVEL: u64 = BUCKETS as u64 / 2;
const MAX_LEVELS: u64 = 1 << 14;
/// An attempt with a reserved id never waits, so the first id can stand for none.
const NONE: AttemptId = 0;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    time: Nanos,
    /// Breaks ties in the order of scheduling.
    sequence: u64,
    id: AttemptId,
}

const NO_ENTRY: Entry = Entry { time: Nanos::NEVER, sequence: u64::MAX, id: NONE };

/// Holds at most one event for each attempt.
#[derive(Debug)]
pub struct EventQueue {
    /// A tick is 2^shift nanoseconds.
    shift: u32,
    /// The last attempt to join each bucket, and a bit for each bucket that has one.
    buckets: Box<[AttemptId; BUCKETS]>,
    occupied: [u64; BUCKETS / 64],
    /// The buckets' linked lists, indexed by attempt id. An entry has the time and sequence of that
    /// attempt's event, but its `id` links to the attempt that joined the bucket before it.
    links: Dense<Entry>,
    in_buckets: usize,
    /// The earliest event of the current bucket. Its `others` are sorted latest first, for `pop`.
    first: Entry,
    others: Vec<Entry>,
    /// The first tick that the wheel does not hold.
    horizon: u64,
    /// The overflow levels, from the horizon on.
    overflow: VecDeque<Vec<Entry>>,
    heap: BinaryHeap<Reverse<Entry>>,
    heap_next: Nanos,
    scheduled: u64,
}

impl EventQueue {
    /// For events that are about `gap` apart.
    pub fn new(gap: Nanos) -> Self {
        Self {
            shift: (gap.0 / 16).max(1).ilog2(),
            buckets: Box::new([NONE; BUCKETS]),
            occupied: [0; _],
            links: Dense::default(),
            in_buckets: 0,
            first: NO_ENTRY,
            others: Vec::new(),
            horizon: 0,
            overflow: VecDeque::new(),
            heap: BinaryHeap::new(),
            heap_next: Nanos::NEVER,
            scheduled: 0,
        }
    }

    /// The time of the first event, or [`Nanos::NEVER`].
    #[inline]
    pub fn next(&self) -> Nanos {
        self.first.time.min(self.heap_next)
    }

    /// The attempt whose event probably comes next.
    #[inline]
    pub fn likely_next(&self) -> AttemptId {
        self.first.id
    }

    #[inline]
    fn tick(&self, time: Nanos) -> u64 {
        time.0 >> self.shift
    }

    /// Schedules an event of the attempt `id` for `time`, which is not before `now`.
    #[inline(always)]
    pub fn push(&mut self, now: Nanos, time: Nanos, id: AttemptId) {
        self.scheduled += 1;
        let (entry, tick) = (Entry { time, sequence: self.scheduled, id }, self.tick(time));
        if self.tick(self.first.time) < tick && tick < self.horizon {
            self.insert(entry);
        } else {
            std::hint::cold_path();
            self.push_outside(now, entry);
        }
    }

    #[inline(always)]
    fn insert(&mut self, entry: Entry) {
        let bucket = self.tick(entry.time) as usize % BUCKETS;
        let previous = std::mem::replace(&mut self.buckets[bucket], entry.id);
        *self.links.at(entry.id) = Entry { id: previous, ..entry };
        self.occupied[bucket / 64] |= 1 << (bucket % 64);
        self.in_buckets += 1;
    }

    /// Schedules an event for which the wheel has no bucket.
    #[inline(never)]
    fn push_outside(&mut self, now: Nanos, entry: Entry) {
        let tick = self.tick(entry.time);
        let level = tick.checked_sub(self.horizon).map(|beyond| beyond / LEVEL);
        match (self.first.id, level) {
            // An empty wheel turns to the new event, unless that is so far off that all events
            // before it would have to go to the heap.
            (NONE, _) if tick - self.tick(now) < 4 * LEVEL && tick < u64::MAX / 2 => {
                (self.first, self.horizon) = (entry, (tick / LEVEL + 2) * LEVEL);
            }
            (1.., Some(level @ ..MAX_LEVELS)) => {
                let level = level as usize;
                if self.overflow.len() <= level {
                    self.overflow.resize_with(level + 1, Vec::new);
                }
                self.overflow[level].push(entry);
            }
            _ => {
                self.heap_next = self.heap_next.min(entry.time);
                self.heap.push(Reverse(entry));
            }
        }
    }

    /// Moves the events of the first overflow level into the wheel.
    #[inline(never)]
    fn extend_horizon(&mut self) {
        self.horizon += LEVEL;
        self.overflow.pop_front().into_iter().flatten().for_each(|entry| self.insert(entry));
    }

    /// Turns the empty wheel to the first event of the overflow levels.
    #[inline(never)]
    fn refill(&mut self) {
        while self.in_buckets == 0 {
            if self.overflow.is_empty() {
                self.first = NO_ENTRY;
                return;
            }
            self.extend_horizon();
        }
        self.open_next_bucket((self.horizon - LEVEL) as usize % BUCKETS);
    }

    /// Takes the first event, of which there must be one, and returns its attempt.
    #[inline(always)]
    pub fn pop(&mut self) -> AttemptId {
        if unlikely(self.heap_next <= self.first.time)
            && let Some(id) = self.pop_heap()
        {
            return id;
        }
        let Entry { time, id, .. } = self.first;
        // Each arm sets `first` itself: returning it through memory would stall the next pop.
        if unlikely(!self.others.is_empty()) {
            self.first = self.others.pop().unwrap_or(NO_ENTRY);
        } else if unlikely(self.in_buckets == 0) {
            self.refill();
        } else {
            self.open_next_bucket(self.tick(time) as usize % BUCKETS);
        }
        if unlikely(self.tick(self.first.time) >= self.horizon - LEVEL) && self.first.id != NONE {
            self.extend_horizon();
        }
        id
    }

    /// Takes the heap's first event, unless the wheel's comes before it.
    #[inline(never)]
    fn pop_heap(&mut self) -> Option<AttemptId> {
        let &Reverse(entry) = self.heap.peek().filter(|first| first.0 < self.first)?;
        self.heap.pop();
        self.heap_next = self.heap.peek().map_or(Nanos::NEVER, |first| first.0.time);
        Some(entry.id)
    }

    /// Makes the first occupied bucket from `from` on the current one. A tick is a fraction of the
    /// typical gap, so all searches of a run read fewer words of the bitmap than it has arrivals.
    #[inline(always)]
    fn open_next_bucket(&mut self, mut from: usize) {
        // The 64 buckets from `from` on nearly always have one, so the loop is predictable.
        let bucket = loop {
            let word = |ahead| u128::from(self.occupied[(from / 64 + ahead) % (BUCKETS / 64)]);
            let bits = ((word(1) << 64 | word(0)) >> (from % 64)) as u64;
            if bits != 0 {
                break (from + bits.trailing_zeros() as usize) % BUCKETS;
            }
            from += 64;
        };
        self.occupied[bucket / 64] &= !(1 << (bucket % 64));
        let id = std::mem::replace(&mut self.buckets[bucket], NONE);
        let link = self.links.get(id);
        if unlikely(link.id != NONE) {
            return self.sort_bucket(id);
        }
        self.in_buckets -= 1;
        self.first = Entry { id, ..link };
    }

    #[inline(never)]
    fn sort_bucket(&mut self, mut id: AttemptId) {
        while id != NONE {
            let link = self.links.get(id);
            self.others.push(Entry { id, ..link });
            id = link.id;
        }
        self.in_buckets -= self.others.len();
        self.others.sort_unstable_by(|a, b| b.cmp(a));
        self.first = self.others.pop().unwrap_or(NO_ENTRY);
    }

    /// Removes the events of the attempts that are `unwanted`, and returns those attempts in order.
    pub fn cancel(&mut self, now: Nanos, unwanted: impl Fn(AttemptId) -> bool) -> Vec<AttemptId> {
        let all =
            std::iter::from_fn(|| (self.next() < Nanos::NEVER).then(|| (self.next(), self.pop())));
        let (cancelled, kept): (Vec<_>, Vec<_>) = all.partition(|&(_, id)| unwanted(id));
        kept.into_iter().for_each(|(time, id)| self.push(now, time, id));
        cancelled.into_iter().map(|(_, id)| id).collect()
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use rlsim_base::random::Seed;

    #[test]
    fn events_come_in_order_of_time_and_then_of_scheduling() {
        for (seed, gap) in [1, 50, 4_000, 1 << 30].into_iter().enumerate() {
            let mut rng = Seed(seed as u64).stream();
            let (mut queue, mut model) = (EventQueue::new(Nanos(gap)), BinaryHeap::new());
            let mut now = Nanos::ZERO;
            for id in 1..20_000 {
                let longest = 10u64.pow(rng.random_range(0..11));
                let time = now + Nanos(rng.random_range(0..longest));
                queue.push(now, time, id);
                model.push(Reverse((time, id)));
                while rng.random_bool(if id % 2000 < 1000 { 0.4 } else { 0.6 })
                    && let Some(Reverse(expected)) = model.pop()
                {
                    assert_eq!((queue.next(), queue.pop()), expected);
                    now = expected.0;
                }
            }
        }
    }
}
