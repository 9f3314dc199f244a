//! Finds the client and the span to explain, where the user has left them open.

use std::collections::VecDeque;
use std::ops::ControlFlow::{Break, Continue};
use std::ops::RangeInclusive;

use super::clock::{RunClock, TimeFlag};
use crate::lab::runner::{Runner, observer};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_engine::{ClientFilter, Notice, Selection, View};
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
        let search = |span| self.find_focus(runner.part(0.25), plans, &span);
        let mut found = around.map_or(Ok(None), |middle| search(middle..=*span.end()))?;
        if found.as_ref().is_none_or(|it| it.interest != Interest::Rejected) {
            found = found.into_iter().chain(search(span.clone())?).min();
        }
        let Some(FocusCandidate { time, client, setup, period, .. }) = found else {
            return Err(self.nothing_in(&span, &plans[0])?);
        };
        if from.or(to).is_some() {
            return Ok((client, span));
        }
        let middle = around.unwrap_or(time);
        let needed = period.map(|it| it.max(least) + (time - middle) + (middle - time));
        let reach = needed.map_or(reach, |it| it.min(reach.max(period.unwrap_or_default())));
        let [before, after] =
            neighbours(runner.part(0.5), &plans[setup], &client, middle - reach, middle)?;
        let is_full = |side: &&Vec<Nanos>| side.len() == MAX_EACH_SIDE;
        let first = Some(&before).filter(is_full).map_or(Nanos::ZERO, |it| it[0]);
        let last = Some(&after).filter(is_full).map_or(Nanos::NEVER, |it| it[MAX_EACH_SIDE - 1]);
        Ok((client, first.max(middle - reach)..=last.min(middle + reach)))
    }

    fn interest(&self, notice: Notice, attempt: &Attempt, plan: &Plan) -> Option<Interest> {
        let (interest, layer) = match notice {
            Notice::Decided { layer, .. } if attempt.decision.is_rejection() => {
                (Interest::Rejected, layer)
            }
            Notice::Delayed(_) => (Interest::Delayed, attempt.layer.into()),
            _ => return matches!(notice, Notice::Started).then_some(Interest::Started),
        };
        self.shows(&plan.layers[layer]).then_some(interest)
    }

    /// The first of the most interesting attempts in `span`, of all setups.
    fn find_focus(
        &self,
        runner: Runner<'_>,
        plans: &[Plan],
        span: &RangeInclusive<Nanos>,
    ) -> Result<Option<FocusCandidate>> {
        let found = runner.map(plans.len(), &|runner, setup| {
            let (plan, mut best) = (&plans[setup], None::<FocusCandidate>);
            let mut filter = self.client.as_deref().map(ClientFilter::new);
            // The longest period among the limits that were given for single keys.
            let mut key_period = Nanos::ZERO;
            // That period may show only in other clients' attempts, or in earlier ones.
            let selection = if plan.layers.iter().any(|it| it.key_limits.limit.is_some()) {
                Selection::ALL
            } else {
                Selection { client: self.client.as_deref(), from: *span.start(), ..Selection::ALL }
            };
            let see = |notice, attempts: &[Attempt], view: View<'_>| {
                if let Notice::Charged { limit: Some(limit), .. } = notice {
                    key_period = key_period.max(limit.period());
                }
                for attempt in attempts {
                    let Some(interest) = self.interest(notice, attempt, plan) else { continue };
                    let time = attempt.time(view.now);
                    if best
                        .as_ref()
                        .is_none_or(|best| (interest, time) < (best.interest, best.time))
                        && span.contains(&time)
                        && filter.as_mut().is_none_or(|filter| filter.matches(attempt, view))
                    {
                        let period = match plan.layers.get(usize::from(attempt.layer)) {
                            _ if interest == Interest::Started => None,
                            Some(layer) if layer.key_limits.limit.is_some() => Some(key_period),
                            layer => layer.and_then(Layer::rate).map(|rate| rate.limit.period()),
                        };
                        let client = view.client_name(attempt.client);
                        best = Some(FocusCandidate { interest, time, client, setup, period });
                    }
                }
                let is_found = best.as_ref().is_some_and(|it| it.interest == Interest::Rejected);
                if is_found || view.now > *span.end() { Break(()) } else { Continue(()) }
            };
            runner.watch(plan, plan.seed, selection, &mut observer(see))?;
            Ok(best)
        })?;
        Ok(found.into_iter().flatten().min())
    }

    /// The error for a `span` without attempts. It says where the nearest attempts are.
    fn nothing_in(&self, span: &RangeInclusive<Nanos>, plan: &Plan) -> Result<Error> {
        let clock = RunClock::of(plan);
        let show = |time: Nanos| clock.show_in_full(time);
        let within = match *span.end() {
            Nanos::NEVER => format!("from {} on", show(*span.start())),
            end => format!("from {} to {}", show(*span.start()), show(end)),
        };
        let Some(client) = &self.client else {
            let (first, last) = (show(Nanos::ZERO), show(plan.layout.end));
            let error = Error::new(format!("there is no request {within}"));
            return Ok(error.help(format!("the traffic lasts from {first} to {last}")));
        };
        let [before, after] = neighbours(Runner::SILENT, plan, client, Nanos::ZERO, *span.start())?;
        let nearest = before.last().into_iter().chain(after.first()).map(|&time| show(time));
        let nearest = Vec::from_iter(nearest).join(", and the next at ");
        if nearest.is_empty() {
            let names = plan.classes.iter().flat_map(|class| {
                (0..class.extent.clients.min(3)).map(|it| class.client_name(it, &plan.symbols))
            });
            let names = Vec::from_iter(names.take(6)).join(", ");
            let error = Error::new(format!("no request comes from a client called `{client}`"));
            return Ok(error.help(format!("the clients have names such as {names}")));
        }
        let error = Error::new(format!("`{client}` makes no request {within}"));
        Ok(error.help(format!("its nearest request is at {nearest}")))
    }
}

/// The times of the attempts of `client` that are nearest to `middle`: those before it, back to
/// `from`, and those from it on.
fn neighbours(
    runner: Runner<'_>,
    plan: &Plan,
    client: &str,
    from: Nanos,
    middle: Nanos,
) -> Result<[Vec<Nanos>; 2]> {
    let selection = Selection { client: Some(client), from, ..Selection::ALL };
    let (mut before, mut after) = (VecDeque::new(), vec![]);
    let see = |notice, attempts: &[Attempt], view: View<'_>| {
        let Notice::Started = notice else { return Continue(()) };
        for time in attempts.iter().map(|it| it.time(view.now)) {
            if time < middle {
                before.push_back(time);
                before.drain(..before.len().saturating_sub(MAX_EACH_SIDE));
            } else if after.len() < MAX_EACH_SIDE {
                after.push(time);
            }
        }
        if after.len() == MAX_EACH_SIDE { Break(()) } else { Continue(()) }
    };
    runner.watch(plan, plan.seed, selection, &mut observer(see))?;
    Ok([before.into(), after])
}
