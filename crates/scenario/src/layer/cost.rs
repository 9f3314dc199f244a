//! What a rate limit charges an attempt: `cost`, `reserve` and `charge`.

use serde_json::{Value as Json, json};

use crate::label::used::UsedLabels;
use crate::selector::{Condition, FilterKeys, KeyRule, Selector};
use rlsim_base::error::Result;
use rlsim_base::label::{Amount, Symbol};
use rlsim_base::settings::{
    ConfigTable, Count, Located, Node, OneOrMany, Setting, Settings, Value,
};
use rlsim_base::units::Cost;
use rlsim_model::limiter::Algorithm;

settings! {
    pub(crate) struct CostKeys {
        /// How much of the limit a request uses: a number, the name of an amount, or a list of
        /// those to add up, such as ["input", "output"]. Default: the request's cost.
        cost: Option<Terms>,
        /// What is charged when a request arrives, if its cost is known only at the end, such as
        /// ["input", "max_tokens"]. The difference is charged or refunded when the work ends. With
        /// 0, a request passes while its key has anything left.
        reserve: Option<Terms>,
        /// Charge only the requests that match these labels, such as charge.status = "401". The
        /// limit still applies to all requests.
        charge: FilterKeys,
    }
}

type Terms = Located<OneOrMany<Located<Term>>>;

/// One term of the sum that makes a cost.
#[derive(Clone, Debug)]
enum Term {
    Number(u32),
    Amount(String),
}

impl Setting for Term {
    fn read(node: &Node) -> Result<Self> {
        match &node.value {
            Value::Text(name) => Ok(Self::Amount(name.trim().to_owned())),
            Value::Integer(_) | Value::Float(_) => {
                Count::<0, { u32::MAX as u64 }>::read(node).map(|it| Self::Number(it.0 as u32))
            }
            _ => Err(node.expected("a whole number or the name of an amount")),
        }
    }

    fn schema() -> Json {
        json!({ "type": ["integer", "string"] })
    }
}

/// A cost: a constant plus some of the request's amounts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CostSum {
    constant: u32,
    amounts: Vec<Amount>,
}

impl CostSum {
    fn read(terms: &Terms, labels: &mut UsedLabels) -> Result<Self> {
        if terms.0.is_empty() {
            return Err(terms.error("a cost needs at least one number or amount"));
        }
        let mut sum = Self::default();
        for term in &terms.0 {
            match &term.value {
                Term::Number(number) => sum.constant = sum.constant.saturating_add(*number),
                Term::Amount(name) => sum.amounts.push(labels.add_amount(name, &term.span)),
            }
        }
        sum.amounts.sort_by_key(|amount| amount.index());
        Ok(sum)
    }

    /// The cost of the attempt that has this `row` of labels and amounts.
    pub fn of(&self, row: &[Symbol]) -> Cost {
        Cost(self.amounts.iter().fold(self.constant, |sum, it| sum.saturating_add(it.of(row))))
    }

    /// The cost, if it is the same for every attempt.
    pub fn constant(&self) -> Option<Cost> {
        self.amounts.is_empty().then_some(Cost(self.constant))
    }

    pub fn is_one(&self) -> bool {
        self.constant() == Some(Cost::ONE)
    }
}

/// What a rate limit charges. The default charges each attempt its request's cost, on entry.
#[derive(Clone, Debug, Default)]
pub struct CostRule {
    /// The cost, if it is not the request's.
    pub cost: Option<CostSum>,
    /// What is charged on entry, if the cost is settled when the work ends.
    pub reserve: Option<CostSum>,
    /// The attempts that are charged. `None` means all.
    pub charge: Option<Selector>,
}

impl CostRule {
    pub(crate) fn read(
        algorithm: &Algorithm,
        table: &ConfigTable,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let CostKeys { cost, reserve, charge } = CostKeys::pick(table)?;
        let mut sum = |terms: Option<Terms>| terms.map(|it| CostSum::read(&it, labels)).transpose();
        let (cost, reserve) = (sum(cost)?, sum(reserve)?);
        let matches = Condition::read_all(&charge, labels)?;
        let charge =
            (!matches.is_empty()).then(|| Selector { matches, ..Selector::all(KeyRule::Global) });
        let weighs = cost.as_ref().is_some_and(|cost| !cost.is_one());
        if !algorithm.weighs_cost && (weighs || reserve.is_some()) {
            let key = if weighs { "cost" } else { "reserve" };
            let message =
                format!("{} counts every request as one, and takes no `{key}`", algorithm.name);
            let help = "use `gcra`, which works the same way and supports costs";
            return Err(table.error_at(key, message).help(help));
        }
        Ok(Self { cost, reserve, charge })
    }

    /// The cost, if the layer charges every attempt the same number above zero, on entry.
    pub fn flat(&self) -> Option<Cost> {
        let is_simple = self.reserve.is_none() && self.charge.is_none();
        self.cost.as_ref()?.constant().filter(|cost| is_simple && cost.count() > 0)
    }

    /// The first of `reserve`, `charge` and `cost` that is set.
    pub fn key_in_force(&self) -> Option<&'static str> {
        (self.reserve.as_ref().map(|_| "reserve"))
            .or(self.charge.as_ref().map(|_| "charge"))
            .or(self.cost.as_ref().map(|_| "cost"))
    }
}
