//! Arrivals: their times, their clients and their labels.

mod arrivals;
mod class;
mod copies;
mod label_source;
mod lookahead;
pub mod pattern;
mod picker;

pub use arrivals::Arrivals;
pub use class::{Class, Origin, Replay, Spacing};
pub use copies::Copies;
pub use label_source::{AmountSource, LabelSource, LabelValues, Scope};
