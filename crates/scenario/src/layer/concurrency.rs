//! The settings of a `concurrency` layer.

use rlsim_base::settings::Count;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::MaxWait;

options! {
    pub struct ConcurrencyRule {
        /// The most attempts in flight behind the layer.
        pub limit: Count<1>,
        /// How many more may wait for a slot, which they get in the order of arrival. Default: 0.
        pub queue: Count = Count(0),
        /// How long one waits before it is rejected. Default: forever.
        pub max_wait: MaxWait = MaxWait(Nanos::NEVER),
    }
}

impl ConcurrencyRule {
    /// Whether an attempt can wait for a slot.
    pub fn has_queue(&self) -> bool {
        self.queue.0 > 0 && self.max_wait.0 > Nanos::ZERO
    }
}
