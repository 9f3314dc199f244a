//! Marks the peaks that are estimates in tables and notes.

use itertools::Itertools;

use rlsim_base::display::number::shown;
use rlsim_base::display::words::listed;
use rlsim_base::table::Table;
use rlsim_model::metrics::{Metric, MetricScope, MetricSubject, Results};

/// The note that the figures called `name` rest on an estimate.
pub fn note(name: &str) -> String {
    format!("{name} is based on a peak that is an estimate, within 1%")
}

/// Puts `≈` before each estimated value of `metrics` in `table`, which has a row for each setup of
/// `runs` or for each of their layers.
pub(super) fn mark(table: &mut Table, metrics: &[Metric], runs: &[Results]) {
    for metric in metrics.iter().filter(|metric| metric.subject() == MetricSubject::Peak) {
        let Some(at) = table.position(metric) else { continue };
        let is_estimate = |row| {
            let name = |key| table.cell(row, key).text();
            let scope =
                name("layer").map_or(MetricScope::Setup, |it| MetricScope::Layer(it.into()));
            runs.iter().any(|it| Some(&*it.setup) == name("setup") && scope.is_estimate(metric, it))
        };
        for index in table.rows.iter().positions(is_estimate).collect_vec() {
            let cell = &mut table.rows[index][at];
            *cell = format!("≈{}", shown(cell, metric.unit())).into();
        }
    }
}

/// Names the layers that have an estimated peak in any of `runs`.
pub fn caveat(runs: &[Results]) -> Option<String> {
    let layers = runs.iter().flat_map(Results::by_spacing).flat_map(|replay| &replay.layers);
    let estimated = layers
        .filter(|layer| layer.is_demand_estimate || layer.peaks.iter().any(|it| it.is_estimate));
    let names = listed(estimated.map(|layer| layer.name.as_str()).unique());
    (!names.is_empty()).then(|| format!("the peaks of {names} are estimates, within 1%"))
}
