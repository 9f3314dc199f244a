//! A rate limit in a run: its limiter's states, in the instances and in a store.

use std::slice;

use super::access::{Access, Placement};
use super::keys::Keys;
use super::limiter_state::LimiterState;
use super::sync::Exchange;
use crate::context::Context;
use crate::observe::{KeyState, Moment, Notice, StateId};
use rlsim_base::hint::unlikely;
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, Mode, Probe, Receipt, RecentKeys};
use rlsim_model::metrics::StateSize;
use rlsim_scenario::{Layer, Plan, Position, RateRule};

/// Runs that charge states more often than this measure their size only if asked to.
const MAX_MEASURED_CHARGES: f64 = 250_000.0;

#[derive(Debug)]
pub struct RateLimit<'a> {
    /// The index of its layer, or of the first layer in its zone.
    layer: usize,
    rule: &'a RateRule,
    position: Position,
    /// By [`Placement`].
    states: [LimiterState; 2],
    /// Only with `sync`.
    exchange: Option<Box<Exchange>>,
    /// Whether `sync`, a state tracker or an observer has to be told of each decision. This holds
    /// in small runs, which measure the size of their state by default.
    reports_decisions: bool,
    /// Whether an observer has asked to see each state.
    shows_states: bool,
    /// Whether a sync frees all local slots. A sync overwrites every local state, so it can reuse
    /// the slots, unless bans or other data are also indexed by slot. Memory then follows the keys
    /// that are used between two syncs.
    frees_slots: bool,
}

impl<'a> RateLimit<'a> {
    /// The states of `layer`, which start as copies of `limiter`.
    pub fn new(
        layer: usize,
        rule: &'a RateRule,
        limiter: &dyn KeyedLimiter,
        plan: &Plan,
        probe: Probe,
    ) -> Self {
        let position = plan.layers[layer].at;
        let copies = if rule.sync.is_some() { plan.instances(position) } else { 1 };
        let limits = plan.layers.iter().filter_map(Layer::rate).count();
        let charges = plan.expected() * f64::from(copies) * limits as f64;
        let is_measured = rule.measure_state.unwrap_or(charges <= MAX_MEASURED_CHARGES);
        let probe = Probe { footprint: is_measured, ..probe };
        let mut members = plan
            .layers
            .iter()
            .enumerate()
            .filter(|&(index, it)| index == layer || it.shares_state_of == Some(layer));
        // Then a sync does not simply give one state of a key to all instances.
        let instances_differ = rule.retention.max_keys.is_some()
            || position == Position::Server && plan.system.backend.autoscale.is_some();
        let keeps_slots =
            instances_differ || members.any(|(_, it)| it.ban.is_some() || it.reserves());
        Self {
            layer,
            rule,
            position,
            states: [Placement::Local, Placement::Store].map(|placement| {
                let mut limiter = limiter.boxed_clone();
                limiter.set_probe(probe);
                let recent = rule.retention.max_keys.map(|max| Box::new(RecentKeys::new(max.0)));
                let has_copies =
                    placement == Placement::Local && rule.sync.is_some() && !instances_differ;
                let copies = (is_measured && has_copies).then(Box::default);
                LimiterState { limiter, tracker: is_measured.then(Box::default), copies, recent }
            }),
            exchange: rule.sync.map(|_| Box::new(Exchange::new(limiter.boxed_clone()))),
            reports_decisions: rule.sync.is_some() || probe.has_results() || probe.state,
            shows_states: probe.state,
            frees_slots: !(keeps_slots || is_measured || probe.state),
        }
    }

    /// Sets the decision of each of `attempts` that has a key.
    #[inline(always)]
    pub fn decide(&mut self, attempts: &mut [Attempt], access: Access, cx: &mut Context<'_>) {
        if unlikely(self.reports_decisions) {
            return self.decide_and_follow_up(attempts, access, cx);
        }
        match (attempts, &mut self.states[access.placement as usize].limiter) {
            ([attempt], limiter) if access.mode == Mode::Decide => {
                limiter.decide_one(attempt, cx.now)
            }
            (attempts, limiter) => limiter.decide_each(attempts, cx.now, access.mode),
        }
    }

    #[inline(never)]
    fn decide_and_follow_up(
        &mut self,
        attempts: &mut [Attempt],
        access: Access,
        cx: &mut Context<'_>,
    ) {
        if self.shows_states {
            for attempt in attempts.iter_mut().filter(|it| it.has_key()) {
                self.decide_at(attempt, attempt.time(cx.now), access, cx);
            }
            return;
        }
        self.refresh_copies(attempts, access.placement);
        self.states[access.placement as usize].limiter.decide_each(attempts, cx.now, access.mode);
        self.follow_up(attempts, None, access, cx);
    }

