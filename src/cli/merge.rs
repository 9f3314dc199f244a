//! `rlsim merge`.

use std::fs;
use std::path::{Path, PathBuf};

use super::folder::Folder;
use super::output::{OutputFlags, Status};
use super::{files, sweep};
use crate::lab::sweep::merge;
use rlsim_base::error::{Error, Result};

/// Combine the parts (shards) of a sweep that ran on several machines
#[derive(Debug, clap::Args)]
#[command(after_help = "\
Examples:
  seq 8 | parallel rlsim sweep api.toml --vary burst=1..5000:1 --shard {}/8 --out parts
  rlsim merge parts
  rlsim merge host-a/ host-b/shard-2-of-2.jsonl --out results

It needs neither the scenario nor the logs. Every shard of the sweep must be given once.
The files go to output/NAME-sweep.")]
pub struct Args {
    /// Files written by `rlsim sweep --shard`, or folders that hold them
    #[arg(required = true, value_name = "SHARD")]
    shards: Vec<PathBuf>,

    #[command(flatten)]
    output: OutputFlags,
}

impl Args {
    pub fn run(self) -> Result<Status> {
        let Self { shards, mut output } = self;
        let paths: Vec<_> = shards.iter().map(|path| shard_files(path)).collect::<Result<_>>()?;
        let paths = paths.concat();
        let results = merge(&paths, files::open)?;
        output.theme.get_or_insert(results.design.theme);
        let folder = Folder::open(output.command_folder(&results.design.name, "sweep"), paths)?;
        sweep::finish(&results, folder, &output)
    }
}

/// `path` itself, or the shards in it if it is a folder.
fn shard_files(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let entries = fs::read_dir(path).and_then(|entries| entries.map(|it| Ok(it?.path())).collect());
    let mut files: Vec<PathBuf> =
        entries.map_err(|cause| Error::io(format_args!("read {}", path.display()), cause))?;
    files.retain(|file| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        name.starts_with("shard-") && name.ends_with(".jsonl")
    });
    files.sort_unstable();
    if files.is_empty() {
        return Err(Error::new(format!("{} holds no finished shard", path.display()))
            .help("`rlsim sweep --shard I/N` writes shard-I-of-N.jsonl when it ends"));
    }
    Ok(files)
}
