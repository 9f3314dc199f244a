//! Single files outside the output folder: charts, shards, worst-case traces and new scenarios.

use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::path::Path;

use rlsim_base::error::{Error, Result};

pub fn open(path: &Path) -> io::Result<BufReader<File>> {
    File::open(path).map(BufReader::new)
}

/// Writes `contents` to `path`, which appears whole or not at all. If the name is taken by then,
/// `check_replaceable` decides whether that file is replaced.
pub fn write_atomically(
    path: &Path,
    contents: &dyn Fn(&mut dyn Write) -> Result<()>,
    check_replaceable: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let failed = |cause| cannot_write(path, cause);
    let folder = Path::new(".").join(path.parent().unwrap_or(path));
    fs::create_dir_all(&folder).map_err(failed)?;
    // Producing the contents may take long. A file without a name disappears if we are killed.
    let mut unnamed = tempfile::tempfile_in(&folder).map(BufWriter::new).map_err(failed)?;
    contents(&mut unnamed)?;
    let copy = || {
        let mut unnamed = unnamed.into_inner()?;
        let mut named = tempfile::Builder::new().make_in(&folder, |it| File::create_new(it))?;
        unnamed.rewind()?;
        io::copy(&mut unnamed, named.as_file_mut())?;
        named.as_file().sync_all().map(|()| named)
    };
    if let Err(refused) = copy().map_err(failed)?.persist_noclobber(path) {
        if path.symlink_metadata().is_ok() {
            check_replaceable()?;
        }
        refused.file.persist(path).map_err(|error| failed(error.error))?;
    }
    Ok(())
}

/// Like [`write_atomically`], for contents that are already in memory.
pub fn write_bytes(path: &Path, bytes: &[u8], check: &dyn Fn() -> Result<()>) -> Result<()> {
    let write = |file: &mut dyn Write| file.write_all(bytes).map_err(|it| cannot_write(path, it));
    write_atomically(path, &write, check)
}

/// The refusal to replace the file at `path`, which the user named with `flag`.
pub fn will_not_replace(path: &Path, why: &str, flag: &str) -> Error {
    Error::new(format!("will not replace {}: {why}", path.display()))
        .help(format!("move it away, or give {flag} another name"))
}

/// Gives only the kind of `cause`, whose own text may name a temporary file.
pub fn cannot_write(path: &Path, cause: io::Error) -> Error {
    Error::io(format_args!("write {}", path.display()), cause.kind())
}
