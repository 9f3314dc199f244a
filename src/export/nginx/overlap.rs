//! Whether one request can meet two layers.

use rlsim_base::label::{Filter, FilterKind};
use rlsim_scenario::{Condition, Selector};

/// Whether some request may match both selectors. The answer is yes whenever that is unclear.
pub fn overlap(one: &Selector, other: &Selector) -> bool {
    let clash = |a: &Condition, b: &Condition| {
        let shares = |one: &Filter| b.patterns.iter().any(|other| may_share_a_value(one, other));
        a.label == b.label && !a.patterns.iter().any(|filter| shares(filter))
    };
    let clashes = one.matches.iter().any(|a| other.matches.iter().any(|b| clash(a, b)));
    !(clashes || excepts(one, other) || excepts(other, one))
}

/// Whether the `except` of `one` covers every request that `other` matches.
fn excepts(one: &Selector, other: &Selector) -> bool {
    let implies = |narrow: &Condition, wide: &Condition| {
        let is_covered = |filter: &Filter| wide.patterns.iter().any(|it| covers(it, filter));
        wide.label == narrow.label && narrow.patterns.iter().all(|filter| is_covered(filter))
    };
    let follows = |wide| other.matches.iter().any(|narrow| implies(narrow, wide));
    !one.except.is_empty() && one.except.iter().all(follows)
}

/// Whether `wide` is sure to fit every value that `narrow` does.
fn covers(wide: &Filter, narrow: &Filter) -> bool {
    match (wide.kind(), narrow.kind()) {
        // A glob that matches another glob's text, stars included, matches all that the other does.
        (FilterKind::Glob(_), FilterKind::Glob(_)) => wide.matches(narrow.text()),
        (FilterKind::Range(wide), FilterKind::Range(narrow)) => wide.contains(narrow),
        _ => wide == narrow || only_value(narrow).is_some_and(|value| wide.matches(value)),
    }
}

fn may_share_a_value(one: &Filter, other: &Filter) -> bool {
    match (only_value(one), only_value(other), one.kind(), other.kind()) {
        (Some(value), ..) => other.matches(value),
        (_, Some(value), ..) => one.matches(value),
        (.., FilterKind::Range(a), FilterKind::Range(b)) => a.contains(b) || b.contains(a),
        _ => ends(one).zip(ends(other)).is_none_or(|((a, y), (b, z))| {
            (a.starts_with(b) || b.starts_with(a)) && (y.ends_with(z) || z.ends_with(y))
        }),
    }
}

fn glob_text(filter: &Filter) -> Option<&str> {
    matches!(filter.kind(), FilterKind::Glob(_)).then(|| filter.text())
}

/// The text of a glob without a star.
fn only_value(filter: &Filter) -> Option<&str> {
    glob_text(filter).filter(|text| !text.contains('*'))
}

/// The text before the first star of a glob, and after its last.
fn ends(filter: &Filter) -> Option<(&str, &str)> {
    let text = glob_text(filter)?;
    Some((text.split_once('*')?.0, text.rsplit_once('*')?.1))
}
