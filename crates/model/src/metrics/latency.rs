//! Percentiles of latency, by nearest rank.

use rlsim_base::dense::Dense;
use rlsim_base::units::Nanos;

/// The latencies of successes, in a log-linear histogram with the buckets of HdrHistogram.
///
/// Each doubling of latency has `2^BITS` buckets, so the default is accurate to 0.1%. Latencies of
/// zero are not recorded: they are the successes that the histogram does not account for.
#[derive(Clone, Debug)]
pub struct Latency<const BITS: u32 = 10> {
    buckets: Dense<u64>,
    recorded: u64,
    min: Nanos,
    max: Nanos,
    total: u128,
}

impl<const BITS: u32> Latency<BITS> {
    #[inline]
    pub(super) fn record(&mut self, latencies: impl Iterator<Item = Nanos>) {
        let Self { mut recorded, mut min, mut max, mut total, .. } = *self;
        for latency in latencies {
            (min, max) = (min.min(latency), max.max(latency));
            (recorded, total) = (recorded + 1, total + u128::from(latency.0));
            let shift = (latency.0 | 1 << BITS).ilog2() - BITS;
            *self.buckets.at((shift << BITS) + (latency.0 >> shift) as u32) += 1;
        }
        (self.recorded, self.min, self.max, self.total) = (recorded, min, max, total);
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
        self.recorded += other.recorded;
        self.total += other.total;
        other.buckets.iter().for_each(|(bucket, count)| *self.buckets.at(bucket) += count);
    }

    /// The mean over all `successes`, if there are any.
    pub fn mean(&self, successes: u64) -> Option<Nanos> {
        self.total.checked_div(successes.into()).map(Nanos::saturating)
    }

    /// The latency that `percent` of all `successes` do not exceed, if there are any.
    pub fn percentile(&self, percent: f64, successes: u64) -> Option<Nanos> {
        let rank = nearest_rank(percent, successes);
        match rank.saturating_sub(successes - self.recorded) {
            _ if successes == 0 => None,
            0 => Some(Nanos::ZERO),
            rank if rank == self.recorded => Some(self.max),
            rank => {
                let bucket = bucket_of_rank(&self.buckets, rank)?;
                let shift = (bucket >> BITS).saturating_sub(1);
                let middle = (u64::from(bucket - (shift << BITS)) << shift) + (1 << shift) / 2;
                // Digits beyond the fourth would come from the bucket's edges and not from the run.
                let unit = 10u64.pow(middle.max(1).ilog10().saturating_sub(3));
                let rounded = middle.saturating_add(unit / 2) / unit * unit;
                Some(Nanos(rounded).clamp(self.min, self.max))
            }
        }
    }
}

/// The bucket that holds the value of this `rank`, counted from 1.
fn bucket_of_rank(buckets: &Dense<u64>, rank: u64) -> Option<u32> {
    let mut seen = 0;
    let mut totals = buckets.iter().map(|(_, count)| {
        seen += count;
        seen
    });
    totals.position(|total| total >= rank).map(|bucket| bucket as u32)
}

/// The position, from 1, of the value that `percent` of `count` values do not exceed.
fn nearest_rank(percent: f64, count: u64) -> u64 {
    let parts_per_million = (percent * 1e4).round() as u128;
    (u128::from(count) * parts_per_million).div_ceil(1_000_000).max(1) as u64
}

/// The latencies of one step. While there are few, it keeps them all: selection is exact, and
/// faster than filling and reading a histogram.
#[derive(Debug, Default)]
pub(super) struct StepLatency {
    exact: Vec<Nanos>,
    histogram: Latency<7>,
}

impl StepLatency {
    const MAX_EXACT: usize = 1 << 16;

    pub fn record(&mut self, latencies: impl Iterator<Item = Nanos>) {
        self.exact.extend(latencies);
        if self.exact.len() > Self::MAX_EXACT || self.histogram.recorded > 0 {
            self.histogram.record(self.exact.drain(..));
        }
    }

    /// Ends a step that had `successes`, and returns the percentiles. `percents` must ascend.
    pub fn close<const N: usize>(
        &mut self,
        percents: [f64; N],
        successes: u64,
    ) -> [Option<Nanos>; N] {
        if self.histogram.recorded > 0 {
            let histogram = std::mem::take(&mut self.histogram);
            return percents.map(|percent| histogram.percentile(percent, successes));
        }
        let instant = successes - self.exact.len() as u64;
        // Selection leaves the lower values before the one that it finds, so they can be skipped.
        let mut skipped = 0;
        let found = percents.map(|percent| {
            match nearest_rank(percent, successes).saturating_sub(instant) as usize {
                _ if successes == 0 => None,
                0 => Some(Nanos::ZERO),
                rank => {
                    let value = *self.exact[skipped..].select_nth_unstable(rank - 1 - skipped).1;
                    skipped = rank - 1;
                    Some(value)
                }
            }
        });
        self.exact.clear();
        found
    }
}

impl<const BITS: u32> Default for Latency<BITS> {
    fn default() -> Self {
        Self {
            buckets: Dense::default(),
            recorded: 0,
            min: Nanos::NEVER,
            max: Nanos::ZERO,
            total: 0,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank_and_count_instant_successes() {
        let mut latency = <Latency>::default();
        latency.record((1..=100).map(Nanos::millis));
        for (percent, successes, millis) in [
            (50.0, 100, 50.0),
            (99.0, 100, 99.0),
            (100.0, 100, 100.0),
            (50.0, 200, 0.0),
            (99.0, 200, 98.0),
        ] {
            let found = latency.percentile(percent, successes).unwrap().as_millis();
            assert!(
                (found - millis).abs() <= millis / 1000.0,
                "p{percent} of {successes}: {found}"
            );
        }
        assert_eq!(<Latency>::default().percentile(50.0, 0), None);
    }

    #[test]
    fn a_step_has_the_same_percentiles_with_few_latencies_and_with_many() {
        let mut step = StepLatency::default();
        for (count, tolerance) in [(100, 0.0), (200_000, 0.01), (300, 0.0)] {
            (0..100).for_each(|first| {
                step.record((1..=count).skip(first).step_by(100).map(Nanos::millis))
            });
            let found = step.close([50.0, 75.0, 99.0], 2 * count).map(|it| it.unwrap().as_millis());
            for (found, share) in found.into_iter().zip([0.0, 0.5, 0.98]) {
                let exact = (count as f64 * share).round();
                assert!((found - exact).abs() <= exact * tolerance, "{count}: {found}");
            }
        }
    }
}
