//! Ranges of integers, numbers, percentages, rates and durations, in exact arithmetic.

use itertools::Itertools;

use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Nanos, Rate};

/// Quantities other than durations are held in millionths, so this is 1.
const ONE: u128 = Rate::PARTS as u128;
const SYNTAX: &str = "write a range like 0..100, 10/s..1000/s or 50ms..2s, and a step like \
                      0..100:25, 1..64:x2 or 1..1000:log";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dimension {
    Number,
    Percent,
    /// A count in this period.
    Rate(Nanos),
    Duration,
}

/// A value that can be the end of a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Quantity {
    pub dimension: Dimension,
    /// Millionths, or the nanoseconds of a duration.
    parts: u128,
}

impl Quantity {
    pub fn parse(text: &str) -> Option<Self> {
        // The parser of rates reads decimals exactly, so numbers are parsed as rates.
        let count = |text: &str| format!("{text}/s").parse().ok().map(Rate::millionths);
        let text = text.trim();
        let (dimension, parts) = if is_bare(text) {
            (Dimension::Number, count(text)?)
        } else if let Some(percent) = text.strip_suffix('%') {
            (Dimension::Percent, count(percent)?)
        } else if let Ok(rate) = text.parse::<Rate>() {
            (Dimension::Rate(rate.period()), rate.millionths())
        } else {
            (Dimension::Duration, text.parse::<Nanos>().ok()?.0)
        };
        Some(Self { dimension, parts: parts.into() })
    }

    /// The position on an axis: a count, a share or seconds.
    pub fn position(self) -> f64 {
        self.parts as f64
            / match self.dimension {
                Dimension::Number | Dimension::Rate(_) => 1e6,
                Dimension::Percent => 1e8,
                Dimension::Duration => 1e9,
            }
    }

    /// As it would be written in a scenario.
    pub fn text(self) -> String {
        let count = format!("{}.{:06}", self.parts / ONE, self.parts % ONE);
        let count = count.trim_end_matches('0').trim_end_matches('.');
        match self.dimension {
            Dimension::Number => count.to_owned(),
            Dimension::Percent => format!("{count}%"),
            Dimension::Rate(period) => format!("{count}{}", &Rate::new(0, period).to_string()[1..]),
            Dimension::Duration => Nanos::saturating(self.parts).to_string(),
        }
    }
}

fn is_numeric(c: char) -> bool {
    c.is_ascii_digit() || c == '.' || c == '_'
}

fn is_bare(text: &str) -> bool {
    text.chars().all(is_numeric)
}

/// How many values a range without a step has.
#[derive(Clone, Copy, Debug)]
pub enum Density {
    /// For a sweep: about ten to twenty round numbers.
    Coarse,
    /// For a search: each number of a range of whole numbers, or else at least 500 values.
    Fine,
}

#[derive(Clone, Debug)]
enum Elements {
    Even { base: u128, step: u128 },
    Listed(Vec<u128>),
}

/// The values of `LOW..HIGH` or `LOW..HIGH:STEP`, with both ends included. There may be very many.
#[derive(Clone, Debug)]
pub struct ValueRange {
    dimension: Dimension,
    low: u128,
    high: u128,
    elements: Elements,
}

impl ValueRange {
    /// Whether `text` is meant as a range, and not as text such as `../a.log` or `ip-{1..9}`.
    pub fn looks_like(text: &str) -> bool {
        text.trim().starts_with(|c: char| c.is_ascii_digit()) && text.contains("..")
    }

