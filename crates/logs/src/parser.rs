//! From a line to a request: its time, its cost and where its texts lie.

use super::address::starts_with_address;
use super::client::{ClientSource, Forwarding};
use super::defect::{Defect, LineError};
use super::formats::{Layout, LogFormat};
use super::mapping::{DurationField, Extractor, FieldMapping, Fields, LabelText};
use super::messages::MessageTest;
use super::names::{self, LABELS};
use super::number::Numbers;
use super::options::{DecodeError, DecodeOptions};
use super::sample::FieldSample;
use super::scan::{self, GROUP, Spans, TextSpan};
use super::stamp::{Hint, Stamp, StampParser};
use rlsim_base::label::{CLIENT, ENDPOINT};
use rlsim_base::units::{Cost, Nanos};

/// The requests of a group of lines, with their texts still in their block.
#[derive(Default)]
pub struct RequestGroup {
    /// When each began, and what it costs.
    pub requests: Vec<(Nanos, Cost)>,
    /// One for each request, or none if the file logs no durations.
    pub timings: Vec<Timing>,
    /// The amounts of each request, one request after another.
    pub amounts: Vec<Option<u32>>,
    /// Whether the file's dates are written without seconds.
    pub omits_seconds: bool,
    /// The spans of each of [`FieldMapping::extractors`].
    pub texts: Vec<Spans>,
}

impl RequestGroup {
    /// The text of `value` in `row`. One that has several parts is put together in `joined`.
    pub fn text<'a>(
        &self,
        value: LabelText,
        block: &'a [u8],
        row: usize,
        joined: &'a mut Vec<u8>,
    ) -> &'a [u8] {
        let text = |extractor: usize| &block[self.texts[extractor][row]];
        let parts = match value {
            LabelText::Absent => return &[],
            LabelText::Text(extractor) => return text(extractor),
            LabelText::Identity(identity, address) => match text(identity) {
                [] => return text(address),
                // Clients are known by name, so an identity must not have the name of an address.
                name if starts_with_address(name) => [name, b" ", b"(identity)"],
                name => return name,
            },
            LabelText::Target(path, query) => match text(query) {
                query if query.is_empty() || text(path).contains(&b'?') => return text(path),
                query => [text(path), b"?", query.strip_prefix(b"?").unwrap_or(query)],
            },
            LabelText::Endpoint(method, path) => [text(method), b" ", text(path)],
        };
        joined.clear();
        if parts.iter().all(|part| !part.is_empty()) {
            parts.iter().for_each(|part| joined.extend_from_slice(part));
        }
        joined
    }
}

/// What a line says about when its request ran.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timing {
    /// The time as it was logged.
    pub stamp: Nanos,
    /// How long before the stamp the request began.
    pub elapsed: Nanos,
    /// How long it was served.
    pub service: Option<Nanos>,
}

/// What a line turned out to be.
pub enum ParsedLine {
    Request(Stamp, Cost),
    /// A message from the server itself, not a request.
    Message,
    Unreadable(LineError),
}

/// Reads the lines of one format.
pub struct LineParser {
    pub format: LogFormat,
    pub sample: FieldSample,
    pub mapping: FieldMapping,
    stamps: StampParser,
    /// The timing of the last line that was read, if the file logs durations.
    timing: Option<Timing>,
    /// The amounts of the last line that was read.
    amounts: Vec<Option<u32>>,
    /// Tests for lines that fit the format but are not requests.
    message_tests: Vec<MessageTest>,
    /// The fields that are read.
    used: Vec<usize>,
    /// The lines of the current group, where their fields lie, and how splitting each went.
    pub group: Vec<TextSpan>,
    columns: Vec<Spans>,
    counts: [usize; GROUP],
    faults: [Option<LineError>; GROUP],
    /// The fields of one line, for the layouts that are split line by line.
    cells: Vec<TextSpan>,
}

