//! Every algorithm under one limit, against steady, bursty, boundary and bot traffic.
//!
//! An [`AlgorithmComparison`] is an ordinary scenario, written for the user's [`CompareConfig`].
//! Each kind of traffic is a setup that fans out into the algorithms. The caller runs the plans.
//! Their results and the worst-case search fill the [`Scorecard`], whose columns are declared in
//! `criteria.rs`.

mod charts;
mod comparison;
mod config;
mod criteria;
mod products;
mod report;
mod scorecard;
mod workload;

pub use comparison::AlgorithmComparison;
pub use config::CompareConfig;
pub use products::ProductComparison;
pub use scorecard::Scorecard;
