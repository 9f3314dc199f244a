//! The charts of a comparison.

use itertools::Itertools;

use super::criteria::Criterion::{self, *};
use super::criteria::Heading;
use super::scorecard::Scorecard;
use super::workload::{BOT_OVERLOAD, Workload};
use crate::report::colors::{ADMITTED, BOTS, DELAYED, PEOPLE};
use crate::report::run::charts::{self, ChartOptions};
use crate::report::run::{RunReport, chart_config};
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Located;
use rlsim_base::units::Nanos;
use rlsim_chart::{BarPanel, Bars, Chart, ChartConfig, Color, Plot, Reference};
use rlsim_scenario::Scenario;

impl Scorecard {
    /// Each chart with its file's name. The chart called `chosen` gets all of `config`, and the
    /// others get only the settings that suit any chart.
    pub fn charts(&self, chosen: &str, config: &ChartConfig) -> Result<Vec<(String, Chart)>> {
        let algorithms = Vec::from_iter(self.entries.iter().map(|entry| entry.algorithm));
        let (only, shared) = (chosen_rows(&algorithms, config)?, config.shared());
        let options = &chart_config::options(&shared, only.clone(), Nanos::NEVER);
        let charts = [
            ("worst-case", Some(self.worst_case_chart())),
            ("boundary", self.workload_chart(Workload::Boundary, "boundary", options)),
            ("burst", self.burst_chart(options)),
            ("costs", Some(self.cost_chart())),
            ("people-and-bots", Some(self.harm_chart())),
        ];
        let charts = Vec::from_iter(charts.into_iter().filter_map(|(name, it)| Some((name, it?))));
        let names = Vec::from_iter(charts.iter().map(|(name, _)| *name));
        if !names.contains(&chosen) {
            return Err(Error::new(format!("there is no chart `{chosen}`")).listing(chosen, names));
        }
        let apply = |(name, mut chart): (&str, Chart)| {
            arrange_rows(&mut chart, &only, config);
            Ok((format!("{name}.svg"), if name == chosen { config } else { &shared }.apply(chart)?))
        };
        charts.into_iter().map(apply).collect()
    }

    /// The chart that `rlsim run` would call `name` if `workload` were the whole scenario.
    fn workload_chart(
        &self,
        workload: Workload,
        name: &str,
        options: &ChartOptions,
    ) -> Option<Chart> {
        let document = &self.comparison.document;
        let mut scenario = Scenario::prepare(document).ok()?;
        let mut runs = workload.of(&self.runs).to_vec();
        scenario.plans.retain(|plan| runs.iter().any(|run| run.setup == plan.name));
        for ((plan, run), entry) in scenario.plans.iter_mut().zip(&mut runs).zip(&self.entries) {
            (plan.name, run.setup) = (entry.algorithm.to_owned(), entry.algorithm.to_owned());
        }
        charts::chart(&RunReport::new(document, &scenario, &runs, ""), name, options)
    }

    fn burst_chart(&self, options: &ChartOptions) -> Option<Chart> {
        let options =
            ChartOptions { span: Some(self.comparison.scale.burst_time()), ..options.clone() };
        let chart = self.workload_chart(Workload::Bursty, "timeline", &options)?;
        let title = "How each algorithm handles a burst of 1.5 times the limit".to_owned();
        let subtitle = "Running totals. A delayed request is counted when its delay ends.";
        Some(Chart { title, ..chart }.subtitle(subtitle))
    }

    fn worst_case_chart(&self) -> Chart {
        let limit = self.comparison.config.limit;
        let line = Reference::ceiling(limit.count(), format!("limit {limit}"), "over the limit");
        let mut bars = self.bars([AtOnce, AtBoundary, WorstPeriod].map(|it| (it, ADMITTED)));
        bars.panels.iter_mut().for_each(|panel| panel.reference = Some(line.clone()));
        let span = self.comparison.scale.boundary_span();
        let title = format!("Requests that one client can get through a limit of {limit}");
        Chart::new(title, bars).subtitle(format!(
            "The maximums are for the worst possible timing, at one instant and in {}. The burst \
             is twice the limit, sent in {span} across a window boundary.",
            limit.period()
        ))
    }

    fn cost_chart(&self) -> Chart {
        let title = "Peak rate, delay and memory of each algorithm";
        let bars = self.bars([(PeakPace, ADMITTED), (Delay, DELAYED), (State, Color::Neutral)]);
        Chart::new(title, bars).subtitle(format!(
            "Limit {}. Peak rate and delay are measured during a burst of 1.5 times the limit.",
            self.comparison.config.limit
        ))
    }

    fn harm_chart(&self) -> Chart {
        let title = "People rejected and bot traffic admitted by each algorithm";
        Chart::new(title, self.bars([(People, PEOPLE), (Bots, BOTS)])).subtitle(format!(
            "Limit {}. People load pages at half the limit on average. Bots send {BOT_OVERLOAD} times \
             the limit for two periods. Shorter bars are better.",
            self.comparison.config.limit
        ))
    }

    /// A row for each algorithm, and a panel for each of `criteria` in its colour.
    fn bars(&self, criteria: impl IntoIterator<Item = (Criterion, Color)>) -> Bars {
        let panel = |(criterion, color): (Criterion, Color)| {
            let Heading { title, unit, .. } = criterion.heading();
            let intervals = self.entries.iter().map(|it| it.interval(criterion));
            let intervals = intervals.collect::<Option<_>>().unwrap_or_default();
            let values = self.entries.iter().map(|it| it.value(criterion));
            BarPanel { intervals, ..BarPanel::new(title, unit, color, values) }
        };
        let rows = self.entries.iter().map(|entry| entry.algorithm.to_owned()).collect();
        Bars { rows, panels: criteria.into_iter().map(panel).collect(), ..Bars::default() }
    }
}

/// The positions of the `names` that `config.only` picks; empty if it shows all. An unknown name in
/// `config` is an error.
pub(super) fn chosen_rows(names: &[&str], config: &ChartConfig) -> Result<Vec<usize>> {
    let position = |name: &Located<String>| {
        names.iter().position(|it| *it == name.value).ok_or_else(|| {
            let error = name.span.error(format!("`{}` is not in the comparison", name.value));
            error.listing(name, names)
        })
    };
    config.names.0.iter().try_for_each(|(old, _)| position(old).map(drop))?;
    config.only.0.iter().unique_by(|name| &name.value).map(position).try_collect()
}

/// Keeps `only` those rows of a bar chart, if any are given, and renames them.
pub(super) fn arrange_rows(chart: &mut Chart, only: &[usize], config: &ChartConfig) {
    if let Plot::Bars(bars) = &mut chart.plot {
        if !only.is_empty() {
            bars.select_rows(only);
        }
        bars.rows.iter_mut().for_each(|row| *row = config.name_of(row).to_owned());
    }
}
