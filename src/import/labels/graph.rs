//! All labels that an import has made. Equal ones are made once.

use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use itertools::Itertools;

use super::shape::Shape;
use super::simplify::simplify;
use super::{Condition, Expression, LabelId, Part, Pattern, Rule, Test, Value};
use rlsim_base::error::Error;

/// A value with more shapes than this is taken to be any text.
const MAX_SHAPES: usize = 10_000;
/// A label that a list of rules tests in this many ways is tested there directly.
const MIN_DIRECT_TESTS: usize = 4;

#[derive(Debug)]
pub struct Label {
    /// Its name in the log, or else what to name it after.
    pub name: String,
    pub source: Source,
    shapes: Rc<[Shape]>,
}

#[derive(Debug)]
pub enum Source {
    Log,
    Rules {
        rules: Vec<Rule<Condition>>,
        comment: Option<Rc<str>>,
    },
    /// The network of the address in another label, with these prefixes for IPv4 and IPv6.
    Network(LabelId, (u8, u8)),
    /// Its value cannot be known, which is this error if a limit depends on it.
    Unknown(Error),
}

#[derive(Debug, Default)]
pub struct Labels {
    all: Vec<Label>,
    by_rules: HashMap<Vec<(Vec<Condition>, Value)>, LabelId>,
    by_name: HashMap<String, LabelId>,
}

impl Labels {
    pub fn get(&self, label: LabelId) -> &Label {
        &self.all[label.0]
    }

    fn add(&mut self, name: &str, source: Source, shapes: Rc<[Shape]>) -> LabelId {
        self.all.push(Label { name: name.to_owned(), source, shapes });
        LabelId(self.all.len() - 1)
    }

    /// The label that `name` alone identifies.
    fn named(&mut self, name: &str, source: Source, may_be_empty: bool) -> Value {
        let known = self.by_name.get(name).copied();
        let label =
            known.unwrap_or_else(|| self.add(name, source, [Shape::any(may_be_empty)].into()));
        self.by_name.insert(name.to_owned(), label);
        label.into()
    }

    /// The log's label called `name`.
    pub fn input(&mut self, name: &str, may_be_empty: bool) -> Value {
        self.named(name, Source::Log, may_be_empty)
    }

    /// A value that cannot be known.
    pub fn unknown(&mut self, error: Error) -> Value {
        self.named(&format!("unknown: {}", error.message()), Source::Unknown(error), true)
    }

    /// The network of `address`.
    pub fn network(&mut self, address: &Value, prefix: (u8, u8)) -> Value {
        let address = self.label("address", address);
        let is_same =
            |it: &Label| matches!(it.source, Source::Network(a, b) if (a, b) == (address, prefix));
        let known = self.all.iter().position(is_same).map(LabelId);
        let source = Source::Network(address, prefix);
        known.unwrap_or_else(|| self.add("network", source, [Shape::any(false)].into())).into()
    }

    /// Records that `value` is never empty, which its rules alone do not show.
    pub fn never_empty(&mut self, value: Value) -> Value {
        if let [Part::Label(label)] = value.parts() {
            self.all[label.0].shapes = [Shape::any(false)].into();
        }
        value
    }

    fn shapes(&self, value: &Value) -> Rc<[Shape]> {
        let of_part = |part: &Part| match part {
            Part::Text(text) => [Shape::Exact(text.clone())].into(),
            Part::Label(label) => self.get(*label).shapes.clone(),
            Part::Group(..) => [Shape::any(true)].into(),
        };
        let joined = value.parts().iter().map(of_part).reduce(|a: Rc<[Shape]>, b| {
            if a.len() * b.len() > MAX_SHAPES {
                return [Shape::any(true)].into();
            }
            a.iter().cartesian_product(b.iter()).map(|(a, b)| a.then(b)).unique().collect()
        });
        joined.unwrap_or_else(|| [Shape::Exact(String::new())].into())
    }

    /// A label that holds `value`. If a new one is needed, it is named after `name`.
    pub fn label(&mut self, name: &str, value: &Value) -> LabelId {
        let tests = match value.parts() {
            [Part::Label(label)] => return *label,
            [Part::Group(label, expression, _)] => vec![matching(*label, expression)],
            _ => Vec::new(),
        };
        self.define(name, None, vec![Rule { tests, value: value.clone(), comment: None }])
    }

