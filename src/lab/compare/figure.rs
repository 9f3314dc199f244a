//! Applies the user's chart settings to the charts of a comparison.

use itertools::Itertools;

use super::scorecard::Scorecard;
use crate::report::run::figure;
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Located;
use rlsim_base::units::Nanos;
use rlsim_chart::{Chart, ChartConfig, Plot};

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

impl Scorecard {
    /// Each chart with its file's name. The chart called `chosen` gets all of `config`, and the
    /// others get only the settings that suit any chart.
    pub fn configured_charts(
        &self,
        chosen: &str,
        config: &ChartConfig,
    ) -> Result<Vec<(String, Chart)>> {
        let algorithms = Vec::from_iter(self.entries.iter().map(|entry| entry.algorithm));
        let only = chosen_rows(&algorithms, config)?;
        let shared = config.shared();
        let charts = self.charts(&figure::options(&shared, only.clone(), Nanos::NEVER));

        let names = Vec::from_iter(charts.iter().map(|it| it.0.trim_end_matches(".svg")));
        let Some(chosen) = names.iter().position(|name| *name == chosen) else {
            return Err(Error::new(format!("there is no chart `{chosen}`")).listing(chosen, names));
        };
        let apply = |(at, (file, mut chart)): (usize, (String, Chart))| {
            arrange_rows(&mut chart, &only, config);
            Ok((file, if at == chosen { config } else { &shared }.apply(chart)?))
        };
        charts.into_iter().enumerate().map(apply).collect()
    }
}
