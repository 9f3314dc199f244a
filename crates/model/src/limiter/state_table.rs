//! The states of all the keys of one limiter.

use std::any::Any;
use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::contract::{KeyedLimiter, Limiter, Member};
use super::group_batch::{decide_all_or_none, decide_pair};
use super::query::{
    BackwardTime, Footprint, Mode, MovingExpiry, Probe, ProbeResult, Quota, Receipt, Slot, Verdict,
};
use super::snapshot::Snapshot;
use crate::attempt::{Attempt, Flags};
use crate::decision::{Decision, RetryAfter};
use rlsim_base::dense::Dense;
use rlsim_base::hint::prefetch;
use rlsim_base::units::{Cost, Nanos, Rate};

/// Gives `limiter` an empty table for the states of its keys.
pub fn keyed<L: Limiter>(limiter: L) -> Box<dyn KeyedLimiter> {
    Box::new(StateTable {
        limiter,
        states: Dense::default(),
        unseen: L::State::default(),
        saved: L::State::default(),
        probe: Probe::default(),
        is_probed: false,
        probe_results: Vec::new(),
    })
}

#[derive(Clone, Debug)]
struct StateTable<L: Limiter> {
    limiter: L,
    states: Dense<L::State>,
    /// The state of any slot beyond the end of `states`.
    unseen: L::State,
    /// The state before the last tentative decision.
    saved: L::State,
    probe: Probe,
    /// Whether the probe asks for anything.
    is_probed: bool,
    probe_results: Vec<ProbeResult>,
}

impl<L: Limiter> StateTable<L> {
    /// Whether a tentative decision charges the state at once, to be undone if need be. For a small
    /// state, that costs less than a mispredicted branch.
    const UNDOES: bool = size_of::<L::State>() <= 16;

    fn of(copy: &dyn KeyedLimiter) -> &Self {
        (copy as &dyn Any).downcast_ref().expect("a copy of a limiter has its type")
    }

    fn decide_group(members: &mut [Member<'_>], rejecters: &mut [u8]) {
        if let [first, second] = members
            && Self::UNDOES
            && let Some(one) = (first.limiter as &mut dyn Any).downcast_mut::<Self>()
            && let Some(other) = (second.limiter as &mut dyn Any).downcast_mut::<Self>()
        {
            let (one, other) = (one.parts(first.attempts), other.parts(second.attempts));
            return decide_pair(
                one.0,
                one.1,
                first.attempts,
                other.0,
                other.1,
                second.attempts,
                rejecters,
            );
        }
        decide_all_or_none::<Self>(members, rejecters);
    }

    /// The limiter and the states, which now include those of `attempts`.
    fn parts(&mut self, attempts: &[Attempt]) -> (&L, &mut [L::State]) {
        self.states
            .update(attempts.iter().map(|it| (it.slot, ())), |state, ()| prefetch(Some(state)));
        (&self.limiter, self.states.as_mut_slice())
    }

    #[inline(never)]
    fn decide_and_inspect(&mut self, attempts: &mut [Attempt], now: Nanos, mode: Mode) {
        let Self { limiter, states, probe, probe_results, .. } = self;
        probe_results.clear();
        if mode == Mode::Decide && attempts.len() > 1 && !(probe.retry | probe.quota) {
            return measure_batch(limiter, states, attempts, probe_results);
        }
        states.update(attempts.iter_mut().map(|it| (it.slot, it)), |state, attempt| {
            decide(limiter, state, attempt, now, mode);
            inspect(limiter, state, attempt, attempt.time(now), *probe, probe_results);
        });
    }

    fn state(&self, slot: Slot) -> &L::State {
        self.states.peek(slot).unwrap_or(&self.unseen)
    }
}

/// Decides one attempt that has a key.
#[inline(always)]
fn decide<L: Limiter>(
    limiter: &L,
    state: &mut L::State,
    attempt: &mut Attempt,
    now: Nanos,
    mode: Mode,
) {
    if mode == Mode::Decide {
        attempt.decision = limiter.decide(state, attempt.time(now), attempt.cost);
    } else {
        check_or_commit(limiter, state, attempt, attempt.time(now), mode);
    }
}

/// Decides a batch that needs no probe. In a function of its own and without calls, the loop
/// keeps the settings of `limiter` in registers, which makes it a quarter faster.
#[inline(never)]
fn decide_batch<L: Limiter>(limiter: &L, states: &mut Dense<L::State>, attempts: &mut [Attempt]) {
    states.update(attempts.iter_mut().map(|it| (it.slot, it)), |state, attempt| {
        decide(limiter, state, attempt, attempt.arrived, Mode::Decide);
    });
}

/// Decides a batch of which only the footprints are read.
#[inline(never)]
fn measure_batch<L: Limiter>(
    limiter: &L,
    states: &mut Dense<L::State>,
    attempts: &mut [Attempt],
    probe_results: &mut Vec<ProbeResult>,
) {
    attempts.iter().for_each(|attempt| states.prefetch(attempt.slot));
    states.update(
        attempts.iter_mut().map(|it| (it.slot, it)),
        #[inline(always)]
        |state, attempt| {
            decide(limiter, state, attempt, attempt.arrived, Mode::Decide);
            probe_results.push(ProbeResult { quota: None, footprint: footprint(limiter, state) });
        },
    );
}

#[inline]
fn footprint<L: Limiter>(limiter: &L, state: &L::State) -> Footprint {
    Footprint { expires: limiter.expires(state), bytes: limiter.bytes(state) }
}

#[inline]
fn check_or_commit<L: Limiter>(
    limiter: &L,
    state: &mut L::State,
    attempt: &mut Attempt,
    now: Nanos,
    mode: Mode,
) {
    if mode == Mode::Commit {
        return limiter.commit(state, now, attempt.cost);
    }
    attempt.decision = limiter.check(state, now, attempt.cost).into();
    if mode == Mode::DeferCharge && attempt.decision.is_rejection() {
        limiter.record_rejection(state, now, attempt.cost);
    }
}

/// Adds Retry-After to a rejection if the client or an observer wants it, and records what else
/// `probe` asks for.
#[inline]
fn inspect<L: Limiter>(
    limiter: &L,
    state: &L::State,
    attempt: &mut Attempt,
    now: Nanos,
    probe: Probe,
    probe_results: &mut Vec<ProbeResult>,
) {
    if (probe.retry || attempt.is(Flags::HEEDS_RETRY_AFTER)) && attempt.decision.is_rejection() {
        attempt.decision = Decision::reject(limiter.retry_after(state, now, attempt.cost));
    }
    if probe.has_results() {
        probe_results.push(ProbeResult {
            quota: probe.quota.then(|| limiter.quota(state, now)),
            footprint: if probe.footprint {
                footprint(limiter, state)
            } else {
                Footprint::default()
            },
        });
    }
}

impl<L: Limiter> KeyedLimiter for StateTable<L> {
    fn decide(&mut self, slot: Slot, now: Nanos, cost: Cost) -> Verdict {
        self.limiter.decide(self.states.at(slot), now, cost).into()
    }

