//! A `server` block, its ports and its names.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;

use super::arguments::{expression, literal};
use super::block::ConfigBlock;
use super::inherited::Inherited;
use super::limits::LimitKind;
use crate::import::labels::Matcher;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

#[derive(Debug)]
pub struct Server {
    pub listens: Vec<Listen>,
    /// The arguments of `server_name`. They are parsed only when needed, so that a placeholder in
    /// one is harmless if there is no other server to choose.
    pub names: Vec<Word>,
    pub block: ConfigBlock,
    /// Its `FILE:LINE`, with a number added if another server is on the same line.
    pub name: String,
    /// The word `server`, at which errors point.
    pub word: Word,
}

#[derive(Clone, Debug)]
pub struct Listen {
    /// The address and the port. Servers with the same one are told apart by name.
    pub socket: String,
    pub port: String,
    pub is_ssl: bool,
    pub is_default: bool,
}

impl Server {
    pub fn read(directives: &[Directive], opening: &Directive, http: &Inherited) -> Result<Self> {
        let named = |name: &'static str| directives.iter().filter(move |it| it.name.text == name);
        let is_ssl = named("ssl").any(|it| it.texts() == ["on"]);
        let mut listens =
            Vec::from_iter(named("listen").map(|it| Listen::new(&it.texts(), is_ssl)));
        if listens.is_empty() {
            listens.push(Listen::new(&[], is_ssl));
        }
        let names = named("server_name").flat_map(|it| it.arguments.clone()).collect();
        let (name, word) = (opening.origin(), opening.name.clone());
        let block = ConfigBlock::read(directives, http, None)?;
        Ok(Self { listens, names, block, name, word })
    }

    /// The patterns of its names. A server without a name gets the requests that have no host.
    pub fn read_names(&self) -> Result<Vec<Matcher>> {
        if self.names.is_empty() {
            return Ok(vec![Matcher::equals("")]);
        }
        self.names.iter().map(host_patterns).flatten_ok().collect()
    }

    /// The patterns of its names, without any name that is malformed or a placeholder.
    pub fn readable_names(&self) -> impl Iterator<Item = Matcher> {
        self.names.iter().flat_map(host_patterns).flatten()
    }

    /// Whether `name` is its file and line, one of its names, or a host that fits a wildcard.
    pub fn is_called(&self, name: &str) -> bool {
        self.name == name
            || self.names.iter().any(|word| word.text == name)
            || self.readable_names().any(|it| it.matches(&name.to_ascii_lowercase()))
    }

    pub fn has_limits(&self) -> bool {
        LimitKind::ALL.into_iter().any(|kind| self.block.has_limits(kind))
    }

    /// Its place and its names, for a comment or a message.
    pub fn citation(&self) -> Rc<str> {
        let names = String::from_iter(self.names.iter().map(|name| format!(" {}", name.text)));
        format!("{}: server{names}", self.name).into()
    }
}

impl Listen {
    fn new(arguments: &[&str], is_ssl: bool) -> Self {
        let written = arguments.first().copied().unwrap_or("80");
        let (address, port) = match written.rsplit_once(':') {
            Some((address, port)) if !port.ends_with(']') => (address, port),
            _ if written.contains(['.', ']']) || written == "localhost" => (written, "80"),
            _ => ("*", written),
        };
        let address = if address == "0.0.0.0" { "*" } else { address };
        let has = |flags: [&str; 2]| flags.iter().any(|flag| arguments.contains(flag));
        Self {
            socket: format!("{address}:{port}"),
            port: port.to_owned(),
            is_ssl: is_ssl || has(["ssl", "quic"]),
            is_default: has(["default_server", "default"]),
        }
    }
}

/// The patterns for a `server_name`, or for a `map`'s host name. `.example.com` has two.
pub fn host_patterns(word: &Word) -> Result<Vec<Matcher>> {
    let name = literal(word)?.to_ascii_lowercase();
    Ok(if let Some(source) = word.text.strip_prefix('~') {
        let has_capitals = source.contains(|c: char| c.is_ascii_uppercase());
        vec![Matcher::Regex(expression(word, source, has_capitals)?)]
    } else if let Some(suffix) = name.strip_prefix('*') {
        vec![Matcher::Suffix(suffix.to_owned())]
    } else if let Some(prefix) = name.strip_suffix('*') {
        vec![Matcher::Prefix(prefix.to_owned())]
    } else if let Some(domain) = name.strip_prefix('.') {
        vec![Matcher::equals(domain), Matcher::Suffix(name)]
    } else {
        vec![Matcher::Equals(name)]
    })
}

/// Sorts host patterns in the order in which nginx tries them.
pub fn host_precedence(pattern: &Matcher) -> (u8, Reverse<usize>) {
    match pattern {
        Matcher::Equals(_) => (0, Reverse(0)),
        Matcher::Suffix(text) => (1, Reverse(text.len())),
        Matcher::Prefix(text) => (2, Reverse(text.len())),
        _ => (3, Reverse(0)),
    }
}
