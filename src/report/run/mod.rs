//! What a run of a scenario shows: its tables, charts, page and screen.

mod affected;
mod authored;
mod by_layer;
mod changes;
pub mod charts;
mod columns;
mod explanation;
pub mod figure;
mod files;
mod finding;
mod layers;
mod model;
mod overview;
mod page;
pub mod peaks;
pub mod screen;
mod seeds;
mod setup;
mod sort;
mod timeline_column;
pub mod words;

pub use model::{Run, Setup};
pub use screen::Paint;
