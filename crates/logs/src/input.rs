//! A file's text, a block of whole lines at a time, whatever its compression and encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

use crate::text::scan::PADDING;
use rlsim_base::error::{Error, printable};

pub const MAX_LINE_LENGTH: usize = 1 << 20;
/// How much of a file's start is used to recognise its format and its notation for dates and
/// numbers.
const SAMPLE_SIZE: usize = 256 << 10;
/// A block is small enough to stay in a core's cache, and large enough that threads seldom meet.
pub const BLOCK_SIZE: usize = 512 << 10;

/// The first bytes of files that are mistaken for logs, and what to do with each.
const NOT_TEXT: [(&[u8], &str); 5] = [
    (b"PK\x03\x04", "it is a zip archive or an Excel workbook: unpack it, or save it as CSV"),
    (b"\xd0\xcf\x11\xe0", "it is an Excel workbook: save it as CSV"),
    (b"BZh9", "it is compressed with bzip2: pipe it in, as in `bzcat FILE | rlsim replay -`"),
    (b"\xfd7zXZ", "it is compressed with xz: pipe it in, as in `xzcat FILE | rlsim replay -`"),
    (b"PAR1", "it is a Parquet file: export it as CSV or JSON Lines"),
];

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// The name of `path` in messages.
pub fn name(path: &Path) -> String {
    if is_standard_input(path) {
        "standard input".into()
    } else {
        printable(&path.to_string_lossy())
    }
}

pub fn read_error(path: &Path, cause: io::Error) -> Error {
    let error = Error::io(format_args!("read {}", name(path)), cause);
    if !path.is_dir() {
        return error;
    }
    error.help(format!("it is a folder: name the files in it, as in {}", name(&path.join("*"))))
}

pub type TextSource<'a> = Box<dyn Read + Send + 'a>;

/// Totals over the files of a log.
#[derive(Default)]
pub struct ReadCounts {
    /// The bytes that have been read, before any decompression.
    pub bytes: AtomicU64,
    /// The lines that a wrapper has marked as not being requests.
    pub messages: AtomicU64,
}

/// The text of `path`, decompressed and in UTF-8.
pub fn open<'a>(path: &Path, counters: &'a ReadCounts) -> io::Result<TextSource<'a>> {
    let file: TextSource<'_> =
        if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
    let bytes = unpack(ByteCounter { file, bytes: &counters.bytes })?;
    Ok(Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes)))
}

/// The byte that ends the lines of a text that begins with `start`.
pub fn newline_of(start: &[u8]) -> u8 {
    if start.contains(&b'\r') && !start.contains(&b'\n') { b'\r' } else { b'\n' }
}

/// Whole lines. Only a file's last line, or one that is too long, lacks its line end.
#[derive(Clone, Default)]
pub struct TextBlock {
    /// The lines, then any texts that were built from them, and then [`PADDING`].
    pub bytes: Vec<u8>,
    /// The length of the lines.
    pub length: usize,
    pub newline: u8,
    /// Whether the block runs to the end of the file.
    pub is_last: bool,
}

impl TextBlock {
    pub fn text(&self) -> &[u8] {
        &self.bytes[..self.length]
    }

    /// Puts `lines` before the block's own.
    pub fn prepend(&mut self, lines: &[u8]) {
        self.bytes.splice(..0, lines.iter().copied());
        self.length += lines.len();
    }
}

/// Cuts a text into blocks. Where it cuts does not depend on how a pipe delivers the text.
pub struct BlockReader<'a> {
    source: TextSource<'a>,
    /// What has been read beyond the last block.
    partial_line: Vec<u8>,
    newline: Option<u8>,
}

impl<'a> BlockReader<'a> {
    /// Also returns the first block, which is the sample that a file is recognised by.
    pub fn start(source: TextSource<'a>) -> io::Result<(Self, TextBlock)> {
        let mut reader = Self { source, partial_line: Vec::new(), newline: None };
        let mut block = TextBlock::default();
        reader.read(&mut block, SAMPLE_SIZE)?;
        Ok((reader, block))
    }

    /// Puts `lines` back before the text that is left.
    pub fn unread(self, lines: &[u8]) -> Self {
        let start = io::Cursor::new([lines, &self.partial_line].concat());
        Self { source: Box::new(start.chain(self.source)), partial_line: Vec::new(), ..self }
    }

    /// All the text from the start of `block`, which is the last one that was read.
    pub fn into_source(self, block: &TextBlock) -> TextSource<'a> {
        self.unread(block.text()).source
    }

    /// Replaces `block` with the next one, which has about `size` bytes unless one line is longer.
    pub fn read(&mut self, block: &mut TextBlock, size: usize) -> io::Result<()> {
        let (bytes, mut filled) = (&mut block.bytes, self.partial_line.len());
        bytes.resize(filled + size, 0);
        bytes[..filled].copy_from_slice(&self.partial_line);
        block.length = loop {
            let searched = filled;
            filled += fill(&mut self.source, &mut bytes[filled..])?;
            block.is_last = filled < bytes.len();
            block.newline = *self.newline.get_or_insert_with(|| newline_of(&bytes[..filled]));
            match memchr::memrchr(block.newline, &bytes[searched..filled]) {
                Some(end) if !block.is_last => break searched + end + 1,
                _ if block.is_last || filled > MAX_LINE_LENGTH => break filled,
                _ => bytes.resize(filled + size, 0),
            }
        };
        bytes[block.length..filled].clone_into(&mut self.partial_line);
        bytes.truncate(block.length);
        bytes.extend([0; PADDING]);
        Ok(())
    }
}

/// Reads until `buffer` is full or `source` ends, and returns the number of bytes.
fn fill(source: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match source.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
            count => filled += count?,
        }
    }
    Ok(filled)
}

fn unpack<'a>(mut file: impl Read + Send + 'a) -> io::Result<TextSource<'a>> {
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
    file: TextSource<'a>,
    bytes: &'a AtomicU64,
}

impl Read for ByteCounter<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        self.bytes.fetch_add(count as u64, Ordering::Relaxed);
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
