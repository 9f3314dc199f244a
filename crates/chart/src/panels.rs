//! Small multiples: series over a shared x axis, a panel for each thing compared.

use itertools::Itertools;

use super::annotation::{
    self, CALLOUT_HEIGHT, LABEL_ROW_HEIGHT, Marker, PlacedMark, Reference, Span,
};
use super::axis::{Axis, AxisScale, Viewport, draw_heading};
use super::font::Font;
use super::palette::Color;
use super::phrase::{PANELS, REFERENCES, SERIES, Translations};
use super::scene::{Pen, Rect, Scene, TextAnchor, Tooltip, TooltipStop};
use super::series::{PreparedSeries, Series, Style};
use super::ticks::AxisKind;

const MAX_PANELS: usize = 24;
const MAX_SERIES: usize = 20;
const MAX_REFERENCES: usize = 6;
/// The points that a whole chart may draw, which bounds its size in bytes.
const MAX_POINTS: f64 = 14_000.0;
const MIN_PANEL_WIDTH: f64 = 160.0;
/// The least width of a panel in a chart of fixed height, which cannot grow by another row.
const MIN_FITTED_WIDTH: f64 = 125.0;
/// The width for each unit of height at which a panel reads best.
const PANEL_ASPECT: f64 = 2.5;
const WIDTH_PER_MARKER: f64 = 60.0;
const COLUMN_GAP: f64 = 24.0;
/// Pixels between the places where the page shows values.
const STOP_SPACING: f64 = 3.0;

#[derive(Clone, Debug, Default)]
pub struct Panels {
    pub x: Axis,
    pub y: Axis,
    /// Left to right, then downward.
    pub panels: Vec<Panel>,
    /// The most panels in one row. By default it depends on their number.
    pub columns: Option<usize>,
}

/// One plot of a grid. Labels that the previous panel has too are not repeated.
#[derive(Clone, Debug, Default)]
pub struct Panel {
    pub title: String,
    /// A few words beside the title, such as `peak 200`.
    pub note: String,
    /// An axis of its own, if it measures something other than its neighbours.
    pub y: Option<Axis>,
    /// Back to front; stacked series bottom to top.
    pub series: Vec<Series>,
    pub references: Vec<Reference>,
    pub markers: Vec<Marker>,
    pub spans: Vec<Span>,
    /// A bracket above the data, with the number that matters.
    pub callout: Option<Span>,
}

impl Panel {
    pub fn new(title: impl Into<String>, series: impl IntoIterator<Item = Series>) -> Self {
        Self { title: title.into(), series: Vec::from_iter(series), ..Self::default() }
    }

    /// Whether it shows the same as `other`, whatever their titles.
    pub fn repeats(&self, other: &Self) -> bool {
        let are_same = |(a, b): (&Series, &Series)| a.name == b.name && a.coincides_with(b);
        (&self.note, &self.references, &self.callout)
            == (&other.note, &other.references, &other.callout)
            && (&self.markers, &self.spans) == (&other.markers, &other.spans)
            && self.series.len() == other.series.len()
            && self.series.iter().zip(&other.series).all(are_same)
    }

    /// The note, after the title of the panel's own axis.
    fn caption(&self, y: &AxisScale, words: &Translations) -> String {
        let axis = self.y.as_ref().map(|_| y.title(words));
        axis.iter().chain([&self.note]).filter(|part| !part.is_empty()).join(" · ")
    }
}

/// A panel with its data in order and its vertical scale chosen.
struct Subplot<'a> {
    panel: &'a Panel,
    before: Option<&'a Panel>,
    traces: Vec<PreparedSeries<'a>>,
    y: AxisScale<'a>,
}

struct Grid<'a> {
    subplots: &'a [Subplot<'a>],
    x: AxisScale<'a>,
    columns: usize,
    /// The room for the labels of the y axis.
    gutter: f64,
    /// From one panel's left edge to the next.
    pitch: f64,
    width: f64,
    height: f64,
    headroom: f64,
    y_ticks: usize,
    points_per_series: usize,
}

