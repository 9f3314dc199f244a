//! The states of a rate limit in one placement, with the tracker of their size.

use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{Footprint, KeyedLimiter, Reading, RecentKeys, Slot};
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
            let footprint = in_true_time(self.limiter.footprint(slot), clock, now);
            tracker.record([StateUpdate { slot, time: now, footprint }], &*self.limiter);
            tracker.note_clock(slot, now, clock);
        }
    }

    /// Tells the tracker of the `attempts` that the limiter has just decided, each at its own time
    /// unless there is a `clock`.
    #[inline]
    pub fn track_decisions(&mut self, attempts: &[Attempt], now: Nanos, clock: Option<Nanos>) {
        let Some(tracker) = &mut self.tracker else { return };
        let (limiter, readings) = (&*self.limiter, self.limiter.readings());
        let update = |(attempt, reading): (&Attempt, &Reading)| {
            let (time, own) = (attempt.time(now), reading.footprint);
            let footprint = clock.map_or(own, |clock| in_true_time(own, clock, time));
            StateUpdate { slot: attempt.slot, time, footprint }
        };
        // A zip of two slices has a known length, which makes appending it much quicker.
        if readings.len() == attempts.len() {
            tracker.record(attempts.iter().zip(readings).map(update), limiter);
        } else {
            tracker.record(
                attempts.iter().filter(|it| it.has_key()).zip(readings).map(update),
                limiter,
            );
        }
        if let Some(clock) = clock {
            for attempt in attempts.iter().filter(|it| it.has_key()) {
                tracker.note_clock(attempt.slot, attempt.time(now), clock);
            }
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

/// Converts a `footprint` from the time of a `clock` to the time of the run, which is `now`.
fn in_true_time(footprint: Footprint, clock: Nanos, now: Nanos) -> Footprint {
    Footprint { expires: now + (footprint.expires - clock), ..footprint }
}
