//! What the faults that hold at one time do to the backend or to a store.

use rlsim_base::units::Nanos;
use rlsim_scenario::{Fault, Plan};

/// The combined effect of the faults on one target.
#[derive(Clone, Copy, Debug)]
pub struct Health {
    pub is_down: bool,
    /// How many times as long its work takes.
    slowdown: f64,
    pub error_rate: f64,
    /// The share of its workers that other work takes.
    pub busy: f64,
}

impl Health {
    /// The health at `now` of the `store` with this index, or else of the backend.
    pub fn at(now: Nanos, plan: &Plan, store: Option<usize>) -> Self {
        let error_rate = if store.is_none() { plan.system.backend.error_rate.0 } else { 0.0 };
        let holds = |fault: &&Fault| fault.store == store && fault.span.contains(&now);
        let healthy = Self { is_down: false, slowdown: 1.0, error_rate, busy: 0.0 };
        plan.system.faults.iter().filter(holds).fold(healthy, |health, fault| Self {
            is_down: health.is_down || fault.down,
            slowdown: health.slowdown * fault.slow,
            error_rate: 1.0 - (1.0 - health.error_rate) * (1.0 - fault.error_rate),
            busy: (health.busy + fault.busy).min(1.0),
        })
    }

    /// How long work takes that would take `time` without the faults.
    #[inline]
    pub fn slowed(&self, time: Nanos) -> Nanos {
        if self.slowdown == 1.0 { time } else { time.scaled(self.slowdown) }
    }
}
