//! A scenario's `[chart.NAME]` tables, and the choice of setups by name.

use itertools::Itertools;

use crate::plan::Plan;
use crate::resolved::Scenario;
use rlsim_base::error::Result;
use rlsim_base::settings::Located;
use rlsim_chart::ChartConfig;

impl Scenario {
    /// The settings of the chart `name`: its table if it has one, and `[words]`.
    pub fn chart_config(&self, name: &str) -> ChartConfig {
        let shared = ChartConfig { words: self.words.clone(), ..ChartConfig::default() };
        match self.charts.iter().find(|(own, _)| own.value == name) {
            Some((_, config)) => config.clone().or(shared),
            None => shared,
        }
    }

    /// The positions of the setups that `names` choose, in that order.
    pub fn positions_of(&self, names: &[Located<String>]) -> Result<Vec<usize>> {
        let mut positions = Vec::new();
        for name in names {
            let before = positions.len();
            positions.extend(self.plans.iter().positions(|plan| is_called(plan, name)));
            if positions.len() == before {
                let error = name.span.error(format!("there is no setup `{}`", name.value));
                return Err(error.listing(name, self.plans.iter().map(|plan| &plan.name)));
            }
        }
        Ok(positions.into_iter().unique().collect())
    }

    /// Refuses a new name in `config` for a setup that does not exist.
    pub fn check_names(&self, config: &ChartConfig) -> Result<()> {
        let names = self.plans.iter().map(|plan| &plan.name);
        match config.names.0.iter().find(|(old, _)| !names.clone().contains(&old.value)) {
            Some((old, _)) => Err(old
                .span
                .error(format!("there is no setup `{}`", old.value))
                .listing(old, names)),
            None => Ok(()),
        }
    }

    /// Keeps the setups that `names` choose, in that order, with their expectations. Without
    /// names it keeps all.
    pub fn keep_only(&mut self, names: &[Located<String>]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let positions = self.positions_of(names)?;
        let mut plans = Vec::from_iter(self.plans.drain(..).map(Some));
        self.plans = positions.into_iter().filter_map(|at| plans[at].take()).collect();
        let kept = &self.plans;
        self.expectations.retain_mut(|expectation| {
            let written = expectation.setups.len();
            expectation.setups.retain(|name| kept.iter().any(|plan| plan.name == *name));
            self.skips_expectations |= expectation.setups.len() < written;
            !expectation.setups.is_empty()
        });
        // A chart of certain setups cannot be made without one of them.
        let is_left_out =
            |name: &Located<String>| plans.iter().flatten().any(|plan| is_called(plan, name));
        self.charts.retain(|(_, config)| !config.only.0.iter().any(is_left_out));
        Ok(())
    }
}

/// Whether `name` is the setup's own, or that of the table or the type that it fanned out from.
fn is_called(plan: &Plan, name: &str) -> bool {
    let parts = plan.name.rsplit_once('/');
    plan.name == name || parts.is_some_and(|(table, kind)| table == name || kind == name)
}
