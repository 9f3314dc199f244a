//! Reading one file, block by block.

use std::cell::Cell;
use std::io;
use std::path::Path;

use super::collect::Collector;
use super::date;
use super::defect::{Defect, LineError};
use super::formats::{FormatName, Layout, LogFormat, w3c_fields};
use super::input::{BlockReader, MAX_LINE_LENGTH, is_standard_input};
use super::mapping::Fields;
use super::messages::mentions_request;
use super::options::{BuiltInField, DecodeError, DecodeOptions, LogSetting};
use super::parser::{LineParser, ParsedLine, RequestGroup};
use super::scan::{self, GROUP, TextSpan};
use super::summary::Summary;
use super::unreadable::BadLine;
use super::wrapper::Wrapping;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::units::Nanos;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// Replaces the number of a line in the group that has turned out to hold no request.
const NO_REQUEST: u64 = 0;

/// The name of `path` in messages.
pub fn name(path: &Path) -> String {
    if is_standard_input(path) {
        "standard input".into()
    } else {
        printable(&path.to_string_lossy())
    }
}

/// Reads `path` into `collector`. `bytes_read` counts the bytes, and `report` is called after each
/// block.
pub fn read(
    path: &Path,
    options: &DecodeOptions,
    collector: &mut Collector<'_>,
    summary: &mut Summary,
    bytes_read: &Cell<u64>,
    report: &mut dyn FnMut(),
) -> Result<(), DecodeError> {
    let name = &name(path);
    let failed = |cause: io::Error| DecodeError {
        setting: (cause.kind() == io::ErrorKind::NotFound).then_some(LogSetting::File),
        error: Error::io(format_args!("read {name}"), cause),
    };
    let messages = Cell::new(0);
    let mut input = BlockReader::open(path, bytes_read).map_err(failed)?;
    let newline = input.newline;
    let (block, length) = input.block();
    let wrapping = Wrapping::of(&block[..length], newline, options);
    if let Some(wrapping) = &wrapping {
        input = input.filtered(|source| wrapping.reader(source, &messages)).map_err(failed)?;
    }
    let (newline, is_all) = (input.newline, input.is_last);
    let (block, length) = input.block();
    let sample = &block[..length];
    if is_all && sample.trim_ascii().is_empty() {
        return Ok(());
    }
    if let Some(index) =
        sample.split(|&byte| byte == newline).position(|line| line.len() > MAX_LINE_LENGTH)
    {
        return Err(too_long(name, index as u64 + 1));
    }
    let format = LogFormat::of(name, sample, options).map_err(|it| LogSetting::Format.blame(it))?;
    let mut parser =
        LineParser::new(format, sample, name, options, &collector.columns, &mut summary.client)?;
    let times = parser.detect_notation(sample);
    if options.source(BuiltInField::Cost.name()).is_none() {
        let time_cells: Vec<_> =
            parser.mapping.date.into_iter().chain([parser.mapping.time]).collect();
        parser.sample.refuse_graph(name, &times, &time_cells, &parser.mapping.cells())?;
    }
    summary.forwarding.trust(&options.trusted_proxies);
    let (mut used, number) = header_extent(&parser.format, sample, newline);
    let omits_seconds = parser.sample.values(parser.mapping.time).all(date::omits_seconds);
    let parsed = RequestGroup {
        omits_seconds: omits_seconds && !times.is_empty(),
        ..RequestGroup::default()
    };
    collector.sources.files.push(name.clone());
    let mut file = FileReader {
        name,
        options,
        collector,
        summary,
        wrapping,
        parser,
        parsed,
        number,
        numbers: [0; GROUP],
        unterminated: None,
        newline,
        ends: Vec::new(),
        latest: None,
    };
    loop {
        let is_last = input.is_last;
        let (block, length) = input.block();
        used = file.read_block(block, TextSpan::new(used, length), is_last)?;

        report();
        if is_last {
            file.summary.messages += messages.get();
            return Ok(file.finish()?);
        }
        input.advance(std::mem::take(&mut used)).map_err(failed)?;
    }
}

