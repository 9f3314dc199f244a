//! Requests at random, each independent of the others.

use super::{Arrival, Extent, Generator, Pattern, Picker};
use rlsim_base::random::{Stream, draw_gaps};
use rlsim_base::units::{Nanos, Rate};

settings! {
    pub struct Poisson {
        /// The requests of the whole class, such as "100/s".
        rate: Rate,
    }
}

impl Pattern for Poisson {
    fn generator(&self, extent: Extent, rng: Stream) -> Box<dyn Generator> {
        Box::new(Process::new(self.rate, extent.start, rng))
    }

    fn expected(&self, extent: Extent) -> f64 {
        self.rate.over(extent.length())
    }
}

/// A Poisson process. At a rate of zero, every instant is [`Nanos::NEVER`].
struct Process {
    rng: Stream,
    mean_gap: f64,
    /// The last instant, in whole nanoseconds and a fraction. Each block
    /// starts anew from these, so that no precision is lost however long the run.
    last: (Nanos, f64),
}

impl Process {
    const BLOCK: usize = 256;

    fn new(rate: Rate, start: Nanos, rng: Stream) -> Self {
        Self { rng, mean_gap: rate.period().0 as f64 / rate.count(), last: (start, 0.0) }
    }

    /// Gives each of `arrivals`, of which there are at most a block, its time.
    #[inline]
    fn time(&mut self, arrivals: &mut [Arrival]) {
        let mut gaps = [0.0; Self::BLOCK];
        draw_gaps(&mut self.rng, &mut gaps[..arrivals.len()]);
        let ((base, mut offset), mean_gap) = (self.last, self.mean_gap);
        // No gap is a thousand times the mean, so such a block is short and cannot overflow.
        let is_short = base < Nanos::LONGEST && mean_gap < 1e10;
        for (arrival, gap) in arrivals.iter_mut().zip(&gaps) {
            offset += gap * mean_gap;
            arrival.time = match is_short {
                true => Nanos(base.0 + Nanos::nearest_short(offset).0),
                false => base + Nanos(offset as u64),
            };
        }
        self.last =
            (base + Nanos(offset as u64), if offset.is_finite() { offset.fract() } else { 0.0 });
    }
}

impl Generator for Process {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        arrivals.resize(count, Arrival::default());
        arrivals.chunks_mut(Self::BLOCK).for_each(|block| self.time(block));
        picker.pick_each(arrivals.iter_mut().map(|arrival| &mut arrival.client));
    }
}

/// The instants of a Poisson process from `start` on.
pub(super) fn instants(rate: Rate, start: Nanos, rng: Stream) -> impl Iterator<Item = Nanos> {
    let mut process = Process::new(rate, start, rng);
    let blocks = std::iter::repeat_with(move || {
        let mut arrivals = [Arrival::default(); 64];
        process.time(&mut arrivals);
        arrivals.map(|arrival| arrival.time)
    });
    blocks.flatten()
}
