//! The reservations of one layer that have yet to be settled.
//!
//! A reservation is due once its attempt's work has ended and no call to the store can still charge
//! it. The two come in either order, since neither a shadow's call nor a write holds the attempt
//! up.

use hashbrown::HashMap;

use super::access::Placement;
use rlsim_base::units::Cost;
use rlsim_model::attempt::{Attempt, Identity};
use rlsim_model::limiter::{Receipt, Slot};

/// What an attempt was charged on entry, and where.
#[derive(Clone, Copy, Debug)]
pub struct Charge {
    pub placement: Placement,
    /// Its key and slot in the layer.
    pub key: u32,
    pub slot: Slot,
    /// The receipt of the state that decided and, with `sync`, the receipt of the pending state.
    pub receipts: [Receipt; 2],
    pub reserved: Cost,
}

#[derive(Clone, Copy, Debug, Default)]
struct Reservation {
    charge: Option<Charge>,
    /// Whether a call to the store is on its way that may charge it.
    has_open_call: bool,
    /// The final cost, once the work has ended.
    cost: Option<Cost>,
}

/// The reservations, by attempt.
#[derive(Debug, Default)]
pub struct Reservations(HashMap<Identity, Reservation>);

impl Reservations {
    /// A call goes to the store, which may charge `attempt`.
    pub fn open_call(&mut self, attempt: &Attempt) {
        self.0.entry(attempt.identity()).or_default().has_open_call = true;
    }

    /// Records the charge of `attempt`. `None` means that the reply was lost, so nothing is
    /// settled.
    pub fn set_charge(&mut self, attempt: &Attempt, charge: Option<Charge>) {
        self.0.entry(attempt.identity()).or_default().charge = charge;
    }

    /// The last call for `attempt` has ended. Returns its charge's placement if that is now due.
    pub fn close_call(&mut self, attempt: &Attempt) -> Option<Placement> {
        self.0.get_mut(&attempt.identity())?.has_open_call = false;
        self.due(attempt)
    }

    /// The work of `attempt` has ended at this `cost`. Returns its charge's placement if that is
    /// now due.
    pub fn end(&mut self, attempt: &Attempt, cost: Cost) -> Option<Placement> {
        self.0.get_mut(&attempt.identity()).filter(|it| it.cost.is_none())?.cost = Some(cost);
        self.due(attempt)
    }

    /// The placement of the charge if the reservation is due. One that needs no settling is
    /// dropped.
    fn due(&mut self, attempt: &Attempt) -> Option<Placement> {
        let Reservation { charge, has_open_call, cost } = self.0[&attempt.identity()];
        match charge.filter(|charge| Some(charge.reserved) != cost) {
            _ if has_open_call => None,
            Some(charge) => cost.and(Some(charge.placement)),
            None => self.0.remove(&attempt.identity()).and(None),
        }
    }

    /// Takes the reservation of `attempt`, which is due, as its charge and its final cost.
    pub fn take(&mut self, attempt: &Attempt) -> Option<(Charge, Cost)> {
        let Reservation { charge, cost, .. } = self.0.remove(&attempt.identity())?;
        charge.zip(cost)
    }
}