    fn set_probe(&mut self, probe: Probe) {
        (self.probe, self.is_probed) = (probe, probe.retry || probe.has_results());
    }

    fn decide_each(&mut self, attempts: &mut [Attempt], now: Nanos, mode: Mode) {
        match attempts {
            _ if mode != Mode::Decide || self.is_probed => {
                self.decide_and_inspect(attempts, now, mode)
            }
            [attempt] => self.decide_one(attempt, now),
            _ => {
                self.prefetch(attempts);
                decide_batch(&self.limiter, &mut self.states, attempts);
            }
        }
    }

    fn decide_one(&mut self, attempt: &mut Attempt, now: Nanos) {
        match self.states.as_mut_slice().get_mut(attempt.slot as usize) {
            Some(state) if !(self.is_probed | attempt.is(Flags::HEEDS_RETRY_AFTER)) => {
                decide(&self.limiter, state, attempt, now, Mode::Decide)
            }
            _ => {
                std::hint::cold_path();
                self.decide_and_inspect(std::slice::from_mut(attempt), now, Mode::Decide)
            }
        }
    }

    fn group_decider(&self) -> fn(&mut [Member<'_>], &mut [u8]) {
        Self::decide_group
    }

    fn probe_results(&self) -> &[ProbeResult] {
        &self.probe_results
    }

    fn check(&self, slot: Slot, now: Nanos, cost: Cost) -> Verdict {
        self.limiter.check(self.state(slot), now, cost)
    }

    fn commit(&mut self, slot: Slot, now: Nanos, cost: Cost) {
        self.limiter.commit(self.states.at(slot), now, cost);
    }

    fn record_rejection(&mut self, slot: Slot, now: Nanos, cost: Cost) {
        self.limiter.record_rejection(self.states.at(slot), now, cost);
    }

    fn prefetch(&self, attempts: &[Attempt]) {
        attempts.iter().for_each(|attempt| self.states.prefetch(attempt.slot));
    }

    #[inline(always)]
    fn decide_tentatively(&mut self, &Attempt { slot, arrived, cost, .. }: &Attempt) -> Decision {
        let state = self.states.at(slot);
        if !Self::UNDOES {
            return self.limiter.check(state, arrived, cost).into();
        }
        self.saved = state.clone();
        self.limiter.decide(state, arrived, cost)
    }

    #[inline(always)]
    fn commit_or_roll_back(&mut self, attempt: &Attempt, is_allowed: bool, to_rejecter: Ordering) {
        let (state, now, cost) = (self.states.at(attempt.slot), attempt.arrived, attempt.cost);
        if Self::UNDOES {
            let (stands, before) =
                (is_allowed | (to_rejecter == Ordering::Equal), self.saved.clone());
            // The old state is restored unless the decision stands. Then the write goes harmlessly
            // to the saved copy, which avoids a branch.
            *select_unpredictable(stands, &mut self.saved, state) = before;
        } else if is_allowed {
            self.limiter.commit(state, now, cost);
        } else if to_rejecter == Ordering::Equal {
            self.limiter.record_rejection(state, now, cost);
        }
    }

    fn receipt(&self, slot: Slot, now: Nanos) -> Receipt {
        self.limiter.receipt(self.state(slot), now)
    }

    fn settle(&mut self, slot: Slot, now: Nanos, receipt: Receipt, reserved: Cost, cost: Cost) {
        let (state, difference) = (self.states.at(slot), Cost(cost.0.abs_diff(reserved.0)));
        match cost.cmp(&reserved) {
            Ordering::Greater => self.limiter.surcharge(state, now, difference),
            Ordering::Less => self.limiter.refund(state, now, receipt, difference),
            Ordering::Equal => {}
        }
    }

    fn forget(&mut self, slot: Slot) {
        *self.states.at(slot) = L::State::default();
    }

    fn backward_time(&self) -> BackwardTime {
        self.limiter.backward_time()
    }

    fn rewind(&mut self, slot: Slot, from: Nanos, to: Nanos) {
        self.limiter.rewind(self.states.at(slot), from, to);
    }

    fn needs_key_name(&self) -> bool {
        self.limiter.needs_key_name()
    }

    fn name_key(&mut self, slot: Slot, _now: Nanos, name: &str) {
        self.limiter.name_key(self.states.at(slot), name);
    }

    fn retry_after(&self, slot: Slot, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        self.limiter.retry_after(self.state(slot), now, cost)
    }

    fn max_cost(&self) -> u64 {
        self.limiter.max_cost()
    }

    fn max_entries(&self) -> u64 {
        self.limiter.max_entries()
    }

    fn quota(&self, slot: Slot, now: Nanos) -> Quota {
        self.limiter.quota(self.state(slot), now)
    }

    fn snapshot(&self, slot: Slot, now: Nanos) -> Snapshot {
        self.limiter.snapshot(self.state(slot), now)
    }

    fn expires(&self, slot: Slot) -> Nanos {
        self.limiter.expires(self.state(slot))
    }

    fn moving_expiry(&self, slot: Slot) -> Option<MovingExpiry> {
        let rank = self.limiter.expiry_rank(self.state(slot))?;
        Some(MovingExpiry { rank, deadline: Nanos::NEVER })
    }

    fn expiry_of_rank(&self, rank: i128) -> Nanos {
        self.limiter.expiry_of_rank(rank)
    }

    fn bytes(&self, slot: Slot) -> u64 {
        self.limiter.bytes(self.state(slot))
    }

    fn set_limit(&mut self, now: Nanos, limit: Rate, shares: u32) {
        self.limiter.set_limit(now, limit, shares.max(1));
    }

    fn compact(&mut self, slot: Slot) {
        self.limiter.compact(self.states.at(slot));
    }

    fn copy_state(&mut self, slot: Slot, source: &dyn KeyedLimiter, source_slot: Slot) {
        self.states.at(slot).clone_from(Self::of(source).state(source_slot));
    }

    fn copy_limit(&mut self, source: &dyn KeyedLimiter) {
        self.limiter.clone_from(&Self::of(source).limiter);
    }

    fn delays(&self) -> bool {
        self.limiter.delays()
    }

    fn fork(&self, slot: Slot) -> Box<dyn KeyedLimiter> {
        let mut fork = keyed(self.limiter.clone());
        fork.copy_state(0, self, slot);
        fork
    }

    fn boxed_clone(&self) -> Box<dyn KeyedLimiter> {
        Box::new(self.clone())
    }
}
