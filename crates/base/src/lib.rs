//! What every other part of rlsim builds on. None of it knows about rate limits.

pub mod error;
pub mod units;

pub mod hint;

pub mod dense;
pub mod table;

#[macro_use]
pub mod settings;

pub mod display;
pub mod label;

pub mod csv;
pub mod random;
