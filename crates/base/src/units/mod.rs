//! Time, rate and cost, in integers, so that nothing drifts.

mod number;
mod pace;
mod rate;
mod time;

pub use number::thousands;
pub use pace::Pacer;
pub use rate::Rate;
pub use time::Nanos;

/// What one request charges a limiter.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cost(pub u32);

impl Cost {
    /// The cost of an ordinary request.
    pub const ONE: Self = Self(1);

    /// The cost as a `u64`, so that sums do not overflow.
    #[inline]
    pub const fn count(self) -> u64 {
        self.0 as u64
    }
}
