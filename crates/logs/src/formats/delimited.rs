//! CSV and TSV, as programs and spreadsheets save them.
//!
//! The splitter is written by hand because `csv-core` takes a stray quote as the start of a cell,
//! which silently swallows the rows below it, and does not see a quote that follows a space. On a
//! million rows, with stamps parsed and labels interned, bare `csv-core` took 1.3 times as long as
//! this, and 2.2 to 4 times as long with those two cases handled around it.

use crate::text::defect::{Defect, LineError};
use crate::text::scan::{self, TextSpan, padded};

/// The separators that are tried, in this order.
pub const SEPARATORS: &[u8] = b",\t;|";
/// What starts the row that a spreadsheet adds below the others.
const TOTALS: [&str; 3] = ["total", "grand total", "sum"];
/// The header is sought among this many lines.
const MAX_TITLE_LINES: usize = 50;

#[derive(Clone, Debug)]
pub struct Delimited {
    pub separator: u8,
    pub names: Vec<String>,
    /// The header as it is written. Lines above its first appearance are titles.
    pub header: Vec<u8>,
    /// How many cells a row needs; spreadsheets may drop the empty cells at a row's end.
    pub min_cells: usize,
}

impl Delimited {
    /// Finds the header among the first lines of `sample`. Of the lines that `is_header` accepts,
    /// it is the first with the most names.
    pub fn find(
        sample: &[u8],
        separators: &[u8],
        is_header: impl Fn(&[String]) -> bool,
    ) -> Option<Self> {
        let lines = scan::lines(sample).take(MAX_TITLE_LINES);
        let tables = lines.flat_map(|line| separators.iter().map(|&by| Self::headed(line, by)));
        tables.filter(|table| is_header(&table.names)).min_by_key(|table| {
            let is_name = |name: &&String| name.starts_with(|c: char| !c.is_ascii_digit());
            std::cmp::Reverse(table.names.iter().filter(is_name).count())
        })
    }

    /// The table that has `line` as its header.
    pub fn headed(line: &[u8], separator: u8) -> Self {
        let mut table =
            Self { separator, names: Vec::new(), header: line.trim_ascii().into(), min_cells: 0 };
        let mut block = padded(line);
        let mut cells = vec![TextSpan::ABSENT; memchr::memchr_iter(separator, line).count() + 1];
        let count =
            table.split(&mut block, &mut TextSpan::new(0, line.len()), line.len(), &mut cells);
        let name = |&cell: &TextSpan| {
            String::from_utf8_lossy(&block[cell]).trim_start_matches(['#', ' ']).to_owned()
        };
        table.names = cells[..count.unwrap_or(0)].iter().map(name).collect();
        table
    }

    /// Whether `line` is the header again, a row with nothing in it, or a row of totals.
    pub fn is_filler(&self, line: &[u8]) -> bool {
        let mut cells =
            line.split(|&byte| byte == self.separator || byte == b'"').map(<[u8]>::trim_ascii);
        line.trim_ascii() == self.header || cells.find(|cell| !cell.is_empty()).is_none_or(is_total)
    }

    /// Finds the cells of the row that starts with `line`, and says how many there are. A quoted
    /// cell may hold line ends: then `line` grows, up to `limit`. A cell with doubled quotes is
    /// decoded onto the end of `bytes`.
    pub fn split(
        &self,
        bytes: &mut Vec<u8>,
        line: &mut TextSpan,
        limit: usize,
        cells: &mut [TextSpan],
    ) -> Result<usize, LineError> {
        let block = &bytes[..];
        let (mut row, mut at, mut count, mut has_doubled_quotes) = (*line, line.start(), 0, false);
        loop {
            let mut stop = TextSpan::new(at, row.end()).find(block, [self.separator, b'"']);
            let mut cell = TextSpan::new(at, stop);
            if stop < row.end() && block[stop] == b'"' {
                if cell.trim(block).is_empty() {
                    let open = Defect::OpenQuote.at(TextSpan::ABSENT);
                    cell = quoted(block, TextSpan::new(stop + 1, limit), &mut has_doubled_quotes)
                        .ok_or(open)?;
                    let closed = cell.end() + 1;
                    if closed > row.end() {
                        row = TextSpan::new(
                            row.start(),
                            TextSpan::new(closed, limit).find(block, *b"\r\n"),
                        );
                    }
                    stop = closed
                        + block[closed..row.end()].iter().take_while(|&&b| b == b' ').count();
                    if stop < row.end() && block[stop] != self.separator {
                        return Err(Defect::StrayQuote.at(TextSpan::ABSENT));
                    }
                } else {
                    stop = TextSpan::new(stop, row.end()).find(block, [self.separator]);
                    cell = TextSpan::new(at, stop);
                }
            }
            match cells.get_mut(count) {
                Some(place) => *place = cell.trim(block),
                None if cell.trim(block).is_empty() => {}
                None => return Err(Defect::ManyCells.at(TextSpan::ABSENT)),
            }
            count += 1;
            if stop >= row.end() {
                break;
            }
            at = stop + 1;
        }
        *line = row;
        if count < self.min_cells {
            return Err(Defect::FewCells.at(TextSpan::ABSENT));
        }
        let (found, missing) = cells.split_at_mut(count.min(cells.len()));
        missing.fill(TextSpan::ABSENT);
        if has_doubled_quotes {
            found.iter_mut().for_each(|cell| *cell = undouble(bytes, *cell));
        }
        Ok(found.len())
    }
}

/// Whether `cell` starts a row of totals.
pub fn is_total(cell: &[u8]) -> bool {
    TOTALS.iter().any(|word| cell.eq_ignore_ascii_case(word.as_bytes()))
}

/// What `rest` holds before its closing quote.
fn quoted(block: &[u8], rest: TextSpan, has_doubled_quotes: &mut bool) -> Option<TextSpan> {
    let mut from = rest.start();
    loop {
        let quote = TextSpan::new(from, rest.end()).find(block, *b"\"");
        match block[quote..rest.end()] {
            [] => return None,
            [_, b'"', ..] => (from, *has_doubled_quotes) = (quote + 2, true),
            _ => return Some(TextSpan::new(rest.start(), quote)),
        }
    }
}

fn undouble(block: &mut Vec<u8>, mut cell: TextSpan) -> TextSpan {
    if cell.find(block, *b"\"") == cell.end() {
        return cell;
    }
    scan::append(block, |block| {
        while let Some(quote) = memchr::memchr(b'"', &block[cell]) {
            block.extend_from_within(cell.take(quote + 1).range());
            cell = cell.skip(quote + 1);
            cell = cell.skip(usize::from(block[cell].starts_with(b"\"")));
        }
        block.extend_from_within(cell.range());
    })
}
