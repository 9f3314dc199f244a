//! The kinds of plot, and the text and axes in them that settings can change.

use itertools::chain;

use super::annotation::{Reference, Span};
use super::axis::Axis;
use super::bars::{BarPanel, Bars};
use super::font::Font;
use super::heat::HeatMap;
use super::panels::{Panel, Panels};
use super::phrase::{NO_DATA, Translations};
use super::scatter::Scatter;
use super::scene::{Scene, TextAnchor};
use super::strips::Strips;
use super::ticks::AxisKind;
use super::trace::{Trace, TraceRow};

#[derive(Clone, Debug)]
pub enum Plot {
    Panels(Panels),
    Bars(Bars),
    Scatter(Scatter),
    HeatMap(HeatMap),
    Strips(Strips),
    Trace(Trace),
}

macro_rules! plots {
    ($($kind:ident),*) => {$(
        impl From<$kind> for Plot {
            fn from(plot: $kind) -> Self {
                Self::$kind(plot)
            }
        }
    )*};
}
plots!(Panels, Bars, Scatter, HeatMap, Strips, Trace);

impl Plot {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Panels(plot) => plot.panels.is_empty(),
            Self::Bars(plot) => plot.rows.is_empty() || plot.panels.is_empty(),
            Self::Scatter(plot) => plot.points.is_empty(),
            Self::HeatMap(plot) => plot.rows.is_empty(),
            Self::Strips(plot) => plot.rows.is_empty(),
            Self::Trace(plot) => plot.rows.is_empty(),
        }
    }

    pub fn axes_mut(&mut self) -> [Option<&mut Axis>; 2] {
        match self {
            Self::Panels(Panels { x, y, .. }) | Self::Scatter(Scatter { x, y, .. }) => {
                [Some(x), Some(y)]
            }
            Self::HeatMap(HeatMap { x, .. })
            | Self::Strips(Strips { x, .. })
            | Self::Trace(Trace { x, .. }) => [Some(x), None],
            Self::Bars(_) => [None, None],
        }
    }

    /// Draws it from the top of `scene`, and returns its height.
    pub(super) fn draw(&self, scene: &mut Scene) -> f64 {
        match self {
            _ if self.is_empty() => {
                let text = scene.words.fill(NO_DATA, &[]);
                scene.text(&text, (scene.width / 2.0, 30.0), TextAnchor::Middle, Font::SUBTITLE);
                60.0
            }
            Self::Panels(panels) => panels.draw(scene),
            Self::Bars(bars) => bars.draw(scene),
            Self::Scatter(scatter) => scatter.draw(scene),
            Self::HeatMap(map) => map.draw(scene),
            Self::Strips(strips) => strips.draw(scene),
            Self::Trace(trace) => trace.draw(scene),
        }
    }

    /// Translates every text of the plot that came from the caller.
    pub(super) fn translate(&mut self, words: &Translations) {
        let translate = |text: &mut String| *text = words.translate(text);
        self.axes_mut().into_iter().flatten().flat_map(of_axis).for_each(translate);
        let others: Vec<_> = match self {
            Self::Panels(plot) => plot.panels.iter_mut().flat_map(of_panel).collect(),
            Self::Bars(Bars { rows, groups, panels }) => {
                chain!(rows, groups, panels.iter_mut().flat_map(of_bar_panel)).collect()
            }
            Self::Scatter(plot) => plot.points.iter_mut().map(|point| &mut point.name).collect(),
            Self::HeatMap(HeatMap { rows_title, measure, marks_name, rows, .. }) => {
                let names = rows.iter_mut().map(|(name, _)| name);
                chain([rows_title, measure, marks_name], names).collect()
            }
            Self::Strips(Strips { markers, spans, rows, .. }) => {
                let markers = markers.iter_mut().map(|marker| &mut marker.label);
                let rows = rows.iter_mut().flat_map(|(name, all)| chain([name], of_spans(all)));
                chain!(markers, of_spans(spans), rows).collect()
            }
            Self::Trace(plot) => plot.rows.iter_mut().flat_map(TraceRow::texts_mut).collect(),
        };
        others.into_iter().for_each(translate);
    }

    /// The vertical axes that measure something and are drawn.
    pub(super) fn y_axes_mut(&mut self) -> Vec<&mut Axis> {
        let Self::Panels(plot) = self else {
            let [_, y] = self.axes_mut();
            return Vec::from_iter(y);
        };
        let shared = Some(&mut plot.y).filter(|_| plot.panels.iter().any(|it| it.y.is_none()));
        shared.into_iter().chain(plot.panels.iter_mut().filter_map(|it| it.y.as_mut())).collect()
    }

    /// The labels that say what is measured from left to right.
    pub(super) fn x_labels_mut(&mut self) -> Vec<&mut String> {
        if let Self::Bars(plot) = self {
            return plot.panels.iter_mut().map(|panel| &mut panel.title).collect();
        }
        let [x, _] = self.axes_mut();
        Vec::from_iter(x.map(|axis| &mut axis.title))
    }

    /// The labels that say what is shown from bottom to top.
    pub(super) fn y_labels_mut(&mut self) -> Vec<&mut String> {
        match self {
            Self::HeatMap(plot) => vec![&mut plot.rows_title],
            _ => self.y_axes_mut().into_iter().map(|axis| &mut axis.title).collect(),
        }
    }
}

fn of_axis(Axis { title, kind, .. }: &mut Axis) -> impl Iterator<Item = &mut String> {
    chain([title], if let AxisKind::Categories(names) = kind { &mut names[..] } else { &mut [] })
}

fn of_spans(spans: &mut [Span]) -> impl Iterator<Item = &mut String> {
    spans.iter_mut().map(|span| &mut span.label)
}

fn of_reference(reference: &mut Reference) -> impl Iterator<Item = &mut String> {
    chain([&mut reference.label], &mut reference.excess)
}

fn of_panel(panel: &mut Panel) -> impl Iterator<Item = &mut String> {
    chain([&mut panel.title, &mut panel.note], panel.y.iter_mut().flat_map(of_axis))
        .chain(panel.series.iter_mut().map(|series| &mut series.name))
        .chain(panel.references.iter_mut().flat_map(of_reference))
        .chain(panel.markers.iter_mut().map(|marker| &mut marker.label))
        .chain(of_spans(&mut panel.spans))
        .chain(of_spans(panel.callout.as_mut_slice()))
}

fn of_bar_panel(panel: &mut BarPanel) -> impl Iterator<Item = &mut String> {
    chain([&mut panel.title], &mut panel.labels)
        .chain(panel.parts.iter_mut().map(|part| &mut part.name))
        .chain(panel.reference.iter_mut().flat_map(of_reference))
}
