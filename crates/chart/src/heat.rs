//! A heat map.

use super::axis::{Axis, draw_heading, extent};
use super::font::Font;
use super::palette::Ink;
use super::phrase::{JOINED_CELLS, MARKS, ROWS};
use super::rows::Rows;
use super::scene::{Rect, Scene, Swatch, TextAnchor, Tooltip, TooltipStop};
use super::ticks::{self, AxisKind};
use rlsim_base::table::Unit;

const MAX_ROWS: usize = 40;
const MAX_CELLS: f64 = 2_000.0;
const MAX_VALUES: f64 = 500.0;
const MAX_MARKS: usize = 100;
const MIN_CELL_WIDTH: f64 = 3.0;

/// A value for each row and column, as colour. Values are written in the cells if all fit.
#[derive(Clone, Debug)]
pub struct HeatMap {
    /// With categories, each has a column. On any other axis, columns start at 0 and are `step`
    /// wide.
    pub x: Axis,
    /// The width of a column on an axis that is not categories.
    pub step: f64,
    pub rows_title: String,
    /// Each row's name and values; NaN leaves a cell blank.
    pub rows: Vec<(String, Vec<f64>)>,
    /// What the colour measures.
    pub measure: String,
    pub unit: Unit,
    /// Dots at `(row, x)`.
    pub marks: Vec<(usize, f64)>,
    pub marks_name: String,
}

impl HeatMap {
    pub fn new(
        x: Axis,
        measure: impl Into<String>,
        unit: Unit,
        rows: impl IntoIterator<Item = (String, Vec<f64>)>,
    ) -> Self {
        let (measure, rows) = (measure.into(), Vec::from_iter(rows));
        let (rows_title, marks, marks_name) = Default::default();
        Self { x, step: 1.0, rows_title, rows, measure, unit, marks, marks_name }
    }

    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        let rows = scene.capped(&self.rows, MAX_ROWS, ROWS);
        let usual_height = (260.0 / rows.len() as f64).clamp(18.0, 36.0).round();
        let layout @ Rows { gutter, height } =
            Rows::new(scene, rows.iter().map(|it| &it.0), usual_height);
        let columns = rows.iter().map(|(_, values)| values.len()).fold(1, usize::max);
        let edge = |column: usize| match self.x.kind {
            AxisKind::Categories(_) => column as f64 - 0.5,
            _ => column as f64 * self.step,
        };
        let x = self.x.exact_scale([edge(0), edge(columns)]).between(gutter, scene.width);

        let length = scene.width - gutter;
        let most = (length / MIN_CELL_WIDTH).min(MAX_CELLS * scene.detail / rows.len() as f64);
        let joined = columns.div_ceil((most as usize).max(1));
        if joined > 1 {
            scene.remark(JOINED_CELLS, &[&joined]);
        }
        let finite = |value: &f64| Axis::default().transform(*value);
        let values = || rows.iter().flat_map(|(_, values)| values);
        let key = ColorScale::new(extent(values().map(finite)), self.unit);
        let cell_width = length * joined as f64 / columns as f64;
        let shows_values = (rows.len() * columns) as f64 <= MAX_VALUES * scene.detail
            && values()
                .all(|&it| Font::TICK.width(&scene.format_value(it, self.unit)) + 6.0 < cell_width);
        let gap = if cell_width > 12.0 { 0.75 } else { -0.25 };

