//! What every pattern provides, and what it is told about its class.

use std::fmt::Debug;
use std::ops::Range;

use super::{Generator, Workers};
use rlsim_base::error::Result;
use rlsim_base::random::Stream;
use rlsim_base::settings::ConfigTable;
use rlsim_base::units::Nanos;

/// When a class is active, and how many clients it has.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
    /// The first instant.
    pub start: Nanos,
    /// The end, which is exclusive and not before `start`.
    pub stop: Nanos,
    /// The number of clients, which is at least one.
    pub clients: u32,
    /// The time at the start of the run on the clock that windows are aligned to.
    pub epoch: Nanos,
}

impl Extent {
    pub(super) fn length(self) -> Nanos {
        self.stop - self.start
    }
}

/// A short stretch of the run that a pattern exists to show.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Focus {
    /// The stretch in which its requests arrive.
    pub span: Range<Nanos>,
    /// The window's edge in the middle of it.
    pub edge: Nanos,
}

/// A rule for arrivals, with its settings.
pub trait Pattern: Debug + Send + Sync {
    /// Generates its arrivals in order. The caller drops those after the class has stopped.
    fn generator(&self, extent: Extent, rng: Stream) -> Box<dyn Generator>;

    /// About how many requests it makes.
    fn expected(&self, extent: Extent) -> f64;

    /// Refuses settings that do not fit together. `table` says where each was written.
    fn check(&self, _extent: Extent, _table: &ConfigTable) -> Result<()> {
        Ok(())
    }

    /// An instant after its last arrival, if it ends by itself.
    fn end(&self, _start: Nanos) -> Option<Nanos> {
        None
    }

    /// Whether clients take turns, unless the class has a skew.
    fn in_turn(&self) -> bool {
        false
    }

    /// Whether its clients come in an order that repeats, unless the class has a skew.
    fn is_periodic(&self) -> bool {
        self.in_turn()
    }

    /// The stretch of the run that charts should zoom in on.
    fn focus(&self, _extent: Extent) -> Option<Focus> {
        None
    }

    /// The settings of its closed loop, if later requests wait for earlier ones.
    fn closed_loop(&self) -> Option<&Workers> {
        None
    }
}
