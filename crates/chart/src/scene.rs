//! The primitives that every chart is made of, placed in pixels and free of any theme.

use serde::Serialize;

use super::font::Font;
use super::palette::Ink;
use super::phrase::{Phrase, TRUNCATED, Translations};
use rlsim_base::display::format_value;
use rlsim_base::error::printable;
use rlsim_base::table::Unit;

/// The height of a lone panel in a document.
pub(super) const USUAL_PLOT_HEIGHT: f64 = 280.0;

pub(super) type Coord = (f64, f64);

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(super) struct Rect {
    pub left: f64,
    pub top: f64,
    pub right: f64,
    pub bottom: f64,
}

impl Rect {
    pub fn new(left: f64, top: f64, width: f64, height: f64) -> Self {
        Self { left, top, right: left + width, bottom: top + height }
    }

    pub fn around((x, y): Coord, width: f64, height: f64) -> Self {
        Self::new(x - width / 2.0, y - height / 2.0, width, height)
    }

    pub fn width(self) -> f64 {
        self.right - self.left
    }

    pub fn center(self) -> Coord {
        ((self.left + self.right) / 2.0, (self.top + self.bottom) / 2.0)
    }

    pub fn grown(self, x: f64, y: f64) -> Self {
        let Self { left, top, right, bottom } = self;
        Self { left: left - x, top: top - y, right: right + x, bottom: bottom + y }
    }

    pub fn overlaps(self, other: Self) -> bool {
        (self.left < other.right && other.left < self.right)
            && (self.top < other.bottom && other.top < self.bottom)
    }

    pub fn avoids(self, others: &[Self]) -> bool {
        !others.iter().any(|other| other.overlaps(self))
    }

    pub fn contains(self, other: Self) -> bool {
        (self.left <= other.left && other.right <= self.right)
            && (self.top <= other.top && other.bottom <= self.bottom)
    }
}

/// The horizontal alignment of a text, as in SVG's `text-anchor`.
#[derive(Clone, Copy, Debug)]
pub(super) enum TextAnchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Pen {
    pub ink: Ink,
    pub width: f64,
    pub dashed: bool,
}

impl Pen {
    pub const GRID: Self = Self::solid(Ink::GRID, 1.0);
    pub const AXIS: Self = Self::solid(Ink::AXIS, 1.0);
    pub const REFERENCE: Self = Self { ink: Ink::TEXT, width: 1.25, dashed: true };

    pub const fn solid(ink: Ink, width: f64) -> Self {
        Self { ink, width, dashed: false }
    }
}

#[derive(Clone, Debug)]
pub(super) enum Primitive {
    Rect { area: Rect, ink: Ink, opacity: f64 },
    Polygon { points: Vec<Coord>, ink: Ink, opacity: f64 },
    Line { points: Vec<Coord>, pen: Pen },
    Dot { at: Coord, radius: f64, ink: Ink },
    Text { text: String, at: Coord, anchor: TextAnchor, font: Font },
}

/// How an entry looks in the legend.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Swatch {
    Fill(Ink, f64),
    Line(Pen),
    Vertical(Pen),
    Dot(Ink),
    Ring(Ink),
    Cross(Ink),
}

/// How primitives move while an animation runs from the left of an area to its right.
#[derive(Clone, Copy, Debug)]
pub(super) enum Motion {
    /// The primitives are uncovered from left to right.
    Reveal,
    /// The primitives move from left to right. A viewer that plays no animations does not show
    /// them.
    Slide,
    /// The primitives appear when the animation ends.
    Appear,
}

/// Primitives that move together, and show only within `area`.
#[derive(Clone, Debug)]
pub(super) struct Animation {
    pub primitives: std::ops::Range<usize>,
    pub area: Rect,
    pub motion: Motion,
}

/// The data of a tooltip. While the pointer is in `area`, the page shows the nearest stop.
#[derive(Clone, Debug, Serialize)]
pub(super) struct Tooltip {
    pub area: Rect,
    pub title: String,
    /// The name and light colour of each value of a stop.
    pub names: Vec<(String, u32)>,
    pub stops: Vec<TooltipStop>,
}

impl Tooltip {
    /// A tooltip that is the same all over `area`. Each entry is a name, a colour and a value.
    pub fn uniform<'a>(
        area: Rect,
        [title, label]: [&str; 2],
        entries: impl IntoIterator<Item = (&'a String, Ink, String)>,
    ) -> Self {
        let entries = entries.into_iter().map(|(name, ink, it)| ((name.clone(), ink.light), it));
        let (names, values) = entries.unzip();
        Self { area, title: title.into(), names, stops: vec![TooltipStop(0, label.into(), values)] }
    }
}

/// An x in pixels, its label, and the value of each series there.
#[derive(Clone, Debug, Serialize)]
pub(super) struct TooltipStop(pub i32, pub String, pub Vec<String>);

