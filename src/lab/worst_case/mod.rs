//! The worst case of a rate limit: its report, and a trace that reproduces it. The search itself
//! is in the engine's crate, which is compiled for speed.

mod report;
mod target;
mod witness;

pub use report::WorstCases;
pub use rlsim_engine::worst_case::{WorstCase, search};
pub use target::SearchTarget;
pub use witness::is_witness;
