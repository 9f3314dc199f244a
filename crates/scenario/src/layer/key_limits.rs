//! A limit for each key: a `limit`, `burst` or `queue` that names a label.
//!
//! In `limit = "{quota}"` the label's values are rates. In `limit = "{rpm}/m"` they are counts.

use serde_json::json;

use crate::label::used::{Label, UsedLabels};
use rlsim_base::error::{Error, Result};
use rlsim_base::label::{Symbol, SymbolMap};
use rlsim_base::settings::{ConfigTable, Key, Scalar, Value};
use rlsim_base::units::{Nanos, Rate, thousands};
use rlsim_logs::whole_number;
use rlsim_model::control::adapt::LimitValue;

/// The keys that may name a label.
const KEYS: [&str; 3] = ["limit", "burst", "queue"];

/// A placeholder for the label's values, so that the layer's other keys can be read before a log
/// is.
const STAND_IN: i64 = 1_000_000;

/// For the schema: the label form of each of `keys` that may name a label.
pub(crate) fn label_keys(keys: &[Key]) -> Vec<Key> {
    let as_label = |key: &Key| Key {
        field: key.field,
        about: r#"A label in braces, such as "{quota}", to give each key its own value. If the label of a rate has plain numbers, add the period: "{rpm}/m"."#,
        schema: || json!({ "type": "string", "pattern": r"^\{.+\}" }),
    };
    keys.iter().filter(|key| KEYS.contains(&key.name())).map(as_label).collect()
}

/// A setting whose value comes from a label of each attempt.
#[derive(Clone, Debug)]
pub struct FromLabel<T> {
    pub key: &'static str,
    pub label: Label,
    /// The setting as written, such as `{quota}`.
    written: String,
    /// The period after the label, as in `{rpm}/m` or `{rpm} per minute`.
    period: Option<Nanos>,
    /// The setting for each value of the label. It is empty until the plan is bound.
    values: SymbolMap<Option<T>>,
}

