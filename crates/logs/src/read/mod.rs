//! Reading the files of a log, and what the user is told about them.

pub mod duplicates;
pub mod file;
pub mod pipeline;
pub mod summary;
pub mod unreadable;
