//! The text that runtimes and collectors put in front of each line.

use memchr::memmem;

use super::peeled::{LineKind, Peeled};
use crate::text::scan::has_shape;

#[derive(Debug)]
pub struct Prefix {
    pub name: &'static str,
    /// Removes the prefix from a line, or returns `None` if the line lacks it.
    pub peel: fn(&[u8]) -> Option<Peeled<'_>>,
}

/// They are tried in order, so a prefix comes before any that also matches a part of it.
pub static ALL: [Prefix; 11] = [
    Prefix { name: "CRI", peel: cri },
    Prefix { name: "Heroku's log stream", peel: heroku },
    Prefix { name: "kubectl's prefixes", peel: kubectl },
    Prefix { name: "Compose's output", peel: compose },
    Prefix { name: "logcli's output", peel: logcli },
    Prefix { name: "Grafana's export", peel: grafana },
    Prefix { name: "a Rails log", peel: rails },
    Prefix { name: "syslog", peel: syslog_5424 },
    Prefix { name: "syslog", peel: syslog },
    Prefix { name: "CloudWatch's output", peel: cloudwatch },
    Prefix { name: "stamped lines", peel: stamped },
];

/// `2024-03-15T14:00:01.1Z LINE`, as `kubectl logs --timestamps` writes it.
fn stamped(line: &[u8]) -> Option<Peeled<'_>> {
    split_stamp(line).map(|(stamp, rest)| Peeled::new(stamp, rest))
}

/// `STAMP stdout F LINE`, where `P` in place of `F` marks a part of a line.
fn cri(line: &[u8]) -> Option<Peeled<'_>> {
    let (stamp, rest) = split_stamp(line)?;
    let (stream, rest) = split_word(rest);
    let (tags, text) = split_word(rest);
    let kind = match (stream, tags) {
        (b"stdout" | b"stderr", [b'F'] | [b'F', b':', ..]) => LineKind::Line,
        (b"stdout" | b"stderr", [b'P'] | [b'P', b':', ..]) => LineKind::Partial,
        _ => return None,
    };
    Some(Peeled { kind, is_stderr: stream == b"stderr", ..Peeled::new(stamp, text) })
}

/// `STAMP heroku[router]: LINE`. An app's own lines may tell of the same requests again.
fn heroku(line: &[u8]) -> Option<Peeled<'_>> {
    let (stamp, rest) = split_stamp(line)?;
    let (source, text) = split_word(rest);
    let kind = if source == b"heroku[router]:" { LineKind::Line } else { LineKind::Message };
    source.ends_with(b"]:").then(|| Peeled { kind, ..Peeled::new(stamp, text) })
}

/// `[pod/web-1/nginx] LINE`
fn kubectl(line: &[u8]) -> Option<Peeled<'_>> {
    let (source, text) = split_word(line.strip_prefix(b"[pod/")?);
    source.ends_with(b"]").then(|| Peeled::new(b"", text))
}

/// `web-1  | LINE`, perhaps in colour.
fn compose(line: &[u8]) -> Option<Peeled<'_>> {
    let (service, rest) = split_word(skip_colours(line));
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"-_.@".contains(byte);
    let text = skip_colours(rest.trim_ascii_start().strip_prefix(b"|")?);
    let text = skip_colours(text.trim_ascii_start());
    service.iter().all(is_name).then(|| Peeled::new(b"", text))
}

/// `STAMP {app="web"} LINE`
fn logcli(line: &[u8]) -> Option<Peeled<'_>> {
    let (stamp, rest) = split_stamp(line)?;
    let labels = rest.strip_prefix(b"{").filter(|labels| !labels.starts_with(b"\""))?;
    let text = labels.strip_prefix(b"}").or_else(|| after(labels, b"\"} "))?;
    Some(Peeled::new(stamp, text.trim_ascii_start()))
}

