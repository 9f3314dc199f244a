//! Evaluates one value of the key against the goals, on every seed and at both ends of coarse stamps.

use super::goal::{Evaluation, Goal};
use super::search::Trial;
use super::tuning::{Case, Tuning};
use super::validity;
use crate::lab::experiment::at_point;
use crate::lab::metric::measure;
use crate::lab::repeat;
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result};
use rlsim_model::metrics::{CountKind, Results};
use rlsim_model::traffic::{Origin, Spacing};
use rlsim_scenario::Plan;

impl Tuning {
    /// The setup of `case` with the value at `rank`, ready to evaluate. The case's shadow layers
    /// enforce, and logs with coarse stamps get `spacing` if it is given.
    pub(super) fn plan(&self, case: &Case, rank: u64, spacing: Option<Spacing>) -> Result<Plan> {
        let Case { point, setup, enforced, .. } = case;
        let plan = self.plans(*point, rank)?.into_iter().find(|plan| plan.name == *setup);
        let mut plan = plan.ok_or_else(|| {
            Error::new(format!("the setup `{setup}` does not exist at every value"))
        })?;
        for layer in plan.layers.iter_mut().filter(|layer| enforced.contains(&layer.name)) {
            layer.shadow = false;
        }
        for class in &mut plan.classes {
            if let Origin::Log(replay) = &mut class.origin {
                replay.spacing = replay.spacing.or(spacing);
            }
        }
        Ok(plan)
    }

    pub(super) fn trial(&self, runner: Runner<'_>, case: &Case, rank: u64) -> Result<Trial> {
        if !case.has_coarse_stamps {
            return self.worst_seed(runner, case, rank, None);
        }
        let spread = self.worst_seed(runner.part(0.5), case, rank, Some(Spacing::Spread))?;
        let bunched = self.worst_seed(runner.part(0.5), case, rank, Some(Spacing::Bunched))?;
        Ok(self.combined(spread, bunched, Goal::binding))
    }

    fn worst_seed(
        &self,
        runner: Runner<'_>,
        case: &Case,
        rank: u64,
        spacing: Option<Spacing>,
    ) -> Result<Trial> {
        let plan = self.plan(case, rank, spacing)?;
        let metrics = Vec::from_iter(self.goals.iter().map(|goal| goal.measured.clone()));
        let evaluate = |results: &Results, seed| {
            let values = self.goals.iter().zip(measure(&metrics, results));
            let (succeeded, ended) = (results.counts[CountKind::Succeeded], results.counts.ended());
            Trial {
                evaluations: values
                    .map(|(goal, it)| goal.evaluate(it, results, seed, spacing))
                    .collect(),
                success_rate: (ended > 0).then(|| succeeded as f64 / ended as f64),
            }
        };
        let mut worst: Option<Trial> = None;
        let mut fold = |index, runs: Vec<Results>| {
            let trial = evaluate(&runs[0], repeat::seed(plan.seed, index));
            worst = Some(match worst.take() {
                Some(worst) => self.combined(worst, trial, Goal::worse),
                None => trial,
            });
        };
        // Bunched requests are the same on every seed, so one run may stand for all.
        let seeds =
            if spacing.is_some() && validity::is_deterministic(&plan) { 1 } else { case.seeds };
        runner
            .for_each_seed(std::slice::from_ref(&plan), 0..seeds, &mut fold)
            .map_err(|error| self.with_assignments(case.point, rank, |it| at_point(error, it)))?;
        Ok(worst.unwrap_or_default())
    }

    /// The lower success rate of two trials, and for each goal the evaluation that `pick` gives.
    fn combined(
        &self,
        one: Trial,
        other: Trial,
        pick: fn(&Goal, Evaluation, Evaluation) -> Evaluation,
    ) -> Trial {
        let pairs = self.goals.iter().zip(one.evaluations).zip(other.evaluations);
        Trial {
            evaluations: pairs.map(|((goal, one), other)| pick(goal, one, other)).collect(),
            success_rate: one.success_rate.into_iter().chain(other.success_rate).reduce(f64::min),
        }
    }
}
