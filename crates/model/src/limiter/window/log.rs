//! A log of charges, each with its own expiry.

use std::hint::select_unpredictable;

use super::cow_deque::CowDeque;
use rlsim_base::units::Nanos;

/// One key's charges, oldest first. Entries hold running totals, so every query is a
/// subtraction or a binary search. A key with a single entry owns no heap memory, and neither it
/// nor a rejection reads beyond this one cache line.
#[derive(Debug, Default)]
#[repr(align(64))]
pub struct ChargeLog {
    /// In an empty log, its `before` is `total`.
    oldest: LogEntry,
    /// The entries after the oldest. They are stale while the oldest entry is also the newest.
    later: CowDeque<LogEntry>,
    newest_expiry: Nanos,
    /// All cost ever added. It wraps, and only differences are used.
    total: u64,
}

const _: () = assert!(size_of::<ChargeLog>() == 64);

#[derive(Clone, Copy, Debug, Default)]
struct LogEntry {
    /// The first instant at which it does not count.
    expiry: Nanos,
    /// The log's total before it.
    before: u64,
}

/// `sync` copies logs all the time, so a copy reuses the memory of the log that it replaces.
impl Clone for ChargeLog {
    fn clone(&self) -> Self {
        let mut copy = Self::default();
        copy.clone_from(self);
        copy
    }

    fn clone_from(&mut self, source: &Self) {
        (self.oldest, self.newest_expiry, self.total) =
            (source.oldest, source.newest_expiry, source.total);
        if source.has_later() { self.later.copy_from(&source.later) } else { self.later.clear() }
    }
}

impl ChargeLog {
    /// The cost of `entry` and all later ones.
    #[inline]
    fn cost_from(&self, entry: &LogEntry) -> u64 {
        self.total.wrapping_sub(entry.before)
    }

    /// The cost of all entries, expired or not.
    #[inline]
    pub fn total_cost(&self) -> u64 {
        self.cost_from(&self.oldest)
    }

    #[inline]
    fn has_later(&self) -> bool {
        self.oldest.expiry != self.newest_expiry
    }

    /// How many entries it has.
    #[inline]
    pub fn entries(&self) -> u64 {
        if self.has_later() {
            self.later.len() as u64 + 1
        } else {
            u64::from(self.total_cost() > 0)
        }
    }

    /// The cost that counts at `now`.
    #[inline]
    pub fn used(&self, now: Nanos) -> u64 {
        if now < self.oldest.expiry { self.total_cost() } else { self.used_after_oldest(now) }
    }

    #[cold]
    fn used_after_oldest(&self, now: Nanos) -> u64 {
        if now >= self.newest_expiry {
            return 0;
        }
        self.cost_from(&self.later[self.later.partition_point(|entry| entry.expiry <= now)])
    }

    /// The instant from which at most `max` counts.
    pub fn falls_to(&self, max: u64) -> Nanos {
        let is_too_much = |entry: &LogEntry| self.cost_from(entry) > max;
        if !is_too_much(&self.oldest) {
            Nanos::ZERO
        } else if self.has_later() && is_too_much(&self.later[0]) {
            self.later[self.later.partition_point(is_too_much) - 1].expiry
        } else {
            self.oldest.expiry
        }
    }

    /// The expiry of the oldest entry that counts at `now`, if any does.
    pub fn next_expiry(&self, now: Nanos) -> Option<Nanos> {
        Some(self.falls_to(self.used(now).checked_sub(1)?))
    }

    /// Drops what has expired by `now`.
    #[inline]
    pub fn advance(&mut self, now: Nanos) {
        let is_expired = now >= self.newest_expiry;
        self.oldest.before = select_unpredictable(is_expired, self.total, self.oldest.before);
        self.oldest.expiry = select_unpredictable(is_expired, Nanos::NEVER, self.oldest.expiry);
        self.newest_expiry = select_unpredictable(is_expired, Nanos::NEVER, self.newest_expiry);
        while now >= self.oldest.expiry
            && self.has_later()
            && let Some(next) = self.later.pop_front()
        {
            self.oldest = next;
        }
    }

    /// Counts `cost`, which may be zero, until `expiry`, which is no earlier than any before it.
    /// The log was advanced, so if it is empty its expiries are `NEVER`.
    #[inline]
    pub fn add(&mut self, cost: u64, expiry: Nanos) {
        let is_empty = self.total_cost() == 0;
        let expiry = select_unpredictable(cost > 0, expiry, self.newest_expiry);
        if expiry > self.newest_expiry {
            if !self.has_later() {
                self.later.clear();
            }
            self.later.push_back(LogEntry { expiry, before: self.total });
        }
        self.oldest.expiry = select_unpredictable(is_empty, expiry, self.oldest.expiry);
        self.newest_expiry = expiry;
        self.total = self.total.wrapping_add(cost);
    }

    /// Changes the cost that counts until `expiry` by `change`, not below zero. A negative change
    /// falls back on the entry before, which [`ChargeLog::compact`] may have merged it into. The
    /// time it takes grows with the entry's distance from the nearer end of the log.
    pub fn amend(&mut self, expiry: Nanos, change: i64) {
        let (count, later) = (self.entries(), self.later.to_mut());
        if count <= 1 {
            later.clear();
        }
        if count > 0 {
            later.push_front(self.oldest);
        }
        // Until the end of this function, `later` holds all the entries.
        let mut next = later.partition_point(|entry| entry.expiry <= expiry);
        let total_after = later.get(next).map_or(self.total, |entry| entry.before);
        if change > 0 && (next == 0 || later[next - 1].expiry < expiry) {
            later.insert(next, LogEntry { expiry, before: total_after });
            next += 1;
        }
        if let Some(index) = next.checked_sub(1) {
            let old = total_after.wrapping_sub(later[index].before);
            let new = old.saturating_add_signed(change);
            let rise = new.wrapping_sub(old);
            if next <= later.len() / 2 {
                later.range_mut(..next).for_each(|it| it.before = it.before.wrapping_sub(rise));
            } else {
                later.range_mut(next..).for_each(|it| it.before = it.before.wrapping_add(rise));
                self.total = self.total.wrapping_add(rise);
            }
            if new == 0 {
                later.remove(index);
            }
        }
        self.newest_expiry = later.back().map_or(Nanos::NEVER, |entry| entry.expiry);
        let empty = LogEntry { expiry: Nanos::NEVER, before: self.total };
        self.oldest = later.pop_front().unwrap_or(empty);
    }

    /// In a long log, makes the newest entry a part of the one before it if they expire within a
    /// thousandth of `period`. Called after each addition, it keeps to about 2,000 entries.
    pub fn compact(&mut self, period: Nanos) {
        const PARTS: u64 = 1000;
        if self.entries() > PARTS {
            let previous = self.later[self.later.len() - 2].expiry;
            if (self.newest_expiry - previous).0 < period.0 / PARTS {
                self.later.to_mut().pop_back();
                self.newest_expiry = previous;
            }
        }
    }

    /// Makes the oldest of several entries a part of the next, so that it counts as long as that.
    pub fn merge_oldest(&mut self) {
        if let Some(next) = self.later.pop_front() {
            self.oldest.expiry = next.expiry;
        }
    }
}
