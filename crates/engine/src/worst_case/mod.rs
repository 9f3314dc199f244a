//! The most that one client can get through a limiter in a span, found by playing against it.
//!
//! The search knows no algorithm. It probes the limiter for the instants at which allowance comes
//! back, floods it from just before them at several rates, and keeps the best run. So the figure
//! is always one that the limiter really gave, and the run is its witness. The tests hold it equal
//! to exhaustive search on small limits. On large ones, a limiter that loses a fraction at each
//! visit (nginx, `refill = "whole"`) may yield slightly more to a rate that is not tried.
//!
//! Every request costs the same, which is 1 unless the layer sets it.
//! A leaky queue, nginx and Guava pass one request of any cost, so with a
//! free choice of cost they would have no worst case.

mod flood;

use std::iter::repeat_n;

pub use flood::{CLIENT_NAME, KEY, MAX_REQUESTS, steady_throughput};
use flood::{Flood, Pacing, Strategy};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Cost, Nanos, Rate, thousands};
use rlsim_model::limiter::KeyedLimiter;

/// The best run that the search found.
#[derive(Debug)]
pub struct WorstCase {
    /// The cost that left the limiters in `[from, from + span)`.
    pub peak: u64,
    /// The start of that span.
    pub from: Nanos,
    limiter: Box<dyn KeyedLimiter>,
    strategy: Strategy,
    span: Nanos,
    replicas: u32,
}

impl WorstCase {
    /// The time and cost of each request, in order. Replayed through the
    /// replicas in turn, they give [`WorstCase::peak`] in their fullest span.
    pub fn witness(&self) -> impl Iterator<Item = (Nanos, Cost)> {
        let (cost, replicas) = (self.strategy.cost, self.replicas as usize);
        self.sent().into_iter().flat_map(move |at| repeat_n((at, cost), replicas))
    }

    /// The times of the requests to each instance. The run is repeated, since storing it could take
    /// much memory.
    pub fn sent(&self) -> Vec<Nanos> {
        let mut sent = Vec::new();
        Flood::run(&*self.limiter, self.strategy, self.span, |at| sent.push(at));
        sent.truncate(sent.partition_point(|&at| at < self.from + self.span));
        sent
    }
}

/// Searches for the most cost that one client can get through `replicas` independent instances
/// of `limiter` in a half-open `span`, counted as it leaves. `limiter` was built with `limit`
/// and has seen no key. A search that needs over `MAX_REQUESTS` is refused.
pub fn search(
    limiter: &dyn KeyedLimiter,
    limit: Rate,
    span: Nanos,
    replicas: u32,
) -> Result<WorstCase> {
    search_at_cost(limiter, limit, Cost::ONE, span, replicas)
}

/// Like [`search`], for requests that are each charged `cost`.
pub fn search_at_cost(
    limiter: &dyn KeyedLimiter,
    limit: Rate,
    cost: Cost,
    span: Nanos,
    replicas: u32,
) -> Result<WorstCase> {
    if span == Nanos::ZERO || replicas == 0 {
        return Err(Error::new("a worst case needs a span above zero and at least one replica"));
    }
    let too_many = || {
        let most = thousands(MAX_REQUESTS);
        Error::new(format!(
            "the worst case of {limit} in {span} takes more than the limit of {most} requests"
        ))
        .help("ask for a shorter span, or scale the limit and the burst down together")
    };
    if limit.over(span) / cost.count() as f64 > MAX_REQUESTS as f64 {
        return Err(too_many());
    }
    let play = |strategy| Flood::run(limiter, strategy, span, drop).ok_or_else(too_many);

    let (plain, mut others) = first_strategies(limiter, limit, cost);
    if rejection_shortens_wait(limiter, cost) {
        let starts = [&others[..], &[plain]].concat();
        others.extend(starts.iter().map(|&it| Strategy { pacing: Pacing::AfterRejection, ..it }));
    }
    others.push(Strategy { pacing: Pacing::WhenFull, ..plain });
    // If a key's expiry is rounded, the key is forgotten soonest after a flood just before the
    // rounding steps up.
    let drained = |now| charged(limiter, now, Cost(u32::MAX)).expires(KEY);
    let start = last_of_its_window(plain.start, limit.period(), drained);
    let before_step = Strategy { start, pacing: Pacing::WhenFull, ..plain };
    others.extend((start > plain.start).then_some(before_step));
    // This is the shortest time in which the limit gives a whole number of requests. A limiter that
    // drops fractions drops none between requests that are this far apart.
    let (count, interval) = limit.lowest_terms();
    let pacing = Pacing::Every(Nanos::saturating(interval));
    others.extend((count > 1).then_some(Strategy { pacing, ..plain }));
    others.extend(limiter.delays().then_some(Strategy { pacing: Pacing::Undelayed, ..plain }));

    let (mut best, mut best_strategy) = (play(plain)?, plain);
    // If a key that was idle gets no more than the rate, a busy key may get more, as with a
    // warm-up.
    if best.peak as f64 <= limit.over(span).ceil() {
        others.push(Strategy { warms_up: true, ..plain });
    }
    for strategy in others {
        let flood = play(strategy)?;
        if flood.peak > best.peak {
            (best, best_strategy) = (flood, strategy);
        }
    }
    // Instances share nothing, so the best run against one is the best against each.
    let (peak, limiter) = (best.peak * u64::from(replicas), limiter.boxed_clone());
    Ok(WorstCase { peak, from: best.from, limiter, strategy: best_strategy, span, replicas })
}

