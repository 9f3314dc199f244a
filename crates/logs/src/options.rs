//! The user's settings for a log, and errors that point to one of those settings.

use std::path::PathBuf;

use ipnet::IpNet;

use rlsim_base::error::Error;
use rlsim_base::label::{self, Filter, Normalization};

/// Which logs to read, and what to take from them.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DecodeOptions {
    /// The files, which are merged by time. `-` is standard input.
    pub files: Vec<PathBuf>,
    /// A format's name, or an nginx or Apache format string. `None` recognises each file's.
    pub format: Option<String>,
    /// Where `time`, `cost`, `client`, `duration` or a label comes from: (name, source).
    pub fields: Vec<(String, String)>,
    /// The labels to decode. One that the log lacks is always absent.
    pub labels: Vec<String>,
    /// The fields to read as whole numbers. One that a line lacks is 0.
    pub amounts: Vec<String>,
    /// Whether to add `path` as a last column, in bounded memory, if `labels` lacks it.
    pub paths_for_report: bool,
    /// A client is a bot if any of its requests matches any (label, pattern).
    pub bots: Vec<(String, Filter)>,
    /// The label that is the key of every layer that has a key, if they all have the same one.
    pub key: Option<String>,
    /// The site's own proxies, which are passed over in a forwarded list like private addresses.
    pub trusted_proxies: Vec<IpNet>,
    /// Whether to keep each request's duration, to serve as its service time.
    pub service_times: bool,
    /// How many bytes a thread parses at once, if not the usual number. The log is the same with
    /// any size, but for the numbers of its symbols.
    pub block_size: Option<usize>,
}

impl DecodeOptions {
    /// Whether `path` is a last column, beside those of `labels`.
    pub(crate) fn adds_path(&self) -> bool {
        self.paths_for_report && !self.labels.iter().any(|name| name == label::PATH)
    }

    /// The source that the user gave for `name`. If there are several, the last one counts.
    pub(crate) fn source(&self, name: &str) -> Option<&str> {
        self.fields.iter().rfind(|(known, _)| known == name).map(|(_, source)| source.as_str())
    }

    /// The entries of `fields` that define a label or the client, each with its index.
    pub(crate) fn label_fields(&self) -> impl Iterator<Item = (usize, &(String, String))> {
        let is_quantity = |name: &str| BuiltInField::ALL.iter().any(|it| it.name() == name);
        self.fields.iter().enumerate().filter(move |(_, (name, _))| !is_quantity(name))
    }

    /// The label that each filter of `bots` tests.
    pub(crate) fn bot_labels(&self) -> impl Iterator<Item = &String> {
        self.bots.iter().map(|(label, _)| label)
    }

    /// How `label` is normalized: by its own name, or else as the label that is its source.
    pub(crate) fn normalization(&self, label: &str) -> Normalization {
        match (Normalization::of(label), self.source(label)) {
            (Normalization::None, Some(source)) if label != label::REQUEST_URI => {
                Normalization::of(source)
            }
            (own, _) => own,
        }
    }
}

/// What a field can give other than a label.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltInField {
    Time,
    Date,
    Cost,
    Duration,
    Service,
}

impl BuiltInField {
    const ALL: [Self; 5] = [Self::Time, Self::Date, Self::Cost, Self::Duration, Self::Service];

    /// Its name in [`DecodeOptions::fields`].
    pub fn name(self) -> &'static str {
        match self {
            Self::Time => "time",
            Self::Date => "date",
            Self::Cost => "cost",
            Self::Duration => "duration",
            Self::Service => "service",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogSetting {
    File,
    Format,
    /// The source at this index of `fields`.
    Field(usize),
    /// The label at this index of `bots`.
    BotLabel(usize),
}

impl LogSetting {
    pub(crate) fn blame(self, error: Error) -> DecodeError {
        DecodeError { error, setting: Some(self) }
    }
}

#[derive(Debug)]
pub struct DecodeError {
    pub error: Error,
    /// The setting to correct. There is none if the fault is in the log's own text.
    pub setting: Option<LogSetting>,
}

impl From<Error> for DecodeError {
    fn from(error: Error) -> Self {
        Self { error, setting: None }
    }
}
