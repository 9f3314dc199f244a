//! Prepares and runs a search for each setup at each point of the grid.

use itertools::Itertools;

use super::case::SearchCase;
use super::clients::BindingClients;
use super::goal::{Evaluation, Goal};
use super::search::{Trial, Trials};
use super::target::SearchedKey;
use super::validity;
use crate::lab::experiment::{Experiment, at_point};
use crate::lab::grid::Grid;
use crate::lab::metric::measure;
use crate::lab::repeat::{self, Repeat};
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_model::metrics::{CountKind, Metric, MetricSubject, Results};
use rlsim_model::traffic::Spacing;
use rlsim_scenario::{Baseline, Document, Inputs, Plan, Spec, UnresolvedScenario};

/// The most searches: points times setups.
const MAX_SEARCHES: usize = 1000;
/// About how many values a search tries, for the progress bar.
const TYPICAL_TRIALS: f64 = 24.0;

/// What the search found for one case.
#[derive(Debug)]
pub(super) struct SearchResult<'a> {
    pub case: &'a SearchCase,
    pub trials: Trials,
    /// The rank of the best value that passes.
    pub answer: Option<u64>,
    /// The rank just before the answer, which fails. Without an answer, the rank that comes
    /// closest.
    pub failing: Option<u64>,
    /// If a log has coarse timestamps, the spacing with which that value fails. If no value fails,
    /// the spacing that is worse for the first goal.
    pub spacing: Option<Spacing>,
    pub binding_clients: BindingClients,
    /// The layer's SPEC at the answer.
    pub spec: Option<Spec>,
}

#[derive(Debug)]
pub struct Tuning {
    pub experiment: Experiment,
    pub(super) grid: Grid,
    pub(super) target: SearchedKey,
    pub(super) goals: Vec<Goal>,
    pub(super) cases: Vec<SearchCase>,
    /// The setups that the key does not change.
    pub(super) untouched: Vec<String>,
}

