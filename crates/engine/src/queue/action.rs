//! What a waiting attempt does when its event is due.

use crate::outcome::Outcome;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::Slot;

/// The action of an event. `repr(u8)` forces a discriminant, which is faster to match than a niche.
#[derive(Clone, Copy, Debug)]
#[repr(u8)]
pub enum Action {
    /// It starts, as a retry whose backoff has ended.
    Retry,
    /// Its closed-loop client makes the next request.
    NextRequest,
    /// It has crossed the network, and reaches the gateways.
    ReachGateway,
    /// It leaves the layer that delayed it.
    EndDelay,
    /// It waits for a free place at a `concurrency` layer. No event is scheduled for it.
    Queued(Ticket),
    /// Its layer's decision, which was made earlier, takes effect.
    Decided,
    /// Its call to a store reaches the next phase.
    Store(StoreCall),
    /// The backend has finished its work on it. An attempt in the backend's queue has this action
    /// too, but gets its event only when a worker takes it.
    EndService,
    /// Its answer reaches its client.
    Answer(Outcome),
}

/// A place in the queue of a `concurrency` layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket {
    /// The state of the key that it waits for.
    pub slot: Slot,
    /// Rises in the order of arrival.
    pub number: u64,
}

/// A call to a store, on its way.
#[derive(Clone, Copy, Debug)]
pub struct StoreCall {
    /// When its caller gives up.
    pub deadline: Nanos,
    /// How long its reply takes to come back.
    pub return_trip: Nanos,
    /// What its random draws follow from.
    pub seed: Seed,
    /// What happens to it next.
    pub phase: Phase,
    /// The index of its store.
    pub store: u16,
    pub caller: Caller,
}

/// What happens next to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// It reaches the store's queue.
    Arriving,
    /// The store serves it.
    Served,
    /// Its reply reaches its caller.
    Returning,
}

/// Who waits for the reply to a call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caller {
    /// The attempt.
    Attempt,
    /// A copy of the attempt, for a shadow layer. The attempt itself has gone on.
    Shadow,
    /// Nobody, because the caller has timed out.
    Gone,
    /// Nobody, because the call only charges what an earlier call checked.
    Write,
    /// Nobody, because the call only settles a reservation.
    Settle,
}

impl Caller {
    /// Whether anybody waits for the reply.
    pub fn waits(self) -> bool {
        matches!(self, Self::Attempt | Self::Shadow)
    }
}
