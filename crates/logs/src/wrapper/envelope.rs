//! JSON records that carry a log's line in one of their fields.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::peeled::{LineKind, Peeled};
use crate::formats::json;
use crate::names;

/// The fields that carry a line, and whether the name alone shows that the record is a wrapper.
/// Many programs have a `message` of their own beside a request's fields.
#[rustfmt::skip]
const PAYLOADS: [(&str, bool); 11] = [
    ("_source", true), ("log", false), ("MESSAGE", false), ("@message", true), ("textPayload", true),
    ("_raw", true), ("Line", false), ("line", false), ("message", false), ("Message", false),
    ("Content", false),
];
const STAMPS: &str = "__REALTIME_TIMESTAMP tsNs timestamp time date";

/// The field among `names` that carries a line, and whether it surely does.
pub fn payload(names: &[String]) -> Option<(usize, bool)> {
    PAYLOADS.iter().find_map(|&(payload, is_sure)| {
        Some((names.iter().position(|name| name.eq_ignore_ascii_case(payload))?, is_sure))
    })
}

/// The field among `names` that says when the wrapper saw the line.
pub fn stamp(names: &[String]) -> Option<usize> {
    STAMPS.split(' ').find_map(|stamp| names::position(names, stamp))
}

/// Where the records of a file have their line.
#[derive(Clone, Debug)]
pub struct Envelope {
    pub name: &'static str,
    pub is_sure: bool,
    payload: String,
    stamp: String,
    /// Docker splits a long line over several records, and only the last has the line end.
    has_line_ends: bool,
}

type JsonObject<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

impl Envelope {
    /// The envelope that most of `lines` have.
    pub fn of(lines: &[&[u8]]) -> Option<Self> {
        let first = lines.iter().find_map(|line| record(line))?;
        let names: Vec<_> = first.keys().map(|name| name.to_string()).collect();
        let (payload, is_sure) = PAYLOADS.into_iter().find(|(name, _)| {
            // Elastic's `log` is an object that describes the file.
            first.get(*name).is_some_and(|raw| *name != "log" || raw.get().starts_with('"'))
        })?;
        let has = |name| first.contains_key(name);
        let (is_docker, is_journal) =
            (payload == "log" && has("stream"), has("__REALTIME_TIMESTAMP"));
        let texts: Vec<_> =
            lines.iter().filter_map(|line| Some(text(record(line)?.get(payload)?))).collect();
        (texts.len() * 2 > lines.len()).then(|| Self {
            name: match (is_docker, is_journal) {
                (true, _) => "Docker's JSON",
                (_, true) => "journald's JSON",
                _ => "JSON records",
            },
            is_sure: is_sure || is_docker || is_journal,
            payload: payload.into(),
            stamp: stamp(&names).map(|index| names[index].clone()).unwrap_or_default(),
            has_line_ends: is_docker && texts.iter().any(|text| text.ends_with(b"\n")),
        })
    }

    pub fn peel<'a>(&self, line: &'a [u8]) -> Option<Peeled<'a>> {
        let record = record(line)?;
        let field = |name: &str| record.get(name).map(|&raw| text(raw));
        let text = field(&self.payload)?;
        let is_partial = self.has_line_ends && !text.ends_with(b"\n")
            || record.contains_key("CONTAINER_PARTIAL_MESSAGE")
                && field("CONTAINER_PARTIAL_LAST").as_deref() != Some(b"true");
        Some(Peeled {
            text,
            stamp: field(&self.stamp).unwrap_or_default(),
            kind: if is_partial { LineKind::Partial } else { LineKind::Line },
            is_stderr: field("stream").as_deref() == Some(b"stderr"),
        })
    }
}

/// The fields of an object, which may be an item on a line of an array. Loki's pairs of a time and
/// a line are given names.
fn record(line: &[u8]) -> Option<JsonObject<'_>> {
    if line.trim_ascii_start().starts_with(b"[")
        && let Ok((time, line)) = serde_json::from_slice::<(&RawValue, &RawValue)>(line)
    {
        return Some([("tsNs".into(), time), ("line".into(), line)].into());
    }
    json::first_object(line)
}

/// A string's text, or any other value as it is written. journald writes a line that is not
/// printable text as an array of bytes.
fn text(value: &RawValue) -> Cow<'_, [u8]> {
    let written = value.get();
    let unescaped = match written.as_bytes() {
        [b'"', plain @ .., b'"'] if !plain.contains(&b'\\') => return plain.into(),
        [b'"', ..] => serde_json::from_str::<String>(written).map(String::into_bytes).ok(),
        [b'[', ..] => serde_json::from_str(written).ok(),
        _ => None,
    };
    unescaped.map_or(written.as_bytes().into(), Cow::Owned)
}
