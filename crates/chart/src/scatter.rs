//! A scatter plot whose points are named where they lie.

use std::f64::consts::TAU;

use super::axis::{Axis, draw_heading};
use super::font::Font;
use super::palette::{Color, Ink};
use super::phrase::{AND_MORE, MISSING_POINTS, POINTS, UNNAMED_POINTS};
use super::scene::{Coord, Pen, Rect, Scene, TextAnchor, Tooltip};

const MAX_POINTS: usize = 200;
const MAX_NAMES: usize = 8;
const RADIUS: f64 = 5.0;
const TICKS: usize = 6;

#[derive(Clone, Debug, Default)]
pub struct Scatter {
    pub x: Axis,
    pub y: Axis,
    /// Points that coincide share a dot, with all their names beside it.
    pub points: Vec<NamedPoint>,
    /// Whether a faint line joins the points in order, as for stages or a frontier.
    pub joined: bool,
}

#[derive(Clone, Debug)]
pub struct NamedPoint {
    pub name: String,
    pub at: (f64, f64),
    pub color: Color,
}

impl NamedPoint {
    pub fn new(name: impl Into<String>, at: (f64, f64), color: Color) -> Self {
        Self { name: name.into(), at, color }
    }
}

/// The position of a dot in pixels, and the points that share it.
type Dot<'a> = (Coord, Vec<&'a NamedPoint>);

impl Scatter {
    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        let points = scene.capped(&self.points, MAX_POINTS, POINTS);
        let x = self.x.rounded_scale(points.iter().map(|point| point.at.0), TICKS);
        let y = self.y.rounded_scale(points.iter().map(|point| point.at.1), TICKS);
        let gutter =
            Font::TICK.widest(y.ticks(TICKS, &scene.words).iter().map(|(_, label)| label)) + 8.0;
        let top = draw_heading(scene, &y.title(&scene.words));
        let area = Rect::new(gutter, top, scene.width - gutter, scene.stretched(364.0, 90.0));
        let x = x.between(area.left + 12.0, area.right - 12.0);
        let y = y.between(area.bottom - 12.0, area.top + 12.0);
        y.draw_left(scene, area, TICKS, true);
        scene.line([(area.left, area.bottom), (area.right, area.bottom)], Pen::AXIS);

        let mut places: Vec<Dot> = Vec::new();
        let mut path = Vec::new();
        for point in points {
            let Some(at) = x.within(point.at.0).zip(y.within(point.at.1)) else { continue };
            path.push(at);
            match places.iter_mut().find(|(other, _)| distance(*other, at) < RADIUS) {
                Some((_, sharing)) => sharing.push(point),
                None => places.push((at, vec![point])),
            }
        }
        if path.len() < points.len() {
            scene.remark(MISSING_POINTS, &[&(points.len() - path.len())]);
        }
        let size = 2.0 * RADIUS + 2.0;
        let mut taken = Vec::from_iter(places.iter().map(|it| Rect::around(it.0, size, size)));
        if self.joined && path.len() <= 30 {
            taken.extend(path.windows(2).flat_map(|pair| along(pair[0], pair[1])));
        }
        if self.joined {
            scene.line(path, Pen::solid(Ink::AXIS, 1.25));
        }
        let unnamed = places.iter().filter(|dot| !draw_names(scene, dot, area, &mut taken));
        if let count @ 1.. = unnamed.count() {
            scene.remark(UNNAMED_POINTS, &[&count]);
        }
        for (at, sharing) in &places {
            scene.dot(*at, RADIUS, sharing[0].color.stroke());
            scene.tooltip(|| self.tooltip(*at, sharing));
        }
        let bottom = x.draw_below(scene, area.bottom, true);
        x.draw_title(scene, bottom)
    }

    fn tooltip(&self, at: Coord, sharing: &[&NamedPoint]) -> Tooltip {
        let entries = sharing.iter().map(|point| {
            let value = format!("{}, {}", self.x.describe(point.at.0), self.y.describe(point.at.1));
            (&point.name, point.color.ink(), value)
        });
        let label = format!("{}, {}", self.x.title, self.y.title);
        Tooltip::uniform(Rect::around(at, 24.0, 24.0), ["", &label], entries)
    }
}

/// Writes the names at the nearest free place around `at`, with a line to it if that is far.
/// Returns false if there is no free place.
fn draw_names(scene: &mut Scene, dot: &Dot, area: Rect, taken: &mut Vec<Rect>) -> bool {
    let (at, sharing, font) = (dot.0, &dot.1, Font::LABEL);
    let names = sharing.iter().filter(|point| !point.name.is_empty());
    let mut lines: Vec<_> =
        names.map(|point| font.shorten(&point.name, area.width().min(460.0) / 2.0)).collect();
    if lines.len() > MAX_NAMES {
        let more = lines.split_off(MAX_NAMES - 1).len();
        lines.push(scene.words.fill(AND_MORE, &[&more]));
    }
    if lines.is_empty() {
        return true;
    }
    let (width, height) = (font.widest(&lines) + 4.0, font.line_height() * lines.len() as f64);
    let around = |distance: f64| {
        [0, 8, 12, 4, 14, 2, 10, 6, 15, 1, 9, 7, 13, 3, 11, 5].map(|sixteenths| {
            let (sin, cos) = libm::sincos(TAU * f64::from(sixteenths) / 16.0);
            let near = (at.0 + cos * distance, at.1 + sin * distance);
            let side = |part: f64| (part * 10.0).round().clamp(-1.0, 1.0) / 2.0;
            let center = (near.0 + side(cos) * width, near.1 + side(sin) * height);
            (distance, near, Rect::around(center, width, height))
        })
    };
    let is_free = |&(_, near, place): &(f64, Coord, Rect)| {
        let is_label = |other: &&Rect| other.width() > 3.0 * RADIUS;
        let crosses = |step: Rect| taken.iter().filter(is_label).any(|other| other.overlaps(step));
        area.contains(place) && place.avoids(taken) && !along(at, near).any(crosses)
    };
    let distances = [9.0, 22.0, 36.0, 54.0, 76.0, 104.0];
    let Some((distance, near, place)) = distances.into_iter().flat_map(around).find(is_free) else {
        return false;
    };
    if distance > distances[0] {
        scene.line([at, near], Pen::solid(Ink::MUTED, 0.75));
        taken.extend(along(at, near));
    }
    scene.rect(place.grown(0.0, -1.0), Ink::BACKGROUND, 1.0);
    let (x, anchor) = match place.right <= at.0 {
        true => (place.right - 2.0, TextAnchor::End),
        false => (place.left + 2.0, TextAnchor::Start),
    };
    scene.lines(&lines, (x, place.top), anchor, font);
    taken.push(place);
    true
}

fn distance(from: Coord, to: Coord) -> f64 {
    libm::hypot(to.0 - from.0, to.1 - from.1)
}

/// Small boxes that cover the line between two points.
fn along(from: Coord, to: Coord) -> impl Iterator<Item = Rect> {
    let steps = (distance(from, to) / 6.0).ceil();
    (1..steps as u32).map(move |step| {
        let share = f64::from(step) / steps;
        Rect::around((from.0 + (to.0 - from.0) * share, from.1 + (to.1 - from.1) * share), 2.0, 2.0)
    })
}
