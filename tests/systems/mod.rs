//! The whole way of a request: clients, layers in their places, and the backend.

mod backend;
mod balance;
mod charts;
mod clients;
mod costs;
mod guards;
mod headers;
mod logs;
mod observation;
mod placement;
mod queueing;
pub mod random;
mod state;
mod story;
mod waiting;
mod zones;
