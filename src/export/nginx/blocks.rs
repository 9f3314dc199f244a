//! The `map` and `geo` blocks of one file, and the names that they define.

use std::collections::{HashMap, HashSet};

/// Writes each distinct block once.
#[derive(Debug, Default)]
pub struct Blocks {
    /// The names of zones and variables so far.
    taken: HashSet<String>,
    /// The variable of each block, by its directive and its body.
    written: HashMap<(String, String), String>,
    /// The blocks that the caller has not taken yet.
    pub text: String,
    /// Whether any entry is a regular expression.
    pub has_expressions: bool,
}

impl Blocks {
    /// A new name like `wanted`, short enough for nginx's default table of variables.
    pub fn unused_name(&mut self, wanted: &str) -> String {
        let words = wanted.split(|c: char| !c.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let mut stem = Vec::from_iter(words).join("_").to_ascii_lowercase();
        stem.truncate(32);
        let stem = if stem.is_empty() { "limit" } else { &stem };
        let mut names = [stem.to_owned()].into_iter().chain((2..).map(|n| format!("{stem}_{n}")));
        names.find(|name| self.taken.insert(name.clone())).unwrap_or_default()
    }

    /// A variable that holds the value of the first of `entries` that fits `source`.
    pub fn map(
        &mut self,
        name: &str,
        source: &str,
        entries: &[(&str, &str)],
        default: &str,
    ) -> String {
        let entries = [entries, &[("default", default)]].concat();
        self.block(name, format!("map {}", word(source)), &entries)
    }

    /// Writes the block of a `map` or `geo` `directive` unless it exists, and returns its variable.
    pub fn block(
        &mut self,
        name: &str,
        directive: String,
        entries: &[(impl AsRef<str>, &str)],
    ) -> String {
        let keys = || entries.iter().map(|(key, _)| key.as_ref());
        self.has_expressions |= keys().any(|key| key.starts_with('~'));
        let width = keys().map(|key| word(key).len()).max().unwrap_or(0).min(60);
        let line = |(key, value)| format!("    {:width$} {};\n", word(key), word(value));
        let block = (directive, keys().zip(entries.iter().map(|it| it.1)).map(line).collect());
        if let Some(variable) = self.written.get(&block) {
            return variable.clone();
        }
        let variable = format!("${}", self.unused_name(&format!("rl {name}")));
        self.text += &format!("{} {variable} {{\n{}}}\n", block.0, block.1);
        self.written.insert(block, variable.clone());
        variable
    }
}

/// `text`, which has no `"`, as one word of the configuration.
pub fn word(text: &str) -> String {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "$_.:/".contains(c);
    if !text.is_empty() && text.chars().all(is_plain) { text.into() } else { format!("\"{text}\"") }
}
