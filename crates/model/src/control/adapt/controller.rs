//! What every controller shares: its inputs, its bounds and the limit that it moves.

use std::fmt::Debug;

use serde_json::{Value as Json, json};

use crate::control::guard::{Call, CallOutcome};
use rlsim_base::error::Result;
use rlsim_base::settings::{
    ConfigTable, Count, Key, Located, Node, Positive, Setting, Settings, Value,
};
use rlsim_base::units::{Nanos, Rate};

/// A type of controller, which a scenario selects with `by`.
#[derive(Clone, Copy, Debug)]
pub struct ControllerKind {
    /// The value of `by` that selects it.
    pub name: &'static str,
    pub keys: &'static [Key],
    pub input: ControlInput,
    /// The defaults of `min` and `max`, as multiples of the written limit.
    pub(super) default_range: [f64; 2],
    pub(super) build: fn(&ConfigTable, &Bounds) -> Result<Box<dyn ControlRule>>,
}

/// What a controller looks at, and so what the engine must measure for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ControlInput {
    Load,
    /// The calls that the layer let through.
    Calls,
    /// The cost that reached the layer.
    Demand,
    /// The replicas that are ready. It acts at each change, not at intervals.
    Replicas,
}

/// What happened since a controller last acted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Observations {
    /// Busy worker time over total worker time.
    pub load: f64,
    /// The replicas that are ready now.
    pub replicas: u32,
    /// The highest cost that one key sent to one instance. The limit applies to each alone.
    pub demand: u64,
    /// The calls that failed behind the layer.
    pub failures: u64,
    /// The calls that succeeded or failed behind the layer.
    pub calls: u64,
    /// The total duration of these calls.
    pub call_time: Nanos,
    /// For a `concurrency` layer, the most calls in flight at the start of any of these calls.
    pub max_in_flight: u32,
}

impl Observations {
    /// Records a call that has ended.
    pub fn record(&mut self, call: Call) {
        if call.outcome != CallOutcome::Rejected {
            self.calls += 1;
            self.failures += u64::from(call.outcome != CallOutcome::Succeeded);
            self.call_time += call.duration;
            self.max_in_flight = self.max_in_flight.max(call.tag);
        }
    }

    pub(super) fn mean_latency(&self) -> Option<Nanos> {
        self.call_time.0.checked_div(self.calls).map(Nanos)
    }
}

pub(super) trait ControlRule: CloneRule + Debug + Send + Sync {
    /// The limit that follows `limit`, before it is clamped to the bounds.
    fn next(&mut self, limit: f64, observed: &Observations) -> f64;
}

pub(super) trait CloneRule {
    fn boxed_clone(&self) -> Box<dyn ControlRule>;
}

impl<T: ControlRule + Clone + 'static> CloneRule for T {
    fn boxed_clone(&self) -> Box<dyn ControlRule> {
        Box::new(self.clone())
    }
}

/// The value of a limit that a controller can move.
#[derive(Clone, Copy, Debug)]
pub enum LimitValue {
    Rate(Rate),
    /// The attempts that a `concurrency` layer allows in flight.
    InFlight(u64),
}

impl LimitValue {
    /// The count, in the limit's own period.
    pub fn count(self) -> f64 {
        match self {
            Self::Rate(rate) => rate.count(),
            Self::InFlight(count) => count as f64,
        }
    }

    /// The count of `other`, converted to this limit's period.
    pub(super) fn count_of(self, other: &Located<LimitValue>) -> Result<f64> {
        match (self, other.value) {
            (Self::Rate(limit), Self::Rate(rate)) => Ok(rate.over(limit.period())),
            (Self::InFlight(_), Self::InFlight(count)) => Ok(count as f64),
            (Self::Rate(_), _) => Err(other
                .span
                .error("expected a rate such as \"10/s\", because the limit is a rate")),
            _ => Err(other.span.error(
                "expected a whole number, because the limit is a number of attempts in flight",
            )),
        }
    }
}

