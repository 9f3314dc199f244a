//! Lines that cannot be read: why, where, and whether there are too many.

use std::fmt;

use crate::formats::{self, FormatName};
use crate::text::defect::{Defect, excerpt};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::thousands;

const MAX_SHOWN: usize = 5;
/// How many lines are kept to guess their format from, and how much of each.
const MAX_KEPT: usize = 50;
const MAX_KEPT_LENGTH: usize = 8 << 10;

/// A line that cannot be read. Displays as `FILE:LINE: reason`.
pub struct BadLine<'a> {
    pub file: &'a str,
    pub number: u64,
    pub line: &'a [u8],
    /// The part to blame; empty if it is the whole line.
    pub value: &'a [u8],
    pub defect: Defect,
}

impl fmt::Display for BadLine<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { file, number, line, value, defect } = *self;
        let (text, reason) = match defect {
            _ if !value.is_empty() => (value, defect.wording()),
            Defect::BadCost => (line, "has no cost"),
            _ => (line, defect.wording()),
        };
        write!(f, "{file}:{number}: `{}` {reason}", excerpt(text))
    }
}

#[derive(Default)]
pub struct Unreadable {
    count: u64,
    shown: Vec<String>,
    kept: Vec<u8>,
    /// The format in which the first of them was read, and its description with any wrappers.
    format: Option<(FormatName, String)>,
    /// Last lines that end half way, as when a log is copied while it is written.
    truncated: Vec<String>,
}

impl Unreadable {
    /// Counts `bad`, which was read as `format`.
    pub fn add(&mut self, bad: &BadLine<'_>, format: FormatName, description: String) {
        self.count += 1;
        self.format.get_or_insert((format, description));
        if self.shown.len() < MAX_SHOWN {
            self.shown.push(bad.to_string());
        }
        if self.count <= MAX_KEPT as u64 {
            self.kept.extend(bad.line.iter().take(MAX_KEPT_LENGTH).chain(b"\n"));
        }
    }

    /// Records a file's last line that lacks its line end. It does not count towards the limit.
    pub fn add_truncated(&mut self, bad: &BadLine<'_>) {
        self.truncated.push(bad.to_string());
    }

    /// Notes on the lines that were left out of `requests`, or an error if they pass 1%.
    pub fn check(&self, requests: u64) -> Result<Vec<String>> {
        let lines = self.count + requests;
        let share = format!("{} of {} lines", thousands(self.count), thousands(lines));
        if self.count * 100 > lines
            && let Some((format, description)) = &self.format
        {
            let cause = format!("{share} cannot be read as {description}, which is over 1%");
            let error = self.shown.iter().fold(Error::new(cause), Error::help);
            return Err(error.help(match formats::likely(&self.kept) {
                Some(likely) if likely != *format => format!(
                    "those lines look like the {likely} format: use `--log-format {likely}`, or \
                     give each format a file of its own"
                ),
                _ if format.names_its_fields() => {
                    "fix or remove those lines, or choose other fields with `--field`".to_owned()
                }
                _ => {
                    "fix or remove those lines, or give `--log-format` the server's own log_format \
                      or LogFormat string"
                        .to_owned()
                }
            }));
        }
        let mut notes = Vec::new();
        if self.count > 0 {
            let examples = self.shown.join("\n  ");
            notes.push(format!("{share} could not be read and were left out:\n  {examples}"));
        }
        if let [first, others @ ..] = &self.truncated[..] {
            let files = match others.len() {
                0 => String::new(),
                count => format!(" in each of {} files", count + 1),
            };
            notes.push(format!("a last line that is cut short was left out{files}:\n  {first}"));
        }
        Ok(notes)
    }
}
