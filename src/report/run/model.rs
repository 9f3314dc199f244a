//! A finished run and its setups, which everything else in this module reads.

use itertools::Itertools;

use crate::report::Artifact;
use crate::report::spacing::BySpacing;
use rlsim_base::table::Table;
use rlsim_chart::Theme;
use rlsim_model::metrics::estimate::Repeats;
use rlsim_model::metrics::tables::SUMMARY;
use rlsim_model::metrics::{CountKind, ExpectationResult, Metric, Results};
use rlsim_scenario::{Document, Plan, Scenario};

#[derive(Debug)]
pub struct RunReport<'a> {
    pub document: &'a Document,
    pub scenario: &'a Scenario,
    /// The results of each plan, on the first seed.
    pub runs: &'a [Results],
    /// The statistics over all seeds, if there were several.
    pub repeats: Option<&'a Repeats>,
    /// The outcome of each expectation. Over several seeds, the means are checked.
    pub checks: Vec<ExpectationResult>,
    pub command: &'a str,
    /// A row for each setup; over several seeds, the means and their intervals.
    pub summary: Table,
    /// If a log has coarse stamps, the same run with requests bunched. It has no `checks`.
    pub(super) bunched: Option<Box<RunReport<'a>>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Setup<'a> {
    pub index: usize,
    pub plan: &'a Plan,
    /// What was measured, on the first seed.
    pub results: &'a Results,
    pub(super) run: &'a RunReport<'a>,
}

impl<'a> RunReport<'a> {
    /// Checks the expectations of `scenario` against `runs`, which has the results of each plan.
    pub fn new(
        document: &'a Document,
        scenario: &'a Scenario,
        runs: &'a [Results],
        command: &'a str,
    ) -> Self {
        let (checks, summary) = (scenario.check_expectations(runs), SUMMARY.table(runs));
        Self { document, scenario, runs, repeats: None, checks, command, summary, bunched: None }
    }

    /// Adds the bunched replays of a log with coarse stamps, from
    /// [`bunched_runs`](rlsim_model::metrics::estimate::bunched_runs).
    pub fn with_bunched(self, runs: Option<&'a [Results]>) -> Self {
        let bunched = runs.map(|runs| {
            let summary = SUMMARY.table(runs);
            Box::new(Self { runs, checks: Vec::new(), summary, bunched: None, ..self })
        });
        Self { bunched, ..self }
    }

    /// Every file of the run but `decisions.csv` and `run.json`.
    pub fn artifacts(&self, theme: Theme) -> Vec<Artifact<'_>> {
        self.page().artifacts(theme).into_iter().chain(self.csv_files()).collect()
    }

    pub fn setups(&self) -> impl DoubleEndedIterator<Item = Setup<'_>> + ExactSizeIterator + Clone {
        (0..self.runs.len()).map(|index| self.setup(index))
    }

    /// The first setup; there always is one.
    pub fn first(&self) -> Setup<'_> {
        self.setup(0)
    }

    /// Whether the setups differ in `metric`, spread or bunched.
    pub fn varies(&self, metric: &Metric) -> bool {
        self.by_spacing()
            .any(|replay| !replay.setups().map(|setup| setup.value(metric)).all_equal())
    }

    /// Whether there are several setups, and all have the same counts in every step.
    pub fn is_uniform(&self) -> bool {
        let steps = |index: usize| self.runs[index].timeline.iter().map(|step| step.counts);
        let is_alike = |setup: Setup| steps(setup.index).eq(steps(0));
        self.runs.len() > 1 && self.repeats.is_none() && self.setups().skip(1).all(is_alike)
    }

    pub fn has_bots(&self) -> bool {
        self.runs.iter().any(|results| results.bots[CountKind::Attempts] > 0)
    }

    /// Returns `, on the first seed` if there were several seeds, and otherwise nothing.
    pub fn on_first_seed(&self) -> &'static str {
        if self.repeats.is_some() { ", on the first seed" } else { "" }
    }

    /// Whether `metric` is above zero in any setup, spread or bunched.
    pub fn has(&self, metric: &Metric) -> bool {
        self.values(metric).any(|value| value > 0.0)
    }

    /// The values of `metric` in every setup, spread and bunched.
    pub(super) fn values(&self, metric: &Metric) -> impl Iterator<Item = f64> {
        self.by_spacing().flat_map(Self::setups).filter_map(|setup| setup.value(metric))
    }

    pub(super) fn setup(&self, index: usize) -> Setup<'_> {
        Setup { index, plan: &self.scenario.plans[index], results: &self.runs[index], run: self }
    }

    pub(super) fn title(&self) -> String {
        let name = &self.document.name;
        let untitled = || if self.is_replay() { format!("Replay of {name}") } else { name.clone() };
        self.scenario.title.clone().unwrap_or_else(untitled)
    }

    /// Whether the scenario was put together from flags.
    pub(super) fn is_replay(&self) -> bool {
        self.document.text().is_empty()
    }

    /// This run, and then the same with requests bunched if it has one.
    pub(super) fn by_spacing(&self) -> impl Iterator<Item = &Self> + Clone {
        std::iter::once(self).chain(self.bunched.as_deref())
    }

    pub(super) fn for_each_spacing<'r, T>(&'r self, of: impl Fn(&'r Self) -> T) -> BySpacing<T> {
        BySpacing { spread: of(self), bunched: self.bunched.as_deref().map(of) }
    }
}
