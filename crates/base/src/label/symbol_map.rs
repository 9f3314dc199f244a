//! A value for each symbol, fixed before a run.

use hashbrown::HashMap;
use itertools::Itertools;

use super::Symbol;

/// Maps symbols to values. A symbol that it was not given has the default.
#[derive(Clone, Debug)]
pub enum SymbolMap<T> {
    /// The value of every symbol up to the highest.
    Table(Vec<T>),
    /// For a few symbols among very many.
    Hash(HashMap<Symbol, T>),
}

impl<T> Default for SymbolMap<T> {
    fn default() -> Self {
        Self::Table(Vec::new())
    }
}

impl<T: Copy + Default> SymbolMap<T> {
    #[inline]
    pub fn get(&self, symbol: Symbol) -> T {
        match self {
            Self::Table(values) => values.get(symbol.0 as usize),
            Self::Hash(values) => values.get(&symbol),
        }
        .copied()
        .unwrap_or_default()
    }
}

impl<T: Copy + Default> FromIterator<(Symbol, T)> for SymbolMap<T> {
    fn from_iter<I: IntoIterator<Item = (Symbol, T)>>(pairs: I) -> Self {
        /// A table may have this many cells for each value, unless it is small.
        const MAX_SPARSENESS: usize = 16;
        const SMALL_TABLE: usize = 1 << 18;
        let pairs = pairs.into_iter().collect_vec();
        let length = pairs.iter().map(|(symbol, _)| symbol.0 as usize + 1).max().unwrap_or(0);
        if length > SMALL_TABLE.max(MAX_SPARSENESS * pairs.len()) {
            return Self::Hash(pairs.into_iter().collect());
        }
        let mut values = vec![T::default(); length];
        pairs.into_iter().for_each(|(symbol, value)| values[symbol.0 as usize] = value);
        Self::Table(values)
    }
}
