//! The figure of `rlsim explain`: rows that share a time axis, each with single events drawn above
//! the level that decides them, such as requests above a bucket's tokens.

mod level;
mod marks;
mod row;

pub use level::LevelLine;
pub use marks::{Mark, MarkStyle};
pub use row::TraceRow;

use super::axis::Axis;
use super::font::Font;
use super::phrase::ROWS;
use super::scene::{Scene, Swatch};

/// The rows of a trace, from the top, on the time axis `x`.
#[derive(Clone, Debug)]
pub struct Trace {
    pub x: Axis,
    pub rows: Vec<TraceRow>,
    /// Whether an SVG file plays it from left to right. A viewer that cannot shows it finished.
    pub is_animated: bool,
}

impl Trace {
    pub const MAX_ROWS: usize = 12;

    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        let rows = scene.capped(&self.rows, Self::MAX_ROWS, ROWS);
        add_marks_to_legend(scene, rows);
        let left = rows.iter().map(|row| row.tick_width(scene)).fold(8.0, f64::max) + 8.0;
        let labels =
            Font::NOTE.widest(rows.iter().flat_map(TraceRow::lines).map(|line| &line.name));
        let right = scene.width - (labels + 10.0).min(scene.width / 4.0);
        let times = rows.iter().flat_map(|row| &row.marks).map(|mark| mark.at);
        let x = self.x.exact_scale(times).between(left, right);
        let height = match rows.len() {
            1 => 112.0,
            2 | 3 => 72.0,
            _ => 56.0,
        };
        let (height, gap) = (scene.stretched(height, 22.0), scene.stretched(18.0, 6.0).min(24.0));
        // A chart for a page is never animated, because the page holds it in several sizes and may
        // be printed.
        let is_animated = self.is_animated && scene.tooltips.is_none();
        let layout = row::RowLayout { x, left, right, height, is_animated };
        let bottom = rows.iter().fold(-gap, |top, row| row.draw(scene, &layout, top + gap));
        let bottom = x.draw_below(scene, bottom, true);
        x.draw_title(scene, bottom)
    }
}

/// Adds the kinds of marks that `rows` have to the legend, so that they come first in it.
fn add_marks_to_legend(scene: &mut Scene, rows: &[TraceRow]) {
    let are_dots = rows.iter().all(|row| row.marks.len() > marks::MAX_SHAPED_MARKS);
    let tests: [fn(&Mark) -> bool; 3] =
        [|it| it.leaves.is_some(), Mark::waits, |it| it.leaves.is_none()];
    for (index, swatch) in [Swatch::Dot, Swatch::Ring, Swatch::Cross].into_iter().enumerate() {
        for row in rows.iter().filter(|row| row.marks.iter().any(tests[index])) {
            let MarkStyle { name, color } = &row.styles[index];
            let swatch = if are_dots { Swatch::Dot } else { swatch };
            scene.add_to_legend(name, swatch(color.ink()));
        }
    }
}
