//! How long goodput takes to come back after a fault.

use std::ops::Range;

use super::{CountKind, Counts};
use rlsim_base::units::Nanos;

/// Goodput has recovered when the success rate is this share of its value before the first fault.
const RECOVERED_SHARE: f64 = 0.9;
/// It must hold on average for this share of the run, or as much of it as is left.
const HOLD_SHARE: f64 = 0.05;

/// Whether goodput came back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Recovery {
    /// This long after the fault stopped.
    After(Nanos),
    /// Not while requests were arriving.
    Never,
}

/// The slowest recovery from those `faults` that stop before the arrivals do. `cells` holds the
/// counts in each `step` of the time in which requests arrive.
pub(super) fn recovery(cells: &[Counts], step: Nanos, faults: &[Range<Nanos>]) -> Option<Recovery> {
    let mut sums = vec![(0, 0)];
    sums.extend(cells.iter().scan((0, 0), |sum, counts| {
        *sum = (sum.0 + counts[CountKind::Succeeded], sum.1 + counts[CountKind::Requests]);
        Some(*sum)
    }));
    let index = |time: Nanos| cells.len().min(time.0.div_ceil(step.0) as usize);
    let share = |from: usize, to: usize| {
        (sums[to].0 - sums[from].0) as f64 / (sums[to].1 - sums[from].1) as f64
    };
    let first = faults.iter().map(|fault| fault.start).min()?;
    let before = cells.len().min((first.0 / step.0) as usize);
    let baseline = Some(share(0, before)).filter(|share| share.is_finite()).unwrap_or(1.0);
    let (steps, hold) = (cells.len(), (cells.len() as f64 * HOLD_SHARE).ceil() as usize);
    let has_recovered = |&at: &usize| {
        [at + 1, steps.min(at + hold)]
            .into_iter()
            .all(|to| share(at, to) >= RECOVERED_SHARE * baseline)
    };
    let recover = |fault: &Range<Nanos>| match (index(fault.end)..steps).find(has_recovered) {
        Some(at) => Recovery::After(step * at as u64 - fault.end),
        None => Recovery::Never,
    };
    faults.iter().filter(|fault| index(fault.end) < steps).map(recover).max()
}
