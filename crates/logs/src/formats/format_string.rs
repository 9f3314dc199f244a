//! nginx `log_format` and Apache `LogFormat` strings, as pieces of text and named fields.

use jiff::Timestamp;
use jiff::fmt::strtime;

use crate::text::date::DateOrder;
use rlsim_base::error::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Piece {
    Text(String),
    /// A value, by the name that nginx gives it where there is one.
    Field(String),
    /// A time, with the `strftime` pattern that writes it.
    Time {
        name: &'static str,
        pattern: String,
    },
}

const COMMON_TIME: &str = "%d/%b/%Y:%H:%M:%S %z";

/// Apache's directives that take no argument.
#[rustfmt::skip]
const DIRECTIVES: [(char, &str); 23] = [
    ('a', "remote_addr"), ('A', "server_addr"), ('b', "body_bytes_sent"), ('B', "body_bytes_sent"),
    ('D', "time_taken_us"), ('f', "request_filename"), ('h', "remote_host"), ('H', "server_protocol"),
    ('I', "request_length"), ('k', "keepalive_requests"), ('l', "remote_logname"), ('L', "log_id"),
    ('m', "request_method"), ('O', "bytes_sent"), ('q', "query_string"), ('r', "request"),
    ('R', "handler"), ('s', "status"), ('S', "bytes_transferred"), ('u', "remote_user"),
    ('U', "uri"), ('v', "server_name"), ('V', "host"),
];

/// Whether `text` is a format string rather than a format's name.
pub fn is_format_string(text: &str) -> bool {
    text.contains(['$', '%'])
}

/// The pieces of a format string, or of the whole directive that holds one.
pub fn pieces(text: &str) -> Result<Vec<Piece>> {
    let text = text.trim().trim_end_matches(';');
    let words = shlex::split(text).unwrap_or_default();
    let string = match &words[..] {
        [directive, _name, strings @ ..] if directive == "log_format" => {
            strings.iter().filter(|string| !string.starts_with("escape=")).cloned().collect()
        }
        [directive, string, ..] if directive.eq_ignore_ascii_case("LogFormat") => string.clone(),
        _ => text.to_owned(),
    };
    let string = string.replace("\\\"", "\"").replace("\\t", "\t");
    let string = string.trim_end_matches("\\n");
    let mut pieces = if string.contains('$') { nginx(string) } else { apache(string)? };
    pieces.retain(|piece| *piece != Piece::Text(String::new()));
    Ok(pieces)
}

/// A time as `pattern` writes it, and the order of its day and month.
pub fn sample_time(pattern: &str) -> (String, Option<DateOrder>) {
    let time = Timestamp::constant(1_700_000_000, 0);
    let sample = strtime::format(pattern, time).unwrap_or_else(|_| pattern.to_owned());
    let order = match sample.get(..2) {
        Some("14") => Some(DateOrder::DayFirst),
        Some("11") => Some(DateOrder::MonthFirst),
        _ => None,
    };
    (sample, order)
}

fn nginx(string: &str) -> Vec<Piece> {
    let mut parts = string.split('$');
    let mut pieces = vec![Piece::Text(parts.next().unwrap_or_default().to_owned())];
    for part in parts {
        let (name, text) = braced(part).unwrap_or_else(|| {
            let is_name = |c: char| c.is_ascii_alphanumeric() || c == '_';
            part.split_at(part.find(|c| !is_name(c)).unwrap_or(part.len()))
        });
        pieces.push(match name {
            "time_local" => Piece::Time { name: "time_local", pattern: COMMON_TIME.into() },
            "time_iso8601" => Piece::Time { name: "time_iso8601", pattern: "%FT%T%:z".into() },
            _ => Piece::Field(name.to_lowercase()),
        });
        pieces.push(Piece::Text(text.to_owned()));
    }
    pieces
}

/// What is between the braces at the start of `text`, and what follows them.
fn braced(text: &str) -> Option<(&str, &str)> {
    text.strip_prefix('{')?.split_once('}')
}

fn apache(string: &str) -> Result<Vec<Piece>> {
    let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), string);
    while let Some((before, directive)) = rest.split_once('%') {
        text += before;
        let modifiers = |c: char| c.is_ascii_digit() || "<>!,".contains(c);
        let directive = directive.trim_start_matches(modifiers);
        let (argument, directive) = braced(directive).unwrap_or(("", directive));
        // Trailers are `^ti` and `^to`.
        let mut letters = directive.trim_start_matches("^t").chars();
        let letter = letters.next().ok_or_else(|| Error::new("the log format ends in a `%`"))?;
        rest = letters.as_str();
        match (letter, argument) {
            ('%', _) => text.push('%'),
            ('t', "") => {
                pieces.push(Piece::Text(text + "["));
                pieces.push(Piece::Time { name: "time_received", pattern: COMMON_TIME.into() });
                text = "]".into();
            }
            ('t', _) => add_time(&mut pieces, std::mem::take(&mut text), argument),
            _ => {
                pieces.push(Piece::Text(std::mem::take(&mut text)));
                pieces.push(Piece::Field(apache_name(letter, argument)?));
            }
        }
    }
    pieces.push(Piece::Text(text + rest));
    Ok(pieces)
}

/// Adds `text` and then `%{argument}t`. Apache writes a time with a fraction as several such
/// directives, which become one field.
fn add_time(pieces: &mut Vec<Piece>, text: String, argument: &str) {
    let name = if argument.starts_with("end") { "time_finished" } else { "time_received" };
    let pattern = match argument.trim_start_matches("begin:").trim_start_matches("end:") {
        "sec" | "msec" | "usec" => "%s",
        "msec_frac" | "usec_frac" => "000",
        pattern => pattern,
    };
    let continues = |whole: &str| {
        pattern == "000" || !whole.contains("%s") && !pattern.contains(['s', 'Y', 'F'])
    };
    match pieces.last_mut() {
        Some(Piece::Time { pattern: whole, .. }) if text.len() <= 1 && continues(whole) => {
            *whole += &(text + pattern);
        }
        _ => pieces.extend([Piece::Text(text), Piece::Time { name, pattern: pattern.into() }]),
    }
}

fn apache_name(letter: char, argument: &str) -> Result<String> {
    let argument = argument.to_lowercase().replace('-', "_");
    Ok(match (letter, argument.as_str()) {
        ('i', _) => format!("http_{argument}"),
        ('o', _) => format!("sent_http_{argument}"),
        ('C', _) => format!("cookie_{argument}"),
        ('e' | 'n' | 'x' | 'c', _) => argument,
        ('T', "") => "time_taken_s".into(),
        ('T', unit) => format!("time_taken_{unit}"),
        ('a' | 'h', "c") => "peer_addr".into(),
        ('p', "remote") => "remote_port".into(),
        ('p', _) => "server_port".into(),
        ('P', _) => "pid".into(),
        ('X', _) => "connection_status".into(),
        _ => match DIRECTIVES.iter().find(|(known, _)| *known == letter) {
            Some((_, name)) => (*name).into(),
            None => return Err(Error::new(format!("`%{letter}` is not a LogFormat directive"))),
        },
    })
}
