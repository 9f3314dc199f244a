//! How a file's format is recognised, and the sample of its fields that the format gives.

pub mod delimited;
mod format_string;
pub mod json;
mod known;
mod layout;
mod template;

use std::cmp::Reverse;
use std::sync::LazyLock;

use itertools::Itertools;
pub use known::FormatName;
use known::LINE_FORMATS;
pub use layout::{Layout, MAX_SAMPLED, block, count_fitting};

use crate::messages;
use crate::names::{self, Role};
use crate::options::{BuiltInField, DecodeOptions};
use crate::text::defect::{Defect, excerpt};
use crate::text::scan;
use delimited::{Delimited, SEPARATORS};
use format_string::Piece;
use json::Json;
use rlsim_base::error::{Error, Result};
use template::LineTemplate;

static TEMPLATES: LazyLock<Vec<(FormatName, LineTemplate)>> = LazyLock::new(|| {
    let pieces = |string| format_string::pieces(string).expect("built-in formats are well formed");
    LINE_FORMATS.map(|(name, string)| (name, LineTemplate::new(&pieces(string)))).into()
});

#[derive(Clone, Debug)]
pub struct LogFormat {
    pub name: FormatName,
    pub layout: Layout,
    /// Whether the file holds all that a program printed, and not only its requests.
    pub has_program_output: bool,
}

impl LogFormat {
    fn new(name: FormatName, layout: Layout) -> Self {
        Self { name, layout, has_program_output: false }
    }

    /// The format that `options` gives, or else the one that `sample`, the start of `file`, has.
    pub fn of(file: &str, sample: &[u8], options: &DecodeOptions) -> Result<Self> {
        let has_time = |names: &[String]| has_time(names, options);
        // A table without a known time is found all the same, so that the error lists its columns.
        let any_table = |separators| {
            let is_wide = |names: &[String]| names.len() > 1;
            Self::table(sample, separators, has_time)
                .or_else(|| Self::table(sample, separators, is_wide))
        };
        let Some(written) = &options.format else {
            let found = Self::recognise(sample, has_time).or_else(|| any_table(SEPARATORS));
            return found.ok_or_else(|| unrecognised(file, sample));
        };
        if format_string::is_format_string(written) {
            let template = LineTemplate::new(&format_string::pieces(written)?);
            return Ok(Self::new(FormatName::Custom, Layout::Template(template)));
        }
        let name = FormatName::parse(written).ok_or_else(|| {
            let error = Error::new(format!("`{written}` is not a log format"));
            error.suggest(written, FormatName::all().map(|it| it.to_string())).help(GIVE_A_STRING)
        })?;
        let template = || Self::best_template(sample, Some(name)).map(|(format, _)| format);
        let found = match name {
            FormatName::W3c => Self::w3c(sample),
            FormatName::Json => Self::json(sample),
            // Traefik writes either.
            FormatName::Traefik => template().or_else(|| Self::json(sample)),
            FormatName::Csv => any_table(SEPARATORS),
            FormatName::Tsv => any_table(b"\t"),
            _ => template(),
        };
        found.ok_or_else(|| {
            let error = Error::new(format!("{file} is not in the {name} format"));
            match likely(sample) {
                Some(likely) => error.help(format!(
                    "it looks like the {likely} format: use `--log-format {likely}`"
                )),
                None => error.help(GIVE_A_STRING),
            }
        })
    }

    fn recognise(sample: &[u8], has_time: impl Fn(&[String]) -> bool) -> Option<Self> {
        let lines = scan::lines(sample).take(MAX_SAMPLED);
        let half = lines.clone().count().div_ceil(2);
        let objects = lines.filter(|line| line.trim_ascii_start().starts_with(b"{")).count();
        let json = || Self::json(sample);
        Self::w3c(sample).or_else(|| (objects >= half).then(json).flatten()).or_else(|| {
            match Self::best_template(sample, None) {
                Some((format, fitting)) if fitting >= half => Some(format),
                few => Self::table(sample, SEPARATORS, has_time)
                    .or(few.map(|(format, _)| format))
                    .or_else(json),
            }
        })
    }

    /// The line format that reads the most lines, and their number, which is at least one. Ties go
    /// to a format whose fields are all present in most lines, and then to the shortest.
    fn best_template(sample: &[u8], only: Option<FormatName>) -> Option<(Self, usize)> {
        let (block, lines) = layout::block(scan::lines(sample).take(MAX_SAMPLED));
        let score = |template: &LineTemplate| {
            let (fitting, whole) = layout::count_fitting(template, &block, &lines);
            (fitting, Reverse(if whole * 2 > fitting { 0 } else { template.names.len() }))
        };
        let candidates = TEMPLATES.iter().filter(|(name, _)| only.is_none_or(|only| only == *name));
        let scored = candidates.map(|(name, template)| (score(template), *name, template));
        let ((fitting, _), name, template) = scored.rev().max_by_key(|&(score, ..)| score)?;
        (fitting > 0).then(|| (Self::new(name, Layout::Template(template.clone())), fitting))
    }

