//! Reads tables of settings with their source spans, and reports what is wrong with them.
//!
//! A module declares its own keys with `settings!` and `choice!`. That one declaration reads
//! the table, tells which keys a type takes, and gives the JSON Schema.

#[macro_use]
mod declare;
mod document;
mod flag;
mod scalar;
mod template;
mod values;

pub use declare::{Key, Setting, Settings, object_schema};
pub use document::{ConfigTable, Entry, Node, Value};
pub use flag::{assignment, spec, value};
pub use scalar::{OptionalScalar, Scalar};
pub use template::{Segment, TEMPLATE_HELP, segments, template};
pub use values::{Count, Located, Named, OneOrMany, Positive, Share};
