//! The marks of a row. They pile up where they would overlap, and shrink as the piles grow.

use std::collections::BTreeMap;

use crate::axis::AxisScale;
use crate::font::Font;
use crate::palette::{Color, Ink};
use crate::scene::{Coord, Pen, Rect, Scene};
use rlsim_base::units::thousands;

/// The diameters that are tried, in pixels.
const SIZES: [f64; 4] = [11.0, 8.0, 5.5, 3.5];
/// More marks than this are drawn as small dots, which are calmer and take fewer bytes.
pub(super) const MAX_SHAPED_MARKS: usize = 100;
/// Up to this many marks get bold arrows, and lines down to the level.
const MAX_SPARSE_MARKS: usize = 40;
const MAX_PILE_HEIGHT: f64 = 36.0;
/// More marks than this would make the file too large, and are drawn as columns.
const MAX_MARKS: f64 = 600.0;
const COLUMN_WIDTH: f64 = 3.0;
/// The height that arrows cross between arrivals and departures.
const ARROW_HEIGHT: f64 = 20.0;

#[derive(Clone, Debug)]
pub struct MarkStyle {
    pub name: String,
    pub color: Color,
}

/// One event, such as a request.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    pub at: f64,
    /// When the event leaves, if it does. An event that leaves at once is drawn as a dot, one that
    /// waits as a ring with an arrow to a dot, and one that never leaves as a cross.
    pub leaves: Option<f64>,
}

impl Mark {
    pub fn waits(&self) -> bool {
        self.leaves > Some(self.at)
    }
}

#[derive(Clone, Copy, Debug)]
enum MarkShape {
    Dot,
    Ring,
    Cross,
}

/// One horizontal line of marks. Each mark has its x in pixels and its shape.
struct Lane {
    marks: Vec<(f64, MarkShape)>,
    /// The diameter and each mark's place, or `None` if there are too many to draw singly.
    piles: Option<(f64, Vec<usize>)>,
}

impl Lane {
    fn new(mut marks: Vec<(f64, MarkShape)>, max_size: f64, detail: f64) -> Self {
        marks.sort_by(|a, b| a.0.total_cmp(&b.0));
        let are_few = marks.len() as f64 <= (MAX_MARKS * detail).max(MAX_SHAPED_MARKS as f64);
        let mut sizes = SIZES.into_iter().filter(|&size| are_few && size <= max_size);
        let piles = sizes.find_map(|size| Some((size, pile_up(&marks, size)?)));
        Self { marks, piles }
    }

    fn size(&self) -> f64 {
        self.piles.as_ref().map_or(COLUMN_WIDTH, |piles| piles.0)
    }

    fn height(&self) -> f64 {
        match &self.piles {
            Some((size, places)) => size * places.iter().max().map_or(1, |it| it + 1) as f64,
            None => MAX_PILE_HEIGHT,
        }
    }

    /// Draws the piles from `base`, upward if `direction` is -1 and downward if it is 1.
    fn draw(&self, scene: &mut Scene, base: f64, direction: f64, inks: [Ink; 3], is_shaped: bool) {
        let Some((size, places)) = &self.piles else {
            return self.draw_columns(scene, base, direction, inks);
        };
        for (&(x, shape), &place) in self.marks.iter().zip(places) {
            let (at, radius) = ((x, base + direction * size * (place as f64 + 0.5)), size * 0.44);
            let draw = match shape {
                MarkShape::Ring if is_shaped => Scene::ring,
                MarkShape::Cross if is_shaped => Scene::cross,
                _ => Scene::disc,
            };
            draw(scene, at, radius, inks[shape as usize]);
        }
    }

    /// Draws a column for every few pixels, and writes the count of the tallest beside them.
    fn draw_columns(&self, scene: &mut Scene, base: f64, direction: f64, inks: [Ink; 3]) {
        let width = COLUMN_WIDTH / scene.detail.max(0.3);
        let mut columns = BTreeMap::<i64, [u64; 3]>::new();
        for &(x, shape) in &self.marks {
            columns.entry((x / width).round() as i64).or_default()[shape as usize] += 1;
        }
        let totals = columns.values().map(|counts| counts.iter().sum::<u64>());
        let Some(tallest) = totals.max() else { return };
        for (&column, counts) in &columns {
            let mut from = base;
            for (&count, ink) in counts.iter().zip(inks).filter(|(count, _)| **count > 0) {
                let height = (MAX_PILE_HEIGHT * count as f64 / tallest as f64).max(1.0);
                let middle = (column as f64 * width, from + direction * height / 2.0);
                scene.rect(Rect::around(middle, width - 0.6, height), ink, 1.0);
                from += direction * height;
            }
        }
        let label = format!("×{}", thousands(tallest));
        let x = self.marks[self.marks.len() - 1].0 + width + Font::TICK.width(&label) / 2.0 + 2.0;
        scene.patch(&label, (x, base + direction * (MAX_PILE_HEIGHT - 6.0)), Font::TICK);
    }
}

