//! Gives access to the text and the axes of any plot, so that settings can change them.

use itertools::chain;

use super::annotation::{Marker, Reference, Span};
use super::axis::Axis;
use super::bars::{BarPanel, Bars};
use super::heat::HeatMap;
use super::panels::Panel;
use super::plot::Plot;
use super::ticks::AxisKind;
use super::trace::TraceRow;
use super::words::Translations;

impl Plot {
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
                chain([rows_title, measure, marks_name], rows.iter_mut().map(|it| &mut it.0))
                    .collect()
            }
            Self::Strips(plot) => {
                let rows =
                    plot.rows.iter_mut().map(|it| chain([&mut it.0], of_marks(&mut [], &mut it.1)));
                of_marks(&mut plot.markers, &mut plot.spans).chain(rows.flatten()).collect()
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

fn of_marks<'a>(
    at: &'a mut [Marker],
    over: &'a mut [Span],
) -> impl Iterator<Item = &'a mut String> {
    chain(at.iter_mut().map(|it| &mut it.label), over.iter_mut().map(|it| &mut it.label))
}

fn of_reference(reference: &mut Reference) -> impl Iterator<Item = &mut String> {
    chain([&mut reference.label], &mut reference.excess)
}

fn of_panel(panel: &mut Panel) -> impl Iterator<Item = &mut String> {
    chain([&mut panel.title, &mut panel.note], panel.y.iter_mut().flat_map(of_axis))
        .chain(panel.series.iter_mut().map(|series| &mut series.name))
        .chain(panel.references.iter_mut().flat_map(of_reference))
        .chain(of_marks(&mut panel.markers, &mut panel.spans))
        .chain(panel.callout.iter_mut().map(|callout| &mut callout.label))
}

fn of_bar_panel(panel: &mut BarPanel) -> impl Iterator<Item = &mut String> {
    chain([&mut panel.title], &mut panel.labels)
        .chain(panel.parts.iter_mut().map(|part| &mut part.name))
        .chain(panel.reference.iter_mut().flat_map(of_reference))
}
