//! What is written on a plot besides its data: reference lines, markers, spans and a callout.

use itertools::{Itertools, iproduct};

use super::axis::{AxisScale, Viewport};
use super::font::Font;
use super::palette::{Color, Ink};
use super::phrase::MARKS;
use super::scene::{Pen, Primitive, Rect, Scene, Swatch, TextAnchor};

/// The height of the lane above a plot that holds the labels of markers and spans.
pub(super) const LABEL_ROW_HEIGHT: f64 = 16.0;
/// The room above the data that a callout needs.
pub(super) const CALLOUT_HEIGHT: f64 = 24.0;
const MAX_MARKS: f64 = 40.0;
const SPAN_OPACITY: f64 = 0.13;

/// A dashed line at a value, such as a threshold.
#[derive(Clone, Debug, PartialEq)]
pub struct Reference {
    pub value: f64,
    pub label: String,
    /// If set, bars and areas of [`Color::Primary`] turn [`Color::Excess`] beyond the line, and
    /// the legend gives that colour this name.
    pub excess: Option<String>,
}

impl Reference {
    /// A line that the data should not cross. `excess` names the part above the line in the legend.
    pub fn ceiling(value: f64, label: impl Into<String>, excess: impl Into<String>) -> Self {
        Self { excess: Some(excess.into()), ..Self::new(value, label) }
    }

    pub fn new(value: f64, label: impl Into<String>) -> Self {
        Self { value, label: label.into(), excess: None }
    }
}

/// A vertical line at an x. It is dashed if its colour is [`Color::Emphasis`].
#[derive(Clone, Debug, PartialEq)]
pub struct Marker {
    pub at: f64,
    /// Written once, however many markers share it.
    pub label: String,
    pub color: Color,
    /// Whether the line starts a period. The label then stands to the right of the line.
    pub opens: bool,
}

impl Marker {
    pub fn new(at: f64, label: impl Into<String>, color: Color) -> Self {
        Self { at, label: label.into(), color, opens: false }
    }
}

/// An interval of x. A panel shades it, a strip fills it, and a callout draws a bracket over it.
#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub from: f64,
    pub to: f64,
    pub label: String,
    pub color: Color,
}

impl Span {
    pub fn new(from: f64, to: f64, label: impl Into<String>, color: Color) -> Self {
        Self { from, to, label: label.into(), color }
    }
}

/// A marker or a shaded span, in pixels.
pub(super) struct PlacedMark<'a> {
    left: f64,
    right: f64,
    label: &'a str,
    opens: bool,
    swatch: Swatch,
}

/// Converts the markers and spans that are visible on `x` to pixels.
pub(super) fn marks<'a>(
    scene: &mut Scene,
    markers: &'a [Marker],
    spans: &'a [Span],
    x: &AxisScale,
) -> Vec<PlacedMark<'a>> {
    let spans = spans.iter().filter_map(|span| {
        let (left, right) = x.clip(span.from, span.to)?;
        let swatch = Swatch::Fill(span.color.ink(), SPAN_OPACITY);
        let right = right.max(left + 1.0);
        Some(PlacedMark { left, right, label: &span.label, opens: false, swatch })
    });
    let markers = markers.iter().filter_map(|&Marker { at, ref label, color, opens }| {
        let pen =
            if color == Color::Emphasis { Pen::REFERENCE } else { Pen::solid(color.stroke(), 1.0) };
        let left = x.within(at)?;
        Some(PlacedMark { left, right: left, label, opens, swatch: Swatch::Vertical(pen) })
    });
    let mut marks: Vec<_> = spans.chain(markers).collect();
    let most = (MAX_MARKS * scene.detail).ceil() as usize;
    marks.truncate(scene.capped(&marks, most, MARKS).len());
    marks
}

impl PlacedMark<'_> {
    pub fn is_labelled(&self) -> bool {
        !self.label.is_empty()
    }

    /// Draws a span's shade, which goes behind the data.
    pub fn draw_behind(&self, scene: &mut Scene, area: Rect) {
        if let Swatch::Fill(ink, opacity) = self.swatch {
            let shade = Rect { left: self.left, right: self.right, ..area };
            scene.rect(shade, ink, opacity);
            scene.rect(Rect { bottom: shade.top + 2.0, ..shade }, ink, 0.8);
        }
    }

    /// Draws a marker's line; returns the box that it covers.
    pub fn draw_in_front(&self, scene: &mut Scene, area: Rect) -> Option<Rect> {
        let Swatch::Vertical(pen) = self.swatch else { return None };
        scene.line([(self.left, area.top), (self.left, area.bottom)], pen);
        Some(Rect { left: self.left - 1.0, right: self.left + 1.0, ..area })
    }
}

