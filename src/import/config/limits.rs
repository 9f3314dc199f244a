//! Zones, and the `limit_req` and `limit_conn` directives that use them.

use std::rc::Rc;

use super::arguments::{ComplexValue, literal};
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum LimitKind {
    Requests,
    Connections,
}

impl LimitKind {
    /// Both kinds, in the order in which nginx applies them.
    pub const ALL: [Self; 2] = [Self::Requests, Self::Connections];

    pub fn directive(self) -> &'static str {
        match self {
            Self::Requests => "limit_req",
            Self::Connections => "limit_conn",
        }
    }
}

/// A `limit_req_zone` or a `limit_conn_zone`.
#[derive(Debug)]
pub struct Zone {
    pub name: String,
    pub key: ComplexValue,
    /// The rate as a scenario writes it, such as `10/s`. A `limit_conn_zone` has none.
    pub rate: Option<String>,
    pub citation: Rc<str>,
}

impl Zone {
    pub fn read(directive: &Directive, kind: LimitKind) -> Result<Self> {
        let (mut name, mut key, mut rate) = (None, None, None);
        for word in &directive.arguments {
            if let Some(zone) = word.text.strip_prefix("zone=") {
                name = zone.split(':').next();
            } else if let Some(text) = word.text.strip_prefix("rate=") {
                rate = Some(read_rate(word, text)?);
            } else if word.text != "sync" && key.replace(ComplexValue::new(word)).is_some() {
                return Err(word.unexpected("`zone=` or `rate=`"));
            }
        }
        let usage = match kind {
            LimitKind::Requests => "limit_req_zone $binary_remote_addr zone=api:10m rate=10r/s;",
            LimitKind::Connections => "limit_conn_zone $binary_remote_addr zone=addr:10m;",
        };
        let whole = name.zip(key).filter(|_| rate.is_some() == (kind == LimitKind::Requests));
        let (name, key) = whole.ok_or_else(|| directive.malformed(usage))?;
        Ok(Self { name: name.to_owned(), key, rate, citation: directive.citation() })
    }

    pub fn kind(&self) -> LimitKind {
        if self.rate.is_some() { LimitKind::Requests } else { LimitKind::Connections }
    }
}

fn read_rate(word: &Word, text: &str) -> Result<String> {
    let (count, period) = match text.strip_suffix("r/m") {
        Some(count) => (count, "m"),
        None => (text.strip_suffix("r/s").unwrap_or(text), "s"),
    };
    let count = positive(count).ok_or_else(|| word.unexpected("a rate like 10r/s or 30r/m"))?;
    Ok(format!("{count}/{period}"))
}

fn positive(text: &str) -> Option<u32> {
    text.parse().ok().filter(|&count| count > 0)
}

/// One `limit_req` or `limit_conn`.
#[derive(Clone, Debug)]
pub struct LimitDirective {
    /// The index of the zone in `Config::zones`.
    pub zone: usize,
    /// The burst of requests, or the number of connections.
    pub size: u32,
    /// How much of the burst passes without a wait.
    pub undelayed: u32,
    pub citation: Rc<str>,
}

impl LimitDirective {
    pub fn read(directive: &Directive, kind: LimitKind, zones: &[Zone]) -> Result<Self> {
        let number = |word: &Word, text| {
            positive(text).ok_or_else(|| word.unexpected("a whole number above 0"))
        };
        let (mut zone, mut size, mut undelayed) = (None, 0, 0);
        if kind == LimitKind::Connections {
            let [name, count] = &directive.arguments[..] else {
                return Err(directive.malformed("limit_conn addr 10;"));
            };
            (zone, size) = (Some((name, literal(name)?)), number(count, &count.text)?);
        } else {
            for word in &directive.arguments {
                match literal(word)?.split_once('=') {
                    Some(("zone", name)) => zone = Some((word, name)),
                    Some(("burst", text)) => size = number(word, text)?,
                    Some(("delay", text)) => undelayed = number(word, text)?,
                    None if word.text == "nodelay" => undelayed = u32::MAX,
                    _ => return Err(word.unexpected("`zone=`, `burst=`, `delay=` or `nodelay`")),
                }
            }
        }
        let (word, name) =
            zone.ok_or_else(|| directive.malformed("limit_req zone=api burst=20 nodelay;"))?;
        let of_kind = || zones.iter().enumerate().filter(|(_, zone)| zone.kind() == kind);
        let (zone, _) = of_kind().find(|(_, zone)| zone.name == name).ok_or_else(|| {
            (word.place.error(format!("no `{}_zone` defines `{name}`", kind.directive())))
                .suggest(name, of_kind().map(|(_, zone)| &zone.name))
                .help("give the main nginx.conf, or copy the zone's line to the top of this file")
        })?;
        Ok(Self { zone, size, undelayed: undelayed.min(size), citation: directive.citation() })
    }
}

/// The limits of one kind in a block. Each field is inherited on its own.
#[derive(Clone, Debug, Default)]
pub struct LimitSettings {
    pub list: Rc<Vec<LimitDirective>>,
    pub is_dry_run: bool,
    /// The status of a rejection, if a directive sets one.
    pub status: Option<u16>,
}
