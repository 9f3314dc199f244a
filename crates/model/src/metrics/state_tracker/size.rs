//! The size of a limiter's states.

use std::hint::select_unpredictable;

use crate::limiter::Footprint;
use rlsim_base::units::Nanos;

/// How much state is alive.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct StateSize {
    /// Keys, counted once in each instance that holds them.
    pub keys: u64,
    /// Their bytes, each as of its latest attempt.
    pub bytes: u64,
}

impl StateSize {
    /// The greater of each figure.
    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self { keys: self.keys.max(other.keys), bytes: self.bytes.max(other.bytes) }
    }

    /// The size at `now` of so many `copies` of a state.
    #[inline]
    pub(super) fn of(Footprint { expires, bytes }: Footprint, copies: u32, now: Nanos) -> Self {
        let keys = select_unpredictable(expires > now, copies.into(), 0);
        Self { keys, bytes: bytes.wrapping_mul(keys) }
    }

    /// The difference, which wraps around if it is negative.
    #[inline]
    pub(super) fn minus(self, other: Self) -> Self {
        Self {
            keys: self.keys.wrapping_sub(other.keys),
            bytes: self.bytes.wrapping_sub(other.bytes),
        }
    }
}

impl std::ops::Add for StateSize {
    type Output = Self;

    #[inline]
    fn add(self, other: Self) -> Self {
        Self {
            keys: self.keys.wrapping_add(other.keys),
            bytes: self.bytes.wrapping_add(other.bytes),
        }
    }
}
