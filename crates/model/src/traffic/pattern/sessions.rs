//! People: each session loads pages of near-simultaneous requests, with pauses between them.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::iter::Peekable;

use rand::SeedableRng;

use super::{Arrival, Extent, Generator, Pattern, Picker, poisson};
use rlsim_base::error::{Error, Result};
use rlsim_base::random::{RandomCount, RandomDuration, Stream};
use rlsim_base::units::{Nanos, Rate};

const MAX_OPEN: f64 = 1e7;

settings! {
    pub struct Sessions {
        /// How often sessions start, in the whole class.
        rate: Rate,
        /// The pages of a session. Default: 5.
        pages: RandomCount<1> = RandomCount::fixed(5),
        /// The requests of a page. Default: 1.
        size: RandomCount<1> = RandomCount::fixed(1),
        /// The time from one page to the next. Default: exponential with a mean of 10s.
        think: RandomDuration = RandomDuration::Exponential(Nanos::seconds(10)),
        /// The time over which a page's requests are spaced evenly. Default: 50ms.
        spread: Nanos = Nanos::millis(50),
    }
}

/// An open session, ordered by its next request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Session {
    next: Nanos,
    client: u32,
    page_start: Nanos,
    gap: Nanos,
    requests_left: u32,
    pages_left: u32,
}

struct SessionGenerator<I: Iterator> {
    settings: Sessions,
    starts: Peekable<I>,
    open: BinaryHeap<Reverse<Session>>,
    stop: Nanos,
    rng: Stream,
}

impl<I: Iterator<Item = Nanos>> SessionGenerator<I> {
    fn load_page(&mut self, page_start: Nanos, client: u32, pages_left: u32) {
        if page_start < self.stop {
            let requests_left = self.settings.size.draw(&mut self.rng);
            let gap = Nanos(self.settings.spread.0 / u64::from(requests_left));
            let session =
                Session { next: page_start, client, page_start, gap, requests_left, pages_left };
            self.open.push(Reverse(session));
        }
    }

    fn next(&mut self, picker: &mut Picker) -> Option<Arrival> {
        let due = self.open.peek().map_or(self.stop, |session| session.0.next.min(self.stop));
        if let Some(start) = self.starts.next_if(|&start| start < due) {
            let pages = self.settings.pages.draw(&mut self.rng);
            self.load_page(start, picker.pick(), pages);
        }
        let Reverse(session @ Session { next: time, client, .. }) = self.open.pop()?;
        if session.requests_left > 1 {
            let requests_left = session.requests_left - 1;
            self.open.push(Reverse(Session { next: time + session.gap, requests_left, ..session }));
        } else if session.pages_left > 1 {
            let next_page = session.page_start + self.settings.think.draw(&mut self.rng);
            self.load_page(next_page.max(time), client, session.pages_left - 1);
        }
        Some(Arrival { time, client })
    }
}

impl<I: Iterator<Item = Nanos> + Send> Generator for SessionGenerator<I> {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        arrivals.extend(std::iter::from_fn(|| self.next(picker)).take(count));
    }
}

impl Pattern for Sessions {
    fn generator(&self, Extent { start, stop, .. }: Extent, mut rng: Stream) -> Box<dyn Generator> {
        let starts = poisson::instants(self.rate, start, Stream::from_rng(&mut rng)).peekable();
        Box::new(SessionGenerator {
            settings: self.clone(),
            starts,
            open: BinaryHeap::new(),
            stop,
            rng,
        })
    }

    fn expected(&self, extent: Extent) -> f64 {
        let pages_that_fit = 1.0 + extent.length().0 as f64 / self.think.mean().0 as f64;
        self.rate.over(extent.length()) * self.pages.mean().min(pages_that_fit) * self.size.mean()
    }

    fn check(&self, extent: Extent) -> Result<()> {
        let length = self.think.mean().max(self.spread).scaled(self.pages.mean());
        if self.rate.over(length.min(extent.length())) > MAX_OPEN {
            let message = "more sessions would be open at once than the limit of 10,000,000";
            return Err(Error::of_key("rate", message));
        }
        Ok(())
    }
}
