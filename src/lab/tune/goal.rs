//! A bound on a metric, and how a run is evaluated against it.

use std::cmp::Ordering;

use super::validity;
use crate::lab::metric::{Catalogue, ScopedMetric};
use crate::report::spacing;
use rlsim_base::display::format_value;
use rlsim_base::display::words::{counted, percent};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::table::{Column, Unit};
use rlsim_base::units::{Nanos, thousands};
use rlsim_model::metrics::estimate::Estimate;
use rlsim_model::metrics::{Expectation, Metric, Notation, Results};
use rlsim_model::traffic::Spacing;
use rlsim_scenario::{Baseline, Plan};

/// Each sign, the side of the bound that meets it, and whether the bound itself meets it.
const SIGNS: [(&str, Ordering, bool); 6] = [
    ("<=", Ordering::Less, true),
    (">=", Ordering::Greater, true),
    ("==", Ordering::Equal, true),
    ("<", Ordering::Less, false),
    (">", Ordering::Greater, false),
    ("=", Ordering::Equal, true),
];
/// Figures that differ by less than this share are equal.
const ROUNDING: f64 = 1e-12;

/// A share needs this many expected cases beyond its bound: with none seen in n, the true share
/// may still be 3/n at 95% confidence.
const CASES_FOR_A_SHARE: f64 = 3.0;
/// A percentile needs this many requests beyond it.
const CASES_FOR_A_PERCENTILE: f64 = 10.0;

/// Such as `p99_ms<200`.
#[derive(Clone, Debug)]
pub struct Goal {
    pub text: String,
    pub measured: ScopedMetric,
    /// The column that the user named.
    pub column: Column,
    pub bound: f64,
    /// The metric as the user named it. `measured` has `rejected` where this has
    /// `rejected_bunched`.
    named: Metric,
    notation: Notation,
    side: Ordering,
    inclusive: bool,
}

/// Why a goal is not met.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Miss {
    /// The figure is on the wrong side of the bound.
    Bound,
    NoValue,
    /// The latency meets the bound only because this share of requests timed out or was dropped.
    Lost(f64),
    /// The latency meets the bound only because the run ends while the backlog still grows.
    Backlog,
    /// `count` attempts cost more than the layer at this position can ever allow, which fails every
    /// goal.
    TooLarge {
        layer: usize,
        count: u64,
    },
}

/// How one value of the key does against a goal, on the worst of its seeds.
#[derive(Clone, Copy, Debug, Default)]
pub struct Evaluation {
    pub value: Option<f64>,
    pub miss: Option<Miss>,
    /// The worst seed, and whether there were others.
    pub seed: u64,
    pub is_repeated: bool,
    /// The spacing of the worst run, if a log has coarse timestamps.
    pub spacing: Option<Spacing>,
    pub is_estimated_peak: bool,
    /// How many people, attempts or successes the figure was taken over.
    pub sample: Option<validity::SampleSize>,
    /// The figure over all seeds.
    pub estimate: Estimate,
}

impl Goal {
    /// Reads a metric, a sign and a value, as `--goal` and `--expect` take them.
    pub fn parse(place: &SourceSpan, catalogue: &Catalogue) -> Result<Self> {
        let text = place.text();
        let at = text.find(['<', '>', '=']).unwrap_or(text.len());
        let Some(&(sign, side, inclusive)) = SIGNS.iter().find(|it| text[at..].starts_with(it.0))
        else {
            let error = place.error("expected a metric, one of < <= = >= >, and a value");
            let flag = &place.source().name;
            return Err(error.help(format!("put it in quotes, for the shell: {flag} 'p99_ms<200'")));
        };
        let mut measured = catalogue.find(&place.part(0..at))?;
        let (column, named) = (measured.column(), measured.metric.clone());
        let (bound, notation) = bound(&place.part(at + sign.len()..text.len()), &named)?;
        measured.metric = named.bunched_of().unwrap_or(measured.metric);
        let text = text.trim().to_owned();
        Ok(Self { text, measured, column, bound, named, notation, side, inclusive })
    }

    /// Whether the goal names a column such as `rejected_bunched`, and so ignores spread requests.
    pub fn is_bunched_only(&self) -> bool {
        self.named != self.measured.metric
    }

