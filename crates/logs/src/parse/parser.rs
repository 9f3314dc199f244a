//! From a block of lines to its requests. Several threads do this at once, each with its own
//! parser.

use crate::client::Forwarding;
use crate::collect::paths;
use crate::formats::{Layout, LogFormat};
use crate::input::{MAX_LINE_LENGTH, TextBlock};
use crate::mapping::{FieldMapping, Fields, TextUse};
use crate::messages::MessageTest;
use crate::parse::group::LineGroup;
use crate::parse::parsed::{BadSpan, ParsedBlock, Stop, TextColumn};
use crate::parse::request::RequestReader;
use crate::text::date;
use crate::text::defect::{Defect, LineError};
use crate::text::number::Numbers;
use crate::text::scan::{self, GROUP, Spans, TextSpan};
use crate::text::stamp::{Hint, StampParser};
use rlsim_base::label::TextKey;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

/// Parses the blocks of one format. The result depends only on the block and on the notation in
/// `stamps`, which the parser goes on learning.
#[derive(Clone)]
pub struct BlockParser {
    pub format: LogFormat,
    pub mapping: FieldMapping,
    pub stamps: StampParser,
    /// What the last block held, and what it said about proxies.
    pub parsed: ParsedBlock,
    pub forwarding: Forwarding,
    message_tests: Vec<MessageTest>,
    group: LineGroup,
    line_ends: Vec<u32>,
    /// What each of the mapping's extractors finds in the group.
    extracted: Vec<Spans>,
}

