//! Tests of a text, and the scenario filters that they are printed as.

use std::net::IpAddr;

use ipnet::IpNet;

use super::Expression;
use rlsim_base::label::{Filter, FilterKind, escape};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Matcher {
    Equals(String),
    Prefix(String),
    Suffix(String),
    /// Any text but the empty one.
    Present,
    Range(IpNet),
    Regex(Expression),
}

impl Matcher {
    pub fn equals(text: impl Into<String>) -> Self {
        Self::Equals(text.into())
    }

    pub fn expression(&self) -> Option<&Expression> {
        if let Self::Regex(expression) = self { Some(expression) } else { None }
    }

    pub fn matches(&self, text: &str) -> bool {
        match self {
            Self::Equals(wanted) => text == wanted,
            Self::Prefix(prefix) => text.starts_with(prefix),
            Self::Suffix(suffix) => text.ends_with(suffix),
            Self::Present => !text.is_empty(),
            Self::Range(range) => {
                text.parse::<IpAddr>().is_ok_and(|ip| range.contains(&ip.to_canonical()))
            }
            Self::Regex(expression) => expression.is_match(text),
        }
    }

    /// An equivalent regular expression. A range has none, and gives one that matches any text.
    pub fn to_regex(&self) -> String {
        match self {
            Self::Equals(text) => format!(r"^{}\z", escape(text)),
            Self::Prefix(text) => format!("^{}", escape(text)),
            Self::Suffix(text) => format!(r"{}\z", escape(text)),
            Self::Present | Self::Range(_) => "(?s).".to_owned(),
            Self::Regex(expression) => expression.source().to_owned(),
        }
    }

    /// The filter that makes this test on `label`, for a request that has the label.
    pub fn to_filter(&self, label: &str) -> String {
        let (text, glob) = match self {
            Self::Equals(text) => (text, text.clone()),
            Self::Prefix(text) => (text, format!("{text}*")),
            Self::Suffix(text) => (text, format!("*{text}")),
            Self::Present => return "*".to_owned(),
            Self::Range(range) => return range.to_string(),
            Self::Regex(it) => return regex_filter(label, it.source(), it.ignores_case()),
        };
        // Text that a filter would read as something else, or refuse, is written as an expression.
        let is_plain = |it: Filter| matches!(it.kind(), FilterKind::Glob(_)) && it.text() == glob;
        if !text.contains('*') && Filter::for_label(label, &glob).is_ok_and(is_plain) {
            return glob;
        }
        regex_filter(label, &self.to_regex(), false)
    }
}

/// A filter refuses a regular expression that looks like a mistake, such as one with `//` for a
/// path. nginx accepts those, so they are wrapped in a group, which a filter accepts too.
fn regex_filter(label: &str, source: &str, ignores_case: bool) -> String {
    let mark = if ignores_case { "~*" } else { "~" };
    let plain = format!("{mark}{source}");
    let is_usable = !source.is_empty() && Filter::for_label(label, &plain).is_ok();
    if is_usable { plain } else { format!("{mark}(?:{source})") }
}
