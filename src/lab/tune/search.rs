//! Which values to try next. Values are known by rank: 0 is the most wanted.
//!
//! A coarse scan comes first, then bisection wherever the goals that fail change over, then a
//! look just beyond the answer. A metric that turns out not to be monotonic gets a dense scan.

use std::collections::{BTreeMap, BTreeSet};

use super::goal::{Evaluation, Goal, Miss};

/// A range of no more steps than this is tried at every value.
const MAX_EXHAUSTIVE_STEPS: u64 = 16;
const SCAN_STEPS: u64 = 8;
const DENSE_STEPS: u64 = 64;
/// A metric that both rises and falls by this share of its highest value is not monotonic.
const MIN_REVERSAL: f64 = 0.1;

/// One value of the key, on all its seeds.
#[derive(Clone, Debug, Default)]
pub struct Trial {
    pub evaluations: Vec<Evaluation>,
    /// The lowest success rate of any seed.
    pub success_rate: Option<f64>,
}

impl Trial {
    pub fn passes(&self) -> bool {
        self.evaluations.iter().all(|evaluation| evaluation.miss.is_none())
    }

    pub fn missed<'a>(&self, goals: &'a [Goal]) -> impl Iterator<Item = (&'a Goal, Evaluation)> {
        goals.iter().zip(self.evaluations.iter().copied()).filter(|(_, it)| it.miss.is_some())
    }

    /// The lower success rate of two trials, and for each goal the evaluation that `pick` gives.
    pub fn combined(
        self,
        other: Self,
        goals: &[Goal],
        pick: fn(&Goal, Evaluation, Evaluation) -> Evaluation,
    ) -> Self {
        let pairs = goals.iter().zip(self.evaluations).zip(other.evaluations);
        Self {
            evaluations: pairs.map(|((goal, one), other)| pick(goal, one, other)).collect(),
            success_rate: self.success_rate.into_iter().chain(other.success_rate).reduce(f64::min),
        }
    }

    /// Whether no goal fails in both trials, so that a value between them may meet all goals.
    fn complements(&self, other: &Self) -> bool {
        let mut pairs = self.evaluations.iter().zip(&other.evaluations);
        pairs.all(|(a, b)| a.miss.is_none() || b.miss.is_none())
    }
}

/// The values tried so far, by rank.
#[derive(Clone, Debug, Default)]
pub struct Trials(pub BTreeMap<u64, Trial>);

impl Trials {
    /// The best rank that meets all goals.
    pub fn answer(&self) -> Option<u64> {
        self.0.iter().find(|(_, trial)| trial.passes()).map(|(&rank, _)| rank)
    }

    /// Whether the goal at `goal` changes between met and not met more than once, or its metric
    /// clearly both rises and falls.
    pub fn is_non_monotonic(&self, goal: usize) -> bool {
        let evaluations = || self.0.values().map(|trial| trial.evaluations[goal]);
        let mut met: Vec<_> = evaluations().map(|evaluation| evaluation.miss.is_none()).collect();
        met.dedup();
        let is_true = |evaluation: &Evaluation| matches!(evaluation.miss, None | Some(Miss::Bound));
        let (mut low, mut high, mut rise, mut fall) = (f64::INFINITY, 0.0f64, 0.0f64, 0.0f64);
        for value in evaluations().filter(is_true).filter_map(|evaluation| evaluation.value) {
            (low, high) = (low.min(value), high.max(value));
            (rise, fall) = (rise.max(value - low), fall.max(high - value));
        }
        met.len() > 2 || rise.min(fall) > MIN_REVERSAL * high
    }

    /// The ranks up to `last` to try next; none once the search is over.
    pub fn next(&self, last: u64) -> Vec<u64> {
        let spread = |steps: u64| {
            let rank = move |step| u128::from(last) * u128::from(step) / u128::from(steps);
            (0..=steps).map(move |step| rank(step) as u64)
        };
        let near_ends = [last / 32, last / 256].into_iter().flat_map(|gap| [gap, last - gap]);
        let scan =
            spread(if last <= MAX_EXHAUSTIVE_STEPS { MAX_EXHAUSTIVE_STEPS } else { SCAN_STEPS })
                .chain(near_ends);
        let answer = self.answer();
        let better = |rank: &u64| answer.is_none_or(|answer| *rank < answer);
        let pairs = self.0.iter().zip(self.0.iter().skip(1));
        let gaps = pairs
            .filter(|((a, left), (b, right))| better(a) && *b - *a > 1 && left.complements(right));
        let middle = gaps.map(|((a, _), (b, _))| a.midpoint(*b)).take(1);
        let before_answer = |gap| answer?.checked_sub(gap);
        let beyond = [2, 3, 5, 9].into_iter().filter_map(before_answer);
        let goals = self.0.values().next().map_or(0, |trial| trial.evaluations.len());
        let dense =
            spread(DENSE_STEPS).filter(better).chain((1..=DENSE_STEPS).filter_map(before_answer));
        let is_non_monotonic = (0..goals).any(|goal| self.is_non_monotonic(goal));
        let dense = dense.filter(|_| is_non_monotonic);
        let stages: [BTreeSet<u64>; 4] =
            [scan.collect(), middle.collect(), beyond.collect(), dense.collect()];
        let is_new = |rank: &u64| !self.0.contains_key(rank);
        let mut untried =
            stages.into_iter().map(|it| Vec::from_iter(it.into_iter().filter(is_new)));
        untried.find(|ranks| !ranks.is_empty()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Searches with goals whose metrics must be at most 1.
    fn search(last: u64, metrics: &[&dyn Fn(f64) -> f64]) -> Trials {
        let mut trials = Trials::default();
        while let ranks @ [_, ..] = &trials.next(last)[..] {
            for &rank in ranks {
                let evaluation = |value: f64| Evaluation {
                    value: Some(value),
                    miss: (value > 1.0).then_some(Miss::Bound),
                    ..Evaluation::default()
                };
                let evaluations =
                    metrics.iter().map(|metric| evaluation(metric(rank as f64))).collect();
                trials.0.insert(rank, Trial { evaluations, success_rate: None });
            }
        }
        trials
    }

    #[test]
    fn every_threshold_is_found_in_few_trials() {
        for threshold in 0..=501 {
            let trials = search(500, &[&|rank| if rank < threshold as f64 { 2.0 } else { 0.0 }]);
            assert_eq!(trials.answer(), Some(threshold).filter(|&rank| rank <= 500));
            assert!(trials.0.len() <= 23 && !trials.is_non_monotonic(0));
        }
    }

    #[test]
    fn a_narrow_window_between_two_goals_is_found() {
        let trials = search(1_000_000, &[&|rank| 700_001.0 / rank, &|rank| rank / 700_002.0]);
        assert_eq!(trials.answer(), Some(700_001));
    }

    #[test]
    fn a_valley_that_the_first_scan_misses_is_found() {
        let trials = search(1000, &[&|rank| (rank - 310.0).abs() / 12.0]);
        assert_eq!((trials.answer(), trials.is_non_monotonic(0)), (Some(298), true));
    }
}
