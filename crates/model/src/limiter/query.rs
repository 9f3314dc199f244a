//! What a limiter can be asked, and what it answers.

use std::hint::select_unpredictable;

use crate::decision::Decision;
use rlsim_base::units::Nanos;

/// An algorithm's answer to one attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It may go on after this delay, which is often zero.
    Allow(Nanos),
    Reject,
}

impl Verdict {
    /// The verdict of a rule that never delays.
    #[inline]
    pub fn allow_if(fits: bool) -> Self {
        select_unpredictable(fits, Self::Allow(Nanos::ZERO), Self::Reject)
    }
}

impl From<Verdict> for Decision {
    #[inline]
    fn from(verdict: Verdict) -> Self {
        let delay = if let Verdict::Allow(delay) = verdict { delay } else { Nanos::ZERO };
        select_unpredictable(verdict == Verdict::Reject, Self::REJECT, Self::allow_after(delay))
    }
}

impl From<Decision> for Verdict {
    #[inline]
    fn from(decision: Decision) -> Self {
        if decision.is_rejection() { Self::Reject } else { Self::Allow(decision.delay()) }
    }
}

/// What the `X-RateLimit` headers tell a client.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quota {
    /// How many attempts of cost 1 an idle key would be allowed at once, delayed or not.
    pub limit: u64,
    /// How many attempts of cost 1 would be allowed at this instant, one after another.
    pub remaining: u64,
    /// The time until `remaining` is back at `limit`.
    pub reset: Nanos,
}

/// The index of one key's state. Slots are dense: memory follows the highest in use.
pub type Slot = u32;

/// How much a limiter may change when it handles an attempt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// It decides, and charges an attempt that it allows.
    Decide,
    /// It decides and records a rejection, but leaves the charge for a later [`Mode::Commit`].
    DeferCharge,
    /// It decides, and changes nothing.
    Peek,
    /// It charges without deciding, even if that overdraws the key.
    Commit,
}

/// What a limiter is asked to report with each decision. None of it changes a decision.
#[derive(Clone, Copy, Debug, Default)]
pub struct Probe {
    /// When each rejected attempt would pass.
    pub retry: bool,
    /// [`ProbeResult::quota`].
    pub quota: bool,
    /// [`ProbeResult::footprint`].
    pub footprint: bool,
    /// The state itself, which the engine shows to its observer around each change.
    pub state: bool,
}

impl Probe {
    /// Whether it asks for a [`ProbeResult`] after each attempt.
    #[inline]
    pub fn has_results(self) -> bool {
        self.quota | self.footprint
    }
}

/// A key's state just after an attempt, as far as a [`Probe`] asked for it.
#[derive(Clone, Copy, Debug)]
pub struct ProbeResult {
    pub quota: Option<Quota>,
    pub footprint: Footprint,
}

/// What it takes to store one key's state.
#[derive(Clone, Copy, Debug, Default)]
pub struct Footprint {
    /// The first instant at which the state, left alone, decides as that of a new key.
    pub expires: Nanos,
    /// The bytes that a real limiter stores for it, without its key.
    pub bytes: u64,
}

/// The expiry of a key whose limit can move it. The key expires when its rank does, or at its
/// deadline if that is earlier.
#[derive(Clone, Copy, Debug)]
pub struct MovingExpiry {
    /// Orders the keys of one limiter by their expiry under any limit.
    pub rank: i128,
    /// When the key is forgotten whatever the limit is.
    pub deadline: Nanos,
}

/// Where a charge was counted, so that some of it can be given back there.
#[derive(Clone, Copy, Debug, Default)]
pub struct Receipt {
    /// When it was issued. A state that began later does not hold the charge.
    pub(super) issued: Nanos,
    /// When the charge starts to count, which is later than the attempt on a window that waits.
    pub(super) counted: Nanos,
    /// The window or the entry that holds it, in the algorithm's own numbering.
    pub(super) position: u64,
}

/// What a state does when it is asked with a time before its latest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BackwardTime {
    /// It decides as of its latest time, and keeps that.
    Ignored,
    /// It decides as of its latest time, and then stores the earlier one, from which it earns
    /// again.
    Stored,
    /// It stores only a deadline, which it compares with the earlier time.
    Compared,
}
