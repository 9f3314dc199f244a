//! The keys and bytes of state that are alive. A key expires when its state equals a fresh one.
//!
//! The largest size in a step depends on the exact order of updates and expiries, but a priority
//! queue of expiries would cost more than the decisions do. So updates are buffered. A flush
//! collects the keys that have expired, in any order, puts each in its place among the updates by a
//! binary search, and takes the maximum of the running sum.

mod ranking;
mod size;

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::hint::select_unpredictable;

use hashbrown::HashMap;

use crate::limiter::{Footprint, KeyedLimiter, Slot};
use ranking::Ranking;
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
pub use size::StateSize;

/// The number of updates between two flushes.
const BUFFER: usize = 4096;
/// A key is fetched into the processor's cache this many updates before its own.
const PREFETCH_DISTANCE: usize = 16;

/// A flush scans the recently updated keys while they are at most this many for each buffered
/// update. Beyond that it moves them to a heap, so that long-lived keys are not scanned again.
const MAX_SCANS_PER_UPDATE: usize = 4;

#[derive(Clone, Copy, Debug)]
struct TrackedKey {
    /// Its expiry is zero if the key was not alive after its last update.
    footprint: Footprint,
    copies: u32,
    /// The time of its entry in the heap, which is no later than its expiry. It is zero for a key
    /// in the list of recent keys, and `NEVER` for a key in neither.
    due: Nanos,
}

impl Default for TrackedKey {
    fn default() -> Self {
        Self { footprint: Footprint::default(), copies: 0, due: Nanos::NEVER }
    }
}

/// The state in `slot` has this `footprint` from `time` on.
#[derive(Clone, Copy, Debug)]
pub struct StateUpdate {
    pub slot: Slot,
    /// How many instances hold that state.
    pub copies: u32,
    pub time: Nanos,
    pub footprint: Footprint,
}

/// Appends to a vector without a branch on whether an item is wanted, which the processor could not
/// predict. The items from `len` on are scrap.
struct Appender<'v, T> {
    items: &'v mut [T],
    len: usize,
}

impl<'v, T: Copy + Default> Appender<'v, T> {
    /// An appender that writes from `len` on, and takes `offers` calls of [`Appender::push_if`].
    fn new(items: &'v mut Vec<T>, len: usize, offers: usize) -> Self {
        items.resize(items.len().max(len + offers), T::default());
        Self { items, len }
    }

    #[inline(always)]
    fn push_if(&mut self, wanted: bool, item: T) {
        self.items[self.len] = item;
        self.len += usize::from(wanted);
    }
}

/// Tracks the size of one limiter's states.
#[derive(Debug, Default)]
pub struct StateTracker {
    /// The updates since the last flush.
    updates: Vec<StateUpdate>,
    flushed_at: Nanos,
    /// By slot. This and the next three fields are as of the last flush.
    keys: Dense<TrackedKey>,
    /// The keys whose expiry each flush checks.
    recent: Vec<Slot>,
    /// The other keys that will expire. An entry is stale unless its time is its key's `due`.
    heap: BinaryHeap<Reverse<(Nanos, Slot)>>,
    size: StateSize,
    step_max: StateSize,
    run_max: StateSize,
    /// The latest update of each slot that stands for the copies in several instances.
    shared: HashMap<Slot, StateUpdate>,
    /// Only once the limit has moved.
    ranking: Option<Ranking>,
    /// By slot, how many nanoseconds the limiter's clock was ahead at the key's latest update.
    clock_offsets: Dense<i64>,
    /// The furthest that any clock has been ahead.
    max_lead: Nanos,
    /// Scratch space for a flush: the time of each update, how it changed the size, and the states
    /// that have expired.
    times: Vec<Nanos>,
    changes: Vec<StateSize>,
    expired: Vec<(Footprint, u32)>,
}

impl StateTracker {
    /// Records `updates` to the states of `limiter`, in the order of time.
    #[inline]
    pub fn record(
        &mut self,
        updates: impl IntoIterator<Item = StateUpdate>,
        limiter: &dyn KeyedLimiter,
    ) {
        if self.ranking.is_some() {
            for update in updates {
                self.unrank(update.slot, update.time, limiter);
                self.updates.push(update);
            }
        } else {
            self.updates.extend(updates);
        }
        if self.updates.len() >= BUFFER {
            self.flush(self.flushed_at);
        }
    }

