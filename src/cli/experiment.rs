//! What `sweep` and `tune` share: their flags, and how they show a long table.

use std::path::PathBuf;

use super::folder::Folder;
use super::import::ConfigFlags;
use super::options::Overrides;
use super::output::OutputFlags;
use super::source::{self, LogFlags};
use crate::lab::experiment::Experiment;
use crate::report::run::screen::{Screen, Tone};
use rlsim_base::display::words::counted;
use rlsim_base::error::{Error, Result};
use rlsim_base::table::Table;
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
    log_flags: LogFlags,

    #[command(flatten)]
    pub nginx: ConfigFlags,
}

impl ExperimentFlags {
    /// Opens the folder for the results of `command`, and tells how the logs were read.
    pub fn open(&self, experiment: &Experiment, command: &str) -> Result<Folder> {
        let path = self.output.command_folder(&experiment.document.name, command);
        let folder = Folder::open(
            path,
            experiment.inputs.files().chain(experiment.document.path.as_deref()),
        )?;
        experiment.notes.iter().for_each(|note| self.output.note(note));
        Ok(folder)
    }

    /// The scenario that the flags describe.
    pub fn document(&self) -> Result<Document> {
        let flags = &self.log_flags;
        let mut document = match &self.scenario {
            Some(path) => {
                flags.refuse()?;
                self.nginx.refuse()?;
                source::scenario(path)?
            }
            None if self.layer.is_empty() && self.nginx.config.is_none() => {
                return Err(Error::new("there is no limit to apply to the log")
                    .help("add --layer SPEC, or --config nginx.conf"));
            }
            None => self.nginx.document(&self.log, &self.log_flags, self.output.quiet)?,
        };
        source::add_layers(&mut document, &self.layer)?;
        self.overrides.apply(&mut document)?;
        Ok(document)
    }
}

/// Shows the first rows of `table`, all of which are in `file`.
pub fn show_table(screen: &mut Screen, table: &Table, file: &str) {
    const MAX_ROWS: usize = 40;
    let rows = table.rows.iter().take(MAX_ROWS).cloned().collect();
    screen.table("", &Table { columns: table.columns.clone(), rows });
    if table.rows.len() > MAX_ROWS {
        let more = counted((table.rows.len() - MAX_ROWS) as u64, "more row");
        screen.paragraph(Tone::Faint, &format!("… and {more} in {file}"));
    }
}
