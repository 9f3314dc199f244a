//! The line of a limiter's level, such as its tokens. A line that changes too fast to draw becomes
//! a band.

use crate::axis::{AxisScale, extent};
use crate::palette::Color;
use crate::scene::{Coord, Pen, Scene};

/// How many pixels a drawn line may stray from its points.
const TOLERANCE: f64 = 0.25;
/// The most corners of a line, and the least width of a band's columns, at full detail.
const MAX_CORNERS: f64 = 1200.0;
const COLUMN_WIDTH: f64 = 2.0;

/// What maps times and values to pixels.
type Scales<'a> = (&'a AxisScale<'a>, &'a dyn Fn(f64) -> f64);

#[derive(Clone, Debug)]
pub struct LevelLine {
    pub name: String,
    pub color: Color,
    /// Times and values, sorted by time. Two points at the same time make a jump.
    pub points: Vec<(f64, f64)>,
}

impl LevelLine {
    /// Draws it with `pen`, and fills the area between it and zero unless `opacity` is zero.
    pub(super) fn draw(&self, scene: &mut Scene, (x, y): Scales, pen: Pen, opacity: f64) {
        let all = self.points.iter().filter_map(|&(time, value)| Some((x.within(time)?, y(value))));
        let line = simplify(&Vec::from_iter(all), TOLERANCE);
        let (Some(&(left, _)), Some(&(right, _))) = (line.first(), line.last()) else { return };
        let is_band = line.len() as f64 > MAX_CORNERS * scene.detail;
        let [top, bottom] =
            if is_band { envelope(&line, COLUMN_WIDTH / scene.detail) } else { [line, Vec::new()] };
        if opacity > 0.0 {
            let outline = [&top[..], &[(right, y(0.0)), (left, y(0.0))]].concat();
            scene.polygon(outline, self.color.ink(), opacity);
        }
        if is_band {
            let outline = top.iter().chain(bottom.iter().rev());
            scene.polygon(outline.copied().collect(), pen.ink, 0.7);
        } else {
            scene.line(top, pen);
        }
    }
}

/// The upper and the lower edge of a band that holds all of `line`, in columns of `width`.
fn envelope(line: &[Coord], width: f64) -> [Vec<Coord>; 2] {
    const HALF_THICKNESS: f64 = 0.75;
    let (mut top, mut bottom) = (Vec::new(), Vec::new());
    for column in line.chunk_by(|a, b| (a.0 / width).floor() == (b.0 / width).floor()) {
        let (least, most) = extent(column.iter().map(|point| point.1));
        let (first, last) = (column[0], column[column.len() - 1]);
        top.extend([(first.0, least - HALF_THICKNESS), (last.0, least - HALF_THICKNESS)]);
        bottom.extend([(first.0, most + HALF_THICKNESS), (last.0, most + HALF_THICKNESS)]);
    }
    [simplify(&top, 2.0 * TOLERANCE), simplify(&bottom, 2.0 * TOLERANCE)]
}

/// The Ramer-Douglas-Peucker algorithm: keeps the points that hold the line within `tolerance`.
fn simplify(points: &[Coord], tolerance: f64) -> Vec<Coord> {
    let mut kept = Vec::from_iter(points.first().copied());
    let mut pending = Vec::from_iter((points.len() > 1).then(|| (0, points.len() - 1)));
    while let Some((first, last)) = pending.pop() {
        let (start, end) = (points[first], points[last]);
        let (dx, dy) = (end.0 - start.0, end.1 - start.1);
        let distance = |index: usize| {
            let (px, py) = (points[index].0 - start.0, points[index].1 - start.1);
            let share = ((px * dx + py * dy) / (dx * dx + dy * dy).max(1e-12)).clamp(0.0, 1.0);
            (libm::hypot(px - share * dx, py - share * dy), index)
        };
        match (first + 1..last).map(distance).max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((most, index)) if most > tolerance => {
                pending.extend([(index, last), (first, index)])
            }
            _ => kept.push(end),
        }
    }
    kept
}
