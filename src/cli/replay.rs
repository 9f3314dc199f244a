//! `rlsim replay`.

use std::path::PathBuf;

use super::import::ConfigFlags;
use super::output::Status;
use super::run::{self, Job, RunOptions};
use super::source::{self, LogFlags};
use rlsim_base::error::Result;

/// Put an access log or a trace through a chain of layers, and see who would have been limited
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

    /// A layer's type and then its keys, on one line; several form a chain
    #[arg(long, required_unless_present = "config", value_name = "SPEC")]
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
        let mut document = self.nginx.document(&self.logs, &self.log, self.options.output.quiet)?;
        source::add_layers(&mut document, &self.layer)?;
        let folder = self.options.output.folder(&document.name);
        let job = Job::prepare(document, &folder, &self.options)?;
        run::finish_all(vec![(String::new(), job)], &self.options)
    }
}
