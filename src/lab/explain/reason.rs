//! Why an attempt passed, was delayed or was rejected, in a sentence.

use super::clock::RunClock;
use super::level::{Gauge, StateLevel};
use super::record::{AttemptRecord, LayerStep};
use rlsim_base::display::number::{format_value, trimmed};
use rlsim_base::table::Unit;
use rlsim_base::units::{Cost, Nanos, thousands};
use rlsim_model::decision::Decision;
use rlsim_scenario::{Layer, Plan, Rule};

impl AttemptRecord {
    /// The step that explains the attempt: its rejection, its longest delay, a rejection by a
    /// shadow, or else the limit with the least room left.
    pub fn decisive(&self, plan: &Plan) -> Option<&LayerStep> {
        let rank = |step: &LayerStep| {
            let delay =
                if plan.layers[step.layer].shadow { Nanos::ZERO } else { step.decision.delay() };
            (self.rejected_by == Some(step.layer), delay, step.decision.is_rejection())
        };
        let used = |step: &LayerStep| {
            step.after.as_ref().map_or(f64::NEG_INFINITY, StateLevel::share_used)
        };
        let deciding =
            self.steps.iter().filter(|it| !matches!(plan.layers[it.layer].rule, Rule::Risk(_)));
        deciding.max_by(|a, b| rank(a).cmp(&rank(b)).then(used(a).total_cmp(&used(b))))
    }

    pub(super) fn reason(&self, plan: &Plan, clock: RunClock) -> String {
        let Some(step) = self.decisive(plan) else { return "no layer applies to it".to_owned() };
        step.reason(&plan.layers[step.layer], clock)
    }
}

impl LayerStep {
    /// When an attempt like this rejected one would pass, if that is known.
    pub fn next_pass(&self) -> Option<Nanos> {
        Some(self.time + self.decision.retry_after()?.exact).filter(|&time| time < Nanos::LONGEST)
    }

    /// Whether a ban that had already begun rejected the attempt.
    pub(super) fn is_banned(&self, layer: &Layer) -> bool {
        layer.ban.is_some() && self.decision.is_own_rejection() && !self.starts_ban
    }

    /// The clause about what the attempt costs at `layer`, unless that is the usual one unit.
    fn charge(&self, layer: &Layer) -> String {
        let Some(rate) = layer.rate().filter(|rate| rate.algorithm.weighs_cost) else {
            return String::new();
        };
        let (cost, settled) =
            (thousands(self.cost.count()), self.settled.map(|it| thousands(it.count())));
        // An attempt that is charged afterwards is checked at a cost of 1, and reserves nothing.
        let reserves = rate.costs.reserve.is_some() && self.cost != Cost::ONE;
        match settled {
            Some(settled) if reserves => {
                format!(", with {cost} reserved for a final cost of {settled}")
            }
            Some(settled) => format!(", with a final cost of {settled}"),
            None if reserves => format!(", with {cost} to reserve"),
            None if self.cost != Cost::ONE => format!(", at a cost of {cost}"),
            None => String::new(),
        }
    }

    fn reason(&self, layer: &Layer, clock: RunClock) -> String {
        let (delay, is_rejected) = (self.decision.delay(), self.decision.is_rejection());
        let is_queue = matches!(self.before, Some(StateLevel { gauge: Gauge::Queue, .. }));
        let level =
            if is_rejected || is_queue || delay > Nanos::ZERO { &self.before } else { &self.after };
        let mut text = match level {
            _ if self.decision == Decision::UNAVAILABLE => "the store gave no answer".to_owned(),
            _ if self.is_banned(layer) => "the key is banned".to_owned(),
            Some(level) => describe(level, self.time, clock),
            None if layer.rate().is_some() => {
                "the store gave no answer, and the layer fails open".to_owned()
            }
            None if is_rejected => format!("the {} layer rejects it", layer.kind),
            None => format!("the {} layer lets it through", layer.kind),
        };
        text += &self.charge(layer);
        if let Some(ban) = layer.ban.filter(|_| self.starts_ban) {
            text += &format!(", which starts a ban of {ban}");
        }
        if delay > Nanos::ZERO {
            let wait = format_value(delay.as_seconds(), Unit::Seconds);
            let leaves = clock.show_earliest(self.time + delay);
            text += &format!("; it waits {wait} and leaves at {leaves}");
        } else if is_rejected && layer.has_queue() && !self.is_banned(layer) {
            text += &match self.lag {
                Nanos::ZERO => ", and the queue is full".to_owned(),
                lag => format!(
                    "; it times out after {}",
                    format_value(lag.as_seconds(), Unit::Seconds)
                ),
            };
        } else if let Some(next) = self.next_pass() {
            let verb = if layer.can_delay() { "is accepted" } else { "passes" };
            text += &format!("; the next request {verb} at {}", clock.show_earliest(next));
        } else if self.decision.is_own_rejection() && layer.rate().is_some() {
            text += "; it can never pass";
        }
        if layer.shadow { format!("shadow mode, not enforced: {text}") } else { text }
    }
}

/// Describes `level`. Amounts are rounded so that the limiter never seems to have more room than it
/// has.
fn describe(level: &StateLevel, now: Nanos, clock: RunClock) -> String {
    let amount = |value: f64| match value.abs() {
        1000.0.. => format_value(value, Unit::Number),
        _ => trimmed(value, 2).replace('-', "−"),
    };
    let left = amount((level.value * 100.0 + 1e-6).floor() / 100.0);
    let (used, capacity) =
        (amount((level.value * 100.0 - 1e-6).ceil() / 100.0), amount(level.capacity));
    let used_since = |time: Option<Nanos>| {
        let since = time.map(|it| format!(" since {}", clock.show(it))).unwrap_or_default();
        format!("{used} of {capacity} used{since}")
    };
    match level.gauge {
        Gauge::Tokens => format!("{left} of {capacity} tokens left"),
        Gauge::Meter => format!("the bucket holds {used} of {capacity}"),
        Gauge::Queue if level.value == 0.0 => "there is no backlog".to_owned(),
        Gauge::Queue => format!("the backlog is {used}, and up to {capacity} is allowed"),
        Gauge::Permits { next_free } if next_free > now => {
            let until = clock.show_earliest(next_free);
            format!("earlier requests have used all permits until {until}")
        }
        Gauge::Permits { .. } => format!("{left} of {capacity} permits stored"),
        Gauge::Window(_) | Gauge::Weighted { previous: 0, .. } => {
            used_since(level.window().map(|span| span.start))
        }
        Gauge::Sliding { oldest, .. } => used_since(oldest),
        Gauge::Weighted { previous, carried, .. } => {
            let (carried, previous) = (amount(carried), thousands(previous));
            format!(
                "{used} of {capacity} used, including {carried} of the previous window's {previous}"
            )
        }
        Gauge::InFlight => format!("{used} of {capacity} in flight"),
    }
}
