//! How an output table is declared, and how its headings and rows follow from that.

use std::collections::BTreeSet;

use crate::metrics::{Agreement, Breakdown, Changes, LayerStats, Metric, PeakSpan, Results};
use rlsim_base::table::{Cell, Column, Row, Table, Unit};
use rlsim_base::units::Nanos;

#[derive(Clone, Copy, Debug)]
pub struct TableDefinition {
    /// The stem of its file's name.
    pub name: &'static str,
    applies: fn(&Results) -> bool,
    write: fn(&Results, &mut RowWriter<'_>),
}

/// A table that every run has, whose rows `write` gives.
pub(super) const fn table(
    name: &'static str,
    write: fn(&Results, &mut RowWriter),
) -> TableDefinition {
    TableDefinition { name, applies: |_| true, write }
}

impl TableDefinition {
    pub(super) const fn only_if(self, applies: fn(&Results) -> bool) -> Self {
        Self { applies, ..self }
    }

    pub fn applies(&self, results: &Results) -> bool {
        (self.applies)(results)
    }

    /// Its metrics in the order of their columns, where peaks were measured in `spans`.
    pub fn metrics(&self, spans: &[PeakSpan]) -> Vec<Metric> {
        self.headings(spans).into_iter().filter_map(|(_, metric)| metric).collect()
    }

    /// Its columns, including those of text.
    pub fn columns(&self, spans: &[PeakSpan]) -> Vec<Column> {
        self.headings(spans).into_iter().map(|(column, _)| column).collect()
    }

    fn headings(&self, spans: &[PeakSpan]) -> Vec<(Column, Option<Metric>)> {
        let mut headings = vec![(Column::new("setup", Unit::Text), None)];
        let out = RowSink::Headings(&mut headings);
        (self.write)(&placeholder_results(), &mut RowWriter { spans, out });
        headings
    }

    pub fn rows(&self, results: &Results, spans: &[PeakSpan], each: &mut dyn FnMut(&Row)) {
        let out = RowSink::Rows(vec![results.setup.as_str().into()], each);
        (self.write)(results, &mut RowWriter { spans, out });
    }

    /// The rows of all `runs`, in memory.
    pub fn table(&self, runs: &[Results]) -> Table {
        let spans = peak_spans(runs);
        let mut table = Table { columns: self.columns(&spans), rows: Vec::new() };
        for results in runs {
            self.rows(results, &spans, &mut |row| table.rows.push(row.clone()));
        }
        table
    }
}

/// The spans in which any of the `runs` measured peaks, besides the periods, shortest first.
pub fn peak_spans(runs: &[Results]) -> Vec<PeakSpan> {
    let spans = runs.iter().flat_map(|run| &run.layers).flat_map(|layer| &layer.peak_over);
    spans.cloned().collect::<BTreeSet<_>>().into_iter().collect()
}

/// Results that give every table exactly one row. Writing that row yields the table's headings.
fn placeholder_results() -> Results {
    fn one<T: Default>() -> Vec<T> {
        vec![T::default()]
    }
    let layer = LayerStats { top: one(), demand: one(), timeline: one(), ..Default::default() };
    Results {
        classes: one(),
        layers: vec![layer],
        stores: one(),
        replicas: one(),
        timeline: one(),
        phases: one(),
        breakdowns: vec![Breakdown { values: one(), rows: one(), ..Default::default() }],
        affected: one(),
        signals: one(),
        firings: Some(one()),
        changes: Some(Changes(one())),
        agreement: Some(Agreement { mismatches: one(), ..Default::default() }),
        ..Results::default()
    }
}

enum RowSink<'a> {
    Headings(&'a mut Vec<(Column, Option<Metric>)>),
    Rows(Row, &'a mut dyn FnMut(&Row)),
}

/// Receives a table's rows, and keeps either their headings or their cells.
pub(super) struct RowWriter<'a> {
    pub spans: &'a [PeakSpan],
    out: RowSink<'a>,
}

impl RowWriter<'_> {
    /// Ends a row. The next row starts with the same first cell, which is the setup's name.
    pub fn end(&mut self) {
        if let RowSink::Rows(row, each) = &mut self.out {
            each(row);
            row.truncate(1);
        }
    }

    pub fn text(&mut self, name: &str, text: impl Into<Cell>) {
        match &mut self.out {
            RowSink::Headings(headings) => headings.push((Column::new(name, Unit::Text), None)),
            RowSink::Rows(row, _) => row.push(text.into()),
        }
    }

    pub fn put(&mut self, metric: Metric, value: impl Into<Cell>) {
        match &mut self.out {
            RowSink::Headings(headings) => headings.push((metric.column(), Some(metric))),
            RowSink::Rows(row, _) => row.push(value.into()),
        }
    }

    pub fn share(&mut self, metric: Metric, part: u64, whole: u64) {
        self.put(metric, part as f64 / whole as f64);
    }

    pub fn millis(&mut self, metric: Metric, time: impl Into<Option<Nanos>>) {
        self.put(metric, time.into().map(Nanos::as_millis));
    }

    pub fn mean_millis(&mut self, metric: Metric, total_nanos: f64, count: u64) {
        self.put(metric, total_nanos / 1e6 / count as f64);
    }
}