    pub fn needs_baseline(&self) -> bool {
        self.measured.metric.needs_baseline()
    }

    fn allows(&self, value: f64) -> bool {
        match (value - self.bound).abs() <= self.bound * ROUNDING {
            true => self.inclusive,
            false => value.total_cmp(&self.bound) == self.side,
        }
    }

    /// How far `value` is on the wrong side of the bound; negative on the right one.
    fn excess(&self, value: Option<f64>) -> f64 {
        value.map_or(f64::INFINITY, |value| match self.side {
            Ordering::Less => value - self.bound,
            Ordering::Equal => (value - self.bound).abs(),
            Ordering::Greater => self.bound - value,
        })
    }

    /// A key that sorts evaluations from best to worst. A misleading figure is worse than one that
    /// misses the bound.
    pub fn badness(&self, evaluation: &Evaluation) -> (u8, f64) {
        let excess = self.excess(evaluation.value);
        match evaluation.miss {
            None => (0, excess),
            Some(Miss::Bound) => (1, excess),
            Some(Miss::Backlog) => (2, excess),
            Some(Miss::Lost(share)) => (3, share),
            Some(Miss::TooLarge { count, .. }) => (4, count as f64),
            Some(Miss::NoValue) => (5, 0.0),
        }
    }

    /// The latency percentile that the goal bounds from above, if it is such a goal.
    pub fn percentile(&self) -> Option<f64> {
        self.measured.metric.percentile().filter(|_| self.side != Ordering::Greater)
    }

    /// The evaluation on one run, in which the metric has `value`. A `fatal` miss fails any goal.
    pub fn evaluate(&self, value: Option<f64>, run: &Results, fatal: Option<Miss>) -> Evaluation {
        let scope = &self.measured.scope;
        let miss = match (value, self.percentile()) {
            _ if fatal.is_some() => fatal,
            (None, _) => Some(Miss::NoValue),
            (Some(value), _) if !self.allows(value) => Some(Miss::Bound),
            (_, None) => None,
            (_, Some(percent)) => match validity::with_lost(run, scope, percent) {
                Some((millis, lost)) if !self.allows(millis) => Some(Miss::Lost(lost)),
                _ => validity::backlog_grows(run, scope).then_some(Miss::Backlog),
            },
        };
        let sample = validity::SampleSize::of(run, &self.measured);
        let is_estimated_peak = scope.is_estimate(&self.measured.metric, run);
        let estimate = Estimate::from_iter(value);
        Evaluation { value, miss, is_estimated_peak, sample, estimate, ..Evaluation::default() }
    }

    /// Merges the evaluation of one more seed into the `worst` so far.
    pub fn worse(&self, worst: Evaluation, other: Evaluation) -> Evaluation {
        let mut estimate = worst.estimate;
        other.value.into_iter().for_each(|value| estimate.add(value));
        let is_worse = self.badness(&other) > self.badness(&worst);
        Evaluation { estimate, is_repeated: true, ..if is_worse { other } else { worst } }
    }

    /// The evaluation that decides for a log with coarse timestamps: the worse of the two, unless
    /// the goal names the bunched one.
    pub fn binding(&self, spread: Evaluation, bunched: Evaluation) -> Evaluation {
        let is_bunched = self.is_bunched_only() || self.badness(&bunched) > self.badness(&spread);
        if is_bunched { bunched } else { spread }
    }

    /// Formats `value`, with more digits if it would otherwise look like the bound.
    pub fn shown(&self, value: f64) -> String {
        let unit = self.column.unit;
        match format_value(value, unit) {
            short if value == self.bound || short != format_value(self.bound, unit) => short,
            _ if unit == Unit::Share => format!("{}%", (value * 1e8).round() / 1e6),
            _ => format!("{}", (value * 1e6).round() / 1e6),
        }
    }

