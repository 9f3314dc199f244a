//! A limiter whose keys each have a time of their own: one that starts at the key's first attempt,
//! ends when the key expires, or is set by callers whose clocks differ.
//!
//! It wraps any [`KeyedLimiter`], so it is compiled once, and costs nothing where it is not used.

mod rules;

use std::any::Any;

pub use rules::TimeRules;
use rules::{KeyTimes, KeyUse};

use super::contract::{KeyedLimiter, Member};
use super::group_batch::decide_all_or_none;
use super::query::{
    BackwardTime, Mode, MovingExpiry, Probe, ProbeResult, Quota, Receipt, Slot, Verdict,
};
use super::snapshot::Snapshot;
use crate::attempt::{Attempt, Flags};
use crate::decision::{Decision, RetryAfter};
use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos, Rate};

/// A slot that no key has, so its state is that of a new key.
const UNSEEN: Slot = Slot::MAX;

/// `limiter` under `rules`, if there are any.
pub fn with_rules(
    limiter: Box<dyn KeyedLimiter>,
    rules: Option<TimeRules>,
) -> Box<dyn KeyedLimiter> {
    let Some(rules) = rules else { return limiter };
    let (keys, probe) = Default::default();
    Box::new(KeyTimed { inner: limiter, rules, keys, probe, readings: Vec::new() })
}

/// Lets `limiter`, which has seen no key, take times in any order. See [`BackwardTime`].
pub fn with_caller_clock(limiter: Box<dyn KeyedLimiter>) -> Box<dyn KeyedLimiter> {
    let is_wrapped = (&*limiter as &dyn Any).is::<KeyTimed>();
    with_rules(limiter, (!is_wrapped).then(TimeRules::default))
}

#[derive(Debug)]
struct KeyTimed {
    inner: Box<dyn KeyedLimiter>,
    rules: TimeRules,
    keys: Dense<KeyTimes>,
    probe: Probe,
    readings: Vec<ProbeResult>,
}

/// How to ask the inner limiter about a key.
#[derive(Clone, Copy)]
struct KeyView {
    /// The key's slot, or [`UNSEEN`] if it is new or forgotten.
    slot: Slot,
    times: KeyTimes,
    /// The time of the run as of which it decides.
    time: Nanos,
    /// That instant in the key's own time.
    own: Nanos,
}

impl KeyTimed {
    fn of(copy: &dyn KeyedLimiter) -> &Self {
        (copy as &dyn Any).downcast_ref().expect("a copy of a limiter has its type")
    }

    fn view(&self, slot: Slot, now: Nanos) -> KeyView {
        let times = self.keys.get(slot);
        let is_backward =
            now < times.latest && self.inner.backward_time() != BackwardTime::Compared;
        let time = if is_backward { times.latest } else { now };
        let (slot, times) =
            if time < times.forgotten { (slot, times) } else { (UNSEEN, self.rules.start(time)) };
        KeyView { slot, times, time, own: times.to_own(time) }
    }

    /// Lets `change` act on the inner limiter at the key's own time. The [`KeyUse`] that `change`
    /// returns decides whether the key is renewed.
    fn update(
        &mut self,
        slot: Slot,
        now: Nanos,
        change: impl FnOnce(&mut dyn KeyedLimiter, KeyView) -> KeyUse,
    ) {
        let mut view = self.view(slot, now);
        if view.slot == UNSEEN {
            self.inner.forget(slot);
        }
        if now < view.time && self.inner.backward_time() == BackwardTime::Stored {
            let time = now.max(view.times.to_run(Nanos::ZERO));
            let earlier = KeyView { time, own: view.times.to_own(time), ..view };
            self.inner.rewind(slot, view.own, earlier.own);
            view = earlier;
        }
        let mut times = view.times;
        times.latest = view.time;
        let usage = change(&mut *self.inner, view);
        self.rules.renew(&mut times, view.time, usage);
        times.forgotten = match self.rules.origin {
            Some(origin) if origin.restarts => {
                times.deadline.min(times.to_run(self.inner.expires(slot)))
            }
            _ => times.deadline,
        };
        *self.keys.at(slot) = times;
    }

    /// What to add to a wait of the inner limiter, whose time can be later than the caller's `now`.
    fn lag(&self, view: KeyView, now: Nanos) -> Nanos {
        match self.inner.backward_time() {
            // A key's own time cannot be set back beyond its start.
            BackwardTime::Stored => view.times.to_run(Nanos::ZERO) - now,
            BackwardTime::Ignored | BackwardTime::Compared => view.time - now,
        }
    }

