//! Short descriptions of a run's layers, and warnings about layers that saw no traffic.

use std::hash::Hash;

use itertools::Itertools;

use super::{RunReport, Setup};
use rlsim_base::display::words::listed;
use rlsim_base::settings::{Entry, Node, Value};
use rlsim_scenario::Layer;

/// A key with more values than this has them listed without the setups that they belong to.
const MAX_ATTRIBUTED: usize = 3;
const MAX_VALUES: usize = 8;

type LayerUse<'a> = (Setup<'a>, &'a Layer);

impl RunReport<'_> {
    /// Each layer's name, and a summary of its settings. A value that only some setups have
    /// is followed by their types or names.
    pub(super) fn described_layers(&self) -> Vec<(&str, String)> {
        let uses = self.setups().flat_map(|setup| {
            let written =
                setup.plan.layers.iter().dedup_by(|a, b| a.written().name == b.written().name);
            written.map(move |layer| (layer.written().name, (setup, layer)))
        });
        grouped(uses).into_iter().map(|(name, uses)| (name, described(&uses))).collect()
    }

    /// The general layers that the layer `name` expands to, if it is a product. Where the setups
    /// differ, each line names the first setup that has it.
    pub(super) fn expansions(&self, name: &str) -> Vec<String> {
        let uses = self.setups().filter_map(|setup| {
            let mut origins = setup.plan.layers.iter().filter_map(|layer| layer.origin.as_ref());
            Some((&origins.find(|origin| origin.name == name)?.expansion, setup))
        });
        let kinds = grouped(uses);
        let lines = kinds.iter().flat_map(|(expansion, setups)| {
            let is_general = setups.len() == self.runs.len();
            let owner = if is_general { String::new() } else { format!(" ({})", setups[0].name()) };
            expansion.iter().map(move |spec| format!("{spec}{owner}"))
        });
        lines.collect()
    }

    /// What is likely a mistake in the scenario: each layer that saw no attempt, and each chart
    /// that cannot be made as it asks.
    pub fn warnings(&self) -> Vec<String> {
        let idle = self.setups().flat_map(|setup| {
            // A product's guard against requests without a key has nothing to do if all have one.
            let idle = setup.layers().filter(|(_, it)| it.allowed + it.rejected() == 0);
            let idle = idle.filter(|(layer, _)| !layer.is_key_guard());
            idle.map(move |(layer, stats)| (layer.name.as_str(), (setup, stats.skipped)))
        });
        let warning = |(name, idle): (&str, Vec<(Setup, u64)>)| {
            let setups = match idle.len() < self.runs.len() {
                true => format!(" in {}", listed(idle.iter().map(|(setup, _)| setup.name()))),
                false => String::new(),
            };
            let cause = match idle.iter().any(|&(_, skipped)| skipped > 0) {
                true => "no request passes its `match` and `except` and has a value for its `key`",
                false => "no request reached it",
            };
            format!("the layer `{name}` saw no attempt{setups}: {cause}")
        };
        grouped(idle).into_iter().map(warning).chain(self.chart_notes()).collect()
    }
}

fn described<'a>(uses: &[LayerUse<'a>]) -> String {
    let kinds = kinds(uses);
    let mut shared = vec![match kinds.len() {
        ..=MAX_ATTRIBUTED => kinds.iter().join(","),
        count => format!("{count} types,"),
    }];
    let mut particular = Vec::new();
    let pairs = |&it: &LayerUse<'a>| settings(it.1).into_iter().map(move |(k, v)| (k, (v, it)));
    for (key, values) in grouped(uses.iter().flat_map(pairs)) {
        match &grouped(values)[..] {
            [(value, users)] if users.len() == uses.len() => shared.push(format!("{key}={value}")),
            values if values.len() <= MAX_ATTRIBUTED => {
                for (value, users) in values {
                    particular.push((owners(users, uses), format!("{key}={value}")));
                }
            }
            values => {
                let first = values.iter().take(MAX_VALUES).map(|(value, _)| value).join(",");
                let more = if values.len() > MAX_VALUES { ",…" } else { "" };
                particular.push(("by setup".to_owned(), format!("{key}={first}{more}")));
            }
        }
    }
    let group = |(owners, pairs): (_, Vec<_>)| format!("; {} ({owners})", pairs.join(" "));
    let groups = grouped(particular).into_iter().map(group).join("");
    shared.join(" ").trim_end_matches(',').to_owned() + &groups
}

fn kinds(uses: &[LayerUse]) -> Vec<&'static str> {
    uses.iter().map(|(_, layer)| layer.written().kind).unique().collect()
}

/// Names the `users` of a value by their layer types, if no other use in `all` has one of those
/// types. Otherwise it names their setups.
fn owners(users: &[LayerUse], all: &[LayerUse]) -> String {
    let kinds = kinds(users);
    let of_those_kinds = all.iter().filter(|(_, layer)| kinds.contains(&layer.written().kind));
    match of_those_kinds.count() == users.len() {
        true => listed(kinds),
        false => listed(users.iter().map(|(setup, _)| setup.name())),
    }
}

/// The keys that were written, and the sizes and times that defaults resolved to.
fn settings(layer: &Layer) -> Vec<(String, String)> {
    let entries = &layer.written().table.entries;
    let written = entries.iter().filter(|entry| !["type", "peak_over"].contains(&&*entry.key));
    let pairs = written.flat_map(|Entry { key, node, .. }| match &node.value {
        // Of a table of tables, such as a risk layer's signals, only the names are shown.
        Value::Table(table) if table.entries.iter().any(|it| it.node.table().is_err()) => {
            table.entries.iter().map(|it| (format!("{key}.{}", it.key), inline(&it.node))).collect()
        }
        _ => vec![(key.clone(), inline(node))],
    });
    let is_default = |key| layer.origin.is_none() && layer.table.get(key).is_none();
    let defaults = layer.resolved().into_iter().filter(|(key, _)| is_default(*key));
    let sizes = defaults.filter(|(key, value)| value.is_positive() || *key == "burst");
    pairs.chain(sizes.map(|(key, value)| (key.to_owned(), value.to_string()))).collect()
}

fn inline(node: &Node) -> String {
    match &node.value {
        Value::Text(text) if text.is_empty() || text.contains([' ', ',']) => format!("\"{text}\""),
        Value::List(items) => items.iter().map(inline).join(","),
        Value::Table(table) => table.entries.iter().map(|it| &it.key).join(","),
        _ => node.text("").unwrap_or_default().to_owned(),
    }
}

/// Groups the values by key. The keys keep the order of their first appearance.
fn grouped<K: Clone + Eq + Hash, V>(pairs: impl IntoIterator<Item = (K, V)>) -> Vec<(K, Vec<V>)> {
    let pairs = Vec::from_iter(pairs);
    let keys = pairs.iter().map(|(key, _)| key.clone()).unique().collect_vec();
    let mut groups = pairs.into_iter().into_group_map();
    keys.iter().filter_map(|key| groups.remove_entry(key)).collect()
}
