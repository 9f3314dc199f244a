//! A logged duration that fits in a request's row of labels.

use rlsim_base::label::Symbol;
use rlsim_base::units::Nanos;

/// A duration in 32 bits: microseconds up to 35 minutes, and milliseconds from there to 24 days.
/// Zero stands for a request that was logged without a duration.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Duration32(pub Symbol);

impl Duration32 {
    const IN_MILLIS: u32 = 1 << 31;

    #[inline]
    pub fn new(duration: Nanos) -> Self {
        let micros = duration.0.saturating_add(500) / 1000;
        Self(Symbol(match u32::try_from(micros + 1) {
            Ok(short @ ..Self::IN_MILLIS) => short,
            _ => Self::IN_MILLIS | (micros / 1000).min(u64::from(Self::IN_MILLIS - 1)) as u32,
        }))
    }

    /// The duration, if one was logged.
    #[inline]
    pub fn get(self) -> Option<Nanos> {
        match self.0.0 {
            0 => None,
            short @ ..Self::IN_MILLIS => Some(Nanos(u64::from(short - 1) * 1000)),
            long => Some(Nanos::millis((long - Self::IN_MILLIS).into())),
        }
    }
}
