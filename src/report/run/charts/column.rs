//! A chart of any columns of timeline.csv and layer-timeline.csv.

use itertools::{Itertools, chain};

use super::timeline::{Points, Resampler};
use super::view::{ChartOptions, ChartView};
use crate::report::phrases as p;
use crate::report::run::timeline_column::TimelineColumn;
use crate::report::run::{RunReport, Setup};
use rlsim_base::display::format_value;
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;
use rlsim_chart::phrase::Phrase;
use rlsim_chart::phrases;
use rlsim_chart::{Axis, Chart, ChartConfig, Color, Panel, Panels, Series, Style};
use rlsim_model::metrics::{Metric, MetricSubject};

phrases! {
    TIMELINE_OF = "Timeline: {0}",
    RUNNING_TOTAL = "Running total: {0}",
    RUNNING_TOTAL_FROM = "Running total from {1}: {0}",
    OF_SUCCESSES = "Latency counts only the requests that succeed.",
}

/// One column of one setup, or of one of its layers.
struct ColumnCurve<'a> {
    setup: Setup<'a>,
    column: &'a TimelineColumn,
    /// The layer's name, if the setup has several curves of this column.
    layer: Option<String>,
    points: Points,
    /// The sum at its end, if it is cumulative.
    total: Option<String>,
}

struct ColumnChart<'a> {
    view: &'a ChartView<'a>,
    resampler: Resampler<'a, 'a>,
    is_cumulative: bool,
}

/// The chart of `columns`, or nothing if the chosen setups have no value in any of them.
pub fn chart(
    run: &RunReport,
    columns: &[TimelineColumn],
    config: &ChartConfig,
    options: &ChartOptions,
) -> Option<Chart> {
    let view = &ChartView::new(run, options)?;
    let is_cumulative = config.is_cumulative();
    let chart = ColumnChart { view, resampler: Resampler::of(view), is_cumulative };
    let curves = Vec::from_iter(columns.iter().flat_map(|column| chart.curves(column)));
    let is_overlaid = config.overlay.as_ref().map_or(is_cumulative, |it| it.value);
    let plot = if is_overlaid { chart.overlaid(&curves) } else { chart.side_by_side(&curves) };

    let names = columns.iter().map(|column| &column.name).join(", ");
    let start = curves.first()?.points[0].0;
    let title = match is_cumulative {
        true if start > 0.0 => {
            view.fill(RUNNING_TOTAL_FROM, &[&names, &format_value(start, Unit::Seconds)])
        }
        true => view.fill(RUNNING_TOTAL, &[&names]),
        false => view.fill(TIMELINE_OF, &[&names]),
    };
    let latency = columns.iter().any(|it| is_latency(&it.metric)).then_some(OF_SUCCESSES);
    let subtitle =
        chain(latency, run.repeats.map(|_| p::FIRST_SEED)).map(|it| view.text(it)).join(" ");
    Some(Chart { words: options.words.clone(), ..Chart::new(title, plot).subtitle(subtitle) })
}

fn is_latency(metric: &Metric) -> bool {
    metric.subject() == MetricSubject::Latency
}

