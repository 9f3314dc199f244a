//! `over` with `distinct`: whether more than `count` values came in the trailing `period`.
//!
//! A key keeps its latest value and at most `count` older ones: a few in a block that is scanned,
//! more in a sorted set.

use std::collections::BTreeSet;
use std::ops::Range;

use hashbrown::HashMap;

use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::hint::prefetch;
use rlsim_base::units::Nanos;

const MAX_BLOCK_WIDTH: usize = 8;

/// The values that still count, by key.
#[derive(Clone, Debug)]
pub struct DistinctCount {
    count: usize,
    period: Nanos,
    keys: Dense<KeyValues>,
    blocks: Vec<SeenValue>,
    sets: Vec<ValueSet>,
}

/// A value, and when it stops counting.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct SeenValue {
    end: Nanos,
    value: u32,
}

#[derive(Clone, Copy, Debug, Default)]
struct KeyValues {
    latest: SeenValue,
    older: Older,
}

/// Where a key's older values are.
#[derive(Clone, Copy, Debug, Default)]
enum Older {
    #[default]
    Nowhere,
    Block(u32),
    Set(u32),
}

#[derive(Clone, Debug, Default)]
struct ValueSet {
    ends: HashMap<u32, Nanos>,
    in_order: BTreeSet<SeenValue>,
}

impl ValueSet {
    fn insert(&mut self, seen: SeenValue) {
        self.ends.insert(seen.value, seen.end);
        self.in_order.insert(seen);
    }

    fn remove(&mut self, value: u32) {
        if let Some(end) = self.ends.remove(&value) {
            self.in_order.remove(&SeenValue { end, value });
        }
    }

    /// Keeps the latest `max` of the values that still count, and returns their number.
    fn trim(&mut self, now: Nanos, max: usize) -> usize {
        while let Some(&first) = self.in_order.first()
            && (first.end <= now || self.ends.len() > max)
        {
            self.remove(first.value);
        }
        self.ends.len()
    }
}

impl DistinctCount {
    pub fn new(count: u64, period: Nanos) -> Self {
        let (keys, blocks, sets) = Default::default();
        Self { count: count as usize, period, keys, blocks, sets }
    }

    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        prefetch(self.keys.peek(slot).map(|key| &key.latest));
        prefetch(self.keys.peek(slot).map(|key| &key.older));
    }

    /// Prefetches the memory that the state of `slot` points to.
    #[inline]
    pub fn prefetch_indirect(&self, slot: Slot) {
        if let Older::Block(number) = self.keys.get(slot).older {
            let block = &self.blocks[self.block(number)];
            prefetch(block.first());
            prefetch(block.last());
        }
    }

    #[inline]
    fn block(&self, number: u32) -> Range<usize> {
        let width = self.count.min(MAX_BLOCK_WIDTH);
        number as usize * width..(number as usize + 1) * width
    }

    /// Records an attempt with its `value`, if any, and returns whether the signal holds for it.
    #[inline]
    pub fn observe(&mut self, slot: Slot, now: Nanos, value: Option<u32>) -> bool {
        let KeyValues { latest: previous, mut older } = self.keys.get(slot);
        let latest = value.map_or(previous, |value| SeenValue { end: now + self.period, value });
        if previous.value != latest.value && previous.end > now && self.count > 0 {
            older = self.swap(older, now, latest.value, previous);
        }
        *self.keys.at(slot) = KeyValues { latest, older };
        let older = match older {
            Older::Nowhere => 0,
            Older::Block(number) => {
                self.blocks[self.block(number)].iter().filter(|seen| seen.end > now).count()
            }
            Older::Set(number) => self.sets[number as usize].trim(now, self.count),
        };
        older + usize::from(latest.end > now) > self.count
    }

    /// Removes `value` from the `older` values, adds `previous`, and returns where they now are.
    fn swap(&mut self, older: Older, now: Nanos, value: u32, previous: SeenValue) -> Older {
        let number = match older {
            Older::Nowhere => {
                let number = (self.blocks.len() / self.block(0).len()) as u32;
                self.blocks.resize(self.block(number).end, SeenValue::default());
                number
            }
            Older::Block(number) => number,
            Older::Set(number) => {
                self.sets[number as usize].remove(value);
                self.sets[number as usize].insert(previous);
                return older;
            }
        };
        let block = self.block(number);
        let block = &mut self.blocks[block];
        // Overwrite the entry of `value` if it still counts, or else the oldest entry.
        let is_same = |seen: &SeenValue| (seen.value == value) & (seen.end > now);
        let priority = |at: usize| if is_same(&block[at]) { 0 } else { block[at].end.0.max(1) };
        let index = (0..block.len()).min_by_key(|&at| priority(at)).unwrap_or_default();
        if block.len() < self.count && block[index].end > now && !is_same(&block[index]) {
            let mut set = ValueSet::default();
            block.iter().chain([&previous]).for_each(|&seen| set.insert(seen));
            self.sets.push(set);
            return Older::Set(self.sets.len() as u32 - 1);
        }
        block[index] = previous;
        Older::Block(number)
    }

    #[cfg(test)]
    pub(super) fn remembered(&self, slot: Slot) -> usize {
        1 + match self.keys.get(slot).older {
            Older::Nowhere => 0,
            Older::Block(number) => self.block(number).len(),
            Older::Set(number) => self.sets[number as usize].in_order.len(),
        }
    }
}