/// A drawing in progress. Later primitives cover earlier ones.
#[derive(Clone, Debug, Default)]
pub(super) struct Scene {
    pub width: f64,
    pub chart_height: Option<f64>,
    pub plot_height: f64,
    pub words: Translations,
    /// The level of detail, from 0 to 1. It scales the number of points and cells that are drawn,
    /// and is lowered until the file is small enough.
    pub detail: f64,
    pub primitives: Vec<Primitive>,
    /// Sorted by their ranges of primitives, which do not overlap.
    pub animations: Vec<Animation>,
    pub legend: Vec<(String, Swatch)>,
    /// The empty cells at the end of a grid of panels, which the legend may fill.
    pub spare_area: Option<Rect>,
    /// Footnotes that say what the chart leaves out.
    pub remarks: Vec<String>,
    /// `None` unless the chart is drawn for a page.
    pub tooltips: Option<Vec<Tooltip>>,
}

impl Scene {
    /// A height that is `usual` in a document. In a chart of a fixed height, it grows or shrinks
    /// with the room there is, but not below `least`.
    pub fn stretched(&self, usual: f64, least: f64) -> f64 {
        let stretched = (usual * self.plot_height / USUAL_PLOT_HEIGHT).max(least);
        if self.chart_height.is_some() { stretched } else { usual }
    }

    pub fn format_value(&self, value: f64, unit: Unit) -> String {
        self.words.translate(&format_value(value, unit))
    }

    pub fn rect(&mut self, area: Rect, ink: Ink, opacity: f64) {
        self.primitives.push(Primitive::Rect { area, ink, opacity });
    }

    pub fn polygon(&mut self, points: Vec<Coord>, ink: Ink, opacity: f64) {
        self.primitives.push(Primitive::Polygon { points, ink, opacity });
    }

    pub fn line(&mut self, points: impl Into<Vec<Coord>>, pen: Pen) {
        self.primitives.push(Primitive::Line { points: points.into(), pen });
    }

    /// A dot, set off from what lies under it by a ring.
    pub fn dot(&mut self, at: Coord, radius: f64, ink: Ink) {
        self.primitives.push(Primitive::Dot { at, radius: radius + 1.25, ink: Ink::BACKGROUND });
        self.primitives.push(Primitive::Dot { at, radius, ink });
    }

    /// A dot without a ring.
    pub fn disc(&mut self, at: Coord, radius: f64, ink: Ink) {
        self.primitives.push(Primitive::Dot { at, radius: (radius * 10.0).round() / 10.0, ink });
    }

    pub fn ring(&mut self, at: Coord, radius: f64, ink: Ink) {
        self.disc(at, radius, ink);
        self.disc(at, radius * 0.55, Ink::BACKGROUND);
    }

    pub fn cross(&mut self, (x, y): Coord, radius: f64, ink: Ink) {
        let (arm, pen) = (radius * 0.8, Pen::solid(ink, (radius * 5.0).round() / 10.0));
        self.line([(x - arm, y - arm), (x + arm, y + arm)], pen);
        self.line([(x - arm, y + arm), (x + arm, y - arm)], pen);
    }

    /// Sets the primitives from the one at `first` on in `motion`.
    pub fn animate(&mut self, first: usize, area: Rect, motion: Motion) {
        self.animations.push(Animation { primitives: first..self.primitives.len(), area, motion });
    }

    /// One line, centred on the height of `at`.
    pub fn text(&mut self, text: &str, at: Coord, anchor: TextAnchor, font: Font) {
        if !text.is_empty() {
            self.primitives.push(Primitive::Text { text: clean(text), at, anchor, font });
        }
    }

    /// Writes text on a patch of background, which hides the grid lines behind it.
    pub fn patch(&mut self, text: &str, center: Coord, font: Font) {
        let area = Rect::around(center, font.width(text) + 4.0, font.size + 2.0);
        self.rect(area, Ink::BACKGROUND, 1.0);
        self.text(text, center, TextAnchor::Middle, font);
    }

    /// Writes `lines` downward from `at`, and returns where they end.
    pub fn lines(&mut self, lines: &[String], at: Coord, anchor: TextAnchor, font: Font) -> f64 {
        lines.iter().fold(at.1, |top, line| {
            self.text(line, (at.0, top + font.line_height() / 2.0), anchor, font);
            top + font.line_height()
        })
    }

    /// Adds an entry to the legend, unless it has no name or is there already.
    pub fn add_to_legend(&mut self, name: &str, swatch: Swatch) {
        let entry = (name.to_owned(), swatch);
        if !name.is_empty() && !self.legend.contains(&entry) {
            self.legend.push(entry);
        }
    }

    /// Adds a remark to the foot of the chart, unless it is there already.
    pub fn remark(&mut self, phrase: Phrase, arguments: &[&dyn std::fmt::Display]) {
        let remark = self.words.fill(phrase, arguments);
        if !self.remarks.contains(&remark) {
            self.remarks.push(remark);
        }
    }

    /// The first `max` of `items`, with a remark if there are more.
    pub fn capped<'a, T>(&mut self, items: &'a [T], max: usize, what: Phrase) -> &'a [T] {
        if items.len() > max {
            self.remark(TRUNCATED, &[&max, &items.len(), &self.words.fill(what, &[])]);
        }
        &items[..max.min(items.len())]
    }

    pub fn tooltip(&mut self, tooltip: impl FnOnce() -> Tooltip) {
        if let Some(tooltips) = &mut self.tooltips {
            tooltips.push(tooltip());
        }
    }
}

/// `text` without the characters that XML forbids.
pub(super) fn clean(text: &str) -> String {
    printable(text).replace(['\u{FFFE}', '\u{FFFF}'], "\u{FFFD}")
}
