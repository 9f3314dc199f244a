//! Horizontal bars, plain or stacked.

use itertools::Itertools;

use super::annotation::Reference;
use super::axis::{Axis, extent};
use super::font::Font;
use super::palette::{Color, Ink};
use super::phrase::{BAR_PARTS, PANELS, ROWS};
use super::rows::Rows;
use super::scene::{Pen, Rect, Scene, Swatch, TextAnchor, Tooltip};
use rlsim_base::display::format_value;
use rlsim_base::table::Unit;

const MAX_ROWS: usize = 60;
const MAX_PANELS: usize = 16;
const MAX_PARTS: usize = 12;
const MIN_PANEL_WIDTH: f64 = 140.0;
const PANEL_GAP: f64 = 22.0;
const GROUP_HEIGHT: f64 = 24.0;

#[derive(Clone, Debug, Default)]
pub struct Bars {
    pub rows: Vec<String>,
    /// The group of each row, or empty for no groups. A heading is written wherever the group
    /// changes.
    pub groups: Vec<String>,
    pub panels: Vec<BarPanel>,
}

/// One measure of all rows, above an axis that shows its scale.
#[derive(Clone, Debug)]
pub struct BarPanel {
    pub title: String,
    pub unit: Unit,
    /// One for plain bars; more are stacked from left to right.
    pub parts: Vec<BarPart>,
    pub reference: Option<Reference>,
    /// Each row's error bar as `(low, high)`, with NaN for none. It may be empty.
    pub intervals: Vec<(f64, f64)>,
    /// The text after each bar. If this is empty, the bar's total is written.
    pub labels: Vec<String>,
}

/// One coloured segment of each bar.
#[derive(Clone, Debug)]
pub struct BarPart {
    /// The name in the legend. A part without a name is not listed there.
    pub name: String,
    pub color: Color,
    /// A value for each row; NaN where there is none.
    pub values: Vec<f64>,
}

impl BarPart {
    pub fn new(name: &str, color: Color, values: impl IntoIterator<Item = f64>) -> Self {
        Self { name: name.into(), color, values: Vec::from_iter(values) }
    }

    fn value(&self, row: usize) -> Option<f64> {
        self.values.get(row).copied().filter(|value| value.is_finite())
    }
}

impl BarPanel {
    pub fn new(
        title: impl Into<String>,
        unit: Unit,
        color: Color,
        values: impl IntoIterator<Item = f64>,
    ) -> Self {
        Self::stacked(&title.into(), unit, [BarPart::new("", color, values)])
    }

    /// Stacked bars. The legend leaves out the parts that are zero in every row.
    pub fn stacked(title: &str, unit: Unit, parts: impl IntoIterator<Item = BarPart>) -> Self {
        let (title, parts) = (title.into(), Vec::from_iter(parts));
        let (intervals, labels) = Default::default();
        Self { title, unit, parts, reference: None, intervals, labels }
    }

    fn is_stacked(&self) -> bool {
        self.parts.len() > 1
    }

    /// Where each part of a row's bar begins and ends.
    fn segments(&self, row: usize) -> impl Iterator<Item = (&BarPart, f64, f64)> {
        let mut end = 0.0;
        self.parts.iter().take(MAX_PARTS).filter_map(move |part| {
            let value = part.value(row).filter(|&value| value >= 0.0 || !self.is_stacked())?;
            let start = end;
            end += value;
            Some((part, start, end))
        })
    }

    /// The values that the scale must include for `row`.
    fn reach(&self, row: usize) -> impl Iterator<Item = f64> {
        let interval = self.intervals.get(row).into_iter().flat_map(|&(low, high)| [low, high]);
        self.segments(row).map(|(_, _, end)| end).chain(interval).chain([0.0])
    }

    fn label(&self, scene: &Scene, row: usize) -> String {
        let total = self.segments(row).last().map_or(f64::NAN, |(_, _, end)| end);
        let is_whole = self.is_stacked() && self.unit == Unit::Share && (total - 1.0).abs() < 1e-6;
        let usual = || if is_whole { String::new() } else { scene.format_value(total, self.unit) };
        self.labels.get(row).cloned().unwrap_or_else(usual)
    }

    /// Whether its bars can be compared with those of `other`, and so must have the same scale.
    fn shares_scale_with(&self, other: &Self) -> bool {
        let have_references = self.reference.is_some() && other.reference.is_some();
        std::ptr::eq(self, other)
            || self.unit == other.unit && (self.unit == Unit::Share || have_references)
    }

