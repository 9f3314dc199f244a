//! The layers in a run.
//!
//! - `chain` has all layers. It puts attempts to one layer, to a `group`, or to a store through
//!   `calls`, and its `index` finds the layers that an attempt may match.
//! - `state` is one layer, with its `keys`, its `ban`s, its `controller` and its `mechanism`.
//! - A mechanism is a `rate` limit, a `concurrency` limit with its `waiting` attempts, a guard, a
//!   `risk` scorer or a `block`.
//! - A `dynamic` rate limit adds a `zone`, `limits` for `valued` keys, a `price` or `reservations`.

mod access;
mod ban;
mod block;
mod calls;
mod chain;
mod concurrency;
mod controller;
mod dynamic;
mod group;
mod index;
mod keys;
mod limiter_state;
mod limits;
mod mechanism;
mod price;
mod rate;
mod reservations;
mod risk;
mod state;
mod sync;
mod together;
mod valued;
mod waiting;
mod zone;

pub use chain::{Layers, Release, Surroundings};
pub use waiting::WaitEnd;
