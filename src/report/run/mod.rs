//! What a run of a scenario shows: its tables, charts, page and screen.

mod authored;
mod changes;
pub mod chart_config;
pub mod charts;
mod columns;
mod files;
mod finding;
mod layers;
mod model;
mod overview;
mod page;
pub mod peaks;
mod rejections;
pub mod screen;
mod seeds;
mod setup;
mod sort;
mod timeline_column;
pub mod words;

pub use model::{RunReport, Setup};
pub use screen::Paint;
