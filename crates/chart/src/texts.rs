//! Gives access to the text and the axes of any plot, so that settings can change them.

use super::annotation::{Marker, Reference, Span};
use super::axis::Axis;
use super::bars::BarPanel;
use super::panels::Panel;
use super::plot::Plot;
use super::ticks::AxisKind;
use super::trace::TraceRow;

impl Plot {
    /// Every text of the plot that came from the caller.
    pub(super) fn texts_mut(&mut self) -> Vec<&mut String> {
        let mut texts = TextCollector(Vec::new());
        match self {
            Self::Panels(plot) => {
                texts.axes([&mut plot.x, &mut plot.y]);
                plot.panels.iter_mut().for_each(|panel| texts.panel(panel));
            }
            Self::Bars(plot) => {
                texts.0.extend(plot.rows.iter_mut().chain(&mut plot.groups));
                plot.panels.iter_mut().for_each(|panel| texts.bar_panel(panel));
            }
            Self::Scatter(plot) => {
                texts.axes([&mut plot.x, &mut plot.y]);
                texts.0.extend(plot.points.iter_mut().map(|point| &mut point.name));
            }
            Self::HeatMap(plot) => {
                texts.axes([&mut plot.x]);
                texts.0.extend([&mut plot.rows_title, &mut plot.measure, &mut plot.marks_name]);
                texts.0.extend(plot.rows.iter_mut().map(|(name, _)| name));
            }
            Self::Strips(plot) => {
                texts.axes([&mut plot.x]);
                texts.marks(&mut plot.markers, &mut plot.spans);
                for (name, states) in &mut plot.rows {
                    texts.0.push(name);
                    texts.marks(&mut [], states);
                }
            }
            Self::Trace(plot) => {
                texts.axes([&mut plot.x]);
                texts.0.extend(plot.rows.iter_mut().flat_map(TraceRow::texts_mut));
            }
        }
        texts.0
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

struct TextCollector<'a>(Vec<&'a mut String>);

impl<'a> TextCollector<'a> {
    fn axes(&mut self, axes: impl IntoIterator<Item = &'a mut Axis>) {
        for axis in axes {
            self.0.push(&mut axis.title);
            if let AxisKind::Categories(names) = &mut axis.kind {
                self.0.extend(names);
            }
        }
    }

    fn marks(&mut self, markers: &'a mut [Marker], spans: impl IntoIterator<Item = &'a mut Span>) {
        self.0.extend(markers.iter_mut().map(|marker| &mut marker.label));
        self.0.extend(spans.into_iter().map(|span| &mut span.label));
    }

    fn panel(&mut self, panel: &'a mut Panel) {
        self.0.extend([&mut panel.title, &mut panel.note]);
        self.axes(&mut panel.y);
        self.0.extend(panel.series.iter_mut().map(|series| &mut series.name));
        panel.references.iter_mut().for_each(|reference| self.reference(reference));
        self.marks(&mut panel.markers, panel.spans.iter_mut().chain(&mut panel.callout));
    }

    fn bar_panel(&mut self, panel: &'a mut BarPanel) {
        self.0.extend([&mut panel.title].into_iter().chain(&mut panel.labels));
        self.0.extend(panel.parts.iter_mut().map(|part| &mut part.name));
        panel.reference.iter_mut().for_each(|reference| self.reference(reference));
    }

    fn reference(&mut self, reference: &'a mut Reference) {
        self.0.extend([&mut reference.label].into_iter().chain(&mut reference.excess));
    }
}
