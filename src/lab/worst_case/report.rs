//! The worst cases of several setups and spans, as a table and a page.

use super::target::SearchTarget;
use crate::lab::presentation::{table, titled};
use crate::lab::runner::Runner;
use crate::report::run::screen::{Screen, Tone};
use crate::report::{Format, Page, colors};
use rlsim_base::display::format_value;
use rlsim_base::display::words::counted;
use rlsim_base::error::Result;
use rlsim_base::table::{Table, Unit};
use rlsim_base::units::Nanos;
use rlsim_chart::{BarPanel, Bars, Chart, Reference};
use rlsim_engine::worst_case::WorstCase;

/// The worst case of each setup in each span.
#[derive(Debug)]
pub struct WorstCases<'a> {
    pub(super) targets: &'a [SearchTarget<'a>],
    spans: &'a [Nanos],
    /// For each setup in turn, each span with its worst case.
    pub(super) found: Vec<(&'a SearchTarget<'a>, Nanos, WorstCase)>,
}

impl<'a> WorstCases<'a> {
    /// The headings of the figures, for people.
    const HEADINGS: [&'static str; 3] = ["max requests", "limit", "ratio"];
    const LEGEND: &'static str = "\
        max requests: the most that one client can get through in that span, with the worst \
        timing. limit: the configured limit, for the span rounded up to whole periods.";
    pub const FILE: &'static str = "worst-case.csv";

    /// Searches in parallel. The `targets` are the types of one layer, and there is at least one of
    /// them and of the `spans`.
    pub fn search(
        runner: Runner<'_>,
        targets: &'a [SearchTarget<'a>],
        spans: &'a [Nanos],
    ) -> Result<Self> {
        let found = runner.map(targets.len() * spans.len(), &|runner, case| {
            let (target, span) = (&targets[case / spans.len()], spans[case % spans.len()]);
            Ok((target, span, target.search(span).inspect(|_| runner.advance(1.0))?))
        })?;
        Ok(Self { targets, spans, found })
    }

    pub fn table(&self) -> Table {
        self.table_under(["peak", "promised", "peak_ratio"])
    }

    fn table_under(&self, [peak, limit, ratio]: [&str; 3]) -> Table {
        let figures = [(peak, Unit::Count), (limit, Unit::Number), (ratio, Unit::Ratio)];
        let columns = [&[("setup", Unit::Text), ("span", Unit::Seconds)][..], &figures].concat();
        let rows = self.found.iter().map(|&(target, span, WorstCase { peak, .. })| {
            let promised = target.nominal_count(span);
            let ratio = peak as f64 / promised;
            vec![target.name.into(), span.into(), peak.into(), promised.into(), ratio.into()]
        });
        table(&columns, rows.collect())
    }

    pub fn show(&self, screen: &mut Screen) {
        screen.paragraph(Tone::Strong, &format!("{}.", self.finding()));
        screen.gap();
        screen.text += &Format::Table.render(&self.table_under(Self::HEADINGS));
        screen.paragraph(Tone::Faint, Self::LEGEND);
    }

    /// The case that exceeds the limit most, in a sentence.
    fn finding(&self) -> String {
        let ratios = self.found.iter().map(|&(target, span, WorstCase { peak, .. })| {
            (peak as f64 / target.nominal_count(span), target.layer.written().kind, span, peak)
        });
        let limit = self.targets[0].limit;
        // Of several equal cases, `min_by` gives the first.
        match ratios.min_by(|a, b| b.0.total_cmp(&a.0)).filter(|worst| worst.0 > 1.0) {
            Some((_, kind, span, peak)) => format!(
                "One client can get {} through {kind} at {limit} in {span}",
                counted(peak, "request")
            ),
            None => format!("No client can exceed {limit}"),
        }
    }

    pub fn page(&self, command: &str) -> Page {
        Page {
            title: "Worst case".to_owned(),
            finding: format!("{}.", self.finding()),
            notes: vec![Self::LEGEND.to_owned()],
            charts: vec![("worst-case.svg".to_owned(), self.chart())],
            tables: vec![titled("Worst cases", Self::FILE, self.table_under(Self::HEADINGS))],
            command: command.to_owned(),
            ..Page::default()
        }
    }

    fn chart(&self) -> Chart {
        let first = &self.targets[0];
        let panel = |(index, &span): (usize, &Nanos)| {
            let peaks = self.found.iter().skip(index).step_by(self.spans.len());
            let (peaks, limit) = (peaks.map(|it| it.2.peak as f64), first.nominal_count(span));
            let label = format!("limit {}", format_value(limit, Unit::Number));
            let panel = BarPanel::new(format!("in {span}"), Unit::Count, colors::ADMITTED, peaks);
            BarPanel {
                reference: Some(Reference::ceiling(limit, label, "over the limit")),
                ..panel
            }
        };
        let rows = self.targets.iter().map(|it| it.layer.written().kind.to_owned()).collect();
        let panels = self.spans.iter().enumerate().map(panel).collect();
        let bars = Bars { rows, groups: Vec::new(), panels };
        let (limit, count) = (first.limit, first.replicas);
        let replicas = if count > 1 { format!(" on {count} replicas") } else { String::new() };
        Chart::new(self.finding(), bars).subtitle(format!(
            "The most requests that one client can get through a limit of {limit}{replicas}"
        ))
    }
}
