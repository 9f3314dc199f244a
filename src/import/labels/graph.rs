//! The graph of all labels that an import has made. Equal labels are made only once.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::shape::TextShape;
use super::simplify::simplify;
use super::{Case, Condition, Expression, Fragment, LabelId, Matcher, Predicate, Rule, Term};
use rlsim_base::error::{Error, Result};

/// A value with more shapes than this is taken to be any text.
const MAX_SHAPES: usize = 10_000;
/// A label with at least this many distinct tests in one list of rules is tested there directly.
const MIN_DIRECT_TESTS: usize = 4;

#[derive(Debug)]
pub struct LabelNode {
    /// The field's name for a label of the log, and otherwise a hint for the name to print.
    pub name: String,
    pub source: LabelKind,
    shapes: Rc<[TextShape]>,
}

#[derive(Debug)]
pub enum LabelKind {
    Log,
    Rules {
        rules: Vec<Rule>,
        comment: Option<Rc<str>>,
    },
    /// The network of the address in another label, with these prefixes for IPv4 and IPv6.
    Network(LabelId, (u8, u8)),
    /// A value that cannot be simulated. The error is reported only if a limit depends on it.
    Unknown(Error),
}

#[derive(Debug, Default)]
pub struct LabelGraph {
    all: Vec<LabelNode>,
    by_rules: HashMap<Vec<(Vec<Condition>, Term)>, LabelId>,
    by_name: HashMap<String, LabelId>,
}

impl LabelGraph {
    pub fn get(&self, label: LabelId) -> &LabelNode {
        &self.all[label.0]
    }

    fn add(&mut self, name: &str, source: LabelKind, shapes: Rc<[TextShape]>) -> LabelId {
        self.all.push(LabelNode { name: name.to_owned(), source, shapes });
        LabelId(self.all.len() - 1)
    }

    /// Finds or adds a label that is identified by its name and not by its rules.
    fn named(&mut self, name: &str, source: LabelKind, may_be_empty: bool) -> LabelId {
        let known = self.by_name.get(name).copied();
        let label =
            known.unwrap_or_else(|| self.add(name, source, [TextShape::any(may_be_empty)].into()));
        self.by_name.insert(name.to_owned(), label);
        label
    }

    pub fn input(&mut self, name: &str, may_be_empty: bool) -> Term {
        self.named(name, LabelKind::Log, may_be_empty).into()
    }

    pub fn unknown(&mut self, error: Error) -> Term {
        self.named(&format!("unknown: {}", error.message()), LabelKind::Unknown(error), true).into()
    }

    pub fn network(&mut self, address: &Term, prefix: (u8, u8)) -> Term {
        let address = self.label("address", address);
        let identity = format!("{address:?}/{prefix:?}");
        let id = self.named(&identity, LabelKind::Network(address, prefix), false);
        self.all[id.0].name = "network".to_owned();
        id.into()
    }

    /// Records that `value` is never empty, which its rules alone do not show.
    pub fn never_empty(&mut self, value: Term) -> Term {
        if let [Fragment::Label(label)] = value.parts() {
            self.all[label.0].shapes = [TextShape::any(false)].into();
        }
        value
    }

    fn shapes(&self, value: &Term) -> Rc<[TextShape]> {
        let of_part = |part: &Fragment| match part {
            Fragment::Text(text) => [TextShape::of(text)].into(),
            Fragment::Label(label) => self.get(*label).shapes.clone(),
            Fragment::Group(..) => [TextShape::any(true)].into(),
        };
        let joined = value.parts().iter().map(of_part).reduce(|a: Rc<[TextShape]>, b| {
            if a.len() * b.len() > MAX_SHAPES {
                return [TextShape::any(true)].into();
            }
            a.iter().cartesian_product(b.iter()).map(|(a, b)| a.then(b)).unique().collect()
        });
        joined.unwrap_or_else(|| [TextShape::of("")].into())
    }

    /// Finds or adds a label that holds `value`. `name` is the hint for a new label's name.
    pub fn label(&mut self, name: &str, value: &Term) -> LabelId {
        let tests = match value.parts() {
            [Fragment::Label(label)] => return *label,
            [Fragment::Group(label, expression, _)] => vec![matching(*label, expression)],
            _ => Vec::new(),
        };
        self.define(name, None, vec![Case { tests, value: value.clone(), comment: None }])
    }

