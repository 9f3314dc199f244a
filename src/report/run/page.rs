//! The report page of a run.

use itertools::{Itertools, chain};

use super::files::DIFFERENCES;
use super::{RunReport, Setup, authored, peaks};
use crate::report::columns::informative;
use crate::report::terminal::heading;
use crate::report::{CheckResult, KeyFigure, Page, TitledTable};
use rlsim_base::display::format_value;
use rlsim_base::display::words::sentence;
use rlsim_model::metrics::Metric::*;
use rlsim_model::metrics::tables::{
    AFFECTED, ALERTS, CHANGES, LAYERS, PHASES, SIGNALS, STORES, SUMMARY, TOP, TRAFFIC,
};
use rlsim_model::metrics::{ExpectationResult, Metric, MetricScope, TableDefinition};

const MAX_COLUMNS: usize = 10;
const MAX_CHANGES: usize = 50;
const MAX_KEY_FIGURES: usize = 4;
/// With a longer summary, the opening would not fit on one printed page.
const MAX_OPENING_ROWS: usize = 20;
/// A longer note leaves out the layers, which the scenario at the foot of the page also shows.
const MAX_NOTE_BYTES: usize = 280;

/// The metrics that the tables of classes and phases show.
const OUTCOMES: &[Metric] = &[
    Requests,
    SuccessRate,
    Degraded,
    Rejected,
    Failed,
    TimedOut,
    P50,
    P99,
    Clients,
    ClientsLimited,
];
const LAYER_METRICS: &[Metric] =
    &[Seen, Skipped, Delayed, Rejected, Bans, MaxDelay, Keys, Peak, StateBytes];

/// The tables after the summary, each with its title and its metrics. No metrics means all of them.
const DETAILS: [(TableDefinition, &str, &[Metric]); 8] = [
    (TRAFFIC, "Traffic", OUTCOMES),
    (PHASES, "Phases", OUTCOMES),
    (LAYERS, "Layers", LAYER_METRICS),
    (STORES, "Stores", &[]),
    (SIGNALS, "Risk signals", &[]),
    (ALERTS, "Alerts", &[]),
    (TOP, "Most rejected keys", &[Rejected, BotsRejected, PeakDemand]),
    (AFFECTED, "Most affected", &[]),
];

impl RunReport<'_> {
    pub(super) fn page(&self) -> Page {
        let metrics = self.main_metrics(MAX_COLUMNS, |_| true);
        let mut tables = self.tables(&metrics);
        let is_short = tables[0].table.rows.len() <= MAX_OPENING_ROWS;
        let summary = is_short.then(|| tables.remove(0));
        // Key figures stand in for a summary that is too long to open the page.
        let figures = metrics.iter().filter_map(|it| self.key_figure(it));
        let figures = figures.take(if is_short { 0 } else { MAX_KEY_FIGURES });
        let layers = self.described_layers().into_iter();
        let layers = layers.map(|(name, settings)| format!("Layer {name}: {settings}"));
        let full = Vec::from_iter([self.conditions()].into_iter().chain(layers)).join(". ");
        let conditions = if full.len() > MAX_NOTE_BYTES { self.conditions() } else { full };
        let notes = chain!(self.definitions(&metrics), [conditions], self.scenario.notes.clone());
        let caveats = chain!(self.agreement(), self.too_large(), peaks::caveat(self.runs));
        let notes = chain!(notes, self.warnings(), caveats);
        let check = |it: &ExpectationResult| CheckResult { met: it.is_met(), text: it.to_string() };
        Page {
            title: self.title(),
            finding: self.finding(),
            explanation: match self.is_as_expected() {
                true => authored::paragraphs(self.document.text()),
                false => Vec::new(),
            },
            summary,
            figures: self.change_figures().unwrap_or_else(|| figures.collect()),
            notes: notes.map(|note| sentence(&capitalised(&note))).collect(),
            checks: self.checks.iter().map(check).collect(),
            charts: self.charts(),
            tables,
            command: self.command.to_owned(),
            scenario: match self.is_replay() {
                true => toml::to_string(&self.document.table).unwrap_or_default(),
                false => self.document.text().to_owned(),
            },
        }
    }

    /// The range of `metric` over the setups, spread and bunched.
    fn key_figure(&self, metric: &Metric) -> Option<KeyFigure> {
        let (min, max) = self.values(metric).minmax().into_option()?;
        let mut runs = self.by_spacing().flat_map(|replay| replay.runs);
        let mark =
            if runs.any(|it| MetricScope::Setup.is_estimate(metric, it)) { "≈" } else { "" };
        let [min, max] =
            [min, max].map(|value| format!("{mark}{}", format_value(value, metric.unit())));
        let suffix = if metric.percentile().is_some() { " latency" } else { "" };
        let label = heading(&metric.column()) + suffix;
        if min == max {
            return Some(KeyFigure { value: max, label });
        }
        let has_range = |setup: Setup| {
            !self.by_spacing().map(|replay| replay.setup(setup.index).value(metric)).all_equal()
        };
        let causes =
            [(self.varies(metric), "setup"), (self.setups().any(has_range), "spacing of requests")];
        let causes = causes.into_iter().filter_map(|(holds, it)| holds.then_some(it)).join(" and ");
        Some(KeyFigure { value: format!("{min} to {max}"), label: format!("{label}, by {causes}") })
    }

    fn tables(&self, metrics: &[Metric]) -> Vec<TitledTable> {
        let titled = |definition, title: &str, metrics: &[Metric]| TitledTable {
            title: title.to_owned(),
            file: self.produces(definition).then(|| self.file_of(definition)),
            table: self.shown(definition, metrics),
        };
        let mut tables = vec![titled(&SUMMARY, "Summary", metrics)];
        if let Some((title, table)) = self.shown_differences(metrics) {
            tables.push(TitledTable { title, file: Some(DIFFERENCES.into()), table });
        }
        if let Some((title, table)) = self.largest_changes(MAX_CHANGES) {
            tables.push(TitledTable { title, file: Some(self.file_of(&CHANGES)), table });
        }
        let details =
            DETAILS.iter().filter(|it| self.by_spacing().any(|replay| replay.produces(&it.0)));
        for (definition, title, metrics) in details {
            let table = self.with_both_spacings(definition);
            // One class or one key in each setup says nothing that the summary does not.
            let repeats_summary = [TRAFFIC.name, TOP.name].contains(&definition.name)
                && table.rows.len() <= self.runs.len() * self.by_spacing().count();
            let metrics = match metrics {
                [] => definition.metrics(&[]),
                metrics => informative(&table, *metrics),
            };
            if !table.rows.is_empty() && !repeats_summary {
                tables.push(titled(definition, title, &metrics));
            }
        }
        tables
    }
}

fn capitalised(text: &str) -> String {
    // Only a plain word is capitalised, so that a file name keeps its case.
    let (word, _) = text.split_once(' ').unwrap_or_default();
    let is_plain = !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_lowercase());
    if is_plain { text[..1].to_uppercase() + &text[1..] } else { text.to_owned() }
}
