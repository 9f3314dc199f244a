//! The columns of timeline.csv and layer-timeline.csv, as a user chooses them for a chart.

use itertools::Itertools;

use super::Setup;
use crate::report::phrases as p;
use rlsim_base::error::Result;
use rlsim_base::settings::Located;
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::Phrase;
use rlsim_model::metrics::tables::{LAYER_TIMELINE, TIMELINE};
use rlsim_model::metrics::{CountKind, Metric, MetricSubject, TableDefinition};
use rlsim_scenario::Scenario;

#[derive(Clone, Debug)]
pub struct TimelineColumn {
    pub name: String,
    pub metric: Metric,
    table: TableDefinition,
    /// The one layer whose rows it takes from `table`, if not all.
    layer: Option<String>,
}

impl TimelineColumn {
    /// The columns of `config.y`. `LAYER.COLUMN` is a column of one layer.
    pub fn all_of(config: &ChartConfig, scenario: &Scenario) -> Result<Vec<Self>> {
        let known = Self::known(scenario);
        let find = |name: &Located<String>| {
            let Some(column) = known.iter().find(|it| it.name == name.value) else {
                let bare = known.iter().filter(|it| it.layer.is_none());
                let message = format!("the timelines have no numeric column `{}`", name.value);
                let error = name.span.error(message).listing(name, bare.map(|it| &it.name));
                return Err(error.help("write LAYER.COLUMN for a column of one layer"));
            };
            if config.is_cumulative() && column.counted().is_none() {
                let message = format!("`{}` is not a count, so it cannot be added up", name.value);
                let counts = known.iter().filter(|it| it.counted().is_some());
                let counts = counts.map(|it| it.metric.name()).unique().join(", ");
                return Err(name.span.error(message).help(format!("the counts are: {counts}")));
            }
            Ok(column.clone())
        };
        config.y.0.iter().unique_by(|name| &name.value).map(find).collect()
    }

    pub(super) fn known(scenario: &Scenario) -> Vec<Self> {
        let layers = scenario.plans.iter().flat_map(|plan| &plan.layers).map(|it| it.name.clone());
        let of_layers = layers.unique().map(|layer| (LAYER_TIMELINE, Some(layer)));
        let sources = [(TIMELINE, None), (LAYER_TIMELINE, None)].into_iter().chain(of_layers);
        let columns = sources.flat_map(|(table, layer)| {
            table.metrics(&[]).into_iter().filter(|it| *it != Metric::Time).map(move |metric| {
                let name = layer.as_deref().into_iter().chain([metric.name()]).join(".");
                Self { name, metric, table, layer: layer.clone() }
            })
        });
        columns.collect()
    }

    /// The things that the column counts in each step. Returns nothing for a gauge, such as a
    /// queue's length.
    pub fn counted(&self) -> Option<Phrase> {
        let is_count = CountKind::ALL.iter().any(|(_, metric)| *metric == self.metric);
        match self.metric {
            Metric::StoreCalls | Metric::StoreTimeouts => Some(p::CALLS),
            Metric::Allowed | Metric::Rejected if self.table.name != TIMELINE.name => {
                Some(p::ATTEMPTS)
            }
            _ if is_count && self.metric.subject() == MetricSubject::Requests => Some(p::REQUESTS),
            _ => is_count.then_some(p::ATTEMPTS),
        }
    }

    /// Its value in each step, once for the setup or once for each layer with that layer's name.
    pub fn values(&self, setup: Setup) -> Vec<(Option<String>, Vec<f64>)> {
        let columns = self.table.columns(&[]);
        let position = |name: &str| columns.iter().position(|column| column.name == name);
        let Some(at) = position(self.metric.name()) else { return Vec::new() };
        let layer_at = position("layer");
        let mut all: Vec<(Option<String>, Vec<f64>)> = Vec::new();
        self.table.rows(setup.results, &[], &mut |row| {
            let layer = layer_at.and_then(|at| row[at].text());
            let value = row[at].number().unwrap_or(f64::NAN);
            match all.last_mut() {
                Some((last, values)) if last.as_deref() == layer => values.push(value),
                _ => all.push((layer.map(str::to_owned), vec![value])),
            }
        });
        all.retain(|(layer, values)| {
            values.iter().any(|value| value.is_finite())
                && (self.layer.is_none() || self.layer == *layer)
        });
        all
    }
}
