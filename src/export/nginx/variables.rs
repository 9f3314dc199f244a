//! Which of nginx's variables holds each label.

use std::net::IpAddr;
use std::str::FromStr;

use super::map_key::map_key;
use crate::export::{RateLayer, key_parts};
use rlsim_base::error::{Error, Result};
use rlsim_base::label::Symbol;
use rlsim_base::settings::{ConfigTable, Node};
use rlsim_model::traffic::{Class, Replay};
use rlsim_scenario::{Condition, KeyRule, Label, Plan, Selector};

/// The variable that the user names for a label, written `LABEL=$VARIABLE`.
#[derive(Clone, Debug)]
pub struct Variable {
    label: String,
    variable: String,
}

impl FromStr for Variable {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (label, name) = text.rsplit_once('=').unwrap_or_default();
        let name = name.strip_prefix('$').unwrap_or(name);
        if !is_name(name) {
            return Err("expected a label and one variable, in single quotes so that the shell \
                        leaves it: 'user=$http_x_api_key'");
        }
        Ok(Self { label: label.to_owned(), variable: format!("${name}") })
    }
}

fn is_name(text: &str) -> bool {
    let is_word = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
    is_word && text.starts_with(|c: char| c.is_ascii_alphabetic()) && text.len() <= 200
}

/// Where nginx finds a label.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LabelOrigin {
    /// The client's address.
    Address,
    /// The name in a header of Basic authentication.
    BasicUser,
    /// The path that the client asked for, decoded and normalized.
    Path,
    /// The first word of the request line.
    Method,
    /// The argument of this name in the query that the client sent.
    Argument(String),
    /// The method and the path.
    Endpoint,
    /// A variable, with its `$`.
    Variable(String),
}

impl LabelOrigin {
    /// A warning for whoever deploys a file that reads this variable.
    pub fn note(&self) -> Option<&'static str> {
        match self {
            Self::Address => Some(
                "Behind a proxy or load balancer, all clients share its address until you restore \
                 theirs: set_real_ip_from RANGE_OF_YOUR_PROXIES; real_ip_header X-Forwarded-For; \
                 real_ip_recursive on;",
            ),
            Self::BasicUser => Some(
                "$remote_user is the name in Basic authentication, before any password is \
                 checked, and is absent under any other scheme. To read the user elsewhere, \
                 export with --var 'user=$VARIABLE'.",
            ),
            _ => None,
        }
    }
}

/// The sources of one setup's labels.
#[derive(Debug)]
pub struct Variables<'a> {
    pub plan: &'a Plan,
    given: &'a [Variable],
}

impl<'a> Variables<'a> {
    /// Refuses a variable for a label that the setup does not use.
    pub fn new(plan: &'a Plan, given: &'a [Variable]) -> Result<Self> {
        let mut known: Vec<_> = plan.labels.iter().map(String::as_str).chain(["client"]).collect();
        known.extend(plan.label("endpoint").map(|_| ["method", "path"]).into_iter().flatten());
        let Some(Variable { label, .. }) = given.iter().find(|it| !known.contains(&&*it.label))
        else {
            return Ok(Self { plan, given });
        };
        Err(Error::new(format!("--var names `{label}`, which no layer uses")).suggest(label, known))
    }

    /// Where the label called `name` comes from, if that is known.
    pub fn source(&self, name: &str) -> Option<LabelOrigin> {
        let variable = |name: &str| Some(LabelOrigin::Variable(name.to_owned()));
        if let Some(given) = self.given.iter().rfind(|given| given.label == name) {
            return variable(&given.variable);
        }
        let is_nginx_name = ["http_", "cookie_"].iter().any(|it| name.starts_with(it));
        match name {
            "ip" => Some(LabelOrigin::Address),
            "client" => self.clients_are_addresses().then_some(LabelOrigin::Address),
            "user" => self.users_are_basic().then_some(LabelOrigin::BasicUser),
            "path" => Some(LabelOrigin::Path),
            "endpoint" => Some(LabelOrigin::Endpoint),
            "method" => Some(LabelOrigin::Method),
            "request_uri" => variable("$request_uri"),
            "host" => variable("$host"),
            "agent" => variable("$http_user_agent"),
            "referer" | "cookie" => variable(&format!("$http_{name}")),
            _ if !is_name(name) => None,
            _ if is_nginx_name => variable(&format!("${name}")),
            _ => Some(LabelOrigin::Argument(name.strip_prefix("arg_")?.to_owned())),
        }
    }

    /// Whether the label called `name` holds the path that the file's own maps normalize.
    pub fn is_normalized(&self, name: &str) -> bool {
        match self.source(name) {
            Some(LabelOrigin::Endpoint) => self.is_normalized("path"),
            source => source == Some(LabelOrigin::Path),
        }
    }

