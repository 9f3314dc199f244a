//! Writes the routed configuration as a scenario in TOML, with comments that cite its directives.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use itertools::Itertools;

use super::config::LimitKind;
use super::labels::{Condition, Fragment, LabelId, LabelKind, Matcher, Predicate, Rule, Term};
use super::route::{LimitLayer, PEER, Register, Registers, Router, unique_name};
use rlsim_base::error::{Result, printable};

/// Names that a derived label must not have, because they mean something to a scenario.
const RESERVED: &str = "client attempt global ip user method path endpoint request_uri status \
    agent host time cost service duration date";
/// How many of the directives behind a layer are cited above it.
const MAX_CITED: usize = 5;
/// Comments are cut at this many characters.
const MAX_COMMENT: usize = 200;
const GUESS_NOTE: &str = "depended on a guess about which files exist: a requested path with a \
    file extension is assumed to exist, and --files LIST gives the real files";

/// A configuration as a scenario.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The scenario's TOML, in which the logs are the class `log`.
    pub scenario: String,
    /// The assumptions and surprises to tell the user about.
    pub notes: Vec<String>,
}

struct Planned {
    layer: LimitLayer,
    /// `None` if all requests share one key.
    key: Option<LabelId>,
    /// `None` if it applies to all requests.
    condition: Option<Condition>,
}

/// Builds the scenario that replays `logs`. `results` says which limits apply to a request, and
/// `name` is the configuration's file.
pub fn scenario(
    mut router: Router<'_>,
    results: &Registers,
    name: &str,
    logs: &[PathBuf],
) -> Result<Imported> {
    let layers = plan(&mut router, results);
    let matched = Vec::from_iter(layers.iter().flat_map(|it| &it.condition).map(|it| it.label));
    let keys = layers.iter().filter_map(|it| it.key);
    let mut needed = router.labels.needed_for(keys.chain(matched.clone()))?;
    // One more label marks the requests whose limits depend on a guess about files. It is left
    // out if it reads a value that cannot be known.
    let guessed = results.get(&Register::IsGuessed);
    let has_guess = !guessed.is_empty() && !needed.is_empty();
    let guess = has_guess.then(|| router.labels.label("guessed", &guessed));
    needed.extend(router.labels.needed_for(guess).unwrap_or_default());
    let writer = TomlWriter::new(&router, &needed, &matched);
    let mut notes = router.notes.clone();
    if layers.is_empty() {
        notes.push(format!("{name} has no limit that applies to any request"));
        if router.disk.has_guessed() {
            notes.push("that may depend on which files exist; list them with --files LIST".into());
        }
    }

    let mut text =
        comment(&format!("Imported from {name} by rlsim {}.", env!("CARGO_PKG_VERSION")));
    text.extend(notes.iter().map(|note| comment(&format!("Note: {note}."))));
    let has_peer = needed.iter().any(|it| writer.names[it] == PEER);
    text += &traffic(&router, logs, has_peer);
    for &label in &needed {
        text += &writer.label(label, (Some(label) == guess).then_some(GUESS_NOTE));
    }
    text.extend(layers.iter().map(|layer| writer.layer(layer)));
    Ok(Imported { scenario: text, notes })
}

/// The layers that apply to at least some requests, in the order in which nginx checks them.
fn plan(router: &mut Router<'_>, results: &Registers) -> Vec<Planned> {
    let Router { config, labels, layers, .. } = router;
    let mut planned = Vec::new();
    let mut names = HashSet::from_iter(layers.all.iter().map(|layer| layer.name.to_lowercase()));
    for (register, kind) in [
        (Register::EarlyConnections, LimitKind::Connections),
        (Register::Limits(LimitKind::Requests), LimitKind::Requests),
        (Register::Limits(LimitKind::Connections), LimitKind::Connections),
    ] {
        let lists = results.get(&register);
        for layer in layers.all.iter().filter(|it| config.zones[it.limit.zone].kind() == kind) {
            let zone_key = Register::Key(layer.limit.zone);
            let key = results.get(&zone_key);
            let condition = match labels.test(&lists, layer.lists.iter().map(Matcher::equals)) {
                _ if key.is_empty() => continue,
                Predicate::Known(false) => continue,
                Predicate::Known(true) => None,
                Predicate::If(condition) => Some(condition),
            };
            let key = key.constant().is_none().then(|| labels.label(zone_key.name(), &key));
            let mut layer = layer.clone();
            if register == Register::EarlyConnections {
                layer.name = unique_name(&format!("{}-early", layer.name), '-', &mut names);
            }
            planned.push(Planned { layer, key, condition });
        }
    }
    planned
}

fn traffic(router: &Router<'_>, logs: &[PathBuf], has_peer: bool) -> String {
    let configured = router.config.access_log.first().map(|path| Path::new(&path.text));
    let usual = configured.filter(|it| it.extension().is_some()).and_then(Path::file_name);
    let mut files = Vec::from_iter(logs.iter().map(|path| quoted(&path.to_string_lossy())));
    if files.is_empty() {
        files.push(quoted(&usual.map_or("access.log".into(), |name| name.to_string_lossy())));
    }
    let mut text = format!("\n[traffic.log]\npattern = \"log\"\nfile = {}\n", list(files));
    let survey = &router.log.survey;
    text.extend(survey.format.iter().map(|format| format!("format = {}\n", quoted(format))));
    if let Some(field) = &survey.peer {
        if has_peer {
            text += &format!("fields.{PEER} = {}  # nginx's $remote_addr\n", quoted(field));
        }
        let servers = router.config.servers.iter();
        let proxies = servers.flat_map(|it| it.block.settings.real_ip.ranges()).flatten().unique();
        let proxies = Vec::from_iter(proxies.map(|range| quoted(&range.to_string())));
        if !proxies.is_empty() {
            text += &format!("trusted_proxies = {}\n", list(proxies));
        }
    }
    text
}

