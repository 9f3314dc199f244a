//! `rlsim replay`.

use std::path::PathBuf;

use super::import::ConfigFlags;
use super::output::Status;
use super::run::{self, Job, RunOptions};
use super::source::{self, LogFlags};
use rlsim_base::error::{Error, Result};

/// Replay an access log through your limits, and see who would have been limited
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim replay access.log --config /etc/nginx/nginx.conf
  rlsim replay access.log --layer 'nginx limit=10/s burst=20 key=ip'
  rlsim replay access.log* --layer 'all limit=100/m key=ip' --bots 'path=*xmlrpc.php'
  rlsim replay trace.csv --field cost=tokens --layer 'token-bucket limit=500000/m'")]
pub struct Args {
    /// Logs in any order, plain or compressed; - is standard input
    #[arg(required = true, value_name = "LOG")]
    logs: Vec<PathBuf>,

    /// A limit, such as 'nginx limit=10/s burst=20 key=ip'; repeat the flag for a chain of limits
    #[arg(long, value_name = "SPEC")]
    layer: Vec<String>,

    #[command(flatten)]
    options: RunOptions,

    #[command(flatten)]
    log: LogFlags,

    #[command(flatten)]
    nginx: ConfigFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        if self.layer.is_empty() && self.nginx.config.is_none() {
            return Err(Error::new("there is no limit to apply to the log")
                .help("add --layer 'nginx limit=10/s burst=20 key=ip', or --config nginx.conf"));
        }
        let mut document = self.nginx.document(&self.logs, &self.log, self.options.output.quiet)?;
        source::add_layers(&mut document, &self.layer)?;
        let folder = self.options.output.folder(&document.name);
        let job = Job::prepare(document, &folder, &self.options)?;
        run::finish_all(vec![(String::new(), job)], &self.options)
    }
}
