//! The peaks of a layer whose keys have their own limits, or whose costs are known only later.
//!
//! A departure counts at its own time with its final cost. So it is held back, with all later
//! departures, until that cost is known.

use std::collections::{BTreeMap, VecDeque};

use super::peak::{Peak, PeakByKey};
use rlsim_base::dense::Dense;
use rlsim_base::units::{Cost, Nanos, Rate};

#[derive(Clone, Copy, Debug)]
struct Departure {
    time: Nanos,
    key: u32,
    /// `None` until it is settled.
    cost: Option<Cost>,
    /// Its key's own limit, if it has one.
    limit: Option<Rate>,
}

/// Feeds departures to peaks, in order.
#[derive(Debug)]
pub(super) struct DeferredPeaks {
    pub peaks: Vec<Peak>,
    /// For each period that a key's own limit has, the peaks of those keys.
    by_period: BTreeMap<Nanos, PeakByKey>,
    /// By key, its own limit.
    limits: Dense<Option<Rate>>,
    last_instant: Nanos,
    held: VecDeque<Departure>,
    /// How many departures have been counted, which is the number of the first in `held`.
    counted: u64,
    /// The ends of steps that are held back, each with how many departures came before it.
    step_ends: VecDeque<(u64, Nanos)>,
}

impl DeferredPeaks {
    /// No attempt leaves the layer after `last_instant`.
    pub fn new(peaks: Vec<Peak>, last_instant: Nanos) -> Self {
        Self {
            peaks,
            by_period: BTreeMap::new(),
            last_instant,
            limits: Dense::default(),
            held: VecDeque::new(),
            counted: 0,
            step_ends: VecDeque::new(),
        }
    }

    /// An attempt of `key` leaves at `time`. Without a `cost`, it has yet to be settled.
    #[inline]
    pub fn depart(&mut self, time: Nanos, key: u32, cost: Option<Cost>, limit: Option<Rate>) {
        match cost {
            Some(cost) if self.held.is_empty() => self.count(time, key, cost, limit),
            _ => self.held.push_back(Departure { time, key, cost, limit }),
        }
    }

    /// Gives the departure with this `number`, counted from 0 and wrapping around, its `cost`.
    pub fn settle(&mut self, number: u32, cost: Cost) {
        self.held[number.wrapping_sub(self.counted as u32) as usize].cost = Some(cost);
        self.count_settled();
    }

    /// A step of the timeline ends `now`.
    pub fn close_step(&mut self, now: Nanos) {
        self.step_ends.push_back((self.counted + self.held.len() as u64, now));
        self.count_settled();
    }

    fn count_settled(&mut self) {
        loop {
            while let Some((_, end)) = self.step_ends.pop_front_if(|it| it.0 == self.counted) {
                self.peaks.iter_mut().take(1).for_each(|peak| peak.close_step(end));
            }
            let Some(&Departure { time, key, cost: Some(cost), limit }) = self.held.front() else {
                return;
            };
            self.held.pop_front();
            self.count(time, key, cost, limit);
        }
    }

    #[inline]
    fn count(&mut self, time: Nanos, key: u32, cost: Cost, limit: Option<Rate>) {
        self.counted += 1;
        self.peaks.iter_mut().for_each(|peak| peak.note(time, key, cost));
        if let Some(period) = limit.map(Rate::period) {
            let new_peaks = || PeakByKey::new(period, self.last_instant);
            self.by_period.entry(period).or_insert_with(new_peaks).note(time, key, cost);
            *self.limits.at(key) = limit;
        }
    }

    /// The highest ratio of any key's peak to that key's own limit.
    pub fn own_ratio(&mut self) -> Option<f64> {
        let ratios = self.limits.iter().filter_map(|(key, &limit)| {
            Some(self.by_period.get_mut(&limit?.period())?.of(key) as f64 / limit?.count())
        });
        ratios.reduce(f64::max)
    }
}