    /// A warning, if `sample` is too small to show that the goal holds.
    pub fn sample_caveat(&self, sample: validity::SampleSize) -> Option<String> {
        let (tail, cases) = match (self.percentile(), self.column.unit) {
            (Some(percent), _) => ((100.0 - percent) / 100.0, CASES_FOR_A_PERCENTILE),
            (None, Unit::Share) => (self.bound.min(1.0 - self.bound), CASES_FOR_A_SHARE),
            _ => return None,
        };
        let (needed, size) = ((cases / tail).round() as u64, sample.size);
        let (needed_text, size_text, noun) = (thousands(needed), thousands(size), sample.noun);
        let mut caveat = format!(
            "the sample is too small for {}: it needs {needed_text} {noun}, \
             but a run has {size_text}",
            self.text
        );
        if self.percentile().is_none() && (size as f64) * tail < 1.0 {
            caveat += &format!(", and {} of them is less than one", percent(tail));
        }
        (tail > 0.0 && size < needed).then_some(caveat)
    }

    /// Why `evaluation` misses the goal, such as `p99_ms is 250 ms`. `layers` has their names.
    pub fn reason(&self, evaluation: &Evaluation, layers: &[String]) -> Option<String> {
        let name = &self.column.name;
        let reason = match evaluation.miss? {
            Miss::TooLarge { layer, count } => {
                let (layer, attempts) = (layers.get(layer)?, counted(count, "attempt"));
                return Some(format!("the layer `{layer}` can never allow the cost of {attempts}"));
            }
            Miss::Bound => format!("{name} is {}", self.shown(evaluation.value?)),
            Miss::NoValue => format!("{name} has no value"),
            Miss::Lost(share) => format!(
                "{name} looks good only because {} of requests timed out or were dropped",
                percent(share)
            ),
            Miss::Backlog => "the backlog still grows when the run ends".to_owned(),
        };
        Some(match evaluation.spacing {
            Some(spacing) => format!("{reason} {}", spacing::with_requests(spacing)),
            None => reason,
        })
    }
}

/// The expectation that is written as a goal at `place`. It applies to all `plans` but a baseline,
/// unless that is the only one.
pub fn expectation(place: &SourceSpan, plans: &[Plan]) -> Result<Expectation> {
    let is_judged =
        |plan: &&Plan| plans.len() == 1 || !matches!(plan.baseline, Some(Baseline::Itself));
    let mut catalogue = Catalogue::default();
    plans.iter().filter(is_judged).for_each(|plan| catalogue.add(plan));
    let Goal { measured, named, side, inclusive, bound, notation, .. } =
        Goal::parse(place, &catalogue)?;
    Ok(Expectation {
        setups: plans.iter().filter(is_judged).map(|plan| plan.name.clone()).collect(),
        scope: measured.scope,
        metric: named,
        min: side.is_ge().then_some(bound),
        max: side.is_le().then_some(bound),
        is_strict: !inclusive,
        notation,
    })
}

/// A number in the metric's unit, a percentage for a share, or a duration for a time.
fn bound(place: &SourceSpan, metric: &Metric) -> Result<(f64, Notation)> {
    let (text, unit) = (place.text().trim(), metric.unit());
    let number =
        |text: &str| text.trim().parse().ok().filter(|it: &f64| it.is_finite() && *it >= 0.0);
    let percent = text.strip_suffix('%').and_then(number).map(|percent| percent / 100.0);
    let duration = text.parse::<Nanos>().ok();
    let (with_unit, wanted) = match unit {
        Unit::Share => (percent, "a share, such as 0.01 or 1%"),
        Unit::Millis => (duration.map(Nanos::as_millis), "milliseconds, or a duration such as 2s"),
        Unit::Seconds => (duration.map(Nanos::as_seconds), "seconds, or a duration such as 2m"),
        _ => (None, "a plain number, zero or above"),
    };
    match number(text).or(with_unit) {
        Some(share) if unit == Unit::Share && share > 1.0 && *metric != Metric::Overshoot => {
            let error = place.error(format!("`{metric}` is a share, so it is at most 1"));
            Err(percent.map_or(error.clone().help(format!("did you mean `{text}%`?")), |_| error))
        }
        Some(bound) if number(text).is_some() => Ok((bound, Notation::Number)),
        Some(bound) if unit == Unit::Share => Ok((bound, Notation::Percent)),
        Some(bound) => Ok((bound, Notation::Duration)),
        None => Err(place.error(format!("expected {wanted}, found `{text}`"))),
    }
}
