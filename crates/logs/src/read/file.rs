//! Reading one file. Its blocks are parsed in parallel, and then collected in order.
//!
//! A block's meaning can depend on the blocks before it: they may show how dates are written,
//! declare other fields, or end inside a quoted cell. That is rare, so each thread assumes that
//! nothing has changed since its last block. If it turns out wrong, the block is parsed again. So
//! the result is the same on any number of threads.

use std::io;
use std::path::Path;

use crate::collect::collector::Collector;
use crate::formats::LogFormat;
use crate::input::{self, BLOCK_SIZE, MAX_LINE_LENGTH, ReadCounts, TextBlock};
use crate::mapping::{FieldMapping, Fields};
use crate::options::{BuiltInField, DecodeError, DecodeOptions, LogSetting};
use crate::parse::parsed::{BadSpan, Stop};
use crate::parse::parser::BlockParser;
use crate::read::pipeline;
use crate::read::summary::Summary;
use crate::read::unreadable::BadLine;
use crate::sample::FieldSample;
use crate::text::date;
use crate::text::defect::Defect;
use crate::text::stamp::FileNotation;
use crate::wrapper::{self, Wrapping};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;

/// The lines under a new W3C directive are sampled from at least this much text.
const MIN_DIRECTIVE_SAMPLE: usize = 64 << 10;

/// Reads `path` into `collector` and `summary`. `report` is called after each block.
pub fn read(
    path: &Path,
    options: &DecodeOptions,
    collector: &mut Collector<'_>,
    summary: &mut Summary,
    counters: &ReadCounts,
    report: &mut (dyn FnMut() + Send),
) -> Result<(), DecodeError> {
    let name = &input::name(path);
    let failed = |cause: io::Error| DecodeError {
        setting: (cause.kind() == io::ErrorKind::NotFound).then_some(LogSetting::File),
        error: input::read_error(path, cause),
    };
    let (mut input, mut start, wrapping) =
        wrapper::open_unwrapped(path, options, counters).map_err(failed)?;
    if start.is_last && start.text().trim_ascii().is_empty() {
        return Ok(());
    }
    let mut lines = start.text().split(|&byte| byte == start.newline);
    if let Some(index) = lines.position(|line| line.len() > MAX_LINE_LENGTH) {
        return Err(too_long(name, index as u64 + 1));
    }
    let mut format =
        LogFormat::of(name, start.text(), options).map_err(|it| LogSetting::Format.blame(it))?;
    format.has_program_output = wrapping.as_ref().is_some_and(Wrapping::has_messages);
    let (header_length, header_lines) = format.layout.header_extent(start.text(), start.newline);
    let (mut parser, sample) = new_parser(format, start.text(), name, options, summary)?;

    // A first pass over the start lets later lines settle what earlier ones leave open, such as the
    // order of day and month.
    parser.parse(&mut start, header_length);
    let (mapping, times) = (&parser.mapping, &parser.parsed.times);
    if options.source(BuiltInField::Cost.name()).is_none() {
        let time_cells: Vec<_> = mapping.date.into_iter().chain([mapping.time]).collect();
        sample.refuse_graph(name, times, &time_cells, &mapping.cells())?;
    }
    let omits_seconds = !times.is_empty() && sample.values(mapping.time).all(date::omits_seconds);
    let notation = FileNotation { is_dated: summary.is_dated, ..parser.stamps.notation };
    let context = BlockContext { notation, directives: 0, has_rest: false };
    let worker = Worker { block: TextBlock::default(), failure: None, context, parser };
    let mut file = FileReader {
        name,
        options,
        collector,
        summary,
        wrapping,
        has_field: vec![false; worker.parser.parsed.has_field.len()],
        parser: worker.parser.clone(),
        sample,
        context,
        rest: Vec::new(),
        lines: header_lines,
        latest: None,
    };
    input = input.unread(&start.text()[header_length..]);
    drop(start);
    let size = options.block_size.unwrap_or(BLOCK_SIZE);
    pipeline::run(
        worker,
        |worker| {
            let failure = input.read(&mut worker.block, size).err();
            worker.failure = failure.map(|cause| input::read_error(path, cause));
            worker.failure.is_none() && !worker.block.is_last
        },
        |worker| {
            if worker.failure.is_none() && !worker.context.has_rest {
                worker.parse(0);
            }
        },
        |worker| {
            report();
            file.collect(worker)
        },
    )?;
    file.note_fields();
    file.summary.add_file(name, file.format_name());
    Ok(collector.end_file(name, summary.is_dated == Some(true), omits_seconds)?)
}