    /// The format that the first `#Fields:` directive in `text` declares.
    fn w3c(text: &[u8]) -> Option<Self> {
        let mut lines = scan::lines(text).take(MAX_SAMPLED);
        let names = lines.find_map(w3c_fields)?;
        // CloudFront separates its values with tabs, but their names with spaces.
        let mut requests = lines.filter(|line| !line.starts_with(b"#"));
        let has_tabs = requests.clone().next().is_some_and(|line| line.contains(&b'\t'));
        let between = Piece::Text(if has_tabs { "\t" } else { " " }.into());
        let fields: Vec<_> = String::from_utf8_lossy(names)
            .split_whitespace()
            .map(|name| vec![Piece::Field(name.into())])
            .collect();
        let mut template = LineTemplate::new(&fields.join(&between));
        if !has_tabs && requests.any(|line| memchr::memmem::find(line, b" \"").is_some()) {
            template.allow_quotes();
        }
        Some(Self::new(FormatName::W3c, Layout::Template(template)))
    }

    /// Whether `line` is a W3C directive that changes the fields of this format.
    #[cold]
    pub fn declares_other_fields(&self, line: &[u8]) -> bool {
        self.name == FormatName::W3c
            && w3c_fields(line).is_some()
            && Self::w3c(line).is_some_and(|other| other.layout.names() != self.layout.names())
    }

    /// This format with the fields that the directive at the start of `text` declares.
    pub fn redeclared(&self, text: &[u8]) -> Self {
        Self { layout: Self::w3c(text).as_ref().unwrap_or(self).layout.clone(), ..*self }
    }

    pub fn json(sample: &[u8]) -> Option<Self> {
        let json = Json::new(scan::lines(sample).take(MAX_SAMPLED));
        (!json.names.is_empty()).then_some(Self::new(FormatName::Json, Layout::Json(json)))
    }

    fn table(
        sample: &[u8],
        separators: &[u8],
        is_header: impl Fn(&[String]) -> bool,
    ) -> Option<Self> {
        let table = Delimited::find(sample, separators, is_header)?;
        let name = if table.separator == b'\t' { FormatName::Tsv } else { FormatName::Csv };
        Some(Self::new(name, Layout::Delimited(table)))
    }

    /// Whether `line`, which gave no request, is a comment, a blank or other filler in this format.
    pub fn is_ignorable(&self, line: &[u8]) -> bool {
        let is_comment = ["# ", "//", "```"].iter().any(|mark| line.starts_with(mark.as_bytes()));
        match &self.layout {
            _ if is_comment || line.trim_ascii().is_empty() => true,
            Layout::Delimited(table) => table.is_filler(line),
            Layout::Json(_) => matches!(line.trim_ascii(), b"[" | b"]"),
            Layout::Template(_) => line.starts_with(b"#"),
        }
    }

    /// Whether `line`, which gave no request for its `defect`, is a message of the server's own.
    pub fn is_message(&self, line: &[u8], defect: Defect) -> bool {
        let is_misfit =
            matches!(defect, Defect::NotTheFormat | Defect::BadStatus | Defect::BadJson);
        !matches!(self.layout, Layout::Delimited(_)) && messages::is_text(line)
            || self.name == FormatName::Haproxy && messages::is_haproxy(line)
            || self.has_program_output && is_misfit && !messages::mentions_request(line)
    }
}

const GIVE_A_STRING: &str =
    "for a format of your own, give `--log-format` the nginx log_format or Apache LogFormat string";

/// The name of the format that `sample` seems to have.
pub fn likely(sample: &[u8]) -> Option<FormatName> {
    LogFormat::recognise(sample, |names| has_time(names, &DecodeOptions::default()))
        .map(|format| format.name)
}

/// Whether one of the fields called `names` may hold the time.
fn has_time(names: &[String], options: &DecodeOptions) -> bool {
    match options.source(BuiltInField::Time.name()) {
        Some(source) => names::locate(names, source).is_some(),
        None => !names::candidates(names, Role::Time).is_empty(),
    }
}

/// The names in `line`, if it is a `#Fields:` directive.
fn w3c_fields(line: &[u8]) -> Option<&[u8]> {
    let (directive, names) = line.split_at_checked("#Fields:".len())?;
    directive.eq_ignore_ascii_case(b"#Fields:").then_some(names)
}

fn unrecognised(file: &str, sample: &[u8]) -> Error {
    let first = scan::lines(sample).next().unwrap_or_default();
    Error::new(format!("the format of {file} is not recognised"))
        .help(format!("it starts with `{}`", excerpt(first)))
        .help(format!("the known formats are {}", FormatName::all().join(", ")))
        .help("a CSV file needs a header that names its `time` column")
        .help(GIVE_A_STRING)
}