    /// Draws a bar in each of `lanes`, which all have the panel's width, and returns where the
    /// axis below them ends. The label of the reference line goes above `top`.
    fn draw(&self, scene: &mut Scene, chart: &Bars, top: f64, lanes: &[Rect]) -> f64 {
        let (first, last) = (lanes[0], lanes[lanes.len() - 1]);
        let labels_of = |panel: &Self| {
            let label = |row| Font::LABEL.shorten(&panel.label(scene, row), first.width() / 2.0);
            Vec::from_iter((0..lanes.len()).map(label))
        };
        let peers = || chart.panels.iter().take(MAX_PANELS).filter(|it| self.shares_scale_with(it));
        let values = peers().flat_map(|panel| {
            let reference = panel.reference.as_ref().map(|reference| reference.value);
            (0..lanes.len()).flat_map(|row| panel.reach(row)).chain(reference)
        });
        let (axis, labels) = (Axis::linear("", self.unit), labels_of(self));
        let right = first.right - Font::LABEL.widest(peers().flat_map(labels_of)) - 6.0;
        let x = axis.exact_scale(values).between(first.left, right);
        let line = self.reference.as_ref().and_then(|reference| x.within(reference.value));
        let ceiling = line.zip(self.reference.as_ref().and_then(|it| it.excess.as_ref()));
        let zero = x.within(0.0).unwrap_or(first.left);

        for (row, lane) in lanes.iter().enumerate() {
            for (part, start, end) in self.segments(row).filter(|(_, start, end)| start != end) {
                let (Some(from), Some(to)) = (x.within(start), x.within(end)) else { continue };
                let ink = part.color.ink();
                let (left, right) = extent([from, to]);
                let gap = (lane.bottom - lane.top) / 7.0;
                let bar = Rect { left, right: right.max(left + 1.0), ..lane.grown(0.0, -gap) };
                scene.rect(bar, ink, 1.0);
                let is_flagged = part.color == Color::Primary;
                if let Some((line, name)) = ceiling.filter(|it| is_flagged && to > it.0) {
                    scene.rect(Rect { left: line.max(left), ..bar }, Color::Excess.ink(), 1.0);
                    scene.add_to_legend(name, Swatch::Fill(Color::Excess.ink(), 1.0));
                }
                let (text, font) = (scene.format_value(end - start, self.unit), Font::TICK.on(ink));
                if self.is_stacked()
                    && labels[row].split(' ').all(|word| word != text)
                    && text != labels[row]
                    && scene.detail >= 1.0
                    && font.width(&text) + 8.0 < bar.width()
                {
                    scene.text(&text, bar.center(), TextAnchor::Middle, font);
                }
            }
            scene.line([(zero, lane.top), (zero, lane.bottom)], Pen::AXIS);
            if let Some((low, high)) = self.intervals.get(row).and_then(|it| x.clip(it.0, it.1)) {
                let y = lane.center().1;
                let cap = |x| [(x, y), (x, y - 3.5), (x, y + 3.5), (x, y)];
                scene.line([cap(low), cap(high)].concat(), Pen::solid(Ink::TEXT, 1.25));
            }
            scene.tooltip(|| self.tooltip(row, *lane, &chart.rows[row]));
        }
        scene.line([(first.left, last.bottom), (right, last.bottom)], Pen::AXIS);
        let bottom = x.draw_below(scene, last.bottom, true);
        if let Some((at, reference)) = line.zip(self.reference.as_ref()) {
            scene.line([(at, first.top), (at, last.bottom)], Pen::REFERENCE);
            let label = Font::TICK.shorten(&reference.label, first.width());
            let half = Font::TICK.width(&label) / 2.0;
            let middle = at.min(first.right - half).max(first.left + half);
            scene.text(&label, (middle, top - 8.0), TextAnchor::Middle, Font::TICK);
        }
        for (row, label) in labels.iter().enumerate().filter(|(_, label)| !label.is_empty()) {
            let end = self.reach(row).filter_map(|value| x.within(value)).fold(zero, f64::max);
            let in_the_way =
                line.filter(|line| (end..end + Font::LABEL.width(label) + 9.0).contains(line));
            let at = (in_the_way.unwrap_or(end) + 6.0, lanes[row].center().1);
            scene.text(label, at, TextAnchor::Start, Font::LABEL);
        }
        bottom
    }