/// The number of bytes and lines in `sample` up to the end of a table's header, including any row
/// of units below it.
fn header_extent(format: &LogFormat, sample: &[u8], newline: u8) -> (usize, u64) {
    let Layout::Delimited(table) = &format.layout else { return (0, 0) };
    let lines = sample.split_inclusive(|&byte| byte == newline);
    let is_header = |line: &[u8]| scan::lines(line).any(|line| line.trim_ascii() == table.header);
    let header = lines.clone().position(is_header).map_or(0, |index| index + 1);
    let has_units =
        lines.clone().nth(header).is_some_and(|line| !line.iter().any(u8::is_ascii_digit));
    let count = header + usize::from(has_units);
    (lines.take(count).map(<[u8]>::len).sum(), count as u64)
}

/// `line` without its carriage return, and without the NUL bytes, spaces or byte-order mark that
/// concatenating or truncating files leaves at its start.
#[inline(always)]
fn trim_line(block: &[u8], line: TextSpan) -> TextSpan {
    let mut text = &block[line];
    if let [b'!'..=b'~', .., b' '..=b'~'] = text {
        return line;
    }
    text = text.strip_suffix(b"\r").unwrap_or(text);
    let end = line.start() + text.len();
    while let [0 | b' ', rest @ ..] = text {
        text = rest;
    }
    text = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    TextSpan::new(end - text.len(), end)
}

fn too_long(file: &str, line: u64) -> DecodeError {
    Error::new(format!("{file}:{line}: the line is longer than the limit of 1 MiB"))
        .help("a log has one request on each line")
        .into()
}

struct FileReader<'a, 'w> {
    name: &'a str,
    options: &'a DecodeOptions,
    collector: &'a mut Collector<'w>,
    summary: &'a mut Summary,
    wrapping: Option<Wrapping>,
    parser: LineParser,
    parsed: RequestGroup,
    /// The line numbers of the current line, of each line in the group, and of a last line that
    /// lacks its line end.
    number: u64,
    numbers: [u64; GROUP],
    unterminated: Option<u64>,
    newline: u8,
    /// Where the lines of the block end.
    ends: Vec<u32>,
    /// The latest time so far.
    latest: Option<Nanos>,
}

impl FileReader<'_, '_> {
    /// Reads the lines of `text`, and returns where it stopped: at the end, or at a row that
    /// continues in the next block.
    fn read_block(
        &mut self,
        block: &mut [u8],
        text: TextSpan,
        is_last: bool,
    ) -> Result<usize, DecodeError> {
        let has_comments = !matches!(self.parser.format.layout, Layout::Delimited(_));
        let (mut at, newline) = (text.start(), self.newline);
        let mut ends = std::mem::take(&mut self.ends);
        scan::find_line_ends(block, text, newline, &mut ends);
        for end in ends.iter().map(|&end| end as usize) {
            if end == text.end() && at == end {
                break;
            }
            self.number += 1;
            if end < at {
                // This line is part of the row above.
                continue;
            }
            if end - at > MAX_LINE_LENGTH {
                return Err(too_long(self.name, self.number));
            }
            let mut line = trim_line(block, TextSpan::new(at, end));
            if block[line.start()] == b'#' && has_comments {
                self.follow_directive(block, TextSpan::new(line.start(), text.end()))?;
            } else {
                self.numbers[self.parser.group.len()] = self.number;
                let fault = self.parser.add(block, &mut line, text.end());
                let is_open = fault.is_some_and(|fault| fault.defect == Defect::OpenQuote);
                if is_open && !is_last && text.end() - at <= MAX_LINE_LENGTH {
                    self.parser.group.pop();
                    self.number -= 1;
                    break;
                }
            }
            let end = if line.end() > end {
                TextSpan::new(line.end(), text.end()).find(block, [newline])
            } else {
                end
            };
            if end == text.end() {
                self.unterminated = Some(self.number);
            }
            if self.parser.group.len() == GROUP {
                self.read_group(block)?;
            }
            at = text.end().min(end + 1);
        }
        self.ends = ends;
        self.read_group(block)?;
        Ok(at)
    }

