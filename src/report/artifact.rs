//! The files that a report consists of, before anything is written to disk.

use std::io::{self, Write};

use rlsim_base::csv::CsvWriter;
use rlsim_base::error::{Error, Result};
use rlsim_base::table::{Column, Row, Table};

type WriteContents<'a> = Box<dyn FnOnce(&mut dyn Write) -> Result<()> + Send + 'a>;

/// An output file: its name, and a function that writes its contents. The contents are produced
/// only when they are written, so a large table is never held in memory a second time.
pub struct Artifact<'a> {
    pub name: String,
    writer: WriteContents<'a>,
}

impl<'a> Artifact<'a> {
    pub fn streamed(
        name: impl Into<String>,
        writer: impl FnOnce(&mut dyn Write) -> Result<()> + Send + 'a,
    ) -> Self {
        Self { name: name.into(), writer: Box::new(writer) }
    }

    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        let bytes = bytes.into();
        Self::from_io(name, move |output| output.write_all(&bytes))
    }

    pub fn csv(name: impl Into<String>, table: Table) -> Self {
        Self::csv_rows(name, table.columns, table.rows.into_iter())
    }

    /// A CSV file whose `rows` are computed one at a time, as they are written.
    pub fn csv_rows(
        name: impl Into<String>,
        columns: Vec<Column>,
        rows: impl Iterator<Item = Row> + Send + 'a,
    ) -> Self {
        Self::from_io(name, move |output| CsvWriter::new(output).table(&columns, rows))
    }

    /// A file whose `writer` fails only if the output does.
    pub(super) fn from_io(
        name: impl Into<String>,
        writer: impl FnOnce(&mut dyn Write) -> io::Result<()> + Send + 'a,
    ) -> Self {
        let name = name.into();
        let action = format!("write {name}");
        Self::streamed(name, |output| writer(output).map_err(|cause| Error::io(action, cause)))
    }

    /// Writes the contents in large pieces, so `output` needs no buffer.
    pub fn write_to(self, output: &mut dyn Write) -> Result<()> {
        (self.writer)(output)
    }
}

/// Makes a user's name safe as part of a file name on any system: letters, digits, `-` and `_`.
/// Different names may give the same result.
pub fn file_name(name: &str) -> String {
    const MAX_CHARS: usize = 48;
    let words = name.split(|c: char| !c.is_alphanumeric() && c != '_');
    let joined = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join("-");
    let safe: String = joined.chars().take(MAX_CHARS).collect();
    match safe.to_lowercase().trim_end_matches(|c: char| c.is_ascii_digit()) {
        _ if safe.is_empty() => "unnamed".to_owned(),
        // Devices on Windows.
        "con" | "prn" | "aux" | "nul" | "com" | "lpt" => safe + "_",
        _ => safe,
    }
}