/// A parser for lines in `format`, and the sample of their fields in `text`.
fn new_parser(
    mut format: LogFormat,
    text: &[u8],
    file: &str,
    options: &DecodeOptions,
    summary: &mut Summary,
) -> Result<(BlockParser, FieldSample), DecodeError> {
    let sample = format.layout.sample(text);
    format.layout.expect_fields(options);
    let fields = Fields { file, names: format.layout.names(), sample: &sample, options };
    let mapping = FieldMapping::new(fields, &mut summary.client)?;
    Ok((BlockParser::new(format.clone(), mapping, fields), sample))
}

fn too_long(file: &str, line: u64) -> DecodeError {
    Error::new(format!("{file}:{line}: the line is longer than the limit of 1 MiB"))
        .help("a log has one request on each line")
        .into()
}

/// All that a block's meaning can take from the blocks before it.
#[derive(Clone, Copy, PartialEq, Eq)]
struct BlockContext {
    notation: FileNotation,
    /// How many W3C directives have changed the fields.
    directives: u64,
    /// Whether the end of the previous block must be read together with this one.
    has_rest: bool,
}

/// What one thread works on.
#[derive(Clone)]
struct Worker {
    block: TextBlock,
    /// Why the block could not be read.
    failure: Option<Error>,
    /// The context that the block is assumed to have.
    context: BlockContext,
    parser: BlockParser,
}

impl Worker {
    fn parse(&mut self, start: usize) {
        self.parser.stamps.notation = self.context.notation;
        self.parser.parse(&mut self.block, start);
    }
}

/// The state of a file after the blocks that have been collected.
struct FileReader<'a, 'w> {
    name: &'a str,
    options: &'a DecodeOptions,
    collector: &'a mut Collector<'w>,
    summary: &'a mut Summary,
    wrapping: Option<Wrapping>,
    /// The parser for the current fields, which the threads copy.
    parser: BlockParser,
    sample: FieldSample,
    /// Whether some request has had each field.
    has_field: Vec<bool>,
    context: BlockContext,
    /// The end of the last block, if it is yet to be read.
    rest: Vec<u8>,
    /// How many lines have been read, and the latest time in them.
    lines: u64,
    latest: Option<Nanos>,
}

impl FileReader<'_, '_> {
    /// Takes the next block of the file from `worker`.
    fn collect(&mut self, worker: &mut Worker) -> Result<(), DecodeError> {
        if let Some(failure) = worker.failure.take() {
            return Err(failure.into());
        }
        if self.context.has_rest {
            worker.block.prepend(&std::mem::take(&mut self.rest));
        }
        if self.context.has_rest || worker.context != self.context {
            self.update(worker);
            worker.parse(0);
        }
        loop {
            self.add(&worker.parser, &worker.block.bytes)?;
            let (stop, end) = (worker.parser.parsed.stop, worker.parser.parsed.end);
            let rest = &worker.block.text()[end..];
            match stop {
                Stop::LongLine => return Err(too_long(self.name, self.lines + 1)),
                Stop::NewFields if worker.block.is_last || rest.len() >= MIN_DIRECTIVE_SAMPLE => {
                    self.change_fields(rest)?;
                    self.update(worker);
                    worker.parse(end);
                }
                _ => {
                    self.context.has_rest = !rest.is_empty();
                    self.rest = rest.into();
                    self.update(worker);
                    return Ok(());
                }
            }
        }
    }

    /// Gives `worker` the true context.
    fn update(&self, worker: &mut Worker) {
        if worker.context.directives != self.context.directives {
            worker.parser = self.parser.clone();
        }
        worker.context = self.context;
    }

