//! The binding clients: those whose rejections keep the next better value from meeting a goal.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::goal::Goal;
use crate::lab::runner::Runner;
use rlsim_base::error::Result;
use rlsim_engine::{Event, Observer, View};
use rlsim_model::attempt::Attempt;
use rlsim_model::metrics::{Metric, MetricScope, MetricSubject};
use rlsim_scenario::Plan;

/// The most clients that are named for an answer.
const MAX_NAMED: usize = 20;
/// For a goal that is not about rejections, clients are named only if this many of them account
/// for half of the change.
const MAX_DOMINANT: usize = 5;

/// A client whose rejections differ between the answer and the value that fails.
#[derive(Clone, Debug)]
pub struct BindingClient {
    pub traffic: String,
    pub client: String,
    /// Its attempts that are rejected at the value that fails.
    pub rejected_failing: u64,
    /// Those at the answer; 0 if there is none.
    pub rejected_passing: u64,
}

/// All such clients. Those that only one of the two values limits at all come first, and then the
/// greatest differences.
#[derive(Clone, Debug, Default)]
pub struct BindingClients {
    pub first: Vec<BindingClient>,
    pub count: usize,
}

/// Counts each client's rejected attempts, as far as a goal is about them.
struct RejectionCounter<'a> {
    scope: &'a MetricScope,
    /// Whether the goal is about bots or about people, if it is about only one of them.
    bots: Option<bool>,
    /// Each client's name and count, by the indices of its class and itself.
    counts: HashMap<(usize, u32), (String, u64)>,
}

impl Observer for RejectionCounter<'_> {
    fn observe(&mut self, event: Event, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        let Event::Rejected = event else { return Ok(()) };
        for &Attempt { group, client, layer, .. } in attempts {
            let is_in_scope = match self.scope {
                MetricScope::Traffic(name) => view.plan.classes[group.class()].name == *name,
                MetricScope::Layer(name) => view.plan.layers[usize::from(layer)].name == *name,
                MetricScope::Setup | MetricScope::Phase(_) => true,
            };
            if is_in_scope && self.bots.is_none_or(|bots| bots == group.is_bot()) {
                let entry = self.counts.entry((group.class(), client));
                entry.or_insert_with(|| (view.client_name(client), 0)).1 += 1;
            }
        }
        Ok(())
    }
}

/// The rejected attempts of each client that `goal` is about, by the names of its class and itself.
fn rejections(plan: &Plan, seed: u64, goal: &Goal) -> Result<BTreeMap<(String, String), u64>> {
    let bots = match goal.measured.metric.subject() {
        MetricSubject::Bots => Some(true),
        MetricSubject::People => Some(false),
        _ => None,
    };
    let mut counter =
        RejectionCounter { scope: &goal.measured.scope, bots, counts: HashMap::new() };
    Runner::SILENT.simulate(plan, seed, Some(&mut counter))?;
    let mut counts = BTreeMap::new();
    for ((class, _), (client, count)) in counter.counts {
        *counts.entry((plan.classes[class].name.clone(), client)).or_default() += count;
    }
    Ok(counts)
}

impl BindingClients {
    /// Compares `failing`, which misses `goal` on `seed`, with `passing`. If no value passes, the
    /// binding clients are those that are still rejected, provided that the goal counts rejections.
    pub fn find(goal: &Goal, seed: u64, failing: &Plan, passing: Option<&Plan>) -> Result<Self> {
        use Metric::*;
        let metric = &goal.measured.metric;
        let counts_clients = matches!(
            metric,
            ClientsLimited | ClientsLimitedShare | PeopleLimited | PeopleLimitedShare
        );
        let counts_rejections = counts_clients
            || matches!(
                metric,
                Rejected | RejectedShare | PeopleRejected | PeopleRejectedShare | BotsRejected
            );
        if failing.clients() < 2 || passing.is_none() && !counts_rejections {
            return Ok(Self::default());
        }
        let (failing, passing) = rayon::join(
            || rejections(failing, seed, goal),
            || passing.map(|plan| rejections(plan, seed, goal)).transpose(),
        );
        let mut both: BTreeMap<_, _> = failing?.into_iter().map(|(who, n)| (who, (n, 0))).collect();
        for (who, count) in passing?.into_iter().flatten() {
            both.entry(who).or_default().1 = count;
        }
        let matters = |&(_, (a, b)): &(_, (u64, u64))| a != b && (!counts_clients || a.min(b) == 0);
        let mut changed: Vec<_> = both.into_iter().filter(matters).collect();
        changed.sort_by_key(|&(_, (a, b))| (a.min(b) > 0, std::cmp::Reverse(a.abs_diff(b))));
        let change =
            |part: &[(_, (u64, u64))]| part.iter().map(|(_, (a, b))| a.abs_diff(*b)).sum::<u64>();
        if !counts_rejections
            && 2 * change(&changed[..changed.len().min(MAX_DOMINANT)]) < change(&changed)
        {
            return Ok(Self::default());
        }
        let client = |((traffic, client), (rejected_failing, rejected_passing))| BindingClient {
            traffic,
            client,
            rejected_failing,
            rejected_passing,
        };
        let count = changed.len();
        Ok(Self { first: changed.drain(..).take(MAX_NAMED).map(client).collect(), count })
    }
}
