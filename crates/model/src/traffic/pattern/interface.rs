//! What every pattern provides, and what it is told about its class.

use std::fmt::Debug;
use std::ops::Range;

use crate::traffic::picker::Picker;
use rlsim_base::error::Result;
use rlsim_base::random::{RandomDuration, Stream};
use rlsim_base::settings::Count;
use rlsim_base::units::Nanos;

/// When a class is active, and how many clients it has.
#[derive(Clone, Copy, Debug)]
pub struct Extent {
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

    /// Refuses settings that do not fit together. An error names its key.
    fn check(&self, _extent: Extent) -> Result<()> {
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

/// A request's instant, and its client within the class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    pub time: Nanos,
    pub client: u32,
}

/// Generates a pattern's arrivals, a batch at a time.
pub trait Generator: Send {
    /// Adds up to `count` arrivals to `arrivals`, which is empty. Adding none marks the end.
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>);
}

/// An iterator of instants is a generator that picks a client for each.
impl<I: Iterator<Item = Nanos> + Send> Generator for I {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        arrivals.resize(count, Arrival::default());
        let filled =
            arrivals.iter_mut().zip(self).map(|(arrival, time)| arrival.time = time).count();
        arrivals.truncate(filled);
        picker.pick_each(arrivals.iter_mut().map(|arrival| &mut arrival.client));
    }
}

settings! {
    /// The settings of the `workers` pattern, with which the engine makes the later requests.
    pub struct Workers {
        /// The pause between one request's end and the client's next. Default: 0.
        pub think: RandomDuration = RandomDuration::ZERO,
        /// The requests that the whole class makes before it stops.
        pub total: Option<Count>,
    }
}

impl Workers {
    /// How many requests are left for the loop once every client has made its first.
    pub fn after_the_first(&self, clients: u32) -> u64 {
        self.total.map_or(u64::MAX, |Count(total)| total.saturating_sub(clients.into()))
    }
}
