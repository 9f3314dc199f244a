//! The kinds of wrapper, and how each is detected.

use serde_json::Value;

use super::envelope::Envelope;
use super::logfmt;
use super::peeled::Peeled;
use super::prefixes::{self, Prefix};

/// One layer around a line, or a notation that is rewritten as a plain JSON object.
#[derive(Clone, Debug)]
pub enum Wrapper {
    Prefix(&'static Prefix),
    Envelope(Envelope),
    Logfmt,
    /// AWS WAF's headers, which are a list of names and values.
    HeaderLists,
}

impl Wrapper {
    /// The layers that `lines` may have outermost, the likeliest first.
    pub fn candidates(lines: &[&[u8]]) -> Vec<Self> {
        let prefixes = prefixes::ALL.iter().filter(|prefix| {
            lines.iter().filter(|line| (prefix.peel)(line).is_some()).count() * 2 > lines.len()
        });
        let has_lists = |line: &&[u8]| memchr::memmem::find(line, br#""httpRequest""#).is_some();
        let is_waf = lines.first().is_some_and(|it| has_lists(it) && name_headers(it).is_some());
        (Envelope::of(lines).map(Self::Envelope).into_iter())
            .chain(is_waf.then_some(Self::HeaderLists))
            .chain(prefixes.map(Self::Prefix))
            .chain(lines.iter().any(|line| logfmt::to_json(line).is_some()).then_some(Self::Logfmt))
            .collect()
    }

    /// What this layer of `line` holds, or `None` if the line lacks the layer.
    pub fn peel<'a>(&self, line: &'a [u8]) -> Option<Peeled<'a>> {
        let rewritten = |text: Vec<u8>| Peeled { text: text.into(), ..Peeled::default() };
        match self {
            Self::Prefix(prefix) => (prefix.peel)(line),
            Self::Envelope(envelope) => envelope.peel(line),
            Self::Logfmt => logfmt::to_json(line).map(rewritten),
            Self::HeaderLists => name_headers(line).map(rewritten),
        }
    }

    /// Its name in the note on the file's format.
    pub fn name(&self) -> Option<&'static str> {
        match self {
            Self::Prefix(prefix) => Some(prefix.name),
            Self::Envelope(envelope) => Some(envelope.name),
            Self::Logfmt | Self::HeaderLists => None,
        }
    }
}

/// `line` with its list of headers made into an object, so that each header is a field.
fn name_headers(line: &[u8]) -> Option<Vec<u8>> {
    let mut record: Value = serde_json::from_slice(line).ok()?;
    let headers = record.pointer_mut("/httpRequest/headers")?;
    let named = headers.as_array()?.iter().filter_map(|header| {
        Some((header.get("name")?.as_str()?.to_lowercase(), header.get("value")?.clone()))
    });
    *headers = Value::Object(named.collect());
    serde_json::to_vec(&record).ok()
}
