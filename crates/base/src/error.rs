//! The one error type: a message, the place in the input that it points at, and how to fix it.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use itertools::Itertools;

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// How a text of settings reached the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SourceKind {
    /// A file, or a text that the program made.
    Document,
    /// The value of `--set`.
    SetFlag,
    /// The SPEC of `--layer`.
    LayerFlag,
    /// The value of any other flag.
    OtherFlag,
}

/// A text that settings were read from: a file, or the value of a flag.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub kind: SourceKind,
    /// A path, or a flag such as `--set`.
    pub name: String,
    pub text: String,
}

/// A range of bytes in a [`Source`].
#[derive(Clone, Debug)]
pub struct SourceSpan {
    source: Arc<Source>,
    range: Range<usize>,
}

impl SourceSpan {
    /// The span of all of a new source's `text`.
    pub fn new(kind: SourceKind, name: impl Into<String>, text: impl Into<String>) -> Self {
        let source = Arc::new(Source { kind, name: name.into(), text: text.into() });
        Self { range: 0..source.text.len(), source }
    }

    pub fn of(name: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(SourceKind::Document, name, text)
    }

    /// The span of a setting that the program supplies, and that the user did not write.
    pub fn unwritten() -> Self {
        Self::of("", "")
    }

    /// The value of a `flag` other than `--set` and `--layer`.
    pub fn of_flag(flag: impl Into<String>, text: impl Into<String>) -> Self {
        Self::new(SourceKind::OtherFlag, flag, text)
    }

    pub fn of_set(text: impl Into<String>) -> Self {
        Self::new(SourceKind::SetFlag, "--set", text)
    }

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

    pub fn source(&self) -> &Source {
        &self.source
    }

    pub fn is_from_flag(&self) -> bool {
        self.source.kind != SourceKind::Document
    }

    /// An error that points here.
    pub fn error(&self, message: impl Into<String>) -> Error {
        Error::new(message).at(self)
    }
}

/// The key that an error is about. A caller that has the table uses it to point at that key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The value of this key is wrong.
    Key(&'static str),
    /// No table of this kind takes this key.
    UnknownKey(String),
}

/// Why a command cannot go on. Displays as a report for the terminal, without escape codes.
#[derive(Clone, Debug)]
pub struct Error(Box<Diagnostic>);

#[derive(Clone, Debug, Default)]
struct Diagnostic {
    message: String,
    cause: Option<Cause>,
    span: Option<SourceSpan>,
    help: Vec<String>,
}

impl Error {
    /// `message` names the cause, in lower case and without a full stop.
    pub fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Diagnostic { message: message.into(), ..Diagnostic::default() }))
    }

    /// A failure of the operating system while `doing` something, such as `read access.log`.
    pub fn io(doing: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self::new(format!("cannot {doing}: {cause}"))
    }

    /// An error in the value of `key`, from code that does not know where that was written.
    pub fn of_key(key: &'static str, message: impl Into<String>) -> Self {
        Self::new(message).because(Cause::Key(key))
    }

    pub fn because(mut self, cause: Cause) -> Self {
        self.0.cause = Some(cause);
        self
    }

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

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.help.push(help.into());
        self
    }

    pub fn only_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = vec![help.into()];
        self
    }

    /// Suggests the `known` name that `written` is a misspelling of. If there is none, it lists the
    /// known names.
    pub fn suggest<S: AsRef<str>>(self, written: &str, known: impl IntoIterator<Item = S>) -> Self {
        const MAX_LISTED: usize = 40;
        let known: Vec<S> = known.into_iter().collect();
        let mut names = Vec::from_iter(known.iter().map(AsRef::as_ref).unique());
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

    /// Like [`Error::suggest`], but always lists all the `known` names.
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

/// The `known` name that is closest to `written`, if it is close enough for a typing mistake.
pub fn nearest<'a>(written: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let start = |text: &str| String::from_iter(text.chars().take(100)).to_lowercase();
    let written = start(written);
    let distances = known.map(|name| (strsim::damerau_levenshtein(&written, &start(name)), name));
    let (distance, name) = distances.min_by_key(|&(distance, _)| distance)?;
    (distance <= ((written.len() + 1) / 3).max(1)).then_some(name)
}

/// `text` with its control characters replaced, so that it cannot send commands to a terminal.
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
