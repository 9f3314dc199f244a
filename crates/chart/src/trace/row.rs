//! One row of a trace: its heading, its marks and the level below them.

use std::ops::Range;

use super::level::LevelLine;
use super::marks::{Lanes, Mark, MarkStyle};
use crate::axis::{AxisScale, extent};
use crate::font::Font;
use crate::palette::{Color, Ink};
use crate::scene::{Motion, Pen, Rect, Scene, Swatch, TextAnchor};
use rlsim_base::table::Unit;

/// Edges closer than this many pixels would be a blur, and are left out.
const MIN_EDGE_GAP: f64 = 16.0;
/// More closed stretches than this would be a flicker, and are left out.
const MAX_STRETCHES: f64 = 200.0;
const PADDING: f64 = 4.0;
const BRACKET_HEIGHT: f64 = 14.0;
/// A level that stays within this many units gets a grid line at each.
const MAX_RULED_UNITS: f64 = 6.0;

/// One row of a trace: marks for events, above the lines of a level.
#[derive(Clone, Debug)]
pub struct TraceRow {
    pub title: String,
    /// Written after the title.
    pub note: String,
    /// What is written at the right end of the heading.
    pub total: String,
    pub marks: Vec<Mark>,
    /// The styles of the marks that leave at once, that wait, and that never leave.
    pub styles: [MarkStyle; 3],
    /// The whole level, followed by its parts. Each is filled down to zero. Without levels, only
    /// the marks are drawn.
    pub levels: Vec<LevelLine>,
    /// A thin line that a part of the level follows.
    pub guide: Option<LevelLine>,
    /// The limit of the level, drawn as a dashed line.
    pub ceiling: Option<LevelLine>,
    /// The periods in which any event would be rejected, after their name in the legend.
    pub closed: (String, Vec<Range<f64>>),
    /// The times at which the level is reset, after their name in the legend.
    pub edges: (String, Vec<f64>),
    /// The times of other events that changed the level, after their name in the legend.
    pub others: (String, Vec<f64>),
    /// The window in which the level is counted, if that window slides: its name, and where it is
    /// drawn in a figure that does not move.
    pub span: Option<(String, Range<f64>)>,
}

pub(super) struct RowLayout<'a> {
    pub x: AxisScale<'a>,
    pub left: f64,
    pub right: f64,
    /// The height of a level's panel.
    pub height: f64,
    pub is_animated: bool,
}

impl TraceRow {
    pub(super) fn lines(&self) -> impl Iterator<Item = &LevelLine> {
        self.ceiling.iter().chain(&self.levels)
    }

    pub(crate) fn texts_mut(&mut self) -> impl Iterator<Item = &mut String> {
        let Self { title, note, total, closed, edges, others, .. } = self;
        [title, note, total, &mut closed.0, &mut edges.0, &mut others.0]
            .into_iter()
            .chain(self.styles.iter_mut().map(|style| &mut style.name))
            .chain(self.levels.iter_mut().chain(&mut self.ceiling).map(|line| &mut line.name))
            .chain(self.span.iter_mut().map(|(name, _)| name))
    }

    /// The lowest and highest values of the panel.
    fn range(&self) -> (f64, f64) {
        let values = self.lines().flat_map(|line| &line.points).map(|point| point.1);
        let (low, high) = extent(values.chain([0.0]));
        (low, if high > low { high } else { 1.0 })
    }

    /// The values that are written beside the panel, the most important first.
    fn ticks(&self) -> Vec<f64> {
        let ((low, high), ceiling) = (self.range(), self.ceiling.as_ref());
        let ceiling = ceiling.and_then(|line| line.points.first()).map(|point| point.1);
        let units = (1..=high as u32).take_while(|_| high <= MAX_RULED_UNITS).map(f64::from);
        [0.0].into_iter().chain(ceiling).chain([high.floor(), low.ceil()]).chain(units).collect()
    }

    pub(super) fn tick_width(&self, scene: &Scene) -> f64 {
        Font::TICK
            .widest(self.ticks().into_iter().map(|value| scene.format_value(value, Unit::Number)))
    }

