//! A `risk` layer: it adds up the points of its signals, and labels each attempt with a level.
//!
//! A batch is scored one signal at a time, after the states of all signals have been prefetched,
//! so that their cache misses overlap.

use std::hint::select_unpredictable;

use super::keys::Keys;
use crate::batch::BATCH;
use crate::client::ClientIndex;
use crate::context::Context;
use crate::queue::Slab;
use rlsim_base::dense::Dense;
use rlsim_base::label::Symbol;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::control::signal::{DistinctCount, Frequency, Regularity};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Slot;
use rlsim_model::metrics::SignalStats;
use rlsim_scenario::{Label, Layer, Plan, Risk, Signal, Test};

/// The number of signals that share a byte, whose bits tell which of them have held for a client.
const BITS: usize = u8::BITS as usize;

/// What a signal tests, with the state that it keeps for each key.
#[derive(Debug)]
enum Detector {
    Always,
    Frequency(Frequency),
    Distinct(DistinctCount, Label),
    Regularity(Regularity),
    Younger(Nanos),
}

/// For each attempt of a batch, its points so far and a bit for each signal that has held.
#[derive(Debug)]
struct Scratch {
    points: [u64; BATCH],
    bits: [u8; BATCH],
}

#[derive(Debug)]
struct SignalEvaluator<'a> {
    keys: Keys<'a>,
    has_filter: bool,
    /// Whether it counts by the same key as its layer, so that an attempt's key can be used as it
    /// is.
    has_layers_key: bool,
    detector: Detector,
    points: u64,
    /// The positions in the batch of the attempts that it applies to, and their slots.
    selected: Vec<(u8, Slot)>,
}

impl<'a> SignalEvaluator<'a> {
    fn new(signal: &'a Signal, layer: &Layer, plan: &'a Plan) -> Self {
        let (own, layers) = (&signal.selector, &layer.selector);
        Self {
            keys: Keys::new(own, layer.at, plan),
            has_filter: own.conditions().next().is_some(),
            has_layers_key: own.key == layers.key && own.ip_prefix == layers.ip_prefix,
            detector: match signal.test {
                Test::Matches => Detector::Always,
                Test::Over(rate) => {
                    Detector::Frequency(Frequency::new(rate.floor(), rate.period()))
                }
                Test::Distinct(rate, label) => {
                    Detector::Distinct(DistinctCount::new(rate.floor(), rate.period()), label)
                }
                Test::Regular(share) => Detector::Regularity(Regularity::new(share)),
                Test::Younger(age) => Detector::Younger(age),
            },
            points: signal.points,
            selected: Vec::new(),
        }
    }

    /// Finds the attempts that the signal applies to.
    fn select(&mut self, attempts: &[Attempt], slab: &Slab) {
        self.selected.clear();
        for (position, attempt) in attempts.iter().enumerate() {
            let matches = !self.has_filter || self.keys.filters.pass(slab.labels(attempt.id));
            // Pushing and truncating needs no branch that depends on the filter.
            self.selected.push((position as u8, attempt.key));
            self.selected
                .truncate(self.selected.len() - usize::from(!(matches & attempt.has_key())));
            if !self.has_layers_key {
                self.keys.prefetch(slab.labels(attempt.id));
            }
        }
    }

    /// Finds their slots, and prefetches the states there. An attempt that lacks the key drops out.
    fn locate(&mut self, attempts: &[Attempt], slab: &Slab) {
        if !self.has_layers_key || self.keys.slots.is_per_instance() {
            self.selected.retain_mut(|(position, slot)| {
                let attempt = &attempts[usize::from(*position)];
                let own_key = || self.keys.key(attempt.client, slab.labels(attempt.id));
                let key = Some(attempt.key).filter(|_| self.has_layers_key).or_else(own_key);
                key.map(|key| *slot = self.keys.slot(key, attempt)).is_some()
            });
        }
        let slots = self.selected.iter().map(|&(_, slot)| slot);
        match &self.detector {
            Detector::Always | Detector::Younger(_) => {}
            Detector::Frequency(states) => slots.for_each(|slot| states.prefetch(slot)),
            Detector::Regularity(states) => slots.for_each(|slot| states.prefetch(slot)),
            Detector::Distinct(states, _) => slots.for_each(|slot| states.prefetch(slot)),
        }
    }

    /// Prefetches the memory that those states point to.
    fn prefetch_indirect(&self) {
        let slots = self.selected.iter().map(|&(_, slot)| slot);
        match &self.detector {
            Detector::Frequency(states) => slots.for_each(|slot| states.prefetch_indirect(slot)),
            Detector::Distinct(states, _) => slots.for_each(|slot| states.prefetch_indirect(slot)),
            _ => {}
        }
    }

