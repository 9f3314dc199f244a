//! Chooses which of a run's many metrics people are shown.

use itertools::Itertools;

use super::{RunReport, Setup, charts, peaks};
use crate::report::columns::{informative, without};
use rlsim_base::table::Table;
use rlsim_model::metrics::Metric::*;
use rlsim_model::metrics::tables::{SUMMARY, peak_spans};
use rlsim_model::metrics::{Metric, Results, TableDefinition};

/// This many columns are shown even if all setups have the same values in them.
const MIN_COLUMNS: usize = 4;
/// With fewer clients than this, a count of the limited ones says little.
const MANY_CLIENTS: u64 = 10;
/// These add up to the number of requests, so a table shows either all that occur or none.
const OUTCOMES: &[Metric] = &[Succeeded, Degraded, Rejected, Failed, TimedOut];

impl RunReport<'_> {
    /// The summary's metrics that may be worth showing, the most important first: the results for
    /// people and bots, the metrics that go with the charts, and then the rest.
    fn candidate_metrics(&self) -> Vec<Metric> {
        let has_log = self.setups().any(Setup::has_log);
        let (has_bots, has_backend) = (self.has_bots(), self.setups().any(Setup::takes_time));
        let has_keys = self.runs.iter().flat_map(|run| &run.layers).any(|layer| layer.keys > 1);
        let has_crowd = self.runs.iter().any(|run| run.clients.clients >= MANY_CLIENTS);
        let counts_clients = !has_bots
            && (has_log || has_keys && has_crowd)
            && self.first().results.clients.clients > 1;
        let has_baseline = self.compared().next().is_some();
        let first = [
            (PeopleNewlyLimited, has_baseline && has_bots),
            (NewlyLimited, has_baseline && !has_bots),
            (NoLongerLimited, has_baseline),
            (PeopleLimitedShare, has_bots),
            (PeopleRejectedShare, has_bots),
            (BotAdmittedShare, has_bots),
            (Rejected, has_log),
            (RejectedShare, has_log),
            (SuccessRate, !has_bots || has_backend),
            (AnsweredRate, self.has(&Degraded)),
            (TimeToRecover, true),
            (ClientsLimited, counts_clients),
            (Agreement, !has_baseline),
        ];
        let first = first.into_iter().filter_map(|(metric, applies)| applies.then_some(metric));
        let peaks = peak_spans(self.runs).into_iter().map(PeakOver);
        let last = [P99, Succeeded, Rejected, Delayed, Requests];
        let of_charts = self.by_spacing().flat_map(charts::metrics);
        let of_charts = of_charts.filter(|it| *it != TimeToAlert || self.alerts_find_one_attack());
        first.chain(peaks).chain(of_charts).chain(last).collect()
    }

    /// Whether the first true alerts of all setups are for the same attack, that is, for attacks
    /// that began within one alert window of each other. Only then are the times to alert
    /// comparable.
    fn alerts_find_one_attack(&self) -> bool {
        let began = |run: &Results| run.firings.iter().flatten().find_map(|it| it.attack_began);
        let windows = self.setups().flat_map(|setup| &setup.plan.alerts).map(|it| it.1.window.0);
        let range = self.runs.iter().filter_map(began).minmax().into_option();
        range.is_none_or(|(first, last)| Some(last - first) <= windows.min())
    }

    /// Up to `max` of the summary's most important metrics, for as long as their table `fits`.
    pub(super) fn main_metrics(&self, max: usize, fits: fn(&Table) -> bool) -> Vec<Metric> {
        let summary = self.with_both_spacings(&SUMMARY);
        let candidates = informative(&summary, &self.candidate_metrics());
        let is_constant = |metric: &Metric| self.runs.len() > 1 && !self.varies(metric);
        let (constant, varying): (Vec<_>, _) = candidates.into_iter().partition(is_constant);
        let ranked = [varying, constant].concat();
        let outcomes = Vec::from_iter(OUTCOMES.iter().filter(|metric| self.has(metric)));
        let distinct = informative(&summary, outcomes.iter().copied().chain(&ranked));
        // Choosing one outcome brings in the others, which go last.
        let with_outcomes = |chosen: &[Metric]| {
            let has_any = chosen.iter().any(|metric| outcomes.contains(&metric));
            let others = outcomes.iter().copied().filter(|it| has_any && !chosen.contains(it));
            Vec::from_iter(chosen.iter().chain(others).cloned())
        };
        let mut chosen = Vec::new();
        for metric in ranked.into_iter().filter(|metric| distinct.contains(metric)) {
            if chosen.len() >= MIN_COLUMNS && is_constant(&metric) {
                break;
            }
            chosen.push(metric);
            let metrics = with_outcomes(&chosen);
            if metrics.len() > max || !fits(&self.shown(&SUMMARY, &metrics)) {
                chosen.pop();
            }
        }
        if chosen.is_empty() { vec![Requests] } else { with_outcomes(&chosen) }
    }

    /// The rows of a table spread and bunched.
    pub(super) fn with_both_spacings(&self, definition: &TableDefinition) -> Table {
        self.for_each_spacing(|replay| replay.table(definition)).stacked()
    }

    /// The `metrics` of a table, prepared for display. Estimated peaks are marked, and a log with
    /// coarse timestamps has a row for each spacing if they differ.
    pub(super) fn shown(&self, definition: &TableDefinition, metrics: &[Metric]) -> Table {
        let marked = |replay: &RunReport| {
            let mut table = replay.table(definition);
            peaks::mark(&mut table, metrics, replay.runs);
            if let Some(at) = table.position(TimeToRecover) {
                for setup in replay.setups().filter(|setup| setup.value(&Recovered) == Some(0.0)) {
                    table.rows[setup.index][at] = "never".into();
                }
            }
            table
        };
        self.named_if_several(self.for_each_spacing(marked).table(metrics))
    }

    /// `table`, without the setup's name if there is only one and the table has more to say.
    pub(super) fn named_if_several(&self, table: Table) -> Table {
        let is_needless = self.runs.len() == 1 && table.columns.len() > 1;
        if is_needless { without(table, "setup") } else { table }
    }
}
