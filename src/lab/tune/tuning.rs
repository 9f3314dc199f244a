//! Prepares and runs a search for each setup at each point of the grid.

use super::clients::BindingClients;
use super::goal::{Evaluation, Goal};
use super::search::{Trial, Trials};
use super::target::Target;
use super::validity;
use crate::lab::experiment::{Experiment, settings_of};
use crate::lab::grid::{Assignment, Grid};
use crate::lab::repeat::Repeat;
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result};
use rlsim_model::metrics::{Metric, MetricScope, MetricSubject};
use rlsim_model::traffic::Spacing;
use rlsim_scenario::{Document, Inputs, Layer, Plan, Spec, UnresolvedScenario};

/// The seeds that a value must pass on, unless told otherwise or nothing is random.
const DEFAULT_SEEDS: u32 = 5;
/// The most searches: points times setups.
const MAX_SEARCHES: usize = 1000;
/// About how many values a search tries, for the progress bar.
const TYPICAL_TRIALS: f64 = 24.0;

/// One setup at one point.
#[derive(Clone, Debug)]
pub(super) struct Case {
    pub(super) point: usize,
    pub(super) setup: String,
    pub(super) seeds: u32,
    /// The position of the layer that the key belongs to, if it belongs to one.
    pub(super) layer: Option<usize>,
    /// The shadow layers that are judged as if they enforced.
    pub(super) enforced: Vec<String>,
    pub(super) has_coarse_stamps: bool,
}

/// What the search found for one case.
#[derive(Debug)]
pub(super) struct SearchResult {
    pub(super) case: Case,
    pub(super) trials: Trials,
    /// The rank of the best value that passes.
    pub(super) answer: Option<u64>,
    /// The rank just before it, which fails. Without an answer, the rank that comes closest.
    pub(super) failing: Option<u64>,
    /// If a log has coarse stamps, the end at which that value fails; if none does, the end that
    /// is worse for the first goal.
    pub(super) spacing: Option<Spacing>,
    pub(super) binding_clients: BindingClients,
    /// The layer's SPEC at the answer.
    pub(super) spec: Option<Spec>,
}

/// A search that is ready to run.
#[derive(Debug)]
pub struct Tuning {
    pub(super) experiment: Experiment,
    pub(super) grid: Grid,
    pub(super) target: Target,
    pub(super) goals: Vec<Goal>,
    pub(super) cases: Vec<Case>,
    /// The setups that the key does not change.
    pub(super) untouched: Vec<String>,
}

/// The answers of a [`Tuning`].
#[derive(Debug)]
pub struct TuneResults<'a> {
    pub(super) tuning: &'a Tuning,
    pub(super) found: Vec<SearchResult>,
}

fn check_searches(count: usize) -> Result<()> {
    let error = || Error::new("the points and setups need more searches than the limit of 1,000");
    if count > MAX_SEARCHES { Err(error().help("give --vary fewer values")) } else { Ok(()) }
}

impl Tuning {
    /// Checks the goals, and both ends of the range at every point. `load` decodes the logs.
    pub fn new(
        document: Document,
        grid: Grid,
        target: Target,
        goals: &[String],
        repeat: Option<Repeat>,
        load: impl FnOnce(&[UnresolvedScenario]) -> Result<Inputs>,
    ) -> Result<Self> {
        check_searches(grid.points())?;
        let mut experiment =
            Experiment::new(document, &grid.clone().with(target.key.clone())?, load)?;
        let goals = goals.iter().map(|text| Goal::parse(text, &experiment.catalogue));
        let goals: Vec<_> = goals.collect::<Result<_>>()?;
        goals.iter().for_each(|goal| experiment.require(&goal.measured.metric));
        // A coarse timeline would hide a growing backlog, and no latency depends on its step.
        let needs_step = |goal: &Goal| {
            let metric = &goal.measured.metric;
            metric.subject() == MetricSubject::Alerts
                || matches!(metric, Metric::Recovered | Metric::TimeToRecover)
        };
        if goals.iter().any(|goal| goal.percentile().is_some()) && !goals.iter().any(needs_step) {
            experiment.document.table.remove("step");
        }
        let (cases, untouched) = Default::default();
        let mut tuning = Self { experiment, grid, target, goals, cases, untouched };
        for point in 0..tuning.grid.points() {
            let [first, last] =
                [0, tuning.target.sequence.last()].map(|at| tuning.plans(point, at));
            for (first, last) in first?.into_iter().zip(last?) {
                if settings_of(&first) == settings_of(&last) {
                    let is_new = |name: &String| !tuning.untouched.contains(name);
                    tuning.untouched.extend(Some(first.name).filter(is_new));
                    continue;
                }
                let spec = |layer: &Layer| Spec::of(layer).to_string();
                let layer =
                    first.layers.iter().zip(&last.layers).position(|(a, b)| spec(a) != spec(b));
                let is_deterministic =
                    validity::is_deterministic(&first) && validity::is_deterministic(&last);
                let seeds =
                    repeat.map_or(if is_deterministic { 1 } else { DEFAULT_SEEDS }, Repeat::count);
                let enforced = tuning.shadows_to_enforce(&first, layer);
                let has_coarse_stamps = first.has_coarse_stamps();
                let setup = first.name;
                tuning.cases.push(Case { point, setup, seeds, layer, enforced, has_coarse_stamps });
            }
        }
        check_searches(tuning.cases.len()).map(|()| tuning)
    }

