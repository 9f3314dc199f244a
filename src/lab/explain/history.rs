//! Follows the states that a client meets through the span that is shown.
//!
//! After each change the limiter's state is copied. The copy then tells the level at every instant
//! until the next change, so no algorithm is modelled here.

use std::collections::{BTreeMap, HashSet};
use std::ops::RangeInclusive;

use super::level::{Level, StateCopy};
use super::record::Record;
use rlsim_base::error::Result;
use rlsim_base::units::Nanos;
use rlsim_engine::{Event, KeyState, Moment, Observer, StateId, View};
use rlsim_model::attempt::{Attempt, Identity};
use rlsim_model::limiter::Probe;
use rlsim_scenario::Layer;

/// The span is sampled at least this often, and is never cut into more parts than the second figure.
const MIN_SAMPLES: u64 = 100;
const MAX_SAMPLES: u64 = 8000;

/// The steps that one state of one layer decided, which make a row of the figure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Track {
    /// The layer's index.
    pub layer: usize,
    /// The state, if there is one.
    pub state: Option<StateId>,
}

/// One state over the span, as one layer sees it.
#[derive(Debug, Default)]
pub struct History {
    /// Its levels in order of time. A straight line joins neighbours, and two at one time are a jump.
    pub levels: Vec<(Nanos, Level)>,
    /// When attempts met it that have no mark in the layer's row.
    pub others: Vec<Nanos>,
    /// The state as it was last changed, and when that was.
    last: Option<(Nanos, StateCopy)>,
}

impl History {
    /// Copies `state`, and holds the copy against the limit of `own` if that is given.
    fn keep(&mut self, state: KeyState<'_>, id: StateId, own: Option<&StateCopy>, now: Nanos) {
        let mut copy = StateCopy::of(state, id.slot, now);
        match (&mut copy, own) {
            (StateCopy::Limiter(copy, _), Some(StateCopy::Limiter(own, _))) => {
                copy.copy_limit(&**own)
            }
            (StateCopy::Constant(copy), Some(StateCopy::Constant(own))) => {
                copy.capacity = own.capacity
            }
            _ => {}
        }
        self.last = Some((now, copy));
    }

    /// Adds the levels from the last change, or the start of `span`, up to `until`.
    fn sample(&mut self, until: Nanos, span: &RangeInclusive<Nanos>) {
        let Self { levels, last: Some((since, copy)), .. } = self else { return };
        let (from, until) = (*span.start().max(since), until.min(*span.end()));
        let at = |time: Nanos| (time, copy.level(*since, time));
        let length = *span.end() - *span.start();
        let (coarse, fine) = (Nanos(length.0 / MIN_SAMPLES), resolution(span));
        if from > until {
            return;
        }
        let (mut left, mut pending) = (at(from), vec![at(until)]);
        push(levels, left.clone(), fine);
        while let Some(right) = pending.last() {
            let gap = right.0 - left.0;
            let middle = (gap > fine).then(|| at(left.0 + Nanos(gap.0 / 2)));
            match middle.filter(|it| gap > coarse || !is_straight([&left.1, &it.1, &right.1])) {
                Some(middle) => pending.push(middle),
                None => {
                    left = pending.pop().expect("it was just read");
                    push(levels, left.clone(), fine);
                }
            }
        }
    }
}

/// The least time that the figure of `span` has to tell apart.
fn resolution(span: &RangeInclusive<Nanos>) -> Nanos {
    Nanos(((*span.end() - *span.start()).0 / MAX_SAMPLES).max(1))
}

/// Adds `sample`. It replaces the last if several lie within `fine`, which bounds their number.
fn push(levels: &mut Vec<(Nanos, Level)>, sample: (Nanos, Level), fine: Nanos) {
    if levels.last_chunk::<6>().is_some_and(|[first, ..]| sample.0 - first.0 < fine) {
        levels.pop();
    }
    levels.push(sample);
}

