//! A window on which attempts wait. An attempt leaves at the first instant at which it fits, after
//! the earlier attempts of its key, and is counted at that instant.
//!
//! Departures never go back in time, so the counter can run ahead to the latest of them and decide
//! the next attempt from there. A second counter stays in the present, for snapshots.

use std::collections::VecDeque;

use super::counter::{Edge, Window, WindowCounter};
use crate::decision::Decision;
use crate::limiter::prelude::*;

/// The general window. It also counts rejections for counters that cannot do so themselves.
#[derive(Clone, Debug)]
pub struct WaitingWindow<T> {
    pub window: Window<T>,
    pub max_wait: Nanos,
    pub max_queued: Option<u64>,
    pub count_rejected: bool,
}

#[derive(Clone, Debug, Default)]
pub struct WaitingState<S> {
    /// The count once all waiting attempts have left.
    ahead: S,
    /// The count without the attempts in `waiting`.
    present: S,
    /// When attempts leave and what they cost together, in order. The first may have left by now.
    waiting: VecDeque<(Nanos, u64)>,
    /// The cost in `waiting`.
    queued: u64,
}

impl<S> WaitingState<S> {
    /// The first instant from `now` on at which nobody waits.
    fn free_at(&self, now: Nanos) -> Nanos {
        self.waiting.back().map_or(now, |&(leaves, _)| leaves.max(now))
    }

    /// The first instant from which at most `max` waits. It may lie in the past.
    fn queue_falls_to(&self, max: u64) -> Nanos {
        let (mut queued, mut instant) = (self.queued, Nanos::ZERO);
        for &(leaves, cost) in &self.waiting {
            if queued <= max {
                break;
            }
            (queued, instant) = (queued - cost, leaves);
        }
        instant
    }
}

impl<T: WindowCounter> WaitingWindow<T> {
    fn count(&self, counter: &mut T::State, at: Nanos, cost: u64) {
        self.window.counter.advance(counter, at);
        self.window.counter.add(counter, at, cost, self.window.limit);
    }

    /// Moves the attempts that have left by `now` into the present count.
    fn release(&self, state: &mut WaitingState<T::State>, now: Nanos) {
        while let Some((leaves, cost)) = state.waiting.pop_front_if(|(leaves, _)| *leaves <= now) {
            state.queued -= cost;
            self.count(&mut state.present, leaves, cost);
        }
    }

    /// The first instant at which an attempt is accepted, and when it then leaves.
    fn admission(
        &self,
        state: &WaitingState<T::State>,
        now: Nanos,
        cost: Cost,
    ) -> Option<(Nanos, Nanos)> {
        let room = self.window.limit.checked_sub(cost.count())?;
        let leaves = self.window.counter.falls_to(&state.ahead, room).max(state.free_at(now));
        let has_room = match self.max_queued.map(|max| max.checked_sub(cost.count())) {
            None => Nanos::ZERO,
            Some(Some(others)) => state.queue_falls_to(others),
            Some(None) => leaves,
        };
        (leaves < Nanos::NEVER).then_some((has_room.max(leaves - self.max_wait), leaves))
    }

    /// Counts an attempt from when it `leaves`, which is after all that wait.
    fn schedule(&self, state: &mut WaitingState<T::State>, now: Nanos, leaves: Nanos, cost: Cost) {
        self.count(&mut state.ahead, leaves, cost.count());
        self.release(state, now);
        if leaves == now {
            return self.count(&mut state.present, now, cost.count());
        }
        state.queued += cost.count();
        match state.waiting.back_mut() {
            Some((last, together)) if *last == leaves => *together += cost.count(),
            _ => state.waiting.push_back((leaves, cost.count())),
        }
    }
}

impl<T: WindowCounter> Limiter for WaitingWindow<T> {
    type State = WaitingState<T::State>;

    fn check(&self, state: &Self::State, now: Nanos, cost: Cost) -> Verdict {
        match self.admission(state, now, cost) {
            Some((accepted, leaves)) if accepted <= now => Verdict::Allow(leaves - now),
            _ => Verdict::Reject,
        }
    }