impl<T: Copy> FromLabel<T> {
    /// Reads `key` if it names a label, and puts `stand_in` in its place.
    fn take(
        table: &mut ConfigTable,
        key: &'static str,
        stand_in: Value,
        labels: &mut UsedLabels,
    ) -> Result<Option<Self>> {
        let Some(node) = table.get_mut(key) else { return Ok(None) };
        let Value::Text(written) = node.value.clone() else { return Ok(None) };
        let braced = written.trim().strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let Some((name, rest)) = braced else { return Ok(None) };
        let period = match (rest, &stand_in) {
            ("", _) => None,
            (_, Value::Text(_)) => {
                let wanted = r#"a label with a period after it, such as "{rpm}/m""#;
                let rate: Rate = format!("1 {rest}").parse().map_err(|_| node.expected(wanted))?;
                Some(rate.period())
            }
            _ => return Err(node.expected(r#"a label alone, such as "{quota}""#)),
        };
        let label = labels.add(name.trim(), &node.span);
        node.value = stand_in;
        Ok(Some(Self { key, label, written, period, values: SymbolMap::from_iter([]) }))
    }

    /// Reads one value of the label as a rate above zero.
    pub(crate) fn parse_rate(&self, text: &str) -> Result<Rate> {
        if let Some(period) = self.period {
            return parse_count(text, self.key, 1).map(|count| Rate::new(count, period));
        }
        match text.trim().parse::<Rate>() {
            Ok(rate) if rate.millionths() > 0 => Ok(rate),
            Ok(_) => Err(Error::new(format!("the limit `{text}` is not above zero"))
                .help("reject such keys with a `block` layer")),
            Err(error) if parse_count(text, self.key, 0).is_ok() => Err(error.only_help(format!(
                "for a label with plain numbers, give the period in the layer: limit={}/m",
                self.written
            ))),
            Err(error) => Err(error),
        }
    }

    /// Keeps the label's `values`, and returns the highest by `size`.
    pub(crate) fn bind(&mut self, values: Vec<(Symbol, T)>, size: impl Fn(T) -> f64) -> Option<T> {
        self.values = values.iter().map(|&(symbol, value)| (symbol, Some(value))).collect();
        values.into_iter().map(|(_, value)| value).max_by(|&a, &b| size(a).total_cmp(&size(b)))
    }

    /// The value for the attempt that has these `labels`, unless it lacks the label.
    pub fn of(&self, labels: &[Symbol]) -> Option<T> {
        self.values.get(labels[self.label.0])
    }
}

/// The settings of a layer that come from labels. The layer's rule holds the highest value of each.
#[derive(Clone, Debug, Default)]
pub struct KeyLimits {
    pub limit: Option<FromLabel<LimitValue>>,
    /// The `burst` or the `queue`.
    pub size: Option<FromLabel<u64>>,
}

impl KeyLimits {
    /// Reads the keys of `table` that name labels. It also returns a copy of the table with
    /// placeholders for those keys. `limit` is a rate if `limits_rate`, and else a count.
    pub(crate) fn read(
        table: &ConfigTable,
        limits_rate: bool,
        labels: &mut UsedLabels,
    ) -> Result<(Self, ConfigTable)> {
        let (mut table, [limit, burst, queue]) = (table.clone(), KEYS);
        let count = || Value::Integer(STAND_IN);
        let stand_in = if limits_rate { Value::Text(format!("{STAND_IN}/s")) } else { count() };
        let limit = FromLabel::take(&mut table, limit, stand_in, labels)?;
        let burst = FromLabel::take(&mut table, burst, count(), labels)?;
        let size = match burst {
            None => FromLabel::take(&mut table, queue, count(), labels)?,
            burst => burst,
        };
        Ok((Self { limit, size }, table))
    }

    /// Each key that names a label, with that label and how it was written.
    fn each(&self) -> impl Iterator<Item = (&'static str, Label, &str)> {
        let limit = self.limit.iter().map(|it| (it.key, it.label, &*it.written));
        limit.chain(self.size.iter().map(|it| (it.key, it.label, &*it.written)))
    }

    /// The first key that names a label, if any does.
    pub fn first_key(&self) -> Option<&'static str> {
        self.each().next().map(|(key, ..)| key)
    }

    /// The labels of the limit and of the size. If only one is set, it is given twice.
    pub fn labels(&self) -> Option<[Label; 2]> {
        Some([self.each().next()?.1, self.each().last()?.1])
    }

    /// Replaces the highest values in `values` by the labels as written, and removes defaults that
    /// follow from the limit.
    pub(crate) fn show_in(&self, values: &mut Vec<(&'static str, Scalar)>, table: &ConfigTable) {
        if self.limit.is_some() {
            values.retain(|(key, _)| !KEYS.contains(key) || table.has(key));
        }
        for (key, _, written) in self.each() {
            let shown = values.iter_mut().filter(|(known, _)| *known == key);
            shown.for_each(|(_, value)| *value = Scalar::Word(written.to_owned()));
        }
    }
}

/// Reads a label's value as a whole number, `min` or above, for `key`. Spreadsheets may write it as
/// `40,000` or `20.0`. `1.250` is refused, since it may be a fraction or a thousand times that.
pub(crate) fn parse_count(text: &str, key: &str, min: u64) -> Result<u64> {
    let text = text.trim();
    let is_ambiguous = text.split_once('.').is_some_and(|(_, digits)| digits.len() == 3);
    let formatted = || whole_number(text.as_bytes()).filter(|_| !is_ambiguous).map(u64::from);
    let count = text.parse().ok().or_else(formatted);
    let count = count.filter(|count| (min..=Rate::MAX_COUNT).contains(count));
    count.ok_or_else(|| {
        let max = thousands(Rate::MAX_COUNT);
        Error::new(format!(
            "`{text}` is not a valid `{key}`: expected a whole number from {min} to {max}"
        ))
    })
}
