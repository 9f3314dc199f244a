//! Counts and latencies over time.
//!
//! The run is cut into intervals at every boundary of a timeline step, a phase, a zoom step, an
//! hour or a recovery cell. An event is counted only in the current interval. When that ends, its
//! counts are added to the step, phase, zoom step, hour and cell that contain it.

use std::ops::Range;

use super::latency::StepLatency;
use super::recovery::{Recovery, recovery};
use super::{
    Affected, AttemptCounts, CountKind, Counts, Gauges, Latency, LogClock, PhaseStats, Results,
    TOP, TimeLayout, TimelineRow, Zoom, highest,
};
use crate::attempt::Cohort;
use rlsim_base::units::Nanos;

/// Records one run.
#[derive(Debug)]
pub struct Recorder {
    step: Nanos,
    step_start: Nanos,
    /// The log's clock, and the current hour since 1970 on it.
    clock: Option<(LogClock, u64)>,
    /// By class: the people's and the bots' counts in the current interval.
    interval: Vec<[Counts; 2]>,
    all_are_sent: bool,
    interval_start: Nanos,
    /// The boundaries of phases and the zoom that are still to come, the latest first.
    boundaries: Vec<Nanos>,
    totals: Vec<[Counts; 2]>,
    /// Latencies of the current interval. Histograms take them faster in bulk.
    pending_latencies: Vec<(Cohort, Nanos)>,
    latencies: Vec<Latency>,
    timeline_row: TimelineRow,
    step_latency: StepLatency,
    timeline: Vec<TimelineRow>,
    phases: Vec<PhaseStats>,
    /// The position of the current phase, or one that is out of range.
    phase: usize,
    zoom: Option<Zoom>,
    /// Hours since 1970, with their attempts.
    hours: Vec<(u64, AttemptCounts)>,
    /// The length of the intervals in which recovery is measured, and the counts of each.
    recovery: Option<(Nanos, Vec<Counts>)>,
}

impl Recorder {
    /// If `all_are_sent`, no attempt stops in its client, and `Sent` is copied from `Attempts`.
    pub fn new(layout: &TimeLayout, classes: usize, all_are_sent: bool) -> Self {
        let ends = layout.phases.iter().skip(1).map(|phase| phase.1).chain([layout.end]);
        let phases = layout.phases.iter().zip(ends).map(|((name, start), end)| PhaseStats {
            name: name.clone(),
            span: *start..end,
            ..PhaseStats::default()
        });
        let zoom = layout.focus.clone().map(Zoom::new);
        let starts = layout.phases.iter().map(|phase| phase.1);
        let mut boundaries: Vec<_> = starts.chain(zoom.iter().flat_map(Zoom::boundaries)).collect();
        let cells = layout.recovery_cell.map(|cell| (cell, layout.end.0.div_ceil(cell.0)));
        boundaries
            .extend(cells.iter().flat_map(|&(cell, count)| (1..=count).map(move |n| cell * n)));
        boundaries.push(layout.end);
        boundaries.sort_unstable_by(|a, b| b.cmp(a));
        Self {
            step: layout.step,
            step_start: Nanos::ZERO,
            clock: layout.clock.map(|clock| (clock, clock.epoch.0 / Nanos::HOUR.0)),
            interval: vec![Default::default(); classes],
            all_are_sent,
            interval_start: Nanos::ZERO,
            boundaries,
            totals: vec![Default::default(); classes],
            pending_latencies: Vec::new(),
            latencies: vec![Latency::default(); classes],
            timeline_row: TimelineRow::default(),
            step_latency: StepLatency::default(),
            timeline: Vec::new(),
            phases: phases.collect(),
            phase: usize::MAX,
            zoom,
            hours: Vec::new(),
            recovery: cells.map(|(cell, count)| (cell, vec![Counts::default(); count as usize])),
        }
    }

    /// Adds `times` to a count in the current interval. A first attempt is counted only under
    /// `Requests`, which [`Recorder::close_interval`] adds to `Attempts`.
    #[inline(always)]
    pub fn count(&mut self, cohort: Cohort, kind: CountKind, times: u64) {
        self.interval.as_flattened_mut()[cohort.index()][kind] += times;
    }

    /// Records the latency of a success.
    #[inline(always)]
    pub fn latency(&mut self, cohort: Cohort, latency: Nanos) {
        const BATCH: usize = 512;
        if latency > Nanos::ZERO {
            self.pending_latencies.push((cohort, latency));
            if self.pending_latencies.len() == BATCH {
                self.record_latencies();
            }
        }
    }

