//! `rlsim check`.

use std::path::PathBuf;

use super::options::Overrides;
use super::output::Status;
use super::{console, source};
use rlsim_base::display::words::counted;
use rlsim_base::error::{Result, printable};
use rlsim_base::units::thousands;
use rlsim_scenario::Plan;

/// Check scenarios and their logs for errors, without simulating
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim check api.toml
  rlsim check scenarios/*.toml
  rlsim check api.toml --set layer.api.type=gcra")]
pub struct Args {
    /// Scenario files, or names of built-in scenarios
    #[arg(required = true, value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,

    #[command(flatten)]
    overrides: Overrides,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        for path in &self.scenarios {
            let (scenario, _) = self.overrides.prepare(&mut source::scenario(path)?, false)?;
            scenario.notes.iter().for_each(|note| console::note(note, false));
            let requests = scenario.plans.iter().map(Plan::expected).fold(0.0, f64::max);
            console::print(&format!(
                "{} is valid: {} with up to about {} requests, and {}\n",
                printable(&path.to_string_lossy()),
                counted(scenario.plans.len() as u64, "setup"),
                thousands(requests.round() as u64),
                counted(scenario.expectations.len() as u64, "expectation"),
            ))?;
        }
        Ok(Status::Done)
    }
}
