//! One run of the search: a client that sends all that a limiter allows.

use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::limiter::{KeyedLimiter, Slot, Verdict};

/// The most requests that the search sends to one instance in one run.
pub const MAX_REQUESTS: u64 = 20_000_000;

pub const KEY: Slot = 0;

/// The client's name. Some limiters' decisions depend on the name.
pub const CLIENT_NAME: &str = "rlsim-witness";

/// When the client sends its next request.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pacing {
    /// As soon as it is allowed, even with a delay.
    Eager,
    /// As soon as it is allowed without a delay.
    Undelayed,
    /// Once the quota is full again. This loses least to a limiter that rounds at each request, and
    /// gains most from one that forgets a key after a pause.
    WhenFull,
    Every(Nanos),
    /// As soon as it is allowed after one rejected request. Some limiters answer a rejection with a
    /// block that is shorter than the window.
    AfterRejection,
}

/// How the client times its requests.
#[derive(Clone, Copy, Debug)]
pub struct Strategy {
    /// When the client sends a single request before the flood.
    pub primer: Option<Nanos>,
    /// When it sends a second request, which keeps its key from being forgotten.
    pub renewal: Option<Nanos>,
    pub start: Nanos,
    pub pacing: Pacing,
    /// Whether the flood lasts until the limiter's state has settled, and for one span after that.
    pub warms_up: bool,
    pub cost: Cost,
}

/// The span of a run in which the most cost left the limiter.
#[derive(Clone, Copy, Debug)]
pub struct Flood {
    /// The cost that left in the span.
    pub peak: u64,
    /// The start of the span.
    pub from: Nanos,
}

impl Flood {
    /// Runs `strategy` against a copy of `limiter`, and calls `sent` for each request. Returns
    /// `None` if that takes more than [`MAX_REQUESTS`].
    pub fn run(
        limiter: &dyn KeyedLimiter,
        strategy: Strategy,
        span: Nanos,
        sent: impl FnMut(Nanos),
    ) -> Option<Self> {
        let limiter = limiter.boxed_clone();
        let mut client =
            Sender { limiter, strategy, sent, last_sent: strategy.start, left: Vec::new() };
        strategy.primer.into_iter().chain(strategy.renewal).for_each(|now| client.send(now));
        let start = if strategy.warms_up { client.warm_up()? } else { strategy.start };
        // A flood starts just before an edge, and its fullest span may start at that edge.
        client.flood(start, start + span, u64::MAX)?;

        client.left.sort_unstable();
        let (peak, from) = fullest(&client.left, span);
        Some(Self { peak: peak * strategy.cost.count(), from })
    }
}

struct Sender<F> {
    limiter: Box<dyn KeyedLimiter>,
    strategy: Strategy,
    sent: F,
    last_sent: Nanos,
    /// When each request left the limiter.
    left: Vec<Nanos>,
}

impl<F: FnMut(Nanos)> Sender<F> {
    fn send(&mut self, now: Nanos) {
        (self.sent)(now);
        if let Verdict::Allow(delay) = self.limiter.decide(KEY, now, self.strategy.cost) {
            self.last_sent = now;
            self.left.push(now + delay);
        }
    }

    /// From `now` on, sends every request that can leave by `last`, until `count` have left in all.
    fn flood(&mut self, mut now: Nanos, last: Nanos, count: u64) -> Option<()> {
        let last = last.min(Nanos::NEVER - Nanos(1));
        while now <= last && (self.left.len() as u64) < count {
            let wait = match self.limiter.check(KEY, now, self.strategy.cost) {
                Verdict::Allow(delay)
                    if delay > Nanos::ZERO && self.strategy.pacing == Pacing::Undelayed =>
                {
                    // The flood starts 1 ns before a window's edge. It tries again on the edge, so
                    // that later waits are counted from there.
                    if now == self.strategy.start { Nanos(1) } else { delay }
                }
                Verdict::Allow(delay) if now + delay > last => break,
                Verdict::Allow(_) if self.left.len() as u64 == MAX_REQUESTS => return None,
                Verdict::Allow(_) => {
                    self.send(now);
                    continue;
                }
                Verdict::Reject => self.pause(now, last - Nanos(1) - now),
            };
            now += wait.max(Nanos(1));
        }
        Some(())
    }

    /// How long to wait after a rejection. Even a slow client sends again at the span's last
    /// instant, which is `left` away.
    fn pause(&mut self, now: Nanos, left: Nanos) -> Nanos {
        if self.strategy.pacing == Pacing::AfterRejection {
            self.send(now);
        }
        match self.strategy.pacing {
            Pacing::WhenFull => {
                let reset = self.limiter.quota(KEY, now).reset;
                self.free_retry(now, reset).unwrap_or(reset).min(left)
            }
            Pacing::Every(interval) => interval.min(left),
            Pacing::Eager | Pacing::Undelayed | Pacing::AfterRejection => self
                .limiter
                .retry_after(KEY, now, self.strategy.cost)
                .map_or(Nanos::NEVER, |retry| retry.exact),
        }
    }

    /// The wait for a request that passes before the quota is full again in `reset`, and that does
    /// not delay the reset.
    fn free_retry(&self, now: Nanos, reset: Nanos) -> Option<Nanos> {
        let wait = self.limiter.retry_after(KEY, now, self.strategy.cost)?.exact;
        let is_free = || {
            let mut probe = self.limiter.fork(KEY);
            probe.decide(KEY, now + wait, self.strategy.cost);
            wait + probe.quota(KEY, now + wait).reset <= reset
        };
        (wait < reset && is_free()).then_some(wait)
    }

    /// Floods for as long as that puts off the key's expiry, and returns the time at which it
    /// stopped.
    fn warm_up(&mut self) -> Option<Nanos> {
        let (mut now, mut rest, mut count) = (self.strategy.start, Nanos::ZERO, 2);
        loop {
            self.flood(now, Nanos::NEVER, count)?;
            now = self.last_sent;
            let left = self.left.last().map_or(now, |&at| at);
            let needed = self.limiter.expires(KEY) - left;
            if needed <= rest {
                return Some(left);
            }
            (rest, count) = (needed, count + count / 2);
        }
    }
}

/// Sends evenly to a copy of `limiter` at `rate`, whose count must be whole, for twice `span`.
/// Returns how many requests leave in the second half.
pub fn steady_throughput(limiter: &dyn KeyedLimiter, cost: Cost, rate: Rate, span: Nanos) -> usize {
    let mut limiter = limiter.boxed_clone();
    let arrival = |n| Nanos::saturating(n * u128::from(rate.period().0) / u128::from(rate.floor()));
    let leaves_in_span = |&now: &Nanos| match limiter.decide(KEY, now, cost) {
        Verdict::Allow(delay) => (span..span * 2).contains(&(now + delay)),
        Verdict::Reject => false,
    };
    (0..).map(arrival).take_while(|&now| now < span * 2).filter(leaves_in_span).count()
}

/// The most of the sorted `times` that lie in one `span`, and the start of the first such span.
fn fullest(times: &[Nanos], span: Nanos) -> (u64, Nanos) {
    let (mut best, mut first) = ((0, Nanos::ZERO), 0);
    for (index, &time) in times.iter().enumerate() {
        while time - times[first] >= span {
            first += 1;
        }
        let count = (index - first + 1) as u64;
        if count > best.0 {
            best = (count, times[first]);
        }
    }
    best
}
