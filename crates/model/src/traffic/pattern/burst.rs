//! A number of requests at once, or spread over a short time, again and again.

use super::{Arrival, Extent, Generator, Pattern, Picker};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::{Seed, Stream};
use rlsim_base::settings::{Count, Positive};
use rlsim_base::units::{Nanos, Pacer};

settings! {
    pub struct Burst {
        /// The requests in each burst.
        pub(super) size: Count<1>,
        /// The time from one burst's start to the next. Without it there is one burst.
        pub(super) every: Option<Positive<Nanos>>,
        /// The time over which a burst's requests are spaced evenly. Default: 0.
        pub(super) spread: Nanos = Nanos::ZERO,
    }
}

impl Burst {
    pub(super) fn instants(&self, start: Nanos) -> impl Iterator<Item = Nanos> + use<> {
        let Self { size: Count(size), every, spread } = *self;
        let pace = Pacer::dividing(spread, size);
        std::iter::successors(Some(start), move |&last| every.map(|Positive(every)| last + every))
            .flat_map(move |start| pace.instants(start).take(size as usize))
    }
}

/// Bursts that take no time. Clients take turns, but each burst after the first is rotated, so that
/// a shared limit does not always serve the same clients. The rotation does not depend on the seed.
struct Simultaneous<I> {
    instants: I,
    size: u64,
    clients: u64,
    generated: u64,
}

impl<I: Iterator<Item = Nanos> + Send> Generator for Simultaneous<I> {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        self.instants.fill(count, picker, arrivals);
        if !picker.is_in_turn() {
            return;
        }
        let Self { size, clients, .. } = *self;
        for burst in arrivals.chunk_by_mut(|a, b| a.time == b.time) {
            let (number, generated) = (self.generated / size, self.generated % size);
            let shift = if number == 0 { 0 } else { Seed(0).nth(number).0 % size };
            let first_client = number * size % clients;
            let mut turn = (generated + shift) % size;
            let mut client = (first_client + turn) % clients;
            self.generated += burst.len() as u64;
            for arrival in burst {
                arrival.client = client as u32;
                (turn, client) = match (turn + 1, client + 1) {
                    (turn, _) if turn == size => (0, first_client),
                    (turn, client) if client == clients => (turn, 0),
                    next => next,
                };
            }
        }
    }
}

impl Pattern for Burst {
    fn generator(&self, extent: Extent, _: Stream) -> Box<dyn Generator> {
        let instants = self.instants(extent.start);
        if self.spread > Nanos::ZERO || extent.clients == 1 {
            return Box::new(instants);
        }
        let (size, clients) = (self.size.0, extent.clients.into());
        Box::new(Simultaneous { instants, size, clients, generated: 0 })
    }

    fn expected(&self, extent: Extent) -> f64 {
        let bursts = self.every.map_or(1, |Positive(every)| extent.length().0.div_ceil(every.0));
        bursts as f64 * self.size.0 as f64
    }

    fn check(&self, _: Extent) -> Result<()> {
        let Self { every: Some(Positive(every)), spread, .. } = *self else { return Ok(()) };
        if every < spread {
            let message =
                format!("bursts that last {spread} would overlap when they come every {every}");
            return Err(Error::of_key("spread", message));
        }
        Ok(())
    }

    fn end(&self, start: Nanos) -> Option<Nanos> {
        self.every.is_none().then(|| start + self.spread.max(Nanos(1)))
    }

    fn in_turn(&self) -> bool {
        true
    }
}