impl BlockParser {
    pub fn new(mut format: LogFormat, mapping: FieldMapping, fields: Fields<'_>) -> Self {
        let is_json = matches!(format.layout, Layout::Json(_));
        let message_tests = MessageTest::all(fields.sample, is_json);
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
                let needed = [Some(mapping.time), mapping.cost, mapping.client_cell()];
                table.min_cells = needed.into_iter().flatten().max().map_or(0, |last| last + 1);
                mark = if table.separator == b';' { b',' } else { b'.' };
            }
            Layout::Json(json) => json.select(&used),
        }
        Self {
            stamps: StampParser::new(hint, Numbers::new(mark)),
            parsed: ParsedBlock {
                texts: vec![TextColumn::default(); mapping.texts.len()],
                has_field: vec![false; fields.names.len()],
                ..ParsedBlock::default()
            },
            forwarding: Forwarding::new(&fields.options.trusted_proxies),
            group: LineGroup::new(fields.names.len(), used),
            line_ends: Vec::new(),
            extracted: vec![[TextSpan::ABSENT; GROUP]; mapping.extractors.len()],
            format,
            mapping,
            message_tests,
        }
    }

    /// Parses the lines of `block` from the byte at `start` into `self.parsed`. The lines are left
    /// as they are, so they can be parsed again.
    pub fn parse(&mut self, block: &mut TextBlock, start: usize) {
        self.parsed.clear();
        self.forwarding.clear();
        self.stamps.forget_last();
        let (text, mut ends) =
            (TextSpan::new(start, block.length), std::mem::take(&mut self.line_ends));
        scan::find_line_ends(&block.bytes, text, block.newline, &mut ends);
        let has_comments = !matches!(self.format.layout, Layout::Delimited(_));
        let (mut at, mut number, mut stop) = (start, 0, Stop::End);
        loop {
            if matches!(self.format.layout, Layout::Template(_)) {
                let whole = &ends[..ends.len() - 1];
                (at, number) = self.group.add_clean(&block.bytes, whole, at, number);
            }
            if self.group.rows == GROUP {
                self.parse_group(&mut block.bytes);
                continue;
            }
            let Some(mut end) = ends.get(number as usize).map(|&end| end as usize) else { break };
            if at == text.end() && end == text.end() {
                break;
            } else if end < at {
                // This line is part of the row above.
                number += 1;
                continue;
            } else if end - at > MAX_LINE_LENGTH {
                stop = Stop::LongLine;
                break;
            }
            let (bytes, layout) = (&mut block.bytes, &self.format.layout);
            let mut line = trim_line(bytes, TextSpan::new(at, end));
            if bytes[line.start()] == b'#' && has_comments {
                if self.format.declares_other_fields(&bytes[line]) {
                    (at, stop) = (line.start(), Stop::NewFields);
                    break;
                }
            } else if let Err(fault) =
                self.group.add(layout, bytes, &mut line, number + 1, text.end())
            {
                let may_go_on = !block.is_last && text.end() - at <= MAX_LINE_LENGTH;
                if fault.defect == Defect::OpenQuote && may_go_on {
                    stop = Stop::OpenRow;
                    break;
                }
                let bad = BadSpan { number: number + 1, line, fault };
                reject(&self.format, bytes, bad, &mut self.parsed);
            }
            if line.end() > end {
                end = TextSpan::new(line.end(), text.end()).find(bytes, [block.newline]);
            }
            if end == text.end() {
                stop = Stop::Unterminated;
            }
            (at, number) = (text.end().min(end + 1), number + 1);
        }
        self.parse_group(&mut block.bytes);
        self.line_ends = ends;
        self.parsed.bad_lines.sort_by_key(|bad| bad.number);
        (self.parsed.line_count, self.parsed.end, self.parsed.stop) = (number, at, stop);
    }

    /// Moves the lines of the group to `self.parsed`.
    #[inline(never)]
    fn parse_group(&mut self, block: &mut Vec<u8>) {
        self.drop_other_lines(block);
        self.read_numbers(block);
        self.read_texts(block);
        let Self { group, parsed, mapping, .. } = self;
        parsed.lines.extend(&group.numbers[..group.rows]);
        if parsed.utc_offset.is_none() && group.rows > 0 {
            parsed.utc_offset = Some(date::utc_offset(&block[group.columns[mapping.time][0]]));
        }
        for &cell in &group.used {
            let spans = &group.columns[cell][..group.rows];
            parsed.has_field[cell] =
                parsed.has_field[cell] || spans.iter().any(|it| !it.is_empty());
        }
        group.rows = 0;
    }

    /// Drops the lines that do not fit a template, and those that hold messages.
    #[inline(never)]
    fn drop_other_lines(&mut self, block: &[u8]) {
        let Self { format, group, parsed, .. } = self;
        if let Layout::Template(template) = &format.layout {
            let counts = template.split(block, &group.lines[..group.rows], &mut group.columns);
            retain_readable(
                group,
                format,
                block,
                parsed,
                #[inline(always)]
                |columns, row, _| template.check(block, columns, row, counts[row]),
            );
        }
        let rows = group.rows;
        for test in &self.message_tests {
            group.retain(|group, row| !test.matches(block, &group.columns, row));
        }
        parsed.messages += (rows - group.rows) as u64;
    }

    #[inline(never)]
    fn read_numbers(&mut self, block: &[u8]) {
        let Self { format, group, parsed, mapping, stamps, .. } = self;
        let mut reader = RequestReader { block, mapping, stamps };
        if reader.has_quantities() || mapping.date.is_some() {
            retain_readable(group, format, block, parsed, |columns, row, parsed| {
                reader.add(columns, row, parsed)
            });
        } else {
            retain_readable(
                group,
                format,
                block,
                parsed,
                #[inline(always)]
                |columns, row, parsed| {
                    reader.time(columns[mapping.time][row]).map(|time| parsed.times.push(time))
                },
            );
        }
    }

    #[inline(never)]
    fn read_texts(&mut self, block: &mut Vec<u8>) {
        let Self { group, parsed, mapping, extracted, forwarding, .. } = self;
        for (extractor, spans) in mapping.extractors.iter().zip(&mut *extracted) {
            extractor.extract(block, &group.columns, &mut spans[..group.rows], forwarding);
        }
        for (&(text, purpose), column) in mapping.texts.iter().zip(&mut parsed.texts) {
            let first = column.spans.len();
            text.assemble(block, extracted, group.rows, &mut column.spans);
            let (block, spans) = (&block[..], column.spans[first..].iter());
            let key = |span: &TextSpan| TextKey::new(&block[span.start()..], span.len());
            match purpose {
                TextUse::Label => column.keys.extend(spans.map(key)),
                TextUse::ReportPath => {
                    column.fingerprints.extend(spans.map(|&path| paths::fingerprint(block, path)));
                }
                TextUse::BotFilter => {}
            }
        }
    }
}

/// Keeps the rows of `group` that `read` accepts, and rejects the others.
#[inline(always)]
fn retain_readable(
    group: &mut LineGroup,
    format: &LogFormat,
    block: &[u8],
    parsed: &mut ParsedBlock,
    mut read: impl FnMut(&[Spans], usize, &mut ParsedBlock) -> Result<(), LineError>,
) {
    group.retain(
        #[inline(always)]
        |group, row| {
            let Err(fault) = read(&group.columns, row, parsed) else { return true };
            let bad = BadSpan { number: group.numbers[row], line: group.lines[row], fault };
            reject(format, block, bad, parsed);
            false
        },
    );
}

/// Records a line that gave no request, unless it is only filler.
#[cold]
fn reject(format: &LogFormat, block: &[u8], bad: BadSpan, parsed: &mut ParsedBlock) {
    if format.is_ignorable(&block[bad.line]) {
    } else if format.is_message(&block[bad.line], bad.fault.defect) {
        parsed.messages += 1;
    } else {
        parsed.bad_lines.push(bad);
    }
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