    /// Whether `value` fits one of `patterns`.
    pub fn test(&mut self, value: &Value, patterns: impl IntoIterator<Item = Pattern>) -> Test {
        let (shapes, mut patterns) = (self.shapes(value), Vec::from_iter(patterns));
        patterns.retain(|it| shapes.iter().any(|shape| shape.decide(it) != Some(false)));
        let passes = |shape: &&Shape| patterns.iter().any(|it| shape.decide(it) == Some(true));
        let passing = Vec::from_iter(shapes.iter().filter(passes));
        if patterns.is_empty() || passing.len() == shapes.len() {
            return Test::Known(!patterns.is_empty());
        }
        let is_listed = shapes.iter().all(|shape| shape.exact().is_some());
        if is_listed {
            patterns = passing.iter().filter_map(|it| it.exact()).map(Pattern::equals).collect();
        } else if shapes.iter().any(Shape::may_be_empty)
            && patterns.iter().any(|it| it.matches(""))
            && !patterns.contains(&Pattern::equals(""))
        {
            // Only the empty filter fits a label that is absent.
            patterns.push(Pattern::equals(""));
        }
        let label = self.label("text", value);
        Test::Open(Condition { label, patterns: patterns.into(), is_negated: false, is_listed })
    }

    pub fn is(&mut self, value: &Value, text: &str) -> Test {
        self.test(value, [Pattern::equals(text)])
    }

    pub fn is_present(&mut self, value: &Value) -> Test {
        self.test(value, [Pattern::Present])
    }

    pub fn not(&self, test: Test) -> Test {
        match test {
            Test::Known(holds) => Test::Known(!holds),
            Test::Open(it) if it.is_listed => {
                let texts = self.get(it.label).shapes.iter().filter_map(Shape::exact);
                let others = texts.map(Pattern::equals).filter(|text| !it.patterns.contains(text));
                Test::Open(Condition { patterns: others.collect(), ..it.clone() })
            }
            Test::Open(it) => Test::Open(Condition { is_negated: !it.is_negated, ..it }),
        }
    }

    /// What the group numbered `group` of `expression` takes from `value`.
    pub fn group(&mut self, value: &Value, expression: &Expression, group: usize) -> Value {
        if let Some(text) = value.constant() {
            return Value::text(&expression.capture(text, group));
        }
        Value::from_iter([Part::Group(self.label("text", value), expression.clone(), group)])
    }

    /// The value of the first of `rules` that fits, or else the empty one. If that takes a new
    /// label, it is named after `name`.
    pub fn choose(&mut self, name: &str, rules: impl IntoIterator<Item = Rule>) -> Value {
        self.choose_citing(name, None, rules)
    }

    /// The value `first` unless it is empty, and else `second`.
    pub fn first_present(&mut self, name: &str, first: Value, second: Value) -> Value {
        let rule = Rule::new([self.is_present(&first)], first);
        self.choose(name, [rule, Rule::otherwise(second)])
    }

    /// Like [`Labels::choose`], with a comment for the label.
    pub fn choose_citing(
        &mut self,
        name: &str,
        comment: Option<&Rc<str>>,
        rules: impl IntoIterator<Item = Rule>,
    ) -> Value {
        let rules = simplify(rules.into_iter().collect());
        match &rules[..] {
            [] => Value::default(),
            [only] if only.tests.is_empty() => only.value.clone(),
            _ => self.define(name, comment, rules).into(),
        }
    }

    fn define(
        &mut self,
        name: &str,
        comment: Option<&Rc<str>>,
        mut rules: Vec<Rule<Condition>>,
    ) -> LabelId {
        let key = Vec::from_iter(rules.iter().map(|it| (it.tests.clone(), it.value.clone())));
        if let Some(&label) = self.by_rules.get(&key) {
            return label;
        }
        let has_default = rules.last().is_some_and(|rule| rule.tests.is_empty());
        let values = rules.iter().map(|rule| rule.value.clone());
        let values = values.chain((!has_default).then(Value::default)).unique();
        let mut shapes: Rc<[_]> =
            values.flat_map(|it| self.shapes(&it).to_vec()).unique().collect();
        if shapes.len() > MAX_SHAPES && shapes.iter().any(|shape| shape.exact().is_none()) {
            shapes = [Shape::any(true)].into();
        }
        let indirect = self.tested_indirectly(&rules);
        rules.iter_mut().for_each(|rule| self.make_writable(rule, &indirect));
        let label = self.add(name, Source::Rules { rules, comment: comment.cloned() }, shapes);
        self.by_rules.insert(key, label);
        label
    }

