//! Writes the variables that give a zone its key. nginx does not limit a request with an empty key.

use std::collections::BTreeSet;

use ipnet::IpNet;
use itertools::Itertools;

use super::blocks::{Blocks, word};
use super::map_key::{NO_ADDRESS, map_key};
use super::variables::{LabelOrigin, Variables};
use crate::export::key_parts;
use rlsim_base::label::FilterKind;
use rlsim_scenario::{Condition, Selector};

/// The empty key.
const SKIP: &str = "";
/// Joins the parts of a key. No part can contain it: a header has no line break, a user's name no
/// colon, and a path no double slash.
const SEPARATOR: &str = r"\n://";
/// Defines `$rl_path`. No name in it has the form of one that `KeyWriter` makes.
pub const PATH_MAPS: &str = include_str!("path.conf");

/// The keys of the map that cuts an IPv4 and an IPv6 address to a prefix.
pub fn network_patterns((v4, v6): (u8, u8)) -> [String; 2] {
    let (v4, v6, host) = (v4 / 8, v6 / 8, 4 - v4 / 8);
    let v4 = format!(r"~(?s)^(?:\x00{{10}}\xff\xff)?(?<rl_value>.{{{v4}}}).{{{host}}}\z");
    let v6 = format!("~(?s)^(?<rl_value>.{{{v6}}})");
    [v4, v6]
}

/// Whether a condition is part of `match` or of `except`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum FilterSide {
    Match,
    Except,
}

/// What a label is read for. This decides what replaces a path that is too long to normalize.
#[derive(Clone, Copy, Debug)]
enum Purpose {
    /// The path is replaced by the empty value.
    Filter,
    /// The path is replaced by `$uri`, because an empty key would not be limited.
    Key,
}

/// Writes the keys of one file.
#[derive(Debug)]
pub struct KeyWriter<'a> {
    variables: &'a Variables<'a>,
    pub blocks: Blocks,
    /// The origins of the labels that have been used so far.
    sources: BTreeSet<LabelOrigin>,
}

impl<'a> KeyWriter<'a> {
    pub fn new(variables: &'a Variables<'a>) -> Self {
        Self { variables, blocks: Blocks::default(), sources: BTreeSet::new() }
    }

