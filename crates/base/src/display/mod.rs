//! Figures and text as people read them, on a screen, in a chart or on a page.

pub mod figure;
pub mod text;
pub mod words;

pub use figure::figure;
