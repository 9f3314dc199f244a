//! Wrappers: what container runtimes, log shippers and exports put around the lines of a log.
//!
//! A [`Wrapping`] splits a file into `records` and removes each record's `layers`. The result is a
//! plain log, which is then read like any file. Each line keeps the number of the line on which its
//! record starts.

mod envelope;
mod layers;
mod logfmt;
mod peeled;
mod prefixes;
mod reader;
mod records;

use std::io::{self, Read};
use std::path::Path;

use envelope::Envelope;
use layers::Wrapper;
use records::Framing;

use crate::formats::delimited::{Delimited, SEPARATORS};
use crate::formats::{FormatName, Layout, LogFormat, MAX_SAMPLED};
use crate::input::{self, BlockReader, ReadCounts, TextBlock, TextSource};
use crate::messages::mentions_request;
use crate::names::{self, Role};
use crate::options::{BuiltInField, DecodeOptions};
use crate::sample::FieldSample;
use crate::text::scan;
use rlsim_base::label::{CLIENT, IP};

const MAX_LAYERS: usize = 5;

/// How the lines of one file are wrapped.
#[derive(Clone, Debug)]
pub struct Wrapping {
    framing: Framing,
    /// The outermost first.
    layers: Vec<Wrapper>,
    newline: u8,
}

/// How well a text reads as a log. Greater is better, and earlier fields weigh more.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Score {
    /// Whether the text fits the format and fields that the user gave.
    is_as_given: bool,
    /// Whether the text has a field that only requests have.
    has_requests: bool,
    /// How many lines have a time.
    lines: usize,
    /// Whether the field for the address holds addresses.
    has_addresses: bool,
    /// Whether a header names the fields.
    has_header: bool,
}

/// Opens the log at `path`, and removes any wrapping. Also returns the log's first block.
pub fn open_unwrapped<'a>(
    path: &Path,
    options: &DecodeOptions,
    counters: &'a ReadCounts,
) -> io::Result<(BlockReader<'a>, TextBlock, Option<Wrapping>)> {
    let (mut input, mut start) = BlockReader::start(input::open(path, counters)?)?;
    let wrapping = Wrapping::of(start.text(), start.newline, options);
    if let Some(wrapping) = &wrapping {
        (input, start) = BlockReader::start(wrapping.reader(input.into_source(&start), counters))?;
    }
    Ok((input, start, wrapping))
}

impl Wrapping {
    /// The wrapping of the file that starts with `start`, if it has any.
    fn of(start: &[u8], newline: u8, options: &DecodeOptions) -> Option<Self> {
        let search = WrapperSearch { start, options };
        let framed = |framing| Self { framing, layers: Vec::new(), newline };
        let outermost = framed(Framing::document(start).unwrap_or(Framing::Lines));
        let found = search.find_layers(outermost).0;
        if !matches!(found.framing, Framing::Lines) || !found.layers.is_empty() {
            return Some(found);
        }
        let is_header = |names: &[String]| {
            envelope::payload(names).is_some() && envelope::stamp(names).is_some()
        };
        let table = Delimited::find(start, SEPARATORS, is_header)?;
        let outer = Layout::Delimited(table.clone()).sample(start);
        let ((payload, is_sure), stamp) =
            envelope::payload(&table.names).zip(envelope::stamp(&table.names))?;
        let (rows, score) = search.find_layers(framed(Framing::Rows { table, payload, stamp }));
        search.should_unwrap(&outer, is_sure, &rows, score).then_some(rows)
    }

    /// The lines within `source`.
    fn reader<'a>(&self, source: TextSource<'a>, counters: &'a ReadCounts) -> TextSource<'a> {
        let records = self.framing.records(source, self.newline);
        Box::new(reader::Unwrapped::new(records, &self.layers, &counters.messages))
    }

    /// Whether the lines are a program's whole output, which holds more than its requests.
    pub fn has_messages(&self) -> bool {
        matches!(self.framing, Framing::Rows { .. })
            || self.layers.iter().any(|layer| !matches!(layer, Wrapper::HeaderLists))
    }

    /// What to call lines of `format` in this wrapping, such as `combined in CRI`.
    pub fn describe(&self, format: FormatName) -> String {
        let is_logfmt = matches!(self.layers.last(), Some(Wrapper::Logfmt));
        let layers = self.layers.iter().rev().filter_map(Wrapper::name).chain(self.framing.name());
        let format = if is_logfmt { "logfmt".into() } else { format.to_string() };
        layers.fold(format, |inner, outer| format!("{inner} in {outer}"))
    }
}

struct WrapperSearch<'a> {
    start: &'a [u8],
    options: &'a DecodeOptions,
}

