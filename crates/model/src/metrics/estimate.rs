//! Statistics over several seeds: means, their 95% confidence intervals, and paired differences
//! between setups.

use std::cell;
use std::f64::consts::FRAC_PI_2;

use super::tables::{LAYERS, PHASES, SUMMARY, TRAFFIC, TableDefinition};
use super::{CountKind, Counts, Metric, Results};
use rlsim_base::table::{Cell, Column, Row, Table, Unit};
use rlsim_base::units::Nanos;

/// The most rows of a timeline that is averaged over seeds.
const MAX_BAND_ROWS: u64 = 1_000_000;

/// A running mean, by Welford's method.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Estimate {
    count: u32,
    mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
}

impl Estimate {
    pub fn add(&mut self, value: f64) {
        self.count += 1;
        let distance = value - self.mean;
        self.mean += distance / f64::from(self.count);
        self.squares += distance * (value - self.mean);
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then_some(self.mean)
    }

    /// Half the width of the mean's 95% interval, by Student's t. It needs two values.
    pub fn margin(&self) -> Option<f64> {
        let freedom = self.count.checked_sub(1).filter(|&freedom| freedom > 0)?;
        let variance = self.squares / f64::from(freedom);
        Some(student_t(freedom) * (variance / f64::from(self.count)).sqrt())
    }

    pub fn interval(&self) -> Option<(f64, f64)> {
        self.margin().map(|margin| (self.mean - margin, self.mean + margin))
    }

    /// The interval, clamped to the possible values in `unit`: at least 0, and a share at most 1.
    pub fn interval_in(&self, unit: Unit) -> Option<(f64, f64)> {
        // An overshoot is a share that may exceed the whole.
        let max = if unit == Unit::Share && self.mean <= 1.0 { 1.0 } else { f64::INFINITY };
        self.interval().map(|(low, high)| (low.max(0.0), high.min(max)))
    }

    /// Whether the interval excludes zero. For a difference, this means that it is statistically
    /// significant.
    pub fn is_clear(&self) -> bool {
        self.margin().is_some_and(|margin| self.mean.abs() > margin)
    }
}

impl FromIterator<f64> for Estimate {
    fn from_iter<I: IntoIterator<Item = f64>>(values: I) -> Self {
        let mut estimate = Self::default();
        values.into_iter().for_each(|value| estimate.add(value));
        estimate
    }
}

/// The 97.5th percentile of Student's t, by bisection. The last result is cached, because every
/// cell of a table asks for the same one.
fn student_t(freedom: u32) -> f64 {
    thread_local!(static LAST: cell::Cell<(u32, f64)> = const { cell::Cell::new((0, 0.0)) });
    if LAST.get().0 != freedom {
        let (mut low, mut high) = (0.0, FRAC_PI_2);
        for _ in 0..64 {
            let angle = f64::midpoint(low, high);
            if central_probability(angle, freedom) < 0.95 { low = angle } else { high = angle }
        }
        LAST.set((freedom, f64::from(freedom).sqrt() * libm::tan(low)));
    }
    LAST.get().1
}

/// The probability that `|t| < sqrt(freedom) * tan(angle)` (Abramowitz and Stegun, 26.7.3-4).
fn central_probability(angle: f64, freedom: u32) -> f64 {
    let ((sin, cos), is_odd) = (libm::sincos(angle), freedom % 2 == 1);
    let (mut sum, mut term) = (0.0, if is_odd { sin * cos } else { sin });
    for power in (freedom % 2..freedom - 1).step_by(2).map(f64::from) {
        sum += term;
        term *= cos * cos * (power + 1.0) / (power + 2.0);
    }
    if is_odd { (angle + sum) / FRAC_PI_2 } else { sum }
}

/// A table whose figures are estimated from several tables of the same shape. Text is copied.
/// A seed on which a figure has no value is left out of its mean.
#[derive(Clone, Debug, Default)]
pub struct Estimates {
    first: Table,
    /// By row and column.
    cells: Vec<Vec<Estimate>>,
}

impl Estimates {
    fn add(&mut self, table: &Table) {
        if self.first.columns.is_empty() {
            self.cells = vec![vec![Estimate::default(); table.columns.len()]; table.rows.len()];
            self.first = table.clone();
        }
        for (estimate, cell) in self.cells.iter_mut().flatten().zip(table.rows.iter().flatten()) {
            cell.number().into_iter().for_each(|value| estimate.add(value));
        }
    }

    pub fn get(&self, row: usize, metric: &Metric) -> Option<Estimate> {
        Some(self.cells.get(row)?[self.first.position(metric)?])
    }