/// The lowest free place for each of the sorted `marks`, unless a pile grows too high.
fn pile_up(marks: &[(f64, MarkShape)], size: f64) -> Option<Vec<usize>> {
    // A few marks keep their size, even if their pile is then taller.
    let height = MAX_PILE_HEIGHT * if marks.len() <= MAX_SPARSE_MARKS { 1.6 } else { 1.0 };
    let mut last = vec![f64::NEG_INFINITY; (height / size) as usize];
    let place = |&(x, _): &(f64, MarkShape)| {
        let place = last.iter().position(|other| x - other >= size * 0.9)?;
        last[place] = x;
        Some(place)
    };
    marks.iter().map(place).collect()
}

/// The marks of a row, laid out. If any waits, departures get a lane below that of the arrivals.
pub(super) struct Lanes {
    arrivals: Lane,
    departures: Option<Lane>,
    /// The pixels at which each waiting mark arrives and leaves.
    waits: Vec<(f64, f64)>,
    /// Whether rings and crosses are drawn as such, and not as dots.
    is_shaped: bool,
}

impl Lanes {
    pub fn new(marks: &[Mark], x: &AxisScale<'_>, detail: f64) -> Self {
        let has_waits = marks.iter().any(Mark::waits);
        let (mut arrivals, mut departures, mut waits) = (Vec::new(), Vec::new(), Vec::new());
        for mark in marks {
            let Some(at) = x.within(mark.at) else { continue };
            match mark.leaves {
                None => arrivals.push((at, MarkShape::Cross)),
                Some(leaves) if leaves > mark.at => {
                    arrivals.push((at, MarkShape::Ring));
                    departures.extend(x.within(leaves).map(|it| (it, MarkShape::Dot)));
                    waits.push((at, x.at(leaves)));
                }
                Some(_) if has_waits => departures.push((at, MarkShape::Dot)),
                Some(_) => arrivals.push((at, MarkShape::Dot)),
            }
        }
        let max_size = if marks.len() > MAX_SHAPED_MARKS { SIZES[2] } else { SIZES[0] };
        let arrivals = Lane::new(arrivals, max_size, detail);
        let max_size = arrivals.size().max(SIZES[2]);
        let departures = has_waits.then(|| Lane::new(departures, max_size, detail));
        Self { arrivals, departures, waits, is_shaped: marks.len() <= MAX_SHAPED_MARKS }
    }

    pub fn arrivals_height(&self) -> f64 {
        self.arrivals.height()
    }

    pub fn height(&self) -> f64 {
        self.arrivals.height()
            + self.departures.as_ref().map_or(0.0, |it| ARROW_HEIGHT + it.height())
    }

    /// Whether the marks are few enough for a line from each down to the level.
    pub fn is_sparse(&self) -> bool {
        self.arrivals.size() >= SIZES[1] && self.arrivals.marks.len() <= MAX_SPARSE_MARKS
    }

    /// Draws them into `area`. `styles` are those of dots, rings and crosses.
    pub fn draw(&self, scene: &mut Scene, area: Rect, styles: &[MarkStyle; 3]) {
        let inks = styles.each_ref().map(|style| style.color.ink());
        let base = area.top + self.arrivals.height();
        if let Some(departures) = &self.departures {
            let ink = inks[MarkShape::Ring as usize];
            // Many lines that run off the chart would only be a smear.
            let is_sparse = self.is_sparse();
            let waits =
                Vec::from_iter(self.waits.iter().filter(|it| is_sparse || it.1 <= area.right));
            let every = (waits.len() as f64 / (150.0 * scene.detail)).ceil().max(1.0);
            let end = base + ARROW_HEIGHT + if is_sparse { departures.size() / 2.0 } else { 0.0 };
            for &(from, to) in waits.into_iter().step_by(every as usize) {
                arrow(scene, (from, base), (to, end), area.right, ink, is_sparse);
            }
            departures.draw(scene, base + ARROW_HEIGHT, 1.0, inks, self.is_shaped);
        }
        self.arrivals.draw(scene, base, -1.0, inks, self.is_shaped);
    }
}

/// A line from `start` towards `end` that stops at `right`. A bold one has a head, just short of
/// the mark at its end.
fn arrow(scene: &mut Scene, start: Coord, end: Coord, right: f64, ink: Ink, is_bold: bool) {
    let (dx, dy) = (end.0 - start.0, end.1 - start.1);
    let length = libm::hypot(dx, dy);
    let along = |distance: f64, aside: f64| {
        let (across, down) = (dx * distance - dy * aside, dy * distance + dx * aside);
        (start.0 + across / length, start.1 + down / length)
    };
    let pen = Pen::solid(ink, if is_bold { 1.5 } else { 0.5 });
    if end.0 > right {
        scene.line([start, along(length * (right - start.0) / dx, 0.0)], pen);
    } else if is_bold {
        let (tip, neck) = (length - 6.0, length - 13.0);
        scene.line([start, along(neck, 0.0)], pen);
        scene.polygon(vec![along(tip, 0.0), along(neck, 3.2), along(neck, -3.2)], ink, 1.0);
    } else {
        scene.line([start, end], pen);
    }
}