/// `1710511201100`, a tab, the same time as a date, a tab, and the line.
fn grafana(line: &[u8]) -> Option<Peeled<'_>> {
    const MILLISECONDS: &str = "0000000000000\t";
    let (stamp, rest) = has_shape(line, MILLISECONDS).then(|| line.split_at(MILLISECONDS.len()))?;
    Some(Peeled::new(stamp.trim_ascii(), split_stamp(rest).map_or(rest, |(_, text)| text)))
}

/// `I, [STAMP #1]  INFO -- : [TAG] LINE`
fn rails(line: &[u8]) -> Option<Peeled<'_>> {
    let (stamp, rest) = split_stamp(line.get(1..)?.strip_prefix(b", [")?)?;
    let mut text = after(after(rest, b" -- ")?, b":")?.trim_ascii_start();
    while let Some(rest) = text.strip_prefix(b"[").and_then(|tag| after(tag, b"] ")) {
        text = rest;
    }
    Some(Peeled::new(stamp, text))
}

/// `<134>1 STAMP HOST APP PID ID [DATA] LINE`, perhaps after its length.
fn syslog_5424(line: &[u8]) -> Option<Peeled<'_>> {
    let start = line.iter().position(|byte| !matches!(byte, b'0'..=b'9' | b' '))?;
    let (stamp, rest) = split_stamp(after(line[start..].strip_prefix(b"<")?, b">1 ")?)?;
    let rest = (0..4).fold(rest, |rest, _| split_word(rest).1);
    // Heroku's drains leave the structured data out.
    let data = rest.strip_prefix(b"- ").or_else(|| after(rest.strip_prefix(b"[")?, b"\"] "));
    Some(Peeled::new(stamp, data.unwrap_or(rest)))
}

/// `Mar 15 14:00:01 web nginx[7]: LINE`, as `journalctl` writes it too. Collectors vary the part
/// before the colon, and only a stamp with a year is of use.
fn syslog(line: &[u8]) -> Option<Peeled<'_>> {
    let is_in_prefix = |byte: &&u8| !b"\"{=".contains(byte);
    let head = &line[..line.iter().take_while(is_in_prefix).count()];
    let (head, text) = line.split_at(memmem::find(head, b": ")? + 2);
    let (stamp, rest) = split_stamp(head).unwrap_or_default();
    // A second stamp starts a prefix of its own.
    let is_one = (0..rest.len()).all(|at| !has_shape(&rest[at..], "0000-00-00T"));
    is_one.then(|| Peeled::new(stamp, text))
}

/// `STAMP STREAM LINE`, as `aws logs tail` writes it.
fn cloudwatch(line: &[u8]) -> Option<Peeled<'_>> {
    let (stamp, rest) = split_stamp(line).filter(|(stamp, _)| stamp.ends_with(b"+00:00"))?;
    let (stream, text) = split_word(rest);
    let is_stream = |byte: &u8| !b"=\":".contains(byte);
    stream.iter().all(is_stream).then(|| Peeled::new(stamp, text))
}

/// The ISO 8601 time that starts `line`, and what follows the space or tab after it.
fn split_stamp(line: &[u8]) -> Option<(&[u8], &[u8])> {
    const SHAPE: &str = "0000-00-00?00:00:00";
    let rest = has_shape(line, SHAPE).then(|| &line[SHAPE.len()..])?;
    let tail = rest.iter().take_while(|byte| b"0123456789.:+-Z".contains(byte)).count();
    match line.split_at(SHAPE.len() + tail) {
        (stamp, [b' ' | b'\t', text @ ..] | text @ []) => Some((stamp, text)),
        _ => None,
    }
}

/// What comes before the first space, and what comes after it.
fn split_word(text: &[u8]) -> (&[u8], &[u8]) {
    memchr::memchr(b' ', text).map_or((text, &[]), |space| (&text[..space], &text[space + 1..]))
}

fn after<'a>(text: &'a [u8], mark: &[u8]) -> Option<&'a [u8]> {
    memmem::find(text, mark).map(|start| &text[start + mark.len()..])
}

fn skip_colours(mut text: &[u8]) -> &[u8] {
    while let Some(rest) = text.strip_prefix(b"\x1b[").and_then(|code| after(code, b"m")) {
        text = rest;
    }
    text
}
