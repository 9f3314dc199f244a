//! All layers of a run, and the one function through which they decide.

use std::borrow::Cow;
use std::ops::Range;

use super::calls::Calls;
use super::group::{Group, Visit};
use super::index::FilterIndex;
use super::state::LayerState;
use super::waiting::{self, WaitEnd};
use crate::backend::Backend;
use crate::client::ClientIndex;
use crate::context::Context;
use crate::observe::Notice;
use crate::outcome::Outcome;
use crate::pipeline::{groups, indexed_ranges, needs_outcomes};
use crate::queue::{Action, StoreCall};
use crate::store::Stores;
use rlsim_base::hint::unlikely;
use rlsim_base::label::Symbol;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, AttemptId, Flags};
use rlsim_model::control::adapt::ControlInput;
use rlsim_model::control::guard::CallOutcome;
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Probe;
use rlsim_model::metrics::{LayerTimelineRow, Results};
use rlsim_scenario::{Label, Plan, Position, Rule};

/// The moments at which permits are returned. Each layer's permit is returned at the earliest
/// moment that applies to that layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Release {
    /// The work has ended, and the answer has yet to cross the network.
    WorkEnded,
    /// The client has given up, and the work may go on.
    TimedOut,
    /// The answer has reached the client.
    Answered,
}

/// The backend and the stores, which controllers and split limits read.
#[derive(Clone, Copy)]
pub struct ControlInputs<'s> {
    pub backend: &'s Backend,
    pub stores: &'s Stores,
}

/// The layers, by their index in the plan.
#[derive(Debug)]
pub struct Layers<'a> {
    layers: Vec<LayerState<'a>>,
    /// The layer that each of an attempt's permits belongs to.
    permit_owners: Vec<usize>,
    /// The labels that risk layers set.
    risk_labels: Vec<Label>,
    /// By layer, the layers that it decides together with.
    groups: Vec<Range<usize>>,
    index: FilterIndex<'a>,
    /// Room for [`Group::checked`] and [`Group::order`].
    checked: Vec<Attempt>,
    order: Vec<Visit>,
    /// The numbers from zero on, so that a sync need not list a million clients each time.
    numbers: Vec<u32>,
}

impl<'a> Layers<'a> {
    /// `probe` is what limiters are to work out for the observers.
    pub fn new(plan: &'a Plan, probe: Probe) -> Self {
        let indices = 0..plan.layers.len();
        let permit_owners: Vec<_> =
            indices.clone().filter(|&index| needs_outcomes(&plan.layers[index])).collect();
        let permit = |index| permit_owners.iter().position(|&owner| owner == index);
        let risk_labels = plan.layers.iter().filter_map(|layer| match &layer.rule {
            Rule::Risk(risk) => Some(risk.label),
            _ => None,
        });
        let mut layers = Vec::new();
        for index in indices {
            layers.push(LayerState::new(plan, &layers, permit(index), probe));
        }
        Self {
            layers,
            permit_owners,
            risk_labels: risk_labels.collect(),
            groups: groups(plan)
                .flat_map(|group| group.clone().map(move |_| group.clone()))
                .collect(),
            index: FilterIndex::new(plan, indexed_ranges(plan)),
            checked: Vec::new(),
            order: Vec::new(),
            numbers: Vec::new(),
        }
    }

    /// How many permits an attempt can hold.
    pub fn permits(&self) -> usize {
        self.permit_owners.len()
    }

    /// Clears what an earlier attempt left under the ids of `attempts`.
    #[inline(always)]
    pub fn start(&self, attempts: &[Attempt], cx: &mut Context<'_>) {
        if !unlikely(self.permit_owners.len() | self.risk_labels.len() > 0) {
            return;
        }
        attempts.iter().for_each(|attempt| cx.slab.permits(attempt.id).fill(None));
        for label in &self.risk_labels {
            attempts.iter().for_each(|it| cx.slab.labels_mut(it.id)[label.0] = Symbol::ABSENT);
        }
    }

    /// Asks the layers of `group` to decide each of `attempts`, in order.
    ///
    /// An attempt whose decision is [`Decision::PENDING`] has been parked, and comes back when its
    /// layer has an answer. A shadow allows every attempt, whatever it reports to the observers.
    #[inline(always)]
    pub fn decide(
        &mut self,
        group: Range<usize>,
        attempts: &mut [Attempt],
        stores: &mut Stores,
        cx: &mut Context<'_>,
    ) {
        match &mut self.layers[group.start] {
            layer if layer.is_plain && group.end == group.start + 1 => {
                layer.decide::<true>(attempts, cx)
            }
            _ => self.decide_in_general(group, attempts, stores, cx),
        }
    }

