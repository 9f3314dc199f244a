//! A log that is played several times over, each time by new clients.
//!
//! A copy is the whole log, delayed by one random shift. Each client is thus exactly as busy as its
//! original, and the shift is short enough to keep the shape of the day.

use rand::RngExt;

use rlsim_base::label::{Derivation, Symbol};
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_logs::{Log, Resolution};

const MAX_SHIFT: Nanos = Nanos::seconds(600);

/// How often a log is played, and what changes from one copy to the next.
#[derive(Clone, Debug)]
pub struct Copies {
    /// How many there are, the original included.
    pub count: u32,
    /// The longest shift in the log's own time, and what every shift is a multiple of.
    pub max_shift: Nanos,
    step: Nanos,
    /// For each label, whether it says who a client is, so that each copy has values of its own.
    pub identities: Vec<bool>,
    /// The cells whose values are settings, such as a quota, and so stay whatever they are called.
    pub settings: Vec<usize>,
    /// What is added to a symbol to give the same value in the next copy.
    pub stride: u32,
}

impl Copies {
    /// `count` copies of `log`, in which no label is an identity yet.
    pub fn new(count: u32, log: &Log) -> Self {
        // Requests that are bunched on coarse stamps stay on those stamps.
        let coarsest = log.resolutions().last().filter(|&it| it != Resolution::Fine);
        let max_shift =
            if count > 1 { MAX_SHIFT.min(log.length().scaled(0.1)) } else { Nanos::ZERO };
        let step = coarsest.map_or(Nanos(1), Resolution::span);
        Self { count, max_shift, step, identities: Vec::new(), settings: Vec::new(), stride: 0 }
    }

    /// How much later than the original `copy` plays, in the log's own time.
    pub(super) fn shift(&self, copy: u32, seed: Seed) -> Nanos {
        let steps = if copy == 0 { 0 } else { self.max_shift.0 / self.step.0 };
        self.step * seed.rng(copy.into()).random_range(0..=steps)
    }

    /// Gives `rows` of `width` cells the identities of `copy`. A derived value is an identity if it
    /// is built from one, or if a table gives it to a label that is one.
    pub(super) fn rename(
        &self,
        copy: u32,
        derivations: &[Derivation],
        rows: &mut [Symbol],
        width: usize,
    ) {
        let mut is_identity = self.identities.clone();
        for row in rows.chunks_exact_mut(width) {
            for derivation in derivations {
                is_identity[derivation.cell] = match derivation.rule(row) {
                    Ok(rule) => derivation.outputs[rule].cells().iter().any(|&it| is_identity[it]),
                    Err(_) => self.identities[derivation.cell],
                };
            }
            for (cell, (value, &is_identity)) in row.iter_mut().zip(&is_identity).enumerate() {
                if is_identity && *value != Symbol::ABSENT && !self.settings.contains(&cell) {
                    value.0 += copy * self.stride;
                }
            }
        }
    }
}
