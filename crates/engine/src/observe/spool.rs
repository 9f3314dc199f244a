//! A first-in, first-out queue of table rows, most of which lie in a temporary file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use rlsim_base::error::{Error, Result};
use rlsim_base::table::{Cell, Row};
use rlsim_base::units::Nanos;

/// Rows go to the file in blocks of about this many bytes.
const BLOCK: usize = 1 << 20;

/// The first byte of an entry.
const GAP: u8 = 0;
const ROW: u8 = 1;

/// The first byte of a cell. Eight more follow unless it is empty: its figure, or its text's
/// length.
const EMPTY: u8 = 0;
const TEXT: u8 = 1;
const COUNT: u8 = 2;
const TIME: u8 = 3;
const NUMBER: u8 = 4;

/// Its entries are rows of equal length, and gaps that stand for rows which are kept elsewhere.
#[derive(Debug, Default)]
pub struct Spool {
    /// The oldest entries.
    head: io::Cursor<Vec<u8>>,
    /// Where the blocks between `head` and `tail` lie in the file.
    blocks: VecDeque<Range<u64>>,
    file: Option<File>,
    /// The newest entries.
    tail: Vec<u8>,
}

impl Spool {
    /// Appends a row, or a gap for `None`.
    pub fn push(&mut self, row: Option<&Row>) -> Result<()> {
        self.tail.push(if row.is_some() { ROW } else { GAP });
        for cell in row.into_iter().flatten() {
            let (tag, word) = match *cell {
                Cell::Empty => (EMPTY, None),
                Cell::Text(ref text) => (TEXT, Some(text.len() as u64)),
                Cell::Count(count) => (COUNT, Some(count)),
                Cell::Time(time) => (TIME, Some(time.0)),
                Cell::Number(number) => (NUMBER, Some(number.to_bits())),
            };
            self.tail.push(tag);
            word.into_iter().for_each(|word| self.tail.extend(word.to_le_bytes()));
            self.tail.extend(cell.text().unwrap_or_default().as_bytes());
        }
        if self.tail.len() >= BLOCK { self.write_block().map_err(file_error) } else { Ok(()) }
    }

    /// Removes the first entry, if it is a gap.
    pub fn skip_gap(&mut self) -> Result<()> {
        self.pop_tag_if(GAP).map(drop).map_err(file_error)
    }

    /// Moves the first entry into `row`, if it is a row. Returns whether it was.
    pub fn pop_row(&mut self, row: &mut Row) -> Result<bool> {
        let is_row = self.pop_tag_if(ROW).map_err(file_error)?;
        if is_row {
            row.iter_mut().try_for_each(|cell| self.read_cell(cell)).map_err(file_error)?;
        }
        Ok(is_row)
    }

    fn write_block(&mut self) -> io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            None => self.file.insert(tempfile::tempfile()?),
        };
        // Once all blocks have been read, the file is filled from its start again.
        let start = file.seek(SeekFrom::Start(self.blocks.back().map_or(0, |last| last.end)))?;
        file.write_all(&self.tail)?;
        self.blocks.push_back(start..start + self.tail.len() as u64);
        self.tail.clear();
        Ok(())
    }

    fn pop_tag_if(&mut self, tag: u8) -> io::Result<bool> {
        if self.head.position() == self.head.get_ref().len() as u64 {
            self.refill_head()?;
        }
        let position = self.head.position();
        let is_next = self.head.get_ref().get(position as usize) == Some(&tag);
        self.head.set_position(position + u64::from(is_next));
        Ok(is_next)
    }

    fn refill_head(&mut self) -> io::Result<()> {
        self.head.set_position(0);
        let head = self.head.get_mut();
        head.clear();
        if let Some((block, file)) = self.blocks.pop_front().zip(self.file.as_mut()) {
            file.seek(SeekFrom::Start(block.start))?;
            file.take(block.end - block.start).read_to_end(head)?;
        } else {
            std::mem::swap(head, &mut self.tail);
        }
        Ok(())
    }

    fn read_cell(&mut self, cell: &mut Cell) -> io::Result<()> {
        let (mut tag, mut word) = ([EMPTY], [0; 8]);
        self.head.read_exact(&mut tag)?;
        if tag != [EMPTY] {
            self.head.read_exact(&mut word)?;
        }
        *cell = match (tag[0], u64::from_le_bytes(word)) {
            (TEXT, length) => Cell::Text(io::read_to_string((&mut self.head).take(length))?),
            (COUNT, count) => Cell::Count(count),
            (TIME, time) => Cell::Time(Nanos(time)),
            (NUMBER, bits) => Cell::Number(f64::from_bits(bits)),
            _ => Cell::Empty,
        };
        Ok(())
    }
}

fn file_error(cause: io::Error) -> Error {
    let folder = tempfile::env::temp_dir();
    Error::io(
        format_args!("keep waiting decisions in a temporary file in {}", folder.display()),
        cause,
    )
    .help("set TMPDIR to a folder that has room")
}
