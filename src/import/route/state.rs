//! nginx's state for one request, as registers that hold symbolic values.

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use itertools::Itertools;

use crate::import::config::LimitKind;
use crate::import::labels::{Case, Condition, LabelGraph, Predicate, Term};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Register {
    /// The limits of this kind that have checked the request: their layers' names, joined by `+`.
    Limits(LimitKind),
    /// The `limit_conn` layers of an earlier location, which come before the `limit_req` layers.
    EarlyConnections,
    /// The request's key in the zone with this index.
    Key(usize),
    /// Whether the route depended on a guess about a file.
    IsGuessed,
    Uri,
    Arguments,
    Method,
    /// Whether the request was rewritten or redirected, and so may enter an `internal` location.
    IsInternal,
    /// Whether a rewrite in its location has changed the URI.
    IsRewritten,
    /// Whether the request was sent to an error page, and so will not be sent to another.
    IsFailed,
    /// Whether the next pass skips the server's rewrites, as it does after `rewrite ... last`.
    SkipsServer,
    /// The index of the last `if` in the location whose condition held.
    IfBlock,
    /// The kept value of a `map` or `geo`, or the value that `set` has given a header's variable.
    Cached(Rc<str>),
    /// Whether [`Register::Cached`] has been set for this variable.
    IsCached(Rc<str>),
    Variable(Rc<str>),
    Capture(usize),
}

impl Register {
    /// Whether the register still matters once the request has ended.
    fn is_result(&self) -> bool {
        matches!(self, Self::Limits(_) | Self::EarlyConnections | Self::Key(_) | Self::IsGuessed)
    }

    /// Whether the register is never read before it is set, so that a merge may ignore the branches
    /// that lack it. Any other register starts empty.
    fn is_optional(&self) -> bool {
        matches!(self, Self::Key(_) | Self::Cached(_))
    }

    /// The name for a label that holds the register.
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
pub struct Registers(BTreeMap<Register, Term>);

/// The state at the end of one branch. A request takes the first branch whose tests all hold.
pub type Branch = Case<Registers>;

impl Registers {
    pub fn get(&self, register: &Register) -> Term {
        self.0.get(register).cloned().unwrap_or_default()
    }

    pub fn set(&mut self, register: Register, value: Term) {
        if value.is_empty() && !register.is_optional() {
            self.0.remove(&register);
        } else {
            self.0.insert(register, value);
        }
    }

    /// The registers that matter once the request has ended.
    pub fn results(&self) -> Self {
        let results = self.0.iter().filter(|(register, _)| register.is_result());
        Self(results.map(|(register, value)| (register.clone(), value.clone())).collect())
    }

    /// Overwrites the registers that are set in `other`.
    pub fn adopt(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Joins `branches` into one state. A register that differs between them becomes a label.
    pub fn merge(labels: &mut LabelGraph, comment: Option<&Rc<str>>, branches: &[Branch]) -> Self {
        let mut merged = Self::default();
        for register in BTreeSet::from_iter(branches.iter().flat_map(|it| it.value.0.keys())) {
            let having = branches
                .iter()
                .filter(|it| !register.is_optional() || it.value.0.contains_key(register));
            let value = having.clone().map(|it| it.value.get(register)).all_equal_value().ok();
            let value = value.unwrap_or_else(|| {
                let mut rules = Vec::from_iter(having.map(|it| Case {
                    tests: it.tests.clone(),
                    value: it.value.get(register),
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

/// A symbolic request, which stands for all the requests on one branch.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub state: Registers,
    /// The conditions that are true for every request on this branch.
    pub known_true: Vec<Condition>,
    /// Conditions that are false here, because their requests have all ended on earlier branches.
    pub known_false: Vec<Condition>,
    /// How many internal redirects and rewrites it has had.
    pub redirects: u8,
    /// How many rewrites in a row it has had without a fork between them, to detect a loop.
    pub certain_rewrites: u8,
    /// The directive that last changed its route, to cite beside its rule.
    pub comment: Option<Rc<str>>,
    pub is_subrequest: bool,
    pub has_ended: bool,
}

impl Request {
    pub fn new(state: Registers) -> Self {
        Self { state, ..Self::default() }
    }

    /// Replaces `test` by its result if the conditions of this branch imply one.
    pub fn decide(&self, test: Predicate) -> Predicate {
        let Predicate::If(new) = &test else { return test };
        let holds = self.known_true.iter().any(|it| it.implies(new));
        let fails = self.known_true.iter().any(|it| it.excludes(new))
            || self.known_false.iter().any(|it| new.implies(it));
        if holds || fails { Predicate::Known(holds) } else { test }
    }

    /// Records that `test` is false for every request on this branch.
    pub fn exclude(&mut self, test: Predicate) {
        if let Predicate::If(condition) = test {
            self.known_false.push(condition);
        }
    }
}
