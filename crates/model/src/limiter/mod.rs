//! The rate-limiting algorithms. They have no clock, I/O or randomness of their own.
//!
//! Each is a file in `algorithms/`. Most are configurations of one of two families: `window`
//! counts cost over a span of time, and `bucket` earns tokens at a rate.
//!
//! `state_table` gives an algorithm the states of all keys. `key_time` wraps that where keys
//! expire, count from their own first attempt, or are asked by callers whose clocks differ.

pub mod algorithms;
mod aligned;
mod bucket;
mod config;
mod contract;
mod group_batch;
mod key_time;
mod prelude;
mod products;
mod query;
mod recent_keys;
mod retention;
mod snapshot;
mod state_table;
mod wait;
mod window;
mod zone;

pub use algorithms::{ALGORITHMS, LimiterOptions, PRODUCT_RULES};
pub use bucket::{Initial, Refill};
pub use config::LimiterConfig;
pub use contract::{Algorithm, KeyedLimiter, Limiter, Member};
pub use key_time::with_caller_clock;
pub use query::{
    BackwardTime, Footprint, Mode, MovingExpiry, Probe, ProbeResult, Quota, Receipt, Slot, Verdict,
};
pub use recent_keys::RecentKeys;
pub use retention::Retention;
pub use snapshot::Snapshot;
pub use wait::MaxWait;
pub use window::WindowAnchor;
pub use zone::build_zone;
