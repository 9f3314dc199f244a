//! The limits on the size of a scenario.
//!
//! They are checked before any setup is built, because each setup copies the settings, and names
//! are found by linear search.

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::PoolText;
use rlsim_base::settings::{ConfigTable, Entry, Node, Value};
use rlsim_base::units::thousands;

/// The most setups after fan-out, and the most entries of a table or a list.
pub(crate) const MAX_ENTRIES: usize = 1000;
/// The most labels of a setup. An imported configuration has several for each server.
pub(crate) const MAX_LABELS: usize = 10_000;
/// The most values that all setups have together.
const MAX_VALUES: usize = 1_000_000;
/// The most different spans in `peak_over`. Each one is a column of the results.
pub(crate) const MAX_SPANS: usize = 100;
/// The most expectations, each counted for every setup that it applies to.
pub(crate) const MAX_CHECKS: usize = 100_000;
/// The most clients of closed loops. Each has an event in the queue throughout the run.
pub(crate) const MAX_WORKERS: usize = 4_000_000;
/// The most replicas of all regions together.
pub(crate) const MAX_REPLICAS: usize = 1_000_000;
/// A class or a layer counts as this many values, since it has its own accumulators.
const VALUES_PER_METER: usize = 20;
/// A text counts as one more value for every this many bytes.
const BYTES_PER_VALUE: usize = 64;
/// A numbered pool counts as this many values, since a small pool is expanded into its texts.
const VALUES_PER_POOL: usize = 100;

/// Refuses a `count` that is over `max`. `excess` says what there is too much of.
pub(crate) fn check(count: usize, max: usize, excess: &str, span: &SourceSpan) -> Result<()> {
    if count > max {
        return Err(span.error(format!("{excess} than the limit of {}", thousands(max as u64))));
    }
    Ok(())
}

/// Refuses a table or a list that is too long.
pub(crate) fn check_lengths<'a>(table: &'a ConfigTable, path: &mut Vec<&'a str>) -> Result<()> {
    for Entry { key, span, node } in &table.entries {
        path.push(key);
        let length = match &node.value {
            Value::Table(inner) => inner.entries.len(),
            _ => node.items().len(),
        };
        if !is_data(path) {
            let max = if path[..] == ["label"] { MAX_LABELS } else { MAX_ENTRIES };
            check(length, max, &format!("`{key}` has more entries"), span)?;
        }
        if let Value::Table(inner) = &node.value {
            check_lengths(inner, path)?;
        }
        path.pop();
    }
    Ok(())
}

/// Whether `path` leads to data, which may be as long as the file allows: a label's weights, a
/// filter's values, a curve's points or a log's files. A derived label's rules have a limit of
/// their own.
fn is_data(path: &[&str]) -> bool {
    matches!(
        path,
        [.., "traffic", _, "client" | "request" | "bots", _]
            | [.., "traffic", _, "points" | "file"]
            | [.., "label", _, "rules"]
            | [.., _, _, "match" | "except", _]
    )
}

/// Counts the values of the setups so far against [`MAX_VALUES`].
#[derive(Debug, Default)]
pub(crate) struct SizeBudget(usize);

impl SizeBudget {
    /// Counts `copies` of a setup's `settings`.
    pub fn spend(&mut self, settings: &ConfigTable, copies: usize) -> Result<()> {
        let tables = ["traffic", "layer"].into_iter().filter_map(|it| settings.inner(it));
        let meters: usize = tables.map(|table| table.entries.len()).sum();
        self.0 += (values_in(settings) + meters * VALUES_PER_METER) * copies;
        check(self.0, MAX_VALUES, "the setups together have more values", &settings.span)
            .map_err(|it| it.help("each setup has a copy of all the tables: divide the scenario"))
    }
}

fn values_in(table: &ConfigTable) -> usize {
    table.entries.iter().map(|entry| text_weight(&entry.key) + node_weight(&entry.node)).sum()
}

fn node_weight(node: &Node) -> usize {
    1 + match &node.value {
        Value::Table(table) => values_in(table),
        Value::List(items) => items.iter().map(node_weight).sum(),
        Value::Text(text) => text_weight(text),
        _ => 0,
    }
}

fn text_weight(text: &str) -> usize {
    let is_pool = text.contains('{') && PoolText::parse(text).ok() != Some(PoolText::plain(text));
    text.len() / BYTES_PER_VALUE + if is_pool { VALUES_PER_POOL } else { 0 }
}
