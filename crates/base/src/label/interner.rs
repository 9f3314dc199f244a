//! Label values as dense integers.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// An interned label value. Equal texts have equal symbols.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(pub u32);

impl Symbol {
    /// The empty text, which stands for a label that is absent.
    pub const ABSENT: Self = Self(0);
}

/// Stores each distinct text once, and numbers the texts from 1 in order of first appearance.
#[derive(Clone, Debug, Default)]
pub struct Interner {
    bytes: Vec<u8>,
    ends: Vec<usize>,
    /// The key of each symbol, starting with symbol 1.
    keys: Vec<TextKey>,
    index: HashTable<Symbol>,
    hasher: RandomState,
}

/// The lookup key of a text. A short text, such as an IPv4 address, fits in its key, so it is found
/// without reading `bytes`. The key of a longer text holds its hash.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct TextKey(u64, u64);

impl TextKey {
    const MAX_INLINE: usize = 15;

    #[inline(always)]
    fn new(text: &[u8], hasher: &RandomState) -> Self {
        let length = text.len() as u64;
        match (text.first_chunk(), text.last_chunk()) {
            _ if text.len() > Self::MAX_INLINE => Self(hasher.hash_one(text), u64::MAX),
            // The last seven bytes, and the length in place of the one before them.
            (Some(&head), Some(&tail)) => {
                Self(u64::from_le_bytes(head), u64::from_le_bytes(tail) & !0xff | length)
            }
            _ => Self(text.iter().fold(0, |head, &byte| head << 8 | u64::from(byte)), length),
        }
    }
}

impl Interner {
    /// The symbol for `text`, which is added if it is new.
    #[inline]
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        self.find(text).unwrap_or_else(|| self.add(text))
    }

    /// Interns `text(i)` into `symbols[i]`. In a large table this is much faster than interning one
    /// at a time, because the cache misses overlap.
    pub fn intern_each<'a>(&mut self, text: impl Fn(usize) -> &'a [u8], symbols: &mut [Symbol]) {
        const AT_ONCE: usize = 64;
        for (start, symbols) in (0..).step_by(AT_ONCE).zip(symbols.chunks_mut(AT_ONCE)) {
            let mut keys = [TextKey::default(); AT_ONCE];
            for (index, key) in keys[..symbols.len()].iter_mut().enumerate() {
                *key = TextKey::new(text(start + index), &self.hasher);
            }
            for (symbol, key) in symbols.iter_mut().zip(&keys) {
                *symbol = self
                    .index
                    .find(self.hasher.hash_one(key), |_| true)
                    .copied()
                    .unwrap_or_default();
            }
            let mut is_right = [false; AT_ONCE];
            for ((is_right, symbol), key) in is_right.iter_mut().zip(&*symbols).zip(&keys) {
                *is_right = self.keys.get((symbol.0 as usize).wrapping_sub(1)) == Some(key);
            }
            for (index, (symbol, is_right)) in symbols.iter_mut().zip(is_right).enumerate() {
                let text = text(start + index);
                if !is_right || text.len() > TextKey::MAX_INLINE && self.bytes(*symbol) != text {
                    *symbol = self.intern(text);
                }
            }
        }
    }

    /// The symbol for `text`, if it has one.
    #[inline]
    pub fn find(&self, text: &[u8]) -> Option<Symbol> {
        if text.is_empty() {
            return Some(Symbol::ABSENT);
        }
        let key = TextKey::new(text, &self.hasher);
        let is_match = |&symbol: &Symbol| {
            self.keys[symbol.0 as usize - 1] == key
                && (text.len() <= TextKey::MAX_INLINE || self.bytes(symbol) == text)
        };
        self.index.find(self.hasher.hash_one(key), is_match).copied()
    }

    #[inline(never)]
    fn add(&mut self, text: &[u8]) -> Symbol {
        let Self { bytes, ends, keys, index, hasher } = self;
        let key = TextKey::new(text, hasher);
        bytes.extend_from_slice(text);
        ends.push(bytes.len());
        keys.push(key);
        let symbol = Symbol(ends.len() as u32);
        index.insert_unique(hasher.hash_one(key), symbol, |old| {
            hasher.hash_one(keys[old.0 as usize - 1])
        });
        symbol
    }

    /// The text of `symbol`, as it was met.
    #[inline]
    pub fn bytes(&self, symbol: Symbol) -> &[u8] {
        let end = |symbol: u32| symbol.checked_sub(1).map_or(0, |index| self.ends[index as usize]);
        &self.bytes[end(symbol.0.saturating_sub(1))..end(symbol.0)]
    }

    /// The text of `symbol`, for output.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        String::from_utf8_lossy(self.bytes(symbol))
    }

    /// How many symbols there are besides [`Symbol::ABSENT`]; also the number of the last.
    pub fn count(&self) -> u32 {
        self.ends.len() as u32
    }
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
        let mut found = vec![Symbol::ABSENT; texts.len()];
        interner.intern_each(|index| &texts[index], &mut found);
        assert!(found.into_iter().eq((1..=interner.count()).map(Symbol)));
    }
}
