//! The values of `match`, `except` and `bots`.

use std::net::{IpAddr, Ipv6Addr};

use ipnet::IpNet;
use wildmatch::WildMatchPattern;

use super::regex::malformed;
use super::{CLIENT, IP, Normalization, Regex};
use crate::error::{Error, Result};

/// A test of a label's value. Only the empty filter matches a label that is absent.
#[derive(Clone, Debug)]
pub struct Filter {
    text: String,
    kind: FilterKind,
}

/// The three ways to write a [`Filter`].
#[derive(Clone, Debug)]
pub enum FilterKind {
    /// Text in which `*` stands for anything. A `?` is common in paths, so it is no wildcard.
    Glob(WildMatchPattern<'*', '\u{10FFFF}'>),
    /// A range of addresses, such as `10.0.0.0/8`.
    Range(IpNet),
    /// A regular expression after `~`, or after `~*` to ignore letter case.
    Regex(Regex),
}

impl Filter {
    /// Reads `text`. An expression that does not compile and a malformed range are errors.
    pub fn parse(text: &str) -> Result<Self> {
        let is_address = |start: &str| {
            let is_dotted = start.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
            is_dotted && start.matches('.').count() >= 2 || start.parse::<IpAddr>().is_ok()
        };
        let kind = if let Some(source) = text.strip_prefix('~') {
            let ignores_case = source.starts_with('*');
            expression(&source[usize::from(ignores_case)..], ignores_case)?
        } else if text.split_once('/').is_some_and(|(start, _)| is_address(start)) {
            FilterKind::Range(address_range(text)?)
        } else if text.parse::<Ipv6Addr>().is_ok_and(|ip| ip.to_string() != text) {
            // Servers log an IPv6 address in its shortest form, which this text would not equal.
            FilterKind::Range(address_range(text)?)
        } else {
            FilterKind::Glob(WildMatchPattern::new(text))
        };
        Ok(Self { text: text.to_owned(), kind })
    }

    /// Reads `text` as a filter on `label`, and refuses one that no value of that label can pass.
    pub fn for_label(label: &str, text: &str) -> Result<Self> {
        let filter = Self::parse(text)?;
        match (Normalization::of(label), &filter.kind) {
            (Normalization::Host, FilterKind::Glob(_)) => host_filter(text),
            (Normalization::Path | Normalization::Endpoint, FilterKind::Glob(_)) => {
                path_filter(label, text)
            }
            (Normalization::Path | Normalization::Endpoint, FilterKind::Regex(regex)) => {
                let unfit = [r"\?", "//", r"/\.\./"];
                match unfit.into_iter().find(|part| requires(regex.as_str(), part)) {
                    Some(part) => Err(never_in_path(label, text, &part.replace('\\', ""))),
                    None => Ok(filter),
                }
            }
            (_, FilterKind::Glob(_)) if [IP, CLIENT].contains(&label) && is_like_range(text) => {
                address_range(text).map(|_| filter)
            }
            _ => Ok(filter),
        }
    }

    /// The same filter in any letter case, unless letter case means nothing to it.
    pub fn ignoring_case(&self) -> Option<Self> {
        let kind = match &self.kind {
            _ if !self.text.contains(char::is_alphabetic) => return None,
            FilterKind::Glob(_) => {
                FilterKind::Glob(WildMatchPattern::new_case_insensitive(&self.text))
            }
            FilterKind::Regex(regex) if !regex.ignores_case() => {
                expression(regex.as_str(), true).ok()?
            }
            FilterKind::Regex(_) | FilterKind::Range(_) => return None,
        };
        Some(Self { text: self.text.clone(), kind })
    }

    /// The filter as it was written.
    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn kind(&self) -> &FilterKind {
        &self.kind
    }

    /// Whether a label's `value`, which is empty if the label is absent, passes the test. An
    /// expression that reaches its limit on work is an error.
    pub fn test(&self, value: &[u8]) -> Result<bool> {
        Ok(match &self.kind {
            _ if value.is_empty() => self.text.is_empty(),
            FilterKind::Glob(glob) => glob.matches(&String::from_utf8_lossy(value)),
            FilterKind::Range(range) => address(value).is_some_and(|ip| range.contains(&ip)),
            FilterKind::Regex(regex) => regex.is_match(value)?,
        })
    }

    /// [`Self::test`] where it is known to succeed. Binding a setup tests each filter that
    /// [can fail](Self::can_fail) on all the values that it will meet.
    pub fn matches(&self, value: &str) -> bool {
        self.test(value.as_bytes()).unwrap_or(false)
    }

    pub fn can_fail(&self) -> bool {
        matches!(&self.kind, FilterKind::Regex(regex) if regex.backtracks())
    }
}

