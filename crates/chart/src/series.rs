//! A series of values, and its outline in pixels.

use itertools::Itertools;

use super::axis::{AxisScale, Viewport};
use super::font::Font;
use super::palette::Color;
use super::scene::{Coord, Pen, Rect, Scene, Swatch, TextAnchor};

/// How a series is drawn. In all but `Line` and `Dots`, a value holds from its x to the next,
/// and the last for as long as the one before; on an axis of categories it is centred instead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Style {
    #[default]
    Line,
    /// The same, with a dot at each point.
    Dots,
    Steps,
    /// Dashed steps, for a reference value that changes.
    Dashed,
    /// Steps, tinted down to zero.
    Area,
    /// A solid area on top of the panel's earlier stacked series, which has the same xs.
    Stacked,
    /// A solid bar for each step, with its value written above where there is room.
    Columns,
}

impl Style {
    /// Whether a value holds until the next x.
    fn is_stepped(self) -> bool {
        !matches!(self, Self::Line | Self::Dots)
    }

    fn is_filled(self) -> bool {
        matches!(self, Self::Area | Self::Stacked | Self::Columns)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Series {
    /// The name in the legend. A series without a name is not listed there.
    pub name: String,
    pub color: Color,
    pub style: Style,
    /// Any number of `(x, y)`. A y that is NaN leaves a gap.
    pub points: Vec<(f64, f64)>,
    /// `(x, low, high)`: a confidence band behind it.
    pub band: Vec<(f64, f64, f64)>,
}

impl Series {
    pub fn new(
        name: impl Into<String>,
        color: Color,
        style: Style,
        points: impl IntoIterator<Item = (f64, f64)>,
    ) -> Self {
        Self { name: name.into(), color, style, points: Vec::from_iter(points), band: Vec::new() }
    }

    /// Whether it has the same points and gaps as `other`.
    pub fn coincides_with(&self, other: &Self) -> bool {
        let known = |&(x, y): &Coord| (x, Some(y).filter(|y| !y.is_nan()));
        self.points.iter().map(known).eq(other.points.iter().map(known))
    }
}

/// A series that is ready to draw: sorted by x, and raised to its place in the stack.
pub(super) struct PreparedSeries<'a> {
    pub series: &'a Series,
    pub points: Vec<Coord>,
    /// The points as they are drawn, and one more where the last step ends.
    tops: Vec<Coord>,
    /// The lower and upper edge of the band.
    band: [Vec<Coord>; 2],
}

impl<'a> PreparedSeries<'a> {
    /// Prepares the series of one panel. Steps are `centred` on an axis of categories.
    pub fn all(series: &'a [Series], centred: bool) -> Vec<Self> {
        let mut traces: Vec<Self> = Vec::new();
        for series in series {
            let points = in_order(series.points.iter().copied());
            let mut tops = points.clone();
            if series.style == Style::Stacked {
                let under = traces.iter().rfind(|trace| trace.series.style == Style::Stacked);
                for (index, (_, y)) in tops.iter_mut().enumerate() {
                    let floor = under.and_then(|under| under.tops.get(index));
                    *y = y.max(0.0) + floor.map_or(0.0, |&(_, floor)| floor.max(0.0));
                }
            }
            let lows = in_order(series.band.iter().map(|&(x, low, _)| (x, low)));
            let mut band = [lows, in_order(series.band.iter().map(|&(x, _, high)| (x, high)))];
            if series.style.is_stepped() {
                band.iter_mut().chain([&mut tops]).for_each(|run| close(run, centred));
            }
            traces.push(Self { series, points, tops, band });
        }
        traces
    }

    pub fn xs(&self) -> impl Iterator<Item = f64> {
        self.tops.iter().map(|&(x, _)| x)
    }

    /// The y values in the visible range of `x`.
    pub fn ys(&self, x: AxisScale) -> impl Iterator<Item = f64> {
        let runs = [&self.tops, &self.band[0], &self.band[1]];
        runs.into_iter().flat_map(move |run| self.corners(run, &x)).map(|(_, y)| y)
    }

    pub fn value_at(&self, x: f64) -> Option<f64> {
        let &(found, y) =
            self.points[..self.points.partition_point(|point| point.0 <= x)].last()?;
        let is_held =
            self.series.style.is_stepped() && self.tops.last().is_some_and(|end| x < end.0);
        Some(y).filter(|y| y.is_finite() && (found == x || is_held))
    }

    pub fn swatch(&self) -> Swatch {
        match self.series.style {
            style if style.is_filled() => Swatch::Fill(self.series.color.ink(), 1.0),
            _ => Swatch::Line(self.pen(2.0)),
        }
    }

