//! A key's state, as it is lent to an observer that draws it.

use rlsim_base::units::Nanos;
use rlsim_model::limiter::{KeyedLimiter, Slot};

/// Tells one key's state from all others in a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StateId {
    /// The layer that keeps it. Layers that share their states give the same index.
    pub layer: usize,
    /// Whether it is in a store, and not in an instance.
    pub is_stored: bool,
    /// Its slot there.
    pub slot: Slot,
}

/// Where a state can be read.
#[derive(Clone, Copy, Debug)]
pub enum KeyState<'s> {
    /// In this limiter, whose clock shows `clock`.
    Limiter {
        /// The limiter.
        limiter: &'s dyn KeyedLimiter,
        /// The time that it is given, which a skewed clock sets apart from the run's.
        clock: Nanos,
    },
    /// A guard's calls in flight.
    InFlight {
        /// How many there are.
        count: u64,
        /// How many there may be.
        limit: u64,
    },
}

/// When a state is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    /// It is about to decide the attempt.
    BeforeDecision,
    /// It may just have been changed: by a decision, a charge, a refund or the end of a call.
    AfterChange,
}
