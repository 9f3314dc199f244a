//! Values, conditions and rules.

use std::rc::Rc;

use super::{Expression, Matcher};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub usize);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Fragment {
    Text(String),
    Label(LabelId),
    /// The text that the numbered group captures when the expression is applied to the label.
    Group(LabelId, Expression, usize),
}

impl Fragment {
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }
}

/// Text that may depend on the request. Empty text and an absent label are the same.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Term(Rc<[Fragment]>);

impl Term {
    pub fn text(text: &str) -> Self {
        Self::from_iter([Fragment::Text(text.to_owned())])
    }

    /// The value that stands for true. The empty one stands for false.
    pub fn yes() -> Self {
        Self::text("yes")
    }

    pub fn parts(&self) -> &[Fragment] {
        &self.0
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The text, if it is the same for all requests.
    pub fn constant(&self) -> Option<&str> {
        match self.parts() {
            [] => Some(""),
            [Fragment::Text(text)] => Some(text),
            _ => None,
        }
    }

    pub fn concat<'a>(values: impl IntoIterator<Item = &'a Self>) -> Self {
        values.into_iter().flat_map(|value| value.parts().iter().cloned()).collect()
    }

    pub fn labels(&self) -> impl Iterator<Item = LabelId> {
        self.0.iter().filter_map(|part| match part {
            Fragment::Text(_) => None,
            Fragment::Label(label) | Fragment::Group(label, ..) => Some(*label),
        })
    }
}

impl From<LabelId> for Term {
    fn from(label: LabelId) -> Self {
        Self::from_iter([Fragment::Label(label)])
    }
}

/// Joins adjacent texts and drops empty ones, so that equal values have equal parts.
impl FromIterator<Fragment> for Term {
    fn from_iter<I: IntoIterator<Item = Fragment>>(parts: I) -> Self {
        let mut joined = Vec::new();
        for part in parts {
            match (joined.last_mut(), part) {
                (_, Fragment::Text(text)) if text.is_empty() => {}
                (Some(Fragment::Text(last)), Fragment::Text(text)) => *last += &text,
                (_, part) => joined.push(part),
            }
        }
        Self(joined.into())
    }
}

/// Holds if the label matches one of the patterns. A negated condition holds if it matches none.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Condition {
    pub label: LabelId,
    pub patterns: Rc<[Matcher]>,
    pub is_negated: bool,
    /// Whether the label has a known set of values, and the patterns enumerate those that pass.
    pub is_enumerated: bool,
}

impl Condition {
    pub fn expressions(&self) -> impl Iterator<Item = &Expression> {
        self.patterns.iter().filter_map(Matcher::expression)
    }

    /// Whether `other` surely holds where this does.
    pub fn implies(&self, other: &Self) -> bool {
        self == other
            || self.is_comparable(other)
                && self.patterns.iter().all(|it| other.patterns.contains(it))
    }

    /// Whether `other` surely fails where this holds.
    pub fn excludes(&self, other: &Self) -> bool {
        if self.is_comparable(other) {
            return !self.patterns.iter().any(|it| other.patterns.contains(it));
        }
        self.label == other.label
            && self.is_negated != other.is_negated
            && self.patterns == other.patterns
    }

    fn is_comparable(&self, other: &Self) -> bool {
        self.label == other.label && self.is_enumerated && other.is_enumerated
    }
}

/// A test whose result is either known during the import or left to each request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Predicate {
    Known(bool),
    If(Condition),
}

/// Gives `value` if all of `tests` hold.
#[derive(Clone, Debug)]
pub struct Case<V = Term, T = Predicate> {
    pub tests: Vec<T>,
    pub value: V,
    /// The directive to cite beside the rule.
    pub comment: Option<Rc<str>>,
}

/// A case whose tests are all left to each request, as in the rules of a derived label.
pub type Rule = Case<Term, Condition>;

impl<V> Case<V> {
    pub fn new(tests: impl IntoIterator<Item = Predicate>, value: V) -> Self {
        Self { tests: tests.into_iter().collect(), value, comment: None }
    }

    pub fn otherwise(value: V) -> Self {
        Self::new([], value)
    }

    pub fn citing(self, comment: &Rc<str>) -> Self {
        Self { comment: Some(comment.clone()), ..self }
    }
}
