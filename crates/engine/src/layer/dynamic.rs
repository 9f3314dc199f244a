//! A rate limit for which attempts can differ in their limit, their price or their clock, or whose
//! states lie in a zone. The limiter sees each attempt with its price and with its slot in the
//! zone.

use std::rc::Rc;
use std::slice;

use hashbrown::HashMap;

use super::access::{Access, Placement};
use super::keys::Keys;
use super::limits::OwnLimits;
use super::price::{Price, Pricing};
use super::rate::RateLimit;
use super::reservations::{Charge, Reservations};
use super::zone::{SharedZone, Zone};
use crate::context::Context;
use crate::queue::Slab;
use rlsim_base::label::Symbol;
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::attempt::{Attempt, Identity};
use rlsim_model::limiter::{KeyedLimiter, Mode, Probe, Slot, with_caller_clock};
use rlsim_model::metrics::StateSize;
use rlsim_scenario::{ClockSkew, Layer, Plan, Position, RateRule};

/// One rate limit with any of the options that [`RateLimit`] alone does not have.
#[derive(Debug)]
pub struct DynamicRate<'a> {
    index: usize,
    config: &'a Layer,
    rule: &'a RateRule,
    zone: SharedZone<'a, RateLimit<'a>>,
    /// Its own limit, if other layers share the states.
    member: Option<Box<dyn KeyedLimiter>>,
    /// Only if a label chooses the limit.
    limits: Option<OwnLimits<'a>>,
    pub pricing: Pricing<'a>,
    /// Whether each attempt is simply decided and charged at its own time.
    is_direct: bool,
    /// The keys and slots that a batch has in the layer, while it has those of the zone.
    own_keys: Vec<(u32, Slot)>,
    /// By instance, how far its clock is off.
    skews: &'a [ClockSkew],
    pub reservations: Reservations,
    /// With `write = "overwrite"`, the state that each check saw, until its write comes.
    reads: HashMap<Identity, Box<dyn KeyedLimiter>>,
}

impl<'a> DynamicRate<'a> {
    /// Whether the rate limit of `layer` needs this.
    pub fn is_needed(layer: &Layer, rule: &RateRule, plan: &Plan) -> bool {
        layer.shares_state_of.is_some() || Self::has_cost_or_limit_per_attempt(layer, rule, plan)
    }

    /// Whether the attempts at `layer` can differ in their limit, price or clock.
    pub fn has_cost_or_limit_per_attempt(layer: &Layer, rule: &RateRule, plan: &Plan) -> bool {
        layer.key_limits.first_key().is_some()
            || rule.costs.key_in_force().is_some()
            || rule.has_caller_clock
            || rule.overwrites
            || rule.retention.max_keys.is_some()
            || !skews(layer, plan).is_empty()
    }

    /// The layer at `index`. `first` is the first layer of its zone, if that is another.
    pub fn new(
        index: usize,
        rule: &'a RateRule,
        plan: &'a Plan,
        probe: Probe,
        first: Option<&Self>,
    ) -> Self {
        let config = &plan.layers[index];
        let skews = skews(config, plan);
        // A state that goes from one clock to another can meet a time that is earlier than its own.
        let takes_any_time = rule.has_caller_clock || rule.sync.is_some() && !skews.is_empty();
        let limiter = rule.limiter.boxed_clone();
        let limiter = if takes_any_time { with_caller_clock(limiter) } else { limiter };
        let new_zone =
            || Zone::new(config, plan, RateLimit::new(index, rule, &*limiter, plan, probe));
        let epoch = plan.layout.epoch.unwrap_or_default();
        Self {
            index,
            config,
            rule,
            zone: first.map_or_else(new_zone, |first| Rc::clone(&first.zone)),
            member: config.shares_state_of.and(Some(limiter)),
            limits: OwnLimits::new(rule, &config.key_limits, epoch, takes_any_time),
            pricing: Pricing::new(&rule.costs, plan),
            is_direct: rule.costs.reserve.is_none()
                && rule.costs.charge.is_none()
                && !(rule.has_caller_clock || rule.overwrites)
                && skews.is_empty(),
            own_keys: Vec::new(),
            skews,
            reservations: Reservations::default(),
            reads: HashMap::new(),
        }
    }

    pub fn price(&mut self, attempt: &Attempt, slab: &Slab) -> Price {
        self.pricing.price(attempt, slab)
    }

    pub fn prefetch_zone_key(&self, labels: &[Symbol]) {
        self.zone.borrow().keys.iter().for_each(|keys| keys.prefetch(labels));
    }

