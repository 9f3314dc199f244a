//! How every command that simulates ends: it writes its folder, prints, and sets the exit code.

use std::path::{Path, PathBuf};

use super::console;
use super::folder::Folder;
use crate::lab::runner::Runner;
use crate::report::run::screen::{Screen, show_files};
use crate::report::{Artifact, Format, file_name};
use rlsim_base::error::Result;
use rlsim_chart::Theme;

/// How a command ended, if not with an error. The value is its exit code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    Done = 0,
    /// An expectation or a goal is not met.
    NotMet = 1,
}

/// All that a command has to write and to say.
pub struct Report<'a> {
    pub artifacts: Vec<Artifact<'a>>,
    /// The members that `run.json` gains.
    pub manifest: serde_json::Value,
    /// Draws the results for a person.
    pub show: &'a dyn Fn(&mut Screen),
    /// Renders the main table in a format that `--format` asked for.
    pub render: &'a dyn Fn(Format) -> String,
    /// What the user should know to judge the results.
    pub notes: Vec<String>,
    /// A sentence for each expectation or goal that is not met. `show` must say the same.
    pub unmet: Vec<String>,
}

/// Where results go and how they look.
#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// The folder for tables, charts and the report [default: output/NAME]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,

    /// How the main table is printed
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    pub format: Format,

    /// The colours of the SVG charts [default: light, or for `merge` the sweep's]
    #[arg(long, value_enum)]
    pub theme: Option<Theme>,

    /// Print only errors, unmet expectations and any table that --format asks for
    #[arg(long, short)]
    pub quiet: bool,
}

impl OutputFlags {
    pub fn theme(&self) -> Theme {
        self.theme.unwrap_or_default()
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.out.clone().unwrap_or_else(|| Path::new("output").join(file_name(name)))
    }

    /// Like [`OutputFlags::folder`], but the default differs from the folder of `rlsim run`.
    pub fn command_folder(&self, name: &str, command: &str) -> PathBuf {
        let default = || Path::new("output").join(format!("{}-{command}", file_name(name)));
        self.out.clone().unwrap_or_else(default)
    }

    /// Does `work` under a progress bar that says what it is `doing`.
    pub fn with_progress<T>(&self, doing: &'static str, work: impl FnOnce(Runner<'_>) -> T) -> T {
        console::progress(doing, self.quiet, work)
    }

    /// Whether results are printed for a person, and not for a program or for nobody.
    pub fn is_for_people(&self) -> bool {
        self.format == Format::Table && !self.quiet
    }

    /// Commits `folder` with the files of `report`, and prints it.
    pub fn finish(&self, mut folder: Folder, report: Report<'_>) -> Result<Status> {
        folder.add(report.artifacts)?;
        let path = folder.path().to_owned();
        let files = folder.commit(report.manifest)?;
        if self.is_for_people() {
            let mut screen = Screen::new(console::paint());
            (report.show)(&mut screen);
            screen.gap();
            show_files(&mut screen, &path, &files);
            console::print(&screen.text)?;
        } else {
            if self.format != Format::Table {
                console::print(&(report.render)(self.format))?;
            }
            report.unmet.iter().for_each(|sentence| console::tell(&format!("not met: {sentence}")));
        }
        report.notes.iter().for_each(|note| self.note(note));
        Ok(if report.unmet.is_empty() { Status::Done } else { Status::NotMet })
    }

    pub fn note(&self, note: &str) {
        console::note(note, self.quiet);
    }
}
