//! What one layer saw and let through.

use std::cmp::Reverse;

use super::deferred_peaks::DeferredPeaks;
use super::peak::{Peak, PeakByKey};
use super::{PeakSpan, PeakStats, StateSize, TOP, highest};
use crate::attempt::Attempt;
use crate::control::guard::BreakerState;
use crate::decision::Decision;
use rlsim_base::dense::{Dense, DenseCounts};
use rlsim_base::hint::unlikely;
use rlsim_base::units::{Nanos, Rate};

/// A layer in one step of the timeline.
#[derive(Clone, Copy, Debug, Default)]
pub struct LayerTimelineRow {
    /// The attempts that it allowed.
    pub allowed: u64,
    /// The attempts that it rejected, or would have as a shadow.
    pub rejected: u64,
    /// For a rate limit, the most that its busiest key had passed in the trailing period.
    pub trailing: Option<u64>,
    /// The count of its limit at the step's end.
    pub limit: Option<f64>,
    /// For a breaker, its state at the step's end.
    pub circuit: Option<BreakerState>,
    /// The most state alive at once, if that is measured.
    pub state_size: Option<StateSize>,
}

/// One of a layer's most rejected keys.
#[derive(Clone, Debug, Default)]
pub struct RejectedKey {
    /// Its name.
    pub key: String,
    /// Its attempts that were rejected.
    pub rejected: u64,
    /// Those of them that bots made.
    pub bots_rejected: u64,
    /// The most cost that it offered in one period, if that is measured.
    pub demand: Option<u64>,
}

/// A layer over the whole run.
#[derive(Clone, Debug, Default)]
pub struct LayerStats {
    /// Its name in the scenario.
    pub name: String,
    /// Its type.
    pub kind: &'static str,
    /// Whether it only counts, and lets everything through.
    pub is_shadow: bool,
    /// The attempts that it did not apply to.
    pub skipped: u64,
    /// The attempts that it allowed, at once or later.
    pub allowed: u64,
    /// Those of them that it held back.
    pub delayed: u64,
    /// The people's attempts that it rejected, or would have as a shadow.
    pub people_rejected: u64,
    /// The bots' attempts that it rejected, or would have as a shadow.
    pub bots_rejected: u64,
    /// The attempts that it rejected because they cost more than it can ever pass.
    pub too_large: u64,
    /// The delays that it imposed, in all, in nanoseconds.
    pub total_delay: f64,
    /// The longest of them.
    pub longest_delay: Nanos,
    /// The bans that it started.
    pub bans: u64,
    /// The distinct keys that it saw.
    pub keys: u64,
    /// The spans besides its period in which peaks are measured.
    pub peak_over: Vec<PeakSpan>,
    /// For a rate limit, the peak in its period and then in each of those.
    pub peaks: Vec<PeakStats>,
    /// The highest count that its limit had.
    pub highest_limit: Option<f64>,
    /// If its keys have their own limits, the highest peak of any key over its own.
    pub own_peak_ratio: Option<f64>,
    /// Its most rejected keys, from the most.
    pub top: Vec<RejectedKey>,
    /// For a rate limit on a log: each peak of cost offered in one period, and how many keys had
    /// it.
    pub demand: Vec<(u64, u64)>,
    /// Whether those peaks of demand are estimates, each at most 1% too low.
    pub is_demand_estimate: bool,
    /// The most state alive at once in its instances, plus the most in its store, if measured.
    pub state_size: Option<StateSize>,
    /// One for each step.
    pub timeline: Vec<LayerTimelineRow>,
}

impl LayerStats {
    /// The attempts that it rejected, or would have as a shadow.
    pub fn rejected(&self) -> u64 {
        self.people_rejected + self.bots_rejected
    }

    /// The peak in its period over the highest limit, or the highest of any key over its own.
    pub fn peak_ratio(&self) -> Option<f64> {
        self.own_peak_ratio.or_else(|| Some(self.peaks.first()?.cost as f64 / self.highest_limit?))
    }

    /// The most state alive at once, if that is measured.
    pub fn max_state_size(&self) -> Option<StateSize> {
        self.state_size
    }
}

