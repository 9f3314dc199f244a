//! Charts: say what to show, and get an SVG that can go into a document as it is.
//!
//! | To show | Use |
//! |---|---|
//! | lines, steps, areas, bars or bands along an axis | [`Panels`] of [`Series`] |
//! | figures by category | [`Bars`] with [`BarPanel::new`] |
//! | what a whole is made of | [`BarPanel::stacked`] |
//! | a trade-off | [`Scatter`] |
//! | a figure by two things | [`HeatMap`] |
//! | states over time | [`Strips`] |
//! | single events over the level that decides them | [`Trace`] |
//!
//! The layout, the ticks and the legend follow from the data. Long series are decimated,
//! with their extremes kept, and NaN is a gap. What does not fit is left out with a remark.
//!
//! ```
//! use rlsim_chart::*;
//! use rlsim_base::table::Unit;
//!
//! let passed = [(58.0, 0.0), (59.0, 100.0), (60.0, 200.0), (61.0, 200.0)];
//! let panel = Panel {
//!     references: vec![Reference::ceiling(100.0, "limit 100/m", "over the limit")],
//!     markers: vec![Marker::new(60.0, "window edge", Color::Neutral)],
//!     callout: Some(Span::new(59.0, 61.0, "200 in 2s", Color::Emphasis)),
//!     ..Panel::new("fixed-window", [Series::new("admitted", Color::Primary, Style::Area, passed)])
//! };
//! let plot = Panels::new(Axis::time(None), Axis::linear("requests", Unit::Count), [panel]);
//! let svg = Chart::new("A fixed window lets twice the limit through", plot).svg(Theme::Light);
//! assert!(svg.contains("200 in 2s"));
//! ```

#[macro_use]
extern crate rlsim_base;

mod animation;
mod annotation;
mod appearance;
mod axis;
mod bars;
mod config;
mod font;
mod frame;
mod heat;
mod layout;
mod palette;
mod panels;
pub mod phrase;
mod plot;
mod raster;
mod rows;
mod scatter;
mod scene;
mod series;
mod strips;
mod svg;
mod ticks;
mod trace;
mod words;

#[cfg(test)]
mod tests;

pub use annotation::{Marker, Reference, Span};
pub use appearance::{Appearance, ChartSize, FontFamily, Palette};
pub use axis::Axis;
pub use bars::{BarPanel, BarPart, Bars};
pub use config::ChartConfig;
pub use heat::HeatMap;
pub use layout::{Chart, Embedded, NARROW, WIDE};
pub use palette::{Color, Ink, Theme};
pub use panels::{Panel, Panels};
pub use plot::Plot;
pub use scatter::{NamedPoint, Scatter};
pub use series::{Series, Style};
pub use strips::Strips;
pub use trace::{LevelLine, Mark, MarkStyle, Trace, TraceRow};