/// Writes each label once in the lane above `area`; one that finds no room goes to the legend.
pub(super) fn label_marks(scene: &mut Scene, marks: &[PlacedMark], area: Rect) {
    // Markers are placed before spans, because all markers would look alike in the legend.
    let mut marks = Vec::from_iter(marks);
    marks.sort_by_key(|mark| mark.left < mark.right);
    let mut taken: Vec<Rect> = Vec::new();
    for mark in marks.iter().filter(|mark| mark.is_labelled()).unique_by(|mark| mark.label) {
        let width = Font::TICK.width(mark.label);
        let (half, middle) = (width / 2.0, (mark.left + mark.right) / 2.0);
        let middles = match mark.opens {
            true => [mark.left + half; 2],
            false => [middle, middle.max(mark.right - half)],
        };
        let places = middles.map(|middle| {
            let middle = middle.min(area.right - half).max(area.left + half);
            Rect::around((middle, area.top - LABEL_ROW_HEIGHT / 2.0), width + 6.0, LABEL_ROW_HEIGHT)
        });
        match places.into_iter().find(|place| place.avoids(&taken) && width <= area.width()) {
            Some(place) => {
                scene.text(mark.label, place.center(), TextAnchor::Middle, Font::TICK);
                taken.push(place);
            }
            None => scene.add_to_legend(mark.label, mark.swatch),
        }
    }
}

impl Viewport<'_> {
    /// Brackets `callout` just above whatever lies under its text; returns the box that it covers.
    pub fn draw_callout(
        &self,
        scene: &mut Scene,
        callout: &Span,
        covered: &[Rect],
        references: &[f64],
    ) -> Option<Rect> {
        let Self { x, area, .. } = *self;
        let (left, right) = x.clip(callout.from, callout.to)?;
        let font = Font::HEADING.inked(callout.color.stroke());
        let text = font.shorten(&callout.label, area.width() - 4.0);
        let half = font.width(&text) / 2.0 + 2.0;
        let middle = ((left + right) / 2.0).min(area.right - half).max(area.left + half);
        let column =
            Rect { left: left.min(middle - half), right: right.max(middle + half), ..area };
        let under = covered.iter().filter(|other| other.overlaps(column));
        let mut foot = under.map(|other| other.top).fold(area.bottom, f64::min);
        while let Some(&line) = references.iter().find(|&&y| y < foot && y > foot - CALLOUT_HEIGHT)
        {
            foot = line;
        }
        let (y, pen) = (foot - 7.0, Pen::solid(font.ink, 1.25));
        // Marker lines are cut off below the text, since a transparent chart has no background
        // patch to hide them.
        for primitive in &mut scene.primitives {
            if let Primitive::Line { points, .. } = primitive
                && let [(x, top), end] = &mut points[..]
                && (*top, *end) == (area.top, (*x, area.bottom))
                && (*x - middle).abs() < half
            {
                *top = y;
            }
        }
        scene.patch(&text, (middle, y - 8.5), font);
        scene.line([(left, y + 4.0), (left, y), (right, y), (right, y + 4.0)], pen);
        Some(Rect { top: foot - CALLOUT_HEIGHT, bottom: foot, ..column })
    }

    /// Writes the label of the line at `y` where it covers nothing, or else puts it in the legend.
    pub fn label_reference(&self, scene: &mut Scene, label: &str, y: f64, covered: &mut Vec<Rect>) {
        let (area, font) = (self.area, Font::TICK.inked(Ink::TEXT));
        let width = font.width(label) + 4.0;
        let left = |tenth| area.left + (area.width() - width) * f64::from(tenth) / 10.0;
        let places = iproduct!([y - 16.0, y + 3.0, y - 27.0], (0..=10).map(left));
        let mut places = places.map(|(top, left)| Rect::new(left, top, width, 13.0));
        match places.find(|place| area.grown(0.1, 0.0).contains(*place) && place.avoids(covered)) {
            Some(place) => {
                scene.text(label, place.center(), TextAnchor::Middle, font);
                covered.push(place);
            }
            None => scene.add_to_legend(label, Swatch::Line(Pen::REFERENCE)),
        }
    }
}