/// Measures one layer. Keys are dense numbers.
#[derive(Debug)]
pub struct LayerMeter {
    stats: LayerStats,
    /// Whether there can be delays, bans, bots or costs other than 1.
    has_details: bool,
    /// The attempts allowed and rejected before the current step.
    before_step: (u64, u64),
    rejected: u64,
    /// By key, the attempts that were allowed and those that were rejected.
    keys: DenseCounts,
    /// By key, those of them that did not match the layer's filters, but met a ban.
    unmatched: Dense<u64>,
    bot_rejections: Dense<u64>,
    peaks: Vec<Peak>,
    /// Has the peaks instead, if they follow [`LayerMeter::charge`].
    deferred: Option<Box<DeferredPeaks>>,
    demand: Option<Box<PeakByKey>>,
}

impl LayerMeter {
    /// Measures peaks if the layer has a `period`, and each key's demand in it if `with_demand`.
    /// No attempt meets the layer after `last_instant`.
    pub fn new(
        stats: LayerStats,
        has_details: bool,
        period: Option<Nanos>,
        with_demand: bool,
        last_instant: Nanos,
    ) -> Self {
        let spans = period.into_iter().chain(stats.peak_over.iter().map(|span| span.length));
        Self {
            has_details,
            before_step: (0, 0),
            rejected: 0,
            keys: DenseCounts::default(),
            unmatched: Dense::default(),
            bot_rejections: Dense::default(),
            peaks: spans.map(|span| Peak::new(span, last_instant)).collect(),
            deferred: None,
            demand: period
                .filter(|_| with_demand)
                .map(|span| PeakByKey::new(span, last_instant).into()),
            stats,
        }
    }

    /// Lets idle cores work out the peak in its period, which takes a megabyte more.
    pub fn use_other_cores(&mut self) {
        self.peaks.iter_mut().take(1).for_each(Peak::use_other_cores);
    }

    /// Makes its peaks follow [`LayerMeter::charge`] instead of [`LayerMeter::depart`].
    pub fn with_deferred_peaks(mut self, last_instant: Nanos) -> Self {
        let deferred = DeferredPeaks::new(std::mem::take(&mut self.peaks), last_instant);
        Self { deferred: Some(Box::new(deferred)), ..self }
    }

    /// `attempts` reach the layer.
    #[inline]
    pub fn reach(&mut self, attempts: &[Attempt], now: Nanos) {
        if let Some(demand) = &mut self.demand {
            demand.note_each(attempts, now);
        }
    }

    /// The layer, which can pass a cost of `max_cost` at most, has decided `attempts`.
    #[inline(always)]
    pub fn record_decisions(&mut self, attempts: &[Attempt], max_cost: u64) {
        let (mut skipped, mut rejected) = (0, 0);
        // Rejections cannot be predicted, so they are counted without a branch.
        let decisions = attempts.iter().filter(|it| {
            let is_skipped = it.decision == Decision::SKIP;
            if is_skipped {
                skipped += 1;
            }
            !is_skipped
        });
        self.keys.add(decisions.map(|attempt| {
            let is_rejected = attempt.decision.is_rejection();
            rejected += u64::from(is_rejected);
            (attempt.key, is_rejected)
        }));
        if unlikely(self.has_details) {
            self.note_details(attempts, max_cost);
        }
        self.stats.skipped += skipped;
        self.stats.allowed += attempts.len() as u64 - skipped - rejected;
        self.rejected += rejected;
    }

    #[inline(never)]
    fn note_details(&mut self, attempts: &[Attempt], max_cost: u64) {
        let stats = &mut self.stats;
        for attempt in attempts.iter().filter(|attempt| attempt.has_key()) {
            let (delay, is_rejected) = (attempt.decision.delay(), attempt.decision.is_rejection());
            stats.delayed += u64::from(delay > Nanos::ZERO);
            stats.total_delay += delay.0 as f64;
            stats.longest_delay = stats.longest_delay.max(delay);
            stats.too_large +=
                u64::from(is_rejected & attempt.matches & (attempt.cost.count() > max_cost));
            if !attempt.matches && attempt.decision != Decision::SKIP {
                *self.unmatched.at(attempt.key) += 1;
            }
            if attempt.cohort.is_bot() && is_rejected {
                stats.bots_rejected += 1;
                *self.bot_rejections.at(attempt.key) += 1;
            }
        }
    }

