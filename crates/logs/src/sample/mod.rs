//! The values in a file's first lines, against which every guess about its fields is checked.

mod graph;
mod roles;
mod shapes;
mod values;

pub use graph::is_gap;
pub use values::FieldSample;
