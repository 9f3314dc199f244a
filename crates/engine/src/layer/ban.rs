//! Bans: once a layer rejects a key, it rejects that key for a set time.

use super::rate::{Access, Placement};
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::decision::{Decision, Retry};
use rlsim_model::limiter::{Mode, Slot};

/// The bans of one layer.
#[derive(Debug)]
pub struct Bans {
    length: Nanos,
    /// By placement and slot, when the ban ends.
    ends: [Dense<Nanos>; 2],
}

impl Bans {
    pub fn new(length: Nanos) -> Self {
        Self { length, ends: Default::default() }
    }

    /// Whether the key in `slot` is banned `now`.
    pub fn holds(&self, placement: Placement, slot: Slot, now: Nanos) -> bool {
        self.ends[placement as usize].get(slot) > now
    }

    /// Rejects `attempt` until its key's ban ends, or for longer if the layer's own decision says
    /// so. The ban starts now unless it holds already, and a client's `appeal` can shorten it.
    pub fn reject(
        &mut self,
        attempt: &mut Attempt,
        Access { placement, mode, .. }: Access,
        now: Nanos,
        appeal: Option<Nanos>,
    ) {
        let end = self.ends[placement as usize].at(attempt.slot);
        if *end <= now {
            *end = now + self.length;
        }
        if mode != Mode::Peek {
            *end = (*end).min(now + appeal.unwrap_or(Nanos::NEVER));
        }
        let ban = Retry::after(*end - now);
        let own = attempt.decision.retry().filter(|own| attempt.matches && own.exact > ban.exact);
        attempt.decision = Decision::reject(own.or(Some(ban)));
    }
}
