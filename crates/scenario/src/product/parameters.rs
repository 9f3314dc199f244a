//! The kinds of value and the checks that the parameters of several products share.

use serde_json::{Value as Json, json};

use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{ConfigTable, Count, Node, Scalar, Setting, Value};
use rlsim_base::units::{Nanos, Rate};

pub type Status = Count<200, 599>;

/// A duration that is written as a number of `UNIT` nanoseconds, or with a unit of its own.
#[derive(Clone, Copy, Debug)]
pub struct DurationIn<const UNIT: u64>(pub Nanos);

pub type Seconds = DurationIn<{ Nanos::SECOND.0 }>;
pub type Millis = DurationIn<{ Nanos::MILLISECOND.0 }>;
pub type Minutes = DurationIn<{ Nanos::MINUTE.0 }>;

impl<const UNIT: u64> Setting for DurationIn<UNIT> {
    fn read(node: &Node) -> Result<Self> {
        if matches!(node.value, Value::Text(_)) {
            return Nanos::read(node).map(Self);
        }
        let time = Nanos(UNIT).scaled(f64::read(node)?);
        (time <= Nanos::LONGEST)
            .then_some(Self(time))
            .ok_or_else(|| node.expected("at most 250 years"))
    }

    fn schema() -> Json {
        json!({ "anyOf": [f64::schema(), { "type": "string" }] })
    }
}

impl<const UNIT: u64> From<DurationIn<UNIT>> for Scalar {
    fn from(time: DurationIn<UNIT>) -> Self {
        Self::Duration(time.0)
    }
}

/// The value of a parameter that the chosen mode needs.
pub fn required<T>(value: Option<T>, key: &'static str) -> Result<T> {
    value.ok_or_else(|| Error::of_key(key, format!("the key `{key}` is missing")))
}

/// Refuses the first of `keys` that is written, since `mode` would ignore it.
pub fn refuse_unused(
    written: &ConfigTable,
    keys: &[&'static str],
    mode: impl std::fmt::Display,
) -> Result<()> {
    let unused = keys.iter().find(|key| written.has(key));
    unused.map_or(Ok(()), |key| Err(Error::of_key(key, format!("{mode} takes no `{key}`"))))
}

/// Refuses the value of `key` unless `holds`. `wanted` completes the message "`key` must be ...".
pub fn demand(holds: bool, key: &'static str, wanted: &str) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::of_key(key, format!("`{key}` must be {wanted}"))) }
}

/// Refuses a `time` with a fraction of a second, for a product that counts in whole seconds.
pub fn whole_seconds(time: Nanos, key: &'static str) -> Result<Nanos> {
    demand(time.0.is_multiple_of(Nanos::SECOND.0), key, "whole seconds").map(|()| time)
}

/// The rate of `count` a second, which may have a fraction.
pub fn per_second(count: f64, key: &'static str) -> Result<Rate> {
    demand((1e-6..=1e12).contains(&count), key, "from 0.000001 to 10^12")?;
    Ok(Rate::nearest(count, Nanos::SECOND))
}

/// The layer's `key`, if it is written as one word.
pub fn written_key(written: &ConfigTable) -> Option<&str> {
    match written.get("key")?.items() {
        [only] => only.text("a label").ok(),
        _ => None,
    }
}
