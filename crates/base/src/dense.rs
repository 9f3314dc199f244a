//! Containers for things that are numbered densely from zero, such as clients and keys.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use crate::hint::prefetch;

/// A value for every number, which is the default until it is changed.
#[derive(Clone, Debug, Default)]
pub struct Dense<T>(Vec<T>);

impl<T: Clone + Default> Dense<T> {
    /// A mutable reference to the value of `number`.
    #[inline(always)]
    pub fn at(&mut self, number: u32) -> &mut T {
        let index = number as usize;
        if index >= self.0.len() {
            return self.grow(index);
        }
        &mut self.0[index]
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, index: usize) -> &mut T {
        // Numbers often come in rising order, and each call here is a mispredicted branch.
        self.0.resize(index + 1 + index / 16, T::default());
        &mut self.0[index]
    }

    /// Calls `change` with the value of each number in `items`, and leaves out `u32::MAX`, which
    /// stands for none. It is faster than [`Dense::at`], as the vector stays in registers.
    #[inline(always)]
    pub fn update<I>(
        &mut self,
        mut items: impl Iterator<Item = (u32, I)>,
        mut change: impl FnMut(&mut T, I),
    ) {
        // Where the compiler knows that there is one item, this spares it the loops.
        if items.size_hint().1 == Some(1) {
            return items.for_each(
                #[inline(always)]
                |(number, item)| {
                    if number != u32::MAX {
                        change(self.at(number), item);
                    }
                },
            );
        }
        loop {
            let values = self.0.as_mut_slice();
            let beyond = items.find_map(
                #[inline(always)]
                |(number, item)| match values.get_mut(number as usize) {
                    Some(value) => {
                        change(value, item);
                        None
                    }
                    None => Some((number, item)),
                },
            );
            match beyond {
                None => return,
                Some((u32::MAX, _)) => {}
                Some((number, item)) => change(self.grow(number as usize), item),
            }
        }
    }

    /// Prefetches the value of `number`.
    #[inline(always)]
    pub fn prefetch(&self, number: u32) {
        prefetch(self.peek(number));
    }

    /// The value of `number`, if it is stored. Every value that was changed is.
    #[inline(always)]
    pub fn peek(&self, number: u32) -> Option<&T> {
        self.0.get(number as usize)
    }

    /// A copy of the value of `number`.
    #[inline(always)]
    pub fn get(&self, number: u32) -> T {
        self.0.get(number as usize).cloned().unwrap_or_default()
    }

    /// The stored values, from that of zero on.
    #[inline(always)]
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// Every number that has a stored value, with that value.
    pub fn iter(&self) -> impl Iterator<Item = (u32, &T)> {
        (0..).zip(&self.0)
    }
}

/// Two counts for every number: of `false` and of `true`. Their low bytes are kept apart, so that
/// counting seldom misses the processor's cache.
#[derive(Clone, Debug, Default)]
pub struct DenseCounts {
    low: Dense<[u8; 2]>,
    high: Dense<[u64; 2]>,
}

impl DenseCounts {
    /// Counts each of `items`.
    #[inline(always)]
    pub fn add(&mut self, items: impl Iterator<Item = (u32, bool)>) {
        self.low.update(items.map(|item| (item.0, item)), |low, (number, which)| {
            let low = &mut low[usize::from(which)];
            *low = low.wrapping_add(1);
            if *low == 0 {
                std::hint::cold_path();
                self.high.at(number)[usize::from(which)] += 1 << u8::BITS;
            }
        });
    }

    /// The counts of `number`.
    #[inline]
    pub fn get(&self, number: u32) -> [u64; 2] {
        let (low, high) = (self.low.get(number), self.high.get(number));
        [0, 1].map(|which| high[which] + u64::from(low[which]))
    }

    /// Every number that was counted, with its counts.
    pub fn iter(&self) -> impl Iterator<Item = (u32, [u64; 2])> {
        self.low.iter().map(|(number, _)| (number, self.get(number))).filter(|it| it.1 != [0, 0])
    }
}

