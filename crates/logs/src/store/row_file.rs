//! Requests as rows of a fixed width, sorted by time, in memory if few and in a file if many.

use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use tempfile::SpooledTempFile;

use crate::store::resolution::Resolution;
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;

/// A 32-bit number, least significant byte first. A row starts with two that hold its time.
pub type RowCell = [u8; 4];
/// The positions of the other cells in a row.
pub const COST: usize = 2;
pub const CLIENT: usize = 3;
pub const LABELS: usize = 4;

/// How many cells are held in memory.
const IN_MEMORY: usize = 1 << 20;
/// Writes end at a multiple of this many rows where they can: the file system takes writes that are
/// aligned a third faster.
pub const ROUND_ROWS: u64 = 1 << 13;

pub fn time(row: &[RowCell]) -> Nanos {
    Nanos(u64::from(u32::from_le_bytes(row[0])) | u64::from(u32::from_le_bytes(row[1])) << 32)
}

pub fn set_time(row: &mut [RowCell], time: Nanos) {
    row[..COST].copy_from_slice(&[time.0 as u32, (time.0 >> 32) as u32].map(u32::to_le_bytes));
}

/// The requests of files that are spread together. Their times are multiples of the resolution.
#[derive(Debug)]
pub struct Partition {
    pub resolution: Resolution,
    pub store: RowFile,
}

/// Rows that any number of threads can read.
#[derive(Debug)]
pub struct RowFile {
    file: Mutex<SpooledTempFile>,
    /// The cells in a row.
    pub width: usize,
    pub rows: u64,
}

impl RowFile {
    pub fn new(width: usize) -> Self {
        Self {
            file: Mutex::new(SpooledTempFile::new(IN_MEMORY * size_of::<RowCell>())),
            width,
            rows: 0,
        }
    }

    /// Adds the rows in `cells`, and empties it. All writing comes before any reading.
    pub fn write(&mut self, cells: &mut Vec<RowCell>) -> Result<()> {
        let file = self.file.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.write_all(cells.as_flattened()).map_err(failed)?;
        self.rows += (cells.len() / self.width) as u64;
        cells.clear();
        Ok(())
    }

    /// Replaces `cells` with those of `rows`.
    pub fn read(&self, rows: Range<u64>, cells: &mut Vec<RowCell>) -> Result<()> {
        cells.resize((rows.end - rows.start) as usize * self.width, [0; 4]);
        let start = SeekFrom::Start(rows.start * (self.width * size_of::<RowCell>()) as u64);
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        file.seek(start).and_then(|_| file.read_exact(cells.as_flattened_mut())).map_err(failed)
    }

    pub fn time(&self, row: u64) -> Result<Nanos> {
        let mut cells = Vec::new();
        self.read(row..row + 1, &mut cells)?;
        Ok(time(&cells))
    }

    /// A copy in which each time is the nearest multiple of `span`.
    pub fn rounded(&self, span: Nanos) -> Result<Self> {
        let (mut copy, mut cells) = (Self::new(self.width), Vec::new());
        while copy.rows < self.rows {
            self.read(copy.rows..self.rows.min(copy.rows + ROUND_ROWS), &mut cells)?;
            for row in cells.chunks_exact_mut(self.width) {
                set_time(row, span * ((time(row).0 + span.0 / 2) / span.0));
            }
            copy.write(&mut cells)?;
        }
        Ok(copy)
    }
}

fn failed(cause: io::Error) -> Error {
    let folder = tempfile::env::temp_dir();
    Error::io(format_args!("keep the decoded log in {}", folder.display()), cause)
        .help("set TMPDIR to a folder with room for about 30 bytes a request")
}
