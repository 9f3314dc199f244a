//! The keys that say when any algorithm forgets a key.

use rlsim_base::error::{Error, Result};
use rlsim_base::settings::{Count, Positive, Scalar};
use rlsim_base::units::Nanos;

choice! {
    /// What renews a key's time to live.
    pub enum Renewal {
        /// Any attempt.
        Attempt = "attempt",
        /// An attempt that is allowed.
        Charge = "charge",
    }
}

settings! {
    /// When keys are forgotten. The limiter applies all of it but `max_keys`, for which the engine
    /// keeps [`RecentKeys`](super::RecentKeys).
    #[derive(Copy, Default)]
    pub struct Retention {
        /// A key that has had no attempt for this long is forgotten. Default: never.
        pub expire: Option<Positive<Nanos>>,
        /// With `expire`: what restarts a key's time to live. `attempt` (the default): any attempt.
        /// `charge`: only one that is allowed.
        pub expire_from: Option<Renewal>,
        /// The precision of stored times, such as "1s" for a store that keeps whole seconds. The
        /// start of `expire`, and of a period that a key's first request starts, is rounded down to
        /// it.
        pub resolution: Option<Positive<Nanos>>,
        /// Beyond this many keys in an instance, the least recently used is forgotten. Default: no
        /// bound.
        pub max_keys: Option<Count<1>>,
    }
}

impl Retention {
    /// Each key that is set, with its value.
    pub fn values(self) -> Vec<(&'static str, Scalar)> {
        let values = [
            ("expire", self.expire.map(|Positive(time)| time.into())),
            ("expire_from", self.expire_from.map(Scalar::from)),
            ("resolution", self.resolution.map(|Positive(time)| time.into())),
            ("max_keys", self.max_keys.map(Scalar::from)),
        ];
        values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }

    /// Refuses keys that would have no effect. `has_own_periods` tells whether the algorithm counts
    /// from a key's first attempt.
    pub(super) fn check(self, has_own_periods: bool) -> Result<()> {
        match (self.expire, self.resolution) {
            (None, _) if self.expire_from.is_some() => {
                Err(Error::of_key("expire_from", "`expire_from` needs `expire`"))
            }
            (None, Some(_)) if !has_own_periods => {
                let error = Error::of_key("resolution", "`resolution` has no effect on this layer");
                Err(error.help(
                    "it applies to `expire`, and to periods that a key's first request starts",
                ))
            }
            (Some(Positive(expire)), Some(Positive(resolution))) if resolution > expire => {
                let message = format!(
                    "rounded down to {resolution}, an `expire` of {expire} can end before it starts"
                );
                Err(Error::of_key("resolution", message))
            }
            _ => Ok(()),
        }
    }
}
