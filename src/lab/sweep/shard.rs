//! The part of a sweep that one machine runs, and the format of shards and journals.

use std::fmt;
use std::io::{self, BufRead, Write};
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::design::{Design, PointResult};
use super::results::{SweepResults, VERSION};
use crate::lab::grid::MAX_ROWS;
use rlsim_base::error::{Error, Result};

const GENERATOR: &str = "rlsim sweep";
const MAX_HEADER_BYTES: u64 = 64 << 20;

/// Part `I/N` of a sweep, counted from 1. It takes every Nth point, so that all parts take about as
/// long.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shard {
    pub(super) number: usize,
    pub(super) count: usize,
}

impl Shard {
    pub const WHOLE: Self = Self { number: 1, count: 1 };

    /// The numbers of its points, in a grid that has `points` in all.
    pub fn points(self, points: usize) -> impl ExactSizeIterator<Item = usize> {
        (self.number - 1..points).step_by(self.count)
    }

    /// Such as `2-of-8`, for the names of files.
    pub fn file_stem(self) -> String {
        format!("{}-of-{}", self.number, self.count)
    }
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').map(|(i, n)| (i.trim().parse(), n.trim().parse()));
        match parts {
            Some((Ok(number), Ok(count @ 1..=MAX_ROWS))) if (1..=count).contains(&number) => {
                Ok(Self { number, count })
            }
            _ => Err("expected I/N, such as 2/8: I counts from 1 to N, at most 100,000".into()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}

/// The first line of a shard's file. Each further line is a point.
#[derive(Serialize, Deserialize)]
struct ShardHeader {
    generator: String,
    version: String,
    shard: String,
    sweep: Design,
}

/// Writes `value` as one line of JSON, in a single call so that a journal never holds half of it.
pub fn write_line(output: &mut dyn Write, value: &impl Serialize) -> io::Result<()> {
    let mut line = serde_json::to_vec(value)?;
    line.push(b'\n');
    output.write_all(&line)
}

/// The points that `reader` holds up to the first line that is cut short, damaged or out of
/// order, and the number of bytes that they take.
pub fn read_points(
    mut reader: impl BufRead,
    design: &Design,
    shard: Shard,
) -> io::Result<(Vec<PointResult>, u64)> {
    let (mut points, mut length, mut line) = (Vec::new(), 0, Vec::new());
    for index in shard.points(design.grid.points()) {
        line.clear();
        reader.read_until(b'\n', &mut line)?;
        match serde_json::from_slice::<PointResult>(&line) {
            Ok(point) if line.ends_with(b"\n") && point.index == index && design.fits(&point) => {
                points.push(point);
            }
            _ => break,
        }
        length += line.len() as u64;
    }
    Ok((points, length))
}

/// The first line of a shard from any version of rlsim, or `None` if `reader` holds no shard.
fn read_header(reader: impl BufRead) -> io::Result<Option<Value>> {
    let mut line = Vec::new();
    reader.take(MAX_HEADER_BYTES).read_until(b'\n', &mut line)?;
    Ok(serde_json::from_slice::<Value>(&line).ok().filter(|it| it["generator"] == GENERATOR))
}

/// Why the file in `reader` must not be replaced by a shard of `design`. It may be replaced only if
/// this version of rlsim wrote it for the same sweep.
pub fn conflict(reader: Option<impl BufRead>, design: &Design) -> Option<String> {
    let header = reader.and_then(|reader| serde_json::from_value(read_header(reader).ok()??).ok());
    match header {
        None => Some("it is not a shard".to_owned()),
        Some(ShardHeader { version, .. }) if version != VERSION => {
            Some(format!("it is a shard from rlsim {version}"))
        }
        Some(ShardHeader { sweep, .. }) => design
            .difference(&sweep)
            .map(|what| format!("it is a shard of another sweep, which differs in its {what}")),
    }
}

impl SweepResults {
    pub fn write_shard(&self, shard: Shard, output: &mut dyn Write) -> io::Result<()> {
        let (generator, version) = (GENERATOR.to_owned(), self.version.clone());
        let (shard, sweep) = (shard.to_string(), self.design.clone());
        write_line(output, &ShardHeader { generator, version, shard, sweep })?;
        self.points.iter().try_for_each(|point| write_line(output, point))
    }
}

/// Reads a shard's file. `path` names it in errors.
pub(super) fn read(path: &Path, reader: io::Result<impl BufRead>) -> Result<(Shard, SweepResults)> {
    let failed = |cause| Error::io(format_args!("read {}", path.display()), cause);
    let mut reader = reader.map_err(failed)?;
    let head = read_header(&mut reader).map_err(failed)?.ok_or_else(|| {
        Error::new(format!("{} is not a shard of a sweep", path.display()))
            .help("`rlsim sweep --shard I/N` writes shard-I-of-N.jsonl")
    })?;
    let numbers =
        |version: &str| Vec::from_iter(version.split('.').map_while(|it| it.parse::<u32>().ok()));
    if let Some(version) = head["version"].as_str().filter(|it| numbers(it) > numbers(VERSION)) {
        let message = format!("{} is from rlsim {version}, which is newer", path.display());
        return Err(Error::new(message).help("merge it with that version"));
    }
    let message = format!("{} is cut short or damaged", path.display());
    let damaged = || Error::new(&message).help("run that shard again");
    let head = serde_json::from_value::<ShardHeader>(head).ok().filter(|it| it.sweep.is_valid());
    let ShardHeader { shard, sweep: design, version, .. } = head.ok_or_else(damaged)?;
    let shard: Shard = shard.parse().map_err(|_| damaged())?;
    let (points, _) = read_points(&mut reader, &design, shard).map_err(failed)?;
    let has_more = reader.fill_buf().is_ok_and(|rest| !rest.is_empty());
    if has_more || points.len() != shard.points(design.grid.points()).len() {
        return Err(damaged());
    }
    Ok((shard, SweepResults { design, points, version }))
}
