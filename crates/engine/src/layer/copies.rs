//! Measures the states that `sync` gives to all instances, without visiting each instance.
//!
//! After a sync, every instance holds the same state of a key until it uses that key. The tracker
//! counts those copies as one state with a weight. An instance that uses the key takes its copy out
//! of that weight, and is tracked on its own until the key's next sync.

use super::sync::Exchange;
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, Slot};
use rlsim_model::metrics::StateTracker;
use rlsim_scenario::Position;

/// Which instances still hold the state that was last published for each key.
#[derive(Debug, Default)]
pub struct SyncedCopies {
    /// By key, the slot that stands for its copies, and how many instances were given one.
    published: Dense<(Slot, u32)>,
    /// The slots that are tracked on their own, each with its key.
    separate: Vec<(Slot, u32)>,
    is_separate: Dense<bool>,
}

impl SyncedCopies {
    /// Notes that the instance at `position` that handles `attempt` has changed its state.
    pub fn separate(
        &mut self,
        attempt: &Attempt,
        position: Position,
        now: Nanos,
        tracker: &mut StateTracker,
    ) {
        let &Attempt { key, slot, .. } = attempt;
        if std::mem::replace(self.is_separate.at(slot), true) {
            return;
        }
        self.separate.push((slot, key));
        let (shared, instances) = self.published.get(key);
        if position.instance(attempt) < instances {
            tracker.remove_copy(shared, now);
        }
    }

    /// Drops every instance's state of the keys that `exchange` is about to publish.
    pub fn clear(
        &mut self,
        exchange: &Exchange,
        now: Nanos,
        tracker: &mut StateTracker,
        limiter: &dyn KeyedLimiter,
    ) {
        for &key in &exchange.changed {
            if let (shared, 1..) = self.published.get(key) {
                tracker.remove(shared, now, limiter);
            }
        }
        for (slot, _) in self.separate.extract_if(.., |&mut (_, key)| exchange.is_changed.get(key))
        {
            *self.is_separate.at(slot) = false;
            tracker.remove(slot, now, limiter);
        }
    }

    /// The first so many `instances` now hold the state of `key` that `slot` stands for.
    pub fn publish(&mut self, key: u32, slot: Slot, instances: u32) {
        *self.published.at(key) = (slot, instances);
    }
}