        let top = draw_heading(scene, &self.rows_title);
        let lane = |row: usize| Rect::new(gutter, top + height * row as f64, length, height);
        for (row, (name, values)) in rows.iter().enumerate() {
            layout.draw(scene, name, lane(row).top);
            let mut stops = Vec::new();
            for (index, values) in values.chunks(joined).enumerate() {
                let (from, to) = (edge(index * joined), edge(index * joined + values.len()));
                let stretch = x.clip(from, to).filter(|(left, right)| right - left > 2.0 * gap);
                let Some((left, right)) = stretch else { continue };
                let (_, value) = extent(values.iter().map(finite));
                let (cell, text) =
                    (Rect { left, right, ..lane(row) }, scene.format_value(value, self.unit));
                let mut font = Font::TICK;
                if value.is_finite() {
                    scene.rect(cell.grown(-gap, -0.75), key.ink(value), 1.0);
                    font = font.on(key.ink(value));
                }
                if shows_values && font.width(&text) < cell.width() {
                    scene.text(&text, cell.center(), TextAnchor::Middle, font);
                }
                let label = self.x.describe(from.max(0.0));
                stops.push(TooltipStop(cell.center().0 as i32, label, vec![text]));
            }
            let names = vec![(self.measure.clone(), Ink::RAMP[6].light)];
            scene.tooltip(|| Tooltip { area: lane(row), title: name.clone(), names, stops });
        }
        for &(row, at) in scene.capped(&self.marks, MAX_MARKS, MARKS) {
            let Some(at) = x.within(at).filter(|_| row < rows.len()) else { continue };
            // In a cell that shows its value, the mark moves to the corner.
            let corner = ((at + cell_width / 2.0 - 6.0).min(scene.width), lane(row).top + 6.0);
            let at = if shows_values { corner } else { (at, lane(row).center().1) };
            scene.dot(at, if shows_values { 3.0 } else { 4.0 }, Ink::TEXT);
            scene.add_to_legend(&self.marks_name, Swatch::Dot(Ink::TEXT));
        }
        let bottom = x.draw_below(scene, lane(rows.len()).top, true);
        let bottom = x.draw_title(scene, bottom);
        key.draw(scene, self, Rect::new(gutter, bottom + 4.0, length.min(260.0), 0.0))
    }
}

/// The values at the two ends of the colour ramp.
struct ColorScale {
    low: f64,
    high: f64,
}

impl ColorScale {
    /// Has round ends. It begins at zero, unless the values would then all look alike.
    fn new((low, high): (f64, f64), unit: Unit) -> Self {
        let (low, high) = match (low, high) {
            _ if low > high || (low == 0.0 && high == 0.0) => (0.0, 1.0),
            _ if low == high || (0.0..high / 3.0).contains(&low) => (low.min(0.0), high.max(0.0)),
            ends => ends,
        };
        let step = ticks::step((high - low).max(1e-12), 10, unit);
        Self { low: (low / step).floor() * step, high: (high / step - 1e-9).ceil() * step }
    }

    fn ink(&self, value: f64) -> Ink {
        let level = (value - self.low) / (self.high - self.low) * Ink::RAMP.len() as f64;
        Ink::RAMP[(level as usize).min(Ink::RAMP.len() - 1)]
    }

    /// Draws the ramp from the top of `area`; returns where it ends.
    fn draw(&self, scene: &mut Scene, map: &HeatMap, area: Rect) -> f64 {
        let font = Font::NOTE.inked(Ink::TEXT);
        let title = font.wrap(&map.measure, scene.width - area.left, 2);
        let top = scene.lines(&title, (area.left, area.top), TextAnchor::Start, font) + 3.0;
        let width = area.width() / Ink::RAMP.len() as f64;
        for (level, ink) in Ink::RAMP.into_iter().enumerate() {
            scene.rect(Rect::new(area.left + width * level as f64, top, width, 9.0), ink, 1.0);
        }
        let anchors = [TextAnchor::Start, TextAnchor::Middle, TextAnchor::End];
        for (share, anchor) in [0.0, 0.5, 1.0].into_iter().zip(anchors) {
            let label = scene.format_value(self.low + (self.high - self.low) * share, map.unit);
            let label = Font::TICK.shorten(&label, area.width() / 3.0 - 4.0);
            scene.text(&label, (area.left + area.width() * share, top + 19.0), anchor, Font::TICK);
        }
        top + 26.0
    }
}