    /// A key is banned.
    pub fn ban(&mut self) {
        self.stats.bans += 1;
    }

    /// Those of `attempts` that have a key leave the layer.
    #[inline(always)]
    pub fn depart(&mut self, attempts: &[Attempt], now: Nanos) {
        for peak in &mut self.peaks {
            peak.note_each(attempts, now);
        }
    }

    /// `attempts` leave the layer, under their key's own `limit` if it has one. Unless their cost
    /// `is_final`, [`LayerMeter::settle`] brings it.
    pub fn charge(
        &mut self,
        attempts: &[Attempt],
        now: Nanos,
        limit: Option<Rate>,
        is_final: bool,
    ) {
        let Some(deferred) = &mut self.deferred else { return };
        for attempt in attempts {
            deferred.depart(
                attempt.time(now),
                attempt.key,
                is_final.then_some(attempt.cost),
                limit,
            );
        }
    }

    /// Records the final cost of the single attempt in `attempts`. `departure` is its position in
    /// the order in which attempts left the layer.
    pub fn settle(&mut self, attempts: &[Attempt], departure: u32) {
        if let (Some(deferred), [attempt]) = (&mut self.deferred, attempts) {
            deferred.settle(departure, attempt.cost);
        }
    }

    /// The limit's count becomes `count`.
    pub fn set_limit(&mut self, count: f64) {
        let highest = self.stats.highest_limit.get_or_insert(count);
        *highest = highest.max(count);
    }

    /// Ends a step; `state` holds what the layer itself knows of it.
    pub fn close_step(&mut self, now: Nanos, state: LayerTimelineRow) {
        self.deferred.iter_mut().for_each(|deferred| deferred.close_step(now));
        self.peaks.iter_mut().take(1).for_each(|peak| peak.close_step(now));
        let totals = (self.stats.allowed, self.rejected);
        let (allowed, rejected) = std::mem::replace(&mut self.before_step, totals);
        self.stats.timeline.push(LayerTimelineRow {
            allowed: totals.0 - allowed,
            rejected: totals.1 - rejected,
            ..state
        });
    }

    /// The figures at the end of the run. Keys with equal counts are listed by their `key_rank`.
    pub fn finish(
        mut self,
        key_name: &dyn Fn(u32) -> String,
        key_rank: &dyn Fn(u32) -> u32,
    ) -> LayerStats {
        if let Some(mut deferred) = self.deferred.take() {
            self.stats.own_peak_ratio = deferred.own_ratio();
            self.peaks = deferred.peaks;
        }
        let by_step = self.peaks.first_mut().map(Peak::by_step).unwrap_or_default();
        let rows = self.stats.timeline.iter_mut().zip(by_step);
        rows.for_each(|(row, trailing)| row.trailing = Some(trailing));
        let rejected = self.keys.iter().filter(|(_, [_, rejected])| *rejected > 0);
        let top = highest(TOP, rejected.map(|(key, [_, it])| ((it, Reverse(key_rank(key))), key)));
        let offender = |((rejected, _), key)| RejectedKey {
            key: key_name(key),
            rejected,
            bots_rejected: self.bot_rejections.get(key),
            demand: self.demand.as_mut().map(|demand| demand.of(key)),
        };
        let has_matched = |&(key, [allowed, rejected]): &(u32, [u64; 2])| {
            allowed + rejected > self.unmatched.get(key)
        };
        LayerStats {
            keys: self.keys.iter().filter(has_matched).count() as u64,
            people_rejected: self.rejected - self.stats.bots_rejected,
            peaks: self.peaks.iter_mut().map(Peak::found).collect(),
            top: top.into_iter().map(offender).collect(),
            demand: self.demand.as_deref_mut().map(PeakByKey::distribution).unwrap_or_default(),
            is_demand_estimate: self.demand.as_deref_mut().is_some_and(PeakByKey::is_estimate),
            ..self.stats
        }
    }
}