/// The plain strategy, and those that send an early request to set the phase of the key's window.
fn first_strategies(
    limiter: &dyn KeyedLimiter,
    limit: Rate,
    cost: Cost,
) -> (Strategy, Vec<Strategy>) {
    let eager = |primer, start| Strategy {
        primer,
        renewal: None,
        start,
        pacing: Pacing::Eager,
        warms_up: false,
        cost,
    };
    // By this time, even a bucket that starts empty is full.
    let idle = forgotten(limiter, Nanos::ZERO).min(Nanos::LONGEST);

    // If a key's time starts at its first request, the key is created early and flooded once its
    // quota is full.
    let mut known = limiter.boxed_clone();
    known.decide(KEY, Nanos::ZERO, Cost::ONE);
    let mut whole = known.quota(KEY, Nanos::ZERO).reset;
    let has_own_time = whole < idle;
    if limiter.delays() {
        // The quota counts as full once its last request may wait, which is up to one request
        // before the bucket is full.
        whole += limit.period().scaled(limit.count().recip().max(1.0));
    }
    let start = last_of_its_window(whole, limit.period(), |now| restored(&*known, now));
    let made_early = eager(Some(Nanos::ZERO), start);
    if keeps_keys(limiter) {
        // Some buckets keep gaining allowance while they are idle, even after they report being
        // full.
        let periods = 1 + (limiter.max_cost().min(MAX_REQUESTS) as f64 / limit.count()) as u64;
        let idle = eager(Some(Nanos::ZERO), (start + limit.period() * periods).min(Nanos::LONGEST));
        return (made_early, vec![idle]);
    }

    let start = last_of_its_window(idle, limit.period(), |now| forgotten(limiter, now));
    // One early request opens a window of the client's choosing.
    let primed = eager(Some(idle), (forgotten(limiter, idle) - Nanos(1)).max(idle));
    // A second request keeps the key and its phase alive past a refill, so that the key is full
    // when the next refill is due.
    let (renewal, mut probe) = ((primed.start - Nanos(1)).max(idle), charged(limiter, idle, cost));
    probe.decide(KEY, renewal, cost);
    let last = (probe.expires(KEY) - Nanos(1)).clamp(renewal, renewal + Nanos::LONGEST);
    let renewed = Strategy { renewal: Some(renewal), start: last, ..primed };
    let others = [primed, renewed].into_iter().chain(has_own_time.then_some(made_early));
    (eager(None, start), others.collect())
}

/// Whether a key that has used up its quota is reset sooner after a rejection.
fn rejection_shortens_wait(limiter: &dyn KeyedLimiter, cost: Cost) -> bool {
    let allowance = limiter.quota(KEY, Nanos::ZERO).remaining.min(u32::MAX.into());
    let mut probe = charged(limiter, Nanos::ZERO, Cost(allowance as u32));
    let expiry = probe.expires(KEY);
    probe.decide(KEY, Nanos::ZERO, cost);
    probe.expires(KEY) < expiry
}

/// Whether a key never becomes like a new one, as when it keeps the phase of its first request.
pub fn keeps_keys(limiter: &dyn KeyedLimiter) -> bool {
    forgotten(limiter, Nanos::ZERO) == Nanos::NEVER && restored(limiter, Nanos::ZERO) < Nanos::NEVER
}

/// A copy of `limiter` that has been charged `cost` at `now`.
fn charged(limiter: &dyn KeyedLimiter, now: Nanos, cost: Cost) -> Box<dyn KeyedLimiter> {
    let mut copy = limiter.boxed_clone();
    copy.commit(KEY, now, cost);
    copy
}

/// The time at which the limiter forgets a single request that came at `now`.
fn forgotten(limiter: &dyn KeyedLimiter, now: Nanos) -> Nanos {
    charged(limiter, now, Cost::ONE).expires(KEY)
}

/// The time at which the quota is full again after a single request at `now`.
fn restored(limiter: &dyn KeyedLimiter, now: Nanos) -> Nanos {
    now + charged(limiter, now, Cost::ONE).quota(KEY, now).reset
}

/// The last instant, within `period` of `now`, for which `ends` gives the same time as for `now`.
fn last_of_its_window(now: Nanos, period: Nanos, ends: impl Fn(Nanos) -> Nanos) -> Nanos {
    let expiry = ends(now);
    let (mut alike, mut unlike) = (now, now + period);
    while expiry < Nanos::NEVER && unlike - alike > Nanos(1) {
        let middle = Nanos(alike.0.midpoint(unlike.0));
        if ends(middle) == expiry { alike = middle } else { unlike = middle }
    }
    alike
}
