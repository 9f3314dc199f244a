//! What a search found, as tables and a page.

use serde_json::{Value, json};

use super::charts;
use super::tuning::{SearchResult, TuneResults, Tuning};
use crate::lab::grid;
use crate::lab::presentation::titled;
use crate::lab::runner::Runner;
use crate::report::spacing;
use crate::report::{Artifact, KeyFigure, Page};
use rlsim_base::table::{Cell, Column, Row, Table, Unit};
use rlsim_model::metrics::Metric;
use rlsim_model::metrics::estimate::Estimates;

const MAX_FIGURES: usize = 6;

/// A table that is built a column at a time. Each row is about an item of one case.
pub(super) struct TableBuilder<'a, T> {
    items: Vec<(&'a SearchResult<'a>, T)>,
    pub table: Table,
}

impl<'a, T: Copy> TableBuilder<'a, T> {
    /// Starts with the keys of each item's case, and its setup if `with_setup`.
    fn new<I: IntoIterator<Item = T>>(
        results: &'a TuneResults<'_>,
        with_setup: bool,
        items: impl Fn(&'a SearchResult<'a>) -> I,
    ) -> Self {
        let of = |found| items(found).into_iter().map(move |item| (found, item));
        let (grid, items) =
            (&results.tuning.grid, Vec::from_iter(results.found.iter().flat_map(of)));
        let rows = items.iter().map(|(found, _)| grid.cells(found.case.point).collect()).collect();
        let mut builder = Self { items, table: Table { columns: grid.columns(), rows } };
        if with_setup {
            builder.add("setup", Unit::Text, |found, _| found.case.setup.as_str());
        }
        builder
    }

    /// Adds a column, unless there is one of that name.
    fn add<C: Into<Cell>>(
        &mut self,
        name: &str,
        unit: Unit,
        cell: impl Fn(&'a SearchResult<'a>, T) -> C,
    ) {
        if self.table.position(name).is_none() {
            self.table.columns.push(Column::new(name, unit));
            for (row, &(found, item)) in self.table.rows.iter_mut().zip(&self.items) {
                row.push(cell(found, item).into());
            }
        }
    }
}

/// A table with a row for each of some values of the key, by rank.
type ByRank<'a> = TableBuilder<'a, Option<u64>>;

