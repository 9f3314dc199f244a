//! `rlsim diff`.

use std::path::{Path, PathBuf};

use super::folder::MANIFEST;
use super::import::NginxFlags;
use super::log_flags::LogFlags;
use super::output::Status;
use super::run::RunOptions;
use super::source;
use crate::built_in::BuiltIn;
use rlsim_base::error::{Error, Result};
use rlsim_scenario::Document;

/// Compare two configurations on the same traffic, and list the clients that are affected
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim diff old.conf new.conf --log access.log
  rlsim diff old.conf new.conf --log access.log --expect 'people_newly_limited_share<=0.1%'
  rlsim diff old.toml new.toml")]
pub struct Args {
    /// The current limits: a scenario (.toml), or an nginx configuration
    old: PathBuf,

    /// The proposed limits
    new: PathBuf,

    /// Logs to use as the traffic for both; - is standard input
    #[arg(long, value_name = "LOG", num_args = 1..)]
    log: Vec<PathBuf>,

    #[command(flatten)]
    options: RunOptions,

    #[command(flatten)]
    log_flags: LogFlags,

    #[command(flatten)]
    nginx: NginxFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        self.log_flags.check(&self.log)?;
        if is_scenario(&self.old) && is_scenario(&self.new) && self.nginx != NginxFlags::default() {
            return Err(Error::new("--server, --files and --assume are for nginx configurations"));
        }
        let title = format!("From {} to {}", self.old.display(), self.new.display());
        let (old, new) = (self.side(&self.old)?, self.side(&self.new)?);
        self.options.run(Document::pair("diff", &title, old, new)?)
    }

    /// The scenario of the limits at `path`, with the traffic that they are compared on.
    fn side(&self, path: &Path) -> Result<Document> {
        if is_scenario(path) {
            let mut document = source::scenario(path)?;
            if !self.log.is_empty() {
                document.replace_traffic(&self.log_flags.document(&self.log)?)?;
            }
            return Ok(document);
        } else if self.log.is_empty() && path.join(MANIFEST).is_file() {
            let message = format!("{} holds the results of a run", path.display());
            let help = "give the two scenarios or nginx configurations: `diff` runs both itself";
            return Err(Error::new(message).help(help));
        } else if self.log.is_empty() {
            let path = path.display();
            let message = format!("{path} is read as an nginx configuration, which has no traffic");
            let help = "add --log access.log; the name of a scenario ends in .toml";
            return Err(Error::new(message).help(help));
        }
        self.nginx.document(path, &self.log, &self.log_flags, self.options.output.quiet)
    }
}

fn is_scenario(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"))
        || !path.is_file() && BuiltIn::find(&path.to_string_lossy()).is_ok()
}
