//! What is known about a value before any request is seen. This decides some tests during the
//! import, so that a redirect to `/api/$1` is not followed into `location /static/`.

use super::Matcher;

/// The texts that a value may have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum TextShape {
    Exact(String),
    /// Any text that starts with `prefix` and ends with `suffix`.
    Open {
        prefix: String,
        suffix: String,
        may_be_empty: bool,
    },
}

impl TextShape {
    pub fn any(may_be_empty: bool) -> Self {
        Self::Open { prefix: String::new(), suffix: String::new(), may_be_empty }
    }

    pub fn exact(&self) -> Option<&str> {
        if let Self::Exact(text) = self { Some(text) } else { None }
    }

    pub fn may_be_empty(&self) -> bool {
        match self {
            Self::Exact(text) => text.is_empty(),
            Self::Open { may_be_empty, .. } => *may_be_empty,
        }
    }

    /// The shape of a concatenation.
    pub fn then(&self, next: &Self) -> Self {
        let (prefix, suffix) = match (self, next) {
            (Self::Exact(a), Self::Exact(b)) => return Self::Exact(format!("{a}{b}")),
            (Self::Exact(a), Self::Open { prefix, suffix, .. }) => {
                (format!("{a}{prefix}"), suffix.clone())
            }
            (Self::Open { prefix, suffix, .. }, Self::Exact(b)) => {
                (prefix.clone(), format!("{suffix}{b}"))
            }
            (Self::Open { prefix, .. }, Self::Open { suffix, .. }) => {
                (prefix.clone(), suffix.clone())
            }
        };
        Self::Open { prefix, suffix, may_be_empty: self.may_be_empty() && next.may_be_empty() }
    }

    /// Whether `pattern` matches, or `None` if that differs between the texts of this shape.
    pub fn decide(&self, pattern: &Matcher) -> Option<bool> {
        let (prefix, suffix, may_be_empty) = match self {
            Self::Exact(text) => return Some(pattern.matches(text)),
            Self::Open { prefix, suffix, may_be_empty } => (prefix, suffix, *may_be_empty),
        };
        let (must, may) = match pattern {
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
