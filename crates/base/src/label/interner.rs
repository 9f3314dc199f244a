//! Label values as dense integers.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::LazyLock;

use foldhash::fast::RandomState;

/// An interned label value. Equal texts have equal symbols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    /// The empty text, which stands for a label that is absent.
    pub const ABSENT: Self = Self(0);
}

/// The lookup key of a text, which any thread can compute. A short text, such as an IPv4 address,
/// is held whole, with its length in the last byte. A long text has its hash in the upper half.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TextKey([[u8; 8]; 2]);

impl TextKey {
    const MAX_INLINE: usize = 15;
    /// Stands in place of the length of a long text.
    const LONG: u64 = 0xff << 56;

    /// The key of the first `length` of `bytes`. This is fastest if `bytes` has at least 16.
    #[inline(always)]
    pub fn new(bytes: &[u8], length: usize) -> Self {
        const KEEP: [[u8; 16]; 2] = [[0xff; 16], [0; 16]];
        if let Some(&window) = bytes.first_chunk()
            && length <= Self::MAX_INLINE
            && let Some(&keep) = KEEP.as_flattened()[16 - length..].first_chunk()
        {
            let text = u128::from_le_bytes(window) & u128::from_le_bytes(keep);
            return Self::from_halves(text as u64, (text >> 64) as u64 | (length as u64) << 56);
        }
        Self::of(&bytes[..length])
    }

    #[inline]
    fn of(text: &[u8]) -> Self {
        static HASHER: LazyLock<RandomState> = LazyLock::new(RandomState::default);
        if text.len() > Self::MAX_INLINE {
            return Self::from_halves(0, HASHER.hash_one(text) | Self::LONG);
        }
        let mut key = [[0; 8]; 2];
        key.as_flattened_mut()[..text.len()].copy_from_slice(text);
        key[1][7] = text.len() as u8;
        Self(key)
    }

    #[inline]
    fn from_halves(lower: u64, upper: u64) -> Self {
        Self([lower.to_le_bytes(), upper.to_le_bytes()])
    }

    #[inline]
    fn halves(&self) -> (u64, u64) {
        (u64::from_le_bytes(self.0[0]), u64::from_le_bytes(self.0[1]))
    }

    #[inline]
    fn is_long(&self) -> bool {
        self.halves().1 >= Self::LONG
    }

    /// Where the search for this key starts in a table with so many `slots`.
    #[inline]
    fn first_slot(&self, hasher: &RandomState, slots: usize) -> usize {
        ((u128::from(hasher.hash_one(self.halves())) * slots as u128) >> 64) as usize
    }
}

/// Stores each distinct text once, and numbers the texts from 1 in order of first appearance.
#[derive(Clone, Debug)]
pub struct Interner {
    /// The key of each symbol. In the key of a long text, the lower half is its place in `long`.
    keys: Vec<TextKey>,
    /// The long texts, each after four bytes with its length.
    long: Vec<u8>,
    /// A hash table with linear probing, at most half full. Free slots hold [`Symbol::ABSENT`].
    /// Unlike a library's table, it lets [`Self::intern_all`] read a slot without a branch.
    slots: Vec<Symbol>,
    hasher: RandomState,
}

impl Default for Interner {
    fn default() -> Self {
        let (keys, slots) = (vec![TextKey::default()], vec![Symbol::ABSENT; 4]);
        Self { keys, long: Vec::new(), slots, hasher: RandomState::default() }
    }
}

