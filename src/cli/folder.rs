//! The output folder. Its files are replaced all together, and only if rlsim wrote them.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};

use super::files::will_not_replace;
use crate::lab::runner::Runner;
use crate::report::Artifact;
use rlsim_base::error::{Error, Result};

pub const MANIFEST: &str = "run.json";
const GENERATOR: &str = "rlsim";
const STAGING_PREFIX: &str = ".rlsim-staging-";

/// The staging folders that exist now. Ctrl-C waits for whoever holds this lock.
static STAGING: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());

fn staging_folders() -> MutexGuard<'static, BTreeSet<PathBuf>> {
    STAGING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Makes Ctrl-C end the process with code 130. A commit that is already moving files into place
/// finishes first, and any other commit is undone.
pub fn exit_cleanly_on_ctrl_c() {
    // Without the handler no output is lost either: the next commit clears up.
    let _ = ctrlc::set_handler(|| {
        let folders = staging_folders();
        folders.iter().for_each(|folder| drop(fs::remove_dir_all(folder)));
        std::process::exit(130);
    });
}

/// A file that is yet to be written: `head`, and then the contents of each of `parts`.
#[derive(Debug)]
struct PendingFile {
    name: String,
    head: Vec<u8>,
    parts: Vec<File>,
}

/// The files that a command will write. Nothing on disk changes before [`Folder::commit`].
#[derive(Debug)]
pub struct Folder {
    path: PathBuf,
    inputs: Vec<PathBuf>,
    outputs: Vec<PendingFile>,
}

impl Folder {
    /// Prepares to write to `path`, which need not exist, without ever harming `inputs`.
    /// Call it before a long run: it fails if the folder is read-only or another program's.
    pub fn open<P: AsRef<Path>>(
        path: impl Into<PathBuf>,
        inputs: impl IntoIterator<Item = P>,
    ) -> Result<Self> {
        let inputs = inputs.into_iter().filter_map(|input| fs::canonicalize(input).ok()).collect();
        let folder = Self { path: Path::new(".").join(path.into()), inputs, outputs: Vec::new() };
        folder.temporary_file()?;
        folder.earlier_manifest()?;
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        let relative = self.path.strip_prefix(".").ok();
        relative.filter(|path| !path.as_os_str().is_empty()).unwrap_or(&self.path)
    }

    /// Adds `artifacts`, which are written to temporary files in parallel.
    pub fn add(&mut self, artifacts: Vec<Artifact<'_>>) -> Result<()> {
        let artifacts = Vec::from_iter(artifacts.into_iter().map(|it| Mutex::new(Some(it))));
        let outputs = Runner::SILENT.map(artifacts.len(), &|_, at| {
            let artifact = artifacts[at].lock().ok().and_then(|mut it| it.take());
            let artifact = artifact.expect("each artifact is written once");
            let (name, mut part) = (artifact.name.clone(), self.temporary_file()?);
            artifact.write_to(&mut part)?;
            Ok(PendingFile { name, head: Vec::new(), parts: vec![part] })
        })?;
        self.outputs.extend(outputs);
        Ok(())
    }

    /// A new file on the folder's own disk. It has no name, so it vanishes however the process
    /// ends.
    pub fn temporary_file(&self) -> Result<File> {
        let existing = self.path.ancestors().find(|path| path.exists()).unwrap_or(&self.path);
        tempfile::tempfile_in(existing).map_err(|cause| self.cannot_write(cause))
    }

    /// Adds a file that holds `head` and then each of `parts`.
    pub fn add_parts(&mut self, name: &str, head: impl Into<Vec<u8>>, parts: Vec<File>) {
        self.outputs.push(PendingFile { name: name.to_owned(), head: head.into(), parts });
    }

    /// Writes the files and `run.json`, which gains the members of the object `details`, and
    /// removes what only the earlier run wrote. Returns the names written, `run.json` last.
    /// A refusal or a full disk leaves the earlier files as they were.
    pub fn commit(mut self, details: Value) -> Result<Vec<String>> {
        let outputs = std::mem::take(&mut self.outputs);
        let mut names: Vec<_> = outputs.iter().map(|output| output.name.clone()).collect();
        names.push(MANIFEST.to_owned());
        check_names(&names)?;

        fs::create_dir_all(&self.path).map_err(|cause| self.cannot_write(cause))?;
        let _lock = self.lock();
        let mut interim = self.earlier_manifest()?.unwrap_or_else(|| manifest(Value::Null, &[]));
        let earlier = listed(&interim);
        let is_stale = |name: &&String| !names.contains(name) && is_file(&self.path.join(name));
        let stale: Vec<_> = earlier.iter().filter(is_stale).collect();
        for name in names.iter().chain(stale.iter().copied()) {
            self.check_replaceable(name, name == MANIFEST || earlier.contains(name))?;
        }

        // The manifest first lists the files of both runs, so that the next run may replace any of
        // them if this process is killed halfway.
        interim["files"] = json!(names.iter().chain(stale.iter().copied()).collect::<Vec<_>>());
        let [interim, last] = [interim, manifest(details, &names)].map(|json| PendingFile {
            name: MANIFEST.to_owned(),
            head: format!("{json:#}\n").into(),
            parts: Vec::new(),
        });
        let steps = [interim].into_iter().chain(outputs).chain([last]).collect();
        self.replace(steps, &stale).map_err(|cause| self.cannot_write(cause))?;
        Ok(names)
    }

