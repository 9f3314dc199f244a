//! The basic types of a setting's value: numbers, text, lists and tables of names.

use std::ops::Deref;

use serde_json::{Value as Json, json};

use super::{ConfigTable, Node, Scalar, Setting, Value};
use crate::error::{Error, Result, SourceSpan};
use crate::units::{Nanos, Rate, thousands};

impl Setting for bool {
    fn read(node: &Node) -> Result<Self> {
        let chosen = node.choose("value", [("true", true), ("false", false)]);
        chosen.map_err(|_| node.expected("true or false"))
    }

    fn schema() -> Json {
        json!({ "type": "boolean" })
    }
}

impl Setting for String {
    fn read(node: &Node) -> Result<Self> {
        node.phrase("text").map(str::to_owned)
    }

    fn schema() -> Json {
        json!({ "type": ["string", "number", "boolean"] })
    }
}

impl Setting for i64 {
    fn read(node: &Node) -> Result<Self> {
        match node.value {
            Value::Integer(number) => Ok(number),
            Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e18 => {
                Ok(number as i64)
            }
            _ => Err(node.expected("a whole number")),
        }
    }

    fn schema() -> Json {
        json!({ "type": "integer" })
    }
}

/// A finite number, zero or above.
impl Setting for f64 {
    fn read(node: &Node) -> Result<Self> {
        match node.value {
            Value::Integer(number @ 0..) => Ok(number as f64),
            Value::Float(number) if number.is_finite() && number >= 0.0 => Ok(number),
            _ => Err(node.expected("a number, zero or above")),
        }
    }

    fn schema() -> Json {
        json!({ "type": "number", "minimum": 0 })
    }
}

impl Setting for Nanos {
    fn read(node: &Node) -> Result<Self> {
        node.phrase("a duration")?.parse()
    }

    fn schema() -> Json {
        json!({ "anyOf": [{ "type": "string" }, { "const": 0 }] })
    }
}

impl Setting for Rate {
    fn read(node: &Node) -> Result<Self> {
        node.phrase("a rate")?.parse()
    }

    fn schema() -> Json {
        json!({ "type": "string" })
    }
}

/// A table that is read later, once it is known which keys it takes.
impl Setting for ConfigTable {
    fn read(node: &Node) -> Result<Self> {
        node.table().cloned()
    }

    fn schema() -> Json {
        json!({ "type": "object" })
    }
}

/// A whole number from `MIN` to `MAX`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Count<const MIN: u64 = 0, const MAX: u64 = { Rate::MAX_COUNT }>(pub u64);

impl<const MIN: u64, const MAX: u64> Setting for Count<MIN, MAX> {
    fn read(node: &Node) -> Result<Self> {
        let number = u64::try_from(i64::read(node)?).ok().filter(|n| (MIN..=MAX).contains(n));
        let wanted = || format!("a whole number from {MIN} to the limit of {}", thousands(MAX));
        number.map(Self).ok_or_else(|| node.expected(&wanted()))
    }

    fn schema() -> Json {
        json!({ "type": "integer", "minimum": MIN, "maximum": MAX })
    }
}

impl<const MIN: u64, const MAX: u64> From<Count<MIN, MAX>> for Scalar {
    fn from(count: Count<MIN, MAX>) -> Self {
        Self::Count(count.0)
    }
}

/// A number from 0 to 1, which may be written as a percentage.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Share(pub f64);