impl<'a> ColumnChart<'a> {
    fn curves(&self, column: &'a TimelineColumn) -> Vec<ColumnCurve<'a>> {
        let mut curves = Vec::new();
        for setup in self.view.setups() {
            let all = column.values(setup);
            let has_several = all.len() > 1;
            for (layer, values) in all {
                let steps = (0..).map(|index| setup.results.step * index).zip(values);
                let points = match column.counted() {
                    None => steps.map(|(start, value)| (start.as_seconds(), value)).collect(),
                    Some(_) if self.is_cumulative => self.running_sum(setup, steps),
                    Some(_) => self.resampler.rate(setup, steps.map(|(_, count)| count)),
                };
                let last = points.last().filter(|_| self.is_cumulative);
                let total = last.map(|&(_, sum)| format_value(sum, Unit::Count));
                let layer = layer.filter(|_| has_several);
                curves.push(ColumnCurve { setup, column, layer, points, total });
            }
        }
        curves.retain(|curve| !curve.points.is_empty());
        curves
    }

    /// The sum so far at the end of each step that lies wholly in the span.
    fn running_sum(&self, setup: Setup, counts: impl Iterator<Item = (Nanos, f64)>) -> Points {
        let span = self.view.options.span.clone().unwrap_or(Nanos::ZERO..Nanos::NEVER);
        let step = setup.results.step;
        let mut points = Points::new();
        for (start, count) in counts.filter(|it| it.0 >= span.start && it.0 + step <= span.end) {
            if points.is_empty() {
                points.push((start.as_seconds(), 0.0));
            }
            points.push(((start + step).as_seconds(), points[points.len() - 1].1 + count));
        }
        points
    }

    fn axis(&self, column: &TimelineColumn) -> Axis {
        match column.counted() {
            Some(things) if self.is_cumulative => self.view.axis(things, Unit::Count),
            Some(things) => self.resampler.rate_axis(things),
            None if is_latency(&column.metric) => self.view.axis(p::LATENCY, Unit::Millis),
            None => Axis::linear(column.metric.name(), column.metric.unit()),
        }
    }

    fn series(&self, curve: &ColumnCurve, name: &str, total: Option<&str>, color: Color) -> Series {
        let parts = [Some(name), curve.layer.as_deref(), total];
        let name = parts.into_iter().flatten().filter(|part| !part.is_empty()).join(": ");
        let style = if self.is_cumulative { Style::Line } else { Style::Steps };
        Series::new(name, color, style, curve.points.clone())
    }

    /// A latency is shown only beside the share of requests that it is about.
    fn note(&self, curve: &ColumnCurve) -> Option<String> {
        let rate = curve.setup.value(&Metric::SuccessRate)?;
        is_latency(&curve.column.metric)
            .then(|| self.view.fill(p::SHARE_SUCCEED, &[&format_value(rate, Unit::Share)]))
    }

    /// A panel for each column, with a line for each setup.
    fn overlaid(&self, curves: &[ColumnCurve<'a>]) -> Panels {
        let keys = Vec::from_iter(curves.iter().map(|it| (it.setup.index, &it.layer)).unique());
        let has_layers = keys.iter().any(|(_, layer)| layer.is_some());
        let columns = Vec::from_iter(curves.chunk_by(|a, b| a.column.name == b.column.name));
        let panel = |curves: &&[ColumnCurve<'a>]| {
            let line = |curve: &ColumnCurve<'a>| {
                let own = keys.iter().position(|key| *key == (curve.setup.index, &curve.layer));
                let color = own.filter(|_| has_layers).map_or(curve.setup.color(), Color::Nth);
                let parts = [self.view.names(&[curve.setup])].into_iter().chain(self.note(curve));
                let name = parts.filter(|part| !part.is_empty()).join(" · ");
                self.series(curve, &name, curve.total.as_deref(), color)
            };
            let column = curves[0].column;
            let title = if columns.len() > 1 { &column.name } else { "" };
            let y = (columns.len() > 1).then(|| self.axis(column));
            self.with_shared_marks(Panel { y, ..Panel::new(title, curves.iter().map(line)) })
        };
        let y = curves.first().map(|curve| self.axis(curve.column)).unwrap_or_default();
        Panels::new(self.resampler.axis(), y, columns.iter().map(panel))
    }

    /// `panel` with the faults and phases that all its setups have.
    fn with_shared_marks(&self, panel: Panel) -> Panel {
        let mut marked = self.resampler.marked(self.view.first(), panel);
        for other in self.view.setups().map(|it| self.resampler.marked(it, Panel::default())) {
            marked.spans.retain(|span| other.spans.contains(span));
            marked.markers.retain(|marker| other.markers.contains(marker));
        }
        marked
    }

    /// A panel for each setup, and a row of those for each thing that the columns measure.
    fn side_by_side(&self, curves: &[ColumnCurve<'a>]) -> Panels {
        let keys = Vec::from_iter(curves.iter().map(|it| (&it.column.name, &it.layer)).unique());
        let axes = curves.iter().map(|curve| self.axis(curve.column));
        let axes = Vec::from_iter(axes.unique_by(|axis| axis.title.clone()));
        let setups = Vec::from_iter(curves.iter().map(|it| it.setup).unique_by(|it| it.index));
        let mut panels = Vec::new();
        for axis in &axes {
            let row = curves.iter().filter(|it| self.axis(it.column).title == axis.title);
            let values = row.clone().flat_map(|curve| &curve.points).map(|&(_, value)| value);
            let highest = values.fold(0.0, f64::max);
            for &setup in &setups {
                let own = row.clone().filter(|curve| curve.setup.index == setup.index);
                let line = |curve: &ColumnCurve| {
                    let at = keys.iter().position(|key| *key == (&curve.column.name, &curve.layer));
                    let name = if keys.len() > 1 { &curve.column.name } else { "" };
                    self.series(curve, name, None, Color::Nth(at.unwrap_or_default()))
                };
                let notes = own.clone().filter_map(|curve| self.note(curve)).unique();
                let panel = Panel {
                    note: notes.chain(own.clone().filter_map(|it| it.total.clone())).join(" · "),
                    y: (axes.len() > 1).then(|| axis.clone().range(0.0, highest)),
                    ..Panel::new(self.view.names(&[setup]), own.map(line))
                };
                panels.push(self.resampler.marked(setup, panel));
            }
        }
        let columns = (axes.len() > 1).then_some(setups.len());
        let y = axes.into_iter().next().unwrap_or_default();
        Panels { columns, ..Panels::new(self.resampler.axis(), y, panels) }
    }
}
