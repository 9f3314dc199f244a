//! A sweep's finished points on disk, one to a line, so that an interrupted sweep can resume.

use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::lab::sweep::{Design, PointResult, Shard, VERSION, read_points, write_line};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::Seed;

/// The finished points of one shard, in order. The file is named after the sweep's fingerprint and
/// the program's build, so that no other sweep or build resumes from it.
#[derive(Debug)]
pub struct Journal {
    path: PathBuf,
    /// The prefix of the file names of this sweep's journals, which all shards share.
    stem: String,
    file: File,
}

/// Identifies this executable, because a new build of the same version may simulate differently.
fn build() -> String {
    let program = std::env::current_exe().and_then(fs::metadata).ok();
    let stamp = program.map(|program| (program.len(), program.modified().ok()));
    format!("{VERSION} {stamp:?}")
}

impl Journal {
    /// Opens the journal of `shard` in `folder`, with the points that an interrupted run left
    /// there.
    pub fn open(folder: &Path, design: &Design, shard: Shard) -> Result<(Self, Vec<PointResult>)> {
        let id = Seed(0).named(&format!("{} {}", design.fingerprint, build()));
        let stem = format!("sweep-{:016x}-", id.0);
        let path = folder.join(format!("{stem}{}.partial", shard.file_stem()));
        let failed = |cause| Error::io(format_args!("keep progress in {}", path.display()), cause);
        fs::create_dir_all(folder).map_err(failed)?;
        let mut options = File::options();
        let mut file = options.read(true).write(true).create(true).open(&path).map_err(failed)?;
        // On a file system without locks, the journal is used without one.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            let message = format!("the same sweep is already running in {}", folder.display());
            return Err(Error::new(message).help("to share the work, give each a --shard I/N"));
        }
        let (points, length) = read_points(BufReader::new(&file), design, shard).map_err(failed)?;
        file.set_len(length).and_then(|()| file.seek(SeekFrom::End(0))).map_err(failed)?;
        Ok((Self { path, stem, file }, points))
    }

    /// The journals of other sweeps or builds in the same folder, each with its number of points.
    pub fn others(&self) -> Vec<(PathBuf, usize)> {
        let entries = self.path.parent().and_then(|folder| fs::read_dir(folder).ok());
        let other = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let is_journal = name.starts_with("sweep-") && name.ends_with(".partial");
            let is_other = is_journal && !name.starts_with(&self.stem);
            let file = is_other.then(|| File::open(entry.path()))?.ok()?;
            let lines = BufReader::new(file).lines().map_while(io::Result::ok);
            let points =
                lines.take_while(|it| serde_json::from_str::<PointResult>(it).is_ok()).count();
            (points > 0).then(|| (entry.path(), points))
        };
        entries.into_iter().flatten().flatten().filter_map(other).sorted_unstable().collect()
    }

    pub fn add(&mut self, point: &PointResult) -> Result<()> {
        write_line(&mut self.file, point)
            .map_err(|cause| Error::io(format_args!("write {}", self.path.display()), cause))
    }

    /// Removes the file, once the results are safe elsewhere.
    pub fn discard(self) {
        // A journal that cannot be removed is harmless: the same sweep would just finish at once.
        let _ = fs::remove_file(&self.path);
    }
}