impl Setting for Share {
    fn read(node: &Node) -> Result<Self> {
        let percent = |text: &str| text.strip_suffix('%')?.trim().parse::<f64>().ok();
        let share = match &node.value {
            Value::Text(text) => percent(text).map(|percent| percent / 100.0),
            _ => f64::read(node).ok(),
        };
        let share = share.filter(|share| (0.0..=1.0).contains(share));
        share
            .map(Self)
            .ok_or_else(|| node.expected(r#"a share from 0 to 1, such as 0.25 or "25%""#))
    }

    fn schema() -> Json {
        let percent = json!({ "type": "string", "pattern": "%$" });
        json!({ "anyOf": [{ "type": "number", "minimum": 0, "maximum": 1 }, percent] })
    }
}

/// A duration, rate or number that is above zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Positive<T>(pub T);

impl<T: Setting + Copy + Into<Scalar>> Setting for Positive<T> {
    fn read(node: &Node) -> Result<Self> {
        let amount = T::read(node)?;
        if amount.into().is_positive() {
            Ok(Self(amount))
        } else {
            Err(node.expected("more than zero"))
        }
    }

    fn schema() -> Json {
        T::schema()
    }
}

impl<T: Setting> Setting for Option<T> {
    fn read(node: &Node) -> Result<Self> {
        T::read(node).map(Some)
    }

    fn schema() -> Json {
        T::schema()
    }

    fn absent() -> Option<Self> {
        Some(None)
    }
}

impl<A: Setting, B: Setting> Setting for (A, B) {
    fn read(node: &Node) -> Result<Self> {
        match node.items() {
            [first, second] => Ok((Located::read(first)?.value, Located::read(second)?.value)),
            _ => Err(node.expected("a list of two")),
        }
    }

    fn schema() -> Json {
        json!({ "type": "array", "items": [A::schema(), B::schema()], "minItems": 2, "maxItems": 2 })
    }
}

/// A list, where one value alone counts as a list of one. Left out, it is empty.
#[derive(Clone, Debug)]
pub struct OneOrMany<T>(pub Vec<T>);

impl<T> Deref for OneOrMany<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T: Setting> Setting for OneOrMany<T> {
    fn read(node: &Node) -> Result<Self> {
        let items = node.items().iter().map(|item| Ok(Located::read(item)?.value));
        items.collect::<Result<_>>().map(Self)
    }

    fn schema() -> Json {
        json!({ "anyOf": [T::schema(), { "type": "array", "items": T::schema() }] })
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// A table whose keys are the user's own names, in the order written. Left out, it is empty.
#[derive(Clone, Debug)]
pub struct Named<T>(pub Vec<(Located<String>, T)>);

impl<T> Named<T> {
    pub fn iter(&self) -> impl Iterator<Item = &(Located<String>, T)> {
        self.0.iter()
    }

    pub fn get(&self, name: &str) -> Option<&(Located<String>, T)> {
        self.iter().find(|(known, _)| known.value == name)
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }
}

impl<T: Setting> Setting for Named<T> {
    fn read(node: &Node) -> Result<Self> {
        let entries = node.table()?.entries.iter().map(|entry| {
            let name = Located { value: entry.key.clone(), span: entry.span.clone() };
            Ok((name, Located::read(&entry.node)?.value))
        });
        entries.collect::<Result<_>>().map(Self)
    }

    fn schema() -> Json {
        json!({ "type": "object", "additionalProperties": T::schema() })
    }

    fn absent() -> Option<Self> {
        Some(Self(Vec::new()))
    }
}

/// A value with its source span, for an error that can only be found later.
#[derive(Clone, Debug)]
pub struct Located<T> {
    pub value: T,
    pub span: SourceSpan,
}

impl<T> Located<T> {
    /// An error that points at the value.
    pub fn error(&self, message: impl Into<String>) -> Error {
        self.span.error(message)
    }
}

impl Located<String> {
    /// The error for a name that no `what`, such as a layer, has. It suggests a `known` name.
    pub fn unknown(&self, what: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Error {
        self.error(format!("there is no {what} `{}`", self.value)).suggest(self, known)
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: Setting> Setting for Located<T> {
    fn read(node: &Node) -> Result<Self> {
        let value = T::read(node).map_err(|error| error.at(&node.span))?;
        Ok(Self { value, span: node.span.clone() })
    }

    fn schema() -> Json {
        T::schema()
    }
}
