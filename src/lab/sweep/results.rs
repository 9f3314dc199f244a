//! The results of a sweep, and their CSV files.

use itertools::Itertools;
use serde_json::{Value, json};

use super::design::{Design, PointResult, PointRow, PointRows};
use crate::lab::presentation::grouped;
use crate::report::Artifact;
use rlsim_base::table::{Cell, Column, Row, Table, Unit};
use rlsim_model::metrics::Metric;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// The metrics to draw when none is asked for, the most informative first. Each group gives only
/// its first metric that changes over the grid, because the others would show the same.
const DEFAULT_METRICS: &[&[Metric]] = &[
    &[Metric::SuccessRate, Metric::SucceededPerSecond],
    &[Metric::PeopleLimitedShare],
    &[Metric::BotAdmittedShare],
    &[Metric::P99],
    &[Metric::PeakRatio],
    &[Metric::Amplification],
    &[Metric::TimeToRecover],
    &[Metric::MaxQueue],
    &[Metric::Load],
];
const MAX_DEFAULT_METRICS: usize = 4;
/// A metric counts as changing if it moves by more than this share of its highest value.
const MIN_CHANGE: f64 = 0.1;
/// A share of fewer people than this moves in steps too coarse to draw by default.
const MIN_PEOPLE: f64 = 10.0;

/// The finished points of a sweep, in the order of the grid.
#[derive(Clone, Debug)]
pub struct SweepResults {
    pub design: Design,
    pub(super) points: Vec<PointResult>,
    /// The version of rlsim that simulated them.
    pub(super) version: String,
}

impl SweepResults {
    /// The `points` that this version of rlsim has simulated.
    pub fn new(design: Design, points: Vec<PointResult>) -> Self {
        Self { design, points, version: VERSION.to_owned() }
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = PointRow<'_>> + Clone {
        self.points.iter().flat_map(|point| point.rows.iter().map(|row| (point.index, row)))
    }

    /// The name and the rows of each setup, in the order first met.
    pub(super) fn by_setup(&self) -> Vec<(String, PointRows<'_>)> {
        grouped(self.rows().map(|it @ (_, row)| (row.setup.clone(), it)))
    }

    /// The positions of the metrics that are drawn; at least one.
    pub(super) fn drawn(&self) -> Vec<usize> {
        let position = |name: &str| self.design.columns.iter().position(|it| it.name == name);
        if !self.design.drawn.is_empty() {
            return self.design.drawn.iter().map(|name| position(name).unwrap_or(0)).collect();
        }
        let has_enough_people = position(Metric::People.name())
            .is_some_and(|at| self.rows().any(|(_, row)| row.values[at] >= MIN_PEOPLE));
        let setups = self.by_setup();
        let if_changing = |metric: &Metric| {
            let at = position(metric.name())?;
            // A ratio matters only above one, and any change in the success rate matters.
            let floor = if metric.unit() == Unit::Ratio { 1.0 } else { 0.0 };
            let min_change = if *metric == Metric::SuccessRate { 0.0 } else { MIN_CHANGE };
            let changes_in = |(_, rows): &(String, PointRows<'_>)| {
                let values = rows.iter().flat_map(|(_, row)| [row.values[at], row.bunched()[at]]);
                let values = values.filter(|value| value.is_finite()).map(|value| value.max(floor));
                let range = values.minmax().into_option();
                range.is_some_and(|(low, high)| high - low > min_change * high)
            };
            let is_fine_enough = has_enough_people || *metric != Metric::PeopleLimitedShare;
            (is_fine_enough && setups.iter().any(changes_in)).then_some(at)
        };
        let changing =
            DEFAULT_METRICS.iter().filter_map(|group| group.iter().find_map(if_changing));
        let drawn = changing.take(MAX_DEFAULT_METRICS).collect_vec();
        let fallback = position(Metric::SuccessRate.name()).unwrap_or(0);
        if drawn.is_empty() { vec![fallback] } else { drawn }
    }

    /// The position of the low end of the interval of the metric at `metric`; the high end follows.
    pub(super) fn interval_of(&self, metric: usize) -> Option<usize> {
        (self.design.seeds > 1).then(|| self.design.columns.len() + 2 * metric)
    }

    fn columns(&self, names: &[&str]) -> Vec<Column> {
        let names = names.iter().map(|&name| Column::new(name, Unit::Text));
        let keys = self.design.grid.columns().into_iter();
        keys.chain(names).chain(self.design.figure_columns()).collect()
    }

    fn row(&self, point: usize, names: &[&str], values: &[f64]) -> Row {
        let names = names.iter().map(|&name| name.into());
        let figures = values.iter().map(|&value| Cell::from(value));
        self.design.grid.cells(point).chain(names).chain(figures).collect()
    }

    fn main_rows(&self) -> impl Iterator<Item = Row> {
        self.rows().map(|(point, row)| self.row(point, &[&row.setup], &row.values))
    }

    /// `sweep.csv`: the keys, the setup and every figure.
    pub fn table(&self) -> Table {
        Table { columns: self.columns(&["setup"]), rows: self.main_rows().collect() }
    }

    /// `sweep.csv`, `sweep-bunched.csv` if a log has coarse stamps, and `differences.csv` if setups
    /// were compared on several seeds.
    pub fn tables(&self) -> Vec<Artifact<'_>> {
        let columns = self.columns(&["setup"]);
        let mut tables = vec![Artifact::csv_rows("sweep.csv", columns.clone(), self.main_rows())];
        if self.rows().any(|(_, row)| !row.bunched.is_empty()) {
            let rows = self.rows().map(|(point, it)| self.row(point, &[&it.setup], it.bunched()));
            tables.push(Artifact::csv_rows("sweep-bunched.csv", columns, rows));
        }
        let differences = self.points.iter().flat_map(move |point| {
            let (index, first) = (point.index, &point.rows[0].setup);
            point.differences.iter().map(move |it| self.row(index, &[&it.setup, first], &it.values))
        });
        let mut differences = differences.peekable();
        if differences.peek().is_some() {
            let columns = self.columns(&["setup", "baseline"]);
            tables.push(Artifact::csv_rows("differences.csv", columns, differences));
        }
        tables
    }

    /// The members that the sweep adds to `run.json`.
    pub fn manifest(&self) -> Value {
        let Design { command, fingerprint, grid, seed, seeds, settings, .. } = &self.design;
        let values = grid.keys.iter().map(|key| (key.name.clone(), json!(key.values)));
        let grid = Value::Object(values.collect());
        json!({
            "command": command,
            "seed": seed,
            "repeat": seeds,
            "simulated_by": self.version,
            "fingerprint": fingerprint,
            "grid": grid,
            "settings": settings,
        })
    }
}