    fn tooltip<'a>(&'a self, row: usize, area: Rect, name: &str) -> Tooltip {
        let shown = |value| format_value(value, self.unit);
        let interval = self.intervals.get(row).filter(|it| it.0.is_finite());
        let interval = interval.map(|&(low, high)| format!(" ({} to {})", shown(low), shown(high)));
        let entry = |(part, start, end): (&'a BarPart, f64, f64)| {
            let value = shown(end - start) + interval.as_deref().unwrap_or_default();
            (&part.name, part.color.ink(), value)
        };
        Tooltip::uniform(area, [name, &self.title], self.segments(row).map(entry))
    }
}

/// Puts the parts that show in any of the first `rows` into the legend, in their order in a bar.
fn add_parts_to_legend(scene: &mut Scene, panels: &[BarPanel], rows: usize) {
    let parts = panels.iter().map(|it| scene.capped(&it.parts, MAX_PARTS, BAR_PARTS));
    for (_, part) in parts.flat_map(|all| all.iter().enumerate()).sorted_by_key(|it| it.0) {
        if (0..rows).any(|row| part.value(row).is_some_and(|value| value != 0.0)) {
            scene.add_to_legend(&part.name, Swatch::Fill(part.color.ink(), 1.0));
        }
    }
}

impl Bars {
    pub fn new(
        rows: impl IntoIterator<Item = impl Into<String>>,
        panels: impl IntoIterator<Item = BarPanel>,
    ) -> Self {
        let rows = rows.into_iter().map(Into::into).collect();
        Self { rows, groups: Vec::new(), panels: Vec::from_iter(panels) }
    }

    pub fn select_rows(&mut self, positions: &[usize]) {
        fn select<T: Clone>(items: &mut Vec<T>, positions: &[usize]) {
            *items = positions.iter().filter_map(|&at| items.get(at).cloned()).collect();
        }
        select(&mut self.rows, positions);
        select(&mut self.groups, positions);
        for panel in &mut self.panels {
            select(&mut panel.intervals, positions);
            select(&mut panel.labels, positions);
            panel.parts.iter_mut().for_each(|part| select(&mut part.values, positions));
        }
    }

    /// Panels that do not fit side by side continue below, where the rows' names are repeated.
    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        let most_rows = (MAX_ROWS as f64 * (scene.detail * 2.0).min(1.0)).ceil() as usize;
        let rows = scene.capped(&self.rows, most_rows, ROWS);
        let panels = scene.capped(&self.panels, MAX_PANELS, PANELS);
        add_parts_to_legend(scene, panels, rows.len());
        let layout = Rows::new(scene, rows.iter(), if rows.len() > 12 { 23.0 } else { 28.0 });
        let room = scene.width - layout.gutter + PANEL_GAP;
        let fitting = ((room / (MIN_PANEL_WIDTH + PANEL_GAP)) as usize).max(1);
        let across = (1..=fitting).rfind(|&it| panels.len().is_multiple_of(it)).unwrap_or(1);
        let pitch = room / across as f64;
        let width = pitch - PANEL_GAP;

        let mut bottom = -18.0;
        for band in panels.chunks(across) {
            let left = |column: usize| layout.gutter + pitch * column as f64;
            let titles = band.iter().enumerate().map(|(column, panel)| {
                let lines = Font::HEADING.wrap(&panel.title, width, 3);
                scene.lines(&lines, (left(column), bottom + 18.0), TextAnchor::Start, Font::HEADING)
            });
            let has_references = band.iter().any(|panel| panel.reference.is_some());
            let top = titles.fold(0.0, f64::max) + if has_references { 20.0 } else { 4.0 };
            let lanes = self.draw_names(scene, rows.len(), &layout, top);
            for (column, panel) in band.iter().enumerate() {
                let place =
                    |lane: &Rect| Rect { left: left(column), right: left(column) + width, ..*lane };
                let lanes = Vec::from_iter(lanes.iter().map(place));
                bottom = bottom.max(panel.draw(scene, self, top, &lanes));
            }
        }
        bottom
    }

    /// Writes the names of the first `count` rows and of their groups; returns each row's lane.
    fn draw_names(&self, scene: &mut Scene, count: usize, rows: &Rows, mut top: f64) -> Vec<Rect> {
        let lane = |row: usize| {
            let before = row.checked_sub(1).and_then(|row| self.groups.get(row));
            if let Some(group) = self.groups.get(row).filter(|&group| Some(group) != before) {
                top += GROUP_HEIGHT + if row > 0 { 4.0 } else { -4.0 };
                let group = Font::HEADING.shorten(group, scene.width);
                scene.text(&group, (0.0, top - 10.0), TextAnchor::Start, Font::HEADING);
            }
            let lane = rows.draw(scene, &self.rows[row], top);
            top = lane.bottom;
            lane
        };
        (0..count).map(lane).collect()
    }
}
