//! Shortens a list of rules without changing what it gives.

use std::collections::VecDeque;

use itertools::Itertools;

use super::{Case, Condition, Predicate, Rule};

/// How many later rules are examined to decide whether a rule is redundant.
const MAX_LOOKAHEAD: usize = 2000;

/// Drops the rules that are unreachable or redundant, and the tests that always hold.
pub fn simplify(rules: Vec<Case>) -> Vec<Rule> {
    let possible = rules.into_iter().filter_map(|Case { tests, value, comment }| {
        Some(Rule { tests: conjunction(tests)?, value, comment })
    });
    let distinct = possible.unique_by(|rule| rule.tests.clone());
    let live = distinct.take_while_inclusive(|rule| !rule.tests.is_empty()).collect_vec();
    let mut needed = VecDeque::new();
    for rule in live.into_iter().rev() {
        if !is_redundant(&rule, &needed) {
            needed.push_front(rule);
        }
    }
    needed.into()
}

/// The conditions that remain of `tests`, or `None` if they can never all hold.
fn conjunction(tests: Vec<Predicate>) -> Option<Vec<Condition>> {
    let mut all: Vec<Condition> = Vec::new();
    for test in tests {
        match test {
            Predicate::Known(true) => {}
            Predicate::Known(false) => return None,
            Predicate::If(new) if all.iter().any(|old| old.excludes(&new)) => return None,
            Predicate::If(new) if all.iter().any(|old| old.implies(&new)) => {}
            Predicate::If(new) => {
                all.retain(|old| !new.implies(old));
                all.push(new);
            }
        }
    }
    Some(all)
}

/// Whether the requests that match `rule` would get the same value from the rules `after` it.
fn is_redundant(rule: &Rule, after: &VecDeque<Rule>) -> bool {
    let is_known = |how: fn(&Condition, &Condition) -> bool, other| {
        rule.tests.iter().any(|own| how(own, other))
    };
    for later in after.iter().take(MAX_LOOKAHEAD) {
        if later.tests.iter().any(|it| is_known(Condition::excludes, it)) {
            continue;
        }
        if later.value != rule.value {
            return false;
        }
        if later.tests.iter().all(|it| is_known(Condition::implies, it)) {
            return true;
        }
    }
    rule.value.is_empty() && after.len() <= MAX_LOOKAHEAD
}
