//! The observers that every run has: they feed the meters from which its results are made.

use super::comparison::Comparison;
use super::notice::Notice;
use crate::client::ClientIndex;
use crate::outcome::Outcome;
use crate::queue::Slab;
use rlsim_base::error::{Error, Result};
use rlsim_base::hint::unlikely;
use rlsim_base::label::Symbol;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Cohort;
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_model::metrics::{
    AlertMonitor, AttemptCounts, ClassStats, ClientMeter, CountKind, Gauges, LabelCounter,
    LayerMeter, LayerStats, LayerTimelineRow, Recorder, Results, TimeLayout,
};
use rlsim_model::traffic::Class;
use rlsim_scenario::{Label, Layer, MAX_ROWS, Plan, Position};

/// The most rows of one breakdown.
const MAX_BREAKDOWN_ROWS: usize = 10_000_000;

/// Peaks are worked out on other cores only in long runs, and if few layers need memory for that.
const MIN_OFFLOADED_REQUESTS: f64 = 4e6;
const MAX_OFFLOADED_LAYERS: usize = 4;

/// A timeline that grows past this many rows of a default step is made again with a longer one.
pub const MAX_DEFAULT_ROWS: usize = 20_000;

/// The meters of one run.
pub struct Observers<'a> {
    plan: &'a Plan,
    step: Nanos,
    recorder: Recorder,
    /// The cohort of every client, if they all have the same.
    only_cohort: Option<Cohort>,
    client_meter: ClientMeter,
    layers: Vec<LayerMeter>,
    /// One for each of the plan's counted labels.
    labels: Vec<LabelCounter>,
    /// Each alert, with the label that it is judged by.
    alerts: Vec<(Option<Label>, AlertMonitor<'a>)>,
    comparison: Option<Comparison<'a>>,
    /// Whether there is any counted label, alert or comparison.
    has_extra_counters: bool,
    last_answer: Nanos,
}

impl<'a> Observers<'a> {
    /// For a timeline with rows of `step`. If `sends_at_once`, no [`Notice::Sent`] will come.
    pub fn new(
        plan: &'a Plan,
        step: Nanos,
        clients: &ClientIndex<'_>,
        sends_at_once: bool,
    ) -> Self {
        let alerts = plan.alerts.iter().map(|(name, rule)| {
            let label = rule.by.as_ref().and_then(|label| plan.label(label));
            (label, AlertMonitor::new(name, rule, &plan.symbols))
        });
        let layout = TimeLayout { step, ..plan.layout.clone() };
        let comparison = Comparison::new(plan);
        Self {
            plan,
            step,
            has_extra_counters: comparison.is_some()
                || plan.counted_labels.len() + plan.alerts.len() > 0,
            comparison,
            recorder: Recorder::new(&layout, plan.classes.len(), sends_at_once),
            only_cohort: match &plan.classes[..] {
                [class]
                    if class.bot || class.replay().is_none_or(|it| !it.bots.contains(&true)) =>
                {
                    Some(Cohort::new(0, class.bot))
                }
                _ => None,
            },
            client_meter: ClientMeter::new(plan.classes.len(), clients.has_shared_clients()),
            layers: plan.layers.iter().map(|layer| layer_meter(layer, plan)).collect(),
            labels: plan
                .counted_labels
                .iter()
                .map(|it| LabelCounter::new(&plan.symbols, it.shown))
                .collect(),
            alerts: alerts.collect(),
            last_answer: Nanos::ZERO,
        }
    }

    /// Passes a notice on. Each caller names its kind, so inlining leaves only one arm.
    #[inline(always)]
    pub fn notify(&mut self, notice: Notice, attempts: &[Attempt], now: Nanos, slab: &Slab) {
        match notice {
            Notice::Started => {
                // The recorder adds the requests to the attempts when it closes an interval.
                let is_first = attempts.first().is_some_and(|attempt| attempt.number == 1);
                self.count(
                    attempts,
                    if is_first { CountKind::Requests } else { CountKind::Attempts },
                );
            }
            Notice::Sent => self.count(attempts, CountKind::Sent),
            Notice::Reached { layer } => self.layers[layer].reach(attempts, now),
            Notice::Read { .. } => {}
            Notice::Challenged => self.client_meter.challenge(attempts),
            Notice::Banned { layer } => self.layers[layer].ban(),
            Notice::Decided { layer, max_cost } => {
                self.layers[layer].record_decisions(attempts, max_cost)
            }
            Notice::Delayed(_) => {
                let first_delays = attempts.iter().filter(|attempt| !attempt.is(Flags::DELAYED));
                first_delays.for_each(|it| self.recorder.count(it.cohort, CountKind::Delayed, 1));
            }
            Notice::Departed { layer } => self.layers[layer].depart(attempts, now),
            Notice::Charged { layer, limit, is_final } => {
                self.layers[layer].charge(attempts, now, limit, is_final)
            }
            Notice::Settled { layer, departure } => self.layers[layer].settle(attempts, departure),
            Notice::Rejected => {
                let Some(first) = attempts.first() else { return };
                let stopped = match self.plan.layers[usize::from(first.layer)].at {
                    Position::Client => CountKind::StoppedAtClient,
                    Position::Gateway => CountKind::StoppedAtGateway,
                    Position::Server => CountKind::StoppedAtServer,
                };
                self.client_meter.record_rejections(attempts);
                self.leave_layers(attempts, stopped, slab);
            }
            Notice::Admitted => self.leave_layers(attempts, CountKind::Admitted, slab),
            Notice::AbandonedUnsent => {
                self.leave_layers(attempts, CountKind::AbandonedUnsent, slab)
            }
            Notice::Shed => self.count(attempts, CountKind::StoppedAtBackend),
            Notice::Answered(outcome) => {
                if let ([attempt], Outcome::Succeeded | Outcome::Error) = (attempts, outcome)
                    && attempt.is(Flags::ABANDONED)
                {
                    self.count(attempts, CountKind::Wasted);
                }
            }
            Notice::Concluded { outcome, is_retried } => {
                self.conclude(attempts, outcome, is_retried, now)
            }
            Notice::LimitMoved { layer, count } => self.layers[layer].set_limit(count),
        }
    }

