//! Bans: once a layer rejects a key, it rejects that key for a set time.

use std::slice;

use super::access::Access;
use crate::context::Context;
use crate::observe::Notice;
use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::decision::{Decision, RetryAfter};
use rlsim_model::limiter::Mode;

/// The bans of one layer.
#[derive(Debug)]
pub struct Bans {
    layer: usize,
    length: Nanos,
    is_rate_limit: bool,
    /// By placement and slot, when the ban ends.
    ends: [Dense<Nanos>; 2],
}

impl Bans {
    pub fn new(layer: usize, length: Nanos, is_rate_limit: bool) -> Self {
        Self { layer, length, is_rate_limit, ends: Default::default() }
    }

    /// Sets the decision of each of `attempts` that has a key, with `decide` as the layer's own
    /// rule. Each decision can start a ban that the next attempt meets, so attempts go one at a
    /// time.
    #[inline(never)]
    pub fn evaluate(
        &mut self,
        attempts: &mut [Attempt],
        access: Access,
        cx: &mut Context<'_>,
        mut decide: impl FnMut(&mut [Attempt], Access, &mut Context<'_>),
    ) {
        for attempt in attempts.iter_mut().filter(|it| it.has_key()) {
            let is_banned = self.holds(attempt, access, cx);
            match is_banned {
                false if !attempt.matches => attempt.decision = Decision::SKIP,
                false => decide(slice::from_mut(attempt), access, cx),
                // A banned key is not charged, but its own limit may outlast the ban.
                true if self.is_rate_limit => {
                    decide(slice::from_mut(attempt), Access { mode: Mode::Peek, ..access }, cx)
                }
                true => attempt.decision = Decision::REJECT,
            }
            self.apply(attempt, is_banned, access, cx);
        }
    }

    /// Whether the key of `attempt` is banned.
    pub fn holds(&self, attempt: &Attempt, access: Access, cx: &Context<'_>) -> bool {
        self.ends[access.placement as usize].get(attempt.slot) > attempt.time(cx.now)
    }

    /// Bans the key of a rejected `attempt`, unless it `is_banned` already. Under a ban, the
    /// attempt is rejected until the ban ends, or for longer if the layer's own decision says so. A
    /// client's `appeal` can shorten the ban.
    pub fn apply(
        &mut self,
        attempt: &mut Attempt,
        is_banned: bool,
        access: Access,
        cx: &mut Context<'_>,
    ) {
        let (now, is_peek) = (attempt.time(cx.now), access.mode == Mode::Peek);
        if !is_banned && (is_peek || !attempt.decision.is_own_rejection()) {
            return;
        }
        let end = self.ends[access.placement as usize].at(attempt.slot);
        if !is_banned {
            cx.emit(Notice::Banned { layer: self.layer }, slice::from_ref(attempt));
            *end = now + self.length;
        }
        if let Some(appeal) = cx.class(attempt).behaviour.appeal.filter(|_| !is_peek) {
            *end = (*end).min(now + appeal);
        }
        let ban = RetryAfter::after(*end - now);
        let own =
            attempt.decision.retry_after().filter(|own| attempt.matches && own.exact > ban.exact);
        attempt.decision = Decision::reject(own.or(Some(ban)));
    }
}
