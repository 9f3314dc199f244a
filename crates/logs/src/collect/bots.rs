//! Testing requests against the filters of `bots`.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;

use rlsim_base::error::Result;
use rlsim_base::label::{Coverage, Filter, Normalization};

/// How many recent values each filter remembers its answer for.
const CACHED: usize = 1 << 12;

/// One filter of `bots`, with a cache of its answers.
pub struct BotFilter<'a> {
    normalization: Normalization,
    pub coverage: Coverage<'a>,
    /// The hashes of recent values, each with the answer in place of its lowest bit.
    cache: Vec<u64>,
}

impl<'a> BotFilter<'a> {
    /// `filter` is one of `alternatives`, which all test a label that has `normalization`.
    pub fn new(
        filter: &'a Filter,
        alternatives: Vec<&'a Filter>,
        normalization: Normalization,
    ) -> Self {
        Self {
            normalization,
            coverage: Coverage::new(filter, alternatives),
            cache: vec![0; CACHED],
        }
    }

    /// Whether `value`, as it was logged, passes the filter.
    pub fn matches(&mut self, value: &[u8]) -> Result<bool> {
        let hash = FixedState::default().hash_one(value) | 2;
        let entry = &mut self.cache[(hash >> 32) as usize % CACHED];
        if *entry >> 1 != hash >> 1 {
            let value = self.normalization.apply(value);
            *entry = hash & !1 | u64::from(self.coverage.test(&String::from_utf8_lossy(&value))?);
        }
        Ok(*entry & 1 == 1)
    }
}