    /// Adds what `parser` has found in `block`.
    fn add(&mut self, parser: &BlockParser, block: &[u8]) -> Result<()> {
        let (parsed, summary) = (&parser.parsed, &mut *self.summary);
        self.context.notation = parser.stamps.notation;
        summary.is_dated = self.context.notation.is_dated;
        summary.utc_offset = summary.utc_offset.or(parsed.utc_offset);
        summary.messages += parsed.messages;
        summary.forwarded.add(block, &parser.forwarding);
        self.has_field.iter_mut().zip(&parsed.has_field).for_each(|(any, here)| *any |= here);
        self.count_late(&parsed.times);
        for &bad in &parsed.bad_lines {
            let is_cut = parsed.stop == Stop::Unterminated && bad.number == parsed.line_count;
            self.reject(block, bad, is_cut)?;
        }
        self.collector.add(block, &parser.mapping, parsed, self.lines)?;
        self.lines += u64::from(parsed.line_count);
        Ok(())
    }

    /// Follows the W3C directive at the start of `text`.
    fn change_fields(&mut self, text: &[u8]) -> Result<(), DecodeError> {
        self.note_fields();
        let format = self.parser.format.redeclared(text);
        (self.parser, self.sample) =
            new_parser(format, text, self.name, self.options, self.summary)?;
        self.has_field.clone_from(&self.parser.parsed.has_field);
        let notation =
            FileNotation { is_dated: self.summary.is_dated, ..self.parser.stamps.notation };
        self.context =
            BlockContext { notation, directives: self.context.directives + 1, ..self.context };
        Ok(())
    }

    /// Counts a line that cannot be read, or refuses the file. `is_cut` says whether the line is
    /// the last and lacks its line end.
    fn reject(&mut self, block: &[u8], bad: BadSpan, is_cut: bool) -> Result<()> {
        let (format, BadSpan { number, line, fault }) = (&self.parser.format, bad);
        let bad = BadLine {
            file: self.name,
            number: self.lines + u64::from(number),
            line: &block[line],
            value: &block[fault.span],
            defect: fault.defect,
        };
        match fault.defect {
            Defect::AmbiguousDate => {
                let time = &format.layout.names()[self.parser.mapping.time];
                return Err(Error::new(bad.to_string()).help(format!(
                    "add `--field 'time={time}:dmy'` if the day is first, or `--field \
                     'time={time}:mdy'` if the month is; or write dates like 2024-02-01"
                )));
            }
            Defect::AmbiguousNumber => {
                let fix = "save the times with a decimal point, and without thousands separators";
                return Err(Error::new(bad.to_string()).help(fix));
            }
            _ if is_cut && self.latest.is_some() => self.summary.unreadable.add_truncated(&bad),
            Defect::BadAmount => return Err(Error::new(bad.to_string())),
            _ => self.summary.unreadable.add(&bad, format.name, self.format_name()),
        }
        Ok(())
    }

    fn format_name(&self) -> String {
        let format = self.parser.format.name;
        self.wrapping.as_ref().map_or(format.to_string(), |wrapping| wrapping.describe(format))
    }

    /// Counts those of the next `times` that are out of order.
    fn count_late(&mut self, times: &[Nanos]) {
        let Some(mut latest) = self.latest.or(times.first().copied()) else { return };
        for &time in times {
            if time < latest {
                self.summary.late += 1;
                self.summary.max_lateness = self.summary.max_lateness.max(latest - time);
            }
            latest = latest.max(time);
        }
        self.latest = Some(latest);
    }

    /// Tells the summary of the current fields. Those that the sample lacks count only if a later
    /// line has had them.
    fn note_fields(&mut self) {
        let mut names = self.parser.format.layout.names().to_vec();
        let later = names.iter_mut().zip(&self.has_field).skip(self.sample.names.len());
        later.filter(|(_, is_seen)| !**is_seen).for_each(|(name, _)| name.clear());
        let fields =
            Fields { file: self.name, names: &names, sample: &self.sample, options: self.options };
        self.summary.add_fields(fields, &self.parser.mapping, self.parser.format.layout.names());
    }
}
