//! The rule of the Kubernetes HPA: `wanted = ceil(replicas * load / target)`, unless the load is
//! within a tenth of the target. It never scales below the highest count wanted in the cool-down.
//!
//! While the load is above the target, replicas that are still starting count as idle. The same
//! load therefore neither adds replicas twice nor cancels those that are starting.

use std::collections::VecDeque;

use rlsim_base::settings::{Count, Positive, Share};
use rlsim_base::units::Nanos;

pub type Replicas = Count<1, 100_000>;

const TOLERANCE: f64 = 0.1;
/// Keeps floating-point error from rounding a whole number of replicas up.
const ROUNDING: f64 = 1e-9;

settings! {
    pub struct Autoscale {
        /// The fewest replicas. Default: 1.
        pub min: Replicas = Count(1),
        /// The most replicas.
        pub max: Replicas,
        /// The load to aim for, such as 0.6.
        pub target: Share,
        /// The time between two decisions. Default: 15s.
        pub every: Positive<Nanos> = Positive(Nanos::seconds(15)),
        /// How long a new replica takes to be ready. Default: 30s.
        pub startup: Nanos = Nanos::seconds(30),
        /// A replica is removed only after it has not been needed for this long. Default: 5m.
        pub cooldown: Nanos = Nanos::seconds(300),
    }
}

/// An autoscaler with its recent recommendations.
#[derive(Clone, Debug)]
pub struct Autoscaler {
    settings: Autoscale,
    /// The replicas wanted during the cool-down, as a monotonic queue whose front is the maximum.
    wanted: VecDeque<(Nanos, u32)>,
}

impl Autoscaler {
    /// For a fleet that starts with `replicas`.
    pub fn new(settings: Autoscale, replicas: u32) -> Self {
        Self { settings, wanted: [(Nanos::ZERO, replicas)].into() }
    }

    pub fn every(&self) -> Nanos {
        self.settings.every.0
    }

    /// How many replicas there should be, given those `ready`, those `starting` and their `load`.
    pub fn decide(&mut self, now: Nanos, ready: u32, starting: u32, load: f64) -> u32 {
        let Autoscale { min, max, target, cooldown, .. } = self.settings;
        let (ratio, present) = (load / target.0, ready + starting);
        let needed = f64::from(ready) * ratio;
        let is_off_target = match ratio > 1.0 {
            true => needed / f64::from(present) > 1.0 + TOLERANCE + ROUNDING,
            false => ratio < 1.0 - TOLERANCE - ROUNDING,
        };
        let wanted = if is_off_target { (needed - ROUNDING).ceil() as u32 } else { present };
        let wanted = wanted.clamp(min.0 as u32, max.0 as u32);
        while self.wanted.pop_front_if(|old| old.0 + cooldown <= now).is_some() {}
        while self.wanted.pop_back_if(|old| old.1 <= wanted).is_some() {}
        self.wanted.push_back((now, wanted));
        present.clamp(wanted, self.wanted[0].1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn scaler(max: u64, cooldown: Nanos) -> Autoscaler {
        let settings = Autoscale {
            min: Count(2),
            max: Count(max),
            target: Share(0.5),
            every: Positive(Nanos::seconds(15)),
            startup: Nanos::ZERO,
            cooldown,
        };
        Autoscaler::new(settings, 3)
    }

    #[test]
    fn starting_replicas_count_as_idle_while_the_load_is_high() {
        for (load, replicas) in [(0.6, 15), (0.8, 15), (0.9, 18), (0.47, 15), (0.3, 6)] {
            let decided = scaler(100, Nanos::ZERO).decide(Nanos::MINUTE, 10, 5, load);
            assert_eq!(decided, replicas, "{load}");
        }
    }

    #[test]
    fn it_scales_up_at_once_and_down_after_the_cooldown() {
        let mut scaler = scaler(10, Nanos::MINUTE);
        for (second, ready, load, replicas) in [
            (15, 3, 0.55, 3),
            (30, 3, 1.0, 6),
            (45, 6, 1.0, 10),
            (60, 10, 0.2, 10),
            (90, 10, 0.1, 10),
            (105, 10, 0.1, 4),
            (120, 4, 0.0, 2),
        ] {
            assert_eq!(scaler.decide(Nanos::seconds(second), ready, 0, load), replicas, "{second}");
        }
    }
}
