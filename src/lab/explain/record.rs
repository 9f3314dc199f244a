//! Records each layer's decision on one client's attempts, and the state behind each decision.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use hashbrown::HashMap;

use super::level::{StateCopy, StateLevel};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Cost, Nanos, Rate, thousands};
use rlsim_engine::{KeyState, Moment, Notice, Observer, RequestOrigin, StateId, View};
use rlsim_model::attempt::{Attempt, Identity};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Probe;

const MAX_ATTEMPTS: usize = 20_000;

/// One layer's decision on one attempt.
#[derive(Clone, Debug, Default)]
pub struct LayerStep {
    pub layer: usize,
    /// When the state was read, or else when the layer decided.
    pub time: Nanos,
    /// For a shadow layer, this decision was not enforced.
    pub decision: Decision,
    /// How long after `time` the decision came, because of a store or a queue.
    pub lag: Nanos,
    /// The cost that had to fit.
    pub cost: Cost,
    /// The final cost, if `cost` was a reservation.
    pub settled: Option<Cost>,
    /// The key's own limit, if it has one and the attempt passed.
    pub limit: Option<Rate>,
    pub key: Option<String>,
    pub instance: u32,
    /// The state that decided, if the layer has one and could reach it.
    pub state: Option<StateId>,
    /// The state's level before and just after the decision.
    pub before: Option<StateLevel>,
    pub after: Option<StateLevel>,
    pub starts_ban: bool,
    is_decided: bool,
}

/// One attempt, with all that happened to it in the layers.
#[derive(Clone, Debug, Default)]
pub struct AttemptRecord {
    pub time: Nanos,
    pub attempt: Attempt,
    pub origin: RequestOrigin,
    /// The layers that applied to it, in order.
    pub steps: Vec<LayerStep>,
    pub rejected_by: Option<usize>,
    /// The total delay in all layers.
    pub delay: Nanos,
}

impl AttemptRecord {
    fn step(&mut self, layer: usize) -> &mut LayerStep {
        let index = self.steps.partition_point(|step| step.layer < layer);
        if self.steps.get(index).is_none_or(|step| step.layer != layer) {
            self.steps.insert(index, LayerStep { layer, ..LayerStep::default() });
        }
        &mut self.steps[index]
    }

    fn update(&mut self, notice: Notice, attempt: &Attempt, view: View<'_>) {
        match notice {
            Notice::Decided { layer, .. } if attempt.decision != Decision::SKIP => {
                let step = self.step(layer);
                if step.state.is_none() && !step.is_decided {
                    (step.time, step.cost) = (attempt.time(view.now), attempt.cost);
                }
                (step.decision, step.is_decided) = (attempt.decision, true);
                step.lag = attempt.time(view.now) - step.time;
                step.instance = view.plan.layers[layer].at.instance(attempt);
                step.key = view.key_name(attempt);
            }
            Notice::Charged { layer, limit, .. } => self.step(layer).limit = limit,
            Notice::Settled { layer, .. } => self.step(layer).settled = Some(attempt.cost),
            Notice::Banned { layer } => self.step(layer).starts_ban = true,
            Notice::Delayed(delay) => {
                self.delay += delay;
                self.step(attempt.layer.into()).decision = Decision::allow_after(delay);
            }
            Notice::Rejected => {
                let step = self.step(attempt.layer.into());
                (step.decision, step.is_decided) = (attempt.decision, true);
                self.rejected_by = Some(attempt.layer.into());
            }
            _ => {}
        }
    }
}

/// An observer that makes an [`AttemptRecord`] of each attempt that starts in a span.
pub(super) struct AttemptRecorder<'a> {
    span: &'a RangeInclusive<Nanos>,
    records: Vec<AttemptRecord>,
    indices: HashMap<Identity, usize>,
    /// For each layer in a shared zone, the first state that it decided on.
    limits: BTreeMap<usize, StateCopy>,
}

impl<'a> AttemptRecorder<'a> {
    pub fn new(span: &'a RangeInclusive<Nanos>) -> Self {
        let (records, indices, limits) = Default::default();
        Self { span, records, indices, limits }
    }

    /// The records, and the states that carry the limit of each layer in a shared zone.
    pub fn finish(mut self) -> (Vec<AttemptRecord>, BTreeMap<usize, StateCopy>) {
        self.records.iter_mut().for_each(|record| record.steps.retain(|step| step.is_decided));
        (self.records, self.limits)
    }

    fn record(&mut self, attempt: &Attempt) -> Option<&mut AttemptRecord> {
        self.indices.get(&attempt.identity()).map(|&index| &mut self.records[index])
    }
}

impl Observer for AttemptRecorder<'_> {
    fn probe(&self) -> Probe {
        Probe { retry: true, state: true, ..Probe::default() }
    }

    fn observe(&mut self, notice: Notice, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        for attempt in attempts {
            let time = attempt.time(view.now);
            if let Some(record) = self.record(attempt) {
                record.update(notice, attempt, view);
            } else if matches!(notice, Notice::Started) && self.span.contains(&time) {
                self.indices.insert(attempt.identity(), self.records.len());
                let (attempt, origin) = (*attempt, RequestOrigin::of(attempt, view));
                self.records.push(AttemptRecord { time, attempt, origin, ..Default::default() });
            }
        }
        if self.records.len() > MAX_ATTEMPTS {
            let most = thousands(MAX_ATTEMPTS as u64);
            let message = format!("the span has more attempts to explain than the limit of {most}");
            return Err(Error::new(message).help("shorten it with --from and --to"));
        }
        Ok(())
    }

    fn inspect(
        &mut self,
        moment: Moment,
        id: StateId,
        state: KeyState<'_>,
        attempt: &Attempt,
        view: View<'_>,
    ) {
        let Some(record) = self.record(attempt) else { return };
        let (step, now) = (record.step(attempt.layer.into()), attempt.time(view.now));
        match moment {
            // A store serves a call even after its caller has given up and decided without it.
            Moment::BeforeDecision if step.is_decided => {}
            Moment::BeforeDecision => {
                (step.state, step.time, step.cost) = (Some(id), now, attempt.cost);
                step.before = Some(StateLevel::of(state, id.slot, now));
                let layer = step.layer;
                if view.plan.layers[layer].shares_state_of.is_some() {
                    self.limits.entry(layer).or_insert_with(|| StateCopy::of(state, id.slot, now));
                }
            }
            Moment::AfterChange if step.state == Some(id) && !step.is_decided => {
                step.after = Some(StateLevel::of(state, id.slot, now));
            }
            Moment::AfterChange => {}
        }
    }
}
