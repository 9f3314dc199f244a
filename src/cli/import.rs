//! `rlsim import`, and the flags with which other commands read an nginx configuration.

use std::path::{Path, PathBuf};

use super::console;
use super::log_flags::LogFlags;
use crate::import;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_logs::DecodeOptions;
use rlsim_scenario::Document;

/// Convert an nginx configuration into a scenario, and print it
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  rlsim import /etc/nginx/nginx.conf --log access.log > site.toml
  rlsim import sites-enabled/shop --server shop.example.com --files files.txt
  nginx -T > all.conf && rlsim import all.conf")]
pub struct Args {
    /// nginx.conf, a site's file, or the output of `nginx -T`
    #[arg(value_name = "CONFIG")]
    config: PathBuf,

    /// The logs that the scenario replays [default: the configuration's access_log]
    #[arg(long, value_name = "LOG", num_args = 1..)]
    log: Vec<PathBuf>,

    #[command(flatten)]
    nginx: NginxFlags,
}

impl Args {
    pub fn run(self) -> Result<String> {
        self.nginx.import(&self.config, &self.log, &LogFlags::default(), false)
    }
}

/// How an nginx configuration is read.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "nginx")]
pub struct NginxFlags {
    /// Simulate only this server: one of its names, or its FILE:LINE
    #[arg(long, value_name = "NAME")]
    server: Option<String>,

    /// A list of the files on the server, one on each line, for try_files and index [default: every
    /// path with a file extension exists]
    #[arg(long, value_name = "LIST")]
    files: Option<PathBuf>,

    /// Assume a value for an nginx variable that the log does not have, such as '$scheme=https'
    #[arg(long, value_name = "$VARIABLE=VALUE", value_parser = assumption)]
    assume: Vec<(String, String)>,
}

fn assumption(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.trim_start_matches('$').split_once('=').filter(|(name, _)| !name.is_empty());
    pair.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned()))
        .ok_or("expected a variable and a value in single quotes, such as '$scheme=https'")
}

impl NginxFlags {
    /// The configuration at `path` as a scenario for `logs`. Prints its notes unless `quiet`.
    fn import(
        &self,
        path: &Path,
        logs: &[PathBuf],
        flags: &LogFlags,
        quiet: bool,
    ) -> Result<String> {
        let fields = flags.field.iter().filter_map(|pair| pair.split_once('='));
        let log = DecodeOptions {
            files: logs.to_vec(),
            format: flags.log_format.clone(),
            fields: fields.map(|(name, source)| (name.to_owned(), source.to_owned())).collect(),
            ..DecodeOptions::default()
        };
        let (server, files) = (self.server.clone(), self.files.clone());
        let assumed = self.assume.iter().cloned().collect();
        let imported = import::nginx(path, &import::Options { log, server, files, assumed })?;
        imported.notes.iter().for_each(|note| console::note(note, quiet));
        Ok(imported.scenario)
    }

    /// The scenario in which `logs` meet the limits of `config`. It is named after the first log.
    pub fn document(
        &self,
        config: &Path,
        logs: &[PathBuf],
        flags: &LogFlags,
        quiet: bool,
    ) -> Result<Document> {
        let of_logs = flags.document(logs)?;
        let text = self.import(config, logs, flags, quiet)?;
        let place = SourceSpan::of(format!("the import of {}", config.display()), text);
        let mut document = Document::parse(&of_logs.name, &place)?;
        document.overlay(&of_logs.table);
        Ok(document)
    }
}
