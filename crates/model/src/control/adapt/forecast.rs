//! `headroom` times the ARIMA(p,1,0) forecast of the next interval's demand.
//!
//! The next change in demand is a linear function of the last p changes, with no constant, fitted
//! by least squares. History that cannot determine the fit forecasts its last value.
//!
//! The sums of the normal equations are kept as exact integers and updated at each interval, so a
//! forecast takes the same time for any length of history.

use std::collections::VecDeque;

use super::controller::{ControlInput, ControlRule, ControllerKind, LimitValue, Observations};
use rlsim_base::settings::{Count, Positive, Settings};

pub const KIND: ControllerKind = ControllerKind {
    name: "forecast",
    keys: Options::KEYS,
    input: ControlInput::Demand,
    default_range: [0.0, 10.0],
    build: |table, bounds| {
        if matches!(bounds.start, LimitValue::InFlight(_)) {
            return Err(table.error_at("by", "`forecast` is for rate limits"));
        }
        let options = Options::pick(table)?;
        let scale = options.headroom.0 * bounds.intervals_per_period();
        let model = Autoregression::new(options.p.0 as usize, options.history.0 as usize - 1);
        Ok(Box::new(Forecast { scale, last: None, model }))
    },
};

settings! {
    struct Options {
        /// What the forecast is multiplied by. Default: 1.2.
        headroom: Positive<f64> = Positive(1.2),
        /// How many past changes predict the next. Default: 5.
        p: Count<1, 50> = Count(5),
        /// How many of the latest intervals the model is fitted to. Default: 120.
        history: Count<1, 10_000> = Count(120),
    }
}

/// Demand is capped here, so that 10,000 squares of it cannot overflow a sum.
const MAX_DEMAND: u64 = 1 << 56;
/// A pivot below this share of the largest sum of squares is rounding error: the changes are
/// collinear.
const NEGLIGIBLE: f64 = 1e-13;
/// The variance of the fitted value over that of the noise, which is under 1 within the history's
/// range.
const MAX_LEVERAGE: f64 = 10.0;

#[derive(Clone, Debug)]
struct Forecast {
    /// Converts an interval's demand to the limit's count, with the headroom.
    scale: f64,
    /// The demand of the last interval.
    last: Option<i64>,
    model: Autoregression,
}

impl ControlRule for Forecast {
    fn next(&mut self, _: f64, observed: &Observations) -> f64 {
        let demand = observed.demand.min(MAX_DEMAND) as i64;
        if let Some(last) = self.last.replace(demand) {
            self.model.push(demand - last);
        }
        (demand as f64 + self.model.next_change().unwrap_or(0.0)) * self.scale
    }
}

/// A least-squares fit of each change to the `p` changes before it. An equation is a run of `p + 1`
/// consecutive changes.
#[derive(Clone, Debug)]
struct Autoregression {
    p: usize,
    max_changes: usize,
    changes: VecDeque<i64>,
    /// Row `i`, column `j <= i` is the sum over all equations of their change `i` times their
    /// change `j`.
    sums: Vec<i128>,
    /// Scratch space for the factorisation: the rows of `sums`, and then a row for the latest
    /// changes.
    factors: Vec<f64>,
}

impl Autoregression {
    fn new(p: usize, max_changes: usize) -> Self {
        let (sums, factors) = (vec![0; (p + 1) * (p + 1)], vec![0.0; (p + 2) * p]);
        Self { p, max_changes, changes: VecDeque::new(), sums, factors }
    }

    fn push(&mut self, change: i64) {
        self.changes.push_back(change);
        if let Some(newest) = self.changes.len().checked_sub(self.p + 1) {
            self.add_equation(newest, 1);
            if self.changes.len() > self.max_changes {
                self.add_equation(0, -1);
            }
        }
        if self.changes.len() > self.max_changes {
            self.changes.pop_front();
        }
    }

