//! The keys and bytes of state that are alive. A key expires when its state equals a fresh one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use crate::limiter::{Footprint, Slot};
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;

/// An amount of state.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateSize {
    /// Keys, counted once in each instance that holds them.
    pub keys: u64,
    /// Their bytes, each as of its latest attempt.
    pub bytes: u64,
}

impl StateSize {
    /// The greater of each figure.
    pub fn max(self, other: Self) -> Self {
        Self { keys: self.keys.max(other.keys), bytes: self.bytes.max(other.bytes) }
    }
}

impl std::ops::Add for StateSize {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { keys: self.keys + other.keys, bytes: self.bytes + other.bytes }
    }
}

/// A key that is alive.
#[derive(Clone, Copy, Debug)]
struct LiveKey {
    footprint: Footprint,
    /// When it is next looked at, which is no later than it expires.
    due: Nanos,
}

/// Tracks the size of one limiter's states.
#[derive(Debug, Default)]
pub struct StateTracker {
    /// By slot.
    live: Dense<Option<LiveKey>>,
    /// When each of those keys is due. An entry at any other instant is stale.
    expiries: BinaryHeap<Reverse<(Nanos, Slot)>>,
    size: StateSize,
    step_max: StateSize,
    run_max: StateSize,
}

impl StateTracker {
    /// Records that the state in `slot` has this `footprint` from `now` on.
    pub fn record(&mut self, slot: Slot, now: Nanos, footprint: Footprint) {
        self.evict(now);
        let before = self.remove(slot);
        if footprint.expires <= now {
            return;
        }
        // A refund can bring a key's end forward.
        let due = before.map(|it| it.due).filter(|&due| due <= footprint.expires);
        let due = due.unwrap_or_else(|| {
            self.expiries.push(Reverse((footprint.expires, slot)));
            footprint.expires
        });
        *self.live.at(slot) = Some(LiveKey { footprint, due });
        self.size = self.size + StateSize { keys: 1, bytes: footprint.bytes };
        self.step_max = self.step_max.max(self.size);
    }

    fn remove(&mut self, slot: Slot) -> Option<LiveKey> {
        let key = self.live.at(slot).take()?;
        self.size.keys -= 1;
        self.size.bytes -= key.footprint.bytes;
        Some(key)
    }

    /// Records that the limit has moved, so that each key now `expires` at another instant.
    pub fn reschedule(&mut self, now: Nanos, expires: impl Fn(Slot) -> Nanos) {
        self.evict(now);
        let reschedule = |Reverse((due, slot))| {
            let key = self.live.at(slot).as_mut().filter(|key| key.due == due)?;
            key.due = expires(slot);
            key.footprint.expires = key.due;
            Some(Reverse((key.due, slot)))
        };
        let expiries = std::mem::take(&mut self.expiries).into_iter();
        self.expiries = expiries.filter_map(reschedule).collect();
    }

    /// Forgets the keys that have expired by `now`.
    fn evict(&mut self, now: Nanos) {
        while let Some(&Reverse((due, slot))) = self.expiries.peek().filter(|it| it.0.0 <= now) {
            self.expiries.pop();
            match self.live.at(slot).as_mut().filter(|key| key.due == due) {
                Some(key) if key.footprint.expires > now => {
                    key.due = key.footprint.expires;
                    self.expiries.push(Reverse((key.due, slot)));
                }
                Some(_) => _ = self.remove(slot),
                None => {}
            }
        }
    }

    /// The largest size in the step that ends `now`.
    pub fn close_step(&mut self, now: Nanos) -> StateSize {
        self.evict(now);
        self.run_max = self.run_max.max(self.step_max);
        std::mem::replace(&mut self.step_max, self.size)
    }

    /// The largest size in the steps that have ended.
    pub fn max_size(&self) -> StateSize {
        self.run_max
    }
}
