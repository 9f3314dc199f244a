//! A traffic simulator and algorithm lab for rate limiting.
//!
//! - [`Simulation`] runs a scenario and gives its results as [`Table`]s.
//! - [`RateLimiter`] drives one algorithm on a clock that the caller keeps.
//!
//! Time is whole [`Nanos`] and rates are exact, so the same input always gives the same figures.
//! The modules that this page does not show serve the command and its tests, and change freely.

#![warn(missing_docs)]

#[macro_use]
extern crate rlsim_base;

// From the bottom up: a module imports only from those above it here.
#[doc(hidden)]
pub mod built_in;

#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod report;

#[doc(hidden)]
pub mod lab;

mod api;
#[doc(hidden)]
pub mod cli;

pub use api::{RateLimiter, Simulated, Simulation};
#[doc(inline)]
pub use {
    report::Format,
    rlsim_base::error::{Error, Result},
    rlsim_base::table::{Cell, Column, Row, Table, Unit},
    rlsim_base::units::{Cost, Nanos},
    rlsim_model::limiter::{Quota, Verdict},
};
