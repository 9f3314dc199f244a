//! Spans of text, and the values that fields hold: addresses, numbers and times.

pub mod address;
pub mod component;
pub mod date;
pub mod defect;
pub mod number;
pub mod scan;
pub mod stamp;
