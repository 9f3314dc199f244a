//! Equivalence classes of a label's values, so that a run need not test each value on each filter.

use hashbrown::HashMap;

use super::filter_set::FilterSet;
use super::{Filter, Symbol, SymbolMap, SymbolTable};
use crate::error::Result;
use crate::settings::Located;

/// Values that have the same class pass the same filters. By default each has a class of its own.
#[derive(Clone, Debug, Default)]
pub struct ValueClasses {
    /// The class of each value that was tested, counted from 1.
    tested: SymbolMap<u32>,
    count: u32,
}

impl ValueClasses {
    /// Tests `values` on all `filters` at once.
    pub fn new(
        filters: Vec<&Located<Filter>>,
        values: &[Symbol],
        symbols: &SymbolTable,
    ) -> Result<Self> {
        let (filters, mut classes, mut passed) =
            (FilterSet::new(filters)?, HashMap::<Vec<usize>, u32>::new(), Vec::new());
        let class_of = |&value: &Symbol| {
            filters.test(symbols.original_text(value).as_bytes(), &mut passed)?;
            let next = classes.len() as u32 + 1;
            Ok((value, *classes.entry_ref(&passed[..]).or_insert(next)))
        };
        let tested = values.iter().map(class_of).collect::<Result<_>>()?;
        Ok(Self { tested, count: classes.len() as u32 })
    }

    /// The class of `value`.
    #[inline]
    pub fn of(&self, value: Symbol, symbols: &SymbolTable) -> u64 {
        let value = symbols.original(value);
        match self.tested.get(value) {
            0 => u64::from(self.count) + u64::from(value.0),
            class => u64::from(class - 1),
        }
    }

    /// A number above every class.
    pub fn bound(&self, symbols: &SymbolTable) -> u64 {
        u64::from(self.count) + symbols.bound()
    }
}
