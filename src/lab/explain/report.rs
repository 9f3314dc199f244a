//! The explanation as a table, on the screen and as a page.

use std::path::Path;

use itertools::Itertools;

use super::explanation::{ExplainedSetup, Explanation};
use super::record::AttemptRecord;
use crate::lab::presentation::{table, titled};
use crate::report::Page;
use crate::report::run::screen::{Screen, Tone};
use rlsim_base::display::words::{counted, listed};
use rlsim_base::table::{Cell, Row, Table, Unit};
use rlsim_base::units::{Nanos, thousands};
use rlsim_chart::Chart;
use rlsim_engine::RequestOrigin;
use rlsim_scenario::Plan;

/// The screen lists at most this many attempts in all, but at least the second number for each
/// setup. A short list is never cut.
const MAX_LISTED: usize = 40;
const MIN_LISTED: usize = 8;
/// The most setups whose totals are given at the top of the page.
const MAX_TOTALS: usize = 9;

const COLUMNS: [(&str, Unit); 13] = [
    ("setup", Unit::Text),
    ("time", Unit::Seconds),
    ("client", Unit::Text),
    ("attempt", Unit::Count),
    ("cost", Unit::Count),
    ("decision", Unit::Text),
    ("layer", Unit::Text),
    ("key", Unit::Text),
    ("delay", Unit::Seconds),
    ("retry_after", Unit::Seconds),
    ("state", Unit::Number),
    ("capacity", Unit::Number),
    ("reason", Unit::Text),
];

impl AttemptRecord {
    /// The attempt's outcome in a word, and the style of its line.
    fn verdict(&self) -> (&'static str, Tone) {
        match self.rejected_by {
            Some(_) => ("rejected", Tone::Bad),
            None if self.delay > Nanos::ZERO => ("delayed", Tone::Usual),
            None => ("passed", Tone::Usual),
        }
    }
}

impl ExplainedSetup<'_> {
    /// The index of the attempt that the user most likely asks about. That is the first rejection
    /// from `around` on, or else the last rejection before it, or else the first delay from
    /// `around` on.
    fn focus(&self, around: Nanos) -> usize {
        let next = self.records.partition_point(|record| record.time < around);
        let (before, after) = self.records.split_at(next);
        let is_rejected = |record: &AttemptRecord| record.rejected_by.is_some();
        let rejected = after.iter().position(is_rejected).map(|index| next + index);
        let delayed = after.iter().position(|record| record.delay > Nanos::ZERO);
        rejected.or(before.iter().rposition(is_rejected)).unwrap_or(next + delayed.unwrap_or(0))
    }

    /// Such as `4 passed, 2 rejected`.
    fn totals(&self) -> String {
        let total = |word: &str| {
            let count = self.records.iter().filter(|record| record.verdict().0 == word).count();
            (count > 0).then(|| format!("{} {word}", thousands(count as u64)))
        };
        let totals = ["passed", "delayed", "rejected"].into_iter().filter_map(total).join(", ");
        if totals.is_empty() { "no requests".to_owned() } else { totals }
    }
}

