//! The demand that a controller sets a limit for.

use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::units::Cost;

/// Finds the busiest key's cost in each interval. A limit applies to each key alone, so the demand
/// of all keys together would make it many times too high.
#[derive(Debug, Default)]
pub struct DemandMeter {
    /// For each slot: the last interval in which it had demand, and that demand.
    slots: Dense<(u64, u64)>,
    interval: u64,
    highest: u64,
}

impl DemandMeter {
    /// Records an attempt that reaches the state in `slot`.
    #[inline]
    pub fn add(&mut self, slot: Slot, cost: Cost) {
        let (interval, sum) = self.slots.at(slot);
        let before = if *interval == self.interval { *sum } else { 0 };
        (*interval, *sum) = (self.interval, before.saturating_add(cost.count()));
        self.highest = self.highest.max(*sum);
    }

    /// Ends the interval, and returns the highest demand of one slot in it.
    pub fn take(&mut self) -> u64 {
        self.interval += 1;
        std::mem::take(&mut self.highest)
    }
}
