//! How a run's time is divided, and what is recorded for each part.

use jiff::tz::Offset;
use jiff::{Timestamp, ZonedDateTime};

use std::ops::Range;

use super::{Counts, Latency};
use crate::traffic::pattern::Focus;
use rlsim_base::units::Nanos;

/// How a run's time is divided.
#[derive(Clone, Debug, Default)]
pub struct TimeLayout {
    /// The length of a row of the timeline.
    pub step: Nanos,
    /// When arrivals stop. The timeline runs at least until then.
    pub end: Nanos,
    /// The Unix time of the run's start, if a log gives one.
    pub epoch: Option<Nanos>,
    /// The log's own clock, if all dated logs play at one speed.
    pub clock: Option<LogClock>,
    /// The resolution at which recovery is measured, if the scenario has faults.
    pub recovery_cell: Option<Nanos>,
    /// Whether `step` is a default, which a long drain may lengthen.
    pub is_step_default: bool,
    /// The name and start of each phase, in order of time.
    pub phases: Vec<(String, Nanos)>,
    /// A span of time to record in finer steps.
    pub focus: Option<Focus>,
}

/// Converts between the time of a run and the Unix time of a log that plays in it.
#[derive(Clone, Copy, Debug)]
pub struct LogClock {
    /// The Unix time at which the log starts.
    pub epoch: Nanos,
    /// The instant of the run at which it starts.
    pub start: Nanos,
    /// How many times faster than recorded it plays.
    pub speed: f64,
    /// How many seconds the zone of its stamps is ahead of UTC.
    pub utc_offset: i32,
}

impl LogClock {
    /// The zone of the log's stamps.
    pub fn offset(&self) -> Offset {
        Offset::from_seconds(self.utc_offset).unwrap_or(Offset::UTC)
    }

    /// [`LogClock::time`] as RFC 3339 writes it, to the millisecond.
    pub fn rfc_3339(&self, instant: Nanos) -> String {
        self.time(instant).strftime("%FT%T%.3f%:z").to_string()
    }

    /// What the log's clock shows at the run's `instant`.
    pub fn time(&self, instant: Nanos) -> ZonedDateTime {
        let scaled = |span: Nanos| if self.speed == 1.0 { span } else { span.scaled(self.speed) };
        let unix = self.epoch + scaled(instant - self.start) - scaled(self.start - instant);
        let time = Timestamp::from_nanosecond(unix.0.into()).unwrap_or(Timestamp::MAX);
        time.to_zoned_datetime(self.offset().to_time_zone())
    }

    /// The instant of the run at the Unix time `unix`, which is not before the log's start.
    pub fn instant(&self, unix: Nanos) -> Nanos {
        let since = unix - self.epoch;
        self.start + if self.speed == 1.0 { since } else { since.scaled(self.speed.recip()) }
    }
}

/// Calls to a store.
#[derive(Clone, Copy, Debug, Default)]
pub struct StoreUsage {
    pub calls: u64,
    /// The calls that were waited for.
    pub awaited: u64,
    /// The calls that had no answer in time, or an error.
    pub timeouts: u64,
    /// The total time waited, in nanoseconds.
    pub total_wait: f64,
}

impl std::iter::Sum for StoreUsage {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), |sum, part| Self {
            calls: sum.calls + part.calls,
            awaited: sum.awaited + part.awaited,
            timeouts: sum.timeouts + part.timeouts,
            total_wait: sum.total_wait + part.total_wait,
        })
    }
}

/// The state of the system, which the engine samples at the end of a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Gauges {
    /// The most attempts in the backend's queues at once.
    pub queue: u32,
    /// The attempts, retries and store calls that are waiting anywhere at the step's end.
    pub waiting: u32,
    /// The replicas that are ready at the step's end.
    pub replicas: u32,
    /// Busy worker time over total worker time, if workers are limited.
    pub load: Option<f64>,
    pub store: StoreUsage,
}

/// One step of the timeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct TimelineRow {
    pub counts: Counts,
    /// The bots' attempts that were admitted, rejected or dropped.
    pub bot_attempts: u64,
    /// The median latency of its successes.
    pub p50: Option<Nanos>,
    /// Their 99th percentile.
    pub p99: Option<Nanos>,
    pub gauges: Gauges,
}

#[derive(Clone, Debug, Default)]
pub struct PhaseStats {
    pub name: String,
    /// Its span. The last phase ends when arrivals stop, but its counts include the drain.
    pub span: Range<Nanos>,
    pub counts: Counts,
    /// The latencies of its successes.
    pub latency: Latency,
}

/// A fine timeline around a [`Focus`], with half its length to spare on each side.
#[derive(Clone, Debug)]
pub struct Zoom {
    pub focus: Focus,
    pub start: Nanos,
    pub step: Nanos,
    /// What happened in each.
    pub steps: Vec<Counts>,
    /// What happened within the focus.
    pub within: Counts,
}

impl Zoom {
    const STEPS_PER_SIDE: u64 = 40;

    pub(super) fn new(focus: Focus) -> Self {
        let step = Nanos((focus.span.end - focus.span.start).0.div_ceil(Self::STEPS_PER_SIDE));
        let before = Self::STEPS_PER_SIDE.min(focus.edge.0 / step.0);
        let steps = vec![Counts::default(); (before + Self::STEPS_PER_SIDE) as usize];
        Self { start: focus.edge - step * before, step, steps, focus, within: Counts::default() }
    }

    pub(super) fn boundaries(&self) -> impl Iterator<Item = Nanos> {
        let steps = (0..=self.steps.len() as u64).map(|index| self.start + self.step * index);
        steps.chain([self.focus.span.start, self.focus.span.end])
    }

    pub(super) fn add(&mut self, time: Nanos, counts: Counts) {
        let index = time.0.checked_sub(self.start.0).map(|since| since / self.step.0);
        if let Some(step) = index.and_then(|index| self.steps.get_mut(index as usize)) {
            *step += counts;
        }
        if self.focus.span.contains(&time) {
            self.within += counts;
        }
    }
}
