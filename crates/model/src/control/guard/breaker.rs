//! Opens when `failures / calls >= failure_rate` over the last calls. After `open_for` it lets
//! `probes` calls through and judges them by the same rate.

use std::collections::VecDeque;

use super::contract::{BreakerState, Call, CallOutcome, Guard, GuardKind};
use crate::decision::{Decision, RetryAfter};
use crate::limiter::Slot;
use rlsim_base::dense::Dense;
use rlsim_base::random::KeyedRng;
use rlsim_base::settings::{Count, Scalar, Settings, Share};
use rlsim_base::units::Nanos;

pub const KIND: GuardKind = GuardKind {
    name: "circuit-breaker",
    keys: Options::KEYS,
    build: |table| {
        let options = Options::pick(table)?;
        if options.failure_rate.0 == 0.0 {
            return Err(table.error_at("failure_rate", "a breaker would open without any failure"));
        }
        Ok(Box::new(Breaker { options, keys: Dense::default(), in_state: [0; 3] }))
    },
};

type CallCount = Count<1, 1_000_000>;

settings! {
    struct Options {
        /// How many of the latest calls the failure rate is measured over. Default: 100.
        window: CallCount = Count(100),
        /// The breaker does not open on fewer calls than this. Default: the window.
        min_calls: Option<CallCount>,
        /// The share of failures at which the breaker opens. Default: 0.5.
        failure_rate: Share = Share(0.5),
        /// A call that takes longer than this is a failure.
        slow_call: Option<Nanos>,
        /// How long the breaker stays open before it probes. Default: 60s.
        open_for: Nanos = Nanos::MINUTE,
        /// How many trial calls decide whether the breaker closes again. Default: 10.
        probes: CallCount = Count(10),
    }
}

impl Options {
    fn min_calls(&self) -> u64 {
        self.min_calls.map_or(self.window.0, |Count(least)| least.min(self.window.0))
    }
}

#[derive(Clone, Copy, Debug, Default)]
enum Phase {
    #[default]
    Closed,
    HalfOpen {
        probes_left: u64,
    },
    Open {
        until: Nanos,
    },
}

#[derive(Clone, Debug, Default)]
struct Circuit {
    state: Phase,
    /// Incremented at each change of state, so that calls admitted before the change are ignored.
    generation: u32,
    failed: VecDeque<bool>,
    failures: u32,
}

#[derive(Clone, Debug)]
struct Breaker {
    options: Options,
    keys: Dense<Circuit>,
    /// For each [`BreakerState`], how many keys have entered it minus how many have left.
    in_state: [i64; 3],
}

impl Breaker {
    fn enter(&mut self, slot: Slot, state: Phase) {
        let key = self.keys.at(slot);
        for (state, change) in [(key.state, -1), (state, 1)] {
            let reported = match state {
                Phase::Closed => BreakerState::Closed,
                Phase::HalfOpen { .. } => BreakerState::HalfOpen,
                Phase::Open { .. } => BreakerState::Open,
            };
            self.in_state[reported as usize] += change;
        }
        *key = Circuit { state, generation: key.generation.wrapping_add(1), ..Circuit::default() };
    }
}

impl Guard for Breaker {
    fn admit(&mut self, slot: Slot, now: Nanos, _: KeyedRng, tag: &mut u32) -> Decision {
        if matches!(self.keys.at(slot).state, Phase::Open { until } if until <= now) {
            self.enter(slot, Phase::HalfOpen { probes_left: self.options.probes.0 });
        }
        let key = self.keys.at(slot);
        match &mut key.state {
            Phase::Open { until } => {
                return Decision::reject(Some(RetryAfter::after(*until - now)));
            }
            Phase::HalfOpen { probes_left: 0 } => return Decision::REJECT,
            Phase::HalfOpen { probes_left } => *probes_left -= 1,
            Phase::Closed => {}
        }
        *tag = key.generation;
        Decision::ALLOW
    }

    fn release(&mut self, slot: Slot, now: Nanos, Call { tag, duration, outcome }: Call) {
        let (options, key) = (&self.options, self.keys.at(slot));
        let (min_calls, window) = match &mut key.state {
            _ if tag != key.generation => return,
            Phase::HalfOpen { probes_left } if outcome == CallOutcome::Rejected => {
                return *probes_left += 1;
            }
            _ if outcome == CallOutcome::Rejected => return,
            Phase::HalfOpen { .. } => (options.probes.0, options.probes.0),
            _ => (options.min_calls(), options.window.0),
        };
        let failed = outcome != CallOutcome::Succeeded
            || options.slow_call.is_some_and(|slow| duration > slow);
        if key.failed.len() as u64 == window {
            key.failures -= u32::from(key.failed.pop_front() == Some(true));
        }
        key.failed.push_back(failed);
        key.failures += u32::from(failed);
        if (key.failed.len() as u64) < min_calls {
            return;
        }
        if f64::from(key.failures) / key.failed.len() as f64 >= options.failure_rate.0 {
            self.enter(slot, Phase::Open { until: now + options.open_for });
        } else if matches!(key.state, Phase::HalfOpen { .. }) {
            self.enter(slot, Phase::Closed);
        }
    }

    fn breaker_state(&self) -> Option<BreakerState> {
        let states = [BreakerState::Open, BreakerState::HalfOpen];
        let occupied = states.into_iter().find(|&state| self.in_state[state as usize] > 0);
        Some(occupied.unwrap_or(BreakerState::Closed))
    }

    fn resolved(&self) -> Vec<(&'static str, Scalar)> {
        let options = &self.options;
        let mut keys = vec![
            ("window", options.window.0.into()),
            ("min_calls", options.min_calls().into()),
            ("failure_rate", options.failure_rate.0.into()),
            ("open_for", options.open_for.into()),
            ("probes", options.probes.0.into()),
        ];
        keys.extend(options.slow_call.map(|slow| ("slow_call", slow.into())));
        keys
    }
}