    /// Records an `update` whose expiry is on the limiter's own clock, which then showed `clock`.
    pub fn record_on_clock(
        &mut self,
        mut update: StateUpdate,
        clock: Nanos,
        limiter: &dyn KeyedLimiter,
    ) {
        let offset = clock.0.wrapping_sub(update.time.0).cast_signed();
        update.footprint.expires = in_true_time(update.footprint.expires, offset);
        // The key's earlier state may expire here, so its earlier offset is replaced afterwards.
        self.record([update], limiter);
        if offset != self.clock_offsets.get(update.slot) {
            *self.clock_offsets.at(update.slot) = offset;
            self.max_lead = self.max_lead.max(clock - update.time);
        }
    }

    /// From `now` on, so many instances hold `copies` of the state that `limiter` has in `slot`.
    pub fn record_copies(
        &mut self,
        slot: Slot,
        copies: u32,
        now: Nanos,
        limiter: &dyn KeyedLimiter,
    ) {
        let update = StateUpdate { slot, copies, time: now, footprint: limiter.footprint(slot) };
        self.record([update], limiter);
        self.shared.insert(slot, update);
    }

    /// From `now` on, one instance fewer holds a copy of the state in `slot`.
    pub fn remove_copy(&mut self, slot: Slot, now: Nanos) {
        if let Some(update) = self.shared.get_mut(&slot) {
            (update.time, update.copies) = (now, update.copies - 1);
            self.updates.push(*update);
        }
    }

    /// From `now` on, no instance holds the state in `slot`.
    pub fn remove(&mut self, slot: Slot, now: Nanos, limiter: &dyn KeyedLimiter) {
        let update = StateUpdate { slot, copies: 0, time: now, footprint: Footprint::default() };
        self.record([update], limiter);
    }

    /// Brings the size and the step's maximum up to `now`, or to the last update if that is later.
    fn flush(&mut self, now: Nanos) {
        let replaced = self.apply_updates();
        let now = self.times.last().map_or(now, |&last| last.max(now));
        let expired = self.collect_expired(now, replaced);
        let (times, changes) = (&self.times[..], &mut self.changes[..]);
        for &(footprint, copies) in &self.expired[..expired] {
            let change = &mut changes[times.partition_point(|&time| time < footprint.expires)];
            *change = change.minus(StateSize::of(footprint, copies, Nanos::ZERO));
        }
        let (mut size, mut max) = (self.size, self.step_max);
        for &change in &self.changes {
            size = size + change;
            // A new maximum is rare, and a branch that is not taken is quicker than a selection.
            if size.keys > max.keys || size.bytes > max.bytes {
                std::hint::cold_path();
                max = max.max(size);
            }
        }
        (self.size, self.step_max, self.flushed_at) = (size, max, now);
    }

    /// Applies the updates to the keys, and fills `times` and `changes`. The states that had
    /// expired when an update replaced them go to the front of `expired`. Returns their number.
    fn apply_updates(&mut self) -> usize {
        let (count, listed, since) = (self.updates.len(), self.recent.len(), self.flushed_at);
        self.times.resize(count, Nanos::ZERO);
        self.changes.resize(count + 1, StateSize::default());
        // The extra change is for the keys that expire after the last update.
        self.changes[count] = StateSize::default();
        let mut recent = Appender::new(&mut self.recent, listed, count);
        let mut expired = Appender::new(&mut self.expired, 0, count);
        let (mut now, outputs) = (since, self.times.iter_mut().zip(&mut self.changes));
        let mut ahead = self.updates.iter().skip(PREFETCH_DISTANCE);
        for (update, (time, change)) in self.updates.iter().zip(outputs) {
            ahead.next().into_iter().for_each(|later| self.keys.prefetch(later.slot));
            now = now.max(update.time);
            let key = self.keys.at(update.slot);
            let (old, new) = (key.footprint, update.footprint);
            let old_copies = std::mem::replace(&mut key.copies, update.copies);
            let is_alive = new.expires > now;
            let needs_listing = is_alive & (new.expires < key.due);
            key.footprint = new;
            key.footprint.expires = select_unpredictable(is_alive, new.expires, Nanos::ZERO);
            key.due = select_unpredictable(needs_listing, Nanos::ZERO, key.due);
            recent.push_if(needs_listing, update.slot);
            expired.push_if((since < old.expires) & (old.expires <= now), (old, old_copies));
            let before = StateSize::of(old, old_copies, now);
            (*time, *change) = (now, StateSize::of(new, update.copies, now).minus(before));
        }
        let (listed, replaced) = (recent.len, expired.len);
        self.recent.truncate(listed);
        self.updates.clear();
        replaced
    }