/// Gives sparse values dense numbers, in the order that they are first seen.
///
/// A small table covers the values near the first, since a label's few values tend to be neighbours.
/// The others are hashed, until they are so many that a table of all values is worth its memory.
#[derive(Clone, Debug)]
pub struct DenseIndex {
    /// The number plus one of each value from `start` on.
    table: Vec<u32>,
    start: u64,
    /// The other numbers plus one, by the hashes of their values. That takes a third of the memory
    /// of a map.
    hashed: HashTable<u32>,
    values: Vec<u64>,
    bound: u64,
}

impl DenseIndex {
    /// A table may have this many entries, and so many more for each value that has a number.
    const SMALL_TABLE: u64 = 1 << 10;
    const ENTRIES_PER_VALUE: u64 = 32;

    /// For values below `bound`.
    pub fn below(bound: u64) -> Self {
        Self { table: Vec::new(), start: 0, hashed: HashTable::new(), values: Vec::new(), bound }
    }

    /// For any values, such as those of [`DenseIndex::pair`].
    pub fn sparse() -> Self {
        Self::below(u64::MAX)
    }

    /// The number of `value`.
    #[inline(always)]
    pub fn number(&mut self, value: u64) -> u32 {
        match self.table.get(self.position(value)) {
            Some(&entry @ 1..) => entry - 1,
            _ => self.look_up(value),
        }
    }

    /// Prefetches what [`DenseIndex::number`] will need for `value`, where that is cheap.
    #[inline(always)]
    pub fn prefetch(&self, value: u64) {
        prefetch(self.table.get(self.position(value)));
    }

    /// Where the table has `value`. It is out of range for a value that the table does not cover.
    #[inline(always)]
    fn position(&self, value: u64) -> usize {
        value.wrapping_sub(self.start).try_into().unwrap_or(usize::MAX)
    }

    fn look_up(&mut self, value: u64) -> u32 {
        let affordable = Self::SMALL_TABLE + Self::ENTRIES_PER_VALUE * self.values.len() as u64;
        if self.bound <= affordable && self.table.len() < self.bound as usize {
            (self.table, self.start) = (vec![0; self.bound as usize], 0);
            self.values.iter().zip(1..).for_each(|(&it, entry)| self.table[it as usize] = entry);
            self.hashed = HashTable::new();
        } else if self.table.is_empty() {
            self.table = vec![0; Self::SMALL_TABLE as usize];
            self.start = value.saturating_sub(Self::SMALL_TABLE / 2);
        }
        let position = self.position(value);
        let entry = self.table.get_mut(position).unwrap_or_else(|| {
            let hash = |value: u64| FixedState::default().hash_one(value);
            let value_of = |&entry: &u32| self.values[entry as usize - 1];
            let found =
                self.hashed.entry(hash(value), |it| value_of(it) == value, |it| hash(value_of(it)));
            found.or_insert(0).into_mut()
        });
        if *entry == 0 {
            self.values.push(value);
            *entry = self.values.len() as u32;
        }
        *entry - 1
    }

    /// The number of the pair of values.
    #[inline(always)]
    pub fn pair(&mut self, first: u32, second: u32) -> u32 {
        self.number(u64::from(first) << 32 | u64::from(second))
    }

    /// How many values have a number.
    pub fn count(&self) -> u32 {
        self.values.len() as u32
    }

    /// The value that has `number`.
    pub fn value(&self, number: u32) -> u64 {
        self.values[number as usize]
    }

    /// The pair of values that has `number`.
    pub fn unpair(&self, number: u32) -> (u32, u32) {
        let value = self.value(number);
        ((value >> 32) as u32, value as u32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_last_and_memory_follows_the_values_that_occur() {
        let mut index = DenseIndex::below(1_000_003);
        let value = |number: u32| u64::from(number + 9) * 7919 % 1_000_003;
        for number in 0..100_000 {
            assert_eq!(index.number(value(number)), number);
            assert_eq!(index.number(value(number / 2)), number / 2);
            assert!(index.table.len() <= 1100 + 32 * number as usize);
        }
        assert_eq!(index.table.len(), 1_000_003);
    }
}
