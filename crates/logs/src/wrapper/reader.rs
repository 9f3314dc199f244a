//! The reader that turns a wrapped file into the log within it.

use std::io::{self, Read};
use std::sync::atomic::{AtomicU64, Ordering};

use super::layers::Wrapper;
use super::peeled::LineKind;
use super::records::{RawRecord, RecordReader};
use crate::input::MAX_LINE_LENGTH;
use crate::names::LOGGED_AT;

/// The lines within a file's records, padded with blank lines so that each keeps its line number.
pub struct Unwrapped<'a> {
    records: RecordReader<'a>,
    /// Each layer, and its partial lines so far on standard output and standard error.
    layers: Vec<(Wrapper, [Vec<u8>; 2])>,
    messages: &'a AtomicU64,
    record: RawRecord,
    /// The text that is ready, of which `taken` bytes have been read.
    text: Vec<u8>,
    taken: usize,
    /// How many lines have been written.
    lines: u64,
    /// Whether the last of them lacks its line end.
    is_line_open: bool,
}

impl<'a> Unwrapped<'a> {
    pub fn new(records: RecordReader<'a>, layers: &[Wrapper], messages: &'a AtomicU64) -> Self {
        let layers = layers.iter().map(|layer| (layer.clone(), Default::default())).collect();
        let (record, text) = (RawRecord::default(), Vec::new());
        Self { records, layers, messages, record, text, taken: 0, lines: 0, is_line_open: false }
    }

    /// Adds what the next record holds to the text, and says whether there was one.
    fn next(&mut self) -> io::Result<bool> {
        self.record.text.clear();
        self.record.stamp.clear();
        if (self.records)(&mut self.record)? {
            self.peel(0);
            return Ok(true);
        }
        // A line that the file leaves unfinished is read as far as it goes.
        let unfinished = self.layers.iter_mut().enumerate().find_map(|(depth, (_, partials))| {
            Some((depth, std::mem::take(partials.iter_mut().find(|it| !it.is_empty())?)))
        });
        let Some((depth, text)) = unfinished else { return Ok(false) };
        self.record =
            RawRecord { text, line: self.lines, is_unterminated: true, stamp: Vec::new() };
        self.text.extend(std::mem::take(&mut self.is_line_open).then_some(b'\n'));
        self.peel(depth + 1);
        Ok(true)
    }

    /// Takes the layers from `depth` on off the record, and writes the line that is left, if any
    /// is.
    fn peel(&mut self, depth: usize) {
        let RawRecord { text, stamp, .. } = &mut self.record;
        for (layer, partials) in &mut self.layers[depth..] {
            let Some(peeled) = layer.peel(text) else { continue };
            if peeled.kind == LineKind::Message {
                self.messages.fetch_add(1, Ordering::Relaxed);
                return;
            }
            if !peeled.stamp.is_empty() {
                (*peeled.stamp).clone_into(stamp);
            }
            let line = &mut partials[usize::from(peeled.is_stderr)];
            line.extend_from_slice(&peeled.text);
            if peeled.kind == LineKind::Partial && line.len() <= MAX_LINE_LENGTH {
                return;
            }
            std::mem::swap(text, line);
            line.clear();
        }
        self.write();
    }

    fn write(&mut self) {
        let Self { record, text, lines, .. } = self;
        text.resize(text.len() + record.line.saturating_sub(*lines) as usize, b'\n');
        let start = text.len();
        match record.text.trim_ascii_end() {
            // An object gets the wrapper's time, in case it has none of its own.
            [b'{', fields @ ..] if !record.stamp.is_empty() => {
                let stamp = serde_json::Value::from(String::from_utf8_lossy(&record.stamp));
                text.extend_from_slice(format!("{{\"{LOGGED_AT}\":{stamp},").as_bytes());
                text.extend_from_slice(fields);
            }
            line => text.extend_from_slice(line),
        }
        for byte in &mut text[start..] {
            *byte = if matches!(byte, b'\n' | b'\r') { b' ' } else { *byte };
        }
        text.extend((!record.is_unterminated).then_some(b'\n'));
        *lines = record.line.max(*lines) + u64::from(!record.is_unterminated);
        self.is_line_open = record.is_unterminated;
    }
}

impl Read for Unwrapped<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.taken == self.text.len() {
            self.text.clear();
            self.taken = 0;
            if !self.next()? {
                break;
            }
        }
        let count = (&self.text[self.taken..]).read(buffer)?;
        self.taken += count;
        Ok(count)
    }
}
