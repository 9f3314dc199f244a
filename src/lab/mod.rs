//! The runner that every command simulates with, and the commands that need many runs. Nothing here
//! opens a file: results leave as artifacts, or through a caller's writer.

mod baseline;
pub mod compare;
mod effects;
pub mod experiment;
pub mod explain;
pub mod grid;
mod metric;
mod presentation;
mod range;
pub mod repeat;
pub mod runner;
pub mod sweep;
pub mod tune;
pub mod worst_case;
