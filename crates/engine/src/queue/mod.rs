//! Everything that is due later: waiting attempts, their events, time-outs and timers.

mod action;
mod slab;
mod timeouts;
mod timers;
mod wheel;

pub use action::{Action, Caller, Phase, StoreCall, Ticket};
pub use slab::{Permit, Slab};
pub use timeouts::Timeouts;
pub use timers::{Timer, Timers};
pub use wheel::EventQueue;
