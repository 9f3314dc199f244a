//! Keys in the order of their expiry, for a limiter whose limit moves the instants but not the
//! order.

use std::collections::BTreeSet;

use crate::limiter::{Footprint, KeyedLimiter, Slot};
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;

/// The keys that have not been updated since the limit last moved, by their
/// [rank](crate::limiter::Limiter::expiry_rank).
#[derive(Debug, Default)]
pub struct Ranking {
    order: BTreeSet<(i128, Slot)>,
    /// By slot.
    states: Dense<RankState>,
    /// The keys to rank at the next move.
    changed: Vec<Slot>,
}

#[derive(Clone, Copy, Debug, Default)]
enum RankState {
    #[default]
    Absent,
    Changed,
    /// With its footprint, which expires at the key's deadline.
    Ranked(i128, Footprint),
}

impl Ranking {
    /// A ranking in which all of `slots` count as changed.
    pub fn new(slots: impl Iterator<Item = Slot>) -> Self {
        Self { changed: slots.collect(), ..Self::default() }
    }

    /// Takes `slot` out of the order until the next move.
    pub fn note_change(&mut self, slot: Slot) {
        match std::mem::replace(self.states.at(slot), RankState::Changed) {
            RankState::Changed => return,
            RankState::Ranked(rank, _) => _ = self.order.remove(&(rank, slot)),
            RankState::Absent => {}
        }
        self.changed.push(slot);
    }

    /// The keys that have changed since the last call.
    pub fn take_changed(&mut self) -> Vec<Slot> {
        self.changed.iter().for_each(|&slot| *self.states.at(slot) = RankState::Absent);
        std::mem::take(&mut self.changed)
    }

    pub fn insert(&mut self, slot: Slot, rank: i128, footprint: Footprint) {
        *self.states.at(slot) = RankState::Ranked(rank, footprint);
        self.order.insert((rank, slot));
    }

    /// Takes the first key out of the order until the next move, if it expires by `clock` under the
    /// limit of `limiter`. Returns it with that expiry and the footprint that it was inserted with.
    pub fn pop_expired(
        &mut self,
        clock: Nanos,
        limiter: &dyn KeyedLimiter,
    ) -> Option<(Slot, Nanos, Footprint)> {
        let &(rank, slot) = self.order.first()?;
        let expiry = Some(limiter.expiry_of_rank(rank)).filter(|&expiry| expiry <= clock)?;
        let RankState::Ranked(_, footprint) = self.states.get(slot) else { return None };
        self.note_change(slot);
        Some((slot, expiry, footprint))
    }
}
