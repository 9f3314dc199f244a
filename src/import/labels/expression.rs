//! A regular expression that can be compared and hashed, with a little static analysis.

use std::hash::{Hash, Hasher};
use std::rc::Rc;

use rlsim_base::error::Result;
use rlsim_base::label::Regex;

const METACHARACTERS: &str = r"\.+*?()|[]{}^$";

#[derive(Clone, Debug)]
pub struct Expression(Rc<Regex>);

impl Expression {
    pub fn new(source: &str, ignores_case: bool) -> Result<Self> {
        Ok(Self(Regex::new(source, ignores_case)?.into()))
    }

    pub fn source(&self) -> &str {
        self.0.as_str()
    }

    pub fn ignores_case(&self) -> bool {
        self.0.ignores_case()
    }

    /// The number of capturing groups.
    pub fn groups(&self) -> usize {
        self.0.groups().count()
    }

    /// The name and the number of each named group.
    pub fn names(&self) -> Vec<(String, usize)> {
        let numbered = self.0.groups().zip(1..);
        numbered.filter_map(|(name, number)| Some((name?.to_owned(), number))).collect()
    }

    /// Whether it matches `text`. Reaching the limit on backtracking counts as no match.
    pub fn is_match(&self, text: &str) -> bool {
        self.0.is_match(text.as_bytes()).unwrap_or(false)
    }

    /// The text that `group` captures, which is empty if there is no match.
    pub fn capture(&self, text: &str, group: usize) -> String {
        let groups = self.0.captures(text.as_bytes()).ok().flatten().unwrap_or_default();
        groups.get(group).map(|it| String::from_utf8_lossy(it).into()).unwrap_or_default()
    }

    /// Whether it only matches texts that end in a file extension, as `\.(css|js)$` does.
    pub fn requires_extension(&self) -> bool {
        let ending = self.source().strip_suffix('$').and_then(|it| it.rsplit_once(r"\."));
        ending.is_some_and(|(before, end)| {
            let is_plain = end.chars().all(|c| c.is_ascii_alphanumeric() || "(?:|)".contains(c));
            let is_whole = end.matches('(').count() == end.matches(')').count();
            let is_dot = !before.ends_with('\\') && !end.starts_with(['?', ')']);
            is_plain && is_whole && is_dot && !has_outer_alternative(self.source())
        })
    }

    /// Whether it may match a text that starts with `prefix`.
    pub fn may_match_after(&self, prefix: &str) -> bool {
        let rest = self.source().strip_prefix('^').filter(|it| !has_outer_alternative(it));
        let rest = rest.unwrap_or_default();
        let end = rest.find(|c| METACHARACTERS.contains(c)).unwrap_or(rest.len());
        // Every match starts with this text, whose last character a quantifier may make optional.
        let mut start = rest[..end].to_owned();
        if rest[end..].starts_with(['?', '*', '{']) {
            start.pop();
        }
        start.bytes().zip(prefix.bytes()).all(|(a, b)| a.eq_ignore_ascii_case(&b))
    }
}

/// Whether `source` may have a `|` outside every group.
fn has_outer_alternative(source: &str) -> bool {
    let (mut depth, mut is_escaped) = (0, false);
    for c in source.chars() {
        match c {
            _ if is_escaped => {}
            '(' => depth += 1,
            ')' => depth -= 1,
            // A character class may contain a parenthesis, so the depth is unknown after one.
            '[' => depth = i32::MIN / 2,
            '|' if depth <= 0 => return true,
            _ => {}
        }
        is_escaped = c == '\\' && !is_escaped;
    }
    false
}

impl PartialEq for Expression {
    fn eq(&self, other: &Self) -> bool {
        (self.source(), self.ignores_case()) == (other.source(), other.ignores_case())
    }
}

impl Eq for Expression {}

impl Hash for Expression {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.source().hash(state);
    }
}