    /// Whether `value` fits one of `patterns`.
    pub fn test(&mut self, value: &Term, patterns: impl IntoIterator<Item = Matcher>) -> Predicate {
        let (shapes, mut patterns) = (self.shapes(value), Vec::from_iter(patterns));
        patterns.retain(|it| shapes.iter().any(|shape| shape.decide(it) != Some(false)));
        let passes = |shape: &&TextShape| patterns.iter().any(|it| shape.decide(it) == Some(true));
        let passing = Vec::from_iter(shapes.iter().filter(passes));
        if patterns.is_empty() || passing.len() == shapes.len() {
            return Predicate::Known(!patterns.is_empty());
        }
        let is_enumerated = shapes.iter().all(|shape| shape.exact().is_some());
        if is_enumerated {
            patterns = passing.iter().filter_map(|it| it.exact()).map(Matcher::equals).collect();
        } else if shapes.iter().any(|shape| shape.may_be_empty)
            && patterns.iter().any(|it| it.matches(""))
            && !patterns.contains(&Matcher::equals(""))
        {
            // An empty value is an absent label, which only the empty filter matches.
            patterns.push(Matcher::equals(""));
        }
        let label = self.label("text", value);
        let patterns = patterns.into();
        Predicate::If(Condition { label, patterns, is_negated: false, is_enumerated })
    }

    pub fn is(&mut self, value: &Term, text: &str) -> Predicate {
        self.test(value, [Matcher::equals(text)])
    }

    pub fn is_present(&mut self, value: &Term) -> Predicate {
        self.test(value, [Matcher::Present])
    }

    pub fn matches(&mut self, value: &Term, expression: &Expression) -> Predicate {
        self.test(value, [Matcher::Regex(expression.clone())])
    }

    pub fn not(&self, test: Predicate) -> Predicate {
        match test {
            Predicate::Known(holds) => Predicate::Known(!holds),
            Predicate::If(it) if it.is_enumerated => {
                let texts = self.get(it.label).shapes.iter().filter_map(TextShape::exact);
                let others = texts.map(Matcher::equals).filter(|text| !it.patterns.contains(text));
                Predicate::If(Condition { patterns: others.collect(), ..it.clone() })
            }
            Predicate::If(it) => Predicate::If(Condition { is_negated: !it.is_negated, ..it }),
        }
    }

    /// The text that `group` of `expression` captures from `value`.
    pub fn group(&mut self, value: &Term, expression: &Expression, group: usize) -> Term {
        if let Some(text) = value.constant() {
            return Term::text(&expression.capture(text, group));
        }
        Term::from_iter([Fragment::Group(self.label("text", value), expression.clone(), group)])
    }

    /// The value of the first matching rule, or the empty value if none matches. `name` is the hint
    /// for the name of a new label.
    pub fn choose(&mut self, name: &str, rules: impl IntoIterator<Item = Case>) -> Term {
        self.choose_citing(name, None, rules)
    }

    /// The value `other` where `value` is empty, and elsewhere `then`.
    pub fn if_present(&mut self, name: &str, value: &Term, then: Term, other: Term) -> Term {
        let rule = Case::new([self.is_present(value)], then);
        self.choose(name, [rule, Case::otherwise(other)])
    }

    /// Like [`LabelGraph::choose`], with a comment for the label.
    pub fn choose_citing(
        &mut self,
        name: &str,
        comment: Option<&Rc<str>>,
        rules: impl IntoIterator<Item = Case>,
    ) -> Term {
        let rules = simplify(rules.into_iter().collect());
        match &rules[..] {
            [] => Term::default(),
            [only] if only.tests.is_empty() => only.value.clone(),
            _ => self.define(name, comment, rules).into(),
        }
    }

    fn define(&mut self, name: &str, comment: Option<&Rc<str>>, mut rules: Vec<Rule>) -> LabelId {
        let key = Vec::from_iter(rules.iter().map(|it| (it.tests.clone(), it.value.clone())));
        if let Some(&label) = self.by_rules.get(&key) {
            return label;
        }
        let has_default = rules.last().is_some_and(|rule| rule.tests.is_empty());
        let values = rules.iter().map(|rule| rule.value.clone());
        let values = values.chain((!has_default).then(Term::default)).unique();
        let mut shapes: Rc<[_]> =
            values.flat_map(|it| self.shapes(&it).to_vec()).unique().collect();
        if shapes.len() > MAX_SHAPES && shapes.iter().any(|shape| shape.exact().is_none()) {
            shapes = [TextShape::any(true)].into();
        }
        let indirect = self.tested_indirectly(&rules);
        rules.iter_mut().for_each(|rule| self.make_writable(rule, &indirect));
        let label = self.add(name, LabelKind::Rules { rules, comment: comment.cloned() }, shapes);
        self.by_rules.insert(key, label);
        label
    }

