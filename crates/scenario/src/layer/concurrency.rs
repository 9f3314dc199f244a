//! The settings of a `concurrency` layer.

use rlsim_base::settings::Count;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::MaxWait;

options! {
    pub struct ConcurrencyRule {
        /// The most requests that may be in progress at the same time.
        pub limit: Count<1>,
        /// How many more requests may wait for a free slot, first come, first served. Default: 0.
        pub queue: Count = Count(0),
        /// How long a request may wait in the queue before it is rejected. Default: forever.
        pub max_wait: MaxWait = MaxWait(Nanos::NEVER),
    }
}

impl ConcurrencyRule {
    /// Whether an attempt can wait for a slot.
    pub fn has_queue(&self) -> bool {
        self.queue.0 > 0 && self.max_wait.0 > Nanos::ZERO
    }
}