impl LineParser {
    /// A parser for a file in `format` that starts with `text`. It extracts the labels in
    /// `columns`.
    pub fn new(
        mut format: LogFormat,
        text: &[u8],
        file: &str,
        options: &DecodeOptions,
        columns: &[String],
        client_source: &mut Option<ClientSource>,
    ) -> Result<Self, DecodeError> {
        let sample = format.layout.sample(text);
        if let Layout::Json(json) = &mut format.layout {
            let is_built_in = |name: &str| {
                LABELS.iter().any(|&(label, _)| label == name) || [ENDPOINT, CLIENT].contains(&name)
            };
            let sources = options.label_fields().map(|(_, (_, source))| source);
            for name in sources.chain(columns).chain(&options.amounts).chain(options.bot_labels()) {
                if !name.is_empty()
                    && !is_built_in(name)
                    && names::position(&json.names, name).is_none()
                {
                    json.expect(name);
                }
            }
        }
        let fields = Fields { file, names: format.layout.names(), sample: &sample, options };
        let mapping = FieldMapping::new(fields, columns, client_source)?;
        let message_tests = MessageTest::all(&sample, matches!(format.layout, Layout::Json(_)));
        let (mut used, mut hint, mut mark) = (mapping.cells(), mapping.hint, b'.');
        used.extend(message_tests.iter().flat_map(MessageTest::cells));
        used.sort_unstable();
        used.dedup();
        match &mut format.layout {
            Layout::Template(template) => {
                template.select(&used);
                hint = hint.or(template.order.map(Hint::Order));
            }
            Layout::Delimited(table) => {
                let client = match mapping.client {
                    LabelText::Text(extractor) => mapping.extractors[extractor].cells().next(),
                    _ => None,
                };
                let needed = [Some(mapping.time), mapping.cost, client];
                table.min_cells = needed.into_iter().flatten().max().map_or(0, |last| last + 1);
                mark = if table.separator == b';' { b',' } else { b'.' };
            }
            Layout::Json(json) => json.select(&used),
        }
        let fields = format.layout.names().len();
        Ok(Self {
            stamps: StampParser::new(hint, Numbers::new(mark)),
            timing: None,
            amounts: vec![None; options.amounts.len()],
            format,
            mapping,
            sample,
            message_tests,
            used,
            group: Vec::new(),
            columns: vec![[TextSpan::ABSENT; GROUP]; fields],
            counts: [0; GROUP],
            faults: [None; GROUP],
            cells: vec![TextSpan::ABSENT; fields],
        })
    }

    /// Adds `line` to the group, which must have room. A row of a table may take further lines,
    /// up to `limit`; `line` then grows. Gives the fault, if one is found at once.
    #[inline(always)]
    pub fn add(
        &mut self,
        block: &mut [u8],
        line: &mut TextSpan,
        limit: usize,
    ) -> Option<LineError> {
        let Self { format, used, group, columns, faults, cells, .. } = self;
        let fault = match &mut format.layout {
            Layout::Template(_) => {
                group.push(*line);
                return None;
            }
            Layout::Delimited(table) => table.split(block, line, limit, cells).err(),
            Layout::Json(json) => json.split(block, *line, used, cells).err(),
        };
        used.iter().for_each(|&cell| columns[cell][group.len()] = cells[cell]);
        faults[group.len()] = fault;
        group.push(*line);
        fault
    }

    /// Finds the fields of the group, once it has all its lines.
    pub fn split(&mut self, block: &[u8]) {
        if let Layout::Template(template) = &self.format.layout {
            self.counts = template.split(block, &self.group, &mut self.columns);
        }
    }

    /// Reads the line in `row` of the group.
    #[inline(always)]
    pub fn read(&mut self, block: &[u8], row: usize) -> ParsedLine {
        let fault = match &self.format.layout {
            Layout::Template(template) => {
                template.check(block, &self.columns, row, self.counts[row]).err()
            }
            _ => self.faults[row],
        };
        match fault {
            Some(fault) => ParsedLine::Unreadable(fault),
            _ if self.message_tests.iter().any(|sign| sign.matches(block, &self.columns, row)) => {
                ParsedLine::Message
            }
            _ => self.request(block, row).unwrap_or_else(ParsedLine::Unreadable),
        }
    }

    #[inline(always)]
    fn request(&mut self, block: &[u8], row: usize) -> Result<ParsedLine, LineError> {
        let Self { mapping, stamps, columns, .. } = self;
        let time = columns[mapping.time][row];
        let mut stamp = match mapping.date.map(|cell| columns[cell][row]) {
            None => stamps.read(&block[time]).map_err(|defect| defect.at(time))?,
            Some(date) => stamps.read_on(&block[date], &block[time]).map_err(|defect| {
                defect.at(if defect == Defect::AmbiguousDate && !date.is_empty() {
                    date
                } else {
                    time
                })
            })?,
        };
        if mapping.duration.is_some() || mapping.service.is_some() {
            let mut read = |field: Option<DurationField>| match field {
                Some(field) => read_duration(stamps, field, block, columns[field.cell][row]),
                None => Ok(None),
            };
            let elapsed = read(mapping.duration)?;
            let service =
                if mapping.service == mapping.duration { elapsed } else { read(mapping.service)? };
            let mut timing = Timing { stamp: stamp.time, elapsed: Nanos::ZERO, service };
            if let Some((field, elapsed)) = mapping.duration.zip(elapsed) {
                stamp =
                    stamp.minus(elapsed).map_err(|defect| defect.at(columns[field.cell][row]))?;
                timing.elapsed = elapsed;
            }
            self.timing = Some(timing);
        }
        let cost = match mapping.cost.map(|cell| columns[cell][row]) {
            None => Cost::ONE,
            // Common Log Format writes a dash for no bytes.
            Some(span) if &block[span] == b"-" => Cost(0),
            Some(span) => stamps.numbers.cost(&block[span]).ok_or(Defect::BadCost.at(span))?,
        };
        if !self.amounts.is_empty() {
            self.read_amounts(block, row)?;
        }
        Ok(ParsedLine::Request(stamp, cost))
    }

