//! Expectations: bounds on a metric, checked against the results of a run.

use std::fmt;

use super::{Metric, MetricScope, Results};
use rlsim_base::table::{Cell, Unit};
use rlsim_base::units::Nanos;

/// Inclusive or strict bounds on one metric, in the named setups.
#[derive(Clone, Debug)]
pub struct Expectation {
    pub setups: Vec<String>,
    pub scope: MetricScope,
    pub metric: Metric,
    pub min: Option<f64>,
    pub max: Option<f64>,
    /// Whether a value that equals a bound fails.
    pub is_strict: bool,
    /// How the bounds were written. Messages show values in the same way.
    pub notation: Notation,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    Number,
    Percent,
    Duration,
}

impl Notation {
    fn show(self, value: f64, unit: Unit) -> String {
        let rounded = |value: f64| (value * 1e6).round() / 1e6;
        match self {
            Self::Number => rounded(value).to_string(),
            Self::Percent => format!("{}%", rounded(value * 100.0)),
            Self::Duration if unit == Unit::Millis => Nanos::MILLISECOND.scaled(value).to_string(),
            Self::Duration => Nanos::SECOND.scaled(value).to_string(),
        }
    }
}

/// The result of checking an expectation for one setup.
#[derive(Clone, Debug)]
pub struct ExpectationResult {
    pub expectation: Expectation,
    pub setup: String,
    pub value: Cell,
    /// For a log with coarse timestamps, the value with requests bunched on their timestamps.
    pub bunched: Option<Cell>,
}

impl Expectation {
    /// A result for each of the `runs` that it applies to.
    pub fn check(&self, runs: &[Results]) -> Vec<ExpectationResult> {
        let value = |run: &Results| self.scope.value(&self.metric, run);
        let result = |run: &Results| {
            let (value, bunched) = (value(run)?, run.bunched.as_deref().and_then(value));
            Some(ExpectationResult {
                expectation: self.clone(),
                setup: run.setup.clone(),
                value,
                bunched,
            })
        };
        runs.iter().filter(|run| self.setups.contains(&run.setup)).filter_map(result).collect()
    }

    /// Whether `value` is within the bounds, allowing for rounding error.
    pub fn allows(&self, value: f64) -> bool {
        const ROUNDING: f64 = 1e-9;
        let slack = if self.is_strict { -ROUNDING } else { ROUNDING };
        self.min.is_none_or(|min| value >= min - slack)
            && self.max.is_none_or(|max| value <= max + slack)
    }
}

impl ExpectationResult {
    /// Whether the expectation holds, both spread and bunched. A metric without a value fails.
    pub fn is_met(&self) -> bool {
        let holds = |cell: &Cell| cell.number().is_some_and(|it| self.expectation.allows(it));
        holds(&self.value) && self.bunched.iter().all(holds)
    }
}

/// Such as `fixed-window: peak_ratio is 2, expected at most 1.1`.
impl fmt::Display for ExpectationResult {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Expectation { scope, metric, min, max, is_strict, notation, .. } = &self.expectation;
        let show = |value: f64| notation.show(value, metric.unit());
        f.write_str(&self.setup)?;
        if let Some((column, name)) = scope.filter() {
            write!(f, ", {column} {name}")?;
        }
        let state = |cell: &Cell| match cell.number() {
            Some(value) => format!("is {}", show(value)),
            None => "has no value".to_owned(),
        };
        write!(f, ": {metric} {}", state(&self.value))?;
        if let Some(bunched) = self.bunched.as_ref().filter(|&bunched| *bunched != self.value) {
            write!(f, " with requests spread and {} with requests bunched", state(bunched))?;
        }
        match (min.map(show), max.map(show)) {
            (Some(min), Some(max)) if min == max => write!(f, ", expected {min}"),
            (Some(min), Some(max)) => write!(f, ", expected {min} to {max}"),
            (Some(min), None) if *is_strict => write!(f, ", expected more than {min}"),
            (None, Some(max)) if *is_strict => write!(f, ", expected less than {max}"),
            (Some(min), None) => write!(f, ", expected at least {min}"),
            (None, Some(max)) => write!(f, ", expected at most {max}"),
            (None, None) => Ok(()),
        }
    }
}
