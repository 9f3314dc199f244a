//! A `server` block, its ports and its names.

use std::cmp::Reverse;
use std::rc::Rc;

use itertools::Itertools;

use super::block::Block;
use super::limits::{LimitKind, Zone};
use super::settings::Settings;
use super::template::{expression, literal};
use crate::import::labels::{Expression, Pattern};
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
        let (name, word) = (opening.origin.to_string(), opening.name.clone());
        Ok(Self { listens, names, block: Block::read(directives, http, zones, None)?, name, word })
    }

    /// The ways in which a host can fit its names. Without any, it takes requests that name none.
    pub fn read_names(&self) -> Result<Vec<ServerName>> {
        if self.names.is_empty() {
            return Ok(vec![ServerName::Exact(String::new())]);
        }
        self.names.iter().map(ServerName::read).flatten_ok().collect()
    }

    /// Whether `name` is its file and line, one of its names, or a host that fits a wildcard.
    pub fn is_called(&self, name: &str) -> bool {
        let fits = |it: ServerName| it.pattern().matches(&name.to_ascii_lowercase());
        self.name == name
            || self.names.iter().any(|word| word.text == name)
            || self.names.iter().flat_map(ServerName::read).flatten().any(fits)
    }

    pub fn has_limits(&self) -> bool {
        [LimitKind::Requests, LimitKind::Connections].iter().any(|&it| self.block.has_limits(it))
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

/// One way in which a host can fit a `server_name`, or a name in a `map` of `hostnames`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ServerName {
    Exact(String),
    /// What follows the star in `*.example.com`.
    Suffix(String),
    /// What precedes the star in `www.example.*`.
    Prefix(String),
    Regex(Expression),
}

impl ServerName {
    /// The names that `word` stands for. `.example.com` is two.
    pub fn read(word: &Word) -> Result<Vec<Self>> {
        let name = literal(word)?.to_ascii_lowercase();
        Ok(if let Some(source) = word.text.strip_prefix('~') {
            let has_capitals = source.contains(|c: char| c.is_ascii_uppercase());
            vec![Self::Regex(expression(word, source, has_capitals)?)]
        } else if let Some(suffix) = name.strip_prefix('*') {
            vec![Self::Suffix(suffix.to_owned())]
        } else if let Some(prefix) = name.strip_suffix('*') {
            vec![Self::Prefix(prefix.to_owned())]
        } else if let Some(domain) = name.strip_prefix('.') {
            vec![Self::Exact(domain.to_owned()), Self::Suffix(name)]
        } else {
            vec![Self::Exact(name)]
        })
    }

    /// Of the names that fit a host, the least by this key wins.
    pub fn precedence(&self) -> (u8, Reverse<usize>) {
        match self {
            Self::Exact(_) => (0, Reverse(0)),
            Self::Suffix(text) => (1, Reverse(text.len())),
            Self::Prefix(text) => (2, Reverse(text.len())),
            Self::Regex(_) => (3, Reverse(0)),
        }
    }

    pub fn pattern(&self) -> Pattern {
        match self.clone() {
            Self::Exact(text) => Pattern::Equals(text),
            Self::Suffix(text) => Pattern::Suffix(text),
            Self::Prefix(text) => Pattern::Prefix(text),
            Self::Regex(expression) => Pattern::Regex(expression),
        }
    }
}