    /// Draws about `max` points at most, and returns the boxes that they cover. Above the pixel of
    /// `ceiling`, an area gets the colour for excess, which the legend lists under the given name.
    pub fn draw(
        &self,
        scene: &mut Scene,
        Viewport { area, x, y }: &Viewport,
        max: usize,
        ceiling: Option<(f64, &str)>,
    ) -> Vec<Rect> {
        let Series { style, color, .. } = *self.series;
        let column_width = (area.width() * 4.0 / max as f64).max(1.0);
        let outline = |run: &[Coord]| {
            let place = |(x, value)| (x, y.within(value).unwrap_or(f64::NAN));
            decimated(self.corners(run, x).into_iter().map(place).collect(), column_width)
        };
        let [lows, highs] = self.band.each_ref().map(|edge| outline(edge).concat());
        if !lows.is_empty() && !highs.is_empty() {
            let ring = highs.iter().chain(lows.iter().rev()).copied().collect();
            scene.polygon(ring, color.ink(), 0.2);
        }
        let floor = y.within(0.0).unwrap_or(area.bottom);
        let mut pieces = outline(&self.tops);
        let corners = pieces.iter().map(Vec::len).sum::<usize>();
        let is_dense = corners as f64 > area.width() / 2.0;
        if style == Style::Columns && !is_dense && corners * 2 <= max {
            // All bars share one outline, which drops to the floor between them.
            let bars = self.bars(x, y).flat_map(|(left, right, top, _)| {
                let gap = ((right - left) * 0.08).min(8.0);
                let (left, right) = (left + gap, (right - gap).max(left + gap + 0.75));
                [(left, floor), (left, top), (right, top), (right, floor)]
            });
            pieces = vec![bars.collect()];
        }
        let (is_filled, is_solid) =
            (style.is_filled(), matches!(style, Style::Stacked | Style::Columns));
        let mut covered: Vec<_> = boxes(&highs, None).chain(boxes(&lows, None)).collect();
        for piece in pieces {
            let (Some(&first), Some(&last)) = (piece.first(), piece.last()) else { continue };
            covered.extend(boxes(&piece, is_filled.then_some(floor)));
            if is_filled {
                let ring = piece.iter().copied().chain([(last.0, floor), (first.0, floor)]);
                let tint = if color == Color::Backdrop { 0.45 } else { 0.2 };
                scene.polygon(ring.collect(), color.ink(), if is_solid { 1.0 } else { tint });
            }
            let is_flagged = is_filled && color == Color::Primary;
            if let Some((level, name)) = ceiling.filter(|_| is_flagged)
                && let Some(ring) = excess(&piece, level)
            {
                let ink = Color::Excess.ink();
                scene.polygon(ring, ink, 1.0);
                scene.add_to_legend(name, Swatch::Fill(ink, 1.0));
            }
            if !is_solid && piece.len() == 1 {
                scene.dot(first, 2.0, color.stroke());
            } else if !is_solid {
                let width = if is_dense || is_filled && corners > 60 { 1.5 } else { 2.0 };
                scene.line(piece, self.pen(width));
            }
        }
        if style == Style::Dots && corners as f64 <= (area.width() / 9.0).min(max as f64 / 12.0) {
            let dots = self.tops.iter().filter_map(|&(a, b)| Some((x.within(a)?, y.within(b)?)));
            dots.for_each(|at| scene.dot(at, 3.0, color.stroke()));
        }

        covered
    }

    /// Writes each column's value above the column, unless that overlaps a box in `taken`. Adds the
    /// box of each value to `taken`.
    pub fn write_values(&self, scene: &mut Scene, view: &Viewport, taken: &mut Vec<Rect>) {
        for (left, right, top, value) in self.bars(&view.x, &view.y) {
            let text = scene.words.translate(&view.y.axis.describe(value));
            let width = Font::LABEL.width(&text);
            let place = Rect::around(((left + right) / 2.0, top - 8.0), width, 14.0);
            if width <= right - left && place.avoids(taken) {
                scene.text(&text, place.center(), TextAnchor::Middle, Font::LABEL);
                taken.push(place);
            }
        }
    }

    fn pen(&self, width: f64) -> Pen {
        let dashed = self.series.style == Style::Dashed;
        Pen { ink: self.series.color.stroke(), width, dashed }
    }

