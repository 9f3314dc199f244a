//! The charts of a comparison.

use super::criteria::{Criterion, Heading};
use super::scorecard::Scorecard;
use super::workload::{BOT_OVERLOAD, Workload};
use crate::report::colors;
use crate::report::run::Run;
use crate::report::run::charts::{self, ChartOptions};
use rlsim_chart::{BarPanel, Bars, Chart, Color, Reference};
use rlsim_scenario::Scenario;

impl Scorecard {
    pub(super) fn charts(&self, options: &ChartOptions) -> Vec<(String, Chart)> {
        let charts = [
            ("worst-case.svg", Some(self.worst_case_chart())),
            ("boundary.svg", self.workload_chart(Workload::Boundary, "boundary", options)),
            ("burst.svg", self.burst_chart(options)),
            ("costs.svg", Some(self.cost_chart())),
            ("people-and-bots.svg", Some(self.harm_chart())),
        ];
        charts.into_iter().filter_map(|(file, chart)| Some((file.to_owned(), chart?))).collect()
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
        scenario.plans = scenario.plans.drain(workload.part(self.runs.len())).collect();
        let mut runs = workload.of(&self.runs).to_vec();
        for ((plan, run), entry) in scenario.plans.iter_mut().zip(&mut runs).zip(&self.entries) {
            (plan.name, run.setup) = (entry.algorithm.to_owned(), entry.algorithm.to_owned());
        }
        charts::chart(&Run::new(document, &scenario, &runs, ""), name, options)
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
        let panel = |criterion: Criterion| BarPanel {
            reference: Some(line.clone()),
            ..self.panel(criterion, colors::ADMITTED)
        };
        let span = self.comparison.scale.boundary_span();
        let panels = [Criterion::AtOnce, Criterion::AtBoundary, Criterion::WorstPeriod].map(panel);
        let title = format!("Requests that one client can get through a limit of {limit}");
        Chart::new(title, self.bars(panels)).subtitle(format!(
            "The maximums are for the worst possible timing, at one instant and in {}. The burst \
             is twice the limit, sent in {span} across a window boundary.",
            limit.period()
        ))
    }

    fn cost_chart(&self) -> Chart {
        let title = "Peak rate, delay and memory of each algorithm";
        let panels = [
            (Criterion::PeakPace, colors::ADMITTED),
            (Criterion::Delay, colors::DELAYED),
            (Criterion::State, Color::Neutral),
        ];
        Chart::new(title, self.bars(panels.map(|(criterion, color)| self.panel(criterion, color))))
            .subtitle(format!(
                "Limit {}. Peak rate and delay are measured during a burst of 1.5 times the limit.",
                self.comparison.config.limit
            ))
    }

    fn harm_chart(&self) -> Chart {
        let title = "People rejected and bot traffic admitted by each algorithm";
        let panels = [
            self.panel(Criterion::People, colors::PEOPLE),
            self.panel(Criterion::Bots, colors::BOTS),
        ];
        Chart::new(title, self.bars(panels)).subtitle(format!(
            "Limit {}. People load pages at half the limit on average. Bots send {BOT_OVERLOAD} times \
             the limit for two periods. Shorter bars are better.",
            self.comparison.config.limit
        ))
    }

    fn panel(&self, criterion: Criterion, color: Color) -> BarPanel {
        let Heading { title, unit, .. } = criterion.heading();
        let intervals: Option<_> = self.entries.iter().map(|it| it.interval(criterion)).collect();
        let values = self.entries.iter().map(|it| it.value(criterion));
        BarPanel {
            intervals: intervals.unwrap_or_default(),
            ..BarPanel::new(title, unit, color, values)
        }
    }

    fn bars(&self, panels: impl Into<Vec<BarPanel>>) -> Bars {
        let rows = self.entries.iter().map(|entry| entry.algorithm.to_owned()).collect();
        Bars { rows, panels: panels.into(), ..Bars::default() }
    }
}
