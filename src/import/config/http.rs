//! The `http` block, or a file that belongs in it or in a `server`.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use super::arguments::{ComplexValue, variable_name};
use super::exported::{self, PATH_VARIABLE};
use super::inherited::Inherited;
use super::limits::{LimitKind, Zone};
use super::lookup::{Geo, Map};
use super::server::Server;
use crate::import::syntax::{Directive, Word};
use rlsim_base::error::{Error, Result};

/// Directives that would silently change the result if they were overlooked. It is an error to
/// misspell one, or to leave out the `;` before it so that it becomes an argument.
const GUARDED: &str = "limit_req limit_req_zone limit_req_status limit_req_dry_run \
    limit_req_log_level limit_conn limit_conn_zone limit_conn_status limit_conn_dry_run \
    limit_conn_log_level location include rewrite return try_files error_page set_real_ip_from \
    real_ip_header";
/// The blocks that hold directives. Other blocks hold a table's entries, or nothing about limits.
const CONTEXTS: [&str; 5] = ["http", "server", "location", "if", "limit_except"];

#[derive(Debug)]
pub struct Config {
    pub zones: Rc<[Zone]>,
    pub servers: Vec<Server>,
    /// The variables that the configuration defines, by name.
    pub variables: HashMap<String, Definition>,
    /// Each `log_format`, by name.
    pub log_formats: Vec<(String, ComplexValue)>,
    /// The arguments of the first `access_log`: its path, and then its format's name.
    pub access_log: Vec<Word>,
}

/// Where a variable gets its value.
#[derive(Debug)]
pub enum Definition {
    /// The error of a `map` or a `geo` is reported only if a limit depends on the variable.
    Map(Result<Map>),
    Geo(Result<Geo>),
    /// `set` or a named group assigns the variable, which is empty until then.
    Assigned,
    /// The exported maps that give the normalized path.
    Path,
    /// The exported map that cuts the client's address to these prefixes for IPv4 and IPv6.
    Network((u8, u8)),
    /// A directive that cannot be simulated, such as `set_by_lua`.
    Opaque(Word),
}

impl Config {
    /// Reads the `directives` of the main file, which is called `name`.
    pub fn read(directives: &[Directive], name: &str) -> Result<Self> {
        let mut all = Vec::new();
        flatten(directives, &mut all);
        all.iter().try_for_each(|directive| check_spelling(directive))?;
        let is_block = |it: &Directive, name: &str| it.name.text == name && it.block.is_some();
        let http = directives.iter().find(|it| is_block(it, "http"));
        let top = http.map_or(directives, Directive::children);
        let is_known = |it: &&Directive| it.block.is_some() || it.name.text.starts_with("limit_");
        if !all.iter().any(is_known) {
            return Err(Error::new(format!("{name} has no `http` block, server or limit"))
                .help("give nginx.conf, a site's file, or the output of `nginx -T`"));
        }
        let outer = Inherited { zones: read_zones(&all)?.into(), ..Inherited::default() };
        let variables = read_variables(&all)?;
        let blocks = Vec::from_iter(top.iter().filter(|it| is_block(it, "server")));
        let mut servers: Vec<Server> = if blocks.is_empty() {
            vec![Server::read(top, top.first().unwrap_or(all[0]), &outer)?]
        } else {
            if let Some(stray) = top.iter().find(|it| it.name.text == "location") {
                return Err(stray.name.place.error("this `location` is outside every `server`"));
            }
            let shared = outer.overridden(top, None)?;
            let read = |it: &Directive| Server::read(it.children(), it, &shared);
            blocks.into_iter().map(read).collect::<Result<_>>()?
        };
        let mut names = HashSet::new();
        for (index, server) in servers.iter_mut().enumerate() {
            if !names.insert(server.name.clone()) {
                server.name += &format!(".{}", index + 1);
            }
        }
        let named = |name| all.iter().filter(move |it| it.name.text == name);
        let log_formats = named("log_format").filter_map(|directive| {
            let (name, strings) = directive.arguments.split_first()?;
            let strings =
                strings.iter().map(|it| &*it.text).filter(|it| !it.starts_with("escape="));
            let word = Word { text: strings.collect(), ..name.clone() };
            Some((name.text.clone(), ComplexValue::new(&word)))
        });
        let log = named("access_log").find(|it| !matches!(it.texts()[..], [] | ["off"]));
        let access_log = log.map(|it| it.arguments.clone()).unwrap_or_default();
        let (zones, log_formats) = (outer.zones, log_formats.collect());
        Ok(Self { zones, servers, variables, log_formats, access_log })
    }
}

