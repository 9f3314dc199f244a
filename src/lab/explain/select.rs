//! Finds the client and the span to explain, where the user has left them open.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use super::clock::{RunClock, TimeFlag};
use crate::lab::runner::Runner;
use rlsim_base::dense::Dense;
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_engine::{Event, Observer, View};
use rlsim_model::attempt::Attempt;
use rlsim_scenario::{Layer, Plan};

/// The span reaches one period of the limit to each side of the chosen instant. In a log it reaches
/// at least this far, since users know a log's times only roughly.
const MIN_LOG_REACH: Nanos = Nanos::seconds(5);
/// The span ends sooner on a side that has this many of the client's attempts.
const MAX_EACH_SIDE: usize = 100;

/// What the user wants explained. Whatever is left open is found from the first rejection.
#[derive(Clone, Debug, Default)]
pub struct Question {
    pub client: Option<String>,
    pub from: Option<TimeFlag>,
    pub to: Option<TimeFlag>,
    /// The instant in the middle, if there is no first or last.
    pub around: Option<TimeFlag>,
    /// The layers to draw. With none, all are.
    pub layers: Vec<String>,
}

/// Recognises the attempts of one client, and looks up each client's name only once.
pub(super) struct ClientFilter<'a> {
    name: &'a str,
    address: Option<IpAddr>,
    known: Dense<Option<bool>>,
}

impl<'a> ClientFilter<'a> {
    pub fn new(name: &'a str) -> Self {
        Self { name, address: name.parse().ok(), known: Dense::default() }
    }

    pub fn matches(&mut self, attempt: &Attempt, view: View<'_>) -> bool {
        *self.known.at(attempt.client).get_or_insert_with(|| {
            let name = view.client_name(attempt.client);
            name == self.name || self.address.is_some_and(|it| name.parse() == Ok(it))
        })
    }
}

/// How well an attempt shows a limit at work. The best comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Interest {
    Rejected,
    Delayed,
    Started,
}

/// An attempt that the explanation could centre on. The best one sorts first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct FocusCandidate {
    interest: Interest,
    time: Nanos,
    client: String,
    setup: usize,
    /// The period of the rate limit that rejected or delayed the attempt.
    period: Option<Nanos>,
}

/// An observer that finds the first of the most interesting attempts in a span.
struct FocusFinder<'a> {
    client: Option<ClientFilter<'a>>,
    question: &'a Question,
    /// The longest period among the limits that were given for single keys.
    key_period: Nanos,
    span: &'a RangeInclusive<Nanos>,
    setup: usize,
    best: Option<FocusCandidate>,
}

impl Observer for FocusFinder<'_> {
    fn observe(&mut self, event: Event, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        let is_wanted = |layer: usize| self.question.shows(&view.plan.layers[layer]);
        if let Event::Charged { limit: Some(limit), .. } = event {
            self.key_period = self.key_period.max(limit.period());
        }
        for attempt in attempts {
            let interest = match event {
                Event::Decided { layer, .. }
                    if attempt.decision.is_rejection() && is_wanted(layer) =>
                {
                    Interest::Rejected
                }
                Event::Delayed(_) if is_wanted(attempt.layer.into()) => Interest::Delayed,
                Event::Started => Interest::Started,
                _ => continue,
            };
            let time = attempt.time(view.now);
            if self.best.as_ref().is_none_or(|best| (interest, time) < (best.interest, best.time))
                && self.span.contains(&time)
                && self.client.as_mut().is_none_or(|client| client.matches(attempt, view))
            {
                let layer = view.plan.layers.get(usize::from(attempt.layer));
                let period = layer.filter(|_| interest != Interest::Started).and_then(|layer| {
                    match layer.key_limits.limit {
                        Some(_) => Some(self.key_period),
                        None => Some(layer.rate()?.limit.period()),
                    }
                });
                let client = view.client_name(attempt.client);
                self.best =
                    Some(FocusCandidate { interest, time, client, setup: self.setup, period });
            }
        }
        Ok(())
    }
}

/// An observer that keeps the times of a client's attempts on each side of an instant.
struct Neighbours<'a> {
    client: ClientFilter<'a>,
    middle: Nanos,
    before: VecDeque<Nanos>,
    after: Vec<Nanos>,
}

impl Observer for Neighbours<'_> {
    fn observe(&mut self, event: Event, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        let started = attempts.iter().take_while(|_| matches!(event, Event::Started));
        for time in started.filter(|it| self.client.matches(it, view)).map(|it| it.time(view.now)) {
            if time < self.middle {
                self.before.push_back(time);
                self.before.drain(..self.before.len().saturating_sub(MAX_EACH_SIDE));
            } else if self.after.len() < MAX_EACH_SIDE {
                self.after.push(time);
            }
        }
        Ok(())
    }
}

impl Question {
    pub(super) fn shows(&self, layer: &Layer) -> bool {
        self.layers.is_empty()
            || self.layers.iter().any(|it| *it == layer.name || it == layer.written().name)
    }

