//! Whole numbers that requests carry beside their labels.

use super::Symbol;

/// An amount that a setup uses. Amounts take the last cells of an attempt's row, from the end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount(usize);

impl Amount {
    /// The amount at `index` among those of its setup.
    pub fn new(index: usize) -> Self {
        Self(index)
    }

    pub fn index(self) -> usize {
        self.0
    }

    /// The value of this amount for the attempt that has `row`.
    #[inline]
    pub fn of(self, row: &[Symbol]) -> u32 {
        row[row.len() - 1 - self.0].0
    }

    #[inline]
    pub fn set(self, row: &mut [Symbol], value: u32) {
        row[row.len() - 1 - self.0] = Symbol(value);
    }
}
