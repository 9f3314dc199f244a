//! A key's state, reduced to what the chart and the reasons need.

use std::ops::Range;

use rlsim_base::units::{Cost, Nanos};
use rlsim_engine::KeyState;
use rlsim_model::limiter::{KeyedLimiter, Slot, Snapshot, Verdict};

/// What a level measures.
#[derive(Clone, Debug, PartialEq)]
pub enum Gauge {
    /// The tokens left in a bucket.
    Tokens,
    /// How full a meter is.
    Meter,
    /// The backlog ahead of the next attempt.
    Queue,
    /// Guava's stored permits, and the time at which the next attempt may pass.
    Permits { next_free: Nanos },
    /// The count of this window, if one is open.
    Window(Option<Range<Nanos>>),
    /// The count in the sliding window from `start` to now, and the time of its `oldest` charge.
    Sliding { start: Nanos, oldest: Option<Nanos> },
    /// The count of the window `span`, plus what is `carried` over from the window before. That is
    /// its count `previous` times the share `weight` that still counts, rounded down.
    Weighted { span: Range<Nanos>, previous: u64, weight: f64, carried: f64 },
    /// The attempts that are in progress.
    InFlight,
}

/// A key's state at one instant.
#[derive(Clone, Debug, PartialEq)]
pub struct StateLevel {
    pub gauge: Gauge,
    /// The amount, in units of cost.
    pub value: f64,
    /// The limit, burst or queue that bounds `value`.
    pub capacity: f64,
    /// Whether an attempt of cost 1 would be rejected. Only a rate limit tells this.
    pub is_closed: bool,
}

impl StateLevel {
    /// The level of the `state` in `slot`, at the run's time `now`.
    pub(super) fn of(state: KeyState<'_>, slot: Slot, now: Nanos) -> Self {
        match state {
            KeyState::Limiter { limiter, clock } => Self::of_limiter(limiter, slot, clock, now),
            KeyState::InFlight { count, limit } => {
                let (value, capacity) = (count as f64, limit as f64);
                Self { gauge: Gauge::InFlight, value, capacity, is_closed: false }
            }
        }
    }

    /// The level of `slot` when the limiter's clock shows `clock`, and the run's shows `now`.
    fn of_limiter(limiter: &dyn KeyedLimiter, slot: Slot, clock: Nanos, now: Nanos) -> Self {
        let in_run = |time: Nanos| time + now - clock;
        let span_in_run = |span: Range<Nanos>| in_run(span.start)..in_run(span.end);
        let (gauge, value, capacity) = match limiter.snapshot(slot, clock) {
            Snapshot::Tokens { level, capacity } => (Gauge::Tokens, level, capacity),
            Snapshot::Meter { level, capacity } => (Gauge::Meter, level, capacity),
            Snapshot::Queue { length, capacity, .. } => (Gauge::Queue, length, capacity),
            Snapshot::Permits { stored, capacity, next_free } => {
                (Gauge::Permits { next_free: in_run(next_free) }, stored, capacity)
            }
            Snapshot::Window { span, used, limit } => {
                (Gauge::Window(span.map(span_in_run)), used as f64, limit as f64)
            }
            Snapshot::Log { start, oldest, used, limit } => {
                let gauge = Gauge::Sliding { start: in_run(start), oldest: oldest.map(in_run) };
                (gauge, used as f64, limit as f64)
            }
            Snapshot::WeightedWindows { span, current, previous, weight, limit } => {
                // The limiter rounds down in integers. The factor keeps rounding errors from losing
                // one.
                let carried = (previous as f64 * weight * (1.0 + 1e-14)).floor();
                let gauge = Gauge::Weighted { span: span_in_run(span), previous, weight, carried };
                (gauge, carried + current as f64, limit as f64)
            }
        };
        let is_closed = limiter.check(slot, clock, Cost::ONE) == Verdict::Reject;
        Self { gauge, value, capacity, is_closed }
    }

    /// The fixed window in which the level is counted, if there is one.
    pub(super) fn window(&self) -> Option<&Range<Nanos>> {
        match &self.gauge {
            Gauge::Window(span) => span.as_ref(),
            Gauge::Weighted { span, .. } => Some(span),
            _ => None,
        }
    }

    /// Whether the level changes only in steps.
    pub(super) fn is_count(&self) -> bool {
        !matches!(self.gauge, Gauge::Tokens | Gauge::Meter | Gauge::Queue | Gauge::Permits { .. })
    }

    /// The share of the capacity that is in use.
    pub(super) fn share_used(&self) -> f64 {
        let share = self.value / self.capacity.max(1.0);
        let counts_down = matches!(self.gauge, Gauge::Tokens | Gauge::Permits { .. });
        if counts_down { 1.0 - share } else { share }
    }
}

#[derive(Debug)]
pub(super) enum StateCopy {
    /// A limiter with the state in slot 0, and what its clock showed when it was copied.
    Limiter(Box<dyn KeyedLimiter>, Nanos),
    /// A level that does not change with time.
    Constant(StateLevel),
}

impl StateCopy {
    pub fn of(state: KeyState<'_>, slot: Slot, now: Nanos) -> Self {
        match state {
            KeyState::Limiter { limiter, clock } => Self::Limiter(limiter.fork(slot), clock),
            KeyState::InFlight { .. } => Self::Constant(StateLevel::of(state, slot, now)),
        }
    }

    /// The level at `time`, if the state was copied at `since` and has not changed since then.
    pub fn level(&self, since: Nanos, time: Nanos) -> StateLevel {
        match self {
            Self::Limiter(limiter, clock) => {
                StateLevel::of_limiter(&**limiter, 0, *clock + time - since, time)
            }
            Self::Constant(level) => level.clone(),
        }
    }
}
