//! Which attempts a layer or a signal applies to, and the key that it counts them by.

use crate::label::used::{Label, UsedLabels};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::Filter;
use rlsim_base::settings::{ConfigTable, Count, Located, Named, OneOrMany, Settings};

/// A table such as `match`, which has one or more filters for each label.
pub(crate) type FilterKeys = Named<OneOrMany<Located<String>>>;

settings! {
    pub(crate) struct SelectorKeys {
        /// What requests are counted by: "client", "global" (one count for all), a label such as
        /// "ip", or a list of labels. "user|ip" means the user if there is one, and otherwise the
        /// address. A request that lacks the label is not limited.
        key: Option<Located<OneOrMany<Located<String>>>>,
        /// Count whole networks instead of single addresses: the prefix lengths for IPv4 and IPv6,
        /// such as [24, 64].
        ip_prefix: Option<(Count<0, 32>, Count<0, 128>)>,
        /// Apply only to requests that match all of these labels, such as match.path = "/api/*". A
        /// value is text with `*`, a range like "10.0.0.0/8", a regular expression after `~`, ""
        /// for a missing label, or a list of alternatives.
        r#match: FilterKeys,
        /// Do not apply to requests that match all of these labels. It is written like `match`.
        except: FilterKeys,
    }
}

/// A test of one label, whose value must match at least one of the patterns.
#[derive(Clone, Debug)]
pub struct Condition {
    pub label: Label,
    pub patterns: Vec<Located<Filter>>,
}

impl Condition {
    pub fn fits(&self, value: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(value))
    }

    /// Reads a table like `match`.
    pub(crate) fn read_all(
        Named(written): &FilterKeys,
        labels: &mut UsedLabels,
    ) -> Result<Vec<Self>> {
        let condition = |(name, OneOrMany(texts)): &(Located<String>, OneOrMany<_>)| {
            let filter = |text: &Located<String>| {
                let value = Filter::for_label(name, text).map_err(|error| error.at(&text.span))?;
                Ok(Located { value, span: text.span.clone() })
            };
            let patterns = texts.iter().map(filter).collect::<Result<_>>()?;
            Ok(Self { label: labels.add(name, &name.span), patterns })
        };
        written.iter().map(condition).collect()
    }
}

/// How the key of an attempt is made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyRule {
    /// All attempts share one key.
    Global,
    /// Each client is a key.
    Client,
    /// A key of several parts. Each part is the first of its labels that the attempt has.
    Labels(Vec<Vec<Label>>),
}

/// The attempts that a layer or a signal applies to, and how their keys are made.
#[derive(Clone, Debug)]
pub struct Selector {
    pub key: KeyRule,
    /// The prefix lengths that group IPv4 and IPv6 addresses in the key.
    pub ip_prefix: Option<(u8, u8)>,
    /// An attempt must meet all of these conditions.
    pub matches: Vec<Condition>,
    /// An attempt that meets all of these is left out. An empty list leaves out none.
    pub except: Vec<Condition>,
}

impl Selector {
    /// Selects every attempt.
    pub(crate) fn all(key: KeyRule) -> Self {
        Self { key, ip_prefix: None, matches: Vec::new(), except: Vec::new() }
    }

    /// Reads the [`SelectorKeys`]. Without a `key`, the key and its prefix come from `default`.
    pub(crate) fn read(
        table: &ConfigTable,
        default: &Self,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let keys = SelectorKeys::pick(table)?;
        let mut key = match &keys.key {
            Some(parts) => read_key(parts, labels)?,
            None => default.key.clone(),
        };
        let inherited = default.ip_prefix.filter(|_| keys.key.is_none());
        let ip_prefix = keys.ip_prefix.map(|(v4, v6)| (v4.0 as u8, v6.0 as u8)).or(inherited);
        if ip_prefix.is_some() && key == KeyRule::Client {
            // In a log, a client's name is its address, so the prefix applies to that name.
            key = KeyRule::Labels(vec![vec![labels.add("client", &SourceSpan::unwritten())]]);
        }
        Ok(Self {
            key,
            ip_prefix,
            matches: Condition::read_all(&keys.r#match, labels)?,
            except: Condition::read_all(&keys.except, labels)?,
        })
    }

    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.matches.iter().chain(&self.except)
    }

    /// Whether the key or a condition reads `label`.
    pub fn uses(&self, label: Label) -> bool {
        matches!(&self.key, KeyRule::Labels(parts) if parts.iter().any(|part| part.contains(&label)))
            || self.conditions().any(|condition| condition.label == label)
    }
}

fn read_key(
    written: &Located<OneOrMany<Located<String>>>,
    labels: &mut UsedLabels,
) -> Result<KeyRule> {
    match &written.0[..] {
        [] => Err(written.error("a key needs at least one label")),
        [only] if only.value == "global" => Ok(KeyRule::Global),
        [only] if only.value == "client" => Ok(KeyRule::Client),
        parts => {
            let choices = |part: &Located<String>| {
                part.split('|').map(|name| labels.add(name.trim(), &part.span)).collect()
            };
            Ok(KeyRule::Labels(parts.iter().map(choices).collect()))
        }
    }
}
