//! All the label values of a setup: those of its logs, and those that its classes declare.
//!
//! A large numbered pool takes a range of symbols and no memory. Equal texts still have equal
//! symbols.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Interner, Pool, PoolText, Symbol};
use crate::error::{Error, Result};

/// Consecutive symbols, shared by all large pools that have the same prefix and suffix.
#[derive(Clone, Debug)]
struct SymbolRange {
    prefix: String,
    suffix: String,
    numbers: RangeInclusive<u32>,
    first: u32,
}

impl SymbolRange {
    fn is(&self, prefix: &str, suffix: &str) -> bool {
        self.prefix == prefix && self.suffix == suffix
    }

    fn symbol(&self, number: u32) -> Symbol {
        Symbol(self.first + (number - self.numbers.start()))
    }

    fn find(&self, text: &[u8]) -> Option<Symbol> {
        let digits =
            text.strip_prefix(self.prefix.as_bytes())?.strip_suffix(self.suffix.as_bytes());
        let digits = str::from_utf8(digits?).ok()?;
        let number = digits.parse().ok().filter(|number| self.numbers.contains(number))?;
        (number.to_string() == digits).then(|| self.symbol(number))
    }
}

/// Maps label values to symbols: first the values in logs, then the large pools, then all others.
#[derive(Clone, Debug)]
pub struct SymbolTable {
    logged: Arc<Interner>,
    ranges: Vec<SymbolRange>,
    before_other: u32,
    other: Interner,
    /// How many copies of logs are played, and how far apart the symbols of one text lie in them.
    copies: u32,
    stride: u32,
}

impl SymbolTable {
    const MAX_LISTED: u32 = 1024;
    const MAX_SHARED: u32 = 1_000_000;
    const MAX_SYMBOLS: u64 = 4_000_000_000;
    const TOO_MANY: &str = "the labels have more values than the limit of 4 * 10^9";

