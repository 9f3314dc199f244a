//! What the file of an algorithm needs in order to declare its keys and to decide.

pub use super::aligned::AlignedWindows;
pub use super::contract::{
    Algorithm, AlgorithmOptions, BuildContext, KeyStart, KeyedLimiter, Limiter,
};
pub use super::query::{BackwardTime, Quota, Receipt, Verdict};
pub use super::snapshot::Snapshot;
pub use super::state_table::keyed;
pub use super::wait::MaxWait;
pub use crate::decision::RetryAfter;
pub use rlsim_base::error::{Error, Result};
pub use rlsim_base::settings::{Count, Settings};
pub use rlsim_base::units::{Cost, Nanos, Rate};
