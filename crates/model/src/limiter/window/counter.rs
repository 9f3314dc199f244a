//! How a window counts, and the limiter that holds such a count against a limit without waiting.

use std::fmt::Debug;
use std::hint::select_unpredictable;

use crate::decision::Decision;
use crate::limiter::prelude::*;

choice! {
    /// Whether the instant one period after a charge still counts it.
    pub enum Edge {
        /// It does not.
        Open = "open",
        /// It does.
        Closed = "closed",
    }
}

impl Edge {
    /// How much longer than one period a charge counts.
    pub fn extension(self) -> Nanos {
        Nanos((self == Self::Closed).into())
    }
}

/// How a window counts the cost of one key.
pub trait WindowCounter: Clone + Debug + Send + Sync + 'static {
    /// What one key remembers. The default has counted nothing.
    type State: Clone + Debug + Default + Send + Sync;

    /// Brings the state up to `now`, which changes no answer and makes the next ones quick.
    fn advance(&self, state: &mut Self::State, now: Nanos);

    /// The cost that counts at `now`.
    fn used(&self, state: &Self::State, now: Nanos) -> u64;

    /// Whether [`WindowCounter::used`] is below `bound`.
    #[inline]
    fn is_below(&self, state: &Self::State, now: Nanos, bound: u64) -> bool {
        self.used(state, now) < bound
    }

    /// Counts `cost` in a state that was advanced to `now`; `limit` is the one in force.
    /// A rejection adds zero, since that is quicker than a branch that cannot be predicted.
    fn add(&self, state: &mut Self::State, now: Nanos, cost: u64, limit: u64);

    /// The number of the window or entry that holds what was just added at `now`.
    fn position(&self, state: &Self::State, now: Nanos) -> u64;

    /// Changes the count at `position` by `change`, not below zero, unless the state has dropped
    /// it.
    fn amend(&self, state: &mut Self::State, position: u64, change: i64);

    /// As [`Limiter::expires`].
    fn expires(&self, state: &Self::State) -> Nanos {
        self.falls_to(state, 0)
    }

    /// The instant from which at most `max` counts. It may lie in the past.
    fn falls_to(&self, state: &Self::State, max: u64) -> Nanos;

    /// As [`Limiter::snapshot`], under `limit`.
    fn snapshot(&self, state: &Self::State, now: Nanos, limit: u64) -> Snapshot;

    /// As [`Limiter::compact`].
    fn compact(&self, _state: &mut Self::State) {}

    /// As [`Limiter::max_entries`], under `limit`.
    fn max_entries(&self, _limit: u64) -> u64 {
        0
    }

    /// As [`Limiter::bytes`].
    fn bytes(&self, state: &Self::State) -> u64;

    /// Whether the end of the window belongs to it.
    fn edge(&self) -> Edge {
        Edge::Open
    }

    /// Whether it is set to count rejected attempts. A counter that leaves this out spares its
    /// decisions the test, and gets the general window for `count_rejected`.
    fn counts_rejected(&self) -> bool {
        false
    }
}

#[derive(Clone, Debug)]
pub struct Window<T> {
    pub counter: T,
    pub limit: u64,
}

impl<T: WindowCounter> Window<T> {
    #[inline]
    fn fits(&self, state: &T::State, now: Nanos, cost: Cost) -> bool {
        self.counter.is_below(state, now, (self.limit + 1).saturating_sub(cost.count()))
    }
}

impl<T: WindowCounter> Limiter for Window<T> {
    type State = T::State;

    fn check(&self, state: &T::State, now: Nanos, cost: Cost) -> Verdict {
        Verdict::allow_if(self.fits(state, now, cost))
    }

    fn commit(&self, state: &mut T::State, now: Nanos, cost: Cost) {
        self.counter.advance(state, now);
        self.counter.add(state, now, cost.count(), self.limit);
    }

    fn record_rejection(&self, state: &mut T::State, now: Nanos, cost: Cost) {
        if self.counter.counts_rejected() {
            self.commit(state, now, cost);
        }
    }

    #[inline(always)]
    fn decide(&self, state: &mut T::State, now: Nanos, cost: Cost) -> Decision {
        self.counter.advance(state, now);
        let fits = self.fits(state, now, cost);
        let counts = fits | self.counter.counts_rejected();
        self.counter.add(state, now, select_unpredictable(counts, cost.count(), 0), self.limit);
        Decision::allow_if(fits)
    }

    fn receipt(&self, state: &T::State, now: Nanos) -> Receipt {
        Receipt { issued: now, counted: now, position: self.counter.position(state, now) }
    }

    fn refund(&self, state: &mut T::State, _now: Nanos, receipt: Receipt, amount: Cost) {
        self.counter.amend(state, receipt.position, -i64::from(amount.0));
    }

    fn retry_after(&self, state: &T::State, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        let room = self.limit.checked_sub(cost.count())?;
        let retry = RetryAfter::at(self.counter.falls_to(state, room), now)?;
        Some(RetryAfter { has_closed_edge: self.counter.edge() == Edge::Closed, ..retry })
    }

    fn max_cost(&self) -> u64 {
        self.limit
    }

    fn max_entries(&self) -> u64 {
        self.counter.max_entries(self.limit)
    }

    fn quota(&self, state: &T::State, now: Nanos) -> Quota {
        let remaining = self.limit.saturating_sub(self.counter.used(state, now));
        Quota { limit: self.limit, remaining, reset: self.counter.falls_to(state, 0) - now }
    }

    fn snapshot(&self, state: &T::State, now: Nanos) -> Snapshot {
        self.counter.snapshot(state, now, self.limit)
    }

    fn expires(&self, state: &T::State) -> Nanos {
        self.counter.expires(state)
    }

    fn bytes(&self, state: &T::State) -> u64 {
        self.counter.bytes(state)
    }

    fn set_limit(&mut self, _now: Nanos, limit: Rate, shares: u32) {
        self.limit = (limit.floor() / u64::from(shares)).max(1);
    }

    fn compact(&self, state: &mut T::State) {
        self.counter.compact(state);
    }
}