    /// The means, followed by the columns `NAME_low` and `NAME_high` for each figure.
    pub fn table(&self) -> Table {
        self.with_intervals(Estimate::interval_in)
    }

    fn with_intervals(&self, interval: fn(&Estimate, Unit) -> Option<(f64, f64)>) -> Table {
        let mut table = self.first.clone();
        for (cell, estimate) in table.rows.iter_mut().flatten().zip(self.cells.iter().flatten()) {
            if cell.text().is_none() {
                *cell = estimate.mean().into();
            }
        }
        let stats = self.first.columns.iter().enumerate().filter(|it| it.1.unit != Unit::Text);
        for (at, Column { name, unit }) in stats {
            table.columns.extend(Self::bounds(name).map(|name| Column::new(name, *unit)));
            for (row, estimates) in table.rows.iter_mut().zip(&self.cells) {
                let (low, high) = interval(&estimates[at], *unit).unzip();
                row.extend([low.into(), high.into()]);
            }
        }
        table
    }

    /// The names of the columns that hold the interval of `metric`.
    pub fn bounds(metric: impl AsRef<str>) -> [String; 2] {
        let metric = metric.as_ref();
        [format!("{metric}_low"), format!("{metric}_high")]
    }
}

/// The statistics of a scenario's setups over several seeds. The memory that it needs does not grow
/// with the number of seeds.
#[derive(Clone, Debug, Default)]
pub struct Repeats {
    seeds: u32,
    /// For each of [`Repeats::TABLES`].
    estimates: [Estimates; 4],
    differences: Estimates,
    timelines: Vec<MeanTimeline>,
    bunched: Option<Box<Repeats>>,
}

#[derive(Clone, Debug)]
struct MeanTimeline {
    step: Nanos,
    /// By step and count.
    steps: Vec<[Estimate; CountKind::ALL.len()]>,
}

impl Repeats {
    /// The tables that have the same rows on every seed, and so can be averaged.
    pub const TABLES: [TableDefinition; 4] = [SUMMARY, TRAFFIC, LAYERS, PHASES];

    /// Starts from each setup's results on the first seed.
    pub fn new(first: &[Results]) -> Self {
        let mut repeats = Self::default();
        repeats.add(first);
        repeats
    }

    /// Adds each setup's results on one more seed.
    pub fn add(&mut self, runs: &[Results]) {
        let tables = Self::TABLES.map(|definition| definition.table(runs));
        self.differences.add(&differences(&tables[0]));
        for (estimates, table) in self.estimates.iter_mut().zip(tables) {
            estimates.add(&table);
        }
        if let Some(ends) = bunched_runs(runs) {
            self.bunched.get_or_insert_default().add(&ends);
        }
        self.add_timelines(runs);
    }

    /// Adds the timelines of one seed. Steps after the end of a run's timeline count as zeros,
    /// since nothing happens in them.
    fn add_timelines(&mut self, runs: &[Results]) {
        if self.seeds == 0 {
            let empty = |run: &Results| MeanTimeline { step: run.step, steps: Vec::new() };
            self.timelines = runs.iter().map(empty).collect();
        }
        let zeros = Estimate { count: self.seeds, ..Estimate::default() };
        for (MeanTimeline { step, steps }, run) in self.timelines.iter_mut().zip(runs) {
            // A seed that runs much longer can have a longer step. Its rows are then placed by
            // their start time.
            let mut rows = Vec::new();
            for (row, index) in run.timeline.iter().zip(0..) {
                let at = ((run.step * index).0 / step.0).min(MAX_BAND_ROWS) as usize;
                rows.resize(at + 1, Counts::default());
                rows[at] += row.counts;
            }
            steps.resize(steps.len().max(rows.len()), [zeros; _]);
            for (index, estimates) in steps.iter_mut().enumerate() {
                let counts = rows.get(index).copied().unwrap_or_default();
                for (estimate, &(kind, _)) in estimates.iter_mut().zip(CountKind::ALL) {
                    estimate.add(counts[kind] as f64);
                }
            }
        }
        self.seeds += 1;
    }

    /// For logs with coarse stamps, the same statistics of the bunched runs.
    pub fn bunched(&self) -> Option<&Self> {
        self.bunched.as_deref()
    }

    pub fn seeds(&self) -> u32 {
        self.seeds
    }

    /// The summary's figures, with a row for each setup.
    pub fn summary(&self) -> &Estimates {
        &self.estimates[0]
    }

    /// The figures of `definition`, if it is one of [`Repeats::TABLES`].
    pub fn estimates(&self, definition: &TableDefinition) -> Option<&Estimates> {
        let at = Self::TABLES.iter().position(|known| known.name == definition.name)?;
        Some(&self.estimates[at])
    }

