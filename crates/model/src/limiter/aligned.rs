//! Windows that are aligned to the clock.

use std::hint::select_unpredictable;
use std::ops::Range;

use rlsim_base::units::Nanos;

/// Cuts time at each multiple of a length since the Unix epoch. It multiplies by a reciprocal,
/// since a division would cost more than the rest of a decision.
#[derive(Clone, Copy, Debug)]
pub struct AlignedWindows {
    length: u64,
    reciprocal: u64,
    /// How far into its window the run starts.
    phase: Nanos,
}

impl AlignedWindows {
    /// Windows of `length`, which is not zero, for a run that starts at the Unix time `epoch`.
    pub fn new(length: Nanos, epoch: Nanos) -> Self {
        Self { length: length.0, reciprocal: u64::MAX / length.0, phase: Nanos(epoch.0 % length.0) }
    }

    #[inline]
    pub fn length(&self) -> Nanos {
        Nanos(self.length)
    }

    /// The number of the window of `now`, counted from the run's first, and the time since it
    /// began.
    #[inline]
    pub fn locate(&self, now: Nanos) -> (u64, Nanos) {
        let time = (now + self.phase).0;
        // The estimate is right, or one too low.
        let window = ((u128::from(time) * u128::from(self.reciprocal)) >> 64) as u64;
        let rest = time - window * self.length;
        let is_low = rest >= self.length;
        (window + u64::from(is_low), Nanos(rest - select_unpredictable(is_low, self.length, 0)))
    }

    /// The first instant after the window of `now`.
    #[inline]
    pub fn end(&self, now: Nanos) -> Nanos {
        now + Nanos(self.length - self.locate(now).1.0)
    }

    /// The window of `now`, without any part of it before the start of the run.
    pub fn span(&self, now: Nanos) -> Range<Nanos> {
        now - self.locate(now).1..self.end(now)
    }

    /// The first instant of `window` that is in the run.
    pub fn start_of(&self, window: u64) -> Nanos {
        window.checked_mul(self.length).map_or(Nanos::NEVER, |time| Nanos(time) - self.phase)
    }
}