    /// Reads `text`. A bare `LOW` or `STEP` has the unit of `HIGH`, as in `10..500ms:10`.
    pub fn parse(text: &str, density: Density) -> Result<Self> {
        let refuse = |why: &str| Error::new(format!("`{text}` is not a range: {why}")).help(SYNTAX);
        let (ends, step) =
            text.split_once(':').map_or((text, None), |it| (it.0, Some(it.1.trim())));
        let (low, high) = ends.split_once("..").ok_or_else(|| refuse("it has no `..`"))?;
        let (low, high) = (low.trim(), high.trim());
        let unreadable = |text| refuse(&format!("`{text}` is not a number, a rate or a duration"));
        let Quantity { dimension, parts: top } =
            Quantity::parse(high).ok_or_else(|| unreadable(high))?;
        let read = |text| {
            let unit = if is_bare(text) { high.trim_start_matches(is_numeric) } else { "" };
            match (Quantity::parse(&format!("{text}{unit}")), dimension) {
                (Some(found), _) if found.dimension == dimension => Ok(found.parts),
                (Some(Quantity { dimension: Dimension::Rate(_), .. }), Dimension::Rate(_)) => {
                    Err(refuse("its rates have different periods"))
                }
                (Some(_), _) => {
                    Err(refuse(&format!("`{text}` and `{high}` are of different kinds")))
                }
                (None, _) => Err(unreadable(text)),
            }
        };
        let has_fraction = low.contains('.') || high.contains('.');
        let is_whole = matches!(dimension, Dimension::Number | Dimension::Rate(_)) && !has_fraction;
        let is_decades = step.is_some_and(|word| word.eq_ignore_ascii_case("log"));
        let (factor, increment) = match step.filter(|_| !is_decades) {
            None => (None, None),
            Some(word) => match word.strip_prefix(['x', 'X', '*']) {
                Some(times) => (Some(times.parse::<f64>().map_err(|_| unreadable(times))?), None),
                None => (None, Some(read(word)?)),
            },
        };
        let (low, high) = (read(low)?, top);
        if low >= high {
            return Err(refuse("its low end must come first, and be below the other"));
        }
        let listed = |inner: &mut dyn Iterator<Item = u128>| {
            if low == 0 {
                let message =
                    format!("`{text}` is not a range: a logarithmic one cannot start at 0");
                return Err(Error::new(message).help("put the zero before it, as in 0,1..1000:log"));
            }
            let inner = inner.skip_while(|&parts| parts <= low).take_while(|&parts| parts < high);
            Ok(Elements::Listed([low].into_iter().chain(inner).chain([high]).dedup().collect()))
        };
        let elements = match (increment, factor) {
            (Some(0), _) => return Err(refuse("its step is zero")),
            (Some(step), _) => Elements::Even { base: low, step },
            (_, Some(factor @ 1.001..=1e12)) => listed(&mut (1..).map(|power| {
                let parts = low as f64 * factor.powi(power);
                let four_digits = 10u128.pow((parts as u128).ilog10().saturating_sub(3));
                let unit = if is_whole { ONE } else { four_digits };
                (parts / unit as f64).round() as u128 * unit
            }))?,
            (_, Some(_)) => return Err(refuse("its factor must be at least 1.001")),
            _ if is_decades => listed(&mut decades())?,
            _ => {
                let step = default_step(high - low, is_whole, density);
                Elements::Even { base: low / step * step, step }
            }
        };
        Ok(Self { dimension, low, high, elements })
    }

    /// The index of the last value.
    pub fn last(&self) -> u64 {
        match &self.elements {
            Elements::Even { base, step } => (self.high - base).div_ceil(*step) as u64,
            Elements::Listed(values) => values.len() as u64 - 1,
        }
    }

    pub fn at(&self, index: u64) -> Quantity {
        let parts = match &self.elements {
            Elements::Even { base, step } => base + step * u128::from(index),
            Elements::Listed(values) => values[index as usize],
        };
        Quantity { dimension: self.dimension, parts: parts.clamp(self.low, self.high) }
    }
}

/// The step of a range that is `span` long and names no step. Whole numbers stay whole.
fn default_step(span: u128, is_whole: bool, density: Density) -> u128 {
    let step = match density {
        Density::Coarse => decades().find(|&step| step * 20 >= span).unwrap_or(span),
        Density::Fine if is_whole => ONE,
        Density::Fine => 10u128.pow((span / 500).max(1).ilog10()),
    };
    if is_whole { step.max(ONE) } else { step }
}

/// 1, 2 and 5 times each power of ten.
fn decades() -> impl Iterator<Item = u128> {
    (0..24).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u128.pow(power)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_gives_round_values_and_both_ends() {
        for (range, values) in [
            ("1..5", "1 2 3 4 5"),
            ("3..47", "3 5 10 15 20 25 30 35 40 45 47"),
            ("0..100:40", "0 40 80 100"),
            ("0..0.3:0.1", "0 0.1 0.2 0.3"),
            ("0..2%:0.5", "0% 0.5% 1% 1.5% 2%"),
            ("1..100:log", "1 2 5 10 20 50 100"),
            ("1..6:x1.3", "1 2 3 4 5 6"),
            ("1r/s..8r/s:x2", "1/s 2/s 4/s 8/s"),
            ("10..30/5m:10", "10/5m 20/5m 30/5m"),
            ("0.5/s..2/s:x2", "0.5/s 1/s 2/s"),
            ("0..1s:250ms", "0s 250ms 500ms 750ms 1s"),
            ("100ms..1m:x10", "100ms 1s 10s 1m"),
        ] {
            let sequence = ValueRange::parse(range, Density::Coarse).unwrap();
            let found: Vec<_> =
                (0..=sequence.last()).map(|index| sequence.at(index).text()).collect();
            assert_eq!(found.join(" "), values, "{range}");
        }
    }

    #[test]
    fn a_search_steps_by_one_unless_the_range_has_fractions() {
        for (range, second, last) in
            [("0..500", "1", 500), ("1.0/s..10/s", "1.01/s", 900), ("0..2s", "1ms", 2000)]
        {
            let sequence = ValueRange::parse(range, Density::Fine).unwrap();
            assert_eq!((sequence.at(1).text().as_str(), sequence.last()), (second, last));
        }
    }

    #[test]
    fn bad_ranges_name_their_fault() {
        for (range, fault) in [
            ("9..1", "low end must come first"),
            ("1..", "`` is not a number"),
            ("1..9:0", "step is zero"),
            ("1..9:x1", "at least 1.001"),
            ("0..9:log", "cannot start at 0"),
            ("1/m..9/s", "different periods"),
            ("1s..9", "different kinds"),
            ("1..many", "`many` is not a number"),
        ] {
            let error = ValueRange::parse(range, Density::Coarse).unwrap_err();
            assert!(error.message().contains(fault), "{range}: {error}");
        }
    }
}