    /// The labels whose tests are moved into yes/no labels of their own. Otherwise rules that read
    /// several labels with many values each, such as the path and the user agent, would have too
    /// many combinations to tabulate.
    fn tested_indirectly(&self, rules: &[Rule]) -> BTreeSet<LabelId> {
        let conditions = rules.iter().flat_map(|rule| &rule.tests).filter(|it| !it.is_enumerated);
        let counts = conditions.unique().counts_by(|condition| condition.label);
        let in_values = BTreeSet::from_iter(rules.iter().flat_map(|rule| rule.value.labels()));
        let rare = counts.iter().filter(|&(label, &count)| {
            counts.len() > 1 && count < MIN_DIRECT_TESTS && !in_values.contains(label)
        });
        rare.map(|(&label, _)| label).collect()
    }

    /// Moves into a separate label whatever a scenario's rule cannot express: a second test of the
    /// same label, a second negation, and a group that is not from the rule's only regular
    /// expression.
    fn make_writable(&mut self, rule: &mut Rule, indirect: &BTreeSet<LabelId>) {
        let mut tests: Vec<Condition> = Vec::new();
        for test in rule.tests.drain(..) {
            let clashes =
                |it: &Condition| it.label == test.label || it.is_negated && test.is_negated;
            // In a rule's value, a group's name would hide the label of that name.
            let hides = test.expressions().flat_map(Expression::names).any(|(name, _)| {
                let label = self.by_name.get(&name);
                label.is_some_and(|&it| rule.value.parts().contains(&Fragment::Label(it)))
            });
            let is_direct = !hides && !indirect.contains(&test.label) && !tests.iter().any(clashes);
            tests.push(if is_direct { test } else { self.flag(test) });
        }
        let has_groups = |test: &&Condition| test.expressions().any(|it| it.groups() > 0);
        let only = tests.iter().filter(has_groups).exactly_one().ok().cloned();
        let parts = rule.value.parts().iter().map(|part| match part {
            Fragment::Group(label, expression, _) if only != Some(matching(*label, expression)) => {
                Fragment::Label(self.label("capture", &Term::from_iter([part.clone()])))
            }
            _ => part.clone(),
        });
        rule.value = parts.collect();
        rule.tests = tests;
    }

    /// Adds a yes/no label for `condition`, and returns the equivalent test of that label.
    fn flag(&mut self, condition: Condition) -> Condition {
        let name = format!("{}_fits", self.get(condition.label).name);
        let rule = Case { tests: vec![condition], value: Term::yes(), comment: None };
        let (label, patterns) = (self.define(&name, None, vec![rule]), [Matcher::equals("yes")]);
        Condition { label, patterns: patterns.into(), is_negated: false, is_enumerated: true }
    }

    /// `roots` and every label that they depend on. Each label sorts after the labels that it
    /// reads. The error is that of the first one whose value cannot be known.
    pub fn needed_for(
        &self,
        roots: impl IntoIterator<Item = LabelId>,
    ) -> Result<BTreeSet<LabelId>> {
        let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(label) = pending.pop() {
            match &self.get(label).source {
                _ if !needed.insert(label) => {}
                LabelKind::Rules { rules, .. } => {
                    for rule in rules {
                        pending.extend(rule.tests.iter().map(|it| it.label));
                        pending.extend(rule.value.labels());
                    }
                }
                LabelKind::Network(address, _) => pending.push(*address),
                LabelKind::Log | LabelKind::Unknown(_) => {}
            }
        }
        let check = |label| match &self.get(label).source {
            LabelKind::Unknown(error) => Err(error.clone()),
            _ => Ok(label),
        };
        needed.into_iter().map(check).collect()
    }
}

fn matching(label: LabelId, expression: &Expression) -> Condition {
    let patterns = [Matcher::Regex(expression.clone())].into();
    Condition { label, patterns, is_negated: false, is_enumerated: false }
}
