//! How a file divides into records: by lines, by the rows of a table, or by the items of an array.

use std::io::{self, BufRead, BufReader, Read};

use serde::Deserialize;
use serde_json::Map;
use serde_json::value::RawValue;

use crate::formats::delimited::Delimited;
use crate::formats::json;
use crate::input::MAX_LINE_LENGTH;
use crate::names::{self, Role};
use crate::text::scan;

/// The keys under which exports keep their array of records: those of CloudWatch, Azure,
/// Elasticsearch, Loki and Datadog.
const ARRAYS: [&str; 7] = ["events", "logEvents", "records", "hits", "values", "data", "logs"];
/// No more than this is read at once, which is enough to tell that a line is too long.
const MAX_RECORD: u64 = MAX_LINE_LENGTH as u64 + 2;

/// What ends one record and starts the next.
#[derive(Clone, Debug)]
pub enum Framing {
    Lines,
    /// The rows of a table, with the columns of the line and of its time.
    Rows {
        table: Delimited,
        payload: usize,
        stamp: usize,
    },
    /// JSON values, which may take several lines or share one. With a key, they are the items of
    /// each array that has that key.
    Values {
        key: Option<&'static str>,
    },
}

#[derive(Default)]
pub struct RawRecord {
    pub text: Vec<u8>,
    /// When the wrapper saw the record. Empty if the wrapper does not say.
    pub stamp: Vec<u8>,
    /// The line on which the record starts, counted from 0.
    pub line: u64,
    pub is_unterminated: bool,
}

/// Fills in the next record, and returns whether there was one.
pub type RecordReader<'a> = Box<dyn FnMut(&mut RawRecord) -> io::Result<bool> + Send + 'a>;

impl Framing {
    /// The framing of a file that starts with `start`, if it is JSON but not one object to a line.
    /// Comments and Markdown fences may come before it.
    pub fn document(start: &[u8]) -> Option<Self> {
        let mut start = start.trim_ascii_start();
        while let [b'/' | b'#' | b'`', ..] = start {
            start = start[memchr::memchr(b'\n', start)?..].trim_ascii_start();
        }
        let mut lines = scan::lines(start).map(<[u8]>::trim_ascii);
        let (first, second) = (lines.next()?, lines.next().unwrap_or_default());
        let is_item = |line: &[u8]| {
            matches!(line, [b'[' | b'{', .., b'}', b','] | [b'{', .., b'}'])
                && line.len() <= MAX_LINE_LENGTH
        };
        match start {
            [b'[', rest @ ..] if rest.trim_ascii_start().starts_with(b"{") => {
                let is_by_line = first == b"[" && is_item(second) && lines.next().is_some();
                (!is_by_line).then_some(Self::Values { key: None })
            }
            [b'{', ..] => match array_key(start) {
                None if first != b"{" => None,
                key => Some(Self::Values { key }),
            },
            _ => None,
        }
    }

    /// Its name in the note on the file's format.
    pub fn name(&self) -> Option<&'static str> {
        match self {
            Self::Lines => None,
            Self::Rows { .. } => Some("a table"),
            Self::Values { .. } => Some("a JSON document"),
        }
    }

    pub fn records<'a>(&self, source: impl Read + Send + 'a, newline: u8) -> RecordReader<'a> {
        let mut source = LineCounter { source: BufReader::new(source), lines: 0 };
        match self.clone() {
            Self::Lines => Box::new(move |record| source.line(newline, record)),
            Self::Rows { table, payload, stamp } => rows(source.source, table, payload, stamp),
            Self::Values { key } => {
                let mut is_in_array = false;
                Box::new(move |record| source.value(key, &mut is_in_array, record))
            }
        }
    }
}

/// The key of the array of records in the object that starts `text`. A request's own record may
/// have such an array too, but it has a time before or after it, at its top level.
fn array_key(text: &[u8]) -> Option<&'static str> {
    let object: Map<_, _> = json::first_object(text).unwrap_or_default();
    if names::find(&Vec::from_iter(object.keys()), Role::Time).is_some() {
        return None;
    }
    let line = if text.contains(&b'\n') && text.starts_with(b"{\"") {
        scan::lines(text).next()?
    } else {
        text
    };
    memchr::memchr_iter(b'[', line).find_map(|at| {
        let has_records = matches!(text[at + 1..].trim_ascii_start(), [b'{' | b'[', ..]);
        ARRAYS.into_iter().find(|key| has_records && ends_with_key(&text[..at], key))
    })
}