struct TomlWriter<'a> {
    router: &'a Router<'a>,
    names: HashMap<LabelId, String>,
}

impl<'a> TomlWriter<'a> {
    /// Gives each of the `needed` labels a name. A derived label's name must differ from every
    /// field of the log and from every named group of a regular expression.
    fn new(router: &'a Router<'a>, needed: &BTreeSet<LabelId>, matched: &[LabelId]) -> Self {
        let mut taken = HashSet::from_iter(RESERVED.split_whitespace().map(String::from));
        taken.extend(router.log.survey.labels.iter().map(|name| name.to_lowercase()));
        for label in needed.iter().map(|&it| router.labels.get(it)) {
            match &label.source {
                LabelKind::Rules { rules, .. } => {
                    let tests = rules.iter().flat_map(|it| &it.tests);
                    let groups = tests.flat_map(Condition::expressions).flat_map(|it| it.names());
                    taken.extend(groups.map(|(name, _)| name.to_lowercase()));
                }
                LabelKind::Log => taken.extend([label.name.to_lowercase()]),
                _ => {}
            }
        }
        // Duplicate names are numbered. Labels that layers match on go first, to get the plain
        // name.
        let names = matched.iter().chain(needed).unique().map(|&id| match router.labels.get(id) {
            label if matches!(label.source, LabelKind::Log) => (id, label.name.clone()),
            label => (id, unique_name(&label.name, '_', &mut taken)),
        });
        Self { router, names: names.collect() }
    }

    fn label(&self, label: LabelId, note: Option<&str>) -> String {
        let heading = format!("[label.{}]\n", self.names[&label]);
        let note = note.map(|note| format!("note = {}\n", quoted(note))).unwrap_or_default();
        match &self.router.labels.get(label).source {
            LabelKind::Log | LabelKind::Unknown(_) => String::new(),
            LabelKind::Network(address, (v4, v6)) => {
                let value = self.value(&Term::from(*address));
                format!("\n{heading}ip_prefix = [{v4}, {v6}]\nrules = [{{ value = {value} }}]\n")
            }
            LabelKind::Rules { rules, comment: origin } => {
                let origin = origin.as_deref().map(comment).unwrap_or_default();
                let rules = String::from_iter(rules.iter().map(|rule| self.rule(rule)));
                format!("\n{origin}{heading}{note}rules = [\n{rules}]\n")
            }
        }
    }

    fn rule(&self, rule: &Rule) -> String {
        let value = format!("value = {}", self.value(&rule.value));
        let keys = rule.tests.iter().map(|it| self.condition(it)).chain([value]).join(", ");
        match &rule.comment {
            Some(origin) => format!("  {{ {keys} }},  {}", comment(origin)),
            None => format!("  {{ {keys} }},\n"),
        }
    }

    fn condition(&self, condition: &Condition) -> String {
        let name = &self.names[&condition.label];
        let filters = condition.patterns.iter().map(|pattern| quoted(&pattern.to_filter(name)));
        let table = if condition.is_negated { "except" } else { "match" };
        let is_bare = name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        let key = if is_bare { name.clone() } else { quoted(name) };
        format!("{table}.{key} = {}", list(filters.collect()))
    }

    fn value(&self, value: &Term) -> String {
        quoted(&String::from_iter(value.parts().iter().map(|part| match part {
            Fragment::Text(text) => text.replace('{', "{{").replace('}', "}}"),
            Fragment::Label(label) => format!("{{{}}}", self.names[label]),
            Fragment::Group(.., group) => format!("{{{group}}}"),
        })))
    }

    fn layer(&self, Planned { layer, key, condition }: &Planned) -> String {
        let (limit, zone) = (&layer.limit, &self.router.config.zones[layer.limit.zone]);
        let mut text = format!("\n{}", comment(&zone.citation));
        text.extend(layer.citations.iter().take(MAX_CITED).map(|it| comment(it)));
        if layer.citations.len() > MAX_CITED {
            text += &comment(&format!("and {} more like it", layer.citations.len() - MAX_CITED));
        }
        let mut lines = vec![format!("[layer.{}]", layer.name)];
        if let Some(rate) = &zone.rate {
            lines.push(format!("type = \"nginx\"\nlimit = \"{rate}\""));
            lines.extend((limit.size > 0).then(|| format!("burst = {}", limit.size)));
            match limit.undelayed {
                0 => {}
                all if all == limit.size => lines.push("nodelay = true".to_owned()),
                some => lines.push(format!("delay = {some}")),
            }
        } else {
            lines.push(format!("type = \"concurrency\"\nlimit = {}", limit.size));
        }
        lines.push(format!("zone = {}", quoted(&self.router.layers.zone_names[limit.zone])));
        lines.push(format!("key = {}", quoted(key.map_or("global", |key| &self.names[&key]))));
        lines.extend(condition.iter().map(|condition| self.condition(condition)));
        lines.push(format!("status = {}", layer.status));
        lines.extend(layer.is_dry_run.then(|| "shadow = true".to_owned()));
        text + &lines.join("\n") + "\n"
    }
}

/// `text` as one line of comment.
fn comment(text: &str) -> String {
    let line = printable(&text.split_whitespace().join(" "));
    let end = line.char_indices().nth(MAX_COMMENT).map_or(line.len(), |(at, _)| at);
    format!("# {}{}\n", &line[..end], if end < line.len() { "..." } else { "" })
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

/// A list of `items`, or the only one alone.
fn list(mut items: Vec<String>) -> String {
    if items.len() == 1 { items.remove(0) } else { format!("[{}]", items.join(", ")) }
}
