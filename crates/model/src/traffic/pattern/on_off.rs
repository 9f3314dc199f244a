//! Poisson requests during periods of random length, with silence between them.

use super::{Extent, Generator, Pattern, poisson};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::{RandomDuration, Stream};
use rlsim_base::units::{Nanos, Rate};

const MAX_CYCLES: f64 = 1e9;

settings! {
    pub struct OnOff {
        /// The requests of the whole class while it is on.
        rate: Rate,
        /// How long it stays on. It starts on.
        on: RandomDuration,
        /// How long it stays off.
        off: RandomDuration,
    }
}

impl OnOff {
    fn cycles(&self, extent: Extent) -> f64 {
        extent.length().0 as f64 / (self.on.mean() + self.off.mean()).0 as f64
    }
}

impl Pattern for OnOff {
    fn generator(&self, extent: Extent, mut rng: Stream) -> Box<dyn Generator> {
        let Self { rate, on, off } = *self;
        // The process runs on a clock that stops while the class is off.
        let active = poisson::instants(rate, Nanos::ZERO, rand::SeedableRng::from_rng(&mut rng));
        let (mut on_until, mut shift) = (on.draw(&mut rng), extent.start);
        Box::new(active.map(move |time| {
            while time >= on_until && on_until + shift < extent.stop {
                shift += off.draw(&mut rng);
                on_until += on.draw(&mut rng);
            }
            time + shift
        }))
    }

    fn expected(&self, extent: Extent) -> f64 {
        self.rate.over(self.on.mean()) * self.cycles(extent)
    }

    fn check(&self, extent: Extent) -> Result<()> {
        if self.on.mean() < Nanos(1_000) {
            return Err(Error::of_key("on", "a spell must last at least 1us on average"));
        }
        if self.cycles(extent) > MAX_CYCLES {
            return Err(Error::of_key("on", "this makes more spells than the limit of 10^9"));
        }
        Ok(())
    }
}
