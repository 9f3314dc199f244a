//! `over`: whether more than `count` attempts came in the trailing `period`.
//!
//! The first `count` attempts of each key in the period go into one queue, which all keys share and
//! which is read in order, so most keys need only a counter. A key that exceeds `count` gets a
//! queue of its own, which holds at most its latest `count` further attempts.

use std::collections::VecDeque;
use std::num::NonZeroU32;

use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::hint::prefetch;
use rlsim_base::units::Nanos;

/// The attempts that still count, by key.
#[derive(Clone, Debug)]
pub struct Frequency {
    count: usize,
    period: Nanos,
    keys: Dense<KeyCount>,
    /// When each attempt leaves the period, and its key.
    queue: VecDeque<(Nanos, Slot)>,
    /// For each key that has been over the count, when its further attempts stop counting.
    excesses: Vec<VecDeque<Nanos>>,
}

#[derive(Clone, Copy, Debug, Default)]
struct KeyCount {
    queued: u32,
    /// Its position in `excesses`, from 1.
    excess: Option<NonZeroU32>,
}

impl Frequency {
    pub fn new(count: u64, period: Nanos) -> Self {
        let (keys, queue, excesses) = Default::default();
        Self { count: count as usize, period, keys, queue, excesses }
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        self.keys.prefetch(slot);
    }

    /// Prefetches the memory that the state of `slot` points to.
    #[inline]
    pub fn prefetch_indirect(&self, slot: Slot) {
        prefetch(self.excess(slot).and_then(VecDeque::front));
    }

    fn excess(&self, slot: Slot) -> Option<&VecDeque<Nanos>> {
        Some(&self.excesses[self.keys.get(slot).excess?.get() as usize - 1])
    }

    /// Records an attempt, and returns whether the signal holds for it.
    #[inline]
    pub fn observe(&mut self, slot: Slot, now: Nanos) -> bool {
        while let Some((_, slot)) = self.queue.pop_front_if(|first| first.0 <= now) {
            self.keys.at(slot).queued -= 1;
        }
        let (key, end) = (self.keys.at(slot), now + self.period);
        let queued = key.queued as usize;
        let has_room = queued < self.count;
        if has_room {
            key.queued += 1;
            self.queue.push_back((end, slot));
            if key.excess.is_none() {
                return false;
            }
        }
        let position = key.excess.get_or_insert_with(|| {
            self.excesses.push(VecDeque::new());
            NonZeroU32::MIN.saturating_add(self.excesses.len() as u32 - 1)
        });
        let excess = &mut self.excesses[position.get() as usize - 1];
        if !has_room {
            excess.push_back(end);
        }
        while excess.len() > self.count || excess.front().is_some_and(|&end| end <= now) {
            excess.pop_front();
        }
        queued + excess.len() >= self.count
    }

    #[cfg(test)]
    pub(super) fn remembered(&self, slot: Slot) -> usize {
        let queued = self.queue.iter().filter(|attempt| attempt.1 == slot).count();
        queued + self.excess(slot).map_or(0, VecDeque::len)
    }
}
