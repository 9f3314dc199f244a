//! Symbolic execution of a configuration: finds the limits and keys of every possible request.
//!
//! The [`Router`] runs nginx's phases on a symbolic request. Where the result of a test depends on
//! the request, it follows both branches. Each branch ends in a leaf, and the leaves, in order,
//! become the rules of the labels that say which limits apply to a request and with which keys. The
//! router runs once, before the simulation.

mod access;
mod built_in;
mod checks;
mod content;
mod disk;
mod layers;
mod locations;
mod log;
mod real_ip;
mod redirects;
mod router;
mod script;
mod servers;
mod state;
mod variables;

pub use disk::Disk;
pub use layers::{LimitLayer, unique_name};
pub use log::LogFields;
pub use real_ip::PEER;
pub use router::Router;
pub use state::{Register, Registers};