impl Interner {
    /// The symbol for `text`, which is added if it is new.
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.intern_keyed(&TextKey::of(text), text)
    }

    /// Fills `symbols` with the symbol for each of `keys`, whose texts `text` gives by position.
    ///
    /// In a large table this is much faster than interning one text at a time. Each step is a short
    /// loop over all the texts, without a branch that is hard to predict, so cache misses overlap.
    pub fn intern_all<'a>(
        &mut self,
        keys: &[TextKey],
        text: impl Fn(usize) -> &'a [u8],
        symbols: &mut Vec<Symbol>,
    ) {
        let (known, slots, hasher) = (&self.keys[..], &self.slots[..], self.hasher.clone());
        let firsts = Vec::from_iter(keys.iter().map(|key| key.first_slot(&hasher, slots.len())));
        symbols.clear();
        symbols.extend(firsts.iter().map(|&slot| slots[slot]));
        // The key of a long text always differs from the stored one, which has its place.
        let pairs = keys.iter().zip(&*symbols);
        let doubtful = positions(pairs.map(|(key, symbol)| known[symbol.0 as usize] != *key));
        // These reads only bring into the cache what the last loop is likely to need.
        black_box(doubtful.iter().fold(0, |sum, &at| {
            let (first, second) = (symbols[at], slots[(firsts[at] + 1) & (slots.len() - 1)]);
            let place =
                known[first.0 as usize].halves().0 as usize * usize::from(keys[at].is_long());
            sum ^ known[second.0 as usize].0[0][0] ^ self.long.get(place).unwrap_or(&0)
        }));
        for at in doubtful {
            symbols[at] = self.intern_keyed(&keys[at], text(at));
        }
    }

    #[inline]
    fn intern_keyed(&mut self, key: &TextKey, text: &[u8]) -> Symbol {
        self.probe(key, text).unwrap_or_else(|slot| self.add(slot, *key, text))
    }

    /// The symbol for `text`, if it has one.
    pub fn find(&self, text: &[u8]) -> Option<Symbol> {
        self.probe(&TextKey::of(text), text).ok()
    }

    /// The symbol for `text`, or else the free slot in which it belongs.
    #[inline(always)]
    fn probe(&self, key: &TextKey, text: &[u8]) -> Result<Symbol, usize> {
        if text.is_empty() {
            return Ok(Symbol::ABSENT);
        }
        let mut slot = key.first_slot(&self.hasher, self.slots.len());
        while let symbol @ Symbol(1..) = self.slots[slot] {
            let known = &self.keys[symbol.0 as usize];
            let is_equal = || if key.is_long() { self.bytes(symbol) == text } else { known == key };
            if known.halves().1 == key.halves().1 && is_equal() {
                return Ok(symbol);
            }
            slot = (slot + 1) & (self.slots.len() - 1);
        }
        Err(slot)
    }

    #[inline(never)]
    fn add(&mut self, slot: usize, mut key: TextKey, text: &[u8]) -> Symbol {
        if key.is_long() {
            self.long.extend((text.len() as u32).to_le_bytes());
            key.0[0] = (self.long.len() as u64).to_le_bytes();
            self.long.extend(text);
        }
        self.slots[slot] = Symbol(self.keys.len() as u32);
        self.keys.push(key);
        if self.keys.len() > self.slots.len() / 2 {
            self.grow();
        }
        Symbol(self.count())
    }

    /// Doubles the table. The earliest texts, which tend to be the commonest, get their first slot.
    #[cold]
    fn grow(&mut self) {
        let size = self.slots.len() * 2;
        self.slots.clear();
        self.slots.resize(size, Symbol::ABSENT);
        for (&key, number) in self.keys.iter().zip(0..).skip(1) {
            let key = if key.is_long() { TextKey::from_halves(0, key.halves().1) } else { key };
            let mut slot = key.first_slot(&self.hasher, size);
            while self.slots[slot] != Symbol::ABSENT {
                slot = (slot + 1) & (size - 1);
            }
            self.slots[slot] = Symbol(number);
        }
    }

    /// The text of `symbol`, as it was interned.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        let key = &self.keys[symbol.0 as usize];
        if !key.is_long() {
            return &key.0.as_flattened()[..key.0[1][7].into()];
        }
        let (before, text) = self.long.split_at(key.halves().0 as usize);
        let &length = before.last_chunk().expect("a long text comes after its length");
        &text[..u32::from_le_bytes(length) as usize]
    }

    /// The text of `symbol`, for output.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// How many symbols there are besides [`Symbol::ABSENT`]; also the number of the last.
    #[inline]
    pub fn count(&self) -> u32 {
        self.keys.len() as u32 - 1
    }
}

/// The positions of those of `flags` that are true, found without a branch on any flag.
#[inline]
fn positions(flags: impl Iterator<Item = bool>) -> Vec<usize> {
    // All flags are worked out first, so that the loads behind them do not wait for the stores here.
    let flags = Vec::from_iter(flags);
    let (mut positions, mut count) = (vec![0; flags.len()], 0);
    for (position, flag) in flags.into_iter().enumerate() {
        positions[count] = position;
        count += usize::from(flag);
    }
    positions.truncate(count);
    positions
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn texts_that_differ_in_one_byte_or_in_length_get_different_symbols() {
        let mut texts = Vec::new();
        for length in 1..40 {
            texts.push(vec![0; length]);
            texts.extend((0..length).map(|at| (0..length).map(|i| u8::from(i == at)).collect()));
        }
        let mut interner = Interner::default();
        for _ in 0..2 {
            for (text, number) in texts.iter().zip(1..) {
                assert_eq!(interner.intern(text), Symbol(number));
                assert_eq!(interner.bytes(Symbol(number)), text);
            }
        }
        texts.insert(0, Vec::new());
        let key = |text: &Vec<u8>| TextKey::new(&[text, &[7; 16][..]].concat(), text.len());
        let (keys, mut found) = (Vec::from_iter(texts.iter().map(key)), Vec::new());
        for mut interner in [interner, Interner::default()] {
            interner.intern_all(&keys, |index| &texts[index], &mut found);
            assert!(found.iter().copied().eq((0..=interner.count()).map(Symbol)));
        }
    }
}
