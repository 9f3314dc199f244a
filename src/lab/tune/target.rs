//! The key that is searched.

use crate::lab::grid::{self, Grid, Parameter};
use crate::lab::range::{Density, Quantity, ValueRange};
use rlsim_base::error::{Result, SourceSpan};

/// Which end of the range is wanted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Objective {
    Minimize,
    Maximize,
}

/// A key, the values that it may take, and which of them is wanted.
#[derive(Clone, Debug)]
pub struct SearchedKey {
    /// The key, with the two ends of the range as its values.
    pub(super) key: Parameter,
    pub(super) sequence: ValueRange,
    pub(super) objective: Objective,
}

impl SearchedKey {
    pub fn parse(text: &str, objective: Objective) -> Result<Self> {
        let flag = if objective == Objective::Minimize { "--minimize" } else { "--maximize" };
        let (name, range) = grid::split(&SourceSpan::of_flag(flag, text), "burst=0..500")?;
        let sequence =
            ValueRange::parse(range.text(), Density::Fine).map_err(|it| it.at(&range))?;
        let values = [0, sequence.last()].map(|index| sequence.at(index).text()).to_vec();
        Ok(Self { key: Parameter { flag: flag.to_owned(), name, values }, sequence, objective })
    }

    /// The value at `rank`, where 0 is the most wanted.
    pub(super) fn at(&self, rank: u64) -> Quantity {
        match self.objective {
            Objective::Minimize => self.sequence.at(rank),
            Objective::Maximize => self.sequence.at(self.sequence.last() - rank),
        }
    }

    /// Such as `burst=20`.
    pub(super) fn setting(&self, rank: u64) -> String {
        format!("{}={}", self.key.name, self.at(rank).text())
    }

    /// The settings of `point`, and this key with the value at `rank`.
    pub(super) fn assignments(&self, grid: &Grid, point: usize, rank: u64) -> Vec<SourceSpan> {
        [grid.assignments(point), vec![self.key.assignment(&self.at(rank).text())]].concat()
    }

    /// Such as `0..500`.
    pub(super) fn range(&self) -> String {
        self.key.values.join("..")
    }
}
