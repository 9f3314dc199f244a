//! A `server` block, its ports and its names.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;

use super::block::Block;
use super::limits::{LimitKind, Zone};
use super::settings::Settings;
use super::template::{expression, literal};
use crate::import::labels::Pattern;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

#[derive(Debug)]
pub struct Server {
    pub listens: Vec<Listen>,
    /// The arguments of `server_name`. They are read when a host has to choose among servers.
    pub names: Vec<Word>,
    pub block: Block,
    /// Its file and line, with a number if others share those.
    pub name: String,
    /// The word that opens it, for errors.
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
    pub fn read(
        directives: &[&Directive],
        opening: &Directive,
        http: &Settings,
        zones: &[Zone],
    ) -> Result<Self> {
        let named = |name: &'static str| directives.iter().filter(move |it| it.name.text == name);
        let is_ssl = named("ssl").any(|it| it.texts() == ["on"]);
        let mut listens =
            Vec::from_iter(named("listen").map(|it| Listen::new(&it.texts(), is_ssl)));
        if listens.is_empty() {
            listens.push(Listen::new(&[], is_ssl));
        }
        let names = named("server_name").flat_map(|it| it.arguments.clone()).collect();
        let (name, word) = (opening.origin(), opening.name.clone());
        Ok(Self { listens, names, block: Block::read(directives, http, zones, None)?, name, word })
    }

    /// The ways in which a host can fit its names. Without any, it takes requests that name none.
    pub fn read_names(&self) -> Result<Vec<Pattern>> {
        if self.names.is_empty() {
            return Ok(vec![Pattern::equals("")]);
        }
        self.names.iter().map(host_patterns).flatten_ok().collect()
    }

    /// The patterns of its names, without any name that is malformed or a placeholder.
    pub fn readable_names(&self) -> impl Iterator<Item = Pattern> {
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

/// The patterns for a `server_name`, or for a name in a `map` of `hostnames`. `.example.com` has two.
pub fn host_patterns(word: &Word) -> Result<Vec<Pattern>> {
    let name = literal(word)?.to_ascii_lowercase();
    Ok(if let Some(source) = word.text.strip_prefix('~') {
        let has_capitals = source.contains(|c: char| c.is_ascii_uppercase());
        vec![Pattern::Regex(expression(word, source, has_capitals)?)]
    } else if let Some(suffix) = name.strip_prefix('*') {
        vec![Pattern::Suffix(suffix.to_owned())]
    } else if let Some(prefix) = name.strip_suffix('*') {
        vec![Pattern::Prefix(prefix.to_owned())]
    } else if let Some(domain) = name.strip_prefix('.') {
        vec![Pattern::equals(domain), Pattern::Suffix(name)]
    } else {
        vec![Pattern::Equals(name)]
    })
}

/// Sorts host patterns in the order in which nginx tries them.
pub fn host_precedence(pattern: &Pattern) -> (u8, Reverse<usize>) {
    match pattern {
        Pattern::Equals(_) => (0, Reverse(0)),
        Pattern::Suffix(text) => (1, Reverse(text.len())),
        Pattern::Prefix(text) => (2, Reverse(text.len())),
        _ => (3, Reverse(0)),
    }
}