    #[inline(never)]
    fn decide_in_general(
        &mut self,
        group: Range<usize>,
        attempts: &mut [Attempt],
        stores: &mut Stores,
        cx: &mut Context<'_>,
    ) {
        let layer = &mut self.layers[group.start];
        if group.len() > 1 {
            self.group(group).decide_each(attempts, cx);
        } else if let Some(store) = layer.store {
            layer.receive::<false>(attempts, cx);
            let mut calls = Calls { layers: &mut self.layers, stores };
            attempts.iter_mut().for_each(|attempt| calls.ask(store, attempt, cx));
        } else {
            layer.decide::<false>(attempts, cx);
        }
        // A layer with a `reject_delay` never sees a batch.
        if let [attempt] = attempts
            && self.hold_rejection(attempt, cx)
        {
            attempt.decision = Decision::PENDING;
        }
    }

    fn group(&mut self, members: Range<usize>) -> Group<'_, 'a> {
        let Self { layers, index, checked, order, .. } = self;
        Group { members, layers, index, checked, order }
    }

    /// Parks `attempt` if its layer has rejected it and has a `reject_delay`. Returns whether it
    /// was parked.
    #[inline]
    fn hold_rejection(&self, attempt: &mut Attempt, cx: &mut Context<'_>) -> bool {
        let delay = self.layers[usize::from(attempt.layer)].config.reject_delay;
        let is_held = delay > Nanos::ZERO && attempt.decision.is_rejection();
        if is_held {
            cx.wait(attempt, cx.now + delay, Action::Decided);
        }
        is_held
    }

    /// The layers that decide together with `layer`, itself included.
    pub fn group_of(&self, layer: usize) -> Range<usize> {
        self.groups[layer].clone()
    }

    /// Returns the first group in `layers` that `attempt` may match, and advances `layers` past it.
    pub fn next_group(
        &mut self,
        layers: &mut Range<usize>,
        attempt: &Attempt,
        cx: &Context<'_>,
    ) -> Option<Range<usize>> {
        let first = self.index.first_candidate(layers.clone(), cx.slab.labels(attempt.id));
        let group = (first < layers.end).then(|| self.group_of(first));
        let Range { start, end } = group.clone().unwrap_or(layers.end..layers.end);
        self.index.skip(std::mem::replace(&mut layers.start, end)..start, 1);
        group
    }

    /// Whether `group` may ever reject an attempt.
    pub fn can_reject(&self, group: Range<usize>) -> bool {
        let config = self.layers[group.start].config;
        group.len() > 1 || !config.shadow && !matches!(config.rule, Rule::Risk(_))
    }

    /// Whether all layers of `group` answer the attempts that they reject in the same way.
    pub fn reject_alike(&self, group: Range<usize>) -> bool {
        let answer = |layer: &LayerState<'_>| (layer.config.status, layer.config.fallback);
        self.layers[group].windows(2).all(|pair| answer(&pair[0]) == answer(&pair[1]))
    }

    /// `attempts` leave the layers of `group`, which have not rejected them.
    #[inline(always)]
    pub fn depart(&mut self, group: Range<usize>, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        #[inline(never)]
        fn depart_group(
            layers: &mut Layers<'_>,
            group: Range<usize>,
            attempts: &mut [Attempt],
            cx: &mut Context<'_>,
        ) {
            layers.group(group).depart_each(attempts, cx);
        }
        if group.end == group.start + 1 {
            self.layers[group.start].depart(attempts, cx);
        } else {
            depart_group(self, group, attempts, cx);
        }
    }

    /// The outcome of an attempt that its current layer has rejected.
    #[inline]
    pub fn rejection(&self, attempt: &Attempt) -> Outcome {
        let layer = &self.layers[usize::from(attempt.layer)];
        match attempt.decision {
            // The usual decision is passed as a constant, so that the compiler can simplify its
            // case.
            Decision::REJECT => layer.rejection(Decision::REJECT),
            decision => layer.rejection(decision),
        }
    }

    /// Tells the layers that still hold a permit of `attempt`, and can see it now, how it ended.
    #[inline(always)]
    pub fn release(
        &mut self,
        attempt: &Attempt,
        outcome: Outcome,
        at: Release,
        stores: &mut Stores,
        cx: &mut Context<'_>,
    ) {
        if unlikely(!self.permit_owners.is_empty()) {
            self.release_permits(attempt, outcome, at, stores, cx);
        }
    }

    #[inline(never)]
    fn release_permits(
        &mut self,
        attempt: &Attempt,
        outcome: Outcome,
        at: Release,
        stores: &mut Stores,
        cx: &mut Context<'_>,
    ) {
        let outcome = match outcome.for_layers() {
            CallOutcome::Succeeded if attempt.is(Flags::ABANDONED) => CallOutcome::Failed,
            outcome => outcome,
        };
        for (number, &index) in self.permit_owners.iter().enumerate() {
            let layer = &mut self.layers[index];
            let sees_it = match at {
                Release::WorkEnded => layer.config.at != Position::Client,
                Release::TimedOut => !layer.config.releases_when_work_ends(),
                Release::Answered => true,
            };
            if !sees_it {
                continue;
            }
            if let Some(permit) = cx.slab.permits(attempt.id)[number].take() {
                layer.release(attempt, permit, outcome, cx);
                if !layer.queues_in_zone.is_empty() {
                    waiting::admit(&mut self.layers, index, permit.slot, cx);
                }
            }
            // An attempt can have a reservation without ever having left the layer.
            if let Some(rate) = self.layers[index].reserving() {
                let cost = rate.final_cost(attempt, outcome == CallOutcome::Rejected, &cx.slab);
                if let Some(placement) = rate.reservations.end(attempt, cost) {
                    Calls { layers: &mut self.layers, stores }
                        .settle(index, attempt, placement, cx);
                }
            }
        }
    }

