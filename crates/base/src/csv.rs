//! CSV, a row at a time.

use std::io::{self, Write};

use csv::{ByteRecord, WriterBuilder};

use crate::display::number::{places, trimmed};
use crate::table::{Cell, Column};
use crate::units::Nanos;

/// Streams CSV. It reuses one buffer for every row.
pub struct CsvWriter<'a> {
    writer: csv::Writer<&'a mut dyn Write>,
    row: ByteRecord,
}

impl<'a> CsvWriter<'a> {
    pub fn new(output: &'a mut dyn Write) -> Self {
        let writer = WriterBuilder::new().buffer_capacity(1 << 16).from_writer(output);
        Self { writer, row: ByteRecord::new() }
    }

    pub fn header(&mut self, columns: &[Column]) -> io::Result<()> {
        columns.iter().for_each(|column| self.text(&column.name));
        self.row(&[])
    }

    /// Writes a row: any cells that [`Self::cell`] has added, followed by `cells`.
    pub fn row(&mut self, cells: &[Cell]) -> io::Result<()> {
        cells.iter().fold(&mut *self, Self::cell);
        let written = self.writer.write_byte_record(&self.row);
        self.row.clear();
        Ok(written?)
    }

    /// Writes the header and all `rows`.
    pub fn table(
        mut self,
        columns: &[Column],
        rows: impl IntoIterator<Item = impl AsRef<[Cell]>>,
    ) -> io::Result<()> {
        self.header(columns)?;
        rows.into_iter().try_for_each(|row| self.row(row.as_ref()))?;
        self.finish()
    }

    pub fn cell(&mut self, cell: &Cell) -> &mut Self {
        match cell {
            Cell::Empty => self.row.push_field(b""),
            Cell::Text(text) => self.text(text),
            Cell::Count(count) => self.count(*count),
            Cell::Time(time) => self.time(*time),
            // Whole numbers are common, and the slowest for the standard library to round.
            &Cell::Number(whole) if f64::from(whole as u32) == whole => self.count(whole as u64),
            Cell::Number(number) => self.row.push_field(plain(*number).as_bytes()),
        }
        self
    }

    /// Adds text. Control characters become U+FFFD, and text that a spreadsheet would take for a
    /// formula gets a leading apostrophe.
    fn text(&mut self, text: &str) {
        let is_unsafe = |c: char| c.is_control() && !matches!(c, '\t' | '\n');
        match text.as_bytes() {
            _ if text.contains(is_unsafe) => self.text(&text.replace(is_unsafe, "\u{FFFD}")),
            [b'=' | b'+' | b'-' | b'@' | b'\t', ..] => {
                self.row.push_field(format!("'{text}").as_bytes())
            }
            harmless => self.row.push_field(harmless),
        }
    }

    fn count(&mut self, count: u64) {
        self.row.push_field(itoa::Buffer::new().format(count).as_bytes());
    }

    /// Adds what [`Nanos::exact_seconds`] gives, without allocating.
    fn time(&mut self, time: Nanos) {
        const SECOND: u64 = Nanos::SECOND.0;
        if time.0.is_multiple_of(SECOND) {
            return self.count(time.0 / SECOND);
        }
        let mut text = [0; 24];
        let mut digits = itoa::Buffer::new();
        let whole = digits.format(time.0 / SECOND).as_bytes();
        let point = whole.len();
        text[..point].copy_from_slice(whole);
        // Adding one second keeps the fraction's leading zeros. The point then overwrites the 1.
        text[point..point + 10].copy_from_slice(digits.format(SECOND + time.0 % SECOND).as_bytes());
        text[point] = b'.';
        let zeros = text[..point + 10].iter().rev().take_while(|&&digit| digit == b'0').count();
        self.row.push_field(&text[..point + 10 - zeros]);
    }

    /// Writes what is buffered.
    pub fn finish(mut self) -> io::Result<()> {
        self.writer.flush()
    }
}

/// Formats a number for programs: without an exponent, and to ten significant digits, which hides
/// rounding errors.
pub fn plain(number: f64) -> String {
    if number.is_finite() { trimmed(number, places(number, 10)) } else { String::new() }
}
