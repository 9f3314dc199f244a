//! Compares each setup with its baseline, which is simulated once for all of them.

use rlsim_model::metrics::{Changes, Results};
use rlsim_scenario::{Baseline, Plan};

/// The other setup that `plan` is compared with, if there is one.
pub(super) fn baseline_of(plan: &Plan) -> Option<&Plan> {
    if let Some(Baseline::Other(baseline)) = &plan.baseline { Some(baseline) } else { None }
}

/// The runs that some plans need on one seed.
pub(super) struct Round<'a> {
    plans: &'a [Plan],
    /// Each plan with its first seed, and then any baseline that is not among them.
    pub runs: Vec<(&'a Plan, u64)>,
    /// For each plan that is compared with another, the position of that one in `runs`.
    baselines: Vec<Option<usize>>,
}

impl<'a> Round<'a> {
    pub fn new(plans: &'a [Plan]) -> Self {
        let mut runs = Vec::from_iter(plans.iter().map(|plan| (plan, plan.seed)));
        let position = |plan: &'a Plan| {
            let baseline = baseline_of(plan)?;
            // A setup with a seed of its own is compared with the baseline on that seed.
            let known = runs.iter().position(|it| it.0.name == baseline.name && it.1 == plan.seed);
            Some(known.unwrap_or_else(|| {
                runs.push((baseline, plan.seed));
                runs.len() - 1
            }))
        };
        let baselines = plans.iter().map(position).collect();
        Self { plans, runs, baselines }
    }

    /// Takes the results of all `runs`, and returns those of the plans with their changes filled
    /// in.
    pub fn compare(&self, mut results: Vec<Results>) -> Vec<Results> {
        for at in (0..self.plans.len()).filter(|&at| self.plans[at].baseline.is_some()) {
            let (before, after) = (&results[self.baselines[at].unwrap_or(at)], &results[at]);
            let spread = Changes::between(&before.limited_clients, &after.limited_clients);
            let before = before.bunched.as_deref().unwrap_or(before);
            let bunched = (after.bunched.as_ref())
                .map(|after| Changes::between(&before.limited_clients, &after.limited_clients));
            results[at].changes = Some(spread);
            if let Some(after) = &mut results[at].bunched {
                after.changes = bunched;
            }
        }
        results.truncate(self.plans.len());
        for run in &mut results {
            run.limited_clients = Vec::new();
            run.bunched.iter_mut().for_each(|end| end.limited_clients = Vec::new());
        }
        results
    }
}
