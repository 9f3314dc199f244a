//! Ranges of integers, numbers, percentages, rates and durations, in exact arithmetic.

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

#[derive(Clone, Copy, Debug)]
enum StepRule {
    Default,
    Add(u128),
    Times(f64),
    /// 1, 2 and 5 times each power of ten.
    Decades,
}

/// `LOW..HIGH` with both ends included, and optionally `:STEP`.
#[derive(Clone, Copy, Debug)]
pub struct ValueRange {
    dimension: Dimension,
    low: u128,
    high: u128,
    step: StepRule,
    /// All values are multiples of this: whole numbers, unless the range was written with a
    /// fraction.
    resolution: u128,
}

impl ValueRange {
    /// Whether `text` is meant as a range, and not as text such as `../a.log` or `ip-{1..9}`.
    pub fn looks_like(text: &str) -> bool {
        text.trim().starts_with(|c: char| c.is_ascii_digit()) && text.contains("..")
    }

    /// Reads `text`. A bare `LOW` or `STEP` has the unit of `HIGH`, as in `10..500ms:10`.
    pub fn parse(text: &str) -> Result<Self> {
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
        let step = match step {
            None => StepRule::Default,
            Some(word) if word.eq_ignore_ascii_case("log") => StepRule::Decades,
            Some(word) => match word.strip_prefix(['x', 'X', '*']) {
                Some(factor) => StepRule::Times(factor.parse().map_err(|_| unreadable(factor))?),
                None => StepRule::Add(read(word)?),
            },
        };
        let (low, resolution) = (read(low)?, if is_whole { ONE } else { 1 });
        match step {
            _ if low >= top => Err(refuse("its low end must come first, and be below the other")),
            StepRule::Add(0) => Err(refuse("its step is zero")),
            StepRule::Times(factor) if !(1.001..=1e12).contains(&factor) => {
                Err(refuse("its factor must be at least 1.001"))
            }
            StepRule::Times(_) | StepRule::Decades if low == 0 => {
                let message =
                    format!("`{text}` is not a range: a logarithmic one cannot start at 0");
                Err(Error::new(message).help("put the zero before it, as in 0,1..1000:log"))
            }
            _ => Ok(Self { dimension, low, high: top, step, resolution }),
        }
    }

    /// The values of a sweep. Without a step, they are about ten to twenty round numbers.
    pub fn coarse(self) -> Sequence {
        let span = self.high - self.low;
        self.sequence(decades().find(|&step| step * 20 >= span).unwrap_or(span))
    }

    /// The values of a search. Without a step, a range of whole numbers gives each of them, and any
    /// other range gives at least 500 values.
    pub fn fine(self) -> Sequence {
        let steps = (self.high - self.low) / 500;
        self.sequence(if self.resolution == ONE { ONE } else { 10u128.pow(steps.max(1).ilog10()) })
    }

    fn sequence(self, default_step: u128) -> Sequence {
        let Self { dimension, low, high, resolution, .. } = self;
        let listed = |inner: &mut dyn Iterator<Item = u128>| {
            let inner = inner.skip_while(|&parts| parts <= low).take_while(|&parts| parts < high);
            let mut values: Vec<_> = [low].into_iter().chain(inner).chain([high]).collect();
            values.dedup();
            Elements::Listed(values)
        };
        let elements = match self.step {
            StepRule::Default => {
                let step = default_step.max(resolution);
                Elements::Even { base: low / step * step, step }
            }
            StepRule::Add(step) => Elements::Even { base: low, step },
            StepRule::Decades => listed(&mut decades()),
            StepRule::Times(factor) => {
                let exact = (1..).map(|power| low as f64 * factor.powi(power));
                listed(&mut exact.map(|parts| {
                    let four_digits = 10u128.pow((parts as u128).ilog10().saturating_sub(3));
                    let unit = if resolution == ONE { ONE } else { four_digits };
                    (parts / unit as f64).round() as u128 * unit
                }))
            }
        };
        Sequence { dimension, low, high, elements }
    }
}

fn decades() -> impl Iterator<Item = u128> {
    (0..24).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u128.pow(power)))
}

#[derive(Clone, Debug)]
enum Elements {
    Even { base: u128, step: u128 },
    Listed(Vec<u128>),
}

/// The values of a range, from its low end to its high end. There may be very many.
#[derive(Clone, Debug)]
pub struct Sequence {
    dimension: Dimension,
    low: u128,
    high: u128,
    elements: Elements,
}

impl Sequence {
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
            let sequence = ValueRange::parse(range).unwrap().coarse();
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
            let sequence = ValueRange::parse(range).unwrap().fine();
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
            let error = ValueRange::parse(range).unwrap_err();
            assert!(error.message().contains(fault), "{range}: {error}");
        }
    }
}