    /// Whether each client is one address. That is false behind a NAT, in a botnet, and in a log
    /// that names its clients by something else, such as an API key.
    fn clients_are_addresses(&self) -> bool {
        !self.plan.classes.iter().any(|class| {
            let sets_ip = |table| self.setting(class, table, "ip").is_some();
            let logs_others = class.replay().is_some_and(|Replay { log, .. }| {
                let has = |label: &str| log.available.iter().any(|name| name == label);
                let named = log.clients.iter().filter(|&&name| name != Symbol::ABSENT);
                let is_address = |&name| self.plan.symbols.text(name).parse::<IpAddr>().is_ok();
                let others = named.filter(|name| !is_address(name)).count();
                has("ip") && has("client") || 2 * others > log.clients.len()
            });
            sets_ip("client") || sets_ip("request") || logs_others
        })
    }

    /// Whether no log takes `user` from a field other than the name in Basic authentication.
    fn users_are_basic(&self) -> bool {
        let mut fields = self.plan.classes.iter().flat_map(|it| self.setting(it, "fields", "user"));
        fields.all(|field| {
            field.text("a field").is_ok_and(|it| ["user", "remote_user"].contains(&it))
        })
    }

    /// What `class` sets for `label` in its `table`.
    fn setting(&self, class: &Class, table: &str, label: &str) -> Option<&'a Node> {
        let inside = |table: &'a ConfigTable, key| table.get(key)?.table().ok();
        let path = ["traffic", &class.name, table];
        path.into_iter().try_fold(&self.plan.settings, inside)?.get(label)
    }

    pub fn name(&self, label: Label) -> &'a str {
        &self.plan.labels[label.0]
    }

    /// Refuses a label without a variable, a filter that nginx would misread, and an `ip_prefix`
    /// that it cannot apply.
    pub fn check(&self, limit: RateLayer<'_>) -> Result<()> {
        let selector = &limit.layer.selector;
        let in_key =
            key_parts(&selector.key, self.plan).concat().into_iter().map(|name| ("key", name));
        let matches = selector.matches.iter().map(|it| ("match", it));
        let mut filters = matches.chain(selector.except.iter().map(|it| ("except", it)));
        let mut uses = in_key.chain(filters.clone().map(|(key, it)| (key, self.name(it.label))));
        if let Some((key, name)) = uses.find(|(_, name)| self.source(name).is_none()) {
            let reason = match name {
                "client" => "nginx tells clients apart by address, and the traffic does not".into(),
                "user" => "the log's `user` is not the name in Basic authentication".into(),
                _ => format!("nginx has no variable for the label `{name}`"),
            };
            let help = format!("name its variable, such as --var '{name}=$http_x_api_key'");
            return limit.refuse(key, reason).map_err(|error| error.help(help));
        }
        if let Some((key, reason)) = filters.find_map(|(key, it)| Some((key, unsupported(it)?))) {
            return limit.refuse(key, reason);
        }
        match selector.ip_prefix {
            Some((v4, v6)) if v4 % 8 + v6 % 8 > 0 => {
                limit.refuse("ip_prefix", "nginx can cut an address only at a whole byte")
            }
            Some(_) if !self.can_cut(&selector.key) => {
                limit.refuse("ip_prefix", "nginx can cut only the address of the connection")
            }
            _ => Ok(()),
        }
    }

    /// Whether the address in `key` is that of the connection, the only one that nginx can cut.
    fn can_cut(&self, key: &KeyRule) -> bool {
        let mut addresses = key_parts(key, self.plan).concat();
        addresses.retain(|name| ["ip", "client"].contains(name));
        let is_given = |name: &&str| self.given.iter().any(|given| given.label == *name);
        *key == KeyRule::Global || !addresses.is_empty() && !addresses.iter().any(is_given)
    }

    /// `selector` without what [`Variables::check`] refuses. A key with no label becomes `client`.
    pub fn nearest(&self, selector: &Selector) -> Selector {
        let is_known = |label: &Label| self.source(self.name(*label)).is_some();
        let mut selector = selector.clone();
        if let KeyRule::Labels(parts) = &mut selector.key {
            parts.iter_mut().for_each(|part| part.retain(is_known));
            parts.retain(|part| !part.is_empty());
            if parts.is_empty() {
                selector.key = KeyRule::Client;
            }
        }
        let is_exact = |it: &Condition| is_known(&it.label) && unsupported(it).is_none();
        selector.matches.retain(is_exact);
        if !selector.except.iter().all(is_exact) {
            selector.except.clear();
        }
        let to_bytes = |(v4, v6): (u8, u8)| ((v4 + 4) / 8 * 8, (v6 + 4) / 8 * 8);
        selector.ip_prefix =
            selector.ip_prefix.filter(|_| self.can_cut(&selector.key)).map(to_bytes);
        selector
    }
}

/// Why nginx cannot test one of the filters of `condition`.
fn unsupported(condition: &Condition) -> Option<String> {
    condition.patterns.iter().find_map(|filter| map_key(filter).err())
}