    /// The labels whose tests get labels of their own. Rules that read several labels with many
    /// values each, such as the path and the user agent, would have very many combinations.
    fn tested_indirectly(&self, rules: &[Rule<Condition>]) -> BTreeSet<LabelId> {
        let conditions = rules.iter().flat_map(|rule| &rule.tests).filter(|it| !it.is_listed);
        let counts = conditions.unique().counts_by(|condition| condition.label);
        let in_values = BTreeSet::from_iter(rules.iter().flat_map(|rule| rule.value.labels()));
        let rare = counts.iter().filter(|&(label, &count)| {
            counts.len() > 1 && count < MIN_DIRECT_TESTS && !in_values.contains(label)
        });
        rare.map(|(&label, _)| label).collect()
    }

    /// Gives a label of its own to each part of `rule` that a scenario's rule cannot hold: a second
    /// test of a label, a second negation, and a group of anything but the rule's one expression.
    fn make_writable(&mut self, rule: &mut Rule<Condition>, indirect: &BTreeSet<LabelId>) {
        let mut tests: Vec<Condition> = Vec::new();
        for test in rule.tests.drain(..) {
            let clashes =
                |it: &Condition| it.label == test.label || it.is_negated && test.is_negated;
            // In a rule's value, a group's name would hide the label of that name.
            let mut names =
                test.patterns.iter().filter_map(Pattern::expression).flat_map(|it| it.names());
            let hides = names.any(|(name, _)| {
                let is_named = |label: &LabelId| self.by_name.get(&name) == Some(label);
                rule.value.parts().iter().any(|it| matches!(it, Part::Label(it) if is_named(it)))
            });
            let is_direct = !hides && !indirect.contains(&test.label) && !tests.iter().any(clashes);
            tests.push(if is_direct { test } else { self.flag(test) });
        }
        let has_groups = |it: &&Condition| {
            it.patterns.iter().filter_map(Pattern::expression).any(|it| it.groups() > 0)
        };
        let only = tests.iter().filter(has_groups).exactly_one().ok().cloned();
        let parts = rule.value.parts().iter().map(|part| match part {
            Part::Group(label, expression, _) if only != Some(matching(*label, expression)) => {
                Part::Label(self.label("capture", &Value::from_iter([part.clone()])))
            }
            _ => part.clone(),
        });
        rule.value = parts.collect();
        rule.tests = tests;
    }

    /// The same condition, as a test of a new label.
    fn flag(&mut self, condition: Condition) -> Condition {
        let name = format!("{}_fits", self.get(condition.label).name);
        let rule = Rule { tests: vec![condition], value: Value::yes(), comment: None };
        let (label, patterns) = (self.define(&name, None, vec![rule]), [Pattern::equals("yes")]);
        Condition { label, patterns: patterns.into(), is_negated: false, is_listed: true }
    }

    /// The error of the first of `labels` whose value cannot be known.
    pub fn first_unknown(&self, labels: &BTreeSet<LabelId>) -> Option<&Error> {
        labels.iter().find_map(|&label| match &self.get(label).source {
            Source::Unknown(error) => Some(error),
            _ => None,
        })
    }

    /// `roots` and all that they depend on. Each comes after those that it reads.
    pub fn needed_for(&self, roots: impl IntoIterator<Item = LabelId>) -> BTreeSet<LabelId> {
        let (mut needed, mut pending) = (BTreeSet::new(), Vec::from_iter(roots));
        while let Some(label) = pending.pop() {
            match &self.get(label).source {
                _ if !needed.insert(label) => {}
                Source::Rules { rules, .. } => {
                    for rule in rules {
                        pending.extend(rule.tests.iter().map(|it| it.label));
                        pending.extend(rule.value.labels());
                    }
                }
                Source::Network(address, _) => pending.push(*address),
                Source::Log | Source::Unknown(_) => {}
            }
        }
        needed
    }
}

fn matching(label: LabelId, expression: &Expression) -> Condition {
    let patterns = [Pattern::Regex(expression.clone())].into();
    Condition { label, patterns, is_negated: false, is_listed: false }
}
