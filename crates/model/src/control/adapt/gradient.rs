//! Moves towards `limit * clamp(1.5 * long-run latency / recent latency, 0.5, 1) + 4`.
//!
//! The recent latency is the interval's mean, and the long-run latency is a moving average of the
//! means. With `hold_when_idle`, the rule and its constants are those of Netflix's
//! `Gradient2Limit`.

use super::controller::{
    Bounds, ControlInput, ControlRule, ControllerKind, LimitValue, Observations,
};
use rlsim_base::settings::{Count, Settings, Share};

pub const KIND: ControllerKind = ControllerKind {
    name: "gradient",
    keys: Options::KEYS,
    input: ControlInput::Calls,
    default_range: [0.0, 10.0],
    build: |table, &bounds| match bounds.start {
        LimitValue::InFlight(_) => {
            let options = Options::pick(table)?;
            Ok(Box::new(Gradient { options, bounds, samples: 0, long_run: 0.0 }))
        }
        LimitValue::Rate(_) => Err(table.error_at("by", "`gradient` is for `concurrency` layers")),
    },
};

const TOLERANCE: f64 = 1.5;
const QUEUE: f64 = 4.0;
/// The long-run latency is the plain mean of this many first intervals.
const WARM_UP: u64 = 10;
/// Multiplies a long-run latency that is over twice the recent one, so a past overload fades.
const DECAY: f64 = 0.95;

settings! {
    struct Options {
        /// How far each change moves towards the new limit, from 0 to 1. Default: 0.2.
        smoothing: Share = Share(0.2),
        /// How many intervals the long-run latency is averaged over. Default: 600.
        history: Count<1> = Count(600),
        /// Whether the limit stays as it is while demand is below half of it. Default: false.
        hold_when_idle: bool = false,
    }
}

#[derive(Clone, Debug)]
struct Gradient {
    options: Options,
    bounds: Bounds,
    samples: u64,
    long_run: f64,
}

impl Gradient {
    /// Adds `recent` to the long-run average of latency, and returns that average.
    fn average(&mut self, recent: f64) -> f64 {
        self.samples += 1;
        let weight = match self.samples {
            ..=WARM_UP => 1.0 / self.samples as f64,
            _ => 2.0 / (self.options.history.0 as f64 + 1.0),
        };
        let average = self.long_run + (recent - self.long_run) * weight;
        self.long_run = if average > 2.0 * recent { average * DECAY } else { average };
        average
    }
}

impl ControlRule for Gradient {
    fn next(&mut self, limit: f64, observed: &Observations) -> f64 {
        let Some(recent) = observed.mean_latency() else { return limit };
        let recent = recent.0.max(1) as f64;
        let long_run = self.average(recent);
        if self.options.hold_when_idle && self.bounds.is_underused(limit, observed) {
            return limit;
        }
        let target = limit * (TOLERANCE * long_run / recent).clamp(0.5, 1.0) + QUEUE;
        limit + (target - limit) * self.options.smoothing.0
    }
}