#[derive(Debug)]
pub struct TuneResults<'a> {
    pub(super) tuning: &'a Tuning,
    pub(super) found: Vec<SearchResult<'a>>,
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
        target: SearchedKey,
        goals: &[String],
        repeat: Option<Repeat>,
        load: impl FnOnce(&[UnresolvedScenario]) -> Result<Inputs>,
    ) -> Result<Self> {
        check_searches(grid.points())?;
        let mut experiment =
            Experiment::new(document, &grid.clone().with(target.key.clone())?, load)?;
        let places = goals.iter().map(|text| SourceSpan::of_flag("--goal", text));
        let goals: Vec<_> =
            places.map(|it| Goal::parse(&it, &experiment.catalogue)).try_collect()?;
        for goal in &goals {
            experiment.require(&goal.measured.metric)?;
        }
        // A coarse timeline would hide a growing backlog, and no latency depends on its step.
        let needs_step = |Goal { measured, .. }: &Goal| {
            measured.metric.subject() == MetricSubject::Alerts
                || matches!(measured.metric, Metric::Recovered | Metric::TimeToRecover)
        };
        if goals.iter().any(|goal| goal.percentile().is_some()) && !goals.iter().any(needs_step) {
            experiment.document.table.remove("step");
        }
        // The baseline never differs from itself, so it would meet such a goal at any value.
        let skips_baseline = goals.iter().any(Goal::needs_baseline);
        let (mut cases, mut untouched) = (Vec::new(), Vec::new());
        for point in 0..grid.points() {
            let ends = [0, target.sequence.last()].map(|it| target.assignments(&grid, point, it));
            let [first, last] = ends.map(|assignments| experiment.plans(&assignments));
            for (first, last) in first?.into_iter().zip(last?) {
                match SearchCase::new(point, [&first, &last], &goals, repeat) {
                    _ if skips_baseline && matches!(first.baseline, Some(Baseline::Itself)) => {}
                    Some(case) => cases.push(case),
                    None => untouched.push(first.name),
                }
            }
        }
        check_searches(cases.len())?;
        let untouched = untouched.into_iter().unique().collect();
        Ok(Self { experiment, grid, target, goals, cases, untouched })
    }

    /// The setup of `case` with the value at `rank`, as [`SearchCase::prepare`] leaves it.
    pub(super) fn plan(
        &self,
        case: &SearchCase,
        rank: u64,
        spacing: Option<Spacing>,
    ) -> Result<Plan> {
        let assignments = self.target.assignments(&self.grid, case.point, rank);
        let plans = match case.step {
            Some(_) => self.experiment.plans_named(&assignments, &case.setups_to_read)?,
            None => self.experiment.plans(&assignments)?,
        };
        let gone =
            || Error::new(format!("the setup `{}` does not exist at every value", case.setup));
        let mut plan = plans.into_iter().find(|plan| plan.name == case.setup).ok_or_else(gone)?;
        case.prepare(&mut plan, spacing);
        Ok(plan)
    }

    pub fn run(&self, runner: Runner<'_>) -> Result<TuneResults<'_>> {
        let found =
            runner.map(self.cases.len(), &|runner, at| self.search(runner, &self.cases[at]))?;
        Ok(TuneResults { tuning: self, found })
    }

    fn search<'a>(&self, runner: Runner<'_>, case: &'a SearchCase) -> Result<SearchResult<'a>> {
        let (mut trials, mut share_left) = (Trials::default(), 1.0);
        while let ranks @ [_, ..] = &trials.next(self.target.sequence.last())[..] {
            // The number of trials is not known in advance, so the last 5% wait for the end.
            let share = (ranks.len() as f64 / TYPICAL_TRIALS).min(share_left - 0.05);
            let trial = |runner: Runner<'_>, at| self.trial(runner, case, ranks[at]);
            let tried = runner.part(share).map(ranks.len(), &trial)?;
            trials.0.extend(ranks.iter().copied().zip(tried));
            share_left -= share;
        }
        let answer = trials.answer();
        let failing = answer.map_or_else(|| self.closest(&trials), |rank| rank.checked_sub(1));
        let missed =
            failing.and_then(|rank| Some((rank, trials.0[&rank].missed(&self.goals).next()?)));
        let at_answer = answer.map(|rank| trials.0[&rank].evaluations[0]);
        let spacing =
            missed.map(|(_, (_, evaluation))| evaluation).or(at_answer).and_then(|it| it.spacing);
        let passing = answer.map(|rank| self.plan(case, rank, spacing)).transpose()?;
        let mut binding_clients = BindingClients::default();
        if let Some((rank, (goal, evaluation))) = missed {
            let failing = self.plan(case, rank, spacing)?;
            binding_clients =
                BindingClients::find(goal, evaluation.seed, &failing, passing.as_ref())?;
        }
        let layer = case.changed_layers.first();
        let spec = passing.zip(layer).map(|(plan, &at)| Spec::of(&plan.layers[at]));
        runner.advance(share_left);
        Ok(SearchResult { case, trials, answer, failing, spacing, binding_clients, spec })
    }

    /// Evaluates the value at `rank`, with both spacings if a log has coarse timestamps.
    fn trial(&self, runner: Runner<'_>, case: &SearchCase, rank: u64) -> Result<Trial> {
        if !case.has_coarse_stamps {
            return self.worst_seed(runner, case, rank, None);
        }
        let spread = self.worst_seed(runner.part(0.5), case, rank, Some(Spacing::Spread))?;
        let bunched = self.worst_seed(runner.part(0.5), case, rank, Some(Spacing::Bunched))?;
        Ok(spread.combined(bunched, &self.goals, Goal::binding))
    }

    fn worst_seed(
        &self,
        runner: Runner<'_>,
        case: &SearchCase,
        rank: u64,
        spacing: Option<Spacing>,
    ) -> Result<Trial> {
        let plan = self.plan(case, rank, spacing)?;
        let metrics = Vec::from_iter(self.goals.iter().map(|goal| goal.measured.clone()));
        let mut trials = Vec::new();
        let mut add_seed = |index, runs: Vec<Results>| {
            let (run, seed) = (&runs[0], repeat::seed(plan.seed, index));
            let values = self.goals.iter().zip(measure(&metrics, run));
            let evaluations = values.map(|(goal, it)| goal.evaluate(it, run, case.too_large(run)));
            let evaluations = evaluations.map(|it| Evaluation { seed, spacing, ..it });
            let (succeeded, ended) = (run.counts[CountKind::Succeeded], run.counts.ended());
            let success_rate = (ended > 0).then(|| succeeded as f64 / ended as f64);
            trials.push(Trial { evaluations: evaluations.collect(), success_rate });
        };
        // Bunched requests are the same on every seed, so one run may stand for all.
        let is_fixed =
            spacing.is_some() && plan.baseline.is_none() && validity::is_deterministic(&plan);
        let seeds = if is_fixed { 1 } else { case.seeds };
        let ran = runner.for_each_seed(std::slice::from_ref(&plan), 0..seeds, &[], &mut add_seed);
        ran.map_err(|it| at_point(it, &self.target.assignments(&self.grid, case.point, rank)))?;
        let worst = trials.into_iter().reduce(|a, b| a.combined(b, &self.goals, Goal::worse));
        Ok(worst.unwrap_or_default())
    }

    /// The rank that misses the fewest goals, and the first of them by the least.
    fn closest(&self, trials: &Trials) -> Option<u64> {
        let distance = |trial: &Trial| {
            let first = trial.missed(&self.goals).next().map(|(goal, it)| goal.badness(&it));
            (trial.missed(&self.goals).count(), first)
        };
        let nearer = |a: (_, _), b: (_, _)| if distance(b.1) < distance(a.1) { b } else { a };
        trials.0.iter().reduce(nearer).map(|(&rank, _)| rank)
    }
}

impl SearchResult<'_> {
    pub fn passing(&self) -> Option<&Trial> {
        self.answer.map(|rank| &self.trials.0[&rank])
    }
}

impl TuneResults<'_> {
    pub fn has_answer(&self) -> bool {
        self.found.iter().any(|found| found.answer.is_some())
    }

    pub(super) fn has_setups(&self) -> bool {
        let Tuning { cases, untouched, .. } = self.tuning;
        !untouched.is_empty() || cases.iter().any(|case| case.setup != cases[0].setup)
    }

    pub(super) fn has_coarse_stamps(&self) -> bool {
        self.tuning.cases.iter().any(|case| case.has_coarse_stamps)
    }

    pub(super) fn seeds(&self) -> u32 {
        self.tuning.cases.iter().map(|case| case.seeds).max().unwrap_or(1)
    }
}
