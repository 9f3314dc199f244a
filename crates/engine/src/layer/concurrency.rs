//! A `concurrency` layer: it allows an attempt while fewer than `limit` are in flight behind it,
//! and lets up to `queue` more wait for a slot.

use std::collections::BTreeMap;
use std::rc::Rc;

use super::access::Placement;
use super::zone::{SharedZone, Zone};
use crate::context::Context;
use crate::observe::{KeyState, Moment, StateId};
use crate::queue::{Action, Permit, Ticket};
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, AttemptId};
use rlsim_model::control::adapt::LimitValue;
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Slot;
use rlsim_scenario::{ConcurrencyRule, KeyLimits, Plan};

/// What the layers of a zone share.
#[derive(Debug, Default)]
struct Occupancy {
    /// By slot, the attempts in flight.
    in_flight: Dense<u32>,
    /// How many attempts have had to wait.
    tickets: u64,
}

/// An attempt that waits for a slot.
#[derive(Clone, Copy, Debug)]
pub struct Waiter {
    pub id: AttemptId,
    pub since: Nanos,
    /// Its key's limit, if a label chooses that.
    own_limit: Option<u64>,
}

#[derive(Debug)]
pub struct Concurrency<'a> {
    index: usize,
    rule: &'a ConcurrencyRule,
    key_limits: &'a KeyLimits,
    /// The limit in force, which a controller may move.
    pub limit: u64,
    /// The limit when the queues were last checked against it.
    checked_limit: u64,
    /// Which of an attempt's permits is this layer's.
    permit: usize,
    zone: SharedZone<'a, Occupancy>,
    /// In the order of their slots, and then of their arrival.
    waiters: BTreeMap<Ticket, Waiter>,
    /// By slot, the number of waiters.
    queued: Dense<u32>,
}

impl<'a> Concurrency<'a> {
    /// The layer at `index`. `first` is the first layer of its zone, if that is another.
    pub fn new(
        index: usize,
        rule: &'a ConcurrencyRule,
        plan: &'a Plan,
        permit: usize,
        first: Option<&Self>,
    ) -> Self {
        let config = &plan.layers[index];
        let new_zone = || Zone::new(config, plan, Occupancy::default());
        Self {
            index,
            rule,
            key_limits: &config.key_limits,
            limit: rule.limit.0,
            checked_limit: rule.limit.0,
            permit,
            zone: first.map_or_else(new_zone, |first| Rc::clone(&first.zone)),
            waiters: BTreeMap::new(),
            queued: Dense::default(),
        }
    }

    /// Decides `attempt`, which has a key. If it has to wait, it is parked.
    pub fn decide(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) -> Decision {
        let slot = self.zone.borrow_mut().locate(attempt, Placement::Local, &cx.slab).slot;
        let own_limit = self.own_limit(attempt, cx);
        self.show(Moment::BeforeDecision, slot, attempt, cx);
        let queued = self.queued.get(slot);
        if queued == 0 && self.has_room(slot, own_limit) {
            self.occupy(slot, attempt, cx);
            return Decision::ALLOW;
        }
        let own_queue =
            self.key_limits.size.as_ref().and_then(|it| it.of(cx.slab.labels(attempt.id)));
        if !self.rule.has_queue() || u64::from(queued) >= own_queue.unwrap_or(self.rule.queue.0) {
            self.show(Moment::AfterChange, slot, attempt, cx);
            return Decision::REJECT;
        }
        let tickets = &mut self.zone.borrow_mut().state.tickets;
        *tickets += 1;
        let ticket = Ticket { slot, number: *tickets };
        let id = cx.park(attempt, Action::Queued(ticket));
        if self.rule.max_wait.0 < Nanos::NEVER {
            cx.limit_wait(self.index, cx.now + self.rule.max_wait.0, id);
        }
        self.waiters.insert(ticket, Waiter { id, since: cx.now, own_limit });
        *self.queued.at(slot) += 1;
        Decision::PENDING
    }

    fn own_limit(&self, attempt: &Attempt, cx: &Context<'_>) -> Option<u64> {
        match self.key_limits.limit.as_ref()?.of(cx.slab.labels(attempt.id))? {
            LimitValue::InFlight(count) => Some(count),
            LimitValue::Rate(_) => None,
        }
    }

    fn has_room(&self, slot: Slot, own_limit: Option<u64>) -> bool {
        u64::from(self.zone.borrow().state.in_flight.get(slot)) < own_limit.unwrap_or(self.limit)
    }

    /// Gives `attempt` a permit, whose tag is the number in flight. The tag shows a controller how
    /// much of the limit is in use.
    pub fn occupy(&mut self, slot: Slot, attempt: &Attempt, cx: &mut Context<'_>) {
        let tag = {
            let occupancy = &mut self.zone.borrow_mut().state;
            *occupancy.in_flight.at(slot) += 1;
            occupancy.in_flight.get(slot)
        };
        cx.slab.permits(attempt.id)[self.permit] = Some(Permit { slot, tag, since: cx.now });
        self.show(Moment::AfterChange, slot, attempt, cx);
    }

    /// `attempt` is no longer in flight.
    pub fn release(&mut self, slot: Slot, attempt: &Attempt, cx: &mut Context<'_>) {
        *self.zone.borrow_mut().state.in_flight.at(slot) -= 1;
        self.show(Moment::AfterChange, slot, attempt, cx);
    }

    /// The ticket of the first attempt that waits for `slot`, if there is room for it.
    pub fn next_admitted(&self, slot: Slot) -> Option<Ticket> {
        if self.queued.get(slot) == 0 {
            return None;
        }
        let (&ticket, waiter) = self.waiters.range(Ticket { slot, number: 0 }..).next()?;
        self.has_room(slot, waiter.own_limit).then_some(ticket)
    }

    /// Whether the limit has risen since the last call.
    pub fn take_rise(&mut self) -> bool {
        std::mem::replace(&mut self.checked_limit, self.limit) < self.limit
    }

    /// The first slot from `start` on for which an attempt waits.
    pub fn next_awaited(&self, start: Slot) -> Option<Slot> {
        self.waiters.range(Ticket { slot: start, number: 0 }..).next().map(|(it, _)| it.slot)
    }

    /// Takes the attempt with this `ticket` out of the queue.
    pub fn dequeue(&mut self, ticket: Ticket) -> Option<Waiter> {
        self.waiters.remove(&ticket).inspect(|_| *self.queued.at(ticket.slot) -= 1)
    }

    /// Shows the caller's observer the calls in flight in `slot`.
    #[inline]
    fn show(&self, moment: Moment, slot: Slot, attempt: &Attempt, cx: &mut Context<'_>) {
        if cx.external.is_some() {
            let count = self.zone.borrow().state.in_flight.get(slot).into();
            let limit = self.own_limit(attempt, cx).unwrap_or(self.limit);
            let layer = cx.plan.layers[self.index].shares_state_of.unwrap_or(self.index);
            let id = StateId { layer, is_stored: false, slot };
            cx.show_state(moment, id, KeyState::InFlight { count, limit }, attempt);
        }
    }
}
