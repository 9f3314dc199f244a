//! Numbered pools of label values, such as `isp-{1..50}`.

use std::ops::RangeInclusive;
use std::sync::Arc;

use super::{Normalization, Symbol};
use crate::error::{Error, Result};

/// A value as written: plain text, or a numbered pool such as `isp-{1..50}`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PoolText {
    pub(super) prefix: String,
    /// The numbers and the text after them.
    pub(super) numbered: Option<(RangeInclusive<u32>, String)>,
}

impl PoolText {
    const MAX_NUMBER: u32 = 1_000_000_000;

    /// `text` as a single value, even if it has braces.
    pub fn plain(text: &str) -> Self {
        Self { prefix: text.to_owned(), numbered: None }
    }

    /// `prefix` followed by each number from 1 to `count`.
    pub fn numbered(prefix: &str, count: u32) -> Self {
        Self { prefix: prefix.to_owned(), numbered: Some((1..=count, String::new())) }
    }

    pub fn texts(&self) -> impl Iterator<Item = String> {
        let Self { prefix, numbered } = self;
        let each = numbered.iter().flat_map(move |(numbers, suffix)| {
            numbers.clone().map(move |number| format!("{prefix}{number}{suffix}"))
        });
        each.chain(numbered.is_none().then(|| prefix.clone()))
    }

    /// The first values, and those whose numbers appear in `text`. A filter written as `text` is
    /// checked against these instead of the whole pool.
    pub fn samples(&self, text: &str) -> impl Iterator<Item = String> {
        const FIRST: usize = 1000;
        let written = text.split(|c: char| !c.is_ascii_digit()).filter_map(|it| it.parse().ok());
        let named = written.filter_map(|number: u32| {
            let (_, suffix) = self.numbered.as_ref().filter(|it| it.0.contains(&number))?;
            Some(format!("{}{number}{suffix}", self.prefix))
        });
        named.chain(self.texts().take(FIRST))
    }

    /// The pool with each value normalized. If that removes the number, as from a query, the pool
    /// becomes a single value.
    pub fn normalized(&self, normalization: Normalization) -> Self {
        // This number is too large for any pool, so it can mark where the pool's number goes.
        const MARK: &str = "4294967295";
        let Some((numbers, suffix)) = &self.numbered else {
            return Self::plain(&normalization.text(&self.prefix));
        };
        let text = normalization.text(&format!("{}{MARK}{suffix}", self.prefix));
        text.rsplit_once(MARK).map_or(Self::plain(&text), |(prefix, suffix)| Self {
            prefix: prefix.to_owned(),
            numbered: Some((numbers.clone(), suffix.to_owned())),
        })
    }

    /// Parses `text`. Braces around anything but `LOW..HIGH` are plain text, as in `GET
    /// /users/{id}`.
    pub fn parse(text: &str) -> Result<Self> {
        let is_number = |text: &str| !text.is_empty() && text.bytes().all(|b| b.is_ascii_digit());
        let mut pools = text.match_indices('{').filter_map(|(open, _)| {
            let (range, suffix) = text[open + 1..].split_once('}')?;
            let (low, high) = range.split_once("..")?;
            let (low, high) = (low.trim(), high.trim());
            (is_number(low) && is_number(high)).then_some((&text[..open], low, high, suffix))
        });
        let Some((prefix, low, high, suffix)) = pools.next() else { return Ok(Self::plain(text)) };
        if pools.next().is_some() {
            return Err(Error::new(format!("`{text}` has more than one numbered pool")));
        }
        match (low.parse(), high.parse()) {
            (Ok(low), Ok(high @ ..=Self::MAX_NUMBER)) if low <= high => {
                let numbered = Some((low..=high, suffix.to_owned()));
                Ok(Self { prefix: prefix.to_owned(), numbered })
            }
            _ => Err(Error::new(format!(
                "the numbers in the pool `{text}` must go from low to high, up to the limit of 10^9"
            ))),
        }
    }
}

/// The symbols of a [`PoolText`], in order.
#[derive(Clone, Debug)]
pub enum Pool {
    Listed(Arc<[Symbol]>),
    Range { first: Symbol, count: u32 },
}

impl Pool {
    /// How many symbols it has, which is at least one.
    #[inline]
    pub fn count(&self) -> u32 {
        match self {
            Self::Listed(symbols) => symbols.len() as u32,
            Self::Range { count, .. } => *count,
        }
    }

    /// The symbol at `index`, which is below the count.
    #[inline]
    pub fn symbol(&self, index: u32) -> Symbol {
        match self {
            Self::Listed(symbols) => symbols[index as usize],
            Self::Range { first, .. } => Symbol(first.0 + index),
        }
    }
}
