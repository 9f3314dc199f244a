//! The worst case of a rate limit: the search for it, its report, and a trace that reproduces it.

mod flood;
mod report;
mod search;
mod target;
mod witness;

pub use flood::MAX_REQUESTS;
pub use report::WorstCases;
pub use search::{WorstCase, search};
pub use target::SearchTarget;
pub use witness::is_witness;
