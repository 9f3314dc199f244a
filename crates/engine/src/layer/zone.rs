//! Zones: the state that several layers share.

use std::cell::RefCell;
use std::rc::Rc;

use super::access::Placement;
use super::keys::Keys;
use crate::queue::Slab;
use rlsim_model::attempt::Attempt;
use rlsim_scenario::{Layer, Plan};

/// A zone, as each of its layers holds it.
pub type SharedZone<'a, T> = Rc<RefCell<Zone<'a, T>>>;

/// The `state` of the keys of one layer, or of all the layers in a zone.
#[derive(Debug)]
pub struct Zone<'a, T> {
    /// With several layers, the numbers of the keys that any of them has seen. Each layer also
    /// numbers its own, so that its meters take no room for the keys of the others.
    pub keys: Option<Keys<'a>>,
    pub state: T,
}

impl<'a, T> Zone<'a, T> {
    /// The zone whose first or only layer is `layer`.
    pub fn new(layer: &'a Layer, plan: &'a Plan, state: T) -> SharedZone<'a, T> {
        let keys = layer.shares_state_of.map(|_| Keys::of_layer(layer, plan));
        Rc::new(RefCell::new(Self { keys, state }))
    }

    /// A copy of `attempt` with its key and slot in the zone. It must have them in its layer.
    #[inline(always)]
    pub fn locate(&mut self, attempt: &Attempt, placement: Placement, slab: &Slab) -> Attempt {
        let Some(keys) = &mut self.keys else { return *attempt };
        // The layers of a zone have the same `key`, so the attempt has its labels.
        let key = keys.key(attempt.client, slab.labels(attempt.id)).unwrap_or_default();
        let slot = if placement == Placement::Local { keys.slot(key, attempt) } else { key };
        Attempt { key, slot, ..*attempt }
    }
}
