//! The keys of a layer whose limit a label chooses. Such a layer decides as a layer for each value
//! would, so a key is counted separately under each value that it has.

use crate::queue::Slab;
use rlsim_base::dense::{Dense, DenseIndex};
use rlsim_base::label::Symbol;
use rlsim_model::attempt::{Attempt, NO_KEY};
use rlsim_scenario::Label;

/// Numbers each key together with the values of the labels that choose its limit.
#[derive(Debug)]
pub struct LimitKeys {
    labels: [Label; 2],
    values: DenseIndex,
    pairs: DenseIndex,
    /// By key, its latest values and its number with them. Few keys ever change their values, so
    /// this saves nearly all hashing.
    latest: Dense<Option<([Symbol; 2], u32)>>,
}

impl LimitKeys {
    pub fn new(labels: [Label; 2]) -> Self {
        let (values, pairs) = (DenseIndex::sparse(), DenseIndex::sparse());
        Self { labels, values, pairs, latest: Dense::default() }
    }

    /// The number of `key` with the values in `labels`, unless one of them is absent.
    pub fn key(&mut self, key: u32, labels: &[Symbol]) -> Option<u32> {
        let values = self.labels.map(|label| labels[label.0]);
        match self.latest.at(key) {
            _ if values.contains(&Symbol::ABSENT) => None,
            Some((latest, number)) if *latest == values => Some(*number),
            latest => {
                let number = self.pairs.pair(key, self.values.pair(values[0].0, values[1].0));
                Some(latest.insert((values, number)).1)
            }
        }
    }

    /// Replaces the keys that `attempts` have just been given.
    #[inline(never)]
    pub fn select(&mut self, attempts: &mut [Attempt], slab: &Slab) {
        for attempt in attempts.iter_mut().filter(|it| it.has_key()) {
            attempt.key = self.key(attempt.key, slab.labels(attempt.id)).unwrap_or(NO_KEY);
            attempt.slot = attempt.key;
        }
    }

    /// The original key behind a `number`.
    pub fn without_values(&self, number: u32) -> u32 {
        self.pairs.unpair(number).0
    }
}
