//! From a block of lines to its requests. Any thread can do this for any block.

pub mod group;
pub mod parsed;
pub mod parser;
pub mod request;
