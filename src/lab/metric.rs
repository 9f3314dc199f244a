//! Metrics as users name them: `p99_ms` for a whole setup, or `traffic.users.p99_ms` for a part.

use std::collections::BTreeSet;

use itertools::Itertools;

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::table::{Column, Unit};
use rlsim_model::metrics::{Metric, MetricScope, PeakSpan, Results};
use rlsim_scenario::{Layer, Plan};

/// A metric of a whole setup, or of one class, layer or phase.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopedMetric {
    pub scope: MetricScope,
    pub metric: Metric,
}

impl ScopedMetric {
    pub fn column(&self) -> Column {
        let prefix = self.scope.filter().map(|(kind, name)| format!("{kind}.{name}."));
        Column::new(prefix.unwrap_or_default() + self.metric.name(), self.metric.unit())
    }
}

/// The value of each of `metrics` in `results`, if it has one.
pub fn measure(metrics: &[ScopedMetric], results: &Results) -> Vec<Option<f64>> {
    let of_one_scope = |group: &[ScopedMetric]| {
        let metrics = group.iter().map(|it| it.metric.clone()).collect_vec();
        let cells = group[0].scope.values(&metrics, results).unwrap_or_default();
        (0..group.len()).map(move |at| cells.get(at)?.number())
    };
    metrics.chunk_by(|a, b| a.scope == b.scope).flat_map(of_one_scope).collect()
}

/// The classes, layers, phases and peak spans that some plans have.
#[derive(Clone, Debug, Default)]
pub struct Catalogue {
    spans: BTreeSet<PeakSpan>,
    /// Such as `traffic.users`.
    scopes: BTreeSet<String>,
    pub has_baseline: bool,
}

impl Catalogue {
    pub(super) fn add(&mut self, plan: &Plan) {
        let classes = plan.classes.iter().map(|class| format!("traffic.{}", class.name));
        let layers = plan.layers.iter().map(|layer| format!("layer.{}", layer.name));
        let phases = plan.layout.phases.iter().map(|(name, _)| format!("phase.{name}"));
        self.scopes.extend(classes.chain(layers).chain(phases));
        self.has_baseline |= plan.baseline.is_some();
        let rates = plan.layers.iter().filter_map(Layer::rate);
        self.spans.extend(rates.flat_map(|rate| rate.peak_over.clone()));
    }

    pub fn metrics(&self, scope: &MetricScope) -> Vec<ScopedMetric> {
        let metrics = scope.table().metrics(&self.spans.iter().cloned().collect_vec());
        metrics.into_iter().map(|metric| ScopedMetric { scope: scope.clone(), metric }).collect()
    }

    pub fn find(&self, place: &SourceSpan) -> Result<ScopedMetric> {
        let (path, scope, name) = split(place.text().trim());
        if !path.is_empty() && !self.scopes.contains(path) {
            let error = place.error(format!("`{path}` is not a traffic class, a layer or a phase"));
            return Err(error.suggest(path, &self.scopes));
        }
        let metrics = self.metrics(&scope);
        let found = metrics.iter().find(|it| it.metric.name().eq_ignore_ascii_case(name));
        found.cloned().ok_or_else(|| {
            let message = format!("the {} table has no metric `{name}`", scope.table().name);
            place.error(message).suggest(name, metrics.iter().map(|it| &it.metric))
        })
    }
}

/// Splits a metric's name at its last dot. Returns the path, the path's scope, and the bare name.
fn split(written: &str) -> (&str, MetricScope, &str) {
    let (path, name) = written.rsplit_once('.').unwrap_or(("", written));
    let scope = match path.split_once('.') {
        None => MetricScope::Setup,
        Some(("traffic", name)) => MetricScope::Traffic(name.to_owned()),
        Some(("layer", name)) => MetricScope::Layer(name.to_owned()),
        Some((_, name)) => MetricScope::Phase(name.to_owned()),
    };
    (path, scope, name)
}

/// A metric's name for sentences and charts, such as `p99 latency of users`. It is derived from the
/// column, because a shard stores only columns.
pub(super) fn label(column: &Column) -> String {
    let (_, scope, name) = split(&column.name);
    let metric = scope.table().metrics(&[]).into_iter().find(|metric| metric.name() == name);
    // The values are shown with their unit, so the label leaves it out.
    let stem = if column.unit == Unit::Millis { name.trim_end_matches("_ms") } else { name };
    let name = match metric {
        Some(Metric::SucceededPerSecond) => "succeeded per second".to_owned(),
        Some(metric) if metric.percentile().is_some() => format!("{stem} latency"),
        _ => stem.replace('_', " "),
    };
    match scope {
        MetricScope::Setup => name,
        MetricScope::Phase(phase) => format!("{name} in {phase}"),
        MetricScope::Traffic(owner) | MetricScope::Layer(owner) => format!("{name} of {owner}"),
    }
}
