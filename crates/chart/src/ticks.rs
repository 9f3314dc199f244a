//! Round values along an axis, and their labels.

use itertools::{chain, iproduct};
use jiff::Timestamp;
use jiff::fmt::strtime;

use super::phrase::{DATE, DAY_OF_MONTH, Translations};
use rlsim_base::display::number::{format_value, places, trimmed};
use rlsim_base::table::Unit;
use rlsim_base::units::Nanos;

#[derive(Clone, Debug)]
pub(super) enum AxisKind {
    Linear(Unit),
    Log(Unit),
    Time { epoch: Option<Nanos> },
    Percentile,
    Categories(Vec<String>),
}

/// A position and its label.
pub(super) type AxisTick = (f64, String);

/// The seconds between ticks on an axis of time. Below and above these, steps are decimal.
const CLOCK_STEPS: [u32; 19] = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400,
    172_800,
];
const DAY: f64 = 86_400.0;

impl AxisKind {
    /// Values that cut a range into no more than `count` steps; some may lie just outside it.
    pub fn ticks(&self, low: f64, high: f64, count: usize, words: &Translations) -> Vec<AxisTick> {
        let tick = |value, unit| (value, words.translate(&label(value, unit)));
        let round = |low: f64, high: f64, unit| {
            multiples(low, high, step(high - low, count, unit)).map(|it| tick(it, unit)).collect()
        };
        let span = high - low;
        let exponents = |first| multiples(first, high, step(span, count, Unit::Count));
        match *self {
            Self::Linear(unit) => round(low, high, unit),
            Self::Time { epoch: None } => round(low, high, Unit::Seconds),
            // A range of less than a few doublings may contain no power of ten.
            Self::Log(unit) if span < 0.8 => {
                round(libm::pow(10.0, low), libm::pow(10.0, high), unit)
            }
            Self::Log(unit) => {
                let factors =
                    if span * 2.0 <= count as f64 { &[1.0, 2.0, 5.0][..] } else { &[1.0] };
                let values = iproduct!(exponents(low.floor()), factors);
                values.map(|(n, factor)| tick(factor * libm::pow(10.0, n), unit)).collect()
            }
            Self::Time { epoch: Some(epoch) } => {
                let step = step(span, count, Unit::Seconds);
                let since_midnight = Nanos(epoch.0 % Nanos::DAY.0).as_seconds();
                let tick = |time_of_day: f64| {
                    let pattern: &str = match step {
                        ..60.0 => "%H:%M:%S%.f",
                        _ if span > 365.0 * DAY => &words.fill(DATE, &[]),
                        _ if time_of_day % DAY == 0.0 => &words.fill(DAY_OF_MONTH, &[]),
                        _ => "%H:%M",
                    };
                    let seconds = time_of_day - since_midnight;
                    (seconds, clock(epoch, seconds, pattern))
                };
                multiples(low + since_midnight, high + since_midnight, step).map(tick).collect()
            }
            Self::Percentile => {
                let nines = exponents(low.max(1.0)).map(|n| 1.0 - libm::pow(10.0, -n));
                chain([0.5], nines).map(|it| (it, words.translate(&percentile(it)))).collect()
            }
            Self::Categories(ref names) => {
                let every = names.len().div_ceil(count).max(1);
                let names = names.iter().enumerate().step_by(every);
                names.map(|(index, name)| (index as f64, name.clone())).collect()
            }
        }
    }
}

/// The least round step that cuts `span` into no more than `count` parts.
pub(super) fn step(span: f64, count: usize, unit: Unit) -> f64 {
    let least = span / count as f64 * (1.0 - 1e-9);
    let decimal = |least: f64| {
        let power = libm::pow(10.0, libm::log10(least).floor());
        let steps = [1.0, 2.0, 5.0].map(|factor| factor * power);
        steps.into_iter().find(|&step| step >= least).unwrap_or(10.0 * power)
    };
    match unit {
        Unit::Count => decimal(least).max(1.0),
        Unit::Bytes => libm::exp2(libm::log2(least.max(1.0)).ceil()),
        Unit::Millis => step(span / 1e3, count, Unit::Seconds) * 1e3,
        Unit::Seconds if least > 1.0 => {
            let on_clock = CLOCK_STEPS.into_iter().map(f64::from).find(|&step| step >= least);
            on_clock.unwrap_or_else(|| decimal(least / DAY) * DAY)
        }
        _ => decimal(least),
    }
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    const MAX_TICKS: u32 = 100;
    let first = (low / step - 1e-6).ceil();
    let values = (0..MAX_TICKS).map(move |index| (first + f64::from(index)) * step);
    values.take_while(move |&value| value <= high + step * 1e-6)
}

/// The time `seconds` after `epoch`, in UTC and to the microsecond. A `pattern` that strftime does
/// not understand is written as it is.
pub(super) fn clock(epoch: Nanos, seconds: f64, pattern: &str) -> String {
    let micros = ((epoch.0 as f64 / 1e3).round() + (seconds * 1e6).round()) as i64;
    let Ok(time) = Timestamp::from_microsecond(micros) else { return elapsed(seconds) };
    strtime::format(pattern, time).unwrap_or_else(|_| pattern.to_owned())
}

/// A duration as a scenario would write it: `1m30s`.
pub(super) fn elapsed(seconds: f64) -> String {
    match seconds {
        0.0 => "0".to_owned(),
        ..0.0 => format!("−{}", elapsed(-seconds)),
        _ if seconds > Nanos::LONGEST.as_seconds() => format!("{seconds:.1e}s"),
        _ => {
            // Far into a run, a float no longer holds the nanoseconds.
            let precision = if seconds < 1e5 { 1 } else { 1_000 };
            Nanos((seconds * 1e9 / precision as f64).round() as u64 * precision).to_string()
        }
    }
}

pub(super) fn percentile(share: f64) -> String {
    format!("p{}", trimmed(share * 100.0, 6))
}

/// Short, but exact for a round value: `2.5k`.
fn label(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Share => format!("{}%", compact(value * 100.0)),
        Unit::Ratio => format!("{}×", compact(value)),
        Unit::Millis => elapsed(value / 1e3),
        Unit::Seconds => elapsed(value),
        Unit::Bytes => format_value(value, unit),
        Unit::Text | Unit::Count | Unit::Number => compact(value),
    }
}

fn compact(value: f64) -> String {
    let (size, suffix) = match value {
        0.0 => return "0".to_owned(),
        ..0.0 => return format!("−{}", compact(-value)),
        ..1e-6 | 1e15.. => return format!("{value:.1e}").replace(".0e", "e"),
        1e12.. => (1e12, "T"),
        1e9.. => (1e9, "G"),
        1e6.. => (1e6, "M"),
        1e3.. => (1e3, "k"),
        _ => (1.0, ""),
    };
    trimmed(value / size, places(value / size, 7)) + suffix
}