impl WrapperSearch<'_> {
    /// Extends `wrapping` with all further layers that its lines have, and scores the result. A
    /// file without any wrapper is not scored.
    fn find_layers(&self, wrapping: Wrapping) -> (Wrapping, Score) {
        let is_bare = matches!(wrapping.framing, Framing::Lines) && wrapping.layers.is_empty();
        let peeled = if is_bare { Vec::new() } else { self.peel(&wrapping) };
        let text = if is_bare { self.start } else { &peeled };
        let lines: Vec<_> = scan::lines(text).take(MAX_SAMPLED).map(<[u8]>::trim_ascii).collect();
        let mut own = None;
        let mut own_score = || *own.get_or_insert_with(|| self.score(text));
        let is_last = wrapping.layers.len() == MAX_LAYERS
            || matches!(wrapping.layers.last(), Some(Wrapper::Logfmt | Wrapper::HeaderLists));
        for layer in Wrapper::candidates(if is_last { &[] } else { &lines }) {
            let mut deeper = wrapping.clone();
            deeper.layers.push(layer.clone());
            let (deeper, score) = self.find_layers(deeper);
            let is_taken = match layer {
                Wrapper::Envelope(Envelope { is_sure, .. }) => {
                    LogFormat::json(text).is_none_or(|outer| {
                        self.should_unwrap(&outer.layout.sample(text), is_sure, &deeper, score)
                    })
                }
                Wrapper::HeaderLists => true,
                Wrapper::Logfmt => score > own_score(),
                // A first column of times looks like a prefix, but the header above it has none.
                Wrapper::Prefix(_) if own_score().has_header && layer.peel(lines[0]).is_none() => {
                    false
                }
                // The user's own format may start with a time.
                Wrapper::Prefix(_) if self.options.format.is_some() => {
                    score.lines > 0 && score > own_score()
                }
                Wrapper::Prefix(_) => score.lines > 0 && score >= own_score(),
            };
            if is_taken {
                return (deeper, score);
            }
        }
        (wrapping, if is_bare { Score::default() } else { own_score() })
    }

    /// Whether to read the lines that `inner` finds in the records of `outer`, and not the records
    /// themselves. A shipper may have taken the line apart into fields already.
    fn should_unwrap(
        &self,
        outer: &FieldSample,
        is_sure: bool,
        inner: &Wrapping,
        score: Score,
    ) -> bool {
        let is_named = |name| {
            let source = self.options.source(name).unwrap_or(name);
            names::position(&outer.names, source).is_some()
        };
        let is_parsed = outer.part(Role::Method).or(outer.part(Role::Path)).is_some();
        let has_client = is_named(CLIENT) || is_named(IP);
        if is_parsed || has_client {
            let is_line_format =
                |it| !FormatName::parse(it).is_some_and(FormatName::names_its_fields);
            return score.has_requests
                && self.options.format.as_deref().is_some_and(is_line_format);
        }
        is_sure
            || score.has_requests
            || outer.part(Role::Ip).or(outer.part(Role::User)).is_none()
                && scan::lines(&self.peel(inner)).any(mentions_request)
    }

    fn peel(&self, wrapping: &Wrapping) -> Vec<u8> {
        let mut text = Vec::new();
        // The start of a file may end inside a record. The records before that one are enough.
        _ = wrapping.reader(Box::new(self.start), &ReadCounts::default()).read_to_end(&mut text);
        text
    }

    /// A wrapper is found even if the user gave the wrong format, so that the error can name the
    /// right one.
    fn score(&self, text: &[u8]) -> Score {
        let given = Score::of(text, self.options);
        if given.lines > 0 || self.options.format.is_none() {
            return Score { is_as_given: given.lines > 0, ..given };
        }
        Score::of(text, &DecodeOptions::default())
    }
}

impl Score {
    fn of(text: &[u8], options: &DecodeOptions) -> Self {
        let Ok(format) = LogFormat::of("", text, options) else { return Self::default() };
        let sample = format.layout.sample(text);
        let named = options
            .source(BuiltInField::Time.name())
            .and_then(|it| names::locate(&sample.names, it));
        let time = named.or(sample.part(Role::Time).map(|part| part.cell));
        let roles = [Role::Ip, Role::Forwarded, Role::Method, Role::Path];
        Self {
            is_as_given: false,
            has_addresses: sample.part(Role::Ip).is_some_and(|it| sample.fits(Role::Ip, it)),
            has_header: matches!(format.layout, Layout::Delimited(_))
                || format.name == FormatName::W3c,
            has_requests: roles.into_iter().any(|role| sample.part(role).is_some()),
            lines: time.map_or(0, |cell| sample.count_times(cell)),
        }
    }
}
