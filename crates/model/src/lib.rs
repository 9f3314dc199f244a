//! The pieces that the engine puts together: attempts, limiters, controllers, traffic and metrics.

#[macro_use]
extern crate rlsim_base;

pub mod decision;

pub mod attempt;

pub mod limiter;

pub mod control;

pub mod traffic;

pub mod metrics;