    /// Adds the keys that have expired by `now` to the first `len` of `expired`. Returns the new
    /// length.
    fn collect_expired(&mut self, now: Nanos, len: usize) -> usize {
        while let Some(&Reverse((due, slot))) = self.heap.peek().filter(|it| it.0.0 <= now) {
            self.heap.pop();
            if self.keys.at(slot).due == due {
                self.keys.at(slot).due = Nanos::ZERO;
                self.recent.push(slot);
            }
        }
        let mut expired = Appender::new(&mut self.expired, len, self.recent.len());
        let (keys, recent, mut alive) = (self.keys.as_mut_slice(), &mut self.recent[..], 0);
        for index in 0..recent.len() {
            let (slot, key) = (recent[index], &mut keys[recent[index] as usize]);
            let is_alive = key.footprint.expires > now;
            expired.push_if(
                !is_alive & (key.footprint.expires > Nanos::ZERO),
                (key.footprint, key.copies),
            );
            key.due = select_unpredictable(is_alive, Nanos::ZERO, Nanos::NEVER);
            recent[alive] = slot;
            alive += usize::from(is_alive);
        }
        self.recent.truncate(alive);
        if alive > MAX_SCANS_PER_UPDATE * self.times.len() {
            self.heap.extend(self.recent.drain(..).filter_map(|slot| {
                let key = &mut keys[slot as usize];
                key.due = key.footprint.expires;
                (key.due < Nanos::NEVER).then_some(Reverse((key.due, slot)))
            }));
        }
        expired.len
    }

    /// Takes `slot`, whose state changes at `now`, out of the ranking.
    #[inline(never)]
    fn unrank(&mut self, slot: Slot, now: Nanos, limiter: &dyn KeyedLimiter) {
        self.expire_ranked(now, limiter);
        self.ranking.iter_mut().for_each(|ranking| ranking.note_change(slot));
    }

    /// Gives a fixed expiry to each ranked key that may have expired by `now`, on any clock, under
    /// the limit of `limiter`.
    fn expire_ranked(&mut self, now: Nanos, limiter: &dyn KeyedLimiter) {
        let clock = now + self.max_lead;
        while let Some((slot, expiry, mut footprint)) =
            self.ranking.as_mut().and_then(|it| it.pop_expired(clock, limiter))
        {
            let expiry = in_true_time(expiry, self.clock_offsets.get(slot));
            footprint.expires = footprint.expires.min(expiry);
            self.set_footprint(slot, now, footprint);
        }
    }

    /// Changes the footprint of the state in `slot`, and of all its copies.
    fn set_footprint(&mut self, slot: Slot, time: Nanos, footprint: Footprint) {
        let mut single = StateUpdate { slot, copies: 1, time, footprint };
        let update = self.shared.get_mut(&slot).unwrap_or(&mut single);
        (update.time, update.footprint) = (time, footprint);
        self.updates.push(*update);
    }

    /// Lets `change` move the limit of `limiter` at `now`, which can move the expiry of every key.
    /// It takes time only for the keys that were updated since the last move.
    pub fn move_limit(
        &mut self,
        now: Nanos,
        limiter: &mut dyn KeyedLimiter,
        change: impl FnOnce(&mut dyn KeyedLimiter),
    ) {
        self.expire_ranked(now, limiter);
        change(limiter);
        // Whether a limiter ranks its keys does not depend on the key.
        if limiter.moving_expiry(0).is_none() {
            return;
        }
        self.flush(now);
        let every_key = || Ranking::new(self.keys.iter().map(|(slot, _)| slot));
        let mut ranking = self.ranking.take().unwrap_or_else(every_key);
        for slot in ranking.take_changed() {
            let Footprint { expires, bytes } = self.keys.get(slot).footprint;
            if let Some(expiry) = limiter.moving_expiry(slot).filter(|_| expires > now) {
                let expires = in_true_time(expiry.deadline, self.clock_offsets.get(slot));
                let footprint = Footprint { expires, bytes };
                ranking.insert(slot, expiry.rank, footprint);
                self.set_footprint(slot, now, footprint);
            }
        }
        self.ranking = Some(ranking);
    }

    /// The largest size in the step that ends `now`.
    pub fn close_step(&mut self, now: Nanos, limiter: &dyn KeyedLimiter) -> StateSize {
        self.expire_ranked(now, limiter);
        self.flush(now);
        self.run_max = self.run_max.max(self.step_max);
        std::mem::replace(&mut self.step_max, self.size)
    }

    /// The largest size in the steps that have ended.
    pub fn max_size(&self) -> StateSize {
        self.run_max
    }
}

/// Converts `time` from a clock that is `offset` nanoseconds ahead to the time of the run.
fn in_true_time(time: Nanos, offset: i64) -> Nanos {
    if time == Nanos::NEVER { time } else { Nanos(time.0.saturating_sub_signed(offset)) }
}