    #[inline(always)]
    fn count(&mut self, attempts: &[Attempt], counted: CountKind) {
        match self.only_cohort {
            Some(cohort) if attempts.len() > 1 => {
                self.recorder.count(cohort, counted, attempts.len() as u64)
            }
            _ => {
                attempts.iter().for_each(|attempt| self.recorder.count(attempt.cohort, counted, 1))
            }
        }
    }

    /// The layers have finished with `attempts`, in the way that is `counted`.
    #[inline(always)]
    fn leave_layers(&mut self, attempts: &[Attempt], counted: CountKind, slab: &Slab) {
        self.count(attempts, counted);
        if unlikely(self.has_extra_counters) {
            let is_rejected = !matches!(counted, CountKind::Admitted | CountKind::AbandonedUnsent);
            self.count_extras(attempts, is_rejected, slab);
        }
    }

    #[inline(never)]
    fn count_extras(&mut self, attempts: &[Attempt], is_rejected: bool, slab: &Slab) {
        if let Some(comparison) = &mut self.comparison {
            comparison.add(attempts, is_rejected, slab);
        }
        for (counted, counter) in self.plan.counted_labels.iter().zip(&mut self.labels) {
            let values =
                attempts.iter().map(|it| (slab.label(it.id, counted.label), it.cohort.is_bot()));
            counter.add(values, is_rejected);
        }
        for (label, monitor) in &mut self.alerts {
            for attempt in attempts {
                let value = label.map_or(Symbol::ABSENT, |it| slab.label(attempt.id, it));
                monitor.add(value, AttemptCounts::one(is_rejected, attempt.cohort.is_bot()));
            }
        }
    }

    /// The attempts of a batch end alike, and at the instants at which they arrive.
    #[inline(always)]
    fn conclude(&mut self, attempts: &[Attempt], outcome: Outcome, is_retried: bool, now: Nanos) {
        let Some(last) = attempts.last() else { return };
        if unlikely(!last.is(Flags::SENT)) {
            self.count(attempts, CountKind::EndedUnsent);
        } else if matches!(outcome, Outcome::Rejected { status: 429, .. }) {
            self.count(attempts, CountKind::Status429);
        }
        let counted = match outcome {
            _ if is_retried => return self.count(attempts, CountKind::Retried),
            Outcome::Succeeded => CountKind::Succeeded,
            Outcome::Degraded => CountKind::Degraded,
            Outcome::Rejected { .. } => CountKind::Rejected,
            Outcome::Shed | Outcome::Error => CountKind::Failed,
            Outcome::TimedOut => CountKind::TimedOut,
        };
        self.count(attempts, counted);
        let succeeded = counted == CountKind::Succeeded;
        if succeeded {
            self.recorder.latency(last.cohort, last.time(now) - last.arrived);
        }
        self.client_meter.end(attempts, succeeded);
        self.last_answer = self.last_answer.max(last.time(now));
    }

    /// The next instant at which an interval has to be closed. Nothing happens between `now` and
    /// `next_activity`, unless a timer fires.
    pub fn next_boundary(&self, now: Nanos, next_activity: Nanos) -> Nanos {
        if self.alerts.is_empty() {
            return self.recorder.interval_end();
        }
        // Alerts count by the second, so each second in which anything happens has to be closed.
        let is_pending = self.alerts.iter().any(|(_, monitor)| monitor.has_pending());
        let second = if is_pending { now } else { next_activity }.0 / Nanos::SECOND.0;
        self.recorder.interval_end().min(Nanos::seconds(second + 1))
    }

    /// Closes the intervals that end `now`, or all of them if the run has reached its `end`.
    /// Returns whether a step of the timeline is among them.
    pub fn reach_boundary(&mut self, now: Nanos, end: Option<Nanos>) -> bool {
        let judged = end.map_or(now, |end| Nanos::seconds(end.ceil_seconds()));
        self.alerts.iter_mut().for_each(|(_, monitor)| monitor.advance(judged));
        if now == self.recorder.interval_end() || end.is_some() {
            self.recorder.close_interval(now);
        }
        now == self.recorder.step_end() || end.is_some()
    }