    /// Corrects the inner limiter's `wait` for a key that `expire` forgets before that wait ends,
    /// and returns `None` for any other key. An inner `None` is a wait without end. `wait_of_new`
    /// gives the same wait for a new key, from a time on that key's own clock.
    fn wait_if_forgotten(
        &self,
        view: KeyView,
        wait: Option<Nanos>,
        wait_of_new: impl FnOnce(Nanos) -> Option<Nanos>,
    ) -> Option<Option<Nanos>> {
        let KeyTimes { deadline, .. } = view.times;
        if deadline == Nanos::NEVER || wait.is_some_and(|wait| view.time + wait <= deadline) {
            return None;
        }
        // A key with a time of its own starts that only when it returns, so waiting earns it
        // nothing.
        let more = wait_of_new(self.rules.start(deadline).to_own(deadline))
            .filter(|&more| more == Nanos::ZERO || self.rules.origin.is_none());
        Some(more.map(|more| deadline - view.time + more))
    }
}

impl KeyedLimiter for KeyTimed {
    fn decide(&mut self, slot: Slot, now: Nanos, cost: Cost) -> Verdict {
        let mut verdict = Verdict::Reject;
        self.update(slot, now, |inner, view| {
            verdict = inner.decide(slot, view.own, cost);
            KeyUse { is_attempt: true, is_charge: verdict != Verdict::Reject }
        });
        verdict
    }

    fn decide_each(&mut self, attempts: &mut [Attempt], now: Nanos, mode: Mode) {
        let probe = self.probe;
        self.readings.clear();
        for attempt in attempts.iter_mut().filter(|attempt| attempt.has_key()) {
            let (slot, now, cost) = (attempt.slot, attempt.time(now), attempt.cost);
            match mode {
                Mode::Decide => attempt.decision = self.decide(slot, now, cost).into(),
                Mode::DeferCharge | Mode::Peek => {
                    attempt.decision = self.check(slot, now, cost).into()
                }
                Mode::Commit => self.commit(slot, now, cost),
            }
            match (mode, attempt.decision.is_rejection()) {
                (Mode::DeferCharge, true) => self.record_rejection(slot, now, cost),
                (Mode::DeferCharge, false) => self.touch(slot, now),
                _ => {}
            }
            if (probe.retry || attempt.is(Flags::HEEDS_RETRY_AFTER))
                && attempt.decision.is_rejection()
            {
                attempt.decision = Decision::reject(self.retry_after(slot, now, cost));
            }
            if probe.has_results() {
                let quota = probe.quota.then(|| self.quota(slot, now));
                let footprint =
                    if probe.footprint { self.footprint(slot) } else { Default::default() };
                self.readings.push(ProbeResult { quota, footprint });
            }
        }
    }

