//! The states of a rate limit in one placement, with the tracker of their size.

use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, ProbeResult, RecentKeys, Slot};
use rlsim_model::metrics::{StateSize, StateTracker, StateUpdate};

#[derive(Debug)]
pub struct LimiterState {
    pub limiter: Box<dyn KeyedLimiter>,
    /// Only if the size of the states is measured.
    pub tracker: Option<Box<StateTracker>>,
    /// Only with `max_keys`.
    pub recent: Option<Box<RecentKeys>>,
}

impl LimiterState {
    /// Tells the tracker that the state in `slot` changed `now`, when the limiter's clock showed
    /// `clock`.
    pub fn track(&mut self, slot: Slot, now: Nanos, clock: Nanos) {
        if let Some(tracker) = &mut self.tracker {
            let update = StateUpdate { slot, time: now, footprint: self.limiter.footprint(slot) };
            tracker.record_on_clock(update, clock, &*self.limiter);
        }
    }

    /// Tells the tracker of the `attempts` that the limiter has just decided, each at its own time
    /// unless there is a `clock`.
    #[inline]
    pub fn track_decisions(&mut self, attempts: &[Attempt], now: Nanos, clock: Option<Nanos>) {
        let Some(tracker) = &mut self.tracker else { return };
        let (limiter, results) = (&*self.limiter, self.limiter.probe_results());
        let update = |(attempt, result): (&Attempt, &ProbeResult)| StateUpdate {
            slot: attempt.slot,
            time: attempt.time(now),
            footprint: result.footprint,
        };
        let updates = attempts.iter().filter(|it| it.has_key()).zip(results).map(update);
        if let Some(clock) = clock {
            updates.for_each(|update| tracker.record_on_clock(update, clock, limiter));
        } else if results.len() == attempts.len() {
            // A zip of two slices has a known length, which makes appending it much quicker.
            tracker.record(attempts.iter().zip(results).map(update), limiter);
        } else {
            tracker.record(updates, limiter);
        }
    }

    /// Lets `change` move the limit at `now`, and tells the tracker.
    pub fn move_limit(&mut self, now: Nanos, change: impl FnOnce(&mut dyn KeyedLimiter)) {
        match &mut self.tracker {
            Some(tracker) => tracker.move_limit(now, &mut *self.limiter, change),
            None => change(&mut *self.limiter),
        }
    }

    pub fn close_step(&mut self, now: Nanos) -> Option<StateSize> {
        Some(self.tracker.as_mut()?.close_step(now, &*self.limiter))
    }
}
