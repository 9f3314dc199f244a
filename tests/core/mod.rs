//! Traffic, scenarios, refusals and the commands that every user meets first.

mod commands;
mod hostile;
mod layout;
mod peaks;
mod refusals;
mod schema;
mod setups;
mod specs;
mod traffic;
