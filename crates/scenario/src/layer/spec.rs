//! Writes a layer as a SPEC: the one line that `--layer` reads back as the same layer.

use std::fmt::{self, Display};

use itertools::Itertools;

use crate::label::used::Label;
use crate::layer::Layer;
use crate::selector::{Condition, KeyRule, Selector};
use rlsim_base::settings::{Entry, Node, Scalar, Value};

/// A layer's type and keys on one line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spec {
    /// The type, then each `KEY=VALUE` once.
    words: Vec<String>,
}

impl Spec {
    /// A type, or a list of types with commas between them, without keys.
    pub fn new(kind: impl Display) -> Self {
        Self { words: vec![kind.to_string()] }
    }

    /// `layer` with every key that was written for it.
    pub fn of(layer: &Layer) -> Self {
        Self::new(layer.written().kind).with_written(layer, &[])
    }

    /// The type of `layer` with those keys of the type that were written, in their standard
    /// spelling.
    pub fn of_rule(layer: &Layer) -> Self {
        let values = layer.resolved().into_iter();
        Self::new(layer.kind).with_all(values.filter(|(key, _)| layer.table.has(key)))
    }

    /// Adds a `value` that needs no quotes, unless the same pair is there already.
    pub fn with(mut self, key: &str, value: impl Display) -> Self {
        let pair = format!("{key}={value}");
        if !self.words.contains(&pair) {
            self.words.push(pair);
        }
        self
    }

    pub fn with_if(self, wanted: bool, key: &str, value: impl Display) -> Self {
        if wanted { self.with(key, value) } else { self }
    }

    pub fn with_all(self, values: impl IntoIterator<Item = (&'static str, Scalar)>) -> Self {
        values.into_iter().fold(self, |spec, (key, value)| spec.with(key, value))
    }

    /// Adds the keys that were written for `layer`, except those that are `left_out`.
    pub fn with_written(self, layer: &Layer, left_out: &[&str]) -> Self {
        let is_kept = |entry: &&Entry| entry.key != "type" && !left_out.contains(&&*entry.key);
        let entries = layer.written().table.entries.iter().filter(is_kept);
        entries.fold(self, |spec, entry| spec.with_entry("", entry))
    }

    fn with_entry(self, prefix: &str, Entry { key, node, .. }: &Entry) -> Self {
        let path = format!("{prefix}{}", key_text(key));
        match &node.value {
            Value::Table(table) if !table.entries.is_empty() => {
                table.entries.iter().fold(self, |spec, it| spec.with_entry(&format!("{path}."), it))
            }
            Value::List(items) if items.len() > 1 => {
                self.with(&path, items.iter().map(flag_value).join(","))
            }
            _ => self.with(&path, flag_value(node)),
        }
    }

    /// Adds the keys that give `selector`. `labels` are the names of the plan's labels.
    pub fn with_selector(mut self, selector: &Selector, labels: &[String]) -> Self {
        match &selector.key {
            KeyRule::Client => {}
            KeyRule::Global => self = self.with("key", "global"),
            KeyRule::Labels(parts) => {
                let part = |choices: &Vec<Label>| choices.iter().map(|it| &labels[it.0]).join("|");
                self = self.with("key", list(parts.iter().map(part)));
            }
        }
        if let Some((v4, v6)) = selector.ip_prefix {
            self = self.with("ip_prefix", format_args!("{v4},{v6}"));
        }
        for (table, conditions) in [("match", &selector.matches), ("except", &selector.except)] {
            for Condition { label, patterns } in conditions {
                let key = format!("{table}.{}", key_text(&labels[label.0]));
                self = self.with(&key, list(patterns.iter().map(|it| it.text().to_owned())));
            }
        }
        self
    }

    /// Adds the `shadow` and the name of `layer`, so that the SPEC can take that layer's place.
    pub fn replacing(self, layer: &Layer) -> Self {
        let is_named = !layer.name.starts_with(layer.written().kind);
        self.with_if(layer.shadow, "shadow", true).with_if(is_named, "name", key_text(&layer.name))
    }

    /// The flag as it is typed in a shell.
    pub fn flag(&self) -> String {
        format!("--layer '{}'", self.to_string().replace('\'', r"'\''"))
    }
}

impl Display for Spec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words.join(" "))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    let items = items.map(|item| value_text(&item)).join(",");
    if items.is_empty() { "[]".to_owned() } else { items }
}

/// A value after `=`, where simple text needs no quotes.
fn flag_value(node: &Node) -> String {
    if let Value::Text(text) = &node.value { value_text(text) } else { toml_value(node) }
}

fn toml_value(node: &Node) -> String {
    let pair = |entry: &Entry| format!("{}={}", key_text(&entry.key), toml_value(&entry.node));
    match &node.value {
        Value::Text(text) => quoted(text),
        Value::List(items) => format!("[{}]", items.iter().map(toml_value).join(",")),
        Value::Table(table) => format!("{{{}}}", table.entries.iter().map(pair).join(",")),
        Value::Integer(_) | Value::Float(_) | Value::Bool(_) => node.span.text().trim().to_owned(),
    }
}

fn key_text(key: &str) -> String {
    quoted_unless_simple(key, "-_")
}

fn value_text(text: &str) -> String {
    quoted_unless_simple(text, "-_./*|%")
}

/// `text` as it stands if it has only letters, digits and `punctuation`, and else in quotes.
fn quoted_unless_simple(text: &str, punctuation: &str) -> String {
    let is_simple = text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c));
    if is_simple && !text.is_empty() { text.to_owned() } else { quoted(text) }
}

/// A TOML string with no escapes but `\\` and `\u`. The reader of flags recognises those two even
/// in a regular expression.
fn quoted(text: &str) -> String {
    let escaped = |c: char| match c {
        '\\' => r"\\".to_owned(),
        c if c.is_control() || c == '"' => format!("\\u{:04X}", u32::from(c)),
        c => c.to_string(),
    };
    format!("\"{}\"", text.chars().map(escaped).collect::<String>())
}
