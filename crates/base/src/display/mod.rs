//! Numbers and text as people read them, on a screen, in a chart or on a page.

pub mod number;
pub mod text;
pub mod words;

pub use number::format_value;