    /// The corners of the line through `run` that lie along `x`, as (pixel, value).
    fn corners(&self, run: &[Coord], x: &AxisScale) -> Vec<Coord> {
        if let [(only, value)] = *run {
            return Vec::from_iter(x.within(only).map(|pixel| (pixel, value)));
        }
        let mut corners = Vec::new();
        for &[(from, start), (to, end)] in run.array_windows() {
            let Some((left, right)) = x.clip(from, to) else { continue };
            let (from, to) = (x.at(from), x.at(to));
            let between = |pixel: f64| start + (end - start) * (pixel - from) / (to - from);
            corners.extend(match self.series.style.is_stepped() {
                true if left == right && from < left => continue,
                true => [(left, start), (right, start)],
                false => [
                    (left, if left == from { start } else { between(left) }),
                    (right, if right == to { end } else { between(right) }),
                ],
            });
        }
        corners.dedup();
        corners
    }

    /// The left, the right and the top of each visible step in pixels, and its value.
    fn bars(&self, x: &AxisScale, y: &AxisScale) -> impl Iterator<Item = (f64, f64, f64, f64)> {
        self.tops.array_windows().filter_map(|&[(from, value), (to, _)]| {
            let (left, right) = x.clip(from, to)?;
            Some((left, right, y.within(value)?, value))
        })
    }
}

/// The outline of what lies between `line` and the level `ceiling` below it, if anything does.
fn excess(line: &[Coord], ceiling: f64) -> Option<Vec<Coord>> {
    let mut ring = Vec::new();
    for &[from, to] in line.array_windows().filter(|[a, b]| a.1.min(b.1) < ceiling - 0.01) {
        let crossing = (from.0 + (to.0 - from.0) * (ceiling - from.1) / (to.1 - from.1), ceiling);
        ring.extend([from, to].map(|end| if end.1 > ceiling { crossing } else { end }));
    }
    ring.dedup();
    let (first, last) = (ring.first()?.0, ring.last()?.0);
    ring.extend([(last, ceiling), (first, ceiling)]);
    Some(ring)
}

fn in_order(points: impl Iterator<Item = Coord>) -> Vec<Coord> {
    points.filter(|(x, _)| x.is_finite()).sorted_by(|a, b| a.0.total_cmp(&b.0)).collect()
}

/// Adds a point to `run` that marks where its last step ends.
fn close(run: &mut Vec<Coord>, centred: bool) {
    if centred {
        run.iter_mut().for_each(|(x, _)| *x -= 0.5);
    }
    match run[..] {
        [.., (_, y)] if y.is_nan() => {}
        [.., (before, _), (x, _)] if !centred => run.push((x + (x - before), f64::NAN)),
        [.., (x, _)] => run.push((x + 1.0, f64::NAN)),
        [] => {}
    }
}

/// Splits a line at its gaps and thins it out. Each column of `column_width` pixels keeps its
/// highest and lowest point, so no spike or dip is lost.
fn decimated(corners: Vec<Coord>, column_width: f64) -> Vec<Vec<Coord>> {
    let column = |point: &Coord| (point.0 / column_width).floor();
    let mut pieces: Vec<Vec<Coord>> = vec![Vec::new()];
    for group in corners.chunk_by(|a, b| column(a) == column(b)) {
        let known = || group.iter().enumerate().filter(|(_, point)| point.1.is_finite());
        let by_y = |a: &(usize, &Coord), b: &(usize, &Coord)| a.1.1.total_cmp(&b.1.1);
        let kept = match (known().min_by(by_y), known().max_by(by_y)) {
            (Some((a, _)), Some((b, _))) if group.len() > 2 => {
                // Keeping the first and last points too preserves flat stretches and gaps.
                let last = known().next_back().map_or(b, |(index, _)| index);
                let first = known().next().map_or(a, |(index, _)| index);
                &[first, a.min(b), a.max(b), last, group.len() - 1].map(|index| group[index])[..]
            }
            _ => group,
        };
        for &point in kept {
            let piece = pieces.last_mut().expect("there is always a piece");
            match piece[..] {
                [] if !point.1.is_finite() => {}
                _ if !point.1.is_finite() => pieces.push(Vec::new()),
                [.., last] if last == point => {}
                [.., a, ref mut b] if a.1 == b.1 && b.1 == point.1 => *b = point,
                _ => piece.push(point),
            }
        }
    }
    pieces
}

/// A box around each segment of a line, reaching to `floor` if the line is filled.
fn boxes(line: &[Coord], floor: Option<f64>) -> impl Iterator<Item = Rect> {
    line.windows(2).map(move |pair| {
        let (top, bottom) = super::axis::extent([pair[0].1, pair[1].1].into_iter().chain(floor));
        Rect { left: pair[0].0, top, right: pair[1].0, bottom }.grown(1.0, 1.0)
    })
}
