//! A buffer of arrivals that go through the first stages of the pipeline together.
//!
//! Each stage then runs a short loop without unpredictable branches, in which cache misses overlap.

use std::hint::select_unpredictable;
use std::ops::Range;

use rlsim_model::attempt::Attempt;
use rlsim_model::traffic::Arrivals;

/// The most attempts in a batch.
pub const BATCH: usize = Arrivals::BATCH;

/// The first half holds the arrivals, and the second those that a stage has just rejected.
#[derive(Debug)]
pub struct Batch(pub Box<[Attempt; 2 * BATCH]>);

impl Batch {
    pub fn new() -> Self {
        Self(Box::new([Attempt::default(); _]))
    }

    /// Takes the rejected attempts out of `range`, which shrinks to hold the others, and returns
    /// them. Both keep their order.
    #[inline(never)]
    pub fn partition(&mut self, range: &mut Range<usize>) -> &mut [Attempt] {
        let (attempts, mut kept, mut rejected) = (&mut *self.0, range.start, BATCH);
        for index in range.start..range.end.min(BATCH) {
            let is_rejected = attempts[index].decision.is_rejection();
            let target = select_unpredictable(is_rejected, rejected, kept);
            attempts[target % (2 * BATCH)] = attempts[index];
            (kept, rejected) =
                (kept + usize::from(!is_rejected), rejected + usize::from(is_rejected));
        }
        range.end = kept;
        &mut attempts[BATCH..rejected]
    }
}
