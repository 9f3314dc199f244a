//! A whole CSV file in memory, for the inputs that are not logs: tables of labels, and graphs.

use std::cmp::Reverse;
use std::io::Read;
use std::path::{Path, PathBuf};

use itertools::Itertools;

use crate::formats::delimited::{Delimited, SEPARATORS};
use crate::input::{self, ReadCounts};
use crate::names;
use crate::text::defect::excerpt;
use crate::text::scan::{self, PADDING, TextSpan};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::Seed;

const MAX_BYTES: usize = 256 << 20;
/// The most cells, counting those that short rows leave out.
const MAX_CELLS: usize = 100_000_000;
/// The separator is chosen from this many lines.
const SAMPLE_LINES: usize = 100;

/// The header and the rows of a CSV file. Titles, empty rows and repeated headers are left out.
#[derive(Debug)]
pub struct CsvFile {
    pub path: PathBuf,
    /// The name of each column, of which at least two are not empty.
    pub names: Vec<String>,
    pub(crate) separator: u8,
    text: Vec<u8>,
    /// The cells, row after row.
    cells: Vec<TextSpan>,
    lines: Vec<u32>,
}

impl CsvFile {
    /// Reads the file at `path`, which may be compressed.
    pub fn read(path: &Path) -> Result<Self> {
        let mut text = read_text(path)?;
        let (length, newline) = (text.len(), input::newline_of(&text));
        let table = find_header(&text).ok_or_else(|| {
            Error::new(format!("{} has no header with two or more columns", path.display()))
                .help("save it as CSV, with the names of the columns in its first row")
        })?;
        text.resize(length + PADDING, 0);
        let (width, mut cells, mut lines) = (table.names.len(), Vec::new(), Vec::new());
        let (mut start, mut number, mut is_below_header) = (0, 1, false);
        while start < length {
            let end = TextSpan::new(start, length).find(&text, [newline]);
            let mut line =
                TextSpan::new(start, end - usize::from(text[start..end].ends_with(b"\r")));
            let fault = |cause: &str| Error::new(format!("{}:{number}: {cause}", path.display()));
            let mut breaks = 1;
            if text[line.range()].trim_ascii() == table.header {
                is_below_header = true;
            } else if is_below_header {
                let (first, shown) = (cells.len(), excerpt(&text[line.range()]));
                if str::from_utf8(&text[line.range()]).is_err() {
                    return Err(fault("this is not UTF-8 text").help("save the file as UTF-8"));
                } else if first + width > MAX_CELLS {
                    return Err(fault("the file has more cells than the limit of 100,000,000"));
                }
                cells.resize(first + width, TextSpan::ABSENT);
                (table.split(&mut text, &mut line, length, &mut cells[first..]))
                    .map_err(|it| fault(&format!("`{shown}` {}", it.defect.wording())))?;
                breaks += memchr::memchr_iter(newline, &text[line.range()]).count() as u32;
                if cells[first..].iter().all(|cell| cell.is_empty()) {
                    cells.truncate(first);
                } else {
                    lines.push(number);
                }
            }
            start = TextSpan::new(line.end(), length).find(&text, [newline]) + 1;
            number += breaks;
        }
        let Delimited { names, separator, .. } = table;
        Ok(Self { path: path.to_owned(), names, separator, text, cells, lines })
    }

    pub fn rows(&self) -> usize {
        self.lines.len()
    }

    /// The text of one cell, without the spaces around it.
    pub fn cell(&self, row: usize, column: usize) -> &[u8] {
        &self.text[self.cells[row * self.names.len() + column].range()]
    }

    /// The column called `name`: as it is spelled, or else in any letter case and punctuation.
    pub fn column(&self, name: &str) -> Result<usize> {
        self.column_among(name, std::slice::from_ref(&self.names), 0)
    }

    /// The column called `name` in the first of several `headers` that has it. The first `skipped`
    /// columns are not suggested in the error.
    pub(crate) fn column_among(
        &self,
        name: &str,
        headers: &[Vec<String>],
        skipped: usize,
    ) -> Result<usize> {
        let file = self.path.display();
        match headers.iter().find_map(|names| Some((names, names::position(names, name)?))) {
            Some((names, column)) if names[column + 1..].contains(&names[column]) => {
                Err(Error::new(format!("{file} has two columns called `{name}`")))
            }
            Some((_, column)) => Ok(column),
            None => {
                let known =
                    headers.iter().flat_map(|it| &it[skipped..]).filter(|it| !it.is_empty());
                Err(Error::new(format!("{file} has no column `{name}`")).suggest(name, known))
            }
        }
    }

    /// The line on which `row` starts.
    pub fn line(&self, row: usize) -> u32 {
        self.lines[row]
    }

    /// `error` with the file and the line of `row` before its message.
    pub fn blame(&self, row: usize, error: Error) -> Error {
        error.within(format_args!("{}:{}", self.path.display(), self.line(row)))
    }

    /// Adds the names and the cells to the hash `digest`.
    pub fn digest(&self, digest: Seed) -> Seed {
        let cells = self.cells.iter().map(|cell| String::from_utf8_lossy(&self.text[cell.range()]));
        let digest = self.names.iter().fold(digest, |digest, name| digest.named(name));
        cells.fold(digest, |digest, cell| digest.named(&cell))
    }
}

fn read_text(path: &Path) -> Result<Vec<u8>> {
    let (counters, mut text) = (ReadCounts::default(), Vec::new());
    input::open(path, &counters)
        .and_then(|source| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut text))
        .map_err(|cause| input::read_error(path, cause))?;
    if text.len() > MAX_BYTES {
        return Err(Error::new(format!("{} is over the limit of 256 MiB", path.display())));
    }
    Ok(text)
}

/// The header, with the separator that most lines have.
fn find_header(text: &[u8]) -> Option<Delimited> {
    let lines = || scan::lines(text).take(SAMPLE_LINES);
    let mut separators = SEPARATORS.to_vec();
    separators.sort_by_key(|by| Reverse(lines().filter(|line| line.contains(by)).count()));
    separators.into_iter().find_map(|separator| {
        // A title is narrower than most rows, and a row with a stray separator is wider than the
        // header above it.
        let width = |names: &[String]| names.iter().rposition(|name| !name.is_empty());
        let has_two = |names: &[String]| names.iter().filter(|it| !it.is_empty()).count() > 1;
        let rows = lines().map(|line| Delimited::headed(line, separator).names);
        let widths = rows.filter(|names| has_two(names)).map(|names| width(&names)).collect_vec();
        let (_, Reverse(usual)) = widths
            .iter()
            .sorted_unstable()
            .dedup_with_count()
            .map(|(n, &it)| (n, Reverse(it)))
            .max()?;
        let first = *widths.iter().find(|&&width| width >= usual)?;
        let is_header =
            |names: &[String]| has_two(names) && (usual..=first).contains(&width(names));
        Delimited::find(text, &[separator], is_header)
    })
}
