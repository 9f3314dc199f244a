//! A closed loop: each client starts its next request some time after its last one ended.
//!
//! Only each client's first request is an arrival. The engine makes the others.

use super::{Arrival, Extent, Generator, Pattern, Picker, Workers};
use rlsim_base::random::{RandomDuration, Stream};
use rlsim_base::settings::Count;
use rlsim_base::units::Nanos;

struct FirstRequests {
    time: Nanos,
    clients: std::ops::Range<u32>,
}

impl Generator for FirstRequests {
    fn fill(&mut self, count: usize, _: &mut Picker, arrivals: &mut Vec<Arrival>) {
        let time = self.time;
        arrivals.extend(self.clients.by_ref().take(count).map(|client| Arrival { time, client }));
    }
}

impl Pattern for Workers {
    fn generator(&self, Extent { start, clients, .. }: Extent, _: Stream) -> Box<dyn Generator> {
        let busy = self.total.map_or(clients, |Count(total)| total.min(clients.into()) as u32);
        Box::new(FirstRequests { time: start, clients: 0..busy })
    }

    fn expected(&self, extent: Extent) -> f64 {
        // Without think time the rate depends on the response time, which is assumed to be 10 ms.
        let round = Some(self.think.mean()).filter(|&think| think > Nanos::ZERO);
        let rounds = extent.length().0.div_ceil(round.unwrap_or(Nanos::millis(10)).0);
        let most = self.total.map_or(f64::INFINITY, |Count(total)| total as f64);
        most.min(f64::from(extent.clients) * rounds as f64)
    }

    fn end(&self, start: Nanos) -> Option<Nanos> {
        self.total.map(|_| start + Nanos(1))
    }

    fn is_periodic(&self) -> bool {
        matches!(self.think, RandomDuration::Fixed(_))
    }

    fn closed_loop(&self) -> Option<&Workers> {
        Some(self)
    }
}