/// Adds `directives` and those in their [`CONTEXTS`] to `all`.
fn flatten<'a>(directives: &'a [Directive], all: &mut Vec<&'a Directive>) {
    for directive in directives {
        all.push(directive);
        if CONTEXTS.contains(&directive.name.text.as_str()) {
            flatten(directive.children(), all);
        }
    }
}

fn check_spelling(directive: &Directive) -> Result<()> {
    let name = &directive.name;
    let is_guarded = |text: &str| GUARDED.split_whitespace().any(|known| known == text);
    let lower = name.text.to_ascii_lowercase();
    // Some modules have capitals in their directives, but nginx's own have none.
    let is_capitalised = lower != name.text && (is_guarded(&lower) || CONTEXTS.contains(&&*lower));
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_';
    if name.text.is_empty() || !name.text.chars().all(is_plain) || is_capitalised {
        let error = name.unexpected("the name of a directive");
        return Err(error.help("nginx's own have only small letters, digits and `_`"));
    }
    let is_limit = ["limit_req", "limit_conn"].iter().any(|start| name.text.starts_with(start));
    if is_limit && !is_guarded(&name.text) {
        let error = name.place.error(format!("`{}` is not a directive of nginx", name.text));
        return Err(error.suggest(&name.text, GUARDED.split_whitespace()));
    }
    let mut pairs = directive.words().zip(&directive.arguments);
    match pairs.find(|(before, word)| word.line > before.line && is_guarded(word.place.text())) {
        Some((before, _)) => Err(before.place.error("a `;` is missing after this")),
        None => Ok(()),
    }
}

fn read_zones(all: &[&Directive]) -> Result<Vec<Zone>> {
    let (mut zones, mut names) = (Vec::new(), HashSet::new());
    for directive in all {
        let zone = match directive.name.text.as_str() {
            "limit_req_zone" => Zone::read(directive, LimitKind::Requests)?,
            "limit_conn_zone" => Zone::read(directive, LimitKind::Connections)?,
            _ => continue,
        };
        if !names.insert(zone.name.clone()) {
            let message = format!("the zone `{}` is defined twice", zone.name);
            return Err(directive.name.place.error(message));
        }
        zones.push(zone);
    }
    Ok(zones)
}

fn read_variables(all: &[&Directive]) -> Result<HashMap<String, Definition>> {
    let mut variables = HashMap::new();
    let mut assigned = Vec::new();
    let has_path_maps = exported::has_path_maps(all)?;
    for &directive in all {
        let entries = directive.children().iter().filter(|_| directive.name.text == "map");
        let words = directive.arguments.iter().chain(entries.map(|entry| &entry.name));
        assigned.extend(words.flat_map(|word| group_names(&word.text)));
        let name = directive.name.text.as_str();
        let is_setter = name.ends_with("_set") || name.starts_with("set_");
        let opaque = || Definition::Opaque(directive.name.clone());
        let is_path = |it| variable_name(it).is_ok_and(|it| has_path_maps && it == PATH_VARIABLE);
        let (variable, definition) = match (name, &directive.arguments[..]) {
            ("map", [source, variable]) => match exported::network_prefix(directive) {
                Some(prefix) => (variable, Definition::Network(prefix)),
                None if is_path(variable) => (variable, Definition::Path),
                None => (variable, Definition::Map(Map::read(directive, source))),
            },
            ("map", _) => return Err(directive.malformed("map $source $variable { ... }")),
            ("geo", [source @ .., variable]) => {
                (variable, Definition::Geo(Geo::read(directive, source.first())))
            }
            ("set", [variable, _]) => {
                assigned.push(variable_name(variable)?);
                continue;
            }
            ("split_clients", [_, variable]) => (variable, opaque()),
            (_, [first, ..]) if is_setter && first.text.starts_with('$') => (first, opaque()),
            _ => continue,
        };
        variables.insert(variable_name(variable)?, definition);
    }
    for name in assigned {
        variables.entry(name).or_insert(Definition::Assigned);
    }
    Ok(variables)
}

/// The names of the groups in `text`, if it is a regular expression.
fn group_names(text: &str) -> impl Iterator<Item = String> {
    text.split("(?").skip(1).filter_map(|rest| {
        let name = rest.trim_start_matches('P').strip_prefix(['<', '\''])?;
        name.split(['>', '\'']).next().map(str::to_ascii_lowercase)
    })
}