    /// `metric` of the setup at `setup` minus that of the first setup, seed by seed.
    pub fn difference(&self, setup: usize, metric: &Metric) -> Option<Estimate> {
        self.differences.get(setup.checked_sub(1)?, metric)
    }

    /// A row for each setup but the first: `setup`, `baseline`, each summary figure's mean
    /// difference from the baseline, and their intervals as in [`Estimates::table`].
    pub fn differences(&self) -> Table {
        // The interval of a difference may reach below zero, so it is not clamped.
        self.differences.with_intervals(|estimate, _| estimate.interval())
    }

    /// The start of each step of the setup at `setup`, with the estimate of `kind` in it.
    pub fn band(&self, setup: usize, kind: CountKind) -> impl Iterator<Item = (Nanos, Estimate)> {
        let MeanTimeline { step, steps } = &self.timelines[setup];
        steps.iter().zip(0..).map(move |(counts, index)| (*step * index, counts[kind as usize]))
    }
}

/// The results of each run with a log's requests bunched on their timestamps, or `None` if no log
/// has coarse timestamps. A run without such results stands for itself.
pub fn bunched_runs(runs: &[Results]) -> Option<Vec<Results>> {
    let last_end = |run: &Results| run.bunched.as_deref().unwrap_or(run).clone();
    runs.iter().any(|run| run.bunched.is_some()).then(|| runs.iter().map(last_end).collect())
}

/// Subtracts the first row of `summary` from each later row. A new column, `baseline`, names the
/// first row.
pub fn differences(summary: &Table) -> Table {
    let mut columns = summary.columns.clone();
    columns.insert(1, Column::new("baseline", Unit::Text));
    let minus_first = |row: &Row| {
        let first = &summary.rows[0];
        let stats = row.iter().zip(first).skip(1);
        let stats = stats.map(|(it, base)| it.number().zip(base.number()).map(|(a, b)| a - b));
        [row[0].clone(), first[0].clone()].into_iter().chain(stats.map(Cell::from)).collect()
    };
    Table { columns, rows: summary.rows.iter().skip(1).map(minus_first).collect() }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::metrics::TimelineRow;

    #[test]
    fn the_interval_is_students() {
        // Mean 3, standard error 0.7071, and t is 2.7764 at four degrees of freedom.
        let estimate = Estimate::from_iter([1.0, 2.0, 3.0, 4.0, 5.0]);
        assert_eq!(estimate.mean(), Some(3.0));
        assert!((estimate.margin().unwrap() - 1.9632).abs() < 1e-4);
        for (freedom, t) in [(1, 12.706205), (2, 4.302653), (9, 2.262157), (9_999, 1.960201)] {
            assert!((student_t(freedom) - t).abs() < 1e-6, "{freedom}");
        }
        assert_eq!(Estimate::from_iter([7.0]).interval(), None);
        assert_eq!(Estimate::from_iter([0.1; 9]).interval(), Some((0.1, 0.1)));
        assert_eq!(Estimate::from_iter([0.2, 0.9]).interval_in(Unit::Share), Some((0.0, 1.0)));
    }

    /// A run with these numbers of requests in its steps.
    fn run(steps: &[u64]) -> Results {
        let mut results = Results { step: Nanos::SECOND, ..Results::default() };
        for &requests in steps {
            let mut row = TimelineRow::default();
            row.counts[CountKind::Requests] = requests;
            results.counts += row.counts;
            results.timeline.push(row);
        }
        results
    }

    #[test]
    fn pairing_removes_the_noise_that_setups_share() {
        let mut repeats = Repeats::new(&[run(&[10]), run(&[12])]);
        repeats.add(&[run(&[50]), run(&[52])]);
        assert!(repeats.summary().get(1, &Metric::Requests).unwrap().margin().unwrap() > 100.0);
        let table = repeats.differences();
        for column in ["requests", "requests_low", "requests_high"] {
            assert_eq!(table.cell(&table.rows[0], column), &Cell::Number(2.0));
        }
        assert!(repeats.difference(1, &Metric::Requests).unwrap().is_clear());
        assert!(!repeats.difference(1, &Metric::Failed).unwrap().is_clear());
    }

    #[test]
    fn steps_after_a_drain_count_as_zeros() {
        let mut repeats = Repeats::new(&[run(&[3])]);
        repeats.add(&[run(&[3, 6])]);
        repeats.add(&[run(&[3])]);
        let means = repeats.band(0, CountKind::Requests).map(|(_, it)| it.mean().unwrap());
        assert_eq!(Vec::from_iter(means), [3.0, 2.0]);
    }
}
