//! A layer's controller in a run, with what it has seen since it last acted.

use crate::backend::{Fleet, WorkerTime};
use rlsim_base::units::Nanos;
use rlsim_model::control::adapt::{DemandMeter, LimitController, Observations};

/// What moves a layer's limit.
#[derive(Debug)]
pub struct Controller {
    rule: LimitController,
    pub observed: Observations,
    pub demand: DemandMeter,
    worker_time: WorkerTime,
    /// The count that it gave the limit, once it has acted.
    pub count: Option<f64>,
}

impl Controller {
    pub fn new(rule: LimitController) -> Self {
        Self {
            rule,
            observed: Observations::default(),
            demand: DemandMeter::default(),
            worker_time: WorkerTime::default(),
            count: None,
        }
    }

    /// Chooses a new count for the limit.
    pub fn adapt(&mut self, fleet: &Fleet, now: Nanos) {
        let observed = Observations {
            load: self.worker_time.load_until(fleet.worker_time(now)),
            replicas: fleet.ready(),
            demand: self.demand.take(),
            ..std::mem::take(&mut self.observed)
        };
        self.count = Some(self.rule.update(&observed));
    }
}
