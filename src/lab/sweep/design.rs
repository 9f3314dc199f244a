//! What journals and shards store of a sweep. A field that 0.1.0 lacked must have a default.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::numbers;
use crate::lab::grid::Grid;
use rlsim_base::table::Column;
use rlsim_chart::Theme;
use rlsim_model::metrics::estimate::Estimates;

/// Everything about a sweep except its results.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    /// A hash of everything that the results depend on.
    pub fingerprint: String,
    pub name: String,
    pub(super) title: String,
    pub(super) command: String,
    /// The scenario as written, and its settings once the flags are applied.
    pub(super) scenario: String,
    pub(super) settings: Value,
    pub(super) notes: Vec<String>,
    pub grid: Grid,
    /// The setups that the varied keys do not change.
    #[serde(default)]
    pub(super) unreached: Vec<String>,
    /// The first seed, and how many there are.
    pub(super) seed: u64,
    pub(super) seeds: u32,
    /// The metrics that are measured.
    pub(super) columns: Vec<Column>,
    /// The metrics that the user asked to see.
    pub(super) drawn: Vec<String>,
    pub theme: Theme,
}

impl Design {
    /// The columns of a row's figures: with several seeds, the means and then their intervals.
    pub(super) fn figure_columns(&self) -> Vec<Column> {
        let bounds = self.columns.iter().filter(|_| self.seeds > 1).flat_map(|column| {
            Estimates::bounds(&column.name).map(|name| Column::new(name, column.unit))
        });
        self.columns.iter().cloned().chain(bounds).collect()
    }

    /// Whether a design that was read from a file is one that a sweep can have.
    pub(super) fn is_valid(&self) -> bool {
        let keys = &self.grid.keys;
        !(keys.is_empty() || self.columns.is_empty())
            && keys.iter().all(|key| !key.values.is_empty())
            && keys.iter().cloned().try_fold(Grid::default(), Grid::with).is_ok()
    }

    /// Whether `point` has the figures that this sweep measures.
    pub(super) fn fits(&self, point: &PointResult) -> bool {
        let width = self.columns.len() * if self.seeds > 1 { 3 } else { 1 };
        let mut rows = point.rows.iter().chain(&point.differences);
        !point.rows.is_empty()
            && rows.all(|row| [row.values.len(), row.bunched().len()] == [width; 2])
    }

    /// The first thing in which `other` differs from this sweep, if there is one.
    pub(super) fn difference(&self, other: &Self) -> Option<&'static str> {
        let differences = [
            (self.grid != other.grid, "grid"),
            (self.seeds != other.seeds, "--repeat"),
            (self.drawn != other.drawn, "--metric"),
            (self.fingerprint != other.fingerprint, "settings or logs"),
        ];
        differences.into_iter().find_map(|(differs, what)| differs.then_some(what))
    }
}

/// One setup at one point. NaN stands where there is nothing to measure.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct SetupRow {
    pub(super) setup: String,
    #[serde(with = "numbers")]
    pub(super) values: Vec<f64>,
    /// If a log has coarse stamps, the same figures with its requests bunched.
    #[serde(with = "numbers", default, skip_serializing_if = "Vec::is_empty")]
    pub(super) bunched: Vec<f64>,
}

pub(super) type PointRow<'a> = (usize, &'a SetupRow);
pub(super) type PointRows<'a> = Vec<PointRow<'a>>;

impl SetupRow {
    /// The figures with requests bunched. They equal `values` if no log has coarse timestamps.
    pub(super) fn bunched(&self) -> &[f64] {
        if self.bunched.is_empty() { &self.values } else { &self.bunched }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PointResult {
    pub(super) index: usize,
    pub(super) rows: Vec<SetupRow>,
    /// With several seeds, the difference of each other setup from the first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) differences: Vec<SetupRow>,
    /// The names of the metrics that are estimated peaks in some run.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub(super) estimated_peaks: BTreeSet<String>,
}
