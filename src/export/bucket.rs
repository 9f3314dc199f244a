//! The token bucket that is equivalent or closest to a rate limit, and the options that no target
//! has.

use super::RateLayer;
use rlsim_base::error::Result;
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::limiter::algorithms::leaky_bucket::LeakyMode;
use rlsim_model::limiter::algorithms::token_bucket::TickOrigin;
use rlsim_model::limiter::{Initial, LimiterOptions};

/// What a key that has been idle may send, in requests of cost 1.
#[derive(Clone, Copy, Debug)]
pub struct EquivalentBucket {
    /// The rate at which the bucket refills.
    pub rate: Rate,
    /// How many pass at once; at least one.
    pub at_once: u64,
    /// How many more are delayed instead of rejected.
    pub queued: u64,
    /// The longest delay.
    pub max_wait: Nanos,
    /// Whether `queued` is exact. It is not if `max_wait` is unbounded or ends between two
    /// requests.
    pub is_whole: bool,
}

impl EquivalentBucket {
    /// The wait to suggest in place of an unbounded one.
    const LONG_WAIT: Nanos = Nanos::MINUTE;

    pub fn of(limit: RateLayer<'_>) -> Self {
        let rate = limit.rule.limit;
        let (requests, nanos) = rate.lowest_terms();
        let with_queue = |at_once, queued| {
            let max_wait = Nanos::saturating(u128::from(queued) * nanos / requests);
            Self { rate, at_once, queued, max_wait, is_whole: true }
        };
        let with_wait = |at_once, max_wait| {
            let bound = Some(max_wait).filter(|&wait| wait != Nanos::NEVER);
            let max_wait = bound.unwrap_or(Self::LONG_WAIT);
            let earned = u128::from(max_wait.0).saturating_mul(requests);
            let queued = (earned / nanos).min(Rate::MAX_COUNT.into()) as u64;
            let is_whole = bound.is_some() && u128::from(queued) * nanos == earned;
            Self { rate, at_once, queued, max_wait, is_whole }
        };
        match &limit.rule.options {
            LimiterOptions::TokenBucket(bucket) => with_wait(bucket.burst(rate), bucket.max_wait.0),
            LimiterOptions::Gcra(gcra) => with_wait(gcra.burst(rate), gcra.max_wait.0),
            LimiterOptions::Guava(guava) => {
                let stored = rate.over(Nanos::SECOND).min(Rate::MAX_COUNT as f64 - 1.0) as u64;
                with_wait(stored + 1, guava.max_wait.0)
            }
            LimiterOptions::LeakyBucket(leaky) => match leaky.mode {
                LeakyMode::Meter => with_queue(leaky.queue(rate), 0),
                LeakyMode::Queue => with_queue(1, leaky.queue(rate)),
            },
            LimiterOptions::Nginx(nginx) => {
                let burst = nginx.burst.0;
                let undelayed =
                    if nginx.nodelay { burst } else { nginx.delay.map_or(0, |it| it.0.min(burst)) };
                with_queue(undelayed + 1, burst - undelayed)
            }
            _ => with_queue(rate.floor().max(1), 0),
        }
    }
}

/// Refuses the options that no target has.
pub fn check_options(limit: RateLayer<'_>) -> Result<()> {
    if let Some((key, _)) = limit.rule.retention.values().first() {
        return limit
            .refuse(key, "an exported limit keeps each key until its limit has fully reset");
    }
    let LimiterOptions::TokenBucket(bucket) = limit.rule.options else { return Ok(()) };
    if bucket.initial != Initial::Full {
        limit.refuse("initial", "an exported limit gives a new key its whole burst")
    } else if bucket.ticks_from == Some(TickOrigin::Created) {
        limit.refuse("ticks_from", "an exported limit forgets when an idle key was created")
    } else if bucket.max_queued.is_some() {
        limit.refuse("max_queued", "an exported limit bounds its queue only by `max_wait`")
    } else if bucket.oversize == Some(true) {
        limit.refuse("oversize", "an exported limit rejects a cost above its burst")
    } else {
        Ok(())
    }
}