    /// What whoever deploys the file must know about the variables in it.
    pub fn notes(&self) -> impl Iterator<Item = &'static str> {
        let captures = (self.blocks.has_expressions || self.path_maps().is_some()).then_some(
            "A map with patterns clears a location's captures $1 to $9: use named ones there.",
        );
        self.sources.iter().filter_map(LabelOrigin::note).chain(captures)
    }

    /// The maps that normalize the path, if a key has needed them.
    pub fn path_maps(&self) -> Option<&'static str> {
        self.sources.contains(&LabelOrigin::Path).then_some(PATH_MAPS)
    }

    /// The key of the zone called `zone`, for a `selector` that [`Variables::check`] accepts.
    pub fn key(&mut self, zone: &str, selector: &Selector) -> String {
        let parts = key_parts(&selector.key, self.variables.plan);
        let parts = parts.iter().map(|labels| self.part(zone, labels, selector)).collect_vec();
        let mut key = match &parts[..] {
            [] => "global".to_owned(),
            [only] => only.clone(),
            all => all.iter().fold(all.join(SEPARATOR), |key, part| {
                self.blocks.map(&format!("{zone} key"), part, &[("", SKIP)], &key)
            }),
        };
        if !selector.except.is_empty() {
            key = selector.except.iter().fold(SKIP.to_owned(), |fitting, condition| {
                self.choice(zone, FilterSide::Except, condition, &fitting, &key)
            });
        }
        for condition in &selector.matches {
            key = self.choice(zone, FilterSide::Match, condition, &key, SKIP);
        }
        word(&key)
    }

    /// The first of `labels` that is present. If there are several, the value is tagged with its
    /// position, so that a user who is named like an address does not share that address's key.
    fn part(&mut self, zone: &str, labels: &[&str], selector: &Selector) -> String {
        let is_whole_key = key_parts(&selector.key, self.variables.plan).concat().len() == 1;
        let value = |label: &&str| {
            let text = self.value(label, Purpose::Key);
            match (self.variables.source(label), selector.ip_prefix) {
                (Some(LabelOrigin::Address), Some(prefix)) => self.network(zone, prefix),
                (Some(LabelOrigin::Address), None) if is_whole_key => "$binary_remote_addr".into(),
                _ => text,
            }
        };
        let values = labels.iter().map(value).collect_vec();
        if let [only] = &values[..] {
            return only.clone();
        }
        values.iter().enumerate().rfold(SKIP.to_owned(), |otherwise, (index, value)| {
            let tagged = format!("{}:{value}", index + 1);
            self.blocks.map(&format!("{zone} key"), value, &[("", &otherwise)], &tagged)
        })
    }

    /// The leading bytes of the address, after its family. IPv4 may come inside IPv6.
    fn network(&mut self, zone: &str, prefix: (u8, u8)) -> String {
        let [v4, v6] = network_patterns(prefix);
        let entries = [(&*v4, "4$rl_value"), (&*v6, "6$rl_value")];
        self.blocks.map(&format!("{zone} network"), "$binary_remote_addr", &entries, SKIP)
    }

    /// A variable that holds `fitting` if `condition` holds, and else `other`. Where nginx cannot
    /// tell, because a path is too long to normalize or PCRE gives up, the request is limited.
    fn choice(
        &mut self,
        zone: &str,
        role: FilterSide,
        condition: &Condition,
        fitting: &str,
        other: &str,
    ) -> String {
        let (name, label) = (format!("{zone} {role:?}"), self.variables.name(condition.label));
        let value = self.value(label, Purpose::Filter);
        let keys = condition.patterns.iter().filter_map(|it| map_key(it).ok()?).collect_vec();
        let mut entries = keys.iter().map(|key| (&**key, fitting)).collect_vec();
        let (mut ranges, mut fits_absent, mut may_give_up) = (Vec::new(), false, false);
        for filter in &condition.patterns {
            match filter.kind() {
                FilterKind::Glob(_) => fits_absent |= filter.text().is_empty(),
                FilterKind::Range(range) => ranges.push(*range),
                FilterKind::Regex(_) => may_give_up = true,
            }
        }
        let mut otherwise = other.to_owned();
        if !ranges.is_empty() {
            let is_inside = self.is_inside(zone, label, &value, &ranges);
            otherwise = self.blocks.map(&name, &is_inside, &[("1", fitting)], other);
        }
        let limiting = if role == FilterSide::Match { fitting } else { other };
        let mut default = &*otherwise;
        // When PCRE gives up, nginx skips the remaining entries and takes the default.
        if may_give_up && default != limiting {
            entries.push(("~^", default));
            default = limiting;
        }
        let when_empty = match fits_absent {
            _ if self.variables.is_normalized(label) => limiting,
            true => fitting,
            false => &otherwise,
        };
        if when_empty != default {
            entries.push(("", when_empty));
        }
        match entries.into_iter().unique_by(|(entry, _)| *entry).collect_vec() {
            entries if entries.is_empty() => otherwise.clone(),
            entries => self.blocks.map(&name, &value, &entries, default),
        }
    }

    /// A variable that holds 1 if `value`, the text of `label`, is an address in `ranges`.
    fn is_inside(&mut self, zone: &str, label: &str, value: &str, ranges: &[IpNet]) -> String {
        // `geo` would also take `010.0.0.1` and `10...` for addresses.
        const ADDRESS: &str = r"~^(?:(?:0|[1-9]\d*)(?:\.(?!\z)|\z)){4}\z|:";
        let source = (self.variables.source(label) != Some(LabelOrigin::Address))
            .then(|| self.blocks.map(&format!("{zone} address"), value, &[(ADDRESS, value)], ""));
        let excluded =
            ranges.iter().any(|it| it.contains(&NO_ADDRESS)).then_some((NO_ADDRESS, "0"));
        let entries = excluded.into_iter().chain(ranges.iter().map(|range| (*range, "1")));
        let entries = entries.unique_by(|(range, _)| *range);
        let entries = entries.map(|(range, value)| (range.to_string(), value)).collect_vec();
        let directive = source.map_or("geo".to_owned(), |it| format!("geo {it}"));
        self.blocks.block(&format!("{zone} range"), directive, &entries)
    }

    /// The text of the label called `name`, as the client sent it. A rewrite changes `$uri` and
    /// `$arg_*`, and `error_page` changes `$request_method`, so these come from the request line.
    fn value(&mut self, name: &str, purpose: Purpose) -> String {
        let source = self.variables.source(name).expect("the labels were checked");
        self.sources.insert(source.clone());
        let mut capture = |source: &str, pattern: &str| {
            self.blocks.map(name, source, &[(pattern, "$rl_value")], "")
        };
        match (source, purpose) {
            (LabelOrigin::Address, _) => "$remote_addr".to_owned(),
            (LabelOrigin::BasicUser, _) => "$remote_user".to_owned(),
            (LabelOrigin::Variable(variable), _) => variable,
            (LabelOrigin::Method, _) => capture("$request", "~^(?<rl_value>[^ ]+)"),
            (LabelOrigin::Argument(argument), _) => capture(
                "$request_uri",
                &format!(r"~*^[^?#]*\?(?:[^#]*?&)??{argument}=(?<rl_value>[^&#]*)"),
            ),
            (LabelOrigin::Path, Purpose::Filter) => "$rl_path".to_owned(),
            (LabelOrigin::Path, Purpose::Key) => {
                self.blocks.map("path key", "$rl_path", &[("", "$uri")], "$rl_path")
            }
            (LabelOrigin::Endpoint, _) => {
                let (method, path) = (self.value("method", purpose), self.value("path", purpose));
                self.blocks.map(name, &path, &[("", "")], &format!("{method} {path}"))
            }
        }
    }
}
