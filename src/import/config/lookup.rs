//! `map` and `geo`: variables whose value is looked up by another.

use std::cmp::Reverse;
use std::net::Ipv4Addr;
use std::rc::Rc;

use ipnet::{IpNet, Ipv4Subnets};
use itertools::Itertools;

use super::arguments::{ComplexValue, expression, literal, read_range};
use super::server::{host_patterns, host_precedence};
use crate::import::labels::{Expression, Matcher};
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;
use rlsim_base::label::escape;

/// The most texts that are joined into one case-insensitive regular expression.
const TEXTS_PER_EXPRESSION: usize = 100;

/// Patterns that give one value.
#[derive(Debug)]
pub struct TableEntry<V> {
    pub patterns: Vec<Matcher>,
    pub value: V,
    pub citation: Rc<str>,
}

#[derive(Debug)]
pub struct Map {
    pub source: ComplexValue,
    /// The entries for texts and host names, in the order of their precedence.
    pub texts: Vec<TableEntry<ComplexValue>>,
    /// The entries for regular expressions, which are tried next. One with groups is never merged
    /// with another, because its value may use them.
    pub expressions: Vec<TableEntry<ComplexValue>>,
    pub default: Option<ComplexValue>,
    /// Whether nginx evaluates the map at each use, and not only at the first.
    pub is_volatile: bool,
    pub citation: Rc<str>,
}

impl Map {
    pub fn read(directive: &Directive, source: &Word) -> Result<Self> {
        let (mut default, mut is_volatile, mut has_hostnames) = (None, false, false);
        let (mut texts, mut wildcards) = (Vec::new(), Vec::new());
        let mut expressions: Vec<TableEntry<ComplexValue>> = Vec::new();
        for entry in directive.children() {
            let (key, value) = match (entry.name.text.as_str(), &entry.arguments[..]) {
                ("volatile" | "hostnames", []) => {
                    is_volatile |= entry.name.text == "volatile";
                    has_hostnames |= entry.name.text == "hostnames";
                    continue;
                }
                (key, [value]) => (key, ComplexValue::new(value)),
                _ => return Err(entry.name.place.error("a map's entry is a key and one value")),
            };
            if key == "default" {
                default = Some(value);
            } else if let Some(source) = key.strip_prefix('~') {
                let ignores_case = source.starts_with('*');
                let regex = expression(&entry.name, &source[ignores_case.into()..], ignores_case)?;
                let is_plain = |it: &Matcher| it.expression().is_some_and(|it| it.groups() == 0);
                let pattern = Matcher::Regex(regex);
                let last = expressions.last_mut().filter(|it| it.value.pieces == value.pieces);
                match last.filter(|it| is_plain(&it.patterns[0]) && is_plain(&pattern)) {
                    Some(last) => last.patterns.push(pattern),
                    None => expressions.push(TableEntry::new(vec![pattern], value, entry)),
                }
            } else if has_hostnames && (key.contains('*') || key.starts_with('.')) {
                let names = host_patterns(&entry.name)?.into_iter();
                wildcards.extend(names.map(|name| (name, value.clone(), entry)));
            } else {
                literal(&entry.name)?;
                texts.push((key.strip_prefix('\\').unwrap_or(key), value, entry));
            }
        }
        let mut entries = Vec::new();
        texts.sort_by(|a, b| a.1.word.text.cmp(&b.1.word.text));
        for group in texts.chunk_by(|a, b| a.1.word.text == b.1.word.text) {
            let patterns = in_any_case(group.iter().map(|&(text, ..)| text))?;
            entries.push(TableEntry::new(patterns, group[0].1.clone(), group[0].2));
        }
        wildcards.sort_by_key(|(name, ..)| host_precedence(name));
        for (name, value, entry) in wildcards {
            let pattern = Matcher::Regex(Expression::new(&name.to_regex(), true)?);
            entries.push(TableEntry::new(vec![pattern], value, entry));
        }
        let (source, citation) = (ComplexValue::new(source), directive.citation());
        if source.is_binary_address() && !expressions.is_empty() {
            let message =
                "cannot simulate a regular expression on the bytes of `$binary_remote_addr`";
            let help = "in a copy of the file, write it for `$remote_addr`";
            return Err(source.word.place.error(message).help(help));
        }
        Ok(Self { source, texts: entries, expressions, default, is_volatile, citation })
    }
}

