//! Presents a sweep: its finding, its table and its page.

use itertools::Itertools;

use super::charts;
use super::design::{Design, PointRow};
use super::results::{SweepResults, VERSION};
use crate::lab::grid::describe;
use crate::lab::metric::label;
use crate::lab::presentation::{capitalized, show_table, titled, with_file_names};
use crate::report::Page;
use crate::report::run::peaks;
use crate::report::run::screen::{Screen, Tone};
use crate::report::spacing::BySpacing;
use rlsim_base::display::format_value;
use rlsim_base::display::words::{counted, listed};
use rlsim_base::table::{Cell, Column, Table, Unit};

impl SweepResults {
    pub fn page(&self) -> Page {
        let Design { title, command, scenario, notes, .. } = self.design.clone();
        let (drawn, bunched) = (self.drawn(), self.when_bunched());
        let replays = || BySpacing { spread: self, bunched: bunched.as_ref() };
        // The finding has two sentences: one for each spacing, or else one for each of two metrics.
        let described = || drawn.iter().take(if bunched.is_some() { 1 } else { 2 });
        let names = drawn.iter().map(|&at| &self.design.columns[at].name).collect_vec();
        let table = replays().map(|replay| replay.drawn_table(&drawn)).table(&names);
        let finding =
            replays().map(|replay| described().map(|&at| replay.range_text(at)).join(" "));
        Page {
            finding: finding.sentence(),
            charts: replays().map(|replay| with_file_names("sweep", charts::all(replay))).charts(),
            tables: vec![titled("Every point", "sweep.csv", table)],
            notes: [vec![self.size_text() + "."], notes, self.caveats()].concat(),
            title,
            command,
            scenario,
            ..Page::default()
        }
    }

    /// Shows the title, the table and the finding of this sweep's `page`.
    pub fn show(&self, page: &Page, screen: &mut Screen) {
        screen.paragraph(Tone::Strong, &page.title);
        screen.paragraph(Tone::Usual, &self.size_text());
        show_table(screen, &page.tables[0].table, "sweep.csv");
        screen.gap();
        screen.paragraph(Tone::Strong, &page.finding);
    }

    /// Such as `8 points, 56 runs`.
    fn size_text(&self) -> String {
        let seeds = u64::from(self.design.seeds);
        let runs = counted(self.rows().count() as u64 * seeds, "run");
        let means = format!("; figures are means of {seeds} seeds, ± their 95% intervals");
        let points = counted(self.points.len() as u64, "point");
        format!("{points}, {runs}{}", if seeds > 1 { &means } else { "" })
    }

    /// What a reader must know beside the finding, apart from how the logs were read.
    pub fn caveats(&self) -> Vec<String> {
        let Design { unreached, columns, .. } = &self.design;
        let (version, names) = (&self.version, listed(unreached.iter().map(String::as_str)));
        let older = (version != VERSION).then(|| {
            format!("rlsim {version} simulated these results, and {VERSION} may give others")
        });
        let left_out = (!unreached.is_empty()).then(|| {
            format!("the summary leaves out setups that a varied key does not change: {names}")
        });
        let drawn = self.drawn().into_iter().map(|at| &columns[at].name);
        let is_estimate =
            |name: &&String| self.points.iter().any(|it| it.estimated_peaks.contains(*name));
        let estimates = drawn.filter(is_estimate).map(|name| peaks::note(name));
        older.into_iter().chain(left_out).chain(estimates).collect()
    }

    /// The same sweep with requests bunched, if any metric that is drawn differs then.
    fn when_bunched(&self) -> Option<Self> {
        let differs = |at: usize| {
            self.rows().any(|(_, row)| row.values[at].total_cmp(&row.bunched()[at]).is_ne())
        };
        let mut other = self.drawn().into_iter().any(differs).then(|| self.clone())?;
        let rows = other.points.iter_mut().flat_map(|point| &mut point.rows);
        for row in rows.filter(|row| !row.bunched.is_empty()) {
            std::mem::swap(&mut row.values, &mut row.bunched);
        }
        Some(other)
    }

    /// The keys, the setup if there are several, and the metrics at `drawn` with their intervals.
    fn drawn_table(&self, drawn: &[usize]) -> Table {
        let (grid, has_setups) = (&self.design.grid, self.by_setup().len() > 1);
        let bounds =
            drawn.iter().filter_map(|&at| self.interval_of(at)).flat_map(|at| [at, at + 1]);
        let positions = drawn.iter().copied().chain(bounds).collect_vec();
        let (mut columns, all) = (grid.columns(), self.design.figure_columns());
        columns.extend(has_setups.then(|| Column::new("setup", Unit::Text)));
        columns.extend(positions.iter().map(|&at| all[at].clone()));
        let row = |(point, row): PointRow<'_>| {
            let names = grid.cells(point).chain(has_setups.then(|| row.setup.as_str().into()));
            names.chain(positions.iter().map(|&at| Cell::from(row.values[at]))).collect()
        };
        Table { columns, rows: self.rows().map(row).collect() }
    }

    /// Such as `Success rate ranges from 33% (burst=0) to 100% (burst=300).`, for the metric at
    /// `at`. Setups that the keys do not change are left out, unless no other setup has a value.
    fn range_text(&self, at: usize) -> String {
        let Design { grid, columns, unreached, .. } = &self.design;
        let value = |(_, row): &PointRow<'_>| row.values[at];
        let mut rows = self.rows().filter(|row| value(row).is_finite()).collect_vec();
        let has_setups = !rows.iter().map(|(_, row)| &row.setup).all_equal();
        let is_reached = |(_, row): &PointRow<'_>| !unreached.contains(&row.setup);
        if rows.iter().any(is_reached) {
            rows.retain(is_reached);
        }
        let shown = |row: &PointRow<'_>| format_value(value(row), columns[at].unit);
        let placed = |it @ (point, row): &PointRow<'_>| {
            let setup = if has_setups { format!("{}, ", row.setup) } else { String::new() };
            format!("{} ({setup}{})", shown(it), describe(&grid.assignments(*point)))
        };
        // Of several equal rows, `min_by` gives the first.
        let lowest = rows.iter().min_by(|a, b| value(a).total_cmp(&value(b)));
        let highest = rows.iter().min_by(|a, b| value(b).total_cmp(&value(a)));
        let range = match lowest.zip(highest) {
            None => "has no value at any point".to_owned(),
            Some((low, high)) if value(low) == value(high) => format!("stays at {}", shown(low)),
            Some((low, high)) => format!("ranges from {} to {}", placed(low), placed(high)),
        };
        format!("{} {range}.", capitalized(label(&columns[at])))
    }
}
