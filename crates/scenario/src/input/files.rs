//! The CSV files that a scenario names. Each is read once, however many setups and points use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::label::table::LabelTable;
use rlsim_base::error::Result;
use rlsim_base::settings::Located;
use rlsim_logs::CsvFile;

/// What has been read from each path.
type ByPath<T> = Mutex<BTreeMap<PathBuf, Arc<T>>>;

fn get_or_read<T>(
    cache: &ByPath<T>,
    path: &Path,
    read: impl FnOnce() -> Result<T>,
) -> Result<Arc<T>> {
    let mut known = cache.lock().unwrap_or_else(PoisonError::into_inner);
    if !known.contains_key(path) {
        known.insert(path.to_owned(), read()?.into());
    }
    Ok(Arc::clone(&known[path]))
}

/// The files that a document and its clones have read so far.
#[derive(Debug, Default)]
pub(crate) struct FileCache {
    csv: ByPath<CsvFile>,
    tables: ByPath<LabelTable>,
}

impl FileCache {
    /// Every file, in the order of their paths.
    pub fn all(&self) -> Vec<Arc<CsvFile>> {
        self.csv.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }
}

/// Finds the files that a document names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Files<'a> {
    /// The folder that names of files are relative to.
    pub folder: &'a Path,
    pub cache: &'a FileCache,
}

impl Files<'_> {
    /// The path of the file called `name`. `-` is standard input.
    pub fn path(self, name: &str) -> PathBuf {
        if name == "-" { name.into() } else { self.folder.join(name) }
    }

    pub fn csv(self, name: &Located<String>) -> Result<Arc<CsvFile>> {
        let path = self.path(name);
        get_or_read(&self.cache.csv, &path, || CsvFile::read(&path)).map_err(|it| it.at(&name.span))
    }

    /// The file called `name`, as a table of labels.
    pub fn table(self, name: &Located<String>) -> Result<Arc<LabelTable>> {
        let file = self.csv(name)?;
        get_or_read(&self.cache.tables, &file.path, || LabelTable::new(Arc::clone(&file)))
    }
}
