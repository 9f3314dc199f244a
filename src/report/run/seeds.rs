//! What several seeds add to a run.

use super::RunReport;
use crate::report::columns::{informative, without};
use crate::report::spacing::BySpacing;
use rlsim_base::table::{Cell, Table};
use rlsim_model::metrics::estimate::{Estimates, Repeats};
use rlsim_model::metrics::{ExpectationResult, Metric, TableDefinition};

impl<'a> RunReport<'a> {
    /// Uses the means of `repeats` in place of the first seed's figures.
    pub fn repeated(self, repeats: &'a Repeats) -> Self {
        let mut run = self.with_means(repeats);
        let bunched = run.bunched.take().zip(repeats.bunched());
        run.bunched = bunched.map(|(replay, repeats)| Box::new(replay.with_means(repeats)));
        for definition in &Repeats::TABLES {
            let means = run.for_each_spacing(|replay| replay.table(definition));
            let is_in_table =
                |it: &&mut ExpectationResult| it.expectation.scope.table().name == definition.name;
            for check in run.checks.iter_mut().filter(is_in_table) {
                check.value = mean(check, &means.spread);
                let bunched = means.bunched.as_ref().filter(|_| check.bunched.is_some());
                check.bunched = bunched.map(|table| mean(check, table));
            }
        }
        run
    }

    fn with_means(self, repeats: &'a Repeats) -> Self {
        Self { repeats: Some(repeats), summary: repeats.summary().table(), ..self }
    }

    /// The rows of a table. Over several seeds, these are means and intervals where it has them.
    pub(super) fn table(&self, definition: &TableDefinition) -> Table {
        self.estimates(definition).map_or_else(|| definition.table(self.runs), Estimates::table)
    }

    pub(super) fn estimates(&self, definition: &TableDefinition) -> Option<&'a Estimates> {
        self.repeats?.estimates(definition)
    }

    /// Each setup minus the first, if there are several setups and several seeds.
    pub(super) fn differences(&self) -> Option<Table> {
        self.repeats.filter(|_| self.runs.len() > 1).map(Repeats::differences)
    }

    /// A caption, and the differences in those of `metrics` that have any.
    pub(super) fn shown_differences(&self, metrics: &[Metric]) -> Option<(String, Table)> {
        let BySpacing { spread, bunched } = self.for_each_spacing(Self::differences);
        let differences = BySpacing { spread: spread?, bunched: bunched.flatten() };
        let names = informative(&differences.clone().stacked(), metrics);
        let caption = format!("Differences from {}, seed by seed", self.first().name());
        let table = without(differences.table(&names), "baseline");
        (!names.is_empty()).then_some((caption, table))
    }
}

/// The cell of `table` that `check` is about.
fn mean(ExpectationResult { expectation, setup, .. }: &ExpectationResult, table: &Table) -> Cell {
    let row = expectation.scope.row(table, setup);
    row.map_or(Cell::Empty, |row| table.cell(row, &expectation.metric).clone())
}
