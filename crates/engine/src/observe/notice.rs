//! What observers are told.

use super::state::{KeyState, Moment, StateId};
use crate::client::ClientIndex;
use crate::outcome::Outcome;
use crate::queue::Slab;
use rlsim_base::error::Result;
use rlsim_base::label::Symbol;
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::{Mode, Probe, Quota};
use rlsim_scenario::{Label, Plan};

/// Tells observers that something has happened to some attempts.
///
/// One attempt's notices come in order, and so do all notices of one kind at one layer. A batch runs
/// ahead of the clock, so an attempt's time is [`Attempt::time`].
#[derive(Clone, Copy, Debug)]
pub enum Notice {
    /// They start.
    Started,
    /// They leave their clients. This is not emitted if there are no client layers and no latency.
    Sent,
    /// They reach a layer, and have their keys there.
    Reached {
        /// The layer's index.
        layer: usize,
    },
    /// The limiter of their current layer was used in `mode`, and has `quota` left. This is emitted
    /// only if an observer's [`Probe`] asks for it.
    Read {
        /// How it was used.
        mode: Mode,
        /// What it has left.
        quota: Quota,
    },
    /// They meet a captcha.
    Challenged,
    /// A layer bans their keys.
    Banned {
        /// The layer's index.
        layer: usize,
    },
    /// A layer has set their decisions. Those of a shadow are not acted on.
    Decided {
        /// The layer's index.
        layer: usize,
        /// The highest cost that it can pass.
        max_cost: u64,
    },
    /// Their current layer holds them back for this long, or has held them in its queue.
    Delayed(Nanos),
    /// Those that have a key leave a layer.
    Departed {
        /// The layer's index.
        layer: usize,
    },
    /// They have just left a layer that takes reservations, or whose keys have their own limits.
    Charged {
        /// The layer's index.
        layer: usize,
        /// The limit of their key, if it has its own.
        limit: Option<Rate>,
        /// Whether they have their final cost. If not, [`Notice::Settled`] brings it.
        is_final: bool,
    },
    /// One has ended, and has its final cost at a layer that takes reservations.
    Settled {
        /// The layer's index.
        layer: usize,
        /// How many attempts left that layer before it. The count wraps around.
        departure: u32,
    },
    /// Their current layers, which are at one position, turn them away.
    Rejected,
    /// They have passed the last layer.
    Admitted,
    /// They were given up before they were sent, and go no further.
    AbandonedUnsent,
    /// The backend turns them away.
    Shed,
    /// Their answers reach their clients, which may have given up.
    Answered(Outcome),
    /// Their clients know how they ended, from an answer or by timing out.
    Concluded {
        /// How they ended.
        outcome: Outcome,
        /// Whether their requests go on with another attempt.
        is_retried: bool,
    },
    /// A controller has moved a limit. No attempt is involved.
    LimitMoved {
        /// The layer's index.
        layer: usize,
        /// The new count of its limit.
        count: f64,
    },
}

/// What an observer can look up when it gets a notice.
#[derive(Clone, Copy)]
pub struct View<'v> {
    /// The setup that is running.
    pub plan: &'v Plan,
    /// The engine's clock.
    pub now: Nanos,
    clients: &'v ClientIndex<'v>,
    slab: &'v Slab,
    pub(crate) keys: Option<&'v KeyNamer<'v>>,
}

/// Gives the name of one layer's key.
pub(crate) type KeyNamer<'k> = dyn Fn(u32, &ClientIndex<'_>) -> String + 'k;

impl<'v> View<'v> {
    #[inline]
    pub(crate) fn new(
        plan: &'v Plan,
        now: Nanos,
        clients: &'v ClientIndex<'v>,
        slab: &'v Slab,
    ) -> Self {
        Self { plan, now, clients, slab, keys: None }
    }

    /// The value that `attempt` has for `label`.
    #[inline]
    pub fn label(&self, attempt: &Attempt, label: Label) -> Symbol {
        self.slab.label(attempt.id, label)
    }

    /// The name of the key that `attempt` has, if it has one. Only [`Notice::Decided`] tells it.
    pub fn key_name(&self, attempt: &Attempt) -> Option<String> {
        self.keys.filter(|_| attempt.has_key()).map(|name| name(attempt.key, self.clients))
    }

    /// The name of the client with this index.
    pub fn client_name(&self, client: u32) -> String {
        self.clients.name(client)
    }
}

/// Follows a run from outside the engine.
pub trait Observer {
    /// What limiters are to work out for it at each decision.
    fn probe(&self) -> Probe {
        Probe::default()
    }

    /// Receives a `notice` about `attempts`. An error ends the run.
    fn observe(&mut self, notice: Notice, attempts: &[Attempt], view: View<'_>) -> Result<()>;

    /// Is shown the state that `attempt` meets or has changed, if [`Probe::state`] asks for that.
    fn inspect(&mut self, _: Moment, _: StateId, _: KeyState<'_>, _attempt: &Attempt, _: View<'_>) {
    }

    /// Whether it needs nothing more, having seen all that happened before `now`. Only
    /// [`watch`](crate::watch) asks, and then ends its run.
    fn is_done(&self, _now: Nanos) -> bool {
        false
    }
}
