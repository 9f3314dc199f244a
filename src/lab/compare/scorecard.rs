//! The figures of a comparison, and their grades.

use itertools::Itertools;

use super::comparison::AlgorithmComparison;
use super::criteria::{Criterion, Grade, Heading};
use super::workload::Workload;
use crate::lab::repeat::Repeat;
use crate::lab::runner::Runner;
use rlsim_base::display::words::listed;
use rlsim_base::error::Result;
use rlsim_base::table::{Cell, Column, Row, Table, Unit};
use rlsim_model::metrics::Results;
use rlsim_model::metrics::estimate::{Estimate, Estimates};

#[derive(Debug)]
pub struct Scorecard {
    pub comparison: AlgorithmComparison,
    pub(super) runs: Vec<Results>,
    pub(super) seeds: u32,
    pub(super) entries: Vec<AlgorithmScores>,
}

#[derive(Debug)]
pub(super) struct AlgorithmScores {
    pub algorithm: &'static str,
    /// One for each of [`Criterion::ALL`].
    scores: Vec<Estimate>,
}

impl AlgorithmScores {
    /// NaN if there was nothing to measure.
    pub fn value(&self, criterion: Criterion) -> f64 {
        self.scores[criterion as usize].mean().unwrap_or(f64::NAN)
    }

    /// The 95% interval, if the value is a mean over several seeds.
    pub fn interval(&self, criterion: Criterion) -> Option<(f64, f64)> {
        self.scores[criterion as usize].interval_in(criterion.heading().unit)
    }

    fn cells(&self) -> [Cell; 9] {
        Criterion::ALL.map(|criterion| match (self.value(criterion), criterion.heading().unit) {
            (whole, Unit::Count) if whole.is_finite() => Cell::Count(whole as u64),
            (value, _) => value.into(),
        })
    }
}

impl Scorecard {
    /// Scores `runs`, which has the results of each plan of `comparison`. This runs the bot
    /// workload on any further seeds, and searches for the worst cases.
    pub fn new(
        runner: Runner<'_>,
        comparison: AlgorithmComparison,
        runs: Vec<Results>,
        repeat: Repeat,
    ) -> Result<Self> {
        let plans = Workload::Bots.of(&comparison.scenario.plans);
        let bots =
            runner.part(1.0 - repeat.share()).repeat(plans, Workload::Bots.of(&runs), repeat)?;
        let algorithms = Vec::from_iter(comparison.layers().map(|layer| layer.kind));
        let entries = runner.part(repeat.share()).map(algorithms.len(), &|runner, index| {
            let algorithm = algorithms[index];
            let scores = Criterion::ALL.map(|it| it.measure(&comparison, &runs, &bots, index));
            runner.advance(1.0);
            Ok(AlgorithmScores { algorithm, scores: scores.into_iter().try_collect()? })
        })?;
        Ok(Self { comparison, runs, seeds: bots.seeds(), entries })
    }

    /// The columns of [`Scorecard::summary`] that hold figures, without their intervals.
    pub fn columns() -> Vec<Column> {
        let measured = Criterion::ALL.map(Criterion::heading).map(|it| (it.name, it.unit));
        let relative = [("boundary_overshoot", Unit::Share), ("worst_ratio", Unit::Ratio)];
        measured.into_iter().chain(relative).map(|(name, unit)| Column::new(name, unit)).collect()
    }

    /// `summary.csv`: the figures, two ratios to the limit, any confidence intervals, and the
    /// verdict.
    pub fn summary(&self) -> Table {
        let repeated: &[_] =
            if self.seeds > 1 { &[Criterion::People, Criterion::Bots] } else { &[] };
        let mut columns = Self::columns();
        for Heading { name, unit, .. } in repeated.iter().map(|it| it.heading()) {
            columns.extend(Estimates::bounds(name).map(|name| Column::new(name, unit)));
        }
        columns.push(Column::new("verdict", Unit::Text));
        self.table(columns, |entry| {
            let ratio = |criterion| entry.value(criterion) / self.whole_count();
            let mut row = Row::from(entry.cells());
            row.push((ratio(Criterion::AtBoundary) - 1.0).max(0.0).into());
            row.push(ratio(Criterion::WorstPeriod).into());
            for (low, high) in repeated.iter().map(|&it| entry.interval(it).unzip()) {
                row.extend([low.into(), high.into()]);
            }
            row.into_iter().chain([self.verdict(entry)])
        })
    }

    pub fn figures(&self) -> Table {
        let headings = Criterion::ALL.map(Criterion::heading);
        self.table(headings.map(|it| Column::new(it.short_title, it.unit)), AlgorithmScores::cells)
    }

    pub fn grades(&self) -> Table {
        let columns = Criterion::ALL.map(|it| Column::new(it.heading().topic, Unit::Text));
        let text = |(Grade::Usual(text) | Grade::Notable(text))| text;
        self.table(columns, |entry| self.grades_of(entry).map(|grade| grade.map(text).into()))
    }

    /// The grades that set each algorithm apart.
    pub fn verdicts(&self) -> Table {
        self.table([Column::new("verdict", Unit::Text)], |entry| [self.verdict(entry)])
    }

    /// Says which algorithms keep to the limit in the worst case.
    pub fn finding(&self) -> String {
        let (limit, most) = (self.comparison.config.limit, self.whole_count());
        let strict = self.entries.iter().filter(|it| it.value(Criterion::WorstPeriod) <= most);
        let names = Vec::from_iter(strict.map(|entry| entry.algorithm));
        match names[..] {
            [] => format!("A client can exceed {limit} with every one of these algorithms."),
            [only] => format!("{only} never lets a client exceed {limit}."),
            _ => format!("{} never let a client exceed {limit}.", listed(names)),
        }
    }

    /// The limit's count, rounded up to whole requests.
    fn whole_count(&self) -> f64 {
        self.comparison.config.limit.count().ceil()
    }

    fn grades_of(&self, entry: &AlgorithmScores) -> [Option<Grade>; 9] {
        Criterion::ALL.map(|criterion| {
            let value = entry.value(criterion);
            value.is_finite().then(|| criterion.grade(value, self.whole_count()))
        })
    }

    fn verdict(&self, entry: &AlgorithmScores) -> Cell {
        let notable =
            |grade| if let Some(Grade::Notable(text)) = grade { Some(text) } else { None };
        self.grades_of(entry).into_iter().filter_map(notable).join(", ").into()
    }

    /// A row for each algorithm: its name, and then its `cells` under `columns`.
    fn table<R: IntoIterator<Item = Cell>>(
        &self,
        columns: impl IntoIterator<Item = Column>,
        cells: impl Fn(&AlgorithmScores) -> R,
    ) -> Table {
        let row =
            |it: &AlgorithmScores| [it.algorithm.into()].into_iter().chain(cells(it)).collect();
        let columns = [Column::new("algorithm", Unit::Text)].into_iter().chain(columns).collect();
        Table { columns, rows: self.entries.iter().map(row).collect() }
    }
}
