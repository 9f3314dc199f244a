//! Adds `increase`, or multiplies by `decrease` after failures or a mean latency above `target`.
//!
//! With `hold_when_idle` it is the rule of Netflix's `AIMDLimit`.

use super::controller::{
    Bounds, ControlInput, ControlRule, ControllerKind, LimitValue, Observations,
};
use rlsim_base::settings::{Located, Settings, Share};
use rlsim_base::units::Nanos;

pub const KIND: ControllerKind = ControllerKind {
    name: "aimd",
    keys: Options::KEYS,
    input: ControlInput::Calls,
    default_range: [0.0, 10.0],
    build: |table, &bounds| {
        let options = Options::pick(table)?;
        let increase = match (&options.increase, bounds.start) {
            (Some(level), start) => start.count_of(level)?,
            (None, LimitValue::Rate(rate)) => rate.count() / 20.0,
            (None, LimitValue::InFlight(_)) => 1.0,
        };
        Ok(Box::new(Aimd { options, increase, bounds }))
    },
};

settings! {
    struct Options {
        /// What is added to the limit after a healthy interval. Default: 5% of a rate limit, or 1
        /// for `concurrency`.
        increase: Option<Located<LimitValue>>,
        /// What the limit is multiplied by after an unhealthy interval. Default: 0.9.
        decrease: Share = Share(0.9),
        /// An interval is unhealthy if the mean latency of its calls is above this.
        target: Option<Nanos>,
        /// An interval is unhealthy if more than this share of its calls failed. Default: 0.
        failure_rate: Share = Share(0.0),
        /// Whether the limit stops growing while demand is below half of it. Default: false.
        hold_when_idle: bool = false,
    }
}

#[derive(Clone, Debug)]
struct Aimd {
    options: Options,
    increase: f64,
    bounds: Bounds,
}

impl ControlRule for Aimd {
    fn next(&mut self, limit: f64, observed: &Observations) -> f64 {
        let Options { decrease, target, failure_rate, hold_when_idle, .. } = self.options;
        let fails = observed.failures as f64 > failure_rate.0 * observed.calls as f64;
        if fails || target.is_some_and(|target| observed.mean_latency() > Some(target)) {
            limit * decrease.0
        } else if hold_when_idle && self.bounds.is_underused(limit, observed) {
            limit
        } else {
            limit + self.increase
        }
    }
}
