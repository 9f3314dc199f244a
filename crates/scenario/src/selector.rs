//! Which attempts a layer or a signal applies to, and what it counts them by.

use std::collections::HashMap;

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::{Amount, Filter};
use rlsim_base::settings::{Count, Located, Named, OneOrMany};

/// A label that a setup uses, by its position in each attempt's row of labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub usize);

/// The labels and the amounts that a setup uses, each with the span that first asked for it.
/// Only these are drawn or parsed.
#[derive(Clone, Debug, Default)]
pub(crate) struct Labels(
    pub Vec<Located<String>>,
    pub Vec<Located<String>>,
    HashMap<String, usize>,
);

impl Labels {
    pub fn find(&self, name: &str) -> Option<Label> {
        self.0.iter().position(|known| known.value == name).map(Label)
    }

    pub fn label(&mut self, name: &str, span: &SourceSpan) -> Label {
        *self.2.entry(name.to_owned()).or_default() += 1;
        self.find(name).unwrap_or_else(|| {
            self.0.push(Located { value: name.to_owned(), span: span.clone() });
            Label(self.0.len() - 1)
        })
    }

    /// How many settings have asked for `label`.
    pub fn uses(&self, label: Label) -> usize {
        self.2[&self.0[label.0].value]
    }

    pub fn amount(&mut self, name: &str, span: &SourceSpan) -> Amount {
        Amount::new(self.1.iter().position(|known| known.value == name).unwrap_or_else(|| {
            self.1.push(Located { value: name.to_owned(), span: span.clone() });
            self.1.len() - 1
        }))
    }
}

settings! {
    pub(crate) struct SelectorKeys {
        /// What is counted by: "client", "global", a label, "user|ip" or "user|global" for the
        /// first that is present, or a list of labels. An attempt that lacks the label passes by.
        key: Option<Located<OneOrMany<Located<String>>>>,
        /// The prefix lengths that group IPv4 and IPv6 addresses, such as [24, 64].
        ip_prefix: Option<(Count<0, 32>, Count<0, 128>)>,
        /// Labels that must all fit. A value is text with `*`, a range like "10.0.0.0/8", a regular
        /// expression after `~`, or "" for a label that is absent. A list fits if any value does.
        r#match: Named<OneOrMany<Located<String>>>,
        /// Attempts that fit all of these labels pass by.
        except: Named<OneOrMany<Located<String>>>,
    }
}

/// A label and the patterns of which it must fit one.
#[derive(Clone, Debug)]
pub struct Condition {
    /// The label.
    pub label: Label,
    /// The patterns.
    pub patterns: Vec<Located<Filter>>,
}

impl Condition {
    /// Whether this `value` of its label meets it.
    pub fn fits(&self, value: &str) -> bool {
        self.patterns.iter().any(|pattern| pattern.matches(value))
    }
}

impl Condition {
    /// Reads a table like `match`.
    pub(crate) fn read_all(
        Named(written): &Named<OneOrMany<Located<String>>>,
        labels: &mut Labels,
    ) -> Result<Vec<Self>> {
        let condition = |(name, OneOrMany(texts)): &(Located<String>, OneOrMany<_>)| {
            let filter = |text: &Located<String>| {
                let value = Filter::for_label(name, text).map_err(|error| error.at(&text.span))?;
                Ok(Located { value, span: text.span.clone() })
            };
            let patterns = texts.iter().map(filter).collect::<Result<_>>()?;
            Ok(Self { label: labels.label(name, &name.span), patterns })
        };
        written.iter().map(condition).collect()
    }
}

/// What attempts are counted by.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum KeyRule {
    /// All count together.
    Global,
    /// Each client counts alone.
    Client,
    /// These parts together, where each part is the first of its labels that is present.
    Labels(Vec<Vec<Label>>),
}

/// The attempts that something applies to, and their key.
#[derive(Clone, Debug)]
pub struct Selector {
    /// What they are counted by.
    pub key: KeyRule,
    /// The prefix lengths that group IPv4 and IPv6 addresses in the key.
    pub ip_prefix: Option<(u8, u8)>,
    /// An attempt must meet all of these.
    pub matches: Vec<Condition>,
    /// It must not meet all of these, unless there are none.
    pub except: Vec<Condition>,
}

impl Selector {
    /// Every attempt, by `key`.
    pub(crate) fn all(key: KeyRule) -> Self {
        Self { key, ip_prefix: None, matches: Vec::new(), except: Vec::new() }
    }

    /// Reads `keys`; without a key of their own, they count as `default` does.
    pub(crate) fn read(keys: &SelectorKeys, default: &Self, labels: &mut Labels) -> Result<Self> {
        let mut key = match &keys.key {
            Some(parts) => read_key(parts, labels)?,
            None => default.key.clone(),
        };
        let inherited = default.ip_prefix.filter(|_| keys.key.is_none());
        let ip_prefix = keys.ip_prefix.map(|(v4, v6)| (v4.0 as u8, v6.0 as u8)).or(inherited);
        if ip_prefix.is_some() && key == KeyRule::Client {
            // A logged client is named by its address, so its name is what gets grouped.
            key = KeyRule::Labels(vec![vec![labels.label("client", &SourceSpan::of("", ""))]]);
        }
        Ok(Self {
            key,
            ip_prefix,
            matches: Condition::read_all(&keys.r#match, labels)?,
            except: Condition::read_all(&keys.except, labels)?,
        })
    }

    /// Its conditions of either kind.
    pub fn conditions(&self) -> impl Iterator<Item = &Condition> {
        self.matches.iter().chain(&self.except)
    }

    /// Whether it looks at `label`.
    pub fn uses(&self, label: Label) -> bool {
        matches!(&self.key, KeyRule::Labels(parts) if parts.iter().any(|part| part.contains(&label)))
            || self.conditions().any(|condition| condition.label == label)
    }
}

fn read_key(written: &Located<OneOrMany<Located<String>>>, labels: &mut Labels) -> Result<KeyRule> {
    match &written.0[..] {
        [] => Err(written.span.error("a key needs at least one label")),
        [only] if only.value == "global" => Ok(KeyRule::Global),
        [only] if only.value == "client" => Ok(KeyRule::Client),
        parts => {
            let choices = |part: &Located<String>| {
                part.split('|').map(|name| labels.label(name.trim(), &part.span)).collect()
            };
            Ok(KeyRule::Labels(parts.iter().map(choices).collect()))
        }
    }
}
