//! How an attempt ends.

use rlsim_base::units::Nanos;
use rlsim_model::control::guard::CallOutcome;

/// How an attempt ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The backend served it.
    Succeeded,
    /// A layer rejected it.
    Rejected {
        /// The HTTP status of the answer.
        status: u16,
        /// How long the answer tells the client to wait.
        retry_after: Nanos,
    },
    /// A layer rejected it, and a fallback answered.
    Degraded,
    /// The backend had no room for it, or was down.
    Shed,
    /// The backend worked on it and failed.
    Error,
    /// Its client gave up.
    TimedOut,
}

impl Outcome {
    /// How the layers that let the attempt through see it.
    pub(super) fn for_layers(self) -> CallOutcome {
        match self {
            Self::Succeeded => CallOutcome::Succeeded,
            Self::Rejected { .. } | Self::Degraded => CallOutcome::Rejected,
            Self::Shed => CallOutcome::Shed,
            Self::Error | Self::TimedOut => CallOutcome::Failed,
        }
    }
}
