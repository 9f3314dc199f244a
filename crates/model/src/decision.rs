//! What a layer answers to an attempt.

use std::fmt;

use rlsim_base::units::Nanos;

/// A layer's answer to one attempt.
///
/// It is one word, so that it is chosen and tested without a branch. A rejection is negative, and
/// an allowance is its delay.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Decision(i64);

impl Decision {
    /// The attempt may go on at once.
    pub const ALLOW: Self = Self(0);
    /// The layer does not apply to it.
    pub const SKIP: Self = Self(i64::MAX);
    /// It is queued at the layer, which will answer later.
    pub const PENDING: Self = Self(i64::MAX - 1);
    /// It may not go on, and is not told when to return.
    pub const REJECT: Self = Self(-1);
    /// The layer's store gave no answer, so it may not go on.
    pub const UNAVAILABLE: Self = Self(i64::MIN);

    /// A delay of 292 years or more never ends.
    const ENDLESS_DELAY: u64 = i64::MAX as u64 - 2;
    /// A Retry-After of 146 years or more is rounded up to whole seconds, so that it fits.
    const LONG_WAIT: u64 = (1 << 62) - (1 << 35);

    /// The attempt may go on after `delay`.
    #[inline]
    pub fn allow_after(delay: Nanos) -> Self {
        Self(delay.0.min(Self::ENDLESS_DELAY) as i64)
    }

    /// The decision of a rule that never delays.
    #[inline]
    pub fn allow_if(fits: bool) -> Self {
        Self(i64::from(fits) - 1)
    }

    /// A rejection that says when to return, if that is known.
    pub fn reject(retry: Option<RetryAfter>) -> Self {
        retry.map_or(Self::REJECT, |retry| {
            let wait = match retry.exact.0 {
                exact @ ..Self::LONG_WAIT => exact,
                _ => Self::LONG_WAIT + retry.reported().ceil_seconds(),
            };
            let packed = wait << 1 | u64::from(retry.has_closed_edge);
            Self(Self::UNAVAILABLE.0 + 1 + packed as i64)
        })
    }

    /// Whether the attempt may go on, at once or after a delay.
    #[inline]
    pub fn is_allowed(self) -> bool {
        self.0 as u64 <= Self::ENDLESS_DELAY
    }

    /// Whether the attempt may not go on.
    #[inline]
    pub fn is_rejection(self) -> bool {
        self.0 < 0
    }

    /// Whether the layer itself rejected the attempt, as opposed to its store failing.
    #[inline]
    pub fn is_own_rejection(self) -> bool {
        self.is_rejection() && self != Self::UNAVAILABLE
    }

    /// How long an allowed attempt is held back.
    #[inline]
    pub fn delay(self) -> Nanos {
        match self.0 as u64 {
            delay @ ..Self::ENDLESS_DELAY => Nanos(delay),
            Self::ENDLESS_DELAY => Nanos::NEVER,
            _ => Nanos::ZERO,
        }
    }

    /// The same decision, except that an allowed attempt goes on at once.
    #[inline]
    pub fn without_delay(self) -> Self {
        if self.is_allowed() { Self::ALLOW } else { self }
    }

    /// When a rejected attempt would pass, if the decision says.
    #[inline]
    pub fn retry_after(self) -> Option<RetryAfter> {
        if self == Self::REJECT || !self.is_own_rejection() {
            return None;
        }
        std::hint::cold_path();
        let packed = (self.0 - Self::UNAVAILABLE.0 - 1) as u64;
        let exact = match (packed >> 1).checked_sub(Self::LONG_WAIT) {
            None => Nanos(packed >> 1),
            Some(seconds) => Nanos::SECOND * seconds + Nanos(packed & 1),
        };
        Some(RetryAfter { exact, has_closed_edge: packed & 1 == 1 })
    }
}

impl Default for Decision {
    fn default() -> Self {
        Self::SKIP
    }
}

impl fmt::Debug for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SKIP => f.write_str("Skip"),
            Self::PENDING => f.write_str("Pending"),
            Self::UNAVAILABLE => f.write_str("Unavailable"),
            _ if self.is_allowed() => write!(f, "Allow({})", self.delay()),
            _ => write!(f, "Reject({:?})", self.retry_after()),
        }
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_decision_gives_back_its_delay_or_its_time_to_return() {
        for time in [Nanos::ZERO, Nanos(1), Nanos::DAY * 50_000, Nanos::NEVER] {
            let allowed = Decision::allow_after(time);
            assert!(allowed.is_allowed() && !allowed.is_rejection());
            assert_eq!((allowed.delay(), allowed.retry_after()), (time, None));
            for has_closed_edge in [false, true] {
                let retry = Some(RetryAfter { exact: time, has_closed_edge });
                let rejected = Decision::reject(retry);
                assert!(rejected.is_own_rejection() && !rejected.is_allowed());
                assert_eq!((rejected.delay(), rejected.retry_after()), (Nanos::ZERO, retry));
            }
        }
        for other in [Decision::SKIP, Decision::PENDING, Decision::REJECT, Decision::UNAVAILABLE] {
            assert!(!other.is_allowed());
            assert_eq!((other.delay(), other.retry_after()), (Nanos::ZERO, None));
        }
    }

    #[test]
    fn a_very_long_wait_keeps_its_header_and_is_never_too_short() {
        let (long, longest) = (Decision::LONG_WAIT, Nanos::LONGEST.0);
        for exact in [long - 1, long, long + 1, longest, longest + 1, 2 * longest].map(Nanos) {
            for has_closed_edge in [false, true] {
                let given = RetryAfter { exact, has_closed_edge };
                let kept = Decision::reject(Some(given)).retry_after().unwrap();
                assert_eq!(kept.reported().ceil_seconds(), given.reported().ceil_seconds());
                assert!((exact..exact + Nanos::SECOND).contains(&kept.exact));
                assert_eq!(kept.has_closed_edge, has_closed_edge);
            }
        }
    }
}