impl Setting for LimitValue {
    fn read(node: &Node) -> Result<Self> {
        match node.value {
            Value::Text(_) => Positive::read(node).map(|Positive(rate)| Self::Rate(rate)),
            _ => Count::<1>::read(node).map(|Count(count)| Self::InFlight(count)),
        }
    }

    fn schema() -> Json {
        json!({ "type": ["string", "integer"] })
    }
}

settings! {
    /// The keys that every controller takes.
    pub struct ControllerKeys {
        /// The time between two changes. Default: 1s.
        every: Positive<Nanos> = Positive(Nanos::SECOND),
        /// The lowest limit. Default: 1 in the limit's period, or half the limit for `load`.
        min: Option<Located<LimitValue>>,
        /// The highest limit. Default: ten times the limit; twice for `load`, none for `replicas`.
        max: Option<Located<LimitValue>>,
    }
}

/// Where a limit starts and what it stays between.
#[derive(Clone, Copy, Debug)]
pub(super) struct Bounds {
    pub start: LimitValue,
    pub every: Nanos,
    pub min: f64,
    pub max: f64,
}

impl Bounds {
    /// Whether demand was below half of `limit`. Such an interval does not show that a higher
    /// limit is safe, and a limit that grew while traffic was low would admit the next overload.
    pub fn is_underused(&self, limit: f64, observed: &Observations) -> bool {
        let wanted = match self.start {
            LimitValue::Rate(_) => observed.demand as f64 * self.intervals_per_period(),
            LimitValue::InFlight(_) => observed.max_in_flight.into(),
        };
        wanted < limit / 2.0
    }

    /// The factor that converts an interval's demand into a rate limit's count.
    pub fn intervals_per_period(&self) -> f64 {
        match self.start {
            LimitValue::Rate(rate) => rate.period().0 as f64 / self.every.0 as f64,
            LimitValue::InFlight(_) => 1.0,
        }
    }
}

/// A controller with its bounds and the limit that it last set.
#[derive(Debug)]
pub struct LimitController {
    kind: &'static ControllerKind,
    bounds: Bounds,
    limit: f64,
    rule: Box<dyn ControlRule>,
}

impl LimitController {
    /// Builds a controller of `kind` from its table, for a limit that starts at `start`.
    pub fn new(
        kind: &'static ControllerKind,
        table: &ConfigTable,
        start: LimitValue,
    ) -> Result<Self> {
        let ControllerKeys { every: Positive(every), min, max } = ControllerKeys::pick(table)?;
        let measure =
            |level: Option<Located<LimitValue>>| level.map(|it| start.count_of(&it)).transpose();
        let [lowest, highest] = kind.default_range.map(|factor| start.count() * factor);
        let (min, max) = (measure(min)?, measure(max)?);
        let min = min.unwrap_or(lowest.max(1.0).min(start.count()).min(max.unwrap_or(highest)));
        let max = max.unwrap_or(min.max(highest));
        if min > max {
            return Err(table.error_at("min", "`min` is above `max`"));
        }
        let bounds = Bounds { start, every, min, max };
        Ok(Self { kind, bounds, limit: start.count(), rule: (kind.build)(table, &bounds)? })
    }

    pub fn input(&self) -> ControlInput {
        self.kind.input
    }

    /// The time between two changes, unless it follows the replicas.
    pub fn every(&self) -> Option<Nanos> {
        (self.kind.input != ControlInput::Replicas).then_some(self.bounds.every)
    }

    /// Moves the limit according to what was `observed`, and returns its new count.
    pub fn update(&mut self, observed: &Observations) -> f64 {
        self.limit = self.rule.next(self.limit, observed).clamp(self.bounds.min, self.bounds.max);
        self.limit
    }
}

impl Clone for LimitController {
    fn clone(&self) -> Self {
        Self { rule: self.rule.boxed_clone(), ..*self }
    }
}
