//! A class's `service`: how long the backend works on one of its attempts.

use rand::Rng;
use serde_json::{Value as Json, json};

use crate::label::used::UsedLabels;
use rlsim_base::error::Result;
use rlsim_base::label::{Amount, Symbol};
use rlsim_base::random::RandomDuration;
use rlsim_base::settings::{Named, Node, Setting, Settings};
use rlsim_base::units::Nanos;

settings! {
    struct ByAmountKeys {
        /// The time that every attempt takes. Default: 0.
        base: RandomDuration = RandomDuration::ZERO,
        /// The extra time for each unit of an amount, such as per.output = "20ms".
        per: Named<Nanos>,
    }
}

/// `service` as it is written: a random duration, or a base and a time for each amount.
#[derive(Clone, Debug)]
pub(crate) struct ServiceKeys(ByAmountKeys);

impl From<RandomDuration> for ServiceKeys {
    fn from(base: RandomDuration) -> Self {
        Self(ByAmountKeys { base, per: Named(Vec::new()) })
    }
}

impl Setting for ServiceKeys {
    fn read(node: &Node) -> Result<Self> {
        let has = |key: &str| node.table().is_ok_and(|table| table.has(key));
        if ByAmountKeys::KEYS.iter().any(|key| has(key.name())) {
            return ByAmountKeys::read(node).map(Self);
        }
        RandomDuration::read(node).map(Self::from)
    }

    fn schema() -> Json {
        json!({ "anyOf": [RandomDuration::schema(), ByAmountKeys::schema()] })
    }
}

/// How long the backend works on an attempt.
#[derive(Clone, Debug)]
pub struct ServiceTime {
    base: RandomDuration,
    /// The extra time for each unit of an amount.
    per: Vec<(Amount, Nanos)>,
    /// The mean time that the amounts add.
    mean_extra: Nanos,
}

impl ServiceTime {
    pub(crate) fn new(ServiceKeys(keys): ServiceKeys, labels: &mut UsedLabels) -> Self {
        let per = keys.per.iter().map(|(name, time)| (labels.add_amount(name, &name.span), *time));
        Self { base: keys.base, per: per.collect(), mean_extra: Nanos::ZERO }
    }

    /// Works out the mean service time from the `mean` of each amount in the class.
    pub(crate) fn bind(&mut self, mean: impl Fn(Amount) -> f64) {
        // Rounding up keeps the mean above zero if any attempt takes time.
        let extra = self.per.iter().map(|&(amount, time)| time.0 as f64 * mean(amount));
        self.mean_extra = Nanos(extra.sum::<f64>().ceil() as u64);
    }

    /// Draws the service time of an attempt. `row` gives the attempt's labels and amounts.
    #[inline(always)]
    pub fn draw<'a>(&self, rng: &mut impl Rng, row: impl Fn() -> &'a [Symbol]) -> Nanos {
        let add = |sum, &(amount, time): &(Amount, Nanos)| sum + time * u64::from(amount.of(row()));
        self.per.iter().fold(self.base.draw(rng), add)
    }

    pub fn mean(&self) -> Nanos {
        self.base.mean() + self.mean_extra
    }
}
