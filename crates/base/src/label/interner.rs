//! Label values as dense integers.

use std::borrow::Cow;
use std::hash::BuildHasher;
use std::hint::black_box;
use std::sync::LazyLock;

use foldhash::quality::RandomState;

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

    /// Where an interner keeps the long text that has this key.
    #[inline]
    fn place(&self) -> usize {
        self.halves().0 as usize
    }

    fn with_place(&self, place: usize) -> Self {
        Self::from_halves(place as u64, self.halves().1)
    }
}

/// A hash table of symbols with linear probing. Unlike a library's table, it lets a slot be read
/// without a branch.
#[derive(Clone, Debug)]
struct SymbolSlots {
    /// A power of two of them. A free one is 0. The others hold a symbol in the bits of
    /// [`Self::mask`], and in the bits above a tag that rules out most other texts.
    slots: Vec<u32>,
    hasher: RandomState,
}

impl SymbolSlots {
    #[inline]
    fn mask(&self) -> usize {
        self.slots.len() - 1
    }

    /// The first slot to try for `key`, and its tag.
    #[inline]
    fn home(&self, key: &TextKey) -> (usize, u32) {
        let hash = self.hasher.hash_one(key.halves());
        (hash as usize & self.mask(), (hash >> 32) as u32 & !(self.mask() as u32))
    }

    /// The symbol for `key` that passes `is_match`, or else the free slot at which the search ends.
    #[inline(always)]
    fn probe(&self, key: &TextKey, is_match: impl Fn(Symbol) -> bool) -> Result<Symbol, usize> {
        let (mut at, tag) = self.home(key);
        while let slot @ 1.. = self.slots[at] {
            let symbol = Symbol(slot ^ tag);
            if symbol.0 as usize <= self.mask() && is_match(symbol) {
                return Ok(symbol);
            }
            at = (at + 1) & self.mask();
        }
        Err(at)
    }

    /// Adds `symbol`, whose `key` is not in the table.
    #[inline]
    fn insert(&mut self, key: &TextKey, symbol: Symbol) {
        if let Err(free) = self.probe(key, |_| false) {
            self.slots[free] = self.home(key).1 | symbol.0;
        }
    }

    /// How many symbols it may hold. A small table is kept sparse for speed, a large one dense.
    fn capacity(&self) -> usize {
        self.slots.len() / 4 * if self.slots.len() < 1 << 18 { 2 } else { 3 }
    }
}

/// Stores each distinct text once, and numbers the texts from 1 in order of first appearance.
#[derive(Clone, Debug)]
pub struct Interner {
    /// The key of each symbol. In the key of a long text, the lower half is its place in `long`.
    keys: Vec<TextKey>,
    /// The long texts, each after four bytes with its length.
    long: Vec<u8>,
    table: SymbolSlots,
}

impl Default for Interner {
    fn default() -> Self {
        let table = SymbolSlots { slots: vec![0; 4], hasher: RandomState::default() };
        Self { keys: vec![TextKey::default()], long: Vec::new(), table }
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
        let (known, table) = (&self.keys[..], &self.table);
        let (slots, mask) = (&table.slots[..], table.mask() as u32);
        symbols.clear();
        symbols.extend(keys.iter().map(|key| Symbol(table.home(key).0 as u32)));
        symbols.iter_mut().for_each(|home| *home = Symbol(slots[home.0 as usize] & mask));
        // The key of a long text always differs from the stored one, which has its place.
        let pairs = keys.iter().zip(&*symbols);
        let doubtful = positions(pairs.map(|(key, symbol)| known[symbol.0 as usize] != *key));
        // These reads only bring the long texts into the cache.
        let places = doubtful.iter().map(|&at| known[symbols[at].0 as usize].place());
        black_box(places.fold(0, |any, place| any | self.long.get(place).unwrap_or(&0)));
        for at in doubtful {
            symbols[at] = self.intern_keyed(&keys[at], text(at));
        }
    }

    #[inline]
    fn intern_keyed(&mut self, key: &TextKey, text: &[u8]) -> Symbol {
        self.find_keyed(key, text).unwrap_or_else(|| self.add(key, text))
    }

    pub fn find(&self, text: &[u8]) -> Option<Symbol> {
        self.find_keyed(&TextKey::of(text), text)
    }

    #[inline(always)]
    fn find_keyed(&self, key: &TextKey, text: &[u8]) -> Option<Symbol> {
        let is_match = |symbol: Symbol| match key.is_long() {
            true => self.bytes(symbol) == text,
            false => self.keys[symbol.0 as usize] == *key,
        };
        if text.is_empty() { Some(Symbol::ABSENT) } else { self.table.probe(key, is_match).ok() }
    }

    #[inline(never)]
    fn add(&mut self, key: &TextKey, text: &[u8]) -> Symbol {
        let (symbol, mut stored) = (Symbol(self.keys.len() as u32), *key);
        if key.is_long() {
            self.long.extend((text.len() as u32).to_le_bytes());
            stored = key.with_place(self.long.len());
            self.long.extend(text);
        }
        self.keys.push(stored);
        self.table.insert(key, symbol);
        if self.keys.len() > self.table.capacity() {
            self.grow();
        }
        symbol
    }

    /// Doubles the table. The earliest texts, which tend to be the commonest, get their first slot.
    #[cold]
    fn grow(&mut self) {
        let size = self.table.slots.len() * 2;
        self.table.slots.clear();
        self.table.slots.resize(size, 0);
        for (&key, number) in self.keys.iter().zip(0..).skip(1) {
            self.table.insert(&if key.is_long() { key.with_place(0) } else { key }, Symbol(number));
        }
    }

    /// The text of `symbol`, as it was interned.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        let key = &self.keys[symbol.0 as usize];
        if !key.is_long() {
            return &key.0.as_flattened()[..key.0[1][7].into()];
        }
        let (before, text) = self.long.split_at(key.place());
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
    // All flags are worked out first, so that the loads behind them do not wait for the stores
    // here.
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
