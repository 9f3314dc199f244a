//! `headroom` times the ARIMA(p,1,0) forecast of the next interval's demand.
//!
//! The next change in demand is a linear function of the last p changes, with no constant, fitted
//! by least squares. History that cannot determine the fit forecasts its last value.

use std::collections::VecDeque;

use super::controller::{ControlInput, Controller, ControllerKind, LimitValue, Observations};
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
        Ok(Box::new(Forecast { options, scale, history: VecDeque::new() }))
    },
};

settings! {
    struct Options {
        /// What the forecast is multiplied by. Default: 1.2.
        headroom: Positive<f64> = Positive(1.2),
        /// How many past changes predict the next. Default: 5.
        p: Count<1, 50> = Count(5),
        /// The latest intervals that the model is fitted to. Default: 120.
        history: Count<1, 10_000> = Count(120),
    }
}

#[derive(Clone, Debug)]
struct Forecast {
    options: Options,
    /// Converts an interval's demand to the limit's count, with the headroom.
    scale: f64,
    history: VecDeque<f64>,
}

impl Controller for Forecast {
    fn next(&mut self, _: f64, observed: &Observations) -> f64 {
        if self.history.len() as u64 == self.options.history.0 {
            self.history.pop_front();
        }
        let last = observed.demand as f64;
        self.history.push_back(last);
        let change = next_change(self.history.make_contiguous(), self.options.p.0 as usize);
        (last + change.unwrap_or(0.0)) * self.scale
    }
}

/// The predicted change after `history`, from its last `p` changes.
///
/// There is none if the history is flat or collinear, or has fewer than three equations for each
/// coefficient, below which a fit follows the noise. Nor is there one if the latest changes are far
/// outside those that were fitted, as just after a jump, which would multiply the fit's noise.
fn next_change(history: &[f64], p: usize) -> Option<f64> {
    const NEGLIGIBLE: f64 = 1e-9;
    /// The variance of the fitted value over that of the noise; under 1 within the history's range.
    const MAX_LEVERAGE: f64 = 10.0;
    let changes: Vec<_> = history.array_windows().map(|[from, to]| to - from).collect();
    let equations = changes.len().checked_sub(p).filter(|&equations| equations >= 3 * p)?;
    // This is a QR decomposition by modified Gram-Schmidt. Each column has one row more than the
    // equations, with the latest changes. That row is left out of the inner products but otherwise
    // transformed like the rest, so it ends as those changes in the orthonormal basis.
    let dot = |a: &[f64], b: &[f64]| a[..equations].iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut columns: Vec<_> = changes.windows(equations + 1).rev().map(<[f64]>::to_vec).collect();
    let mut residuals = changes[p..].to_vec();
    let (mut forecast, mut leverage, mut min_norm, mut max_norm) = (0.0, 0.0, f64::MAX, 0.0_f64);
    while let Some(mut basis) = columns.pop() {
        let norm = dot(&basis, &basis).sqrt();
        (min_norm, max_norm) = (min_norm.min(norm), max_norm.max(norm));
        basis.iter_mut().for_each(|value| *value /= norm);
        forecast += dot(&basis, &residuals) * basis[equations];
        leverage += basis[equations] * basis[equations];
        for column in columns.iter_mut().chain([&mut residuals]) {
            let projection = dot(&basis, column);
            column.iter_mut().zip(&basis).for_each(|(value, unit)| *value -= projection * unit);
        }
    }
    (min_norm > NEGLIGIBLE * max_norm && leverage <= MAX_LEVERAGE).then_some(forecast)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_exact_recurrence_is_continued() {
        // The changes 1, 3, 2, -1, -3, -2 repeat, and each is the last less the one before it.
        let history: Vec<_> = [0.0, 1.0, 4.0, 6.0, 5.0, 2.0].into_iter().cycle().take(27).collect();
        assert!((next_change(&history, 2).unwrap() - 2.0).abs() < 1e-9);
    }

    #[test]
    fn history_that_cannot_determine_a_fit_gives_none() {
        let short = [3.0, 9.0, 4.0, 7.0, 1.0, 8.0, 2.0, 6.0];
        let ramp: Vec<_> = (0..60).map(|step| f64::from(step) * 10.0).collect();
        for history in [&short[..], &[5.0; 60], &ramp] {
            assert_eq!(next_change(history, 5), None);
        }
    }
}
