//! `explain`: one client's attempts, each with its reason, over the state that decided them.
//!
//! A run is deterministic, so each setup is simulated a few times with a different observer.
//! `select` finds the client and the span, `record` notes that client's attempts and the states
//! that they meet, and `history` follows those states. No memory grows with the length of the run.

mod clock;
mod explanation;
mod figure;
mod history;
mod level;
pub mod phrases;
mod reason;
mod record;
mod report;
mod select;
mod series;

pub use clock::TimeFlag;
pub use explanation::Explanation;
pub use select::Question;
