//! The report for people: `report.html` and `summary.md`, from one description.

mod html;
mod model;
mod summary;

pub use model::{CheckResult, KeyFigure, Page, Paragraph, TitledTable};