    /// Moves a call on whose next phase is due. Returns whether `attempt` has its decision now.
    pub fn continue_call(
        &mut self,
        attempt: &mut Attempt,
        call: StoreCall,
        stores: &mut Stores,
        cx: &mut Context<'_>,
    ) -> bool {
        Calls { layers: &mut self.layers, stores }.advance(attempt, call, cx.now, cx)
            && !self.hold_rejection(attempt, cx)
    }

    /// Takes the attempt `id` out of a layer's queue without admitting it, if it is in one.
    pub fn end_wait(&mut self, id: AttemptId, end: WaitEnd, cx: &mut Context<'_>) {
        waiting::give_up(&mut self.layers, id, end, cx);
    }

    /// Lets the controller of `layer` act.
    pub fn adapt(&mut self, layer: usize, inputs: ControlInputs<'_>, cx: &mut Context<'_>) {
        self.layers[layer].adapt(inputs.backend.fleet(), cx.now);
        self.update_limit(layer, inputs, cx);
    }

    /// Brings the limits that follow the number of replicas, or a store's health, up to date.
    pub fn follow_replicas(&mut self, inputs: ControlInputs<'_>, cx: &mut Context<'_>) {
        for (index, layer) in cx.plan.layers.iter().enumerate() {
            if layer.controller.as_ref().is_some_and(|it| it.input() == ControlInput::Replicas) {
                self.layers[index].adapt(inputs.backend.fleet(), cx.now);
            }
            self.update_limit(index, inputs, cx);
        }
    }

    /// Instances that are in sync share one count, so they split a limit only while their store is
    /// down.
    fn update_limit(&mut self, index: usize, inputs: ControlInputs<'_>, cx: &mut Context<'_>) {
        let config = &cx.plan.layers[index];
        let synced_through = config.rate().and_then(|rate| rate.sync.and(rate.store));
        let shares = match config.at {
            _ if synced_through.is_some_and(|store| !inputs.stores.is_down(store)) => 1,
            Position::Client => cx.client_index.count(),
            Position::Gateway => cx.plan.instances(Position::Gateway),
            Position::Server => inputs.backend.fleet().ready(),
        };
        if let Some(count) = self.layers[index].update_limit(cx.now, shares) {
            cx.emit(Notice::LimitMoved { layer: index, count }, &[]);
            waiting::admit_all(&mut self.layers, index, cx);
        }
    }

    /// Lets the instances of `layer` exchange their counts. A zone's first layer does so for all.
    pub fn sync(&mut self, layer: usize, backend: &Backend, stores: &mut Stores, cx: &Context<'_>) {
        if cx.plan.layers[layer].shares_state_of.is_some_and(|first| first != layer) {
            return;
        }
        let layer = &mut self.layers[layer];
        let count = match layer.config.at {
            Position::Client if layer.keys.slots.is_per_instance() => cx.client_index.bound(),
            Position::Gateway => cx.plan.instances(Position::Gateway),
            Position::Client | Position::Server => 0,
        };
        self.numbers.extend(self.numbers.len() as u32..count);
        let instances = match layer.config.at {
            Position::Server => backend.fleet().ready_replicas().collect(),
            _ => Cow::from(&self.numbers[..count as usize]),
        };
        let store = layer.config.rate().and_then(|rate| rate.store);
        if store.is_some_and(|store| stores.exchange(store, instances.len().max(1) as u64)) {
            layer.sync(cx.now, &instances);
        }
    }

    /// What each layer shows in the row of the timeline that ends `now`.
    pub fn close_step(&mut self, now: Nanos) -> impl Iterator<Item = LayerTimelineRow> {
        self.layers.iter_mut().map(move |layer| layer.close_step(now))
    }

    /// `layer` itself, or the one that it peeks at.
    pub fn owner_of_keys(&self, layer: usize) -> &LayerState<'a> {
        &self.layers[if let Rule::Peek(of) = self.layers[layer].config.rule { of } else { layer }]
    }

    /// Adds what only the layers know to `results`.
    pub fn add_to(&self, results: &mut Results, clients: &ClientIndex<'_>) {
        self.layers.iter().for_each(|layer| layer.add_to(results, clients));
        self.index.add_to(&mut results.layers);
    }
}
