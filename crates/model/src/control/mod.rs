//! Feedback logic: guards, limit controllers, the autoscaler, risk signals and retry policies.
//! Nothing here has a clock, I/O or randomness of its own.

pub mod adapt;
pub mod autoscale;
pub mod guard;
pub mod retry;
pub mod signal;
