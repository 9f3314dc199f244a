//! The one error type: a message, the place in the input that it points at, and how to fix it.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

/// The result of anything that can meet bad input.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a text of settings reached the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// It is a file, or the program made it.
    Document,
    /// It is the value of `--set`.
    SetFlag,
    /// It is the SPEC of `--layer`.
    LayerFlag,
    /// It is the value of any other flag.
    OtherFlag,
}

/// A text that settings were read from: a file, or the value of a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// Where it came from.
    pub kind: SourceKind,
    /// A path, or a flag such as `--set`.
    pub name: String,
    /// All of the text.
    pub text: String,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Debug)]
pub struct SourceSpan {
    source: Arc<Source>,
    range: Range<usize>,
}

impl SourceSpan {
    /// The whole of a new source.
    pub fn new(kind: SourceKind, name: impl Into<String>, text: impl Into<String>) -> Self {
        let source = Arc::new(Source { kind, name: name.into(), text: text.into() });
        Self { range: 0..source.text.len(), source }
    }

    /// The whole of a document.
    pub fn of(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(SourceKind::Document, name, text)
    }

    /// The value of a `flag` other than `--set` and `--layer`.
    pub fn of_flag(flag: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(SourceKind::OtherFlag, flag, text)
    }

    /// The value of `--set`.
    pub fn of_set(text: impl Into<String>) -> Self {
        Self::new(SourceKind::SetFlag, "--set", text)
    }

    /// The value of `--layer`.
    pub fn of_layer(text: impl Into<String>) -> Self {
        Self::new(SourceKind::LayerFlag, "--layer", text)
    }

    /// A part of this span; `range` counts bytes from its start.
    pub fn part(&self, range: Range<usize>) -> Self {
        let start = self.range.start;
        Self { source: Arc::clone(&self.source), range: start + range.start..start + range.end }
    }

    /// The text as it was written.
    pub fn text(&self) -> &str {
        self.source.text.get(self.range.clone()).unwrap_or_default()
    }

    /// The source that this is a part of.
    pub fn source(&self) -> &Source {
        &self.source
    }

    /// Whether it was typed on the command line.
    pub fn is_from_flag(&self) -> bool {
        self.source.kind != SourceKind::Document
    }

    /// An error that points here.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self)
    }
}

/// What an error is about, for a caller that knows more about where that was written.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The value of this key in a layer's table.
    Key(&'static str),
    /// This key, which no table of its kind takes.
    UnknownKey(String),
}

/// Why a command cannot go on. Displays as a report for the terminal, without escape codes.
#[derive(Clone, Debug)]
pub struct Error(Box<Diagnostic>);

#[derive(Clone, Debug)]
struct Diagnostic {
    message: String,
    cause: Option<Cause>,
    span: Option<SourceSpan>,
    help: Vec<String>,
}

impl Error {
    /// `message` names the cause, in lower case and without a full stop.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Diagnostic {
            message: message.into(),
            cause: None,
            span: None,
            help: Vec::new(),
        }))
    }

    /// A failure of the operating system while `doing` something, such as `read access.log`.
    pub fn io(doing: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(format!("cannot {doing}: {cause}"))
    }

    /// An error in the value of `key`, from code that does not know where that was written.
    pub fn of_key(key: &'static str, message: impl Into<String>) -> Self {
        Self::new(message).because(Cause::Key(key))
    }

    /// Records what the error is about.
    pub fn because(mut self, cause: Cause) -> Self {
        self.0.cause = Some(cause);
        self
    }

    /// What the error is about, if that was recorded.
    pub fn cause(&self) -> Option<&Cause> {
        self.0.cause.as_ref()
    }

    /// Points at `span`, unless the error has a span already.
    pub fn at(mut self, span: &SourceSpan) -> Self {
        self.0.span.get_or_insert_with(|| span.clone());
        self
    }

    /// Puts `place` before the message, for input that has no [`SourceSpan`], such as a CSV file.
    pub fn within(mut self, place: impl fmt::Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    /// Adds a line that says what to do.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    /// Replaces all help with this one line.
    pub fn only_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = vec![help.into()];
        self
    }

    /// Adds the nearest spelling of `written` among `known`, or else lists them.
    pub fn suggest<S: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MAX_LISTED: usize = 40;
        let known: Vec<S> = known.into_iter().collect();
        let mut seen = HashSet::new();
        let mut names = Vec::from_iter(known.iter().map(AsRef::as_ref));
        names.retain(|&name| seen.insert(name));
        match nearest(written, names.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None if names.is_empty() => self,
            None => {
                let more = if names.len() > MAX_LISTED { ", ..." } else { "" };
                names.truncate(MAX_LISTED);
                self.help(format!("expected one of: {}{more}", names.join(", ")))
            }
        }
    }

    /// Like [`Error::suggest`], but it lists `known` even if one of them is near.
    pub fn listing<S: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        let known: Vec<S> = known.into_iter().collect();
        let names = Vec::from_iter(known.iter().map(AsRef::as_ref).unique());
        let error = match nearest(written, names.iter().copied()) {
            Some(name) => self.help(format!("did you mean `{name}`?")),
            None => self,
        };
        error.help(format!("expected one of: {}", names.join(", ")))
    }

    /// The message alone, without its place and help.
    pub fn message(&self) -> &str {
        &self.0.message
    }
}

/// The first of the `known` names that are closest to `written`, if one is close enough to be a typo.
pub fn nearest<'a>(written: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let start = |text: &str| String::from_iter(text.chars().take(100)).to_lowercase();
    let written = start(written);
    let distances = known.map(|name| (strsim::damerau_levenshtein(&written, &start(name)), name));
    let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= ((written.len() + 1) / 3).max(1)).then_some(name)
}

/// `text` with control characters made visible, so that it cannot steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { char::REPLACEMENT_CHARACTER } else { c }).collect()
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Diagnostic { message, span, help, .. } = &*self.0;
        let mut group = Group::with_title(Level::ERROR.primary_title(printable(message)));
        if let Some(SourceSpan { source, range }) = span {
            let snippet = Snippet::source(&source.text).path(printable(&source.name));
            group = group.element(snippet.annotation(AnnotationKind::Primary.span(range.clone())));
        }
        let group = group.elements(help.iter().map(|line| Level::HELP.message(printable(line))));
        f.write_str(&Renderer::plain().render(&[group]))
    }
}

impl std::error::Error for Error {}
