//! A limit's rate, burst and delay in nginx's terms.

use crate::export::RateLayer;
use crate::export::bucket::{EquivalentBucket, check_options};
use rlsim_base::error::Result;
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::limiter::LimiterOptions::{Gcra, LeakyBucket, Nginx, TokenBucket};
use rlsim_model::limiter::Refill;
use rlsim_scenario::Spec;

/// The parameters of a `limit_req_zone` and its `limit_req`.
#[derive(Clone, Copy, Debug)]
pub struct LimitReq {
    /// A whole count per second or minute, which is all that nginx reads.
    rate: Rate,
    burst: u64,
    /// How much of the burst is not delayed.
    undelayed: u64,
}

impl LimitReq {
    /// The zone that is most like `limit`.
    pub fn nearest(limit: RateLayer<'_>) -> Self {
        let EquivalentBucket { rate, at_once, queued, .. } = EquivalentBucket::of(limit);
        let (requests, nanos) = rate.lowest_terms();
        let is_per_second = rate.period() != Nanos::MINUTE && is_whole_per_second(rate);
        let period = if is_per_second { Nanos::SECOND } else { Nanos::MINUTE };
        let count = (2 * requests * u128::from(period.0) + nanos) / (2 * nanos);
        let rate = Rate::new(count.clamp(1, Rate::MAX_COUNT.into()) as u64, period);
        let burst = (at_once - 1 + queued).min(Rate::MAX_COUNT);
        Self { rate, burst, undelayed: at_once - 1 }
    }

    /// The zone that decides as `limit` does, to the millisecond.
    pub fn exact(limit: RateLayer<'_>) -> Result<Self> {
        check_options(limit)?;
        let (zone, rate) = (Self::nearest(limit), limit.rule.limit);
        let (key, reason) = match limit.rule.options {
            Nginx(_) if thousandths(zone.rate) == thousandths(rate) => return Ok(zone),
            Nginx(_) => (
                "limit",
                format!("nginx takes a whole count per second or minute, and `{rate}` is neither"),
            ),
            TokenBucket(bucket) if bucket.refill != Refill::Continuous => {
                ("refill", "nginx refills continuously".into())
            }
            TokenBucket(_) | Gcra(_) | LeakyBucket(_) => return check_bucket(limit).map(|()| zone),
            _ => ("type", format!("nginx has only a leaky bucket, and no {}", limit.layer.kind)),
        };
        limit.refuse(key, reason)
    }

    /// The layer that simulates this zone.
    pub fn spec(self) -> Spec {
        (Spec::new("nginx").with("limit", self.rate))
            .with_if(self.burst > 0, "burst", self.burst)
            .with_if(self.burst > 0 && self.undelayed == self.burst, "nodelay", true)
            .with_if(self.undelayed > 0 && self.undelayed < self.burst, "delay", self.undelayed)
    }

    /// The value of `rate=`.
    pub fn rate(self) -> String {
        let unit = if self.rate.period() == Nanos::SECOND { 's' } else { 'm' };
        format!("{}r/{unit}", self.rate.floor())
    }

    /// The parameters of `limit_req`. nginx refuses `burst=0` and `delay=0`, which are its
    /// defaults.
    pub fn parameters(self) -> String {
        match (self.burst, self.undelayed) {
            (0, _) => String::new(),
            (burst, 0) => format!(" burst={burst}"),
            (burst, undelayed) if undelayed == burst => format!(" burst={burst} nodelay"),
            (burst, undelayed) => format!(" burst={burst} delay={undelayed}"),
        }
    }

    /// A comment on what the numbers mean in practice.
    pub fn explanation(self) -> String {
        let held = match self.burst - self.undelayed {
            0 => String::new(),
            held => format!(", and {held} more after a delay"),
        };
        let first =
            format!("After an idle time, a key may send {} at once{held}.", self.undelayed + 1);
        let kept = thousandths(self.rate);
        let (requests, nanos) = self.rate.lowest_terms();
        let is_rounded = kept * nanos != requests * 1000 * u128::from(Nanos::SECOND.0);
        let rounding = format!(" nginx rounds the rate down to {}/s.", kept as f64 / 1000.0);
        if is_rounded { first + &rounding } else { first }
    }
}

/// The rate as nginx keeps it: thousandths of a request per second, rounded down.
fn thousandths(rate: Rate) -> u128 {
    let (requests, nanos) = rate.lowest_terms();
    requests * 1000 * u128::from(Nanos::SECOND.0) / nanos
}

/// Only at such a rate does nginx lose nothing by rounding to thousandths in each millisecond.
fn is_whole_per_second(rate: Rate) -> bool {
    u128::from(Nanos::SECOND.0).is_multiple_of(rate.lowest_terms().1)
        && rate.over(Nanos::SECOND) <= Rate::MAX_COUNT as f64
}

fn check_bucket(limit: RateLayer<'_>) -> Result<()> {
    let rate = limit.rule.limit;
    if !is_whole_per_second(rate) {
        let reason = format!("`{rate}` is not a whole count per second, so nginx rounds it");
        limit.refuse("limit", reason)
    } else if !EquivalentBucket::of(limit).is_whole {
        limit.refuse("max_wait", "nginx bounds its queue by a whole count of requests, not by time")
    } else {
        Ok(())
    }
}
