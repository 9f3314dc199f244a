//! The contents of a report, and the files that they become.

use rayon::prelude::*;

use crate::report::artifact::Artifact;
use rlsim_base::display::words::counted;
use rlsim_base::table::Table;
use rlsim_base::units::thousands;
use rlsim_chart::{Chart, Theme};

/// The contents of a report, in the order in which they appear. Empty parts are left out, and no
/// text is interpreted as markup.
#[derive(Clone, Debug, Default)]
pub struct Page {
    pub title: String,
    /// What the run shows, in a sentence or two.
    pub finding: String,
    /// What the scenario is about, in its author's words.
    pub explanation: Vec<Paragraph>,
    /// The main table, if it is short enough to stand before the charts.
    pub summary: Option<TitledTable>,
    pub figures: Vec<KeyFigure>,
    /// What a reader must know to judge the results.
    pub notes: Vec<String>,
    pub checks: Vec<CheckResult>,
    /// Each chart's file name, such as `timeline.svg`, and the chart.
    pub charts: Vec<(String, Chart)>,
    pub tables: Vec<TitledTable>,
    pub command: String,
    pub scenario: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Paragraph {
    Prose(String),
    Preformatted(String),
}

#[derive(Clone, Debug)]
pub struct KeyFigure {
    /// As it is shown; see [`format_value`](rlsim_base::display::format_value).
    pub value: String,
    pub label: String,
}

/// The result of an expectation or a goal.
#[derive(Clone, Debug)]
pub struct CheckResult {
    pub met: bool,
    /// What was expected, and what was found.
    pub text: String,
}

/// A table of a report. Of a long one, only the first rows are shown.
#[derive(Clone, Debug)]
pub struct TitledTable {
    pub title: String,
    /// The name of the CSV file that holds all of it, if the caller writes one.
    pub file: Option<String>,
    pub table: Table,
}

impl TitledTable {
    /// The first `max` rows, and a sentence that says so if there are more.
    pub(super) fn head(&self, max: usize) -> (Table, Option<String>) {
        let Table { columns, rows } = &self.table;
        let head = Table { columns: columns.clone(), rows: rows[..max.min(rows.len())].to_vec() };
        let all = thousands(rows.len() as u64);
        (head, (rows.len() > max).then(|| format!("The first {max} of {all} rows.")))
    }
}

impl Page {
    /// Each chart's SVG file in `theme`, then `summary.md` and `report.html`.
    pub fn artifacts(&self, theme: Theme) -> Vec<Artifact<'static>> {
        let svg = |(file, chart): &(String, Chart)| Artifact::new(file, chart.svg(theme));
        let draw = || self.charts.par_iter().map(svg).collect::<Vec<_>>();
        let (mut artifacts, html) = rayon::join(draw, || self.html());
        artifacts.push(Artifact::new("summary.md", self.markdown()));
        artifacts.push(Artifact::new("report.html", html));
        artifacts
    }

    pub(super) fn is_reproducible(&self) -> bool {
        !self.command.is_empty() || !self.scenario.is_empty()
    }

    /// Such as `2 of 3 expectations met`.
    pub(super) fn checks_summary(&self) -> String {
        let met = self.checks.iter().filter(|check| check.met).count();
        format!("{met} of {} met", counted(self.checks.len() as u64, "expectation"))
    }
}