impl Panels {
    pub fn new(x: Axis, y: Axis, panels: impl IntoIterator<Item = Panel>) -> Self {
        Self { x, y, panels: Vec::from_iter(panels), columns: None }
    }

    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        let panels = scene.capped(&self.panels, MAX_PANELS, PANELS);
        let columns = self.column_count(panels.len(), scene);
        let share = match panels.len().div_ceil(columns) {
            1 => 1.0,
            2 => 0.54,
            3 | 4 => 0.4,
            _ => 0.3,
        };
        let least = if scene.chart_height.is_some() { 32.0 } else { 84.0 };
        let height = (scene.plot_height * share).max(least).round();
        let y_ticks = (height / 45.0_f64).max(3.0) as usize;
        let (x, subplots) = self.subplots(scene, panels, y_ticks);

        let has_own_axes = panels.iter().any(|panel| panel.y.is_some());
        let ticks = subplots.iter().flat_map(|subplot| subplot.y.ticks(y_ticks, &scene.words));
        let gutter = Font::TICK.widest(ticks.map(|(_, label)| label)).ceil() + 8.0;
        let gap = if has_own_axes { gutter + COLUMN_GAP / 2.0 } else { COLUMN_GAP };
        let pitch = (scene.width - gutter + gap) / columns as f64;
        let has_text_above = panels.iter().any(|panel| {
            panel.callout.is_some() || panel.series.iter().any(|it| it.style == Style::Columns)
        });
        let series = subplots.iter().map(|subplot| subplot.traces.len()).sum::<usize>().max(1);
        let grid = Grid {
            subplots: &subplots,
            x,
            columns,
            gutter,
            pitch,
            width: pitch - gap,
            height,
            headroom: if has_text_above { CALLOUT_HEIGHT + 2.0 } else { 6.0 },
            y_ticks,
            points_per_series: (MAX_POINTS * scene.detail) as usize / series + 4,
        };

        let shared = subplots.iter().find(|subplot| subplot.panel.y.is_none());
        let y_title = shared.map(|subplot| subplot.y.title(&scene.words)).unwrap_or_default();
        let mut top = draw_heading(scene, &y_title);
        let mut bottom = top;
        for first in (0..subplots.len()).step_by(columns) {
            bottom = grid.draw_row(scene, first, top);
            top = bottom + 14.0;
        }
        x.between(gutter, scene.width).draw_title(scene, bottom)
    }

    /// The number of columns. It divides the number of panels, so that every row is full, unless
    /// the chart's height is fixed and that would leave the panels far too flat.
    fn column_count(&self, panels: usize, scene: &Scene) -> usize {
        if let Some(height) = scene.chart_height {
            let most =
                self.columns.unwrap_or(panels).min((scene.width / MIN_FITTED_WIDTH) as usize);
            let misfit = |columns: &usize| {
                // The frame and the panels' headings take about this much of the height.
                let tall = ((height - 130.0) / panels.div_ceil(*columns) as f64 - 35.0).max(1.0);
                let shape = libm::log(scene.width / *columns as f64 / tall / PANEL_ASPECT).abs();
                shape + if panels.is_multiple_of(*columns) { 0.0 } else { 1.2 }
            };
            return (1..=most).min_by(|a, b| misfit(a).total_cmp(&misfit(b))).unwrap_or(1);
        }
        let markers = self.panels.iter().map(|panel| panel.markers.len()).max().unwrap_or(0);
        let narrowest = MIN_PANEL_WIDTH.max(WIDTH_PER_MARKER * markers.min(5) as f64);
        let wanted = self.columns.unwrap_or(match panels {
            ..=3 => 1,
            4..=8 => 2,
            9..=15 => 3,
            _ => 4,
        });
        let most = wanted.min((scene.width / narrowest) as usize);
        (1..=most).rfind(|&columns| panels.is_multiple_of(columns)).unwrap_or(1)
    }

    fn subplots<'a>(
        &'a self,
        scene: &mut Scene,
        panels: &'a [Panel],
        y_ticks: usize,
    ) -> (AxisScale<'a>, Vec<Subplot<'a>>) {
        let centred = matches!(self.x.kind, AxisKind::Categories(_));
        let trace = |panel: &'a Panel| {
            PreparedSeries::all(scene.capped(&panel.series, MAX_SERIES, SERIES), centred)
        };
        let traces: Vec<_> = panels.iter().map(trace).collect();
        let markers = panels.iter().flat_map(|panel| &panel.markers);
        let emphasized =
            markers.filter(|marker| marker.color == Color::Emphasis).map(|marker| marker.at);
        let xs = traces.iter().flatten().flat_map(PreparedSeries::xs);
        let x = self.x.exact_scale(xs.chain(emphasized));

        let ys = |index: usize| {
            let references = panels[index].references.iter().map(|reference| reference.value);
            traces[index].iter().flat_map(move |trace| trace.ys(x)).chain(references)
        };
        let sharing = (0..panels.len()).filter(|&index| panels[index].y.is_none());
        let shared = self.y.rounded_scale(sharing.flat_map(ys), y_ticks);
        let own = |index: usize| Some(panels[index].y.as_ref()?.rounded_scale(ys(index), y_ticks));
        let scales = Vec::from_iter((0..panels.len()).map(|index| own(index).unwrap_or(shared)));
        let subplots = traces.into_iter().zip(scales).enumerate().map(|(index, (traces, y))| {
            Subplot { panel: &panels[index], before: panels[..index].last(), traces, y }
        });
        (x, subplots.collect())
    }
}

