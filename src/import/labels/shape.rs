//! What is known about a value before any request is seen. This decides some tests during the
//! import, so that a redirect to `/api/$1` is not followed into `location /static/`.

use super::Matcher;

/// The texts that a value may have: those that start with `prefix` and end with `suffix`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TextShape {
    prefix: String,
    suffix: String,
    /// Whether there is only one such text, which is both the prefix and the suffix.
    is_exact: bool,
    pub may_be_empty: bool,
}

impl TextShape {
    pub fn of(text: &str) -> Self {
        let (prefix, suffix) = (text.to_owned(), text.to_owned());
        Self { prefix, suffix, is_exact: true, may_be_empty: text.is_empty() }
    }

    pub fn any(may_be_empty: bool) -> Self {
        Self { may_be_empty, ..Self::default() }
    }

    pub fn exact(&self) -> Option<&str> {
        self.is_exact.then_some(&self.prefix)
    }

    /// The shape of a concatenation.
    pub fn then(&self, next: &Self) -> Self {
        Self {
            prefix: self.prefix.clone() + if self.is_exact { &next.prefix } else { "" },
            suffix: if next.is_exact { &self.suffix } else { "" }.to_owned() + &next.suffix,
            is_exact: self.is_exact && next.is_exact,
            may_be_empty: self.may_be_empty && next.may_be_empty,
        }
    }

    /// Whether `pattern` matches, or `None` if that differs between the texts of this shape.
    pub fn decide(&self, pattern: &Matcher) -> Option<bool> {
        let &Self { ref prefix, ref suffix, may_be_empty, .. } = self;
        let (must, may) = match pattern {
            _ if self.is_exact => return Some(pattern.matches(prefix)),
            Matcher::Equals(text) if text.is_empty() => (false, may_be_empty),
            Matcher::Equals(text) => (false, text.starts_with(prefix) && text.ends_with(suffix)),
            Matcher::Prefix(text) => (prefix.starts_with(text), text.starts_with(prefix)),
            Matcher::Suffix(text) => (suffix.ends_with(text), text.ends_with(suffix)),
            Matcher::Present => (!may_be_empty, true),
            Matcher::Range(_) => (false, true),
            Matcher::Regex(expression) => (false, expression.may_match_after(prefix)),
        };
        (must || !may).then_some(must)
    }
}
