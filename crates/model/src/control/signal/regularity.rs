//! `regular`: whether the last ten gaps have a standard deviation below a share of their mean.

use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::hint::prefetch;
use rlsim_base::units::Nanos;

const GAPS: usize = 10;

/// The latest gaps, by key.
#[derive(Clone, Debug)]
pub struct Regularity {
    share: f64,
    keys: Dense<Gaps>,
}

#[derive(Clone, Copy, Debug)]
struct Gaps {
    /// [`Nanos::NEVER`] before the first attempt.
    last: Nanos,
    /// The gaps in nanoseconds, newest first; `f32` is precise enough for a deviation. Missing
    /// gaps are NaN, so the signal cannot hold until there are ten.
    lengths: [f32; GAPS],
}

impl Default for Gaps {
    fn default() -> Self {
        Self { last: Nanos::NEVER, lengths: [f32::NAN; GAPS] }
    }
}

impl Regularity {
    pub fn new(share: f64) -> Self {
        Self { share, keys: Dense::default() }
    }

    /// Prefetches the state of `slot`, which may lie across two cache lines.
    #[inline]
    pub fn prefetch(&self, slot: Slot) {
        prefetch(self.keys.peek(slot).map(|gaps| &gaps.last));
        prefetch(self.keys.peek(slot).and_then(|gaps| gaps.lengths.last()));
    }

    /// Records an attempt, and returns whether the signal holds for it.
    #[inline]
    pub fn observe(&mut self, slot: Slot, now: Nanos) -> bool {
        let Gaps { last, lengths } = self.keys.at(slot);
        let newest = if *last == Nanos::NEVER { f32::NAN } else { (now - *last).0 as f32 };
        let [older @ .., _] = *lengths;
        (*last, lengths[0]) = (now, newest);
        lengths[1..].copy_from_slice(&older);
        // Measured from the newest gap, equal gaps have a variance of exactly zero.
        let (mut sum, mut squares) = (0.0, 0.0);
        for offset in older.map(|gap| f64::from(gap - newest)) {
            sum += offset;
            squares += offset * offset;
        }
        let total = sum + f64::from(newest) * GAPS as f64;
        squares * GAPS as f64 - sum * sum < (self.share * total).powi(2)
    }
}