    /// A shadow rejects nobody, so any value would meet a goal about rejections. If the key belongs
    /// to the layer at `searched`, other shadows stay as they are unless a goal is about them:
    /// enforced, they would hide traffic from that layer.
    fn shadows_to_enforce(&self, plan: &Plan, searched: Option<usize>) -> Vec<String> {
        let is_judged = |layer: &&Layer| {
            let scope = MetricScope::Layer(layer.name.clone());
            searched.is_none_or(|at| plan.layers[at].written().name == layer.written().name)
                || self.goals.iter().any(|goal| goal.measured.scope == scope)
        };
        let shadows = plan.layers.iter().filter(|layer| layer.shadow);
        shadows.filter(is_judged).map(|layer| layer.name.clone()).collect()
    }

    /// The scenario and its logs.
    pub fn experiment(&self) -> &Experiment {
        &self.experiment
    }

    /// Gives `work` the settings of `point` with the value at `rank`.
    pub(super) fn with_assignments<T>(
        &self,
        point: usize,
        rank: u64,
        work: impl FnOnce(&[Assignment<'_>]) -> T,
    ) -> T {
        let (mut assignments, value) = (self.grid.assignments(point), self.target.at(rank).text());
        assignments.push(Assignment { key: &self.target.key, value: &value });
        work(&assignments)
    }

    pub(super) fn plans(&self, point: usize, rank: u64) -> Result<Vec<Plan>> {
        Ok(self
            .with_assignments(point, rank, |assignments| self.experiment.scenario(assignments))?
            .plans)
    }

    /// Searches each case.
    pub fn run(&self, runner: Runner<'_>) -> Result<TuneResults<'_>> {
        let found =
            runner.map(self.cases.len(), &|runner, at| self.search(runner, &self.cases[at]))?;
        Ok(TuneResults { tuning: self, found })
    }

    fn search(&self, runner: Runner<'_>, case: &Case) -> Result<SearchResult> {
        let (mut trials, mut share_left) = (Trials::default(), 1.0);
        while let ranks @ [_, ..] = &trials.next(self.target.sequence.last())[..] {
            // The number of trials is not known in advance, so the last 5% wait for the end.
            let share = (ranks.len() as f64 / TYPICAL_TRIALS).min(share_left - 0.05);
            let tried = runner
                .part(share)
                .map(ranks.len(), &|runner, at| self.trial(runner, case, ranks[at]))?;
            trials.0.extend(ranks.iter().copied().zip(tried));
            share_left -= share;
        }
        let answer = trials.answer();
        let failing = answer.map_or_else(|| self.closest(&trials), |rank| rank.checked_sub(1));
        let missed = failing.and_then(|rank| Some((rank, self.missed(&trials.0[&rank]).next()?)));
        let at_answer = answer.map(|rank| &trials.0[&rank].evaluations[0]);
        let spacing =
            missed.map(|(_, (_, evaluation))| evaluation).or(at_answer).and_then(|it| it.spacing);
        let passing = answer.map(|rank| self.plan(case, rank, spacing)).transpose()?;
        let mut binding_clients = BindingClients::default();
        if let Some((rank, (goal, evaluation))) = missed {
            let failing = self.plan(case, rank, spacing)?;
            binding_clients =
                BindingClients::find(goal, evaluation.seed, &failing, passing.as_ref())?;
        }
        let spec = passing.zip(case.layer).map(|(plan, at)| Spec::of(&plan.layers[at]));
        runner.advance(share_left);
        Ok(SearchResult {
            case: case.clone(),
            trials,
            answer,
            failing,
            spacing,
            binding_clients,
            spec,
        })
    }

    /// The goals that `trial` does not meet.
    pub(super) fn missed<'a>(
        &'a self,
        trial: &'a Trial,
    ) -> impl Iterator<Item = (&'a Goal, &'a Evaluation)> {
        self.goals
            .iter()
            .zip(&trial.evaluations)
            .filter(|(_, evaluation)| evaluation.miss.is_some())
    }

    /// The rank that misses the fewest goals, and the first of them by the least.
    fn closest(&self, trials: &Trials) -> Option<u64> {
        let distance = |trial| {
            let first =
                self.missed(trial).next().map(|(goal, evaluation)| goal.badness(evaluation));
            (self.missed(trial).count(), first)
        };
        let nearer = |a: (_, _), b: (_, _)| if distance(b.1) < distance(a.1) { b } else { a };
        trials.0.iter().reduce(nearer).map(|(&rank, _)| rank)
    }
}

impl SearchResult {
    pub(super) fn passing(&self) -> Option<&Trial> {
        self.answer.map(|rank| &self.trials.0[&rank])
    }
}

impl TuneResults<'_> {
    /// Whether any value meets the goals anywhere.
    pub fn has_answer(&self) -> bool {
        self.found.iter().any(|found| found.answer.is_some())
    }

    pub(super) fn has_setups(&self) -> bool {
        let is_other = |found: &SearchResult| found.case.setup != self.found[0].case.setup;
        !self.tuning.untouched.is_empty() || self.found.iter().any(is_other)
    }

    pub(super) fn has_coarse_stamps(&self) -> bool {
        self.found.iter().any(|found| found.case.has_coarse_stamps)
    }

    pub(super) fn seeds(&self) -> u32 {
        self.found.iter().map(|found| found.case.seeds).max().unwrap_or(1)
    }
}
