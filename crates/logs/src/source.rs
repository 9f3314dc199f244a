//! The file and line of each request, for the runs that report it.
//!
//! A run asks for this by asking for [`SOURCE_LABELS`] among its labels. Their cells hold numbers
//! that only [`Sources`] can read, so they add nothing to the symbols that the other labels share.

use rlsim_base::label::{Interner, Normalization, Symbol};

/// The names of the cells for a request's file, line and path, in the order of `SourceCell`.
pub const SOURCE_LABELS: [&str; 3] = ["(log file)", "(log line)", "(log path)"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SourceCell {
    File,
    Line,
    Path,
}

impl SourceCell {
    /// The cell that `label` names, if it names one.
    pub fn named(label: &str) -> Option<Self> {
        let index = SOURCE_LABELS.iter().position(|&name| name == label)?;
        Some([Self::File, Self::Line, Self::Path][index])
    }
}

/// The place of one request in its log.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub file: String,
    /// The line on which the request starts, from 1.
    pub line: u32,
    /// Its path as servers route on it, or nothing if the log has none.
    pub path: String,
}

/// What the cells of one log stand for.
#[derive(Debug, Default)]
pub struct Sources {
    pub(crate) files: Vec<String>,
    pub(crate) paths: Interner,
}

impl Sources {
    /// The place of the request that has these cells for [`SOURCE_LABELS`].
    pub fn get(&self, [file, line, path]: [Symbol; 3]) -> Source {
        let path = Normalization::Path.apply(self.paths.bytes(path));
        let (file, path) =
            (self.files[file.0 as usize].clone(), String::from_utf8_lossy(&path).into_owned());
        Source { file, line: line.0, path }
    }
}
