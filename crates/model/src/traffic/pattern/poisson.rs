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
    gaps: [f64; Self::BLOCK],
}

impl Process {
    const BLOCK: usize = 256;

    fn new(rate: Rate, start: Nanos, rng: Stream) -> Self {
        let mean_gap = rate.period().0 as f64 / rate.count();
        Self { rng, mean_gap, last: (start, 0.0), gaps: [0.0; _] }
    }

    /// Adds `count` instants to `arrivals`, which is a block at most.
    #[inline]
    fn time(&mut self, count: usize, arrivals: &mut Vec<Arrival>) {
        let gaps = &mut self.gaps[..count];
        draw_gaps(&mut self.rng, gaps);
        let ((base, mut offset), mean_gap) = (self.last, self.mean_gap);
        // No gap is a thousand times the mean, so such a block is short and cannot overflow.
        let is_short = base < Nanos::LONGEST && mean_gap < 1e10;
        arrivals.extend(gaps.iter().map(|gap| {
            offset += gap * mean_gap;
            let time = match is_short {
                true => Nanos(base.0 + Nanos::nearest_short(offset).0),
                false => base + Nanos(offset as u64),
            };
            Arrival { time, client: 0 }
        }));
        self.last =
            (base + Nanos(offset as u64), if offset.is_finite() { offset.fract() } else { 0.0 });
    }
}

impl Generator for Process {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        self.time(count.min(Self::BLOCK), arrivals);
        picker.pick_each(arrivals.iter_mut().map(|arrival| &mut arrival.client));
    }
}

/// The instants of a Poisson process from `start` on.
pub(super) fn instants(rate: Rate, start: Nanos, rng: Stream) -> impl Iterator<Item = Nanos> {
    let mut process = Process::new(rate, start, rng);
    let blocks = std::iter::repeat_with(move || {
        let mut arrivals = Vec::new();
        process.time(64, &mut arrivals);
        arrivals.into_iter().map(|arrival| arrival.time)
    });
    blocks.flatten()
}