impl TuneResults<'_> {
    fn cell(&self, rank: Option<u64>) -> Cell {
        rank.map_or(Cell::Empty, |rank| grid::cell(&self.tuning.target.at(rank).text()))
    }

    /// Adds each goal's metric on its worst seed, and the success rate if that is `wanted`.
    fn add_figures(&self, table: &mut ByRank<'_>, wanted: bool) {
        for (at, goal) in self.tuning.goals.iter().enumerate() {
            let Column { name, unit } = &goal.column;
            table.add(name, *unit, |found, rank| found.trials.0[&rank?].evaluations[at].value);
        }
        if wanted {
            let name = Metric::SuccessRate.name();
            table.add(name, Unit::Share, |found, rank| found.trials.0[&rank?].success_rate);
        }
    }

    /// Adds the spacing that decides each answer, if a log has coarse timestamps.
    fn add_end<T: Copy>(&self, table: &mut TableBuilder<'_, T>) {
        if self.has_coarse_stamps() {
            table.add("binding_end", Unit::Text, |found, _| found.spacing.map(spacing::name));
        }
    }

    fn add_remarks(&self, table: &mut ByRank<'_>) {
        table.add("because", Unit::Text, |it, _| it.failing.map(|rank| self.reasons(it, rank)));
        table.add("forced_by", Unit::Text, |found, _| found.forced_by());
        table.add("spec", Unit::Text, |found, _| found.spec.as_ref().map(ToString::to_string));
    }

    /// `tune.csv`: a row for each case.
    pub fn table(&self) -> Table {
        let mut table = TableBuilder::new(self, true, |found| [found.answer]);
        table.add(&self.tuning.target.key.name, Unit::Text, |_, rank| self.cell(rank));
        self.add_figures(&mut table, true);
        table.add("fails_at", Unit::Text, |found, _| self.cell(found.failing));
        self.add_end(&mut table);
        self.add_remarks(&mut table);
        table.add("seeds", Unit::Count, |found, _| u64::from(found.case.seeds));
        for (at, goal) in self.tuning.goals.iter().enumerate().filter(|_| self.seeds() > 1) {
            let Column { name, unit } = &goal.column;
            let estimate = |found: &SearchResult| Some(found.passing()?.evaluations[at].estimate);
            let [low, high] = Estimates::bounds(name);
            table.add(&format!("{name}_mean"), *unit, |it, _| estimate(it)?.mean());
            table.add(&low, *unit, |it, _| Some(estimate(it)?.interval_in(*unit)?.0));
            table.add(&high, *unit, |it, _| Some(estimate(it)?.interval_in(*unit)?.1));
        }
        table.table
    }

    /// The answers. A latency is shown with the success rate, because only successes have one.
    pub(super) fn answers(&self) -> ByRank<'_> {
        let mut table = TableBuilder::new(self, self.has_setups(), |found| [found.answer]);
        table.add(&self.tuning.target.key.name, Unit::Count, |_, rank| match rank {
            Some(_) => self.cell(rank),
            None => "none".into(),
        });
        self.add_figures(&mut table, self.tuning.goals.iter().any(|it| it.percentile().is_some()));
        table.add("fails_at", Unit::Count, |found, _| self.cell(found.failing));
        self.add_end(&mut table);
        table
    }

    fn trials(&self, with_setup: bool) -> Table {
        let mut table =
            TableBuilder::new(self, with_setup, |it| it.trials.0.keys().copied().map(Some));
        table.add(&self.tuning.target.key.name, Unit::Text, |_, rank| self.cell(rank));
        table.add("passes", Unit::Count, |it, rank| Some(u64::from(it.trials.0[&rank?].passes())));
        self.add_figures(&mut table, true);
        table.add("because", Unit::Text, |found, rank| Some(self.reasons(found, rank?)));
        table.table
    }

    /// The clients that decide each answer.
    fn clients(&self, with_setup: bool) -> Table {
        let mut table = TableBuilder::new(self, with_setup, |found| &found.binding_clients.first);
        table.add("traffic", Unit::Text, |_, it| it.traffic.as_str());
        table.add("client", Unit::Text, |_, it| it.client.as_str());
        table.add("fails_at", Unit::Text, |found, _| self.cell(found.failing));
        self.add_end(&mut table);
        table.add("rejected_there", Unit::Count, |_, it| it.rejected[0]);
        table.add("rejected_at_answer", Unit::Count, |found, it| {
            found.answer.and(Some(it.rejected[1]))
        });
        table.table
    }

    pub fn tables(&self) -> Vec<Artifact<'_>> {
        vec![
            Artifact::csv("tune.csv", self.table()),
            Artifact::csv("trials.csv", self.trials(true)),
            Artifact::csv("clients.csv", self.clients(true)),
        ]
    }

    /// `decisions.csv`, for the first seed at each answer and at the value that fails.
    pub fn decisions<'a>(&'a self, runner: Runner<'a>) -> Artifact<'a> {
        let Tuning { grid, target, .. } = self.tuning;
        let columns = [grid.columns(), vec![Column::new(&target.key.name, Unit::Text)]].concat();
        let runs = Vec::from_iter(self.found.iter().flat_map(|found| {
            found.answer.into_iter().chain(found.failing).map(move |rank| (found, rank))
        }));
        runner.decisions(columns, runs.len(), move |task| {
            let (SearchResult { case, spacing, .. }, rank) = runs[task];
            let cells = Row::from_iter(grid.cells(case.point).chain([self.cell(Some(rank))]));
            Ok((cells, vec![self.tuning.plan(case, rank, *spacing)?]))
        })
    }

    pub fn page(&self, command: &str) -> Page {
        let (experiment, mut answers) = (&self.tuning.experiment, self.answers());
        self.add_remarks(&mut answers);
        let has_setups = self.has_setups();
        let tables = [
            titled("Answers", "tune.csv", answers.table),
            titled("The clients that decide the answers", "clients.csv", self.clients(has_setups)),
            titled("Every value tried", "trials.csv", self.trials(has_setups)),
        ];
        let figure = |found: &SearchResult| {
            let value = self.tuning.target.at(found.answer?).text();
            let label = [self.wanted(), self.label(found)].into_iter().filter(|it| !it.is_empty());
            Some(KeyFigure { value, label: Vec::from_iter(label).join(" at ") })
        };
        Page {
            title: experiment.title.clone(),
            finding: self.finding() + ".",
            figures: self.found.iter().filter_map(figure).take(MAX_FIGURES).collect(),
            notes: [experiment.notes.clone(), self.notes()].concat(),
            charts: charts::all(self),
            tables: tables.into_iter().filter(|it| !it.table.rows.is_empty()).collect(),
            command: command.to_owned(),
            scenario: experiment.document.text().to_owned(),
            ..Page::default()
        }
    }

    /// The members that the search adds to `run.json`.
    pub fn manifest(&self, command: &str) -> Value {
        let Tuning { experiment, goals, .. } = self.tuning;
        json!({
            "command": command,
            "seed": experiment.seed,
            "repeat": self.seeds(),
            "goals": Vec::from_iter(goals.iter().map(|goal| &goal.text)),
            "notes": self.notes(),
            "settings": experiment.document.table,
        })
    }
}
