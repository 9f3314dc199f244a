//! The flags that the commands which simulate share.

use std::sync::atomic::{AtomicU64, Ordering};

use super::chart_flags::check_words;
use super::console;
use crate::report::run::chart_config;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_chart::ChartConfig;
use rlsim_scenario::{Document, Inputs, Scenario, UnresolvedScenario};

/// Overrides of a scenario's settings.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Overrides {
    /// Override a setting by its dotted path, such as layer.api.limit=50/s
    #[arg(long, value_name = "KEY=VALUE")]
    pub set: Vec<String>,

    /// The random seed; the same seed gives the same results [default: the scenario's, or 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(..=i64::MAX as u64))]
    pub seed: Option<u64>,
}

impl Overrides {
    pub fn apply(&self, document: &mut Document) -> Result<()> {
        let seed = self.seed.map(|seed| SourceSpan::of_flag("--seed", format!("seed={seed}")));
        for place in self.set.iter().map(SourceSpan::of_set).chain(seed) {
            document.set_flag(&place)?;
        }
        Ok(())
    }

    /// Applies the overrides to `document`, decodes its logs and checks all of it.
    pub fn prepare(&self, document: &mut Document, quiet: bool) -> Result<(Scenario, Inputs)> {
        self.apply(document)?;
        let unresolved = UnresolvedScenario::read(document)?;
        let inputs = load(std::slice::from_ref(&unresolved), quiet)?;
        let mut scenario = unresolved.bind(&inputs)?;
        chart_config::prepare_all(&mut scenario)?;
        check_words(&scenario, &ChartConfig::default())?;
        document.check_flags(scenario.plans.iter().map(|plan| &plan.settings))?;
        Ok((scenario, inputs))
    }
}

/// Decodes the logs of `scenarios` under a progress bar.
pub fn load(scenarios: &[UnresolvedScenario], quiet: bool) -> Result<Inputs> {
    let reported = AtomicU64::new(0);
    console::progress("reading", quiet, |runner| {
        Inputs::load(scenarios, &|read, total| {
            let advance = read.saturating_sub(reported.fetch_max(read, Ordering::Relaxed));
            runner.advance(if total == 0 { 0.0 } else { advance as f64 / total as f64 });
        })
    })
}

/// The command line that repeats this run, without the flags that change no file's contents.
pub fn command_line() -> String {
    const WITH_VALUES: [&str; 3] = ["--out", "--format", "--shard"];
    let mut words = vec!["rlsim".to_owned()];
    let mut args = std::env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned());
    while let Some(arg) = args.next() {
        let flag = arg.split('=').next().unwrap_or_default();
        if WITH_VALUES.contains(&&*arg) {
            args.next();
        } else if !WITH_VALUES.contains(&flag) && !["--quiet", "-q"].contains(&flag) {
            words.push(shlex::try_quote(&arg).map_or_else(|_| arg.clone(), Into::into));
        }
    }
    words.join(" ")
}