    /// Reserves a range of symbols for each large pool. Small pools are interned value by value.
    pub fn new<'a>(
        logged: Arc<Interner>,
        pools: impl Iterator<Item = &'a PoolText>,
    ) -> Result<Self> {
        let mut ranges: Vec<SymbolRange> = Vec::new();
        for PoolText { prefix, numbered } in pools {
            let Some((numbers, suffix)) = numbered.clone() else { continue };
            let (low, high) = (*numbers.start(), *numbers.end());
            if high - low < Self::MAX_LISTED {
                continue;
            }
            match ranges.iter_mut().find(|range| range.is(prefix, &suffix)) {
                Some(SymbolRange { numbers: old, .. }) => {
                    *old = low.min(*old.start())..=high.max(*old.end());
                }
                None => {
                    ranges.push(SymbolRange { prefix: prefix.clone(), suffix, numbers, first: 0 })
                }
            }
        }
        // A log's values have symbols already, so a pool that shares one with it is listed instead.
        let shared_symbol = |range: &SymbolRange| {
            (1..=logged.count())
                .map(Symbol)
                .find(|&symbol| range.find(logged.bytes(symbol)).is_some())
        };
        let is_huge =
            |range: &&SymbolRange| range.numbers.end() - range.numbers.start() >= Self::MAX_SHARED;
        if let Some(symbol) = ranges.iter().filter(is_huge).find_map(shared_symbol) {
            return Err(Error::new(format!(
                "`{}` is in a log and in a pool; such a pool has a limit of 1,000,000 values",
                logged.text(symbol)
            )));
        }
        ranges.retain(|range| shared_symbol(range).is_none());
        let mut taken = u64::from(logged.count());
        for range in &mut ranges {
            range.first = taken as u32 + 1;
            taken += u64::from(range.numbers.end() - range.numbers.start()) + 1;
            if taken > Self::MAX_SYMBOLS {
                return Err(Error::new(Self::TOO_MANY));
            }
        }
        Ok(Self {
            logged,
            ranges,
            before_other: taken as u32,
            other: Interner::default(),
            copies: 1,
            stride: u32::MAX,
        })
    }

    pub fn symbol(&mut self, text: &str) -> Symbol {
        self.intern(text.as_bytes())
    }

    /// The symbol for `text`, which need not be UTF-8.
    pub fn intern(&mut self, text: &[u8]) -> Symbol {
        let in_range = || self.ranges.iter().find_map(|range| range.find(text));
        let known = self.logged.find(text).or_else(in_range);
        known.unwrap_or_else(|| Symbol(self.before_other + self.other.intern(text).0))
    }

    pub fn pool(&mut self, text: &PoolText) -> Pool {
        let range = text.numbered.as_ref().and_then(|(numbers, suffix)| {
            let (low, high) = (*numbers.start(), *numbers.end());
            let range = self.ranges.iter().find(|range| range.is(&text.prefix, suffix))?;
            (range.numbers.contains(&low) && range.numbers.contains(&high))
                .then(|| Pool::Range { first: range.symbol(low), count: high - low + 1 })
        });
        range.unwrap_or_else(|| Pool::Listed(text.texts().map(|text| self.symbol(&text)).collect()))
    }

    /// Repeats all symbols for each further copy of a log, and returns what to add to a symbol to
    /// get it in the next copy. No text may be added afterwards.
    pub fn reserve_copies(&mut self, copies: u32) -> Result<u32> {
        if self.bound() * u64::from(copies) > Self::MAX_SYMBOLS + 1 {
            return Err(Error::new(Self::TOO_MANY));
        } else if copies > 1 {
            (self.stride, self.copies) = (self.bound() as u32, copies);
        }
        Ok(self.stride)
    }

    /// The text of `symbol` for output, which tells the copies of a value apart.
    pub fn text(&self, symbol: Symbol) -> Cow<'_, str> {
        self.in_copy_of(symbol, self.original_text(symbol))
    }

    /// `text`, marked with the copy that `symbol` is in unless that is the original.
    pub fn in_copy_of<'a>(&self, symbol: Symbol, text: Cow<'a, str>) -> Cow<'a, str> {
        match symbol.0 / self.stride {
            0 => text,
            copy => format!("{text} (copy {})", copy + 1).into(),
        }
    }

    /// The text of `symbol` for filters, which is the same in every copy.
    pub fn original_text(&self, symbol: Symbol) -> Cow<'_, str> {
        match self.bytes(symbol) {
            Cow::Borrowed(bytes) => String::from_utf8_lossy(bytes),
            Cow::Owned(bytes) => String::from_utf8_lossy(&bytes).into_owned().into(),
        }
    }

    /// The symbol that has the text of `symbol` in the original of a log.
    #[inline]
    pub fn original(&self, symbol: Symbol) -> Symbol {
        if symbol.0 < self.stride { symbol } else { Symbol(symbol.0 % self.stride) }
    }

    /// The original bytes of `symbol`, which need not be UTF-8.
    pub fn bytes(&self, symbol: Symbol) -> Cow<'_, [u8]> {
        let symbol = self.original(symbol);
        if symbol.0 > self.before_other {
            return self.other.bytes(Symbol(symbol.0 - self.before_other)).into();
        }
        match self.ranges.iter().rfind(|range| range.first <= symbol.0) {
            Some(SymbolRange { prefix, suffix, numbers, first }) => {
                format!("{prefix}{}{suffix}", numbers.start() + (symbol.0 - first))
                    .into_bytes()
                    .into()
            }
            None => self.logged.bytes(symbol).into(),
        }
    }

    /// A number above every symbol so far.
    pub fn bound(&self) -> u64 {
        (u64::from(self.before_other) + u64::from(self.other.count()) + 1) * u64::from(self.copies)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn equal_text_is_one_symbol_in_logs_pools_and_constants() {
        let mut logged = Interner::default();
        logged.intern(b"seen-7");
        let texts = ["bot-{1..5000}", "bot-{4000..9000}", "bot-{1..9}", "seen-{1..2000}", "bot-7"]
            .map(|text| PoolText::parse(text).unwrap());
        let mut symbols = SymbolTable::new(Arc::new(logged), texts.iter()).unwrap();
        let [large, overlapping, small, seen, constant] = texts.map(|text| symbols.pool(&text));
        assert_eq!(large.symbol(3999), overlapping.symbol(0));
        assert_eq!([small.symbol(6), constant.symbol(0)], [large.symbol(6); 2]);
        assert_eq!(seen.symbol(6), Symbol(1));
        assert_ne!(symbols.symbol("bot-07"), large.symbol(6));
        assert_eq!(symbols.text(overlapping.symbol(5000)), "bot-9000");
        assert_eq!(symbols.text(seen.symbol(1999)), "seen-2000");
    }

    #[test]
    fn a_huge_pool_that_shares_a_value_with_a_log_is_refused() {
        let mut logged = Interner::default();
        logged.intern(b"seen-7");
        let pool = PoolText::parse("seen-{1..1000000000}").unwrap();
        let error = SymbolTable::new(Arc::new(logged), [pool].iter()).unwrap_err();
        assert!(error.message().starts_with("`seen-7` is in a log and in a pool"));
    }

    #[test]
    fn braces_without_a_range_are_plain_text() {
        let text = "GET /users/{id}";
        assert_eq!(PoolText::parse(text).unwrap(), PoolText::plain(text));
    }
}
