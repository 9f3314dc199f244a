//! Reading a metric's value from the results of a run.

use super::tables::{LAYERS, PHASES, SUMMARY, TRAFFIC};
use super::{Metric, PeakSpan, Results, TableDefinition};
use rlsim_base::table::{Cell, Row, Table};

/// The part of a setup that a metric is measured over. It selects one row of one table.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MetricScope {
    Setup,
    Traffic(String),
    Layer(String),
    Phase(String),
}

impl MetricScope {
    /// The table that holds its metrics.
    pub fn table(&self) -> TableDefinition {
        match self {
            Self::Setup => SUMMARY,
            Self::Traffic(_) => TRAFFIC,
            Self::Layer(_) => LAYERS,
            Self::Phase(_) => PHASES,
        }
    }

    /// The column that names its row, and the name. The whole setup has none.
    pub fn filter(&self) -> Option<(&'static str, &str)> {
        match self {
            Self::Setup => None,
            Self::Traffic(name) => Some(("traffic", name)),
            Self::Layer(name) => Some(("layer", name)),
            Self::Phase(name) => Some(("phase", name)),
        }
    }

    /// Its row for `setup` in `table`, which has the columns of [`Self::table`].
    pub fn row<'a>(&self, table: &'a Table, setup: &str) -> Option<&'a Row> {
        let names = || self.filter().into_iter().chain([("setup", setup)]);
        let matches = |row| names().all(|(key, name)| table.cell(row, key).text() == Some(name));
        table.rows.iter().find(|row| matches(row))
    }

    /// The values of `metrics` in `results`, or nothing if the setup has no such part.
    /// A metric that the scope's table lacks is empty.
    pub fn values(&self, metrics: &[Metric], results: &Results) -> Option<Vec<Cell>> {
        let span = |metric: &Metric| match metric {
            Metric::PeakOver(span) => Some(span.clone()),
            _ => None,
        };
        let spans: Vec<PeakSpan> = metrics.iter().filter_map(span).collect();
        let mut table = Table { columns: self.table().columns(&spans), rows: Vec::new() };
        self.table().rows(results, &spans, &mut |row| table.rows.push(row.clone()));
        let row = self.row(&table, &results.setup)?;
        Some(metrics.iter().map(|metric| table.cell(row, metric).clone()).collect())
    }

    /// The value of one metric. It computes a whole table, so [`Self::values`] is faster for many.
    pub fn value(&self, metric: &Metric, results: &Results) -> Option<Cell> {
        self.values(std::slice::from_ref(metric), results)?.pop()
    }

    /// Whether the value of `metric` in `results` is an estimated peak, or follows from one.
    pub fn is_estimate(&self, metric: &Metric, results: &Results) -> bool {
        let layer = match self {
            Self::Layer(name) => results.layers.iter().find(|layer| layer.name == *name),
            _ => results.most_exceeded(),
        };
        let peaks = layer.map_or(&[][..], |layer| &layer.peaks);
        let peak = match metric {
            Metric::PeakOver(span) => peaks.iter().find(|peak| peak.span == span.length),
            Metric::Peak | Metric::PeakRatio | Metric::Overshoot => peaks.first(),
            _ => None,
        };
        peak.is_some_and(|peak| peak.is_estimate)
    }
}
