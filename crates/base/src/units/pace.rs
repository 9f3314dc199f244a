//! Evenly spaced instants.

use super::{Nanos, Rate};

/// Yields the gaps between evenly spaced instants. It carries the fractions of a nanosecond over,
/// so the first n gaps add up to n exact gaps, rounded down.
#[derive(Clone, Copy, Debug)]
pub struct Pacer {
    whole: Nanos,
    remainder: u64,
    divisor: u64,
    carried: u64,
}

impl Pacer {
    /// The gaps that divide `span` into `parts`, which must be above zero.
    pub fn dividing(span: Nanos, parts: u64) -> Self {
        Self::ratio(span.0.into(), parts)
    }

    /// The gaps of `rate`, which must be above zero.
    pub fn of(rate: Rate) -> Self {
        Self::ratio(u128::from(rate.period().0) * u128::from(Rate::PARTS), rate.millionths())
    }

    fn ratio(nanos: u128, divisor: u64) -> Self {
        let whole = Nanos::saturating(nanos / u128::from(divisor));
        Self { whole, remainder: (nanos % u128::from(divisor)) as u64, divisor, carried: 0 }
    }

    /// The next gap.
    #[inline]
    pub fn gap(&mut self) -> Nanos {
        self.carried += self.remainder;
        let carry = u64::from(self.carried >= self.divisor);
        self.carried -= carry * self.divisor;
        self.whole + Nanos(carry)
    }

    /// `start`, and then an instant after each gap.
    pub fn instants(mut self, start: Nanos) -> impl Iterator<Item = Nanos> {
        std::iter::successors(Some(start), move |&last| Some(last + self.gap()))
    }
}