    /// Writes all `outputs` to a staging folder, then moves them into place in order. The `stale`
    /// files are removed just before the last move.
    fn replace(&self, outputs: Vec<PendingFile>, stale: &[&String]) -> io::Result<()> {
        let staging = {
            let mut folders = staging_folders();
            let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(&self.path)?;
            folders.insert(staging.path().to_owned());
            staging
        };
        let stage = |(index, output): (usize, PendingFile)| {
            let path = staging.path().join(index.to_string());
            let mut file = {
                let _uninterrupted = staging_folders();
                File::create(&path)?
            };
            file.write_all(&output.head)?;
            for mut part in output.parts {
                part.rewind()?;
                io::copy(&mut part, &mut file)?;
            }
            Ok((path, self.path.join(output.name)))
        };
        let moves: io::Result<Vec<_>> = outputs.into_iter().enumerate().map(stage).collect();

        let mut folders = staging_folders();
        folders.remove(staging.path());
        let moved = moves.and_then(|mut moves| {
            let last = moves.pop();
            moves.into_iter().try_for_each(|(from, to)| fs::rename(from, to))?;
            stale.iter().try_for_each(|name| fs::remove_file(self.path.join(name)))?;
            last.into_iter().try_for_each(|(from, to)| fs::rename(from, to))
        });
        moved.and(staging.close())
    }

    /// Waits for any other process that commits here, then clears up after those that were
    /// killed. Does neither on a system that cannot lock a folder.
    fn lock(&self) -> Option<File> {
        let lock = File::open(&self.path).ok().filter(|folder| folder.lock().is_ok())?;
        for entry in fs::read_dir(&self.path).into_iter().flatten().flatten() {
            let is_folder = entry.file_type().is_ok_and(|kind| kind.is_dir());
            if is_folder && entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
                let _ = fs::remove_dir_all(entry.path());
            }
        }
        Some(lock)
    }

    /// The folder's `run.json`, if it has one; an error if that is not rlsim's.
    fn earlier_manifest(&self) -> Result<Option<Value>> {
        let path = self.path().join(MANIFEST);
        let read = || fs::read(&path).map_err(|e| Error::io(format!("read {}", path.display()), e));
        let bytes = is_file(&path).then(read).transpose()?;
        let json = bytes.and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        let ours = json.filter(|json| json["generator"] == GENERATOR);
        self.check_replaceable(MANIFEST, ours.is_some())?;
        Ok(ours)
    }

    fn check_replaceable(&self, name: &str, is_listed: bool) -> Result<()> {
        let path = self.path().join(name);
        let why = if fs::canonicalize(&path).is_ok_and(|real| self.inputs.contains(&real)) {
            "it is an input of this run"
        } else if path.symlink_metadata().is_ok() && !(is_listed && is_file(&path)) {
            "rlsim did not write it"
        } else {
            return Ok(());
        };
        Err(will_not_replace(&path, why, "--out"))
    }

    fn cannot_write(&self, cause: io::Error) -> Error {
        // The cause's own text may name a temporary file, which means nothing to the user.
        Error::io(format!("write to {}", self.path().display()), cause.kind())
            .help("choose another folder with --out")
    }
}

fn manifest(details: Value, names: &[String]) -> Value {
    let mut manifest = json!({ "generator": GENERATOR, "version": env!("CARGO_PKG_VERSION") });
    if let (Value::Object(members), Value::Object(details)) = (&mut manifest, details) {
        members.extend(details.into_iter().filter(|(key, _)| key != "generator"));
    }
    manifest["files"] = json!(names);
    manifest
}

/// The plain names that a manifest lists.
fn listed(manifest: &Value) -> BTreeSet<String> {
    let names = manifest["files"].as_array().into_iter().flatten().filter_map(Value::as_str);
    names.filter(|name| is_plain(name)).map(str::to_owned).collect()
}

fn is_plain(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('.') && !name.contains(['/', '\\', ':', '\0'])
}

/// Whether `path` is an ordinary file itself, not a link to one.
fn is_file(path: &Path) -> bool {
    path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
}

/// Names must differ in more than case, which some file systems ignore.
fn check_names(names: &[String]) -> Result<()> {
    let mut seen = BTreeSet::new();
    let bad = names.iter().find(|name| !is_plain(name) || !seen.insert(name.to_lowercase()));
    let Some(name) = bad else { return Ok(()) };
    Err(Error::new(format!("`{name}` is not a plain, unused name for an output")))
}
