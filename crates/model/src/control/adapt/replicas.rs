//! The written limit times the replicas that are ready.

use super::controller::{ControlInput, ControlRule, ControllerKind, Observations};

pub const KIND: ControllerKind = ControllerKind {
    name: "replicas",
    keys: &[],
    input: ControlInput::Replicas,
    default_range: [0.0, f64::INFINITY],
    build: |_, bounds| Ok(Box::new(PerReplica(bounds.start.count()))),
};

#[derive(Clone, Debug)]
struct PerReplica(f64);

impl ControlRule for PerReplica {
    fn next(&mut self, _: f64, observed: &Observations) -> f64 {
        self.0 * f64::from(observed.replicas)
    }
}
