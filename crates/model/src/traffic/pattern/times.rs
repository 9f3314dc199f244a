//! A request at each of a list of times.

use itertools::Itertools;

use super::{Extent, Generator, Pattern};
use rlsim_base::random::Stream;
use rlsim_base::settings::OneOrMany;
use rlsim_base::units::Nanos;

settings! {
    pub struct Times {
        /// When each request is made, counted from the class's start, such as ["0.5s", "1s"].
        at: OneOrMany<Nanos>,
    }
}

impl Pattern for Times {
    fn generator(&self, extent: Extent, _: Stream) -> Box<dyn Generator> {
        Box::new(self.at.0.iter().map(|&time| extent.start + time).sorted_unstable())
    }

    fn expected(&self, _: Extent) -> f64 {
        self.at.0.len() as f64
    }

    fn end(&self, start: Nanos) -> Option<Nanos> {
        Some(start + self.at.0.iter().copied().max().unwrap_or_default() + Nanos(1))
    }

    fn in_turn(&self) -> bool {
        true
    }
}
