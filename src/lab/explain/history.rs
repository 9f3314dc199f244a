//! Follows the states that a client meets through the span that is shown.
//!
//! After each change the limiter's state is copied. The copy then tells the level at every instant
//! until the next change, so no algorithm is modelled here.

use std::collections::{BTreeMap, HashSet, VecDeque};
use std::ops::RangeInclusive;

use super::level::{StateCopy, StateLevel};
use super::record::AttemptRecord;
use crate::lab::runner::Runner;
use rlsim_base::error::Result;
use rlsim_base::units::Nanos;
use rlsim_engine::{KeyState, Moment, Notice, Observer, Selection, StateId, View};
use rlsim_model::attempt::{Attempt, Identity};
use rlsim_model::limiter::Probe;
use rlsim_scenario::{Layer, Plan};

/// The least and the most parts into which the span is cut for sampling.
const MIN_SAMPLES: u64 = 100;
const MAX_SAMPLES: u64 = 8000;
/// A state that can have more entries than this is too large to copy after every change.
const MAX_COPIED_ENTRIES: u64 = 100;

/// One row of the chart: one state of one layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Track {
    pub layer: usize,
    pub state: Option<StateId>,
}

/// One state over the span, as one layer sees it.
#[derive(Debug, Default)]
pub struct StateHistory {
    /// The levels in order of time. Neighbours are joined by a line, so two at one time are a jump.
    pub levels: Vec<(Nanos, StateLevel)>,
    /// The times of the attempts that used this state but have no mark in this row.
    pub others: Vec<Nanos>,
    /// The state as it was last changed, and when that was.
    last: Option<(Nanos, StateCopy)>,
    /// How many changes of the state this run has seen.
    changes: u64,
    /// For a large state, the changes to copy: the last one before the span, and the last in each
    /// part of the span that the figure can tell apart. Each is the part and the change's number.
    to_copy: VecDeque<(u64, u64)>,
}

impl StateHistory {
    /// Keeps a copy of `state`. If `own` is given, the copy takes its limit.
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
        if from > until {
            return;
        }
        let at = |time: Nanos| (time, copy.level(*since, time));
        let length = *span.end() - *span.start();
        let (coarse, fine) = (Nanos(length.0 / MIN_SAMPLES), resolution(span));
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

/// Adds `sample`. If several samples already lie within `fine`, it replaces the last one, which
/// bounds their number.
fn push(levels: &mut Vec<(Nanos, StateLevel)>, sample: (Nanos, StateLevel), fine: Nanos) {
    if levels.last_chunk::<6>().is_some_and(|[first, ..]| sample.0 - first.0 < fine) {
        levels.pop();
    }
    levels.push(sample);
}

/// Whether a straight line through three evenly spaced levels shows all that happens between them.
fn is_straight([left, middle, right]: [&StateLevel; 3]) -> bool {
    let is_alike = |it: &StateLevel| {
        (it.is_closed, it.window(), it.capacity) == (left.is_closed, left.window(), left.capacity)
            && (!it.is_count() || it.value == left.value)
    };
    let error = (left.value.midpoint(right.value) - middle.value).abs();
    is_alike(middle) && is_alike(right) && error <= 1e-3 * left.capacity.max(1.0)
}

/// An observer that makes the [`StateHistory`] of some tracks.
struct HistoryRecorder<'a> {
    /// The attempts that have marks of their own.
    explained: HashSet<Identity>,
    span: &'a RangeInclusive<Nanos>,
    /// See the field of the same name in `ExplainedSetup`.
    limits: &'a BTreeMap<usize, StateCopy>,
    histories: BTreeMap<Track, StateHistory>,
    /// Whether this run only chooses the changes of large states that the next run will copy.
    is_choosing: bool,
}