/// The network of the address `value`, with the prefix length for IPv4 or for IPv6.
pub fn network(value: &[u8], (v4, v6): (u8, u8)) -> Option<IpNet> {
    let ip = address(value)?;
    Some(IpNet::new(ip, if ip.is_ipv4() { v4 } else { v6 }).ok()?.trunc())
}

/// The address that `value` is, if it is one.
pub(super) fn address(value: &[u8]) -> Option<IpAddr> {
    Some(str::from_utf8(value).ok()?.parse::<IpAddr>().ok()?.to_canonical())
}

/// Reads a range of addresses, or a single address.
pub fn address_range(text: &str) -> Result<IpNet> {
    let range = text.parse().or_else(|_| text.parse().map(|ip: IpAddr| ip.to_canonical().into()));
    range.map(|range: IpNet| range.trunc()).map_err(|_| {
        Error::new(format!("`{text}` is not a range of addresses"))
            .help("write one like 10.0.0.0/8 or 2001:db8::/32")
    })
}

/// Whether `text` is an attempt at a range, such as `10/8` or `10.0.0.1-10.0.0.9`.
fn is_like_range(text: &str) -> bool {
    let is_numeric = |start: &str| {
        start.contains(|c: char| c.is_ascii_digit())
            && start.chars().all(|c| match c {
                'a'..='f' | 'A'..='F' => start.contains(':'),
                _ => matches!(c, '0'..='9' | '.' | ':' | '*' | ' '),
            })
    };
    text.split_once('/').is_some_and(|(start, _)| is_numeric(start))
        || text.split_once('-').is_some_and(|(start, _)| start.trim().parse::<IpAddr>().is_ok())
}

fn expression(source: &str, ignores_case: bool) -> Result<FilterKind> {
    if source.starts_with(" ^") {
        return Err(malformed(
            source,
            "the space after `~` is a part of it, so it can never match",
        ));
    }
    if source.contains('\u{8}') {
        return Err(malformed(source, r"between double quotes, `\b` is a backspace")
            .help("put the expression between single quotes"));
    }
    Regex::new(source, ignores_case).map(FilterKind::Regex)
}

/// Whether every match of the expression `source` surely contains `part`.
fn requires(source: &str, part: &str) -> bool {
    let plain = &source[..source.find(['(', '[']).unwrap_or(source.len())];
    let is_optional = |at: usize| source[at + part.len()..].starts_with(['?', '*', '{']);
    !source.contains('|') && plain.find(part).is_some_and(|at| !is_optional(at))
}

/// A host is the same in any letter case, so the filter is normalized too. Dropping a port would
/// widen the filter, so that is refused.
fn host_filter(text: &str) -> Result<Filter> {
    let normal = Normalization::Host.text(text);
    if normal.matches(':').count() < text.matches(':').count() || normal.matches(':').count() == 1 {
        return Err(Error::new(format!("`{text}` can never match, because `host` has no port"))
            .help("leave the port out"));
    }
    Filter::parse(&normal)
}

/// Decodes the escapes of spaces and non-ASCII letters, which come with a path copied from a
/// browser. Normalizing anything else would widen a filter such as `*/../*`, so that is refused.
fn path_filter(label: &str, text: &str) -> Result<Filter> {
    let decodes = |part: &str| percent_encoding::percent_decode_str(part).count() < part.len();
    let escapes = text.match_indices('%').filter_map(|(at, _)| text.get(at..at + 3));
    let mut ascii = escapes.filter(|it| decodes(it) && *it != "%20" && it.as_bytes()[1] < b'8');
    let ending = ["/.", "/.."].into_iter().find(|end| text.ends_with(end));
    let part = ["?", "#", "//", "/./", "/../"].into_iter().find(|part| text.contains(part));
    // A value without a slash at the start of its path is a name, and is not normalized.
    let is_path = text.starts_with(['/', '*']) || text.contains(" /") || text.contains(" *");
    match part.or(ending).or(ascii.next()) {
        Some(part) if is_path || text.contains("://") => Err(never_in_path(label, text, part)),
        _ if is_path => {
            Filter::parse(&percent_encoding::percent_decode_str(text).decode_utf8_lossy())
        }
        _ => Filter::parse(text),
    }
}

fn never_in_path(label: &str, text: &str, part: &str) -> Error {
    Error::new(format!("`{text}` can never match, because `{label}` never contains `{part}`"))
        .help("paths are normalized: escapes are decoded, `//`, `.` and `..` are resolved, and the host and query are removed")
        .help("write the filter in that form, or filter on `request_uri`, which is not normalized")
}

impl PartialEq for Filter {
    fn eq(&self, other: &Self) -> bool {
        self.text == other.text
    }
}
