//! The CSV files of a run.

use std::io::{self, Write};

use super::RunReport;
use crate::report::Artifact;
use rlsim_base::csv::CsvWriter;
use rlsim_model::metrics::tables::{self, TABLES, TableDefinition};

pub(super) const DIFFERENCES: &str = "differences.csv";

impl RunReport<'_> {
    /// Each table that applies to the run, then the means and differences over several seeds.
    pub(super) fn csv_files(&self) -> impl Iterator<Item = Artifact<'_>> {
        let tables = TABLES.iter().filter(|table| self.produces(table));
        let first_seed = tables.clone().map(|table| {
            Artifact::from_io(format!("{}.csv", table.name), |output| self.stream(table, output))
        });
        let means = tables
            .filter_map(|it| Some(Artifact::csv(self.file_of(it), self.estimates(it)?.table())));
        let differences = self.differences().map(|table| Artifact::csv(DIFFERENCES, table));
        first_seed.chain(means).chain(differences)
    }

    pub(super) fn produces(&self, definition: &TableDefinition) -> bool {
        self.runs.iter().any(|run| definition.applies(run))
    }

    /// The file that holds the figures of `definition` as people are shown them.
    pub(super) fn file_of(&self, definition: &TableDefinition) -> String {
        let suffix = if self.estimates(definition).is_some() { "-means" } else { "" };
        format!("{}{suffix}.csv", definition.name)
    }

    fn stream(&self, definition: &TableDefinition, output: &mut dyn Write) -> io::Result<()> {
        let spans = tables::peak_spans(self.runs);
        let mut csv = CsvWriter::new(output);
        let mut written = csv.header(&definition.columns(&spans));
        for run in self.runs {
            definition.rows(run, &spans, &mut |row| {
                if written.is_ok() {
                    written = csv.row(row);
                }
            });
        }
        written.and_then(|()| csv.finish()).map(drop)
    }
}
