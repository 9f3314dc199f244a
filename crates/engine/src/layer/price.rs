//! What one attempt costs at a rate limit that has `cost`, `reserve` or `charge`.

use super::filters::Filters;
use crate::queue::Slab;
use rlsim_base::units::Cost;
use rlsim_model::attempt::Attempt;
use rlsim_scenario::{CostRule, Plan};

/// What an attempt costs at one layer.
#[derive(Clone, Copy, Debug)]
pub struct Price {
    /// The cost that must fit for the attempt to pass.
    pub judged: Cost,
    /// Whether `judged` is charged on entry. If not, nothing is.
    pub is_charged_on_entry: bool,
    /// The final charge, once the work has ended.
    pub cost: Cost,
    /// Whether the charge on entry is a reservation, which is settled when the work ends.
    pub is_settled: bool,
}

impl Price {
    /// What is charged on entry.
    pub fn on_entry(self) -> Cost {
        if self.is_charged_on_entry { self.judged } else { Cost(0) }
    }
}

/// Works out the prices of one layer.
#[derive(Debug)]
pub struct Pricing<'a> {
    rule: &'a CostRule,
    /// The `charge` filter.
    filter: Option<Filters<'a>>,
    /// The costs that [`Pricing::apply`] has replaced.
    own_costs: Vec<Cost>,
}

impl<'a> Pricing<'a> {
    pub fn new(rule: &'a CostRule, plan: &'a Plan) -> Self {
        let filter = rule.charge.as_ref().map(|it| Filters::new(it, plan));
        Self { rule, filter, own_costs: Vec::new() }
    }

    /// Sets the cost of each of `attempts` to a `part` of its price, until [`Pricing::restore`].
    pub fn apply(&mut self, attempts: &mut [Attempt], slab: &Slab, part: impl Fn(Price) -> Cost) {
        if self.rule.key_in_force().is_some() {
            for attempt in attempts {
                self.own_costs.push(attempt.cost);
                attempt.cost = part(self.price(attempt, slab));
            }
        }
    }

    /// Gives `attempts` the costs of their requests back.
    pub fn restore(&mut self, attempts: &mut [Attempt]) {
        attempts.iter_mut().zip(self.own_costs.drain(..)).for_each(|(it, cost)| it.cost = cost);
    }

    #[inline]
    pub fn price(&mut self, attempt: &Attempt, slab: &Slab) -> Price {
        let (row, CostRule { cost, reserve, .. }) = (slab.labels(attempt.id), self.rule);
        let is_charged = self.filter.as_mut().is_none_or(|filter| filter.pass(row));
        let full = cost.as_ref().map_or(attempt.cost, |cost| cost.of(row));
        let reserved = reserve.as_ref().map(|reserve| reserve.of(row));
        // An attempt that reserves nothing, and pays afterwards, passes while one unit is left.
        let pays_later = reserved == Some(Cost(0)) && reserve != cost;
        Price {
            judged: if pays_later { Cost::ONE } else { reserved.unwrap_or(full) },
            is_charged_on_entry: is_charged && !pays_later,
            cost: if is_charged { full } else { Cost(0) },
            is_settled: is_charged && reserve.is_some(),
        }
    }
}