    /// Ends a row of the timeline, with the state of the system and of each layer.
    pub fn close_step(
        &mut self,
        now: Nanos,
        gauges: Gauges,
        layers: impl Iterator<Item = LayerTimelineRow>,
    ) -> Result<()> {
        let step = self.recorder.steps();
        self.recorder.close_step(gauges);
        self.layers.iter_mut().zip(layers).for_each(|(meter, row)| meter.close_step(now, row));
        self.alerts.iter_mut().for_each(|(_, monitor)| monitor.close_step());
        if self.labels.iter_mut().map(|it| it.close_step(step as u32)).max()
            > Some(MAX_BREAKDOWN_ROWS)
        {
            return Err(Error::new("a breakdown has more rows than the limit of 10,000,000")
                .help("lengthen `step`, or use a label with fewer values in `by`"));
        }
        if step >= MAX_DEFAULT_ROWS && self.plan.layout.is_step_default {
            self.recorder.double_step();
        }
        if step as u64 == MAX_ROWS || now == Nanos::NEVER {
            let message =
                format!("the run still drains at {now}, past the limit of 1,000,000 timeline rows");
            return Err(Error::new(message)
                .help("lengthen `step`, or bound the waits with `max_wait` or `queue`"));
        }
        Ok(())
    }

    /// What was measured. `key_name` and `key_rank` take a layer's index and one of its keys.
    pub fn finish(
        self,
        clients: &ClientIndex<'_>,
        key_name: impl Fn(usize, u32) -> String,
        key_rank: impl Fn(usize, u32) -> u32,
    ) -> Results {
        let Self { plan, step, last_answer, .. } = self;
        let end = plan.layout.end.max(if plan.is_open_ended() { last_answer } else { Nanos::ZERO });
        let (all, by_class) = self.client_meter.stats(|client| clients.cohort(client));
        let classes = plan.classes.iter().zip(by_class);
        let layers = self.layers.into_iter().enumerate();
        let faults: Vec<_> = plan.system.faults.iter().map(|fault| fault.span.clone()).collect();
        let alerts = self.alerts.into_iter().map(|(_, monitor)| monitor.finish(&plan.symbols));
        let (alerts, firings): (_, Vec<_>) = alerts.unzip();
        let mut firings = firings.concat();
        firings.sort_by_key(|firing| firing.fired);
        let mut results = Results {
            setup: plan.name.clone(),
            step,
            end,
            last_answer,
            clients: all,
            classes: Vec::from_iter(classes.map(|(class, clients)| ClassStats {
                name: class.name.clone(),
                clients,
                ..ClassStats::default()
            })),
            layers: layers
                .map(|(index, meter)| {
                    meter.finish(&|key| key_name(index, key), &|key| key_rank(index, key))
                })
                .collect(),
            recovery: self.recorder.recovery(&faults),
            alerts,
            firings: (!plan.alerts.is_empty()).then_some(firings),
            ..Results::default()
        };
        for (counted, counter) in plan.counted_labels.iter().zip(self.labels) {
            let (affected, breakdown) =
                counter.finish(&plan.labels[counted.label.0], &plan.symbols);
            results.affected.extend(affected);
            results.breakdowns.extend(breakdown);
        }
        if let Some(comparison) = self.comparison {
            comparison.add_to(&mut results, &self.client_meter, clients);
        }
        self.recorder.finish(&mut results);
        results.phases.last_mut().into_iter().for_each(|last| last.span.end = end);
        results
    }
}

fn layer_meter(layer: &Layer, plan: &Plan) -> LayerMeter {
    let stats = LayerStats {
        name: layer.name.clone(),
        kind: layer.written().kind,
        is_shadow: layer.shadow,
        peak_over: layer.rate().map(|rate| rate.peak_over.clone()).unwrap_or_default(),
        highest_limit: layer.configured_limit(),
        ..LayerStats::default()
    };
    let has_log = plan.classes.iter().any(|class| class.replay().is_some());
    let last_instant = if plan.can_drain() { Nanos::NEVER } else { plan.layout.end };
    let is_unusual = |class: &Class| {
        class.bot
            || class.cost.is_some()
            || class.replay().is_some_and(|it| it.log.has_costs || it.bots.contains(&true))
    };
    let has_own_costs = layer.rate().is_some_and(|rate| rate.costs.key_in_force().is_some());
    let has_bans = plan.layers.iter().any(|layer| layer.ban.is_some());
    let has_details =
        layer.can_delay() || has_own_costs || has_bans || plan.classes.iter().any(is_unusual);
    let mut meter = LayerMeter::new(
        stats,
        has_details,
        layer.rate().map(|rate| rate.limit.period()),
        has_log,
        last_instant,
    );
    if plan.layers.len() <= MAX_OFFLOADED_LAYERS && plan.expected() >= MIN_OFFLOADED_REQUESTS {
        meter.use_other_cores();
    }
    if layer.defers_peaks() { meter.with_deferred_peaks(last_instant) } else { meter }
}