    fn group_decider(&self) -> fn(&mut [Member<'_>], &mut [u8]) {
        decide_all_or_none::<Self>
    }

    fn set_probe(&mut self, probe: Probe) {
        self.probe = probe;
    }

    fn probe_results(&self) -> &[ProbeResult] {
        &self.readings
    }

    fn check(&self, slot: Slot, now: Nanos, cost: Cost) -> Verdict {
        let KeyView { slot, own, .. } = self.view(slot, now);
        self.inner.check(slot, own, cost)
    }

    fn commit(&mut self, slot: Slot, now: Nanos, cost: Cost) {
        self.update(slot, now, |inner, view| {
            inner.commit(slot, view.own, cost);
            KeyUse { is_attempt: true, is_charge: true }
        });
    }

    fn record_rejection(&mut self, slot: Slot, now: Nanos, cost: Cost) {
        self.update(slot, now, |inner, view| {
            inner.record_rejection(slot, view.own, cost);
            KeyUse::UNCHARGED
        });
    }

    fn touch(&mut self, slot: Slot, now: Nanos) {
        self.update(slot, now, |_, _| KeyUse::UNCHARGED);
    }

    fn receipt(&self, slot: Slot, now: Nanos) -> Receipt {
        let KeyView { slot, times, time, own } = self.view(slot, now);
        Receipt { issued: time.max(times.first), ..self.inner.receipt(slot, own) }
    }

    fn settle(&mut self, slot: Slot, now: Nanos, receipt: Receipt, reserved: Cost, cost: Cost) {
        let view = self.view(slot, now);
        let holds_charge = view.slot != UNSEEN && view.times.first <= receipt.issued;
        if cost > reserved || cost < reserved && holds_charge {
            self.update(slot, now, |inner, view| {
                inner.settle(slot, view.own, receipt, reserved, cost);
                KeyUse { is_attempt: false, is_charge: cost > reserved }
            });
        }
    }

    fn forget(&mut self, slot: Slot) {
        self.inner.forget(slot);
        *self.keys.at(slot) = KeyTimes::default();
    }

    fn backward_time(&self) -> BackwardTime {
        self.inner.backward_time()
    }

    fn rewind(&mut self, slot: Slot, _from: Nanos, to: Nanos) {
        self.update(slot, to, |_, _| KeyUse::default());
    }

    fn needs_key_name(&self) -> bool {
        self.inner.needs_key_name()
    }

    fn name_key(&mut self, slot: Slot, now: Nanos, name: &str) {
        self.update(slot, now, |inner, view| {
            inner.name_key(slot, view.own, name);
            KeyUse::default()
        });
    }

    fn retry_after(&self, slot: Slot, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let view = self.view(slot, now);
        let retry = self.inner.retry_after(view.slot, view.own, cost);
        let wait_of_new = |own| match self.inner.check(UNSEEN, own, cost) {
            Verdict::Allow(_) => Some(Nanos::ZERO),
            Verdict::Reject => self.inner.retry_after(UNSEEN, own, cost).map(|retry| retry.exact),
        };
        let forgotten = self.wait_if_forgotten(view, retry.map(|it| it.exact), wait_of_new);
        let retry = forgotten.map_or(retry, |wait| wait.map(RetryAfter::after))?;
        let exact = retry.exact + self.lag(view, now);
        (now + exact < Nanos::NEVER).then_some(RetryAfter { exact, ..retry })
    }

    fn max_cost(&self) -> u64 {
        self.inner.max_cost()
    }

    fn max_entries(&self) -> u64 {
        self.inner.max_entries()
    }

    fn quota(&self, slot: Slot, now: Nanos) -> Quota {
        let view = self.view(slot, now);
        let quota = self.inner.quota(view.slot, view.own);
        if quota.reset == Nanos::ZERO {
            return quota;
        }
        let wait_of_new = |own| Some(self.inner.quota(UNSEEN, own).reset);
        let forgotten = self.wait_if_forgotten(view, Some(quota.reset), wait_of_new).flatten();
        Quota { reset: forgotten.unwrap_or(quota.reset) + self.lag(view, now), ..quota }
    }

    fn snapshot(&self, slot: Slot, now: Nanos) -> Snapshot {
        let KeyView { slot, times, own, .. } = self.view(slot, now);
        match self.inner.snapshot(slot, own) {
            Snapshot::Window { used, limit, .. }
                if slot == UNSEEN && self.rules.origin.is_some() =>
            {
                Snapshot::Window { span: None, used, limit }
            }
            snapshot => snapshot.map_times(|own| times.to_run(own)),
        }
    }

    fn expires(&self, slot: Slot) -> Nanos {
        let times = self.keys.get(slot);
        match self.rules.origin {
            Some(_) => times.forgotten,
            None => times.forgotten.min(self.inner.expires(slot)),
        }
    }

    fn moving_expiry(&self, slot: Slot) -> Option<MovingExpiry> {
        let inner = self.inner.moving_expiry(slot).filter(|_| self.rules.origin.is_none())?;
        Some(MovingExpiry { deadline: self.keys.get(slot).forgotten, ..inner })
    }

    fn expiry_of_rank(&self, rank: i128) -> Nanos {
        self.inner.expiry_of_rank(rank)
    }

    /// A key with its own clock stores the start of that clock, even when it counts nothing.
    fn bytes(&self, slot: Slot) -> u64 {
        self.inner.bytes(slot).max(if self.rules.origin.is_some() { 8 } else { 0 })
    }

    fn set_limit(&mut self, now: Nanos, limit: Rate, shares: u32) {
        self.inner.set_limit(now, limit, shares);
    }

    fn compact(&mut self, slot: Slot) {
        self.inner.compact(slot);
    }

    fn delays(&self) -> bool {
        self.inner.delays()
    }

    fn copy_state(&mut self, slot: Slot, source: &dyn KeyedLimiter, source_slot: Slot) {
        let source = Self::of(source);
        self.inner.copy_state(slot, &*source.inner, source_slot);
        *self.keys.at(slot) = source.keys.get(source_slot);
    }

    fn copy_limit(&mut self, source: &dyn KeyedLimiter) {
        let source = Self::of(source);
        self.inner.copy_limit(&*source.inner);
        self.rules = source.rules;
    }

    fn fork(&self, slot: Slot) -> Box<dyn KeyedLimiter> {
        let mut keys = Dense::default();
        *keys.at(0) = self.keys.get(slot);
        Box::new(Self { inner: self.inner.fork(slot), keys, readings: Vec::new(), ..*self })
    }

    fn boxed_clone(&self) -> Box<dyn KeyedLimiter> {
        let (keys, readings) = (self.keys.clone(), self.readings.clone());
        Box::new(Self { inner: self.inner.boxed_clone(), keys, readings, ..*self })
    }
}
