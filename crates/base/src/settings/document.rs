//! A tree of settings in which every key and value knows where it was written.

use serde::{Serialize, Serializer};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use crate::error::{Cause, Error, Result, SourceSpan};

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Value {
    Text(String),
    Integer(i64),
    Float(f64),
    Bool(bool),
    List(Vec<Node>),
    Table(ConfigTable),
}

#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct Node {
    pub value: Value,
    #[serde(skip)]
    pub span: SourceSpan,
}

#[derive(Clone, Debug)]
pub struct Entry {
    pub key: String,
    /// Where the key was written.
    pub span: SourceSpan,
    pub node: Node,
}

/// Keys and their values, in the order written.
#[derive(Clone, Debug)]
pub struct ConfigTable {
    /// No two entries have the same key.
    pub entries: Vec<Entry>,
    /// The table's header, or where it starts.
    pub span: SourceSpan,
}

impl From<ConfigTable> for Node {
    fn from(table: ConfigTable) -> Self {
        Self { span: table.span.clone(), value: Value::Table(table) }
    }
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

    /// Like [`Node::text`], but a flag's value that was split at its commas counts as one text.
    pub(super) fn phrase(&self, wanted: &str) -> Result<&str> {
        match self.value {
            Value::List(_) if !self.span.text().starts_with('[') => Ok(self.span.text()),
            _ => self.text(wanted),
        }
    }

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

    /// The one of `choices` that the value names, in any letter case. `what` is the noun for the
    /// choices in an error.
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

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.node)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.entries.iter_mut().find(|entry| entry.key == key).map(|entry| &mut entry.node)
    }

    pub fn has(&self, key: &str) -> bool {
        self.entry(key).is_some()
    }

    /// The value of `key`, if that is a table.
    pub fn inner(&self, key: &str) -> Option<&Self> {
        if let Value::Table(inner) = &self.get(key)?.value { Some(inner) } else { None }
    }

    pub fn inner_mut(&mut self, key: &str) -> Option<&mut Self> {
        if let Value::Table(inner) = &mut self.get_mut(key)?.value { Some(inner) } else { None }
    }

    pub fn remove(&mut self, key: &str) -> Option<Entry> {
        let index = self.entries.iter().position(|entry| entry.key == key)?;
        Some(self.entries.remove(index))
    }

    /// Adds `entry`. If its key is there already, it replaces that entry and takes its position.
    pub fn insert(&mut self, entry: Entry) {
        match self.entries.iter_mut().find(|old| old.key == entry.key) {
            Some(old) => *old = entry,
            None => self.entries.push(entry),
        }
    }

    /// Sets `key` to `node`. An error about the key will point at the value.
    pub fn set(&mut self, key: &str, node: Node) {
        self.insert(Entry { key: key.to_owned(), span: node.span.clone(), node });
    }

    /// A new table that has this one as the value of `key`.
    pub fn under(self, key: &str) -> Self {
        let mut outer = Self::empty(self.span.clone());
        outer.set(key, self.into());
        outer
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