    /// The client, and the span in which the attempts to explain start.
    pub(super) fn select(
        &self,
        runner: Runner<'_>,
        plans: &[Plan],
    ) -> Result<(String, RangeInclusive<Nanos>)> {
        let clock = RunClock::of(&plans[0]);
        let least = if clock.is_dated() { MIN_LOG_REACH } else { Nanos::SECOND };
        let periods = plans.iter().flat_map(|plan| &plan.layers).filter_map(Layer::rate);
        let reach = periods.map(|rate| rate.limit.period()).fold(least, Nanos::max);
        let instant =
            |flag: Option<TimeFlag>, slack| flag.map(|it| clock.instant(it, slack)).transpose();
        let (from, to) = (instant(self.from, Nanos::NEVER)?, instant(self.to, Nanos::ZERO)?);
        let around = instant(self.around, reach)?;
        let near = |middle: Nanos| middle - reach..=middle + reach;
        let span = around.map_or(from.unwrap_or_default()..=to.unwrap_or(Nanos::NEVER), near);
        if span.is_empty() {
            return Err(Error::new("--to is before --from"));
        }
        // Around an instant, the first rejection from then on matters more than an earlier one.
        let later = around.map(|middle| middle..=*span.end());
        let mut found = None;
        for span in later.iter().chain([&span]) {
            if found.as_ref().is_none_or(|it: &FocusCandidate| it.interest != Interest::Rejected) {
                found =
                    found.into_iter().chain(self.find_focus(runner.part(0.25), plans, span)?).min();
            }
        }
        let Some(FocusCandidate { time, client, setup, period, .. }) = found else {
            return Err(self.nothing_in(&span, runner, &plans[0]));
        };
        if from.or(to).is_some() {
            return Ok((client, span));
        }
        let middle = around.unwrap_or(time);
        let (before, after) = neighbours(runner.part(0.5), &plans[setup], &client, middle)?;
        let needed = period.map(|it| it.max(least) + (time - middle) + (middle - time));
        let reach = needed.map_or(reach, |it| it.min(reach.max(period.unwrap_or_default())));
        let is_full = |side: &&Vec<Nanos>| side.len() == MAX_EACH_SIDE;
        let first = Some(&before).filter(is_full).map_or(Nanos::ZERO, |it| it[0]);
        let last = Some(&after).filter(is_full).map_or(Nanos::NEVER, |it| it[MAX_EACH_SIDE - 1]);
        Ok((client, first.max(middle - reach)..=last.min(middle + reach)))
    }

    /// The best attempt in `span` of all setups.
    fn find_focus(
        &self,
        runner: Runner<'_>,
        plans: &[Plan],
        span: &RangeInclusive<Nanos>,
    ) -> Result<Option<FocusCandidate>> {
        let found = runner.map(plans.len(), &|runner, setup| {
            let plan = &plans[setup];
            let client = self.client.as_deref().map(ClientFilter::new);
            let mut finder = FocusFinder {
                client,
                question: self,
                key_period: Nanos::ZERO,
                span,
                setup,
                best: None,
            };
            runner.simulate(plan, plan.seed, Some(&mut finder))?;
            Ok(finder.best)
        })?;
        Ok(found.into_iter().flatten().min())
    }

    /// The error for a `span` without attempts. It says where the nearest attempts are.
    fn nothing_in(&self, span: &RangeInclusive<Nanos>, runner: Runner<'_>, plan: &Plan) -> Error {
        let clock = RunClock::of(plan);
        let show = |time: Nanos| clock.show_in_full(time);
        let within = match *span.end() {
            Nanos::NEVER => format!("from {} on", show(*span.start())),
            end => format!("from {} to {}", show(*span.start()), show(end)),
        };
        let Some(client) = &self.client else {
            let (first, last) = (show(Nanos::ZERO), show(plan.layout.end));
            return Error::new(format!("there is no request {within}"))
                .help(format!("the traffic lasts from {first} to {last}"));
        };
        let (before, after) = match neighbours(runner.part(0.0), plan, client, *span.start()) {
            Ok(sides) => sides,
            Err(error) => return error,
        };
        let nearest =
            Vec::from_iter(before.last().into_iter().chain(after.first()).map(|&it| show(it)));
        if nearest.is_empty() {
            let names = plan.classes.iter().flat_map(|class| {
                (0..class.extent.clients.min(3)).map(|it| class.client_name(it, &plan.symbols))
            });
            let names = Vec::from_iter(names.take(6)).join(", ");
            return Error::new(format!("no request comes from a client called `{client}`"))
                .help(format!("the clients have names such as {names}"));
        }
        Error::new(format!("`{client}` makes no request {within}"))
            .help(format!("its nearest request is at {}", nearest.join(", and the next at ")))
    }
}

/// The times of the attempts of `client` that are nearest to `middle`: before it, and from it on.
fn neighbours(
    runner: Runner<'_>,
    plan: &Plan,
    client: &str,
    middle: Nanos,
) -> Result<(Vec<Nanos>, Vec<Nanos>)> {
    let (client, before, after) = (ClientFilter::new(client), VecDeque::new(), Vec::new());
    let mut observer = Neighbours { client, middle, before, after };
    runner.simulate(plan, plan.seed, Some(&mut observer))?;
    Ok((observer.before.into(), observer.after))
}
