//! `sync`: instances decide on their own copies of a key's state, and exchange counts at intervals.
//!
//! Every charge goes into one pending state when it is made. It therefore counts from its own
//! instant, and an outage of any length takes no more memory. A sync publishes the states that
//! changed. An instance copies a published state when it next needs it, so a sync costs nothing for
//! each instance.

use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{KeyedLimiter, Slot};

/// What the instances of one rate limit have told the store, or will at the next sync.
#[derive(Debug)]
pub struct Exchange {
    /// The state of each key with the charges of all instances.
    pub pending: Box<dyn KeyedLimiter>,
    /// The keys whose pending state is not yet published.
    pub changed: Vec<u32>,
    pub is_changed: Dense<bool>,
    /// How many syncs have reached the instances.
    round: u32,
    /// By local slot, the round whose state it has copied.
    copied: Dense<u32>,
    /// The highest server at the last sync. Those above it have started since, and have no copies.
    pub newest_server: u32,
    /// Whether the instances have split the limit since the last sync.
    pub was_split: bool,
}

impl Exchange {
    pub fn new(pending: Box<dyn KeyedLimiter>) -> Self {
        Self {
            pending,
            changed: Vec::new(),
            is_changed: Dense::default(),
            round: 0,
            copied: Dense::default(),
            newest_server: 0,
            was_split: false,
        }
    }

    /// Notes that an instance has charged `attempt`, or has rejected it, at the store's time `now`.
    pub fn record(&mut self, &Attempt { key, cost, decision, .. }: &Attempt, now: Nanos) {
        if decision.is_rejection() {
            self.pending.record_rejection(key, now, cost);
        } else {
            self.pending.commit(key, now, cost);
        }
        self.note_change(key);
    }

    /// Notes that the pending state of `key` has changed.
    pub fn note_change(&mut self, key: u32) {
        self.pending.compact(key);
        if !std::mem::replace(self.is_changed.at(key), true) {
            self.changed.push(key);
        }
    }

    /// Copies the pending states that changed to `store`, and returns their keys.
    pub fn publish(&mut self, store: &mut dyn KeyedLimiter) -> Vec<u32> {
        for &key in &self.changed {
            *self.is_changed.at(key) = false;
            store.copy_state(key, &*self.pending, key);
        }
        std::mem::take(&mut self.changed)
    }

    /// From now on the instances see what has been published. At servers, only `servers` do.
    pub fn start_round(&mut self, servers: &[u32]) {
        self.round += 1;
        self.newest_server = servers.iter().copied().max().unwrap_or(0);
    }

    /// Leaves the local `slot` as it is until the next sync, whether it has had its copy or not.
    pub fn skip_round(&mut self, slot: Slot) {
        *self.copied.at(slot) = self.round;
    }

    /// Fetches what [`Exchange::refresh`] looks at first into the processor's cache.
    pub fn prefetch(&self, slot: Slot) {
        self.copied.prefetch(slot);
    }

    /// Gives `slot` of `local` the state of `key` in `store`, unless it has had it in this round.
    pub fn refresh(
        &mut self,
        local: &mut dyn KeyedLimiter,
        slot: Slot,
        store: &dyn KeyedLimiter,
        key: u32,
    ) {
        if std::mem::replace(self.copied.at(slot), self.round) != self.round {
            local.copy_state(slot, store, key);
        }
    }
}
