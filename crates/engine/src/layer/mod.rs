//! The layers in a run.
//!
//! - `chain` has all layers. It has attempts decided by one layer, by a `group`, or in a store
//!   through `calls`, and its `index` finds the layers that an attempt may match.
//! - `state` is one layer, with its `filters`, its `keys` and their `slots`, its `ban`s, its
//!   `controller` and its `mechanism`.
//! - A mechanism is a `rate` limit, a `concurrency` limit with its `waiting` attempts, a guard, a
//!   `risk` scorer or a `block`.
//! - A `dynamic` rate limit adds a `zone`, `limits` that labels choose for its `limit_keys`,
//!   `reservations`, or a `price`: what an attempt costs at this layer.

mod access;
mod ban;
mod block;
mod calls;
mod chain;
mod concurrency;
mod controller;
mod copies;
mod dynamic;
mod filters;
mod group;
mod group_batch;
mod index;
mod keys;
mod limit_keys;
mod limiter_state;
mod limits;
mod mechanism;
mod price;
mod rate;
mod reservations;
mod risk;
mod slots;
mod state;
mod sync;
mod waiting;
mod zone;

pub use chain::{ControlInputs, Layers, Release};
pub use waiting::WaitEnd;