impl Grid<'_> {
    /// Draws the row of `subplots` that begins at `first`; returns where it ends.
    fn draw_row(&self, scene: &mut Scene, first: usize, top: f64) -> f64 {
        let Self { subplots, x, .. } = *self;
        let row = &subplots[first..subplots.len().min(first + self.columns)];
        // The legend fills the rest of a short last row. Without a legend, that row is centred.
        let has_legend =
            subplots.iter().flat_map(|it| &it.panel.series).any(|it| !it.name.is_empty());
        let indent = if has_legend { 0.0 } else { (self.columns - row.len()) as f64 / 2.0 };
        let left = |column: usize| self.gutter + self.pitch * (column as f64 + indent);
        let x_in = |column: usize| x.between(left(column), left(column) + self.width);
        let is_crowded = |subplot: &Subplot| {
            let caption = Font::NOTE.width(&subplot.panel.caption(&subplot.y, &scene.words));
            Font::HEADING.width(&subplot.panel.title) + 12.0 + caption > self.width
        };
        let stacks_captions = subplots.iter().any(is_crowded);
        let mut plot_top = top;
        let mut marks = Vec::new();
        for (column, subplot) in row.iter().enumerate() {
            let header = Rect::new(left(column), top, self.width, 0.0);
            plot_top = plot_top.max(subplot.draw_header(scene, header, stacks_captions));
            let Panel { markers, spans, .. } = subplot.panel;
            marks.push(annotation::marks(scene, markers, spans, &x_in(column)));
        }
        let has_labels = |(subplot, marks): (&Subplot, &Vec<PlacedMark>)| {
            subplot.has_new_marks() && marks.iter().any(PlacedMark::is_labelled)
        };
        plot_top += if row.iter().zip(&marks).any(has_labels) { LABEL_ROW_HEIGHT } else { 2.0 };

        let mut bottom = plot_top;
        for (column, subplot) in row.iter().enumerate() {
            let area = Rect::new(left(column), plot_top, self.width, self.headroom + self.height);
            let y = subplot.y.between(area.bottom, area.top + self.headroom);
            let is_labelled =
                column == 0 || subplot.panel.y.is_some() || row[column - 1].panel.y.is_some();
            y.draw_left(scene, area, self.y_ticks, is_labelled);
            let view = Viewport { area, x: x_in(column), y };
            subplot.draw_plot(scene, &view, &marks[column], self.points_per_series);
            let is_lowest = first + column + self.columns >= subplots.len()
                || !has_legend && first + 2 * self.columns > subplots.len();
            bottom = bottom.max(view.x.draw_below(scene, area.bottom, is_lowest));
        }
        if has_legend && row.len() < self.columns {
            scene.spare_area =
                Some(Rect { left: left(row.len()), top, right: scene.width, bottom });
        }
        bottom
    }
}

