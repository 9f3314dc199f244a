//! Makes a chart of a run to a user's settings, from `[chart.NAME]` or the command line.

use itertools::Itertools;

use super::RunReport;
use super::charts::registry::CHARTS;
use super::charts::{self, ChartOptions, column};
use super::timeline_column::TimelineColumn;
use crate::report::{file_name, spacing};
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Located;
use rlsim_base::units::Nanos;
use rlsim_chart::{Chart, ChartConfig};
use rlsim_model::traffic::Spacing;
use rlsim_scenario::{Plan, Scenario};

/// The name of the `[chart.NAME]` table that `rlsim explain` reads.
const EXPLAIN: &str = "explain";
/// The suffix of the name of a chart that shows a log with its requests bunched.
const BUNCHED: &str = "-bunched";

/// The names of the built-in charts, whether or not a run gives them anything to draw.
fn built_in_names(scenario: &Scenario) -> Vec<String> {
    let labels = scenario.plans.iter().flat_map(|plan| {
        let shown = plan.counted_labels.iter().filter(|counted| counted.shown);
        shown.map(|counted| file_name(&plan.labels[counted.label.0]))
    });
    let labels = Vec::from_iter(labels.unique());
    let names = CHARTS.iter().flat_map(|entry| match entry.name.strip_suffix("LABEL") {
        Some(prefix) => labels.iter().map(|label| format!("{prefix}{label}")).collect(),
        None => vec![entry.name.to_owned()],
    });
    names.collect()
}

/// Checks each `[chart.NAME]` of `scenario`, as [`prepare`] does.
pub fn prepare_all(scenario: &mut Scenario) -> Result<()> {
    let tables = scenario.charts.clone();
    let files = tables.iter().map(|(name, _)| name);
    if let Some(name) = files.duplicates_by(|name| file_name(name).to_lowercase()).next() {
        return Err(name.span.error("another chart would be written to the same file"));
    }
    let mut tables = tables.iter().filter(|(name, _)| name.value != EXPLAIN);
    tables.try_for_each(|(name, config)| prepare(scenario, name, config))
}

/// Validates the settings of a chart before the run, and makes the plans measure the columns that
/// it plots.
pub fn prepare(
    scenario: &mut Scenario,
    name: &Located<String>,
    config: &ChartConfig,
) -> Result<()> {
    config.check_span()?;
    scenario.positions_of(&config.only.0)?;
    scenario.check_names(config)?;
    let columns = TimelineColumn::all_of(config, scenario)?;
    if columns.iter().any(|column| column.metric.needs_state()) {
        scenario.plans.iter_mut().for_each(Plan::measure_state);
    }
    if !columns.is_empty() {
        let both = config.base.as_ref().map(|base| base.span.error("give `base` or `y`, not both"));
        return both.map_or(Ok(()), Err);
    }
    if let Some(switch) = config.cumulative.as_ref().or(config.overlay.as_ref()) {
        let error = switch.span.error("this applies only to columns that `y` chooses");
        return Err(error.help("for example, add --y succeeded"));
    }
    let (base, known) = (config.base.as_ref().unwrap_or(name), built_in_names(scenario));
    if known.iter().any(|it| it == base.strip_suffix(BUNCHED).unwrap_or(base)) {
        return Ok(());
    }
    let own = scenario.charts.iter().filter(|(_, it)| it.base.is_some() || !it.y.0.is_empty());
    let known = own.map(|(name, _)| &name.value).chain(&known);
    let error = base.span.error(format!("there is no chart `{}`", base.value));
    Err(error.listing(base, known).help("a chart of your own needs `y` or `base`"))
}

/// What `config` asks of a built-in chart of `setups`, in a run that lasts until `end`.
pub fn options(config: &ChartConfig, setups: Vec<usize>, end: Nanos) -> ChartOptions {
    let [from, to] = [&config.from, &config.to].map(|it| it.as_ref().map(|time| time.value));
    let start = from.unwrap_or_default();
    ChartOptions {
        setups,
        span: from.or(to).map(|_| start..to.unwrap_or(end).max(start)),
        names: config.names.0.iter().map(|(old, new)| (old.value.clone(), new.clone())).collect(),
        words: config.words.clone(),
    }
}

