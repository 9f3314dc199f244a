//! One burst just before a window's edge and another just after it.

use super::burst::Burst;
use super::{Extent, Focus, Generator, Pattern};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::Stream;
use rlsim_base::settings::{Count, Positive};
use rlsim_base::units::Nanos;

settings! {
    pub struct Boundary {
        /// The window whose first edge after the start is attacked.
        window: Positive<Nanos>,
        /// The requests on each side of the edge.
        size: Count<1>,
        /// The time that each side's requests take. Default: a tenth of the window, at most 1s.
        spread: Option<Nanos>,
        /// The time from one attack to the next. Default: two windows.
        every: Option<Positive<Nanos>>,
    }
}

impl Boundary {
    fn edge(&self, Extent { start, epoch, .. }: Extent) -> Nanos {
        let Positive(window) = self.window;
        start + window - Nanos((epoch + start).0 % window.0)
    }

    /// At least 1 ns, so that the first side lies before the edge.
    fn spread(&self) -> Nanos {
        self.spread.unwrap_or(Nanos(self.window.0.0 / 10).min(Nanos::SECOND)).max(Nanos(1))
    }

    /// Both sides are one burst of twice the size.
    fn burst(&self) -> Burst {
        let every = self.every.or(Some(Positive(self.window.0 * 2)));
        Burst { size: Count(self.size.0 * 2), every, spread: self.spread() * 2 }
    }
}

impl Pattern for Boundary {
    fn generator(&self, extent: Extent, _: Stream) -> Box<dyn Generator> {
        // The first side may begin before time 0, so instants are generated `lead` late and shifted
        // back.
        let lead = self.spread();
        let instants = self.burst().instants(self.edge(extent));
        let instants = instants.skip_while(move |&time| time < extent.start + lead);
        Box::new(instants.map(move |time| if time == Nanos::NEVER { time } else { time - lead }))
    }

    fn expected(&self, extent: Extent) -> f64 {
        self.burst().expected(Extent { start: self.edge(extent) - self.spread(), ..extent })
    }

    fn check(&self, extent: Extent) -> Result<()> {
        if self.spread() > self.window.0 {
            return Err(Error::of_key("spread", "the spread is longer than the window"));
        }
        self.burst().check(extent)
    }

    fn in_turn(&self) -> bool {
        true
    }

    fn focus(&self, extent: Extent) -> Option<Focus> {
        let edge = self.edge(extent);
        Some(Focus { span: edge - self.spread()..edge + self.spread(), edge })
    }
}
