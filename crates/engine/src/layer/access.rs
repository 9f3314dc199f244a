//! How a decision reaches a layer's state.

use rlsim_base::units::Nanos;
use rlsim_model::limiter::Mode;

/// Where the state that decides is kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// In the instance that handles the attempt.
    Local,
    Store,
}

/// Which state a decision reads, and what it may change there.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub placement: Placement,
    pub mode: Mode,
    /// For a call to a store, the time since it was sent.
    pub lag: Nanos,
    /// Whether it is a call whose caller has given up, and so never learns of the decision.
    pub is_orphan: bool,
}

impl Access {
    #[inline]
    pub fn local(mode: Mode) -> Self {
        Self { placement: Placement::Local, mode, lag: Nanos::ZERO, is_orphan: false }
    }
}