    /// Hands the requests of the group to the collector.
    #[inline(never)]
    fn read_group(&mut self, block: &[u8]) -> Result<()> {
        self.parser.split(block);
        self.parsed.requests.clear();
        self.parsed.timings.clear();
        self.parsed.amounts.clear();
        let rows = self.parser.group.len();
        for row in 0..rows {
            match self.parser.read(block, row) {
                ParsedLine::Request(stamp, cost)
                    if *self.summary.is_dated.get_or_insert(stamp.is_dated())
                        == stamp.is_dated() =>
                {
                    self.parser.keep(row, stamp.time, cost, &mut self.parsed);
                    continue;
                }
                ParsedLine::Request(..) => {
                    self.reject(block, row, Defect::MixedTimes.at(self.parser.time_span(row)))?
                }
                ParsedLine::Message => self.summary.messages += 1,
                ParsedLine::Unreadable(fault) => self.reject(block, row, fault)?,
            }
            self.numbers[row] = NO_REQUEST;
        }
        if self.summary.utc_offset.is_none() && !self.parsed.requests.is_empty() {
            self.summary.utc_offset = Some(date::utc_offset(&block[self.parser.time_span(0)]));
        }
        self.parser.end_group(block, &mut self.parsed, &mut self.summary.forwarding);
        self.note_order();
        let lines = self.numbers[..rows].iter().copied().filter(|&number| number != NO_REQUEST);
        self.collector.add(block, &self.parser.mapping, &self.parsed, lines)
    }

    /// Follows the directive or comment at the start of `rest`.
    #[cold]
    fn follow_directive(&mut self, block: &[u8], rest: TextSpan) -> Result<(), DecodeError> {
        if self.parser.format.name == FormatName::W3c
            && w3c_fields(&block[rest]).is_some()
            && let Some(format) = LogFormat::w3c(&block[rest])
            && format.layout.names() != self.parser.format.layout.names()
        {
            self.read_group(block)?;
            self.note_fields();
            let (columns, client_source) = (&self.collector.columns, &mut self.summary.client);
            self.parser = LineParser::new(
                format,
                &block[rest],
                self.name,
                self.options,
                columns,
                client_source,
            )?;
        }
        Ok(())
    }

    #[cold]
    fn reject(&mut self, block: &[u8], row: usize, fault: LineError) -> Result<()> {
        let (format, number) = (&self.parser.format, self.numbers[row]);
        let (line, value, defect) =
            (&block[self.parser.group[row]], &block[fault.span], fault.defect);
        let is_truncated = self.unterminated == Some(number);
        let bad = BadLine { file: self.name, number, line, value, defect };
        match defect {
            _ if format.is_ignorable(line) => {}
            _ if format.is_message(line) => self.summary.messages += 1,
            Defect::NotTheFormat | Defect::BadStatus | Defect::BadJson
                if self.wrapping.as_ref().is_some_and(Wrapping::has_messages)
                    && !mentions_request(line) =>
            {
                self.summary.messages += 1
            }
            Defect::AmbiguousDate => {
                let time = &format.layout.names()[self.parser.mapping.time];
                return Err(Error::new(bad.to_string()).help(format!(
                    "add `--field 'time={time}:dmy'` if the day is first, or `--field \
                     'time={time}:mdy'` if the month is; or write dates like 2024-02-01"
                )));
            }
            Defect::AmbiguousNumber => {
                let fix =
                    "save the times with a decimal point, and without marks between thousands";
                return Err(Error::new(bad.to_string()).help(fix));
            }
            _ if is_truncated && (self.latest.is_some() || !self.parsed.requests.is_empty()) => {
                self.summary.unreadable.add_truncated(&bad);
            }
            Defect::BadAmount => return Err(Error::new(bad.to_string())),
            _ => self.summary.unreadable.add(&bad, format.name, self.format_name()),
        }
        Ok(())
    }

    fn format_name(&self) -> String {
        let format = self.parser.format.name;
        self.wrapping.as_ref().map_or(format.to_string(), |wrapping| wrapping.describe(format))
    }

    /// Counts the requests of the group that are out of order.
    fn note_order(&mut self) {
        for &(time, _) in &self.parsed.requests {
            let latest = self.latest.get_or_insert(time);
            if time >= *latest {
                *latest = time;
            } else {
                self.summary.late += 1;
                self.summary.max_lateness = self.summary.max_lateness.max(*latest - time);
            }
        }
    }

    fn note_fields(&mut self) {
        let names = &self.parser.names_seen();
        let fields =
            Fields { file: self.name, names, sample: &self.parser.sample, options: self.options };
        self.summary.add_fields(fields, &self.parser);
    }

    fn finish(mut self) -> Result<()> {
        self.note_fields();
        self.summary.add_file(self.name, self.format_name());
        self.collector.end_file(self.summary.is_dated == Some(true))
    }
}
