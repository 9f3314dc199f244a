//! The settings of the `workers` pattern, which the engine needs to make the later requests.

use rlsim_base::random::RandomDuration;
use rlsim_base::settings::Count;

settings! {
    /// The settings of a closed loop.
    pub struct Workers {
        /// The pause between one request's end and the client's next. Default: 0.
        pub think: RandomDuration = RandomDuration::ZERO,
        /// The requests that the whole class makes before it stops.
        pub total: Option<Count>,
    }
}

impl Workers {
    /// How many requests are left for the loop once every client has made its first.
    pub fn after_the_first(&self, clients: u32) -> u64 {
        self.total.map_or(u64::MAX, |Count(total)| total.saturating_sub(clients.into()))
    }
}
