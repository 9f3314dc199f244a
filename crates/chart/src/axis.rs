//! Axes: what they measure, and how values become pixels.

use jiff::ZonedDateTime;
use jiff::tz::Offset;

use super::font::Font;
use super::phrase::{CLOCK_AXIS, DATE, LOG_AXIS, PERCENTILE, TIME, Translations, ZONED_AXIS};
use super::scene::{Pen, Rect, Scene, TextAnchor};
use super::ticks::{self, AxisKind, AxisTick};
use rlsim_base::display::format_value;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;

/// Values beyond this are left out like NaN, so that no difference of two overflows.
const MAX_VALUE: f64 = 1e150;

/// The title and the kind of an axis, before the data gives it a scale.
#[derive(Clone, Debug)]
pub struct Axis {
    pub title: String,
    pub(super) kind: AxisKind,
    /// The zone of its clock times.
    utc_offset: Offset,
    range: Option<(f64, f64)>,
    /// Override where a horizontal axis begins and ends.
    pub(super) limits: [Option<f64>; 2],
}

impl Default for Axis {
    fn default() -> Self {
        Self::linear("", Unit::Number)
    }
}

impl Axis {
    fn new(title: impl Into<String>, kind: AxisKind) -> Self {
        Self { title: title.into(), kind, utc_offset: Offset::UTC, range: None, limits: [None; 2] }
    }

    /// Evenly spaced values. As a y axis it includes zero.
    pub fn linear(title: impl Into<String>, unit: Unit) -> Self {
        Self::new(title, AxisKind::Linear(unit))
    }

    /// Evenly spaced powers of ten. Values that are not positive are left out.
    pub fn log(title: impl Into<String>, unit: Unit) -> Self {
        Self::new(title, AxisKind::Log(unit))
    }

    /// Seconds from the start of the run. Given the Unix time of that start as `epoch`,
    /// ticks are clock times and dates in UTC.
    pub fn time(epoch: Option<Nanos>) -> Self {
        Self::new(TIME.english, AxisKind::Time { epoch })
    }

    /// Seconds from `start`, with ticks that are clock times and dates in its zone.
    pub fn clock(start: &ZonedDateTime) -> Self {
        let local = start.timestamp().as_nanosecond()
            + i128::from(start.offset().seconds()) * 1_000_000_000;
        Self { utc_offset: start.offset(), ..Self::time(Some(Nanos(local.max(0) as u64))) }
    }

    /// Quantiles from 0 to below 1, stretched so that p90, p99 and p99.9 are evenly spaced.
    pub fn percentile() -> Self {
        Self::new(PERCENTILE.english, AxisKind::Percentile)
    }

    /// Names, at the values 0, 1, 2 and so on.
    pub fn categories(
        title: impl Into<String>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self::new(title, AxisKind::Categories(names.into_iter().map(Into::into).collect()))
    }

    /// Sets the range. The horizontal axis of panels or strips shows exactly this range, which
    /// zooms in. Any other axis shows at least this range, so that no value is cut off.
    pub fn range(self, from: f64, to: f64) -> Self {
        Self { range: Some((from, to)), ..self }
    }

    pub fn is_time(&self) -> bool {
        matches!(self.kind, AxisKind::Time { .. })
    }

    pub(super) fn make_logarithmic(&mut self) {
        if let AxisKind::Linear(unit) = self.kind {
            self.kind = AxisKind::Log(unit);
        }
    }

    /// Maps `value` to the space in which the axis is linear, or to NaN if it has no place there.
    pub(super) fn transform(&self, value: f64) -> f64 {
        let linear = match self.kind {
            AxisKind::Log(_) => libm::log10(value),
            AxisKind::Percentile => -libm::log10(1.0 - value),
            _ => value,
        };
        if value.abs() <= MAX_VALUE && linear.is_finite() { linear } else { f64::NAN }
    }

    /// A value as it is shown on hover.
    pub(super) fn describe(&self, value: f64) -> String {
        match &self.kind {
            AxisKind::Linear(unit) | AxisKind::Log(unit) => format_value(value, *unit),
            AxisKind::Time { epoch: Some(at) } => ticks::clock(*at, value, "%-d %b %H:%M:%S%.f"),
            AxisKind::Time { epoch: None } => ticks::elapsed(value),
            AxisKind::Percentile => ticks::percentile(value),
            AxisKind::Categories(names) => {
                names.get(value.round() as usize).cloned().unwrap_or_default()
            }
        }
    }

