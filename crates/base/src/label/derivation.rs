//! A derived label in a run. All text was matched and built beforehand, so only look-ups remain.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;

use super::rule_index::RuleIndex;
use super::{Symbol, SymbolMap};

/// Fills one cell of a request's row from other cells.
#[derive(Debug)]
pub struct Derivation {
    /// The cell that receives the derived value.
    pub cell: usize,
    /// The cell that a table is looked up by, and the table. It comes before the rules.
    pub table: Option<(usize, SymbolMap<Symbol>)>,
    /// Finds the first rule that fits.
    pub index: RuleIndex,
    /// What each rule gives.
    pub outputs: Vec<Output>,
    /// If the value follows from one cell alone: that cell, and the value for each of its own.
    pub by_value: Option<(usize, SymbolMap<Symbol>)>,
}

/// The value of one rule.
#[derive(Debug)]
pub enum Output {
    Constant(Symbol),
    /// The value in this cell.
    Copy(usize),
    /// Text that is built from the values of some cells.
    Built(Combinations),
}

impl Output {
    /// The cells that the value is made of.
    pub fn cells(&self) -> &[usize] {
        match self {
            Self::Constant(_) => &[],
            Self::Copy(cell) => std::slice::from_ref(cell),
            Self::Built(combinations) => &combinations.cells,
        }
    }
}

impl Derivation {
    /// The rule that gives `row` its value, or else the value that it has without one.
    #[inline(always)]
    pub fn rule(&self, row: &[Symbol]) -> Result<usize, Symbol> {
        match self.table.as_ref().map(|(key, table)| table.get(row[*key])) {
            None | Some(Symbol::ABSENT) => self.index.first(row).ok_or(Symbol::ABSENT),
            Some(listed) => Err(listed),
        }
    }

    /// Fills its cell in each of `rows`, which have so many cells as their `width`.
    pub fn apply(&self, rows: &mut [Symbol], width: usize) {
        let rows = rows.chunks_exact_mut(width);
        match &self.by_value {
            Some((cell, values)) => rows.for_each(|row| row[self.cell] = values.get(row[*cell])),
            None => rows.for_each(|row| row[self.cell] = self.value(row)),
        }
    }

    /// Works out the value for each of the `values` of `cell`, which is all that it depends on.
    pub fn tabulate(&mut self, cell: usize, values: Vec<Symbol>, width: usize) {
        let mut row = vec![Symbol::ABSENT; width];
        let pairs = values.into_iter().chain([Symbol::ABSENT]).map(|value| {
            row[cell] = value;
            (value, self.value(&row))
        });
        self.by_value = Some((cell, pairs.collect()));
    }

    #[inline(always)]
    fn value(&self, row: &[Symbol]) -> Symbol {
        match self.rule(row).map(|rule| &self.outputs[rule]) {
            Err(value) | Ok(&Output::Constant(value)) => value,
            Ok(&Output::Copy(cell)) => row[cell],
            Ok(Output::Built(combinations)) => combinations.get(row).unwrap_or_default(),
        }
    }
}

/// A value for each combination of the values in some cells.
#[derive(Debug)]
pub struct Combinations {
    cells: Vec<usize>,
    /// Each combination, followed by its value.
    entries: Vec<Symbol>,
    /// Where each combination starts in `entries`.
    starts: HashTable<u32>,
}

impl Combinations {
    pub fn new(cells: Vec<usize>) -> Self {
        Self { cells, entries: Vec::new(), starts: HashTable::new() }
    }

    /// The value of the combination in `row`.
    #[inline]
    pub fn get(&self, row: &[Symbol]) -> Option<Symbol> {
        let key = || self.cells.iter().map(|&cell| row[cell]);
        let is_equal =
            |&start: &u32| key().zip(&self.entries[start as usize..]).all(|(a, b)| a == *b);
        let start = self.starts.find(hash(key()), is_equal)?;
        Some(self.entries[*start as usize + self.cells.len()])
    }

    /// Gives `value` to the combination in `row`, which has none yet.
    pub fn insert(&mut self, row: &[Symbol], value: Symbol) {
        let Self { cells, entries, starts } = self;
        let start = entries.len() as u32;
        entries.extend(cells.iter().map(|&cell| row[cell]).chain([value]));
        let hash_at = |&start: &u32| hash(entries[start as usize..][..cells.len()].iter().copied());
        starts.insert_unique(hash_at(&start), start, hash_at);
    }
}

#[inline]
fn hash(symbols: impl Iterator<Item = Symbol>) -> u64 {
    symbols.fold(0, |hash, symbol| FixedState::default().hash_one((hash, symbol.0)))
}
