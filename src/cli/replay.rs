//! `rlsim replay`, and the flags with which `explain`, `sweep` and `tune` also replay a log.

use std::path::{Path, PathBuf};

use super::import::NginxFlags;
use super::log_flags::LogFlags;
use super::output::Status;
use super::run::RunOptions;
use super::source;
use rlsim_base::error::{Error, Result};
use rlsim_scenario::Document;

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
    flags: ReplayFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let quiet = self.options.output.quiet;
        self.options.run(self.flags.document(None, &self.logs, &self.layer, quiet)?)
    }
}

/// How logs are read, and the nginx configuration that they may be replayed through.
#[derive(Debug, clap::Args)]
pub struct ReplayFlags {
    #[command(flatten)]
    log: LogFlags,

    /// Take the limits from nginx.conf, a site's file, or the output of `nginx -T`
    #[arg(long, value_name = "CONFIG", help_heading = "nginx")]
    pub config: Option<PathBuf>,

    #[command(flatten)]
    nginx: NginxFlags,
}

impl ReplayFlags {
    /// The `scenario`, or else one in which `logs` are the class `log`, with `layers` added.
    pub fn document(
        &self,
        scenario: Option<&Path>,
        logs: &[PathBuf],
        layers: &[String],
        quiet: bool,
    ) -> Result<Document> {
        self.check(logs)?;
        let mut document = match (scenario, &self.config) {
            (Some(path), _) => source::scenario(path)?,
            (None, Some(config)) => self.nginx.document(config, logs, &self.log, quiet)?,
            (None, None) if layers.is_empty() => {
                let help = "add --layer 'nginx limit=10/s burst=20 key=ip', or --config nginx.conf";
                return Err(Error::new("there is no limit to apply to the log").help(help));
            }
            (None, None) => self.log.document(logs)?,
        };
        source::add_layers(&mut document, layers)?;
        Ok(document)
    }

    /// Refuses any flag that has no effect with these `logs`.
    pub fn check(&self, logs: &[PathBuf]) -> Result<()> {
        self.log.check(logs)?;
        match self.config {
            Some(_) if logs.is_empty() => {
                Err(Error::new("--config is for --log").help("give the log to replay through it"))
            }
            None if self.nginx != NginxFlags::default() => {
                Err(Error::new("--server, --files and --assume are for --config"))
            }
            _ => Ok(()),
        }
    }
}