    #[inline(never)]
    fn read_amounts(&mut self, block: &[u8], row: usize) -> Result<(), LineError> {
        for (amount, cell) in self.amounts.iter_mut().zip(&self.mapping.amounts) {
            let span = cell.map_or(TextSpan::ABSENT, |cell| self.columns[cell][row]);
            *amount = match &block[span] {
                b"" | b"-" => None,
                text => Some(self.stamps.numbers.cost(text).ok_or(Defect::BadAmount.at(span))?.0),
            };
        }
        Ok(())
    }

    /// Adds the request in `row` to `parsed`, and moves its fields up over the rows that were
    /// skipped.
    #[inline(always)]
    pub fn keep(&mut self, row: usize, time: Nanos, cost: Cost, parsed: &mut RequestGroup) {
        let kept = parsed.requests.len();
        if kept != row {
            self.used.iter().for_each(|&cell| self.columns[cell][kept] = self.columns[cell][row]);
        }
        parsed.requests.push((time, cost));
        parsed.timings.extend(self.timing);
        if !self.amounts.is_empty() {
            parsed.amounts.extend(&self.amounts);
        }
    }

    /// Gives `parsed` the texts of the requests that were kept, and starts a new group.
    pub fn end_group(
        &mut self,
        block: &[u8],
        parsed: &mut RequestGroup,
        forwarding: &mut Forwarding,
    ) {
        let RequestGroup { requests, texts, .. } = parsed;
        texts.clear();
        let extractors = self.mapping.extractors.iter();
        texts.extend(
            extractors.map(|extractor| {
                extractor.extract(block, &self.columns, requests.len(), forwarding)
            }),
        );
        self.group.clear();
    }

    /// The text of the time in `row`.
    pub fn time_span(&self, row: usize) -> TextSpan {
        self.columns[self.mapping.time][row]
    }

    /// Reads all of `sample` once, so that later lines settle what earlier ones leave open, such as
    /// the order of day and month. Returns the times of its requests.
    pub fn detect_notation(&mut self, sample: &[u8]) -> Vec<Nanos> {
        let mut times = Vec::new();
        for line in scan::lines(sample) {
            let block = &mut scan::padded(line);
            self.add(block, &mut TextSpan::new(0, line.len()), line.len());
            self.split(block);
            if let ParsedLine::Request(stamp, _) = self.read(block, 0) {
                times.push(stamp.time);
            }
            self.group.clear();
        }
        self.stamps.rewind();
        times
    }

    /// The names of the fields that the file has been seen to have. The others are empty.
    pub fn names_seen(&self) -> Vec<String> {
        let is_seen = |index: usize| match &self.format.layout {
            Layout::Json(json) => json.seen[index],
            _ => true,
        };
        let names = self.format.layout.names().iter().enumerate();
        names
            .map(|(index, name)| if is_seen(index) { name.clone() } else { String::new() })
            .collect()
    }

    /// The names of the peer's field and the forwarded one, if the address is chosen from both.
    pub fn proxy_fields(&self) -> Option<[String; 2]> {
        self.mapping.extractors.iter().find_map(|extractor| match *extractor {
            Extractor::Proxied { peer, forwarded } => {
                Some([peer, forwarded].map(|part| self.format.layout.names()[part.cell].clone()))
            }
            _ => None,
        })
    }
}

/// The duration that `field` holds at `span`, if it holds one.
#[inline]
fn read_duration(
    stamps: &mut StampParser,
    field: DurationField,
    block: &[u8],
    span: TextSpan,
) -> Result<Option<Nanos>, LineError> {
    let text = &block[span];
    match stamps.duration(text, field.unit) {
        None if field.is_named && !matches!(text, b"" | b"-" | b"-1") => {
            Err(Defect::BadDuration.at(span))
        }
        read_duration => Ok(read_duration
            .filter(|&read_duration| field.is_named || read_duration < Nanos::DAY * 30)),
    }
}
