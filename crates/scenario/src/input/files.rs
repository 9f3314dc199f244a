//! The CSV files that a scenario names. Each is read once, however many setups and points use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use crate::label::table::LabelTable;
use rlsim_base::error::Result;
use rlsim_base::settings::Located;
use rlsim_logs::CsvFile;

/// What has been read from each path.
#[derive(Debug)]
struct ByPath<T>(Mutex<BTreeMap<PathBuf, Arc<T>>>);

impl<T> Default for ByPath<T> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<T> ByPath<T> {
    fn get_or_read(&self, path: &Path, read: impl FnOnce() -> Result<T>) -> Result<Arc<T>> {
        let mut known = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if !known.contains_key(path) {
            known.insert(path.to_owned(), read()?.into());
        }
        Ok(Arc::clone(&known[path]))
    }
}

/// The files that a document and its copies have read so far.
#[derive(Debug, Default)]
pub(crate) struct FileCache {
    csv: ByPath<CsvFile>,
    tables: ByPath<LabelTable>,
}

impl FileCache {
    /// Every file, in the order of their paths.
    pub fn all(&self) -> Vec<Arc<CsvFile>> {
        self.csv.0.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }
}

/// Finds the files that a document names.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Files<'a> {
    /// What names are relative to.
    pub folder: &'a Path,
    pub cache: &'a FileCache,
}

impl Files<'_> {
    /// The path of the file called `name`. `-` is standard input.
    pub fn path(self, name: &str) -> PathBuf {
        if name == "-" { name.into() } else { self.folder.join(name) }
    }

    /// The CSV file called `name`.
    pub fn csv(self, name: &Located<String>) -> Result<Arc<CsvFile>> {
        let path = self.path(name);
        self.cache.csv.get_or_read(&path, || CsvFile::read(&path)).map_err(|it| it.at(&name.span))
    }

    /// The file called `name`, as a table of labels.
    pub fn table(self, name: &Located<String>) -> Result<Arc<LabelTable>> {
        let file = self.csv(name)?;
        self.cache.tables.get_or_read(&file.path, || LabelTable::new(Arc::clone(&file)))
    }
}