    /// Adds its points, and its `bit`, to the attempts that it holds for.
    fn evaluate(
        &mut self,
        attempts: &[Attempt],
        scratch: &mut Scratch,
        bit: usize,
        cx: &Context<'_>,
    ) {
        macro_rules! holds_if {
            (|$attempt:pat_param, $slot:pat_param| $holds:expr) => {
                for &(position, $slot) in &self.selected {
                    let position = usize::from(position);
                    let $attempt = &attempts[position];
                    let holds = $holds;
                    scratch.points[position] += u64::from(holds) * self.points;
                    scratch.bits[position] |= u8::from(holds) << bit;
                }
            };
        }
        match &mut self.detector {
            Detector::Always => holds_if!(|_, _| true),
            Detector::Younger(limit) => holds_if!(|attempt, _| account_age(attempt, cx) < *limit),
            Detector::Frequency(states) => {
                holds_if!(|it, slot| states.observe(slot, it.time(cx.now)))
            }
            Detector::Regularity(states) => {
                holds_if!(|it, slot| states.observe(slot, it.time(cx.now)))
            }
            Detector::Distinct(states, label) => holds_if!(|attempt, slot| {
                let value =
                    Some(cx.slab.label(attempt.id, *label)).filter(|&it| it != Symbol::ABSENT);
                states.observe(slot, attempt.time(cx.now), value.map(|value| value.0))
            }),
        }
    }
}

fn account_age(attempt: &Attempt, cx: &Context<'_>) -> Nanos {
    let (class, client) = (cx.class(attempt), cx.client_index.in_class(attempt.client).1);
    class.behaviour.age.draw(&mut class.seeds.age.rng(client.into())) + attempt.time(cx.now)
}

/// The signals of one risk layer.
#[derive(Debug)]
pub struct RiskScorer<'a> {
    risk: &'a Risk,
    signals: Vec<SignalEvaluator<'a>>,
    /// For each [`BITS`] signals and each client, a bit for those that have held.
    held: Vec<Dense<u8>>,
    scratch: Box<Scratch>,
}

impl<'a> RiskScorer<'a> {
    pub fn new(layer: &Layer, risk: &'a Risk, plan: &'a Plan) -> Self {
        Self {
            risk,
            signals: risk.signals.iter().map(|it| SignalEvaluator::new(it, layer, plan)).collect(),
            held: vec![Dense::default(); risk.signals.len().div_ceil(BITS)],
            scratch: Box::new(Scratch { points: [0; _], bits: [0; _] }),
        }
    }

    /// Sets the layer's label of each attempt to the highest level that its points reach.
    pub fn score(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        self.signals.iter_mut().for_each(|signal| signal.select(attempts, &cx.slab));
        self.signals.iter_mut().for_each(|signal| signal.locate(attempts, &cx.slab));
        if attempts.len() > 1 {
            self.held
                .iter()
                .for_each(|held| attempts.iter().for_each(|it| held.prefetch(it.client)));
            self.signals.iter().for_each(SignalEvaluator::prefetch_indirect);
        }
        for (signals, held) in self.signals.chunks_mut(BITS).zip(&mut self.held) {
            for (bit, signal) in signals.iter_mut().enumerate() {
                signal.evaluate(attempts, &mut self.scratch, bit, cx);
            }
            for (attempt, bits) in attempts.iter().zip(&mut self.scratch.bits) {
                *held.at(attempt.client) |= std::mem::take(bits);
            }
        }
        let Risk { label: Label(label), levels, .. } = self.risk;
        for (attempt, points) in attempts.iter_mut().zip(&mut self.scratch.points) {
            let points = std::mem::take(points);
            cx.slab.labels_mut(attempt.id)[*label] =
                levels.iter().fold(Symbol::ABSENT, |value, level| {
                    select_unpredictable(level.points <= points, level.symbol, value)
                });
            attempt.decision = if attempt.has_key() { Decision::ALLOW } else { Decision::SKIP };
        }
    }

    /// For how many people and bots each signal has held.
    pub fn stats(
        &self,
        layer: &str,
        clients: &ClientIndex<'_>,
    ) -> impl Iterator<Item = SignalStats> {
        self.risk.signals.chunks(BITS).zip(&self.held).flat_map(move |(signals, held)| {
            let mut counts = [[0; BITS]; 2];
            for (client, &bits) in held.iter().filter(|(_, bits)| **bits != 0) {
                let counts = &mut counts[usize::from(clients.cohort(client).is_bot())];
                (0..BITS).for_each(|bit| counts[bit] += u64::from(bits >> bit & 1));
            }
            signals.iter().enumerate().map(move |(bit, signal)| SignalStats {
                layer: layer.to_owned(),
                name: signal.name.clone(),
                people: counts[0][bit],
                bots: counts[1][bit],
            })
        })
    }
}