    /// Decides one attempt that has a key, with a limiter whose clock shows `clock`.
    pub fn decide_at(
        &mut self,
        attempt: &mut Attempt,
        clock: Nanos,
        access: Access,
        cx: &mut Context<'_>,
    ) {
        let Access { placement, mode, .. } = access;
        self.refresh_copies(slice::from_ref(attempt), placement);
        if mode != Mode::Commit {
            self.show_state(Moment::BeforeDecision, attempt, clock, placement, cx);
        }
        let on_its_clock = &mut [Attempt { arrived: clock, ..*attempt }];
        self.limiter(placement).decide_each(on_its_clock, clock, mode);
        attempt.decision = on_its_clock[0].decision;
        if self.reports_decisions {
            self.follow_up(slice::from_ref(attempt), Some(clock), access, cx);
            self.show_state(Moment::AfterChange, attempt, clock, placement, cx);
        }
    }

    /// The limiter that has the states of `placement`.
    pub fn limiter(&mut self, placement: Placement) -> &mut dyn KeyedLimiter {
        &mut *self.states[placement as usize].limiter
    }

    /// The limiter of the instances, unless anything has to be told of each of its decisions.
    pub fn unobserved_limiter(&mut self) -> Option<&mut dyn KeyedLimiter> {
        (!self.reports_decisions).then(|| self.limiter(Placement::Local))
    }

    /// From now on the states of `placement` are decided under the limit of `limiter`.
    pub fn use_limit(&mut self, limiter: &dyn KeyedLimiter, placement: Placement) {
        self.limiter(placement).copy_limit(limiter);
        self.exchange.iter_mut().for_each(|exchange| exchange.pending.copy_limit(limiter));
    }

    /// Makes the key of `attempt` the most recently used, and forgets the oldest key if there are
    /// now too many.
    pub fn make_room(&mut self, attempt: &Attempt, placement: Placement, now: Nanos) {
        let state = &mut self.states[placement as usize];
        let Some(recent) = &mut state.recent else { return };
        let instance =
            if placement == Placement::Local { self.position.instance(attempt) } else { 0 };
        if let Some(oldest) = recent.touch(instance, attempt.slot) {
            state.limiter.forget(oldest);
            self.exchange.iter_mut().for_each(|exchange| exchange.skip_round(oldest));
            state.track(oldest, attempt.time(now), attempt.time(now));
        }
    }

    /// Lets `change` alter the state of `attempt` without deciding, at the limiter's `clock`.
    pub fn change(
        &mut self,
        attempt: &Attempt,
        clock: Nanos,
        placement: Placement,
        cx: &mut Context<'_>,
        change: impl FnOnce(&mut dyn KeyedLimiter),
    ) {
        self.refresh_copies(slice::from_ref(attempt), placement);
        change(self.limiter(placement));
        self.states[placement as usize].track_attempt(
            attempt,
            self.position,
            attempt.time(cx.now),
            clock,
        );
        self.show_state(Moment::AfterChange, attempt, clock, placement, cx);
    }

    /// The receipts for the charge that `attempt` has just had: that of its state and, with `sync`,
    /// that of the pending state.
    pub fn receipts(
        &self,
        attempt: &Attempt,
        clock: Nanos,
        placement: Placement,
        now: Nanos,
    ) -> [Receipt; 2] {
        let time = if self.rule.has_caller_clock { clock } else { now };
        let pending = self.exchange.as_ref().map(|it| it.pending.receipt(attempt.key, time));
        [
            self.states[placement as usize].limiter.receipt(attempt.slot, clock),
            pending.unwrap_or_default(),
        ]
    }

    /// Replaces what was `reserved` under `receipts` by the cost of `attempt`.
    pub fn settle(
        &mut self,
        attempt: &Attempt,
        clock: Nanos,
        placement: Placement,
        ([own, pending], reserved): ([Receipt; 2], Cost),
        cx: &mut Context<'_>,
    ) {
        let &Attempt { key, slot, cost, .. } = attempt;
        self.change(attempt, clock, placement, cx, |it| {
            it.settle(slot, clock, own, reserved, cost)
        });
        if let Some(exchange) = &mut self.exchange {
            let time = if self.rule.has_caller_clock { clock } else { cx.now };
            exchange.pending.settle(key, time, pending, reserved, cost);
            exchange.note_change(key);
        }
    }

    /// Shows the observer the state in the slot of `attempt`, if it has asked to see states.
    fn show_state(
        &self,
        moment: Moment,
        attempt: &Attempt,
        clock: Nanos,
        placement: Placement,
        cx: &mut Context<'_>,
    ) {
        if self.shows_states {
            let is_stored = placement == Placement::Store;
            let id = StateId { layer: self.layer, is_stored, slot: attempt.slot };
            let limiter = &*self.states[placement as usize].limiter;
            cx.show_state(moment, id, KeyState::Limiter { limiter, clock }, attempt);
        }
    }