    /// Adds `sign` times the equation that starts at the change `start` to the sums.
    fn add_equation(&mut self, start: usize, sign: i64) {
        let equation = self.changes.range(start..=start + self.p);
        for (i, &change) in equation.clone().enumerate().filter(|(_, change)| **change != 0) {
            for (sum, &other) in
                self.sums[i * (self.p + 1)..][..=i].iter_mut().zip(equation.clone())
            {
                *sum += i128::from(sign * change) * i128::from(other);
            }
        }
    }

    /// The predicted change, from the last `p` changes.
    ///
    /// There is none if the history is flat or collinear, or has fewer than three equations for
    /// each coefficient, below which a fit follows the noise. Nor is there one if the latest
    /// changes are far outside those that were fitted, as just after a jump, which would multiply
    /// the fit's noise.
    fn next_change(&mut self) -> Option<f64> {
        let p = self.p;
        let equations = self.changes.len().checked_sub(p).filter(|&count| count >= 3 * p)?;
        let latest = self.changes.range(equations..);
        if latest.clone().all(|&change| change == 0) {
            return None;
        }
        let (fitted, last_row) = self.factors.split_at_mut((p + 1) * p);
        last_row.iter_mut().zip(latest).for_each(|(factor, &change)| *factor = change as f64);
        for (row, sums) in fitted.chunks_mut(p).zip(self.sums.chunks(p + 1)) {
            row.iter_mut().zip(sums).for_each(|(factor, &sum)| *factor = to_float(sum));
        }
        let largest = (0..p).map(|k| self.factors[k * p + k]).fold(0.0, f64::max);
        // This is an LDL decomposition of the first `p` rows. Eliminating in the last two rows as
        // well expresses the targets and the latest changes in an orthogonal basis.
        let (factors, mut forecast, mut leverage) = (&mut self.factors[..], 0.0, 0.0);
        for k in 0..p {
            let pivot = Some(factors[k * p + k]).filter(|&pivot| pivot > NEGLIGIBLE * largest)?;
            let weight = factors[(p + 1) * p + k] / pivot;
            forecast += weight * factors[p * p + k];
            leverage += weight * factors[(p + 1) * p + k];
            for column in k + 1..p {
                let ratio = factors[column * p + k] / pivot;
                for row in column..p + 2 {
                    factors[row * p + column] -= ratio * factors[row * p + k];
                }
            }
        }
        (leverage <= MAX_LEVERAGE).then_some(forecast)
    }
}

/// Converts through 64 bits where it can, since the 128-bit conversion is a slow library call.
fn to_float(sum: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(sum: i128) -> f64 {
        sum as f64
    }
    i64::try_from(sum).map_or_else(|_| wide(sum), |sum| sum as f64)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next_change(history: &[i64], p: usize, max_changes: usize) -> Option<f64> {
        let mut model = Autoregression::new(p, max_changes);
        history.array_windows().for_each(|[from, to]| model.push(to - from));
        model.next_change()
    }

    #[test]
    fn what_has_left_the_history_leaves_no_trace() {
        let recent: Vec<_> = (0..41).map(|step| step * step * 7 % 31).collect();
        let after_spike = [&[3, 1 << 56, 0, 1 << 55][..], &recent].concat();
        assert!(next_change(&recent, 3, 40).is_some());
        assert_eq!(next_change(&after_spike, 3, 40), next_change(&recent, 3, 40));
    }

    #[test]
    fn an_exact_recurrence_is_continued() {
        // The changes 1, 3, 2, -1, -3, -2 repeat, and each is the last less the one before it.
        let history: Vec<_> = [0, 1, 4, 6, 5, 2].into_iter().cycle().take(27).collect();
        assert!((next_change(&history, 2, 100).unwrap() - 2.0).abs() < 1e-9);
    }

    #[test]
    fn history_that_cannot_determine_a_fit_gives_none() {
        let short = [3, 9, 4, 7, 1, 8, 2, 6];
        let ramp: Vec<_> = (0..60).map(|step| step * 10).collect();
        for history in [&short[..], &[5; 60], &ramp] {
            assert_eq!(next_change(history, 5, 100), None);
        }
    }
}
