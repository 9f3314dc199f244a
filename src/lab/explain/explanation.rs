//! Runs the setups, and collects the data for the chart and the table.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use itertools::Itertools;

use super::clock::RunClock;
use super::history::{self, StateHistory, Track};
use super::level::StateCopy;
use super::record::{AttemptRecord, AttemptRecorder, LayerStep};
use super::select::Question;
use crate::lab::runner::Runner;
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_chart::Trace;
use rlsim_engine::Selection;
use rlsim_model::decision::Decision;
use rlsim_scenario::{Plan, Rule};

pub(super) const MAX_TRACKS: usize = Trace::MAX_ROWS;

/// One client's attempts in one setup.
#[derive(Debug)]
pub struct ExplainedSetup<'a> {
    pub plan: &'a Plan,
    /// The attempts, in the order made.
    pub records: Vec<AttemptRecord>,
    /// The rows of the figure, in the order of the layers.
    pub tracks: Vec<Track>,
    /// The history of each track that has a state and is drawn.
    pub histories: BTreeMap<Track, StateHistory>,
    /// For each layer in a shared zone, a copy of a state that carries this layer's own limit.
    limits: BTreeMap<usize, StateCopy>,
}

impl ExplainedSetup<'_> {
    pub fn steps(&self, track: Track) -> impl Iterator<Item = &LayerStep> {
        let steps = self.records.iter().flat_map(|record| &record.steps);
        steps.filter(move |step| Track { layer: step.layer, state: step.state } == track)
    }
}

/// One client's attempts in every setup.
#[derive(Debug)]
pub struct Explanation<'a> {
    pub client: String,
    pub span: RangeInclusive<Nanos>,
    pub setups: Vec<ExplainedSetup<'a>>,
    pub(super) clock: RunClock,
    /// The instant that was asked about, or zero.
    pub(super) around: Nanos,
}

impl<'a> Explanation<'a> {
    /// Answers `question` for each of `plans`, of which there is at least one.
    pub fn run(runner: Runner<'_>, plans: &'a [Plan], question: &Question) -> Result<Self> {
        let layers = plans.iter().flat_map(|plan| &plan.layers);
        let names = Vec::from_iter(layers.flat_map(|it| [it.written().name, &it.name]).unique());
        if let Some(name) = question.layers.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::new(format!("there is no layer `{name}`")).suggest(name, names));
        }
        let runner = runner.part(1.0 / 3.0);
        let (client, asked) = question.select(runner, plans)?;
        let selection =
            Selection { client: Some(&client), from: *asked.start(), arrived_by: *asked.end() };
        let mut setups = runner.map(plans.len(), &|runner, at| {
            let (plan, mut recorder) = (&plans[at], AttemptRecorder::new(&asked));
            runner.watch(plan, plan.seed, selection, &mut recorder)?;
            let (records, limits) = recorder.finish();
            let tracks = tracks(plan, &records, question);
            Ok(ExplainedSetup { plan, records, tracks, histories: BTreeMap::new(), limits })
        })?;
        let fitted = fitted_span(&setups);
        let start = if question.from.is_some() { asked.start() } else { fitted.start() };
        let end = if question.to.is_some() { asked.end() } else { fitted.end() };
        let span = *start..=(*end).max(*start + Nanos(1));
        let histories = runner.map(setups.len(), &|runner, at| {
            let setup = &setups[at];
            // If there are too many tracks, those that delayed or rejected something are kept.
            let is_calm =
                |&track: &Track| setup.steps(track).all(|it| it.decision == Decision::ALLOW);
            let (calm, busy): (Vec<_>, Vec<_>) = setup.tracks.iter().copied().partition(is_calm);
            let tracks = busy.into_iter().chain(calm).take(MAX_TRACKS);
            history::follow(runner, setup.plan, &setup.records, &setup.limits, &span, tracks)
        })?;
        setups.iter_mut().zip(histories).for_each(|(setup, it)| setup.histories = it);
        let clock = RunClock::of(&plans[0]);
        let around =
            question.around.map_or(Ok(Nanos::ZERO), |it| clock.instant(it, Nanos::NEVER))?;
        Ok(Self { client, span, setups, clock, around })
    }

    /// The key of `step`, unless it only repeats the client's name.
    pub(super) fn shown_key<'s>(&self, plan: &Plan, step: &'s LayerStep) -> Option<&'s String> {
        step.key.as_ref().filter(|&key| *key != self.client && plan.clients() > 1)
    }
}

/// The rows of the chart. A risk layer only adds labels, so it has no row. A product's check for a
/// missing key has a row only if it rejects.
fn tracks(plan: &Plan, records: &[AttemptRecord], question: &Question) -> Vec<Track> {
    let steps = records.iter().flat_map(|record| &record.steps).filter(|step| {
        let layer = &plan.layers[step.layer];
        let is_idle = layer.is_key_guard() && !step.decision.is_rejection();
        !matches!(layer.rule, Rule::Risk(_)) && !is_idle && question.shows(layer)
    });
    let tracks = steps.map(|step| Track { layer: step.layer, state: step.state });
    tracks.sorted_unstable().dedup().collect()
}

/// The span that shows every attempt, with a margin. It includes the ends of delays unless they are
/// much later.
fn fitted_span(setups: &[ExplainedSetup<'_>]) -> RangeInclusive<Nanos> {
    let records = || setups.iter().flat_map(|setup| &setup.records);
    let steps = || records().flat_map(|record| &record.steps);
    let times = records().map(|record| record.time).chain(steps().map(|step| step.time));
    let (first, last) = times.minmax().into_option().unwrap_or_default();
    let departure = steps().map(|step| step.time + step.decision.delay()).fold(last, Nanos::max);
    // If all attempts come at one instant, the wait until the next can pass sets the scale.
    let waits = steps().filter_map(|step| step.decision.retry_after()).map(|retry| retry.exact);
    let length = match (last - first, departure - first) {
        (Nanos::ZERO, Nanos::ZERO) => {
            waits.filter(|&it| it < Nanos::LONGEST).max().unwrap_or(Nanos::SECOND)
        }
        (Nanos::ZERO, length) => length,
        (arrivals, length) => length.min(arrivals * 3),
    };
    first - length.scaled(0.08)..=first + length.scaled(1.12)
}
