//! Evenly spaced requests, the first at the start.

use super::{Extent, Generator, Pattern};
use rlsim_base::random::Stream;
use rlsim_base::units::{Pacer, Rate};

settings! {
    pub struct Steady {
        /// The requests of the whole class, such as "100/s".
        rate: Rate,
    }
}

impl Pattern for Steady {
    fn generator(&self, extent: Extent, _: Stream) -> Box<dyn Generator> {
        match self.rate.millionths() {
            0 => Box::new(std::iter::empty()),
            _ => Box::new(Pacer::of(self.rate).instants(extent.start)),
        }
    }

    fn expected(&self, extent: Extent) -> f64 {
        self.rate.over(extent.length())
    }

    fn in_turn(&self) -> bool {
        true
    }
}