    /// Draws the row below `top`, and returns where it ends.
    pub(super) fn draw(&self, scene: &mut Scene, layout: &RowLayout<'_>, top: f64) -> f64 {
        let RowLayout { x, left, right, is_animated, .. } = *layout;
        let top = self.draw_heading(scene, top, right) + 3.0;
        let lanes = Lanes::new(&self.marks, &x, scene.detail);
        let bracket = if self.span.is_some() { BRACKET_HEIGHT } else { 0.0 };
        let strip = Rect::new(left, top + bracket, right - left, lanes.height() + 2.0 * PADDING);
        let (gap, height) = if self.levels.is_empty() { (0.0, 0.0) } else { (6.0, layout.height) };
        let panel = Rect::new(left, strip.bottom + gap, right - left, height);
        let whole = Rect { top, bottom: panel.bottom, ..strip };
        let (low, high) = self.range();
        let y = |value: f64| panel.bottom - (value - low) / (high - low) * height;

        if !self.levels.is_empty() {
            self.draw_scale(scene, panel, &y);
        }
        scene.line([(left, y(0.0)), (right, y(0.0))], Pen::AXIS);
        self.draw_span(scene, layout, whole);
        let first = scene.primitives.len();
        let bottom = strip.top + lanes.arrivals_height() + 2.0 * PADDING;
        self.draw_closed(scene, &x, Rect { bottom, ..strip });
        if lanes.is_sparse() && !self.levels.is_empty() {
            for at in self.marks.iter().filter_map(|mark| x.within(mark.at)) {
                scene.line([(at, strip.bottom), (at, y(0.0))], Pen::GRID);
            }
        }
        self.draw_edges(scene, &x, Rect { top: strip.top, ..whole });
        if let Some(guide) = &self.guide {
            guide.draw(scene, (&x, &y), Pen::solid(guide.color.stroke(), 1.0), 0.0);
        }
        for (index, level) in self.levels.iter().enumerate().rev() {
            let (width, opacity) = if index == 0 { (2.0, 0.16) } else { (1.0, 0.3) };
            level.draw(scene, (&x, &y), Pen::solid(level.color.stroke(), width), opacity);
        }
        self.draw_others(scene, &x, strip.bottom + 1.0);
        lanes.draw(scene, strip.grown(0.0, -PADDING), &self.styles);
        if is_animated {
            scene.animate(first, whole.grown(0.0, 2.0), Motion::Reveal);
        }
        if let Some(ceiling) = &self.ceiling {
            ceiling.draw(scene, (&x, &y), Pen { width: 1.0, ..Pen::REFERENCE }, 0.0);
        }
        panel.bottom
    }

    fn draw_heading(&self, scene: &mut Scene, top: f64, right: f64) -> f64 {
        let middle = top + Font::HEADING.line_height() / 2.0;
        let room = (right - Font::NOTE.width(&self.total) - 16.0).max(right / 2.0);
        let title = Font::HEADING.shorten(&self.title, room);
        let indent = Font::HEADING.width(&title) + 10.0;
        scene.text(&title, (0.0, middle), TextAnchor::Start, Font::HEADING);
        if room - indent > 40.0 {
            let note = Font::NOTE.shorten(&self.note, room - indent);
            scene.text(&note, (indent, middle), TextAnchor::Start, Font::NOTE);
        }
        let total = Font::NOTE.shorten(&self.total, right - room - 8.0);
        scene.text(&total, (right, middle), TextAnchor::End, Font::NOTE);
        top + Font::HEADING.line_height()
    }

    /// Writes values to the left of `panel`, and the names of the lines to its right.
    fn draw_scale(&self, scene: &mut Scene, panel: Rect, y: &dyn Fn(f64) -> f64) {
        let (low, high) = self.range();
        if high - low <= MAX_RULED_UNITS {
            for at in (low.ceil() as i32..=high as i32).map(|unit| y(unit.into())) {
                scene.line([(panel.left, at), (panel.right, at)], Pen::GRID);
            }
        }
        let mut taken: Vec<f64> = Vec::new();
        for value in self.ticks() {
            if taken.iter().all(|other| (other - y(value)).abs() > Font::TICK.size) {
                let label = scene.format_value(value, Unit::Number);
                scene.text(&label, (panel.left - 6.0, y(value)), TextAnchor::End, Font::TICK);
                taken.push(y(value));
            }
        }
        let end = |line: &LevelLine| y(line.points.last().map_or(0.0, |point| point.1));
        let mut names: Vec<_> = self.lines().map(|line| (end(line), line)).collect();
        names.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (step, mut free) = (Font::NOTE.size + 2.0, f64::NEG_INFINITY);
        for (index, &(wanted, line)) in names.iter().enumerate() {
            let at =
                wanted.min(panel.bottom - 3.0 - step * (names.len() - 1 - index) as f64).max(free);
            let name = Font::NOTE.shorten(&line.name, scene.width - panel.right - 8.0);
            let font = Font::NOTE.inked(line.color.stroke());
            scene.text(&name, (panel.right + 8.0, at), TextAnchor::Start, font);
            free = at + step;
        }
    }

