//! The choice of setups by name, and a scenario's `[chart.NAME]` tables.

use itertools::Itertools;

use crate::resolved::Scenario;
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Located;
use rlsim_chart::ChartConfig;

impl Scenario {
    /// The settings of the chart `name`: its own table, if it has one, and `[words]`.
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
            positions.extend(self.plans.iter().positions(|plan| plan.is_called(name)));
            if positions.len() == before {
                return Err(self.unknown_setup(name));
            }
        }
        Ok(positions.into_iter().unique().collect())
    }

    /// Refuses a `config` that renames a setup that does not exist.
    pub fn check_names(&self, config: &ChartConfig) -> Result<()> {
        let is_unknown = |old: &&Located<String>| self.plans.iter().all(|it| it.name != old.value);
        let unknown = config.names.0.iter().map(|(old, _)| old).find(is_unknown);
        unknown.map_or(Ok(()), |old| Err(self.unknown_setup(old)))
    }

    fn unknown_setup(&self, name: &Located<String>) -> Error {
        let error = name.error(format!("there is no setup `{}`", name.value));
        error.listing(name, self.plans.iter().map(|plan| &plan.name))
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
        // A chart that names a setup cannot be drawn once that setup is left out.
        let is_left_out =
            |name: &Located<String>| plans.iter().flatten().any(|plan| plan.is_called(name));
        self.charts.retain(|(_, config)| !config.only.0.iter().any(is_left_out));
        Ok(())
    }
}
