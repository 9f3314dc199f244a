//! The decoded requests: sorted by time, kept in a temporary file, and read by cursors.

pub mod cursor;
pub mod duration;
pub mod resolution;
pub mod row_file;
pub mod sort;
