//! Merges one table of settings into another, for setups, `--set`, `--vary` and SPECs.

use crate::layer::{CONTROLLERS, LAYERS};
use crate::tagged_union::TaggedUnion;
use crate::traffic::PATTERNS;
use rlsim_base::error::SourceKind;
use rlsim_base::random::RandomDuration;
use rlsim_base::settings::{ConfigTable, Entry, Node, Value};

/// Merges tables key by key, at every depth. Any other value in `over` replaces that in `base`.
pub(crate) fn apply(base: &mut ConfigTable, over: &ConfigTable) {
    merge(base, over, &mut Vec::new());
}

fn merge<'a>(base: &mut ConfigTable, over: &'a ConfigTable, path: &mut Vec<&'a str>) {
    if let Some(tagged_union) = tagged_union_at(path) {
        tagged_union.drop_foreign_keys(base, over);
    }
    for entry in &over.entries {
        path.push(&entry.key);
        match (base.inner_mut(&entry.key), &entry.node.value) {
            (Some(old), Value::Table(new)) if !replaces(old, new, path) => merge(old, new, path),
            _ => base.insert(entry.clone()),
        }
        path.pop();
    }
}

/// The text of each `--set` in `base` whose value `over` would replace.
pub(crate) fn overruled_flags(base: &ConfigTable, over: &ConfigTable) -> Vec<String> {
    let is_flag = |node: &Node| node.span.source().kind == SourceKind::SetFlag;
    let pairs = over.entries.iter().filter_map(|new| Some((base.get(&new.key)?, &new.node)));
    let flags = pairs.flat_map(|(old, new)| match (&old.value, &new.value) {
        (Value::Table(old), Value::Table(new)) => overruled_flags(old, new),
        _ if is_flag(old) && !is_flag(new) => vec![old.span.source().text.clone()],
        _ => Vec::new(),
    });
    flags.collect()
}

/// `path` without a leading `setup.NAME`, since a key in a setup means the same as at the top.
fn within_setup<'a, 'b>(path: &'a [&'b str]) -> &'a [&'b str] {
    match path {
        ["setup", _, rest @ ..] => rest,
        _ => path,
    }
}

fn tagged_union_at(path: &[&str]) -> Option<&'static TaggedUnion> {
    match within_setup(path) {
        ["traffic", _] => Some(&PATTERNS),
        ["layer", _] => Some(&LAYERS),
        ["layer", _, "adapt"] => Some(&CONTROLLERS),
        _ => None,
    }
}

/// Whether the `new` table at `path` replaces the `old` one instead of merging into it. That is so
/// for a label's weights, and for a distribution of another kind. Distributions of the same kind
/// merge, so that `service.p99` can be set alone.
fn replaces(old: &ConfigTable, new: &ConfigTable, path: &[&str]) -> bool {
    let is_parameter = |entry: &Entry| {
        RandomDuration::is_key(&entry.key) && !matches!(entry.node.value, Value::Table(_))
    };
    let is_distribution = old.entries.iter().all(is_parameter);
    let is_service = matches!(within_setup(path), ["traffic", _, "service"]);
    let is_other_shape = |new: &Entry| old.entries.iter().all(|old| shape(old) != shape(new));
    matches!(within_setup(path), ["traffic", _, "client" | "request", _])
        || is_service && !is_distribution && new.entries.iter().any(is_parameter)
        || is_distribution && new.entries.iter().any(is_other_shape)
}

/// The distribution that a key belongs to. Only the log-normal one has two keys.
fn shape(entry: &Entry) -> &str {
    if entry.key == "p99" { "median" } else { &entry.key }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use rlsim_base::error::SourceSpan;

    #[test]
    fn tables_merge_and_values_replace() {
        let parse = |text| ConfigTable::parse(&SourceSpan::of("test", text)).unwrap();
        for (base, over, result) in [
            ("a.b = { c = 1, d = 2 }", "a.b.c = 3", "a.b = { c = 3, d = 2 }"),
            ("by = ['a', 'b']", "by = ['c']", "by = ['c']"),
            (
                "s = { exponential = '1s' }",
                "s = { median = 1, p99 = 2 }",
                "s = { median = 1, p99 = 2 }",
            ),
            ("s.median = 1", "s.p99 = 3", "s = { median = 1, p99 = 3 }"),
            ("s = { median = 1, p99 = 2 }", "s.p99 = 3", "s = { median = 1, p99 = 3 }"),
            (
                "traffic.t.client.k = { a = 1 }",
                "traffic.t.client.k.b = 2",
                "traffic.t.client.k.b = 2",
            ),
            (
                "layer.l = { type = 'gcra', limit = '1/s', burst = 2, typo = 1 }",
                "layer.l.type = 'fixed-window'",
                "layer.l = { type = 'fixed-window', limit = '1/s', typo = 1 }",
            ),
            (
                "traffic.t = { pattern = 'steady', rate = '1/s', clients = 2 }",
                "traffic.t = { pattern = 'burst', size = 3 }",
                "traffic.t = { pattern = 'burst', clients = 2, size = 3 }",
            ),
        ] {
            let mut table = parse(base);
            apply(&mut table, &parse(over));
            assert_eq!(json!(table), json!(parse(result)), "{base} + {over}");
        }
    }
}
