//! How lines divide into fields, and the sample of fields from which a file is recognised.

use crate::formats::delimited::Delimited;
use crate::formats::json::Json;
use crate::formats::template::LineTemplate;
use crate::names::{self, LABELS};
use crate::options::DecodeOptions;
use crate::sample::FieldSample;
use crate::text::address::parse_address;
use crate::text::component::{Component, entries_from_last};
use crate::text::scan::{self, GROUP, Spans, TextSpan, padded};
use rlsim_base::label::{CLIENT, ENDPOINT};

/// A file's format is recognised from at most this many lines.
pub const MAX_SAMPLED: usize = 500;

#[derive(Clone, Debug)]
pub enum Layout {
    Template(LineTemplate),
    Delimited(Delimited),
    Json(Json),
}

impl Layout {
    pub fn names(&self) -> &[String] {
        match self {
            Self::Template(LineTemplate { names, .. })
            | Self::Delimited(Delimited { names, .. })
            | Self::Json(Json { names, .. }) => names,
        }
    }

    /// Adds the fields that `options` names and that only later lines of JSON may have.
    pub fn expect_fields(&mut self, options: &DecodeOptions) {
        let Self::Json(json) = self else { return };
        let is_built_in = |name: &str| {
            LABELS.iter().any(|&(label, _)| label == name) || [ENDPOINT, CLIENT].contains(&name)
        };
        let sources = options.label_fields().map(|(_, (_, source))| source);
        let wanted = sources.chain(&options.labels).chain(&options.amounts);
        for name in wanted.chain(options.bot_labels()) {
            if !name.is_empty()
                && !is_built_in(name)
                && names::position(&json.names, name).is_none()
            {
                json.names.push(name.clone());
            }
        }
    }

    /// The number of bytes and lines in `start` up to the end of a table's header, including any
    /// row of units below it.
    pub fn header_extent(&self, start: &[u8], newline: u8) -> (usize, u64) {
        let Self::Delimited(table) = self else { return (0, 0) };
        let lines = start.split_inclusive(|&byte| byte == newline);
        let is_header = |line: &[u8]| scan::lines(line).any(|it| it.trim_ascii() == table.header);
        let header = lines.clone().position(is_header).map_or(0, |index| index + 1);
        let has_units =
            lines.clone().nth(header).is_some_and(|line| !line.iter().any(u8::is_ascii_digit));
        let count = header + usize::from(has_units);
        (lines.take(count).map(<[u8]>::len).sum(), count as u64)
    }

    /// The fields of those of the first lines of `text` that fit this layout.
    pub fn sample(&self, text: &[u8]) -> FieldSample {
        let lines = scan::lines(text)
            .filter(|line| !line.starts_with(b"#") || matches!(self, Self::Delimited(_)));
        let (mut block, lines) = block(lines.take(MAX_SAMPLED));
        let mut rows = Vec::new();
        match self {
            Self::Template(template) => {
                each_fitting(template, &block, &lines, |columns, row, _| {
                    rows.push(columns.iter().map(|column| column[row]).collect());
                })
            }
            Self::Delimited(table) => {
                let header =
                    lines.iter().position(|&line| block[line].trim_ascii() == table.header);
                let (mut end, limit) = (0, lines.last().map_or(0, |last| last.end()));
                for mut line in lines.into_iter().skip(header.unwrap_or(0)) {
                    let mut cells = vec![TextSpan::ABSENT; table.names.len()];
                    if line.start() >= end
                        && !table.is_filler(&block[line])
                        && table.split(&mut block, &mut line, limit, &mut cells).is_ok()
                    {
                        end = line.end();
                        rows.push(cells);
                    }
                }
            }
            Self::Json(json) => {
                let (mut json, all): (_, Vec<_>) = (json.clone(), (0..json.names.len()).collect());
                json.select(&all);
                for line in lines {
                    let mut cells = vec![TextSpan::ABSENT; all.len()];
                    if json.split(&mut block, line, &all, &mut cells).is_ok() {
                        rows.push(cells);
                    }
                }
            }
        }
        FieldSample::new(self.names(), block, rows)
    }
}

/// `lines` in one block, and where each lies.
pub fn block<'a>(lines: impl Iterator<Item = &'a [u8]>) -> (Vec<u8>, Vec<TextSpan>) {
    let (mut block, mut spans) = (Vec::new(), Vec::new());
    for line in lines.map(<[u8]>::trim_ascii_end) {
        spans.push(TextSpan::new(block.len(), block.len() + line.len()));
        block.extend_from_slice(line);
        block.push(b'\n');
    }
    (padded(&block), spans)
}

/// How many of `lines` fit `template`, and how many of those have all its fields, with an address
/// where it has a forwarded one.
pub fn count_fitting(template: &LineTemplate, block: &[u8], lines: &[TextSpan]) -> (usize, usize) {
    let position = |field: &str| template.names.iter().position(|name| name == field);
    let (forwarded, vhost) = (position("http_x_forwarded_for"), position("vhost"));
    let (mut fitting, mut whole, mut odd_hosts) = (0, 0, 0);
    each_fitting(template, block, lines, |columns, row, count| {
        let last = |list| entries_from_last(block, list).next().unwrap_or_default();
        let address =
            |cell: usize| &block[Component::Address.apply(block, columns[cell][row], last)];
        let is_junk = |text: &[u8]| !text.is_empty() && parse_address(text).is_none();
        fitting += 1;
        whole +=
            usize::from(count == columns.len() && !forwarded.map(address).is_some_and(is_junk));
        let is_name = |text: &[u8]| {
            is_junk(text) && text.iter().all(|it| it.is_ascii_alphanumeric() || b".-_".contains(it))
        };
        odd_hosts += usize::from(vhost.is_some_and(|cell| !is_name(address(cell))));
    });
    // Of two addresses at the start of a line, either may be the client's.
    if odd_hosts * 2 > fitting { (0, 0) } else { (fitting, whole) }
}

/// Calls `visit` with the columns, the row and the number of fields of each line that fits.
fn each_fitting(
    template: &LineTemplate,
    block: &[u8],
    lines: &[TextSpan],
    mut visit: impl FnMut(&[Spans], usize, usize),
) {
    let mut columns = vec![[TextSpan::ABSENT; GROUP]; template.names.len()];
    let lines: Vec<_> = lines.iter().map(|line| line.trim(block)).collect();
    for group in lines.chunks(GROUP) {
        let counts = template.split(block, group, &mut columns);
        for (row, &count) in counts[..group.len()].iter().enumerate() {
            if template.check(block, &columns, row, count).is_ok() {
                visit(&columns, row, count);
            }
        }
    }
}
