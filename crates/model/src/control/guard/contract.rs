//! The interface between the engine and a guard.

use std::fmt::Debug;

use crate::decision::Decision;
use crate::limiter::Slot;
use rlsim_base::error::Result;
use rlsim_base::random::KeyedRng;
use rlsim_base::settings::{ConfigTable, Key, Scalar};
use rlsim_base::units::Nanos;

/// A layer `type` that is a guard.
#[derive(Clone, Copy, Debug)]
pub struct GuardKind {
    /// Its value of `type`.
    pub name: &'static str,
    pub keys: &'static [Key],
    /// Builds it, with no key seen yet, from a layer's table.
    pub build: fn(&ConfigTable) -> Result<Box<dyn Guard>>,
}

/// How a call ended, as a layer that let it through sees it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallOutcome {
    Succeeded,
    /// It met an error, or its client gave up.
    Failed,
    /// The backend turned it away, because it was down or its queue was full.
    Shed,
    /// A later layer rejected it.
    Rejected,
}

/// An attempt that a layer let through and that has ended.
#[derive(Clone, Copy, Debug)]
pub struct Call {
    /// The value that the guard attached to it in [`Guard::admit`].
    pub tag: u32,
    /// The time since it left the layer.
    pub duration: Nanos,
    pub outcome: CallOutcome,
}

choice! {
    /// The state of a circuit breaker, from the least restrictive to the most.
    pub enum BreakerState {
        /// Calls pass.
        Closed = "closed",
        /// A few probes pass.
        HalfOpen = "half-open",
        /// Nothing passes.
        Open = "open",
    }
}

/// A guard with the states of all its keys.
pub trait Guard: CloneGuard + Debug + Send + Sync {
    /// Decides an attempt. Each allowed attempt is later passed to [`Guard::release`] exactly once,
    /// with the value that the guard stored in `tag`.
    fn admit(&mut self, slot: Slot, now: Nanos, rng: KeyedRng, tag: &mut u32) -> Decision;

    /// Records how an allowed call ended.
    fn release(&mut self, slot: Slot, now: Nanos, call: Call);

    /// For a breaker, the most restrictive state of any key.
    fn breaker_state(&self) -> Option<BreakerState> {
        None
    }

    /// Every setting with its effective value.
    fn resolved(&self) -> Vec<(&'static str, Scalar)>;
}

/// Lets a boxed [`Guard`] be copied.
pub trait CloneGuard {
    /// A copy of the guard, with the state of every key.
    fn boxed_clone(&self) -> Box<dyn Guard>;
}

impl<T: Guard + Clone + 'static> CloneGuard for T {
    fn boxed_clone(&self) -> Box<dyn Guard> {
        Box::new(self.clone())
    }
}