    /// Finds the limits of the keys that `attempts` have, if a label chooses them.
    pub fn learn_limits(&mut self, attempts: &[Attempt], cx: &mut Context<'_>) {
        let Some(limits) = &mut self.limits else { return };
        for attempt in attempts.iter().filter(|attempt| attempt.has_key()) {
            if let Err(error) = limits.learn(attempt.key, cx.slab.labels(attempt.id)) {
                cx.fail(self.config.table.locate(error));
            }
        }
    }

    /// The limit of `key`, if a label chooses it.
    pub fn own_limit(&self, key: u32) -> Option<Rate> {
        Some(self.limits.as_ref()?.of(key)?.rate)
    }

    /// The highest cost that `key` can pass, if a label chooses its limit.
    pub fn own_max_cost(&self, key: u32) -> Option<u64> {
        let is_stored = self.rule.awaited_store().is_some();
        let placement = if is_stored { Placement::Store } else { Placement::Local };
        Some(self.limits.as_ref()?.of(key)?.limiter(placement).max_cost())
    }

    /// Whether any of `attempts` could cost more than the limit of its own key can pass.
    pub fn may_exceed_own_limit(&self, attempts: &[Attempt]) -> bool {
        let lowest = self.limits.as_ref().map(OwnLimits::lowest_max_cost);
        lowest.is_some_and(|lowest| attempts.iter().any(|attempt| attempt.cost.count() > lowest))
    }

    /// Whether a label chooses the limit.
    pub fn has_own_limits(&self) -> bool {
        self.limits.is_some()
    }

    /// The limiter that has the limit of `key`, or `None` if all the states are under one limit.
    fn limiter(&self, key: u32, placement: Placement) -> Option<&dyn KeyedLimiter> {
        let own = || Some(self.limits.as_ref()?.of(key)?.limiter(placement));
        self.member.as_deref().or_else(own)
    }

    /// The time that the limiter is given for `attempt`.
    fn clock(&self, attempt: &Attempt, access: Access, now: Nanos) -> Nanos {
        let time = attempt.time(now);
        if access.placement == Placement::Store && !self.rule.has_caller_clock {
            return time;
        }
        let skew = self.skews.get(attempt.gateway as usize).copied().unwrap_or_default();
        skew.apply(time - access.lag)
    }

    /// Sets the decision of each of `attempts` that has a key.
    pub fn decide_each(&mut self, attempts: &mut [Attempt], access: Access, cx: &mut Context<'_>) {
        self.learn_limits(attempts, cx);
        if !self.is_direct {
            let keyed = attempts.iter_mut().filter(|attempt| attempt.has_key());
            return keyed.for_each(|attempt| self.decide(attempt, access, cx));
        }
        let (zone, placement) = (&mut *self.zone.borrow_mut(), access.placement);
        self.pricing.apply(attempts, &cx.slab, |price| price.judged);
        if let Some(member) = self.member.as_deref() {
            self.own_keys.extend(attempts.iter().map(|attempt| (attempt.key, attempt.slot)));
            for attempt in attempts.iter_mut().filter(|attempt| attempt.has_key()) {
                let Attempt { key, slot, .. } = zone.locate(attempt, placement, &cx.slab);
                (attempt.key, attempt.slot) = (key, slot);
            }
            zone.state.use_limit(member, placement);
        }
        if self.limits.is_none() && self.rule.retention.max_keys.is_none() {
            zone.state.decide(attempts, access, cx);
        } else {
            zone.state.limiter(placement).prefetch(attempts);
            for attempt in attempts.iter_mut().filter(|attempt| attempt.has_key()) {
                if let Some(limit) = self.limits.as_ref().and_then(|it| it.of(attempt.key)) {
                    zone.state.use_limit(limit.limiter(placement), placement);
                }
                if access.mode != Mode::Peek {
                    zone.state.make_room(attempt, placement, cx.now);
                }
                zone.state.decide(slice::from_mut(attempt), access, cx);
            }
        }
        for (attempt, own) in attempts.iter_mut().zip(self.own_keys.drain(..)) {
            (attempt.key, attempt.slot) = own;
        }
        self.pricing.restore(attempts);
    }

