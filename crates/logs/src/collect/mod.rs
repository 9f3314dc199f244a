//! What is done with the requests of each block, in the order of the log.

pub mod bots;
pub mod collector;
pub mod paths;
pub mod values;
