//! A file's text, a block of whole lines at a time, whatever its compression and encoding.

use std::cell::Cell;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use super::scan::PADDING;

/// The longest line that is read.
pub const MAX_LINE_LENGTH: usize = 1 << 20;
/// How much of a file's start is used to recognise its format and its notation for dates and
/// numbers.
const SAMPLE_SIZE: usize = 256 << 10;
/// Later blocks are small enough to stay in the processor's cache.
const BLOCK_SIZE: usize = 64 << 10;

/// The first bytes of files that are mistaken for logs, and what to do with each.
const NOT_TEXT: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "it is a zip archive or a workbook: unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "it is a workbook: save it as CSV"),
    (b"BZh9", "it is packed with bzip2: pipe it in, as in `bzcat FILE | rlsim replay -`"),
    (b"\xfd7zXZ", "it is packed with xz: pipe it in, as in `xzcat FILE | rlsim replay -`"),
    (b"PAR1", "it is a Parquet file: export it as CSV or JSON Lines"),
];

/// Whether `path` stands for standard input.
pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// An open file, and the block of it that is being read.
pub struct BlockReader<'a> {
    source: Box<dyn Read + 'a>,
    buffer: Vec<u8>,
    /// How many bytes of `buffer` hold text, and how many of those hold whole lines.
    filled: usize,
    whole: usize,
    /// The byte that ends a line.
    pub newline: u8,
    /// Whether the block runs to the end of the file.
    pub is_last: bool,
}

impl<'a> BlockReader<'a> {
    /// Opens `path` and reads its first block. Bytes taken from the file are added to `bytes_read`.
    pub fn open(path: &Path, bytes_read: &'a Cell<u64>) -> io::Result<Self> {
        let file: Box<dyn Read> = if is_standard_input(path) {
            Box::new(io::stdin())
        } else {
            Box::new(File::open(path)?)
        };
        let bytes = unpack(ByteCounter { file, bytes_read })?;
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Self::new(Box::new(text))
    }

    /// Reads this file from its start through `filter`. It must still be at its first block.
    pub fn filtered<R: Read + 'a>(
        mut self,
        filter: impl FnOnce(Box<dyn Read + 'a>) -> R,
    ) -> io::Result<Self> {
        self.buffer.truncate(self.filled);
        Self::new(Box::new(filter(Box::new(io::Cursor::new(self.buffer).chain(self.source)))))
    }

    fn new(mut source: Box<dyn Read + 'a>) -> io::Result<Self> {
        let mut buffer = Vec::new();
        let filled = source.by_ref().take(SAMPLE_SIZE as u64).read_to_end(&mut buffer)?;
        let newline =
            if buffer.contains(&b'\r') && !buffer.contains(&b'\n') { b'\r' } else { b'\n' };
        let mut input = Self { source, buffer, filled, whole: 0, newline, is_last: false };
        input.advance(0)?;
        Ok(input)
    }

    /// The block, padded, and the length of its whole lines. Only the file's last line, or one
    /// that is too long, lacks its line end.
    pub fn block(&mut self) -> (&mut [u8], usize) {
        (&mut self.buffer, self.whole)
    }

    /// Drops the first `used` bytes of the block, and reads on.
    pub fn advance(&mut self, used: usize) -> io::Result<()> {
        self.buffer.copy_within(used..self.filled, 0);
        self.filled -= used;
        let line_start = self.whole - used;
        let mut searched = line_start;
        loop {
            let room = self.filled..self.filled + BLOCK_SIZE;
            self.buffer.resize(self.buffer.len().max(room.end + PADDING), 0);
            let count = match self.source.read(&mut self.buffer[room]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => continue,
                result => result?,
            };
            self.filled += count;
            self.is_last = count == 0;
            self.whole = match memchr::memrchr(self.newline, &self.buffer[searched..self.filled]) {
                _ if self.is_last => self.filled,
                Some(end) => searched + end + 1,
                None if self.filled - line_start > MAX_LINE_LENGTH => self.filled,
                None => {
                    searched = self.filled;
                    continue;
                }
            };
            return Ok(());
        }
    }
}

fn unpack<'a>(mut file: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut magic = Vec::new();
    file.by_ref().take(5).read_to_end(&mut magic)?;
    if let Some((_, advice)) = NOT_TEXT.iter().find(|(start, _)| magic.starts_with(start)) {
        return Err(io::Error::other(*advice));
    }
    let file = io::Cursor::new(magic.clone()).chain(file);
    Ok(match magic[..] {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(file)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            Box::new(Zstd { file: BufReader::new(file), frame: FrameDecoder::new() })
        }
        _ => Box::new(file),
    })
}

struct ByteCounter<'a> {
    file: Box<dyn Read>,
    bytes_read: &'a Cell<u64>,
}

impl Read for ByteCounter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.bytes_read.update(|bytes_read| bytes_read + count as u64);
        Ok(count)
    }
}

/// Every frame of a zstd file; the library's own reader stops after the first.
struct Zstd<R> {
    file: R,
    frame: FrameDecoder,
}

impl<R: BufRead> Read for Zstd<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Self { file, frame } = self;
        while frame.can_collect() == 0 {
            if !frame.is_finished() {
                let one_block = BlockDecodingStrategy::UptoBlocks(1);
                frame.decode_blocks(&mut *file, one_block).map_err(io::Error::other)?;
                continue;
            }
            let written = frame.get_checksum_from_data();
            if written.is_some() && written != frame.get_calculated_checksum() {
                return Err(io::Error::other("its zstd checksum does not match"));
            }
            if file.fill_buf()?.is_empty() {
                return Ok(0);
            }
            match frame.reset(&mut *file) {
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => drop(io::copy(&mut file.by_ref().take(length.into()), &mut io::sink())?),
                result => result.map_err(io::Error::other)?,
            }
        }
        frame.read(buffer)
    }
}