/// Whether a straight line through three evenly spaced levels shows all that happens between them.
fn is_straight([left, middle, right]: [&Level; 3]) -> bool {
    let is_alike = |it: &Level| {
        (it.is_closed, it.window(), it.capacity) == (left.is_closed, left.window(), left.capacity)
            && (!it.is_count() || it.value == left.value)
    };
    let error = (left.value.midpoint(right.value) - middle.value).abs();
    is_alike(middle) && is_alike(right) && error <= 1e-3 * left.capacity.max(1.0)
}

/// An observer that makes the [`History`] of some tracks.
pub(super) struct Historian<'a> {
    /// The attempts that have marks of their own.
    explained: HashSet<Identity>,
    span: RangeInclusive<Nanos>,
    /// By layer, a state that has its own limit, for the layers that share their states.
    limits: &'a BTreeMap<usize, StateCopy>,
    histories: BTreeMap<Track, History>,
}

impl<'a> Historian<'a> {
    pub fn new(
        records: &[Record],
        span: RangeInclusive<Nanos>,
        limits: &'a BTreeMap<usize, StateCopy>,
        tracks: impl Iterator<Item = Track>,
    ) -> Self {
        let histories = tracks.map(|track| (track, History::default())).collect();
        Self {
            explained: records.iter().map(|record| record.attempt.identity()).collect(),
            span,
            limits,
            histories,
        }
    }

    pub fn finish(mut self) -> BTreeMap<Track, History> {
        for history in self.histories.values_mut() {
            history.sample(*self.span.end(), &self.span);
            history.last = None;
        }
        self.histories
    }
}

impl Observer for Historian<'_> {
    fn probe(&self) -> Probe {
        Probe { state: true, ..Probe::default() }
    }

    fn observe(&mut self, _: Event, _: &[Attempt], _: View<'_>) -> Result<()> {
        Ok(())
    }

    fn inspect(
        &mut self,
        moment: Moment,
        id: StateId,
        state: KeyState<'_>,
        attempt: &Attempt,
        view: View<'_>,
    ) {
        let (now, span) = (attempt.time(view.now), &self.span);
        for (track, history) in self.histories.iter_mut().filter(|(it, _)| it.state == Some(id)) {
            let own = self.limits.get(&track.layer);
            if history.last.is_none() {
                let (state, since) = unseen(state, &view.plan.layers[id.layer], *span.start(), now);
                history.keep(state, id, own, since);
            }
            match (moment, state) {
                _ if now > *span.end() => {}
                (Moment::BeforeDecision, _) => {
                    let is_new =
                        history.others.last().is_none_or(|&it| now - it >= resolution(span));
                    let is_own = usize::from(attempt.layer) == track.layer
                        && self.explained.contains(&attempt.identity());
                    history
                        .others
                        .extend(Some(now).filter(|_| is_new && !is_own && span.contains(&now)));
                }
                // A long state that is forgotten before the span starts is not worth copying.
                (_, KeyState::Limiter { limiter, clock })
                    if limiter.max_entries() > 0
                        && limiter.expires(id.slot) + now - clock < *span.start() => {}
                (Moment::AfterChange, _) => {
                    history.sample(now, span);
                    history.keep(state, id, own, now);
                }
            }
        }
    }
}

/// A key is new until its first attempt, which finds it in `state` at `now`. Returns that state as
/// of the earliest time from `start` on for which it can be asked, and that time.
fn unseen<'s>(
    state: KeyState<'s>,
    layer: &Layer,
    start: Nanos,
    now: Nanos,
) -> (KeyState<'s>, Nanos) {
    // A limiter whose limit has moved knows nothing of the time before.
    let is_fixed = layer.adapter.is_none()
        && layer.rate().is_some_and(|rate| !rate.split && rate.sync.is_none());
    match state {
        KeyState::Limiter { limiter, clock } if is_fixed => {
            let since = start.max(now - clock).min(now);
            (KeyState::Limiter { limiter, clock: clock + since - now }, since)
        }
        KeyState::Limiter { .. } => (state, now),
        KeyState::InFlight { .. } => (state, Nanos::ZERO),
    }
}