    /// The scale that runs from end to end of `values`, or of the range if one was given.
    pub(super) fn exact_scale(&self, values: impl IntoIterator<Item = f64>) -> AxisScale<'_> {
        let whole = match (self.range, &self.kind) {
            (Some((from, to)), _) => self.covering([from, to]),
            (None, AxisKind::Categories(names)) => self.covering([-0.5, names.len() as f64 - 0.5]),
            (None, _) => self.covering(values),
        };
        if self.limits == [None, None] {
            return whole;
        }
        let from = self.limits[0].unwrap_or(whole.low);
        self.covering([from, self.limits[1].unwrap_or(whole.high).max(from)])
    }

    /// The scale that takes in `values`, the range and zero, and ends at round values.
    pub(super) fn rounded_scale(
        &self,
        values: impl Iterator<Item = f64>,
        ticks: usize,
    ) -> AxisScale<'_> {
        let range = self.range.into_iter().flat_map(|(from, to)| [from, to]);
        let mut scale = self.covering(values.chain(range).chain([0.0]));
        let AxisScale { low, high, .. } = scale;
        (scale.low, scale.high) = match self.kind {
            // No count lies below 1, but a bar of 1 needs some height.
            AxisKind::Log(Unit::Count) if (0.0..0.05).contains(&low) => {
                (-0.25, (high * 2.0).ceil().max(1.0) / 2.0)
            }
            AxisKind::Log(_) => ((low - 0.05).floor(), (high * 2.0).ceil() / 2.0),
            AxisKind::Linear(unit) => {
                // Rounding to half a tick step leaves less empty room than rounding to a whole one.
                let step = ticks::step(high - low, ticks, unit) / 2.0;
                ((low / step + 1e-9).floor() * step, (high / step - 1e-9).ceil() * step)
            }
            _ => (low, high),
        };
        scale
    }

    fn covering(&self, values: impl IntoIterator<Item = f64>) -> AxisScale<'_> {
        let (low, high) = match extent(values.into_iter().map(|value| self.transform(value))) {
            (low, high) if low > high => (0.0, 1.0),
            (low, high) if high - low <= (high.abs() * 1e-12).max(1e-12) => {
                let margin = (high.abs() * 0.1).max(1.0);
                (if low.abs() <= 1e-12 { 0.0 } else { low - margin }, high + margin)
            }
            ends => ends,
        };
        AxisScale { axis: self, low, high, from: 0.0, to: 1.0 }
    }
}

/// The least and the greatest of `values` that are not NaN.
pub(super) fn extent(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let widen = |(low, high): (f64, f64), value: f64| (low.min(value), high.max(value));
    values.into_iter().fold((f64::INFINITY, f64::NEG_INFINITY), widen)
}

/// Maps an axis to pixels. `low` and `high` are its ends after [`Axis::transform`], and
/// `low < high`.
#[derive(Clone, Copy, Debug)]
pub(super) struct AxisScale<'a> {
    pub axis: &'a Axis,
    pub low: f64,
    pub high: f64,
    from: f64,
    to: f64,
}

/// The area of a panel, with the scales that map values into it.
pub(super) struct Viewport<'a> {
    pub area: Rect,
    pub x: AxisScale<'a>,
    pub y: AxisScale<'a>,
}