    fn commit(&self, state: &mut Self::State, now: Nanos, cost: Cost) {
        let leaves = match self.check(state, now, cost) {
            Verdict::Allow(delay) => now + delay,
            Verdict::Reject => state.free_at(now),
        };
        self.schedule(state, now, leaves, cost);
    }

    fn record_rejection(&self, state: &mut Self::State, now: Nanos, cost: Cost) {
        if self.count_rejected {
            self.surcharge(state, now, cost);
        }
    }

    fn decide(&self, state: &mut Self::State, now: Nanos, cost: Cost) -> Decision {
        let verdict = self.check(state, now, cost);
        match verdict {
            Verdict::Allow(delay) => self.schedule(state, now, now + delay, cost),
            Verdict::Reject => self.record_rejection(state, now, cost),
        }
        verdict.into()
    }

    fn receipt(&self, state: &Self::State, now: Nanos) -> Receipt {
        self.window.receipt(&state.ahead, state.free_at(now))
    }

    fn refund(&self, state: &mut Self::State, now: Nanos, receipt: Receipt, amount: Cost) {
        self.release(state, now);
        self.window.refund(&mut state.ahead, now, receipt, amount);
        match state.waiting.binary_search_by_key(&receipt.counted, |&(leaves, _)| leaves) {
            Ok(index) => {
                let returned = amount.count().min(state.waiting[index].1);
                state.waiting[index].1 -= returned;
                state.queued -= returned;
            }
            Err(_) => self.window.refund(&mut state.present, now, receipt, amount),
        }
    }

    /// Waiting attempts keep their turns. Later attempts meet the charge if it still counts then.
    fn surcharge(&self, state: &mut Self::State, now: Nanos, amount: Cost) {
        self.release(state, now);
        self.count(&mut state.present, now, amount.count());
        if state.waiting.is_empty() {
            self.count(&mut state.ahead, now, amount.count());
        } else {
            let position = self.window.counter.position(&state.present, now);
            self.window.counter.amend(&mut state.ahead, position, amount.0.into());
        }
    }

    fn retry_after(&self, state: &Self::State, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let retry = RetryAfter::at(self.admission(state, now, cost)?.0, now)?;
        Some(RetryAfter { has_closed_edge: self.window.counter.edge() == Edge::Closed, ..retry })
    }

    fn max_cost(&self) -> u64 {
        self.window.max_cost()
    }

    fn max_entries(&self) -> u64 {
        2 * self.window.max_entries()
    }

    /// It counts only the attempts that would pass without waiting.
    fn quota(&self, state: &Self::State, now: Nanos) -> Quota {
        let free_at = state.free_at(now);
        let Quota { limit, remaining, reset } = self.window.quota(&state.ahead, free_at);
        let remaining = if free_at > now { 0 } else { remaining };
        Quota { limit, remaining, reset: free_at - now + reset }
    }

    fn snapshot(&self, state: &Self::State, now: Nanos) -> Snapshot {
        let mut present = state.present.clone();
        for &(leaves, cost) in state.waiting.iter().take_while(|(leaves, _)| *leaves <= now) {
            self.count(&mut present, leaves, cost);
        }
        self.window.snapshot(&present, now)
    }

    fn expires(&self, state: &Self::State) -> Nanos {
        state.free_at(self.window.expires(&state.ahead))
    }

    fn bytes(&self, state: &Self::State) -> u64 {
        self.window.bytes(&state.ahead)
    }

    fn set_limit(&mut self, now: Nanos, limit: Rate, shares: u32) {
        self.window.set_limit(now, limit, shares);
    }

    fn compact(&self, state: &mut Self::State) {
        self.window.compact(&mut state.ahead);
        self.window.compact(&mut state.present);
    }

    fn delays(&self) -> bool {
        self.max_wait > Nanos::ZERO
    }
}
