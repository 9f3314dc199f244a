//! The states of a rate limit in one placement, with the tracker of their size.

use super::copies::SyncedCopies;
use super::slots::Slots;
use super::sync::Exchange;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, ProbeResult, RecentKeys, Slot};
use rlsim_model::metrics::{StateSize, StateTracker, StateUpdate};
use rlsim_scenario::Position;

#[derive(Debug)]
pub struct LimiterState {
    pub limiter: Box<dyn KeyedLimiter>,
    /// Only if the size of the states is measured.
    pub tracker: Option<Box<StateTracker>>,
    /// Only if the tracker counts the copies that `sync` makes together.
    pub copies: Option<Box<SyncedCopies>>,
    /// Only with `max_keys`.
    pub recent: Option<Box<RecentKeys>>,
}

impl LimiterState {
    /// Tells the tracker that the state in `slot` changed `now`, when the limiter's clock showed
    /// `clock`.
    pub fn track(&mut self, slot: Slot, now: Nanos, clock: Nanos) {
        if let Some(tracker) = &mut self.tracker {
            let update =
                StateUpdate { slot, copies: 1, time: now, footprint: self.limiter.footprint(slot) };
            tracker.record_on_clock(update, clock, &*self.limiter);
        }
    }

    /// As [`LimiterState::track`], for the state of `attempt`'s own instance at `position`.
    pub fn track_attempt(
        &mut self,
        attempt: &Attempt,
        position: Position,
        now: Nanos,
        clock: Nanos,
    ) {
        if let (Some(copies), Some(tracker)) = (&mut self.copies, &mut self.tracker) {
            copies.separate(attempt, position, now, tracker);
        }
        self.track(attempt.slot, now, clock);
    }

    /// Tells the tracker of the `attempts` that the limiter has just decided, each at its own time
    /// unless there is a `clock`.
    #[inline]
    pub fn track_decisions(
        &mut self,
        attempts: &[Attempt],
        position: Position,
        now: Nanos,
        clock: Option<Nanos>,
    ) {
        let Some(tracker) = &mut self.tracker else { return };
        let (limiter, results) = (&*self.limiter, self.limiter.probe_results());
        let update = |(attempt, result): (&Attempt, &ProbeResult)| StateUpdate {
            slot: attempt.slot,
            copies: 1,
            time: attempt.time(now),
            footprint: result.footprint,
        };
        let updates = attempts.iter().filter(|it| it.has_key()).zip(results).map(update);
        if clock.is_some() || self.copies.is_some() {
            for (attempt, update) in attempts.iter().filter(|it| it.has_key()).zip(updates) {
                if let Some(copies) = &mut self.copies {
                    copies.separate(attempt, position, update.time, tracker);
                }
                tracker.record_on_clock(update, clock.unwrap_or(update.time), limiter);
            }
        } else if results.len() == attempts.len() {
            // A zip of two slices has a known length, which makes appending it much quicker.
            tracker.record(attempts.iter().zip(results).map(update), limiter);
        } else {
            tracker.record(updates, limiter);
        }
    }

    /// Tells the tracker that `instances` drop their states of the keys that `exchange` is about to
    /// publish. All go before any new one comes, so that no mixture counts as a maximum.
    pub fn clear_copies(
        &mut self,
        exchange: &Exchange,
        instances: &[u32],
        slots: &mut Slots,
        now: Nanos,
    ) {
        let Some(tracker) = &mut self.tracker else { return };
        if let Some(copies) = &mut self.copies {
            return copies.clear(exchange, now, tracker, &*self.limiter);
        }
        for (&key, &instance) in itertools::iproduct!(&exchange.changed, instances) {
            tracker.remove(slots.of(key, instance), now, &*self.limiter);
        }
    }

    /// Tells the tracker that each of `instances` has the state of `key` in `store`.
    pub fn add_copies(
        &mut self,
        key: u32,
        store: &dyn KeyedLimiter,
        instances: &[u32],
        slots: &mut Slots,
        now: Nanos,
    ) {
        if let (Some(copies), Some(tracker)) = (&mut self.copies, &mut self.tracker) {
            let slot = slots.spare(key);
            self.limiter.copy_state(slot, store, key);
            copies.publish(key, slot, instances.len() as u32);
            return tracker.record_copies(slot, instances.len() as u32, now, &*self.limiter);
        }
        for &instance in instances {
            let slot = slots.of(key, instance);
            self.limiter.copy_state(slot, store, key);
            self.track(slot, now, now);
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