/// Simulates `plan`, twice if a state is large, and returns the history of each of `tracks`.
pub(super) fn follow(
    runner: Runner<'_>,
    plan: &Plan,
    records: &[AttemptRecord],
    limits: &BTreeMap<usize, StateCopy>,
    span: &RangeInclusive<Nanos>,
    tracks: impl Iterator<Item = Track>,
) -> Result<BTreeMap<Track, StateHistory>> {
    let histories = BTreeMap::from_iter(tracks.map(|track| (track, StateHistory::default())));
    let mut rates = histories.keys().filter_map(|track| plan.layers[track.state?.layer].rate());
    let is_choosing = rates.any(|it| it.limiter.max_entries() > MAX_COPIED_ENTRIES);
    let explained = records.iter().map(|record| record.attempt.identity()).collect();
    let mut recorder = HistoryRecorder { explained, span, limits, histories, is_choosing };
    if is_choosing {
        Runner::SILENT.watch(plan, plan.seed, Selection::ALL, &mut recorder)?;
        recorder.is_choosing = false;
        recorder.histories.values_mut().for_each(|history| history.changes = 0);
    }
    runner.watch(plan, plan.seed, Selection::ALL, &mut recorder)?;
    for history in recorder.histories.values_mut() {
        history.sample(*span.end(), span);
        history.last = None;
    }
    Ok(recorder.histories)
}

impl Observer for HistoryRecorder<'_> {
    fn probe(&self) -> Probe {
        Probe { state: true, ..Probe::default() }
    }

    fn observe(&mut self, _: Notice, _: &[Attempt], _: View<'_>) -> Result<()> {
        Ok(())
    }

    fn is_done(&self, now: Nanos) -> bool {
        // A state that is first met after the span is still drawn in it.
        let is_met =
            |(track, it): (&Track, &StateHistory)| track.state.is_none() || it.last.is_some();
        now > *self.span.end() && (self.is_choosing || self.histories.iter().all(is_met))
    }

    fn inspect(
        &mut self,
        moment: Moment,
        id: StateId,
        state: KeyState<'_>,
        attempt: &Attempt,
        view: View<'_>,
    ) {
        let (now, span) = (attempt.time(view.now), self.span);
        for (track, history) in self.histories.iter_mut().filter(|(it, _)| it.state == Some(id)) {
            history.changes += u64::from(matches!(moment, Moment::AfterChange));
            if self.is_choosing {
                if matches!(moment, Moment::AfterChange) && now <= *span.end() {
                    let part = (now + Nanos(1) - *span.start()).0.div_ceil(resolution(span).0);
                    history.to_copy.pop_back_if(|last| last.0 == part);
                    history.to_copy.push_back((part, history.changes));
                }
                continue;
            }
            let own = self.limits.get(&track.layer);
            if history.last.is_none() {
                let (state, since) =
                    initial_state(state, &view.plan.layers[id.layer], *span.start(), now);
                history.keep(state, id, own, since);
            }
            match moment {
                _ if now > *span.end() => {}
                Moment::BeforeDecision if now < *span.start() => {}
                Moment::BeforeDecision => {
                    let is_new =
                        history.others.last().is_none_or(|&it| now - it >= resolution(span));
                    let is_own = usize::from(attempt.layer) == track.layer
                        && self.explained.contains(&attempt.identity());
                    if is_new && !is_own {
                        history.others.push(now);
                    }
                }
                Moment::AfterChange
                    if history.to_copy.front().is_some_and(|it| it.1 > history.changes) => {}
                Moment::AfterChange => {
                    history.to_copy.pop_front();
                    history.sample(now, span);
                    history.keep(state, id, own, now);
                }
            }
        }
    }
}

/// The state of a key before its first attempt, which finds it in `state` at `now`. Returns the
/// state with the earliest time, from `start` on, at which it is valid.
fn initial_state<'s>(
    state: KeyState<'s>,
    layer: &Layer,
    start: Nanos,
    now: Nanos,
) -> (KeyState<'s>, Nanos) {
    // A limiter whose limit has changed cannot tell its state at an earlier time.
    let is_fixed = layer.controller.is_none()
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
