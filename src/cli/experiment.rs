//! The flags that `sweep` and `tune` share.

use std::path::PathBuf;

use super::folder::Folder;
use super::options::Overrides;
use super::output::OutputFlags;
use super::replay::ReplayFlags;
use crate::lab::experiment::Experiment;
use rlsim_base::error::Result;
use rlsim_scenario::Document;

/// What is simulated: a scenario or logs, with layers to add; and where its results go.
#[derive(Debug, clap::Args)]
pub struct ExperimentFlags {
    /// A scenario file, or the name of a built-in scenario
    #[arg(value_name = "SCENARIO", required_unless_present = "log")]
    scenario: Option<PathBuf>,

    /// Logs to use as the traffic, in place of a scenario; - is standard input
    #[arg(long, value_name = "LOG", num_args = 1.., conflicts_with = "scenario")]
    log: Vec<PathBuf>,

    /// A limit, such as 'nginx limit=10/s burst=20 key=ip'; repeat the flag for a chain of limits
    #[arg(long, value_name = "SPEC")]
    layer: Vec<String>,

    #[command(flatten)]
    overrides: Overrides,

    #[command(flatten)]
    pub output: OutputFlags,

    #[command(flatten)]
    pub source: ReplayFlags,
}

impl ExperimentFlags {
    /// Opens the folder for the results of `command`, and tells how the logs were read.
    pub fn open(&self, experiment: &Experiment, command: &str) -> Result<Folder> {
        let path = self.output.command_folder(&experiment.document.name, command);
        let inputs = experiment.inputs.files().chain(experiment.document.path.as_deref());
        let folder = Folder::open(path, inputs)?;
        experiment.notes.iter().for_each(|note| self.output.note(note));
        Ok(folder)
    }

    pub fn document(&self, writes_decisions: bool) -> Result<Document> {
        let (scenario, quiet) = (self.scenario.as_deref(), self.output.quiet);
        let mut document = self.source.document(scenario, &self.log, &self.layer, quiet)?;
        document.keeps_sources = writes_decisions;
        self.overrides.apply(&mut document)?;
        Ok(document)
    }
}
