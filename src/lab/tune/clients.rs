//! Finds the clients whose rejections keep the next better value from meeting a goal.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use super::goal::Goal;
use crate::lab::runner::Runner;
use rlsim_base::error::Result;
use rlsim_engine::{Event, Observer, View};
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

/// Each client's name and count, by its class's index and its own.
type Rejections = HashMap<(usize, u32), (String, u64)>;

/// Counts the rejected attempts of each client that a goal is about.
struct RejectionCounter<'a> {
    scope: &'a MetricScope,
    /// Whether the goal is about bots or about people, if it is about only one of them.
    bots: Option<bool>,
    counts: Rejections,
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

/// The rejected attempts of each client that `goal` is about.
fn rejections(plan: &Plan, seed: u64, goal: &Goal) -> Result<Rejections> {
    let bots = match goal.measured.metric.subject() {
        MetricSubject::Bots => Some(true),
        MetricSubject::People => Some(false),
        _ => None,
    };
    let mut counter =
        RejectionCounter { scope: &goal.measured.scope, bots, counts: HashMap::new() };
    Runner::SILENT.simulate(plan, seed, Some(&mut counter))?;
    Ok(counter.counts)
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
        let plans = Vec::from_iter([failing].into_iter().chain(passing));
        let runs = Runner::SILENT.map(plans.len(), &|_, at| rejections(plans[at], seed, goal))?;
        let mut both = BTreeMap::<_, [u64; 2]>::new();
        for (at, counts) in runs.into_iter().enumerate() {
            for ((class, _), (client, count)) in counts {
                both.entry((plans[at].classes[class].name.clone(), client)).or_default()[at] +=
                    count;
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
