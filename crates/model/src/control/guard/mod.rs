//! Layers that decide by how earlier calls ended. A guard is a file here and a line in [`GUARDS`].

mod breaker;
mod contract;
mod throttle;

pub use contract::{BreakerState, Call, CallOutcome, CloneGuard, Guard, GuardKind};

pub const GUARDS: &[GuardKind] = &[throttle::KIND, breaker::KIND];
