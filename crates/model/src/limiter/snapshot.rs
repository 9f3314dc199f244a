//! One key's state in the terms of its algorithm, for drawing.

use std::ops::Range;

use rlsim_base::units::Nanos;

/// A key's state at one instant, before any further attempt. Amounts are in units of cost. A time
/// before the start of the run is given as zero.
#[derive(Clone, Debug, PartialEq)]
pub enum Snapshot {
    /// A level that attempts lower and time raises, up to `capacity`. An attempt passes at once if
    /// the level covers its cost. A level below zero is debt.
    Tokens { level: f64, capacity: f64 },
    /// A level that attempts raise and time drains. An attempt passes if its cost still fits.
    Meter { level: f64, capacity: f64 },
    /// A backlog that drains at the limit's rate. An attempt passes if `length` is at most
    /// `capacity`, and waits for as much of it as exceeds `undelayed`, rounded down to the
    /// resolution of the algorithm's clock.
    Queue { length: f64, capacity: f64, undelayed: f64 },
    /// Guava's stored permits. An attempt of any cost waits until `next_free`, which is not in
    /// the past.
    Permits { stored: f64, capacity: f64, next_free: Nanos },
    /// A count that returns to zero when `span` ends. It has no span while it waits for a first
    /// attempt to open one.
    Window { span: Option<Range<Nanos>>, used: u64, limit: u64 },
    /// The cost that counts in the span that slides from `start` to now, and the time of the oldest
    /// charge or sub-window in that span.
    Log { start: Nanos, oldest: Option<Nanos>, used: u64, limit: u64 },
    /// The count of the window `span`, and that of the window before it, of which the share
    /// `weight` still counts.
    WeightedWindows { span: Range<Nanos>, current: u64, previous: u64, weight: f64, limit: u64 },
}

impl Snapshot {
    /// The same with `convert` applied to each of its times.
    pub(super) fn map_times(mut self, convert: impl Fn(Nanos) -> Nanos) -> Self {
        match &mut self {
            Self::Window { span: Some(span), .. } | Self::WeightedWindows { span, .. } => {
                *span = convert(span.start)..convert(span.end);
            }
            Self::Log { start, oldest, .. } => {
                *start = convert(*start);
                *oldest = oldest.map(convert);
            }
            Self::Permits { next_free, .. } => *next_free = convert(*next_free),
            Self::Window { .. } | Self::Tokens { .. } | Self::Meter { .. } | Self::Queue { .. } => {
            }
        }
        self
    }
}