    /// Draws the span that slides. In an animation it first travels along, with a line for the
    /// present.
    fn draw_span(&self, scene: &mut Scene, layout: &RowLayout<'_>, area: Rect) {
        let RowLayout { x, is_animated, .. } = *layout;
        let span = self.span.as_ref().map(|(name, at)| (name, x.at(at.start), x.at(at.end)));
        if is_animated {
            let first = scene.primitives.len();
            scene.line(
                [(area.left, area.top), (area.left, area.bottom)],
                Pen::solid(Ink::TEXT, 1.0),
            );
            // A window that moves in steps changes its length, so a sliding bracket would
            // misrepresent it.
            if let Some((name, start, end)) = span.filter(|_| self.edges.1.is_empty()) {
                let before_start = (area.left - (end - start), area.left);
                bracket(scene, name, before_start, area.left - area.width(), area.top);
            }
            scene.animate(first, area, Motion::Slide);
        }
        if let Some((name, start, end)) = span.filter(|it| it.2 <= area.right) {
            let first = scene.primitives.len();
            bracket(scene, name, (start, end), area.left, area.top);
            if is_animated {
                scene.animate(first, area.grown(2.0, 0.0), Motion::Appear);
            }
        }
    }

    fn draw_closed(&self, scene: &mut Scene, x: &AxisScale<'_>, strip: Rect) {
        const OPACITY: f64 = 0.13;
        let ((name, stretches), ink) = (&self.closed, self.styles[2].color.ink());
        let mut joined: Vec<(f64, f64)> = Vec::new();
        for (left, right) in stretches.iter().filter_map(|it| x.clip(it.start, it.end)) {
            match joined.last_mut() {
                Some(last) if left - last.1 < 0.5 => last.1 = last.1.max(right),
                _ => joined.push((left, right)),
            }
        }
        joined.retain(|(left, right)| right - left > 0.2);
        if joined.len() as f64 > MAX_STRETCHES * scene.detail {
            return;
        }
        for (left, right) in joined {
            scene.rect(Rect { left, right, ..strip }, ink, OPACITY);
            scene.add_to_legend(name, Swatch::Fill(ink, OPACITY));
        }
    }

    fn draw_edges(&self, scene: &mut Scene, x: &AxisScale<'_>, area: Rect) {
        let (name, edges) = &self.edges;
        let edges: Vec<_> = edges.iter().filter_map(|&edge| x.within(edge)).collect();
        let pen = if edges.len() > 6 { Pen::AXIS } else { Pen::solid(Ink::MUTED, 1.0) };
        if edges.len() as f64 <= area.width() / MIN_EDGE_GAP {
            for at in edges {
                scene.line([(at, area.top), (at, area.bottom)], pen);
                scene.add_to_legend(name, Swatch::Vertical(pen));
            }
        }
    }

    fn draw_others(&self, scene: &mut Scene, x: &AxisScale<'_>, height: f64) {
        let ((name, times), ink) = (&self.others, Color::Backdrop.stroke());
        let pixels = Vec::from_iter(times.iter().filter_map(|&time| x.within(time)));
        // Dots that would touch are joined into a line.
        let reach = 4.0 / scene.detail;
        for run in pixels.chunk_by(|a, b| b - a < reach) {
            match *run {
                [first, .., last] if last - first > 3.0 => {
                    scene.line([(first, height), (last, height)], Pen::solid(ink, 3.0))
                }
                _ => scene.disc((run[0], height), 1.8, ink),
            }
            scene.add_to_legend(name, Swatch::Dot(ink));
        }
    }
}

/// A bracket from `start` to `end` with `name` on it. It is left open where it passes `leftmost`.
fn bracket(scene: &mut Scene, name: &str, (start, end): (f64, f64), leftmost: f64, top: f64) {
    let (middle, bottom) = (top + BRACKET_HEIGHT / 2.0, top + BRACKET_HEIGHT + PADDING);
    let (left, pen) = (start.max(leftmost), Pen::solid(Ink::MUTED, 1.0));
    let (center, half) = (left.midpoint(end), Font::TICK.width(name) / 2.0 + 3.0);
    let gap = if half + 4.0 < end - center { half } else { 0.0 };
    let corners = [(left, bottom), (left, middle), (center - gap, middle)];
    scene.line(&corners[usize::from(left > start)..], pen);
    scene.line([(center + gap, middle), (end, middle), (end, bottom)], pen);
    if gap > 0.0 {
        scene.text(name, (center, middle), TextAnchor::Middle, Font::TICK);
    }
}
