//! Finds the lowest or highest value of a key that meets some goals, for each setup and grid point.

mod case;
mod charts;
mod clients;
mod finding;
mod goal;
mod search;
mod tables;
mod target;
mod tuning;
mod validity;

pub use goal::expectation;
pub use target::{Objective, SearchedKey};
pub use tuning::{TuneResults, Tuning};