    /// Gives the instances that are about to decide the states that the last sync published.
    #[inline]
    fn refresh_copies(&mut self, attempts: &[Attempt], placement: Placement) {
        let (Some(exchange), [local, store], Placement::Local) =
            (&mut self.exchange, &mut self.states, placement)
        else {
            return;
        };
        if attempts.len() > 1 {
            local.limiter.prefetch(attempts);
            attempts.iter().for_each(|attempt| exchange.prefetch(attempt.slot));
        }
        for attempt in attempts.iter().filter(|it| it.has_key()) {
            if self.position != Position::Server || attempt.server <= exchange.newest_server {
                exchange.refresh(&mut *local.limiter, attempt.slot, &*store.limiter, attempt.key);
            }
        }
    }

    /// Passes what the limiter has just done on to `sync`, the state tracker and the observers.
    /// Without a `clock`, it was given each attempt's own time.
    #[inline(always)]
    fn follow_up(
        &mut self,
        attempts: &[Attempt],
        clock: Option<Nanos>,
        access: Access,
        cx: &mut Context<'_>,
    ) {
        let state = &mut self.states[access.placement as usize];
        let (Access { placement, mode, .. }, now) = (access, cx.now);
        let keyed = || attempts.iter().filter(|it| it.has_key());
        if let Some(exchange) = &mut self.exchange {
            let is_counted = |attempt: &&Attempt| match mode {
                Mode::Decide | Mode::Commit => placement == Placement::Local,
                Mode::DeferCharge => attempt.decision.is_rejection(),
                Mode::Peek => false,
            };
            let clock = clock.filter(|_| self.rule.has_caller_clock);
            for attempt in keyed().filter(is_counted) {
                exchange.record(attempt, clock.unwrap_or(attempt.time(now)));
            }
        }
        if mode != Mode::Peek {
            state.track_decisions(attempts, self.position, now, clock);
        }
        for (attempt, reading) in keyed().zip(state.limiter.probe_results()) {
            let Some(quota) = reading.quota else { break };
            cx.emit(Notice::Read { mode, quota }, slice::from_ref(attempt));
        }
    }

    /// From `now` on the limit has `count`, if a controller has set one, and is divided by `shares`
    /// if it is split. Returns the highest cost that can pass.
    pub fn set_limit(&mut self, now: Nanos, count: Option<f64>, shares: u32) -> u64 {
        let (limit, split) = (self.rule.limit, self.rule.split);
        if split || count.is_some() {
            let limit = count.map_or(limit, |count| Rate::nearest(count, limit.period()));
            let shares = if split { shares } else { 1 };
            for (state, shares) in self.states.iter_mut().zip([shares, 1]) {
                state.move_limit(now, |limiter| limiter.set_limit(now, limit, shares));
            }
            if let Some(exchange) = &mut self.exchange {
                exchange.pending.set_limit(now, limit, 1);
                exchange.was_split |= shares > 1;
            }
        }
        self.states[usize::from(self.rule.awaited_store().is_some())].limiter.max_cost()
    }

    /// Gives the store and each of `instances` the state that one limiter would have after the
    /// charges of all of them. `limit_of` gives the limit of a key that has its own.
    pub fn sync<'l>(
        &mut self,
        now: Nanos,
        instances: &[u32],
        keys: &mut Keys<'_>,
        limit_of: impl Fn(u32) -> Option<&'l dyn KeyedLimiter>,
    ) {
        let (Some(exchange), [local, store]) = (&mut self.exchange, &mut self.states) else {
            return;
        };
        if keys.slots.is_per_instance() {
            local.clear_copies(exchange, instances, &mut keys.slots, now);
        }
        let changed = exchange.publish(&mut *store.limiter);
        let use_own_limit = |state: &mut LimiterState, key| {
            limit_of(key).into_iter().for_each(|limit| state.limiter.copy_limit(limit));
        };
        for &key in &changed {
            use_own_limit(store, key);
            store.track(key, now, now);
        }
        if !keys.slots.is_per_instance() {
            return;
        }
        exchange.start_round(if self.position == Position::Server { instances } else { &[] });
        if self.frees_slots {
            keys.slots.restart();
        }
        if std::mem::take(&mut exchange.was_split) {
            local.move_limit(now, |limiter| limiter.copy_limit(&*store.limiter));
        }
        // Real instances hold their copies from now on, so the tracker has to see them.
        if local.tracker.is_some() {
            for &key in &changed {
                use_own_limit(local, key);
                local.add_copies(key, &*store.limiter, instances, &mut keys.slots, now);
            }
        }
    }

    /// The most state that was alive in the step that ends `now`, if that is measured.
    pub fn close_step(&mut self, now: Nanos) -> Option<StateSize> {
        self.states.iter_mut().filter_map(|state| state.close_step(now)).reduce(|a, b| a + b)
    }

    /// The most state alive at once in the instances, plus the most in the store, if it is
    /// measured.
    pub fn max_state(&self) -> Option<StateSize> {
        self.states
            .iter()
            .filter_map(|it| Some(it.tracker.as_ref()?.max_size()))
            .reduce(|a, b| a + b)
    }
}
