//! What nginx remembers about a request, as values that depend on the request.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::import::config::LimitKind;
use crate::import::labels::{Labels, Rule, Test, Value};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Register {
    /// The limits of this kind that the request has met: the names of their layers, joined by `+`.
    Limits(LimitKind),
    /// The limits on connections that it met before those on requests.
    EarlyConnections,
    /// Its key in the zone of this number.
    Key(usize),
    /// Whether its way depended on a guess about a file.
    IsGuessed,
    Uri,
    Arguments,
    Method,
    /// Whether it has been rewritten or redirected, and so may enter an `internal` location.
    IsInternal,
    /// Whether a rewrite in its location has changed the URI.
    IsRewritten,
    /// Whether it is on its way to an error page, and so will not be sent to another.
    IsFailed,
    /// Whether it goes on with the choice of a location, and not with the server's rewrites.
    SkipsServer,
    /// The number of the last `if` of its location that held.
    IfBlock,
    /// The value of a variable that would otherwise be worked out.
    Cached(Rc<str>),
    /// Whether it has that value.
    IsCached(Rc<str>),
    Variable(Rc<str>),
    Capture(usize),
}

impl Register {
    /// Whether it still matters once the request has ended.
    fn is_result(&self) -> bool {
        matches!(self, Self::Limits(_) | Self::EarlyConnections | Self::Key(_) | Self::IsGuessed)
    }

    /// Whether it is never read before it is set. Any other register starts empty.
    fn is_optional(&self) -> bool {
        matches!(self, Self::Key(_) | Self::Cached(_))
    }

    /// What a label that holds it is named after.
    pub fn name(&self) -> &str {
        match self {
            Self::Limits(kind) => kind.directive(),
            Self::EarlyConnections => "earlier_limit_conn",
            Self::Key(_) => "zone_key",
            Self::IsGuessed => "guessed",
            Self::Uri => "new_uri",
            Self::Arguments => "new_args",
            Self::Method => "new_method",
            Self::IsInternal => "is_internal",
            Self::IsRewritten => "is_rewritten",
            Self::IsFailed => "is_error_page",
            Self::SkipsServer => "skips_server",
            Self::IfBlock => "if_block",
            Self::Capture(_) => "capture",
            Self::IsCached(_) => "is_cached",
            Self::Variable(name) | Self::Cached(name) => name,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct State(BTreeMap<Register, Value>);

/// One way that a request may have gone.
#[derive(Clone, Debug)]
pub struct Branch {
    /// A request goes the first way whose tests all hold.
    pub tests: Vec<Test>,
    pub state: State,
    pub comment: Option<Rc<str>>,
}

impl Branch {
    pub fn new(tests: impl IntoIterator<Item = Test>, state: State) -> Self {
        Self { tests: tests.into_iter().collect(), state, comment: None }
    }
}

impl State {
    pub fn get(&self, register: &Register) -> Value {
        self.0.get(register).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, register: Register, value: Value) {
        if value.is_empty() && !register.is_optional() {
            self.0.remove(&register);
        } else {
            self.0.insert(register, value);
        }
    }

    pub fn clear(&mut self, register: Register) {
        self.set(register, Value::default());
    }

    /// The registers that matter once the request has ended.
    pub fn results(&self) -> Self {
        let results = self.0.iter().filter(|(register, _)| register.is_result());
        Self(results.map(|(register, value)| (register.clone(), value.clone())).collect())
    }

    /// Takes over the registers that `other` has.
    pub fn adopt(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The state of a request that has gone one of `branches`.
    pub fn merge(labels: &mut Labels, comment: Option<&Rc<str>>, branches: &[Branch]) -> Self {
        let mut merged = Self::default();
        for register in BTreeSet::from_iter(branches.iter().flat_map(|it| it.state.0.keys())) {
            let having = branches
                .iter()
                .filter(|it| !register.is_optional() || it.state.0.contains_key(register));
            let value = having.clone().map(|it| it.state.get(register)).all_equal_value().ok();
            let value = value.unwrap_or_else(|| {
                let mut rules = Vec::from_iter(having.map(|it| Rule {
                    tests: it.tests.clone(),
                    value: it.state.get(register),
                    comment: it.comment.clone(),
                }));
                rules.last_mut().into_iter().for_each(|last| last.tests.clear());
                labels.choose_citing(register.name(), comment, rules)
            });
            merged.set(register.clone(), value);
        }
        merged
    }
}
