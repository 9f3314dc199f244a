//! Rejects with probability `max(0, (attempts - k * accepted) / (attempts + 1))` over a window.
//!
//! An attempt counts once its outcome is known, so calls in flight are not taken for rejections.

use std::collections::VecDeque;

use rand::RngExt;

use super::contract::{Call, CallOutcome, Guard, GuardKind};
use crate::decision::Decision;
use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::random::KeyedRng;
use rlsim_base::settings::{Positive, Scalar, Settings};
use rlsim_base::units::Nanos;

pub const KIND: GuardKind = GuardKind {
    name: "client-throttle",
    keys: Options::KEYS,
    build: |table| {
        Ok(Box::new(Throttle { options: Options::pick(table)?, keys: Dense::default() }))
    },
};

/// The window is kept as this many slices, so that a key's state does not grow with its traffic.
const SLICES: u64 = 120;

settings! {
    struct Options {
        /// How many attempts may be sent for each that is accepted. Default: 2.
        k: Positive<f64> = Positive(2.0),
        /// How far back attempts count. Default: 2m.
        window: Positive<Nanos> = Positive(Nanos::seconds(120)),
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Acceptance {
    attempts: u64,
    accepted: u64,
}

#[derive(Clone, Debug, Default)]
struct History {
    total: Acceptance,
    /// Each slice's start and its part of the total.
    slices: VecDeque<(Nanos, Acceptance)>,
}

impl History {
    fn record(&mut self, now: Nanos, window: Nanos, accepted: bool) {
        let width = Nanos(window.0.div_ceil(SLICES));
        if self.slices.back().is_none_or(|&(start, _)| start + width <= now) {
            self.slices.push_back((now, Acceptance::default()));
        }
        let newest = self.slices.back_mut().map(|(_, counts)| counts);
        for counts in newest.into_iter().chain([&mut self.total]) {
            counts.attempts += 1;
            counts.accepted += u64::from(accepted);
        }
    }
}

#[derive(Clone, Debug)]
struct Throttle {
    options: Options,
    keys: Dense<History>,
}

impl Guard for Throttle {
    fn admit(&mut self, slot: Slot, now: Nanos, mut rng: KeyedRng, _: &mut u32) -> Decision {
        let Options { k: Positive(k), window: Positive(window) } = self.options;
        let history = self.keys.at(slot);
        while let Some((_, old)) = history.slices.pop_front_if(|slice| slice.0 + window <= now) {
            history.total.attempts -= old.attempts;
            history.total.accepted -= old.accepted;
        }
        let (attempts, accepted) = (history.total.attempts as f64, history.total.accepted as f64);
        if rng.random::<f64>() * (attempts + 1.0) >= attempts - k * accepted {
            return Decision::ALLOW;
        }
        history.record(now, window, false);
        Decision::REJECT
    }

    fn release(&mut self, slot: Slot, now: Nanos, call: Call) {
        let accepted = !matches!(call.outcome, CallOutcome::Rejected | CallOutcome::Shed);
        self.keys.at(slot).record(now, self.options.window.0, accepted);
    }

    fn resolved(&self) -> Vec<(&'static str, Scalar)> {
        vec![("k", self.options.k.0.into()), ("window", self.options.window.0.into())]
    }
}
