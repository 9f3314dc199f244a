//! The times that are kept for a key, and the rules that set them.

use crate::limiter::aligned::AlignedWindows;
use crate::limiter::contract::{Algorithm, KeyStart};
use crate::limiter::retention::{Renewal, Retention};
use rlsim_base::settings::Positive;
use rlsim_base::units::Nanos;

/// What is remembered of a key besides its algorithm's state. Times are those of the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyTimes {
    /// Its first attempt since it was last forgotten.
    pub first: Nanos,
    /// Its own time at `first`.
    own_first: Nanos,
    /// The time that its state was last brought to.
    pub latest: Nanos,
    /// When `expire` forgets it.
    pub deadline: Nanos,
    /// When it is forgotten for any reason, which is zero for a key that was never seen.
    pub forgotten: Nanos,
}

impl KeyTimes {
    /// The key's own time at `time`.
    pub fn to_own(self, time: Nanos) -> Nanos {
        if time < self.first {
            self.own_first - (self.first - time)
        } else {
            self.own_first + (time - self.first)
        }
    }

    /// The time of the run at which the key's own is `own`.
    pub fn to_run(self, own: Nanos) -> Nanos {
        if own == Nanos::NEVER { own } else { own + self.first - self.own_first }
    }
}

/// What was done with a key. The default is something that never renews it.
#[derive(Clone, Copy, Debug, Default)]
pub struct KeyUse {
    pub is_attempt: bool,
    pub is_charge: bool,
}

impl KeyUse {
    pub const UNCHARGED: Self = Self { is_attempt: true, is_charge: false };
}

/// When a key's own time starts and when the key expires. By default, keys use the time of the run.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimeRules {
    pub origin: Option<TimeOrigin>,
    expiry: Option<Expiry>,
}

/// How a key's own time starts.
#[derive(Clone, Copy, Debug)]
pub struct TimeOrigin {
    /// Whether it starts again once the state has expired.
    pub restarts: bool,
    /// The time starts at the beginning of the step in which the first attempt falls.
    steps: AlignedWindows,
    /// The key's own time at that start. A window starts one period in, so that it can look back.
    lead: Nanos,
}

#[derive(Clone, Copy, Debug)]
struct Expiry {
    after: Nanos,
    renewal: Renewal,
    /// `after` is counted from the start of the step in which the key was renewed.
    steps: AlignedWindows,
}

impl TimeRules {
    /// The rules of a limiter, or `None` if it needs none.
    pub fn new(
        algorithm: &Algorithm,
        period: Nanos,
        start: Option<KeyStart>,
        retention: Retention,
        epoch: Nanos,
    ) -> Option<Self> {
        let resolution = retention.resolution.map_or(Nanos(1), |Positive(step)| step);
        let origin = start.map(|KeyStart { restarts, is_aligned, .. }| TimeOrigin {
            restarts,
            steps: AlignedWindows::new(if is_aligned { period } else { resolution }, epoch),
            lead: if algorithm.is_window { period } else { Nanos::ZERO },
        });
        let expiry = retention.expire.map(|Positive(after)| Expiry {
            after,
            renewal: retention.expire_from.unwrap_or(Renewal::Attempt),
            steps: AlignedWindows::new(resolution, epoch),
        });
        let rules = Self { origin, expiry };
        (origin.is_some() || expiry.is_some()).then_some(rules)
    }

    /// The times of a key whose first attempt is at `now`.
    pub fn start(&self, now: Nanos) -> KeyTimes {
        let own_first = self.origin.map_or(now, |it| it.lead + it.steps.locate(now).1);
        let deadline = self.deadline_from(now);
        KeyTimes { first: now, own_first, latest: now, deadline, forgotten: deadline }
    }

    /// Renews a key that was used at `now`, if such a use does.
    pub fn renew(&self, times: &mut KeyTimes, now: Nanos, usage: KeyUse) {
        let renews = |expiry: Expiry| match expiry.renewal {
            Renewal::Attempt => usage.is_attempt,
            Renewal::Charge => usage.is_charge,
        };
        if self.expiry.is_some_and(renews) {
            times.deadline = self.deadline_from(now);
        }
    }

    fn deadline_from(&self, now: Nanos) -> Nanos {
        self.expiry.map_or(Nanos::NEVER, |it| now + (it.after - it.steps.locate(now).1))
    }
}
