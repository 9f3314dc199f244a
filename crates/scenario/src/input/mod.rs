//! The files that a scenario reads: decoded logs, and CSV files.

pub mod decode;
pub mod files;

use std::path::Path;
use std::sync::Arc;

use rlsim_base::label::Interner;
use rlsim_base::random::Seed;
use rlsim_logs::{CsvFile, DecodeOptions, Log};

/// The decoded logs and the CSV files, which all setups, seeds and points of a sweep share.
#[derive(Debug, Default)]
pub struct Inputs {
    /// Each log with the options of its class. These options do not list the labels that setups
    /// need.
    pub(crate) logs: Vec<(DecodeOptions, Arc<Log>)>,
    pub(crate) interner: Arc<Interner>,
    pub(crate) csv_files: Vec<Arc<CsvFile>>,
}

impl Inputs {
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        let logs = self.logs.iter().flat_map(|(wanted, _)| &wanted.files);
        logs.chain(self.csv_files.iter().map(|file| &file.path)).map(|path| &**path)
    }

    /// Adds the contents of the CSV files to the hash `digest`.
    pub fn digest_csv_files(&self, digest: Seed) -> Seed {
        self.csv_files.iter().fold(digest, |digest, file| file.digest(digest))
    }

    pub(crate) fn log(&self, wanted: &DecodeOptions) -> &Arc<Log> {
        let known = self.logs.iter().find(|(known, _)| known == wanted);
        &known.expect("binding starts by checking that the inputs serve the scenario").1
    }
}
