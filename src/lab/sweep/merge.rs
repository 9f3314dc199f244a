//! Joins the shards of a sweep.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};

use super::results::{SweepResults, VERSION};
use super::shard::{Shard, read};
use rlsim_base::display::words::listed;
use rlsim_base::error::{Error, Result};

/// The whole sweep from the shards in `files`, which `open` opens. A shard that is missing,
/// repeated or from another sweep is an error.
pub fn merge(
    files: &[PathBuf],
    open: fn(&Path) -> io::Result<BufReader<File>>,
) -> Result<SweepResults> {
    let first = files.first().ok_or_else(|| Error::new("there are no shards to merge"))?;
    let (Shard { number, count }, mut whole) = read(first, open(first))?;
    let mut found = BTreeMap::from([(number, first)]);
    for path in &files[1..] {
        let (shard, SweepResults { design, points, version }) = read(path, open(path))?;
        let (this, first) = (path.display(), first.display());
        if version != whole.version {
            let message =
                format!("{this} is from rlsim {version}, but {first} is from {}", whole.version);
            let help = "versions may simulate differently, so run all shards with one of them";
            return Err(Error::new(message).help(help));
        }
        let other_count = (shard.count != count).then_some("number of shards");
        if let Some(what) = whole.design.difference(&design).or(other_count) {
            let message =
                format!("{this} is from another sweep: it differs from {first} in its {what}");
            let help = "all shards must come from the same command, scenario and logs";
            return Err(Error::new(message).help(help));
        }
        if let Some(other) = found.insert(shard.number, path).map(|it| it.display()) {
            return Err(Error::new(format!("shard {shard} is repeated: in {other} and in {this}")));
        }
        whole.points.extend(points);
        // Commands may be spelt differently, and the order of the files must not matter.
        if shard.number == 1 {
            whole.design = design;
        }
    }
    let missing = (1..=count).filter(|number| !found.contains_key(number));
    let missing: Vec<_> = missing.map(|number| Shard { number, count }.to_string()).collect();
    if let Some(first) = missing.first() {
        let (noun, verb) = if missing.len() == 1 { ("shard", "is") } else { ("shards", "are") };
        let missing = listed(missing.iter().map(String::as_str));
        let (version, command) = (&whole.version, &whole.design.command);
        let with =
            if version == VERSION { String::new() } else { format!(" with rlsim {version}") };
        return Err(Error::new(format!("{noun} {missing} {verb} missing"))
            .help(format!("run{with}: {command} --shard {first}")));
    }
    whole.points.sort_unstable_by_key(|point| point.index);
    Ok(whole)
}