impl<V> TableEntry<V> {
    fn new(patterns: Vec<Matcher>, value: V, first: &Directive) -> Self {
        Self { patterns, value, citation: first.citation() }
    }
}

/// Patterns for `texts` in any letter case.
fn in_any_case<'a>(texts: impl Iterator<Item = &'a str>) -> Result<Vec<Matcher>> {
    let (cased, plain): (Vec<_>, Vec<_>) =
        texts.partition(|text| text.contains(|c: char| c.is_ascii_alphabetic()));
    let mut patterns = Vec::from_iter(plain.into_iter().map(Matcher::equals));
    for chunk in cased.chunks(TEXTS_PER_EXPRESSION) {
        let source = match chunk {
            [only] => format!("^{}$", escape(only)),
            _ => format!("^(?:{})$", chunk.iter().copied().map(escape).join("|")),
        };
        patterns.push(Matcher::Regex(Expression::new(&source, true)?));
    }
    Ok(patterns)
}

#[derive(Debug)]
pub struct Geo {
    /// The variable with the address, if that is not the client's.
    pub source: Option<ComplexValue>,
    /// The address ranges, in the order of their precedence.
    pub entries: Vec<TableEntry<String>>,
    pub default: String,
    pub citation: Rc<str>,
}

impl Geo {
    pub fn read(directive: &Directive, source: Option<&Word>) -> Result<Self> {
        let (mut default, mut has_ranges) = (String::new(), false);
        let mut ranges: Vec<(IpNet, &str, &Directive)> = Vec::new();
        for entry in directive.children() {
            match (entry.name.text.as_str(), &entry.arguments[..]) {
                ("ranges", []) => has_ranges = true,
                ("default", [value]) => literal(value)?.clone_into(&mut default),
                ("delete", [range]) if !has_ranges => {
                    let deleted = read_range(range)?;
                    ranges.retain(|(range, ..)| *range != deleted);
                }
                ("proxy" | "proxy_recursive" | "delete", _) => {
                    let message = format!("`{}` in a `geo` cannot be simulated", entry.name.text);
                    return Err(entry.name.place.error(message));
                }
                (_, [value]) => {
                    let value = literal(value)?;
                    let networks = match has_ranges {
                        true => read_span(&entry.name)?,
                        false => vec![read_range(&entry.name)?],
                    };
                    ranges.extend(networks.into_iter().map(|range| (range, value, entry)));
                }
                _ => return Err(entry.name.place.error("a geo's entry is a range and one value")),
            }
        }
        // A later entry overrides an earlier one. Among networks, the longest prefix comes first.
        ranges.reverse();
        if !has_ranges {
            let order =
                |&(range, value, _): &(IpNet, _, _)| (Reverse(range.prefix_len()), value, range);
            ranges = ranges.into_iter().unique_by(|it| it.0).sorted_by_key(order).collect();
        }
        let entries = ranges.chunk_by(|a, b| a.1 == b.1).map(|group| {
            let patterns = group.iter().map(|&(range, ..)| Matcher::Range(range)).collect();
            TableEntry::new(patterns, group[0].1.to_owned(), group[0].2)
        });
        let (source, citation) = (source.map(ComplexValue::new), directive.citation());
        Ok(Self { source, entries: entries.collect(), default, citation })
    }
}

/// The networks that make up a span such as `10.0.0.5-10.0.0.20`.
fn read_span(word: &Word) -> Result<Vec<IpNet>> {
    let mut ends = word.text.split('-').map_while(|end| end.parse::<Ipv4Addr>().ok());
    let malformed = || word.unexpected("a span like 10.0.0.5-10.0.0.20");
    let (first, last) = ends.next_tuple().ok_or_else(malformed)?;
    Ok(Ipv4Subnets::new(first, last, 0).map(IpNet::from).collect())
}