impl RunReport<'_> {
    /// The names of the charts that have something to draw: the scenario's own, then the built-in.
    pub fn chart_names(&self) -> Vec<String> {
        let own = self.scenario.charts.iter().map(|(name, _)| name.value.clone());
        let mut names = own.chain(built_in_names(self.scenario)).unique().collect_vec();
        names.retain(|it| matches!(self.draw(it, &self.scenario.chart_config(it)), Ok(Some(_))));
        names
    }

    /// The charts of the report with their files' names: those that apply, in the words of
    /// `[words]`, and one for each `[chart.NAME]`.
    pub(super) fn charts(&self) -> Vec<(String, Chart)> {
        let shared = ChartConfig { words: self.scenario.words.clone(), ..ChartConfig::default() };
        let in_words = |(file, chart)| Some((file, shared.apply(chart).ok()?));
        let mut all = Vec::from_iter(charts::of_report(self).into_iter().filter_map(in_words));
        for (name, _) in self.chart_tables() {
            let Ok(chart) = self.configured_chart(name, &self.scenario.chart_config(name)) else {
                continue;
            };
            let file = format!("{}.svg", file_name(name));
            match all.iter_mut().find(|(other, _)| *other == file) {
                Some((_, automatic)) => *automatic = chart,
                None => all.push((file, chart)),
            }
        }
        all
    }

    /// A note for each `[chart.NAME]` that the report could not follow.
    pub fn chart_notes(&self) -> Vec<String> {
        let note = |(name, _): &(Located<String>, ChartConfig)| {
            let config = self.scenario.chart_config(name);
            // A built-in chart with nothing to show is left out silently, as in any report.
            let is_own = config.base.is_some() || !config.y.0.is_empty();
            if !is_own && matches!(self.draw(name, &config), Ok(None)) {
                return None;
            }
            let error =
                self.configured_chart(name, &config).and_then(|chart| chart.check_size()).err()?;
            Some(format!("[chart.{}] cannot be drawn as written: {}", name.value, error.message()))
        };
        self.chart_tables().filter_map(note).collect()
    }

    fn chart_tables(&self) -> impl Iterator<Item = &(Located<String>, ChartConfig)> {
        self.scenario.charts.iter().filter(|(name, _)| name.value != EXPLAIN)
    }

    /// The chart `name` with these settings, which have passed [`prepare`].
    pub fn configured_chart(&self, name: &str, config: &ChartConfig) -> Result<Chart> {
        let Some(chart) = self.draw(name, config)? else {
            let error =
                Error::new(format!("the chart `{name}` has nothing to draw for these setups"));
            return Err(error.help(format!("available charts: {}", self.chart_names().join(", "))));
        };
        self.fill_placeholders(config)?.apply(chart)
    }

    fn draw(&self, name: &str, config: &ChartConfig) -> Result<Option<Chart>> {
        let lengths = self.runs.iter().map(|run| run.step * run.timeline.len() as u64);
        let end = lengths.max().unwrap_or_default();
        if let Some(from) = config.from.as_ref().filter(|from| from.value >= end) {
            return Err(from.span.error(format!("the run ends at {end}")));
        }
        let options = options(config, self.scenario.positions_of(&config.only.0)?, end);
        let columns = TimelineColumn::all_of(config, self.scenario)?;
        if !columns.is_empty() {
            let chart = column::chart(self, &columns, config, &options);
            let titled = |chart| spacing::titled(chart, Spacing::Spread);
            return Ok(if self.bunched.is_some() { chart.map(titled) } else { chart });
        }
        let base = config.base.as_ref().map_or(name, |base| base);
        Ok(match base.strip_suffix(BUNCHED).zip(self.bunched.as_deref()) {
            Some((base, bunched)) => charts::chart(bunched, base, &options),
            None => charts::chart(self, base, &options),
        })
    }
}