    #[inline(never)]
    fn record_latencies(&mut self) {
        for run in self.pending_latencies.chunk_by(|a, b| a.0 == b.0) {
            self.latencies[run[0].0.class()].record(run.iter().map(|&(_, latency)| latency));
        }
        let all = self.pending_latencies.iter().map(|&(_, latency)| latency);
        if let Some(phase) = self.phases.get_mut(self.phase) {
            phase.latency.record(all.clone());
        }
        self.step_latency.record(all);
        self.pending_latencies.clear();
    }

    /// How many steps have ended.
    pub fn steps(&self) -> usize {
        self.timeline.len()
    }

    /// When the current step ends.
    pub fn step_end(&self) -> Nanos {
        self.step_start + self.step
    }

    /// When the current interval must end.
    pub fn interval_end(&self) -> Nanos {
        // The log's clock stops where Unix time in nanoseconds does.
        let hour = self.clock.map(|(clock, hour)| (clock, Nanos::HOUR * (hour + 1)));
        let hour = hour.filter(|it| it.1 < Nanos::NEVER).map(|(clock, end)| clock.instant(end));
        hour.into_iter().chain(self.boundaries.last().copied()).fold(self.step_end(), Nanos::min)
    }

    /// Ends the current interval, at or before [`Recorder::interval_end`].
    pub fn close_interval(&mut self, now: Nanos) {
        self.record_latencies();
        let start = std::mem::replace(&mut self.interval_start, now);
        let (mut counts, mut bot_attempts) = (Counts::default(), 0);
        for (interval, total) in self.interval.iter_mut().zip(&mut self.totals) {
            bot_attempts += interval[1].decided();
            for (interval, total) in interval.iter_mut().zip(total) {
                let first_attempts = interval[CountKind::Requests];
                interval[CountKind::Attempts] += first_attempts;
                if self.all_are_sent {
                    interval[CountKind::Sent] = interval[CountKind::Attempts];
                }
                *total += *interval;
                counts += std::mem::take(interval);
            }
        }
        self.timeline_row.counts += counts;
        self.timeline_row.bot_attempts += bot_attempts;
        if let Some(phase) = self.phases.get_mut(self.phase) {
            phase.counts += counts;
        }
        if let Some(zoom) = &mut self.zoom {
            zoom.add(start, counts);
        }
        if let Some((length, cells)) = &mut self.recovery
            && let Some(cell) = cells.get_mut((start.0 / length.0) as usize)
        {
            *cell += counts;
        }
        if let Some((clock, hour)) = &mut self.clock {
            let hits = AttemptCounts::of(&counts, bot_attempts);
            match self.hours.last_mut().filter(|last| last.0 == *hour) {
                Some(last) => last.1 += hits,
                None => self.hours.extend((hits.attempts > 0).then_some((*hour, hits))),
            }
            *hour += u64::from(clock.instant(Nanos::HOUR * (*hour + 1)) <= now);
        }
        while self.boundaries.pop_if(|time| *time <= now).is_some() {}
        self.phase = self.phases.partition_point(|phase| phase.span.start <= now).wrapping_sub(1);
    }

    /// Ends the current step, whose last interval has ended.
    pub fn close_step(&mut self, gauges: Gauges) {
        self.step_start += self.step;
        let successes = self.timeline_row.counts[CountKind::Succeeded];
        let [p50, p99] = self.step_latency.close([50.0, 99.0], successes);
        self.timeline.push(TimelineRow {
            p50,
            p99,
            gauges,
            ..std::mem::take(&mut self.timeline_row)
        });
    }

    /// The slowest recovery from those `faults` that stop before the arrivals do.
    pub fn recovery(&self, faults: &[Range<Nanos>]) -> Option<Recovery> {
        self.recovery.as_ref().and_then(|(length, cells)| recovery(cells, *length, faults))
    }

    /// Doubles the step, to bound the memory of a timeline whose default step has turned out too
    /// short. The engine then repeats the run with a longer step.
    pub fn double_step(&mut self) {
        self.step = self.step * 2;
    }

    /// Moves what was recorded into `results`, which has a row for each class.
    pub fn finish(self, results: &mut Results) {
        let measured = self.totals.into_iter().zip(self.latencies);
        for (class, ([people, bots], latency)) in results.classes.iter_mut().zip(measured) {
            results.people += people;
            results.bots += bots;
            results.latency.add(&latency);
            (class.counts, class.latency) = ([people, bots].into_iter().sum(), latency);
            results.counts += class.counts;
        }
        let hours = highest(TOP, self.hours.iter().map(|hour| (hour.1.rejected, hour)));
        results.affected.extend(hours.into_iter().map(|(_, &(hour, hits))| {
            let start = jiff::Timestamp::from_second(hour as i64 * 3600).unwrap_or_default();
            Affected { label: "hour".into(), value: start.strftime("%F %R UTC").to_string(), hits }
        }));
        (results.timeline, results.phases, results.zoom) = (self.timeline, self.phases, self.zoom);
    }
}
