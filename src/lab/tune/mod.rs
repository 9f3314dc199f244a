//! The least or greatest value of a key that meets some goals, for each setup at each grid point.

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
pub use target::{Objective, Target};
pub use tuning::{TuneResults, Tuning};
