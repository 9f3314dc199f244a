//! Time, rate and cost. All are integers, so that no rounding error builds up over a run.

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
    pub const ONE: Self = Self(1);

    /// The cost as a `u64`, so that sums do not overflow.
    #[inline]
    pub const fn count(self) -> u64 {
        self.0 as u64
    }
}