impl Explanation<'_> {
    pub const TABLE_FILE: &'static str = "explain.csv";
    pub const FIGURE_FILE: &'static str = "explain.svg";

    pub fn table(&self) -> Table {
        let mut rows = Vec::new();
        for setup in &self.setups {
            rows.extend(setup.records.iter().map(|record| self.table_row(setup, record)));
        }
        table(&[&COLUMNS[..], &RequestOrigin::COLUMNS].concat(), rows)
    }

    fn table_row(&self, setup: &ExplainedSetup<'_>, record: &AttemptRecord) -> Row {
        let (plan, step) = (setup.plan, record.decisive(setup.plan));
        let level = step.and_then(|step| step.before.as_ref());
        let rejection = step.filter(|_| record.rejected_by.is_some());
        let cells = [
            plan.name.as_str().into(),
            record.time.into(),
            self.client.as_str().into(),
            u64::from(record.attempt.number).into(),
            record.attempt.cost.count().into(),
            Cell::from(if record.rejected_by.is_some() { "reject" } else { "allow" }),
            step.map(|step| plan.layers[step.layer].name.as_str()).into(),
            step.and_then(|step| step.key.as_deref()).into(),
            record.delay.into(),
            rejection.and_then(|step| step.decision.retry_after()).map(|it| it.reported()).into(),
            level.map(|level| level.value).into(),
            level.map(|level| level.capacity).into(),
            record.reason(plan, self.clock).into(),
        ];
        cells.into_iter().chain(record.origin.cells()).collect()
    }

    /// Lists each setup's attempts. If there are many, it lists those around the most relevant one.
    pub fn show(&self, screen: &mut Screen) {
        for (index, setup) in self.setups.iter().enumerate() {
            let records = &setup.records;
            let most = (MAX_LISTED / self.setups.len()).max(MIN_LISTED);
            let most = if records.len() <= 2 * MIN_LISTED { records.len() } else { most };
            if index > 0 {
                screen.gap();
            }
            screen.paragraph(Tone::Strong, &format!("{}: {}", self.heading(setup), setup.totals()));
            if let Some(first) = records.first().filter(|_| self.clock.is_dated()) {
                let date = self.clock.show_in_full(first.time);
                screen.paragraph(Tone::Faint, &format!("from {date}"));
            }
            let centred = setup.focus(self.around).saturating_sub(most / 2);
            let first = centred.min(records.len().saturating_sub(most));
            let shown = &records[first..records.len().min(first + most)];
            let times = Vec::from_iter(shown.iter().map(|record| self.clock.show(record.time)));
            let width = times.iter().map(String::len).max().unwrap_or(0);
            show_omitted(screen, first, "earlier");
            for (record, time) in shown.iter().zip(times) {
                let (verdict, tone) = record.verdict();
                let label = format!("  {time:>width$}  {verdict:<8}  ");
                let reason = self.line(setup, record);
                if let Some((file, line)) = &record.origin.place {
                    let file = Path::new(file).file_name().unwrap_or_default().display();
                    let path = record.origin.path.as_deref().unwrap_or_default();
                    screen.labelled(tone, &label, &format!("{file}:{line}  {path}"), 2);
                    screen.labelled(Tone::Faint, &" ".repeat(label.len()), &reason, 3);
                } else {
                    screen.labelled(tone, &label, &reason, 3);
                }
            }
            show_omitted(screen, records.len() - first - shown.len(), "later");
        }
    }

    /// Names the setup, or its layers if it has no name, and the client if there are several.
    fn heading(&self, setup: &ExplainedSetup<'_>) -> String {
        let plan = setup.plan;
        let layers =
            listed(setup.tracks.iter().map(|track| &*plan.layers[track.layer].name).dedup());
        let name =
            if plan.name == Plan::UNNAMED && !layers.is_empty() { &layers } else { &plan.name };
        if plan.clients() > 1 { format!("{} under {name}", self.client) } else { name.clone() }
    }

    /// The reason of `record`, after its attempt number, layer and key where those are not obvious.
    fn line(&self, setup: &ExplainedSetup<'_>, record: &AttemptRecord) -> String {
        let (plan, step) = (setup.plan, record.decisive(setup.plan));
        let retry =
            (record.attempt.number > 1).then(|| format!("attempt {}", record.attempt.number));
        let layer =
            step.filter(|_| plan.layers.len() > 1).map(|it| plan.layers[it.layer].name.clone());
        let key = step.and_then(|it| self.shown_key(plan, it)).map(|key| format!("key {key}"));
        let context = [retry, layer, key].into_iter().flatten().join(", ");
        let reason = record.reason(plan, self.clock);
        if context.is_empty() { reason } else { format!("{context}: {reason}") }
    }

    pub fn page(&self, chart: Chart, command: &str) -> Page {
        let totals = |it| format!("{}: {}.", self.heading(it), it.totals());
        Page {
            title: "Request by request".to_owned(),
            finding: self.setups.iter().take(MAX_TOTALS).map(totals).join(" "),
            charts: vec![(Self::FIGURE_FILE.to_owned(), chart)],
            tables: vec![titled("Decisions", Self::TABLE_FILE, without_constants(self.table()))],
            command: command.to_owned(),
            ..Page::default()
        }
    }
}

/// `table` without the columns that have the same value in every row, except for the reason.
fn without_constants(Table { columns, rows }: Table) -> Table {
    let varies = |index: usize| rows.len() < 2 || !rows.iter().map(|row| &row[index]).all_equal();
    let kept =
        Vec::from_iter((0..columns.len()).filter(|&it| columns[it].name == "reason" || varies(it)));
    let cells = |row: &Row| kept.iter().map(|&index| row[index].clone()).collect();
    Table {
        columns: kept.iter().map(|&index| columns[index].clone()).collect(),
        rows: rows.iter().map(cells).collect(),
    }
}

fn show_omitted(screen: &mut Screen, count: usize, when: &str) {
    if count > 0 {
        let attempts = counted(count as u64, &format!("{when} attempt"));
        let text = format!("({attempts} in {})", Explanation::TABLE_FILE);
        screen.labelled(Tone::Faint, "  ", &text, 1);
    }
}