/// Whether `text` ends like `"key": `.
fn ends_with_key(text: &[u8], key: &str) -> bool {
    let name = text.trim_ascii_end().strip_suffix(b":").map(<[u8]>::trim_ascii_end);
    name.and_then(|name| name.strip_suffix(b"\"")?.strip_suffix(key.as_bytes()))
        .is_some_and(|before| before.ends_with(b"\""))
}

fn rows<'a>(
    source: impl Read + Send + 'a,
    table: Delimited,
    payload: usize,
    stamp: usize,
) -> RecordReader<'a> {
    let mut builder = csv::ReaderBuilder::new();
    builder.delimiter(table.separator).has_headers(false).flexible(true);
    let (mut reader, mut row) = (builder.from_reader(source), csv::ByteRecord::new());
    let mut is_below_header = false;
    Box::new(move |record| {
        while reader.read_byte_record(&mut row)? {
            let cell = |index| row.get(index).unwrap_or_default().trim_ascii();
            if cell(payload) == table.names[payload].as_bytes() {
                is_below_header = true;
            } else if is_below_header {
                record.text.extend_from_slice(cell(payload));
                record.stamp.extend_from_slice(cell(stamp));
                record.line = row.position().map_or(0, |position| position.line() - 1);
                return Ok(true);
            }
        }
        Ok(false)
    })
}

/// A source, and how many lines of it have been read.
struct LineCounter<R> {
    source: BufReader<R>,
    lines: u64,
}

impl<R: Read> LineCounter<R> {
    fn line(&mut self, newline: u8, record: &mut RawRecord) -> io::Result<bool> {
        let count = (&mut self.source).take(MAX_RECORD).read_until(newline, &mut record.text)?;
        record.is_unterminated = record.text.pop_if(|last| *last == newline).is_none();
        record.text.pop_if(|last| *last == b'\r');
        record.line = self.lines;
        self.lines += u64::from(!record.is_unterminated);
        Ok(count > 0)
    }

    fn value(
        &mut self,
        key: Option<&str>,
        is_in_array: &mut bool,
        record: &mut RawRecord,
    ) -> io::Result<bool> {
        loop {
            if let Some(key) = key.filter(|_| !*is_in_array) {
                let mut skipped = Vec::new();
                if (&mut self.source).take(MAX_RECORD).read_until(b'[', &mut skipped)? == 0 {
                    return Ok(false);
                }
                self.count_lines(&skipped);
                *is_in_array = skipped.strip_suffix(b"[").is_some_and(|it| ends_with_key(it, key));
                continue;
            }
            match self.source.fill_buf()?.first() {
                None if *is_in_array => return Err(self.malformed("it ends inside an array")),
                None => return Ok(false),
                Some(b'[') if !*is_in_array => *is_in_array = true,
                Some(b']') => *is_in_array = false,
                Some(b'\n') => self.lines += 1,
                Some(b'/' | b'#' | b'`') => {
                    self.source.skip_until(b'\n')?;
                    self.lines += 1;
                    continue;
                }
                Some(b',' | b' ' | b'\t' | b'\r') => {}
                Some(_) => break,
            }
            self.source.consume(1);
        }
        let mut parser = serde_json::Deserializer::from_reader((&mut self.source).take(MAX_RECORD));
        let value = match Box::<RawValue>::deserialize(&mut parser) {
            Ok(value) => value,
            Err(cause) if cause.is_io() => return Err(cause.into()),
            Err(cause) if cause.is_eof() => {
                return Err(self.malformed("a record is cut short, or is longer than 1 MiB"));
            }
            Err(_) => return Err(self.malformed("a record is malformed")),
        };
        record.text.extend_from_slice(value.get().as_bytes());
        record.line = self.lines;
        self.count_lines(&record.text);
        Ok(true)
    }

    fn count_lines(&mut self, text: &[u8]) {
        self.lines += memchr::memchr_iter(b'\n', text).count() as u64;
    }

    fn malformed(&self, cause: &str) -> io::Error {
        io::Error::other(format!("its JSON is not valid at line {}: {cause}", self.lines + 1))
    }
}