impl Subplot<'_> {
    fn has_new_marks(&self) -> bool {
        let Panel { markers, spans, .. } = self.panel;
        self.before.is_none_or(|before| before.markers != *markers || before.spans != *spans)
    }

    /// Writes the title and the note at the top of `area`; returns where they end.
    fn draw_header(&self, scene: &mut Scene, area: Rect, stacked: bool) -> f64 {
        let title = Font::HEADING.wrap(&self.panel.title, area.width(), 2);
        let caption = Font::NOTE.wrap(&self.panel.caption(&self.y, &scene.words), area.width(), 2);
        let end = scene.lines(&title, (area.left, area.top), TextAnchor::Start, Font::HEADING);
        end.max(if stacked {
            scene.lines(&caption, (area.left, end), TextAnchor::Start, Font::NOTE)
        } else {
            scene.lines(&caption, (area.right, area.top + 1.0), TextAnchor::End, Font::NOTE)
        })
    }

    fn draw_plot(&self, scene: &mut Scene, view: &Viewport, marks: &[PlacedMark], points: usize) {
        let Viewport { area, x, y } = *view;
        marks.iter().for_each(|mark| mark.draw_behind(scene, area));
        for trace in self.traces.iter().filter(|trace| !trace.points.is_empty()) {
            scene.add_to_legend(&trace.series.name, trace.swatch());
        }
        // Each stacked area reaches down to zero, so the highest goes first.
        let are_stacked = |a: &PreparedSeries, b: &PreparedSeries| {
            [a, b].iter().all(|t| t.series.style == Style::Stacked)
        };
        let in_order = self.traces.chunk_by(are_stacked).flat_map(|run| run.iter().rev());
        let mut lines = self.panel.references.iter();
        let ceiling = lines.find_map(|it| Some((y.within(it.value)?, it.excess.as_deref()?)));
        let mut covered =
            in_order.flat_map(|it| it.draw(scene, view, points, ceiling)).collect_vec();
        let mut values = Vec::new();
        for trace in self.traces.iter().filter(|trace| trace.series.style == Style::Columns) {
            trace.write_values(scene, view, &mut values);
        }
        covered.extend(values);
        scene.line([(area.left, area.bottom), (area.right, area.bottom)], Pen::AXIS);
        let verticals = marks.iter().filter_map(|it| it.draw_in_front(scene, area)).collect_vec();
        if self.has_new_marks() {
            annotation::label_marks(scene, marks, area);
        }

        let references = scene.capped(&self.panel.references, MAX_REFERENCES, REFERENCES);
        let placed = references.iter().filter_map(|it| Some((y.within(it.value)?, &it.label)));
        let (levels, labels): (Vec<f64>, Vec<&String>) = placed.unzip();
        levels.iter().for_each(|&y| scene.line([(area.left, y), (area.right, y)], Pen::REFERENCE));
        if let Some(callout) = &self.panel.callout {
            covered.extend(view.draw_callout(scene, callout, &covered, &levels));
        }
        covered.extend(verticals);
        covered.extend(levels.iter().map(|&y| Rect { top: y - 1.0, bottom: y + 1.0, ..area }));
        if self.before.is_none_or(|before| before.references != self.panel.references) {
            for (&level, label) in levels.iter().zip(labels) {
                view.label_reference(scene, label, level, &mut covered);
            }
        }
        scene.tooltip(|| self.tooltip(&x, area));
    }

    /// The tooltip of a panel, with a stop at the highest value of every few pixels.
    fn tooltip(&self, x: &AxisScale, area: Rect) -> Tooltip {
        let mut highest = vec![None; (area.width() / STOP_SPACING) as usize + 2];
        for &(at, value) in self.traces.iter().flat_map(|trace| &trace.points) {
            let Some(pixel) = x.within(at).filter(|_| value.is_finite()) else { continue };
            let slot = &mut highest[((pixel - area.left) / STOP_SPACING) as usize];
            if slot.is_none_or(|(_, best)| value > best) {
                *slot = Some((at, value));
            }
        }
        let stop = |(at, _): (f64, f64)| {
            let values = self.traces.iter().map(|it| Some(self.y.axis.describe(it.value_at(at)?)));
            let values = values.map(Option::unwrap_or_default);
            TooltipStop(x.at(at).round() as i32, x.axis.describe(at), values.collect())
        };
        let names =
            self.traces.iter().map(|it| (it.series.name.clone(), it.series.color.ink().light));
        let stops = highest.into_iter().flatten().map(stop).collect();
        Tooltip { area, title: self.panel.title.clone(), names: names.collect(), stops }
    }
}
