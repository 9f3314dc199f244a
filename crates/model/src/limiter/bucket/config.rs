//! The settings that tell one bucket from another.

use serde_json::{Value as Json, json};

use crate::limiter::query::BackwardTime;
use rlsim_base::error::Result;
use rlsim_base::settings::{Count, Node, Scalar, Setting};
use rlsim_base::units::{Nanos, Rate};

choice! {
    /// How tokens come back.
    pub enum Refill {
        /// Steadily, fractions and all.
        Continuous = "continuous",
        /// Steadily, but each charge throws away the fraction of a token that was earned.
        Whole = "whole",
        /// The limit's count at each multiple of its period.
        Tick = "tick",
    }
}

impl Refill {
    /// The burst or queue that follows one of `shares` equal parts of `limit`.
    pub fn default_size(self, limit: Rate, shares: u32) -> u64 {
        match self {
            Self::Tick => limit.millionths().div_ceil(Rate::PARTS * u64::from(shares)),
            _ => (limit.floor() / u64::from(shares)).max(1),
        }
    }
}

/// What a bucket holds at first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Initial {
    /// All that it can.
    Full,
    /// Nothing at the start of the run.
    Empty,
    /// This many tokens at its key's first attempt.
    Tokens(u64),
}

impl From<Initial> for Scalar {
    fn from(initial: Initial) -> Self {
        match initial {
            Initial::Full => Self::Word("full".into()),
            Initial::Empty => Self::Word("empty".into()),
            Initial::Tokens(count) => Self::Count(count),
        }
    }
}

impl Setting for Initial {
    fn read(node: &Node) -> Result<Self> {
        if i64::read(node).is_ok() {
            return <Count>::read(node).map(|Count(count)| Self::Tokens(count));
        }
        let word = node.choose("value", [("full", Self::Full), ("empty", Self::Empty)]);
        word.map_err(|error| error.help("or give the count of tokens that a new key has"))
    }

    fn schema() -> Json {
        json!({ "anyOf": [{ "enum": ["full", "empty"] }, <Count>::schema()] })
    }
}

/// How much a bucket holds. A size of `None` follows the limit.
#[derive(Clone, Copy, Debug)]
pub enum BucketSize {
    /// It saves up this many tokens, and an attempt waits for its own.
    Burst(Option<u64>),
    /// It decides as `Burst` does, and shows the tokens that are missing as its level.
    Meter(Option<u64>),
    /// It saves nothing. An attempt waits for those before it, if they cost at most this much.
    Queue(Option<u64>),
    /// It saves up what it earns in this time. An attempt waits only for those before it.
    Credit(Nanos),
}

/// The parameters with which an algorithm configures its bucket.
#[derive(Clone, Copy, Debug)]
pub struct BucketConfig {
    pub size: BucketSize,
    pub max_wait: Nanos,
    /// The most tokens that a key may owe for attempts that wait.
    pub max_queued: Option<u64>,
    /// Whether an attempt may wait for more tokens than the bucket holds.
    pub oversize: bool,
    pub refill: Refill,
    pub initial: Initial,
    pub backward_time: BackwardTime,
    /// The bytes that a real limiter stores for a key.
    pub bytes: u64,
}

impl BucketConfig {
    /// A bucket that stores one deadline. It starts full and refills continuously.
    pub fn storing_deadline(size: BucketSize) -> Self {
        Self {
            size,
            max_wait: Nanos::ZERO,
            max_queued: None,
            oversize: false,
            refill: Refill::Continuous,
            initial: Initial::Full,
            backward_time: BackwardTime::Compared,
            bytes: 8,
        }
    }

    /// The same bucket, stored as a level and the time at which that was measured.
    pub fn storing_level(size: BucketSize) -> Self {
        Self { backward_time: BackwardTime::Stored, bytes: 16, ..Self::storing_deadline(size) }
    }
}