impl AxisScale<'_> {
    pub fn between(self, from: f64, to: f64) -> Self {
        Self { from, to, ..self }
    }

    /// The pixel of `value`, which may lie beyond the ends, or be NaN.
    pub fn at(&self, value: f64) -> f64 {
        let share = (self.axis.transform(value) - self.low) / (self.high - self.low);
        self.from + share * (self.to - self.from)
    }

    /// The pixel of `value`, if it lies between the ends.
    pub fn within(&self, value: f64) -> Option<f64> {
        let (first, last) = extent([self.from, self.to]);
        Some(self.at(value)).filter(|pixel| (first - 0.01..=last + 0.01).contains(pixel))
    }

    /// Clips an interval to a horizontal scale, and returns the pixels of the visible part.
    pub fn clip(&self, from: f64, to: f64) -> Option<(f64, f64)> {
        let (left, right) = (self.at(from), self.at(to.min(MAX_VALUE)));
        let shows = left <= right && left < self.to && right >= self.from;
        shows.then(|| (left.max(self.from), right.min(self.to)))
    }

    /// About `count` ticks at most, each at its pixel.
    pub fn ticks(&self, count: usize, words: &Translations) -> Vec<AxisTick> {
        let ticks = self.axis.kind.ticks(self.low, self.high, count, words).into_iter();
        ticks.filter_map(|(value, label)| Some((self.within(value)?, label))).collect()
    }

    /// The title, with the date of a clock or a note that the scale is logarithmic.
    pub fn title(&self, words: &Translations) -> String {
        let title = &self.axis.title;
        match self.axis.kind {
            AxisKind::Time { epoch: Some(epoch) } if !title.is_empty() => {
                let date = ticks::clock(epoch, self.low, &words.fill(DATE, &[]));
                match self.axis.utc_offset {
                    Offset::UTC => words.fill(CLOCK_AXIS, &[title, &date]),
                    offset => words.fill(ZONED_AXIS, &[title, &date, &offset]),
                }
            }
            AxisKind::Log(_) if !title.is_empty() => words.fill(LOG_AXIS, &[title]),
            _ => title.clone(),
        }
    }

    /// Draws grid lines across `area`, with their labels to its left.
    pub fn draw_left(&self, scene: &mut Scene, area: Rect, count: usize, labelled: bool) {
        let mut last = f64::INFINITY;
        for (y, label) in self.ticks(count, &scene.words) {
            scene.line([(area.left, y), (area.right, y)], Pen::GRID);
            if labelled && last - y >= Font::TICK.size + 1.0 {
                scene.text(&label, (area.left - 6.0, y), TextAnchor::End, Font::TICK);
                last = y;
            }
        }
    }

    /// Draws as many ticks below `top` as have room for their labels; returns where those end.
    pub fn draw_below(&self, scene: &mut Scene, top: f64, labelled: bool) -> f64 {
        const OVERHANG: f64 = 4.0;
        let length = self.to - self.from;
        let (first, last) = (self.from - OVERHANG, self.to + OVERHANG);
        let place = |count: usize| {
            let ticks = self.ticks(count, &scene.words);
            let room = match self.axis.kind {
                AxisKind::Categories(_) => length / ticks.len() as f64 - 8.0,
                _ => length,
            };
            let label = |(x, label): AxisTick| {
                let lines = Font::TICK.wrap(&label, room.max(48.0), 3);
                let half = Font::TICK.widest(&lines) / 2.0;
                (x, x.min(last - half).max(first + half), half, lines)
            };
            ticks.into_iter().map(label).collect::<Vec<_>>()
        };
        let most = match &self.axis.kind {
            AxisKind::Categories(names) => names.len().min(40),
            _ => (length / 75.0).max(4.0) as usize,
        };
        let mut choices = (1..=most).rev().map(place);
        let ticks = choices.find(|ticks| {
            ticks.windows(2).all(|pair| pair[0].1 + pair[0].2 + 7.0 <= pair[1].1 - pair[1].2)
        });
        let mut bottom = top + 4.0;
        for (x, center, _, lines) in ticks.unwrap_or_default() {
            scene.line([(x, top), (x, top + 4.0)], Pen::AXIS);
            if labelled {
                let end = scene.lines(&lines, (center, top + 6.0), TextAnchor::Middle, Font::TICK);
                bottom = bottom.max(end);
            }
        }
        bottom
    }

    /// Writes the title of a horizontal scale below `top`; returns where it ends.
    pub fn draw_title(&self, scene: &mut Scene, top: f64) -> f64 {
        let lines = Font::NOTE.wrap(&self.title(&scene.words), self.to - self.from, 2);
        let at = (self.from.midpoint(self.to), top + 4.0);
        scene.lines(&lines, at, TextAnchor::Middle, Font::NOTE)
    }
}

/// Writes the title of a vertical axis above the plot, and returns where the plot may begin.
pub(super) fn draw_heading(scene: &mut Scene, title: &str) -> f64 {
    let lines = Font::NOTE.wrap(title, scene.width, 2);
    let gap = if lines.is_empty() { 0.0 } else { 8.0 };
    scene.lines(&lines, (0.0, 0.0), TextAnchor::Start, Font::NOTE) + gap
}
