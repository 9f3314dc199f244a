//! The engine: one discrete-event simulation that every command runs.
//!
//! An attempt moves through a `pipeline` of stages, from its client to the backend. The `client`,
//! `layer`, `store`, `network` and `backend` parts each own their state, and answer whether the
//! attempt continues, waits or is finished. They share a `context` with the clock, the event
//! `queue` and the observers, which turn what happens into results. The `event_loop` drives them.
//!
//! At one instant, timers act first. Then come queued events, in the order in which they were
//! scheduled, then time-outs, and then new arrivals in the order of their classes.

mod backend;
mod balancer;
mod batch;
mod client;
mod context;
mod event_loop;
mod health;
mod layer;
mod network;
mod observe;
mod outcome;
mod pipeline;
mod queue;
mod run;
mod store;
mod system;
pub mod worst_case;

pub use observe::{
    ClientFilter, DecisionLog, KeyState, Moment, Notice, Observer, RequestOrigin, Selection,
    StateId, View,
};
pub use outcome::Outcome;
pub use run::{Hooks, run, watch};
