//! A tree of settings in which every key and value knows where it was written.

use serde::{Serialize, Serializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Cause, Error, Result, SourceSpan};

/// A value of any kind.
#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Value {
    /// A string.
    Text(String),
    /// A whole number.
    Integer(i64),
    /// A number with a fraction or an exponent.
    Float(f64),
    /// `true` or `false`.
    Bool(bool),
    /// An array.
    List(Vec<Node>),
    /// A table.
    Table(ConfigTable),
}

/// A value and its source span.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Node {
    /// What was written.
    pub value: Value,
    /// Where it was written.
    #[serde(skip)]
    pub span: SourceSpan,
}

/// A key and its value.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The key.
    pub key: String,
    /// Where the key was written.
    pub span: SourceSpan,
    /// The value.
    pub node: Node,
}

/// Keys and their values, in the order written.
#[derive(Clone, Debug)]
pub struct ConfigTable {
    /// No two have the same key.
    pub entries: Vec<Entry>,
    /// The table's header, or where it starts.
    pub span: SourceSpan,
}

impl Node {
    /// Parses the text at `span` as one TOML value.
    pub(super) fn parse(span: &SourceSpan) -> Result<Self> {
        let value = DeValue::parse(span.text()).map_err(|error| syntax_error(&error, span))?;
        Self::from_toml(&value, span)
    }

    fn from_toml(toml: &Spanned<DeValue<'_>>, whole: &SourceSpan) -> Result<Self> {
        let span = whole.part(toml.span());
        let too_large = || span.error(format!("the number {} is too large", span.text()));
        let value = match toml.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Boolean(flag) => Value::Bool(*flag),
            DeValue::Float(float) => Value::Float(float.as_str().parse().map_err(|_| too_large())?),
            DeValue::Integer(integer) => Value::Integer(
                i64::from_str_radix(integer.as_str(), integer.radix()).map_err(|_| too_large())?,
            ),
            DeValue::Array(items) => Value::List(
                items.iter().map(|item| Self::from_toml(item, whole)).collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => {
                Value::Table(ConfigTable::from_toml(table, span.clone(), whole)?)
            }
        };
        Ok(Self { value, span })
    }

    /// An error that says what should stand here instead.
    pub fn expected(&self, wanted: &str) -> Error {
        let found = match &self.value {
            Value::List(_) => "a list".to_owned(),
            Value::Table(_) => "a table".to_owned(),
            _ => format!("`{}`", self.span.text()),
        };
        self.span.error(format!("expected {wanted}, found {found}"))
    }

    /// The value as text. A number or a boolean counts as the text that it was written with.
    pub fn text(&self, wanted: &str) -> Result<&str> {
        match &self.value {
            Value::Text(text) => Ok(text),
            Value::List(_) | Value::Table(_) => Err(self.expected(wanted)),
            _ => Ok(self.span.text()),
        }
    }

    /// Like [`Node::text`], but the commas of a flag's value are a part of it.
    pub(super) fn phrase(&self, wanted: &str) -> Result<&str> {
        match self.value {
            Value::List(_) if !self.span.text().starts_with('[') => Ok(self.span.text()),
            _ => self.text(wanted),
        }
    }

    /// The value as a table.
    pub fn table(&self) -> Result<&ConfigTable> {
        match &self.value {
            Value::Table(table) => Ok(table),
            _ => Err(self.expected("a table")),
        }
    }

    /// The items of a list, or else the value alone.
    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(self),
        }
    }

    /// The choice that the value names, in any letter case. `what` says what is being chosen.
    pub fn choose<T>(
        &self,
        what: &str,
        choices: impl IntoIterator<Item = (&'static str, T)>,
    ) -> Result<T> {
        let written = self.text("a word")?;
        let mut words = Vec::new();
        for (word, choice) in choices {
            if word.eq_ignore_ascii_case(written.trim()) {
                return Ok(choice);
            }
            words.push(word);
        }
        Err(self.span.error(format!("unknown {what} `{written}`")).suggest(written, words))
    }
}

impl ConfigTable {
    /// A table without keys.
    pub fn empty(span: SourceSpan) -> Self {
        Self { entries: Vec::new(), span }
    }

    /// Parses the text at `span` as a TOML document.
    pub fn parse(span: &SourceSpan) -> Result<Self> {
        let table = DeTable::parse(span.text()).map_err(|error| syntax_error(&error, span))?;
        Self::from_toml(table.get_ref(), span.part(0..0), span)
    }

    fn from_toml(table: &DeTable<'_>, span: SourceSpan, whole: &SourceSpan) -> Result<Self> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(key, _)| key.span().start);
        let entries = pairs.into_iter().map(|(key, value)| {
            let node = Node::from_toml(value, whole)?;
            Ok(Entry { key: key.get_ref().to_string(), span: whole.part(key.span()), node })
        });
        Ok(Self { entries: entries.collect::<Result<_>>()?, span })
    }

    /// The entry of `key`.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    /// The value of `key`.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    /// Takes `key` out.
    pub fn remove(&mut self, key: &str) -> Option<Entry> {
        let index = self.entries.iter().position(|entry| entry.key == key)?;
        Some(self.entries.remove(index))
    }

    /// Adds `entry`, in the position of any that has its key.
    pub fn insert(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }

    /// This table as the value of `key` in a new one.
    pub fn under(self, key: &str) -> Self {
        let span = self.span.clone();
        let node = Node { value: Value::Table(self), span: span.clone() };
        Self { entries: vec![Entry { key: key.to_owned(), span: span.clone(), node }], span }
    }

    /// An error that points at the value of `key`, or at the table if the key is left out.
    pub fn error_at(&self, key: &str, message: impl Into<String>) -> Error {
        self.get(key).map_or(&self.span, |node| &node.span).error(message)
    }

    /// Points `error` at the key that is its cause, as [`ConfigTable::error_at`] does.
    pub fn locate(&self, error: Error) -> Error {
        let node = if let Some(Cause::Key(key)) = error.cause() { self.get(key) } else { None };
        error.at(node.map_or(&self.span, |node| &node.span))
    }

    /// The first entry whose key is not among `known`.
    pub fn stray<'a>(&self, known: impl Iterator<Item = &'a str> + Clone) -> Option<&Entry> {
        self.entries.iter().find(|entry| !known.clone().any(|key| key == entry.key))
    }

    /// Refuses the first key that is not among `known`.
    pub fn allow_only<'a>(&self, known: impl Iterator<Item = &'a str> + Clone) -> Result<()> {
        match self.stray(known.clone()) {
            Some(Entry { key, span, .. }) => {
                Err(span.error(format!("unknown key `{key}`")).suggest(key, known))
            }
            None => Ok(()),
        }
    }
}

impl Serialize for ConfigTable {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries.iter().map(|entry| (&entry.key, &entry.node)))
    }
}

fn syntax_error(error: &toml::de::Error, whole: &SourceSpan) -> Error {
    whole.part(error.span().unwrap_or(0..0)).error(error.message())
}
