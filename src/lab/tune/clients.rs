//! Finds the clients whose rejections keep the next better value from meeting a goal.

use std::collections::BTreeMap;
use std::ops::ControlFlow::Continue;

use hashbrown::HashMap;

use super::goal::Goal;
use crate::lab::runner::{Runner, observer};
use rlsim_base::error::Result;
use rlsim_engine::{Notice, Selection, View};
use rlsim_model::attempt::Attempt;
use rlsim_model::metrics::{Metric, MetricScope, MetricSubject};
use rlsim_scenario::Plan;

const MAX_NAMED: usize = 20;
/// For a goal that is not about rejections, clients are named only if this many of them account
/// for half of the change.
const MAX_DOMINANT: usize = 5;

/// A client whose rejections differ between the answer and the value that fails.
#[derive(Clone, Debug)]
pub struct BindingClient {
    pub traffic: String,
    pub client: String,
    /// Its rejected attempts at the value that fails, and at the answer if there is one.
    pub rejected: [u64; 2],
}

/// The first of the binding clients, and their number. Clients that are limited at only one of the
/// two values come first, and then those with the greatest difference.
#[derive(Clone, Debug, Default)]
pub struct BindingClients {
    pub first: Vec<BindingClient>,
    pub count: usize,
}

/// The name and the rejected attempts of each client that `goal` is about, by its class's index and
/// its own.
fn rejections(plan: &Plan, seed: u64, goal: &Goal) -> Result<HashMap<(usize, u32), (String, u64)>> {
    let (subject, mut counts) = (goal.measured.metric.subject(), HashMap::new());
    let see = |notice, attempts: &[Attempt], view: View<'_>| {
        let Notice::Rejected = notice else { return Continue(()) };
        for &Attempt { cohort, client, layer, .. } in attempts {
            let is_in_scope = match &goal.measured.scope {
                MetricScope::Traffic(name) => plan.classes[cohort.class()].name == *name,
                MetricScope::Layer(name) => plan.layers[usize::from(layer)].name == *name,
                MetricScope::Setup | MetricScope::Phase(_) => true,
            };
            let other = if cohort.is_bot() { MetricSubject::People } else { MetricSubject::Bots };
            if is_in_scope && subject != other {
                let entry = counts.entry((cohort.class(), client));
                entry.or_insert_with(|| (view.client_name(client), 0)).1 += 1;
            }
        }
        Continue(())
    };
    Runner::SILENT.watch(plan, seed, Selection::ALL, &mut observer(see))?;
    Ok(counts)
}

impl BindingClients {
    /// Compares `failing`, which misses `goal` on `seed`, with `passing`. If no value passes, the
    /// binding clients are those that are still rejected, provided that the goal counts rejections.
    pub fn find(goal: &Goal, seed: u64, failing: &Plan, passing: Option<&Plan>) -> Result<Self> {
        use Metric::*;
        let metric = &goal.measured.metric;
        let of_clients = [ClientsLimited, ClientsLimitedShare, PeopleLimited, PeopleLimitedShare];
        let of_attempts =
            [Rejected, RejectedShare, PeopleRejected, PeopleRejectedShare, BotsRejected];
        let counts_clients = of_clients.contains(metric);
        let counts_rejections = counts_clients || of_attempts.contains(metric);
        if failing.clients() < 2 || passing.is_none() && !counts_rejections {
            return Ok(Self::default());
        }
        let plans = Vec::from_iter([failing].into_iter().chain(passing));
        let runs = Runner::SILENT.map(plans.len(), &|_, at| rejections(plans[at], seed, goal))?;
        let mut both = BTreeMap::<_, [u64; 2]>::new();
        for (at, counts) in runs.into_iter().enumerate() {
            for ((class, _), (client, count)) in counts {
                let traffic = plans[at].classes[class].name.clone();
                both.entry((traffic, client)).or_default()[at] += count;
            }
        }
        both.retain(|_, &mut [a, b]| a != b && (!counts_clients || a.min(b) == 0));
        let client = |((traffic, client), rejected)| BindingClient { traffic, client, rejected };
        let mut first = Vec::from_iter(both.into_iter().map(client));
        let change = |it: &BindingClient| it.rejected[0].abs_diff(it.rejected[1]);
        first.sort_by_key(|it| (!it.rejected.contains(&0), std::cmp::Reverse(change(it))));
        let dominant: u64 = first.iter().take(MAX_DOMINANT).map(change).sum();
        if !counts_rejections && 2 * dominant < first.iter().map(change).sum() {
            return Ok(Self::default());
        }
        let count = first.len();
        first.truncate(MAX_NAMED);
        first.shrink_to_fit();
        Ok(Self { first, count })
    }
}