    fn decide(&mut self, attempt: &mut Attempt, access: Access, cx: &mut Context<'_>) {
        let (Access { placement, mode, .. }, price) = (access, self.price(attempt, &cx.slab));
        let clock = self.clock(attempt, access, cx.now);
        let zone = &mut *self.zone.borrow_mut();
        let copy = &mut Attempt { cost: price.judged, ..zone.locate(attempt, placement, &cx.slab) };
        let states = &mut zone.state;
        self.limiter(attempt.key, placement)
            .into_iter()
            .for_each(|it| states.use_limit(it, placement));
        if mode != Mode::Peek {
            states.make_room(copy, placement, cx.now);
        }
        let overwrites = self.rule.overwrites && placement == Placement::Store;
        if overwrites
            && mode == Mode::Commit
            && let Some(read) = self.reads.remove(&attempt.identity())
        {
            states.limiter(placement).copy_state(copy.slot, &*read, 0);
        }
        if price.is_charged_on_entry || mode == Mode::Peek {
            states.decide_at(copy, clock, access, cx);
        } else if mode != Mode::Commit {
            states.decide_at(copy, clock, Access { mode: Mode::Peek, ..access }, cx);
            states.change(copy, clock, placement, cx, |it| it.touch(copy.slot, clock));
        }
        attempt.decision = copy.decision;
        if attempt.decision.is_rejection() || mode == Mode::Peek || access.is_orphan {
            return;
        }
        if overwrites && mode == Mode::DeferCharge && price.is_charged_on_entry {
            self.reads.insert(attempt.identity(), states.limiter(placement).fork(copy.slot));
        }
        // A check is followed by a commit, unless that would be a call to a store that charges
        // nothing.
        let is_last = mode != Mode::DeferCharge
            || placement == Placement::Store && !price.is_charged_on_entry;
        if price.is_settled && is_last {
            let receipts = match price.is_charged_on_entry {
                true => states.receipts(copy, clock, placement, cx.now),
                false => Default::default(),
            };
            let (key, slot, reserved) = (attempt.key, attempt.slot, price.on_entry());
            let charge = Charge { placement, key, slot, receipts, reserved };
            self.reservations.set_charge(attempt, Some(charge));
        }
    }

    /// The caller has had no reply to its call for `attempt`, and so knows of no charge.
    pub fn lose_reply(&mut self, attempt: &Attempt) {
        if self.rule.costs.reserve.is_some() {
            self.reservations.set_charge(attempt, None);
        }
    }

    /// The last call that could charge `attempt` has ended. Returns the placement of its
    /// reservation if that is now due.
    pub fn close_call(&mut self, attempt: &Attempt) -> Option<Placement> {
        self.reads.remove(&attempt.identity());
        self.reservations.close_call(attempt)
    }

    /// Settles the reservation of `attempt`, which is due.
    pub fn settle(&mut self, attempt: &Attempt, access: Access, cx: &mut Context<'_>) {
        let Some((charge, cost)) = self.reservations.take(attempt) else { return };
        let Charge { placement, key, slot, receipts, reserved } = charge;
        let attempt = &Attempt { layer: self.index as u16, key, slot, cost, ..*attempt };
        let zone = &mut *self.zone.borrow_mut();
        let copy = &zone.locate(attempt, placement, &cx.slab);
        self.limiter(key, placement).into_iter().for_each(|it| zone.state.use_limit(it, placement));
        let clock = self.clock(attempt, access, cx.now);
        zone.state.settle(copy, clock, placement, (receipts, reserved), cx);
    }

    /// What `attempt` costs in the end. It costs nothing if a later layer has rejected it.
    pub fn final_cost(&mut self, attempt: &Attempt, is_rejected: bool, slab: &Slab) -> Cost {
        if is_rejected { Cost(0) } else { self.price(attempt, slab).cost }
    }

    pub fn set_limit(&mut self, now: Nanos, count: Option<f64>, shares: u32) -> u64 {
        match (&mut self.limits, &self.member) {
            (None, None) => return self.zone.borrow_mut().state.set_limit(now, count, shares),
            (Some(limits), _) => limits.set_shares(now, shares),
            _ => {}
        }
        self.rule.limiter.max_cost()
    }

    /// As [`KeyedLimiter::name_key`], for a layer that has its states to itself.
    pub fn name_key(&mut self, placement: Placement, slot: Slot, now: Nanos, name: &str) {
        self.zone.borrow_mut().state.limiter(placement).name_key(slot, now, name);
    }

    /// As [`RateLimit::sync`], with the layer's `own` keys.
    pub fn sync(&mut self, now: Nanos, instances: &[u32], own: &mut Keys<'a>) {
        let Zone { keys, state } = &mut *self.zone.borrow_mut();
        let limiter = |key| self.limiter(key, Placement::Store);
        state.sync(now, instances, keys.as_mut().unwrap_or(own), limiter);
    }

    /// The state of a zone counts toward its first layer only.
    fn keeps_state(&self) -> bool {
        self.config.shares_state_of.is_none_or(|first| first == self.index)
    }

    pub fn close_step(&mut self, now: Nanos) -> Option<StateSize> {
        self.keeps_state().then(|| self.zone.borrow_mut().state.close_step(now))?
    }

    pub fn max_state(&self) -> Option<StateSize> {
        self.zone.borrow().state.max_state().filter(|_| self.keeps_state())
    }
}

/// How far the clock of each of the first instances of `layer` is off.
fn skews<'a>(layer: &Layer, plan: &'a Plan) -> &'a [ClockSkew] {
    if layer.at == Position::Gateway { &plan.system.clock_skews } else { &[] }
}
