//! Turns results into tables, charts and a report page. Nothing here writes to disk.

mod artifact;
pub mod colors;
mod columns;
mod format;
mod markdown;
mod page;
pub mod phrases;
pub mod products;
pub mod run;
pub mod spacing;
mod terminal;

pub use artifact::{Artifact, file_name};
pub use format::Format;
pub use page::{CheckResult, KeyFigure, Page, Paragraph, TitledTable};
