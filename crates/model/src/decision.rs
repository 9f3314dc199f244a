//! What a layer answers to an attempt.

use rlsim_base::units::Nanos;

/// A layer's answer to one attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Decision {
    /// The layer does not apply to it.
    #[default]
    Skip,
    /// It may go on after this delay, which is often zero.
    Allow(Nanos),
    /// It is queued at the layer, which will answer later.
    Pending,
    /// It may not go on.
    Reject(PackedRetryAfter),
    /// The layer's store gave no answer.
    Unavailable,
}

impl Decision {
    /// A rejection that does not say when to return.
    pub const REJECT: Self = Self::Reject(PackedRetryAfter::UNKNOWN);

    /// A rejection that says when to return, if that is known.
    pub fn reject(retry: Option<RetryAfter>) -> Self {
        let pack = |it: RetryAfter| {
            !((it.exact.0.min(PackedRetryAfter::FOREVER) << 1) + u64::from(it.has_closed_edge))
        };
        Self::Reject(retry.map_or(PackedRetryAfter::UNKNOWN, |retry| PackedRetryAfter(pack(retry))))
    }

    /// Whether the attempt may not go on.
    #[inline]
    pub fn is_rejection(self) -> bool {
        matches!(self, Self::Reject(_) | Self::Unavailable)
    }

    /// How long an allowed attempt is held back.
    #[inline]
    pub fn delay(self) -> Nanos {
        if let Self::Allow(delay) = self { delay } else { Nanos::ZERO }
    }

    /// When a rejected attempt would pass, if the decision says.
    #[inline]
    pub fn retry_after(self) -> Option<RetryAfter> {
        if let Self::Reject(retry) = self { retry.get() } else { None }
    }
}

/// An optional [`RetryAfter`] in 64 bits, so that a [`Decision`] fits in two registers. The bits
/// are inverted, so that a plain rejection and a plain allowance differ only in their tags.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PackedRetryAfter(u64);

impl PackedRetryAfter {
    const UNKNOWN: Self = Self(0);
    /// Stands for any wait of 292 years or more.
    const FOREVER: u64 = (u64::MAX >> 1) - 1;

    #[inline]
    fn get(self) -> Option<RetryAfter> {
        if self == Self::UNKNOWN {
            return None;
        }
        std::hint::cold_path();
        let wait = !self.0 >> 1;
        let exact = if wait == Self::FOREVER { Nanos::NEVER } else { Nanos(wait) };
        Some(RetryAfter { exact, has_closed_edge: self.0 & 1 == 0 })
    }
}

/// When a rejected attempt would pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RetryAfter {
    /// The least wait after which it passes.
    pub exact: Nanos,
    /// Whether the window includes its last instant. If so, `exact` is 1 ns longer than the wait
    /// that the limiter reports.
    pub has_closed_edge: bool,
}

impl RetryAfter {
    /// The attempt passes after `wait`.
    pub fn after(wait: Nanos) -> Self {
        Self { exact: wait, has_closed_edge: false }
    }

    /// The wait from `now` to `instant`, or `None` if that never comes.
    pub fn at(instant: Nanos, now: Nanos) -> Option<Self> {
        (instant < Nanos::NEVER).then_some(Self::after(instant - now))
    }

    /// The wait that the limiter reports. With a closed edge, it is the time to the edge.
    pub fn reported(self) -> Nanos {
        self.exact - Nanos(self.has_closed_edge.into())
    }
}
