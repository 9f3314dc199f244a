//! A count per period.

use std::fmt;
use std::str::FromStr;

use super::Nanos;
use super::number::{decimal, scaled, split_number};
use crate::error::{Error, Result};

/// An exact count per period. It keeps both, since `60/m` and `1/s` are different windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rate {
    millionths: u64,
    period: Nanos,
}

impl Rate {
    /// Counts are stored in millionths: this many parts make one.
    pub const PARTS: u64 = 1_000_000;
    /// The greatest count. In millionths and multiplied by any instant, it fits in 124 bits.
    pub const MAX_COUNT: u64 = 1_000_000_000_000;

    /// `count` per `period`, which is not zero.
    pub const fn new(count: u64, period: Nanos) -> Self {
        Self { millionths: count * Self::PARTS, period }
    }

    /// The nearest rate to `count` per `period` that is above zero.
    pub fn nearest(count: f64, period: Nanos) -> Self {
        let parts = (count * Self::PARTS as f64).round() as u64;
        Self { millionths: parts.clamp(1, Self::MAX_COUNT * Self::PARTS), period }
    }

    /// This rate multiplied by `factor`, in the same period.
    pub fn times(self, factor: u64) -> Self {
        let millionths = self.millionths.saturating_mul(factor).min(Self::MAX_COUNT * Self::PARTS);
        Self { millionths, ..self }
    }

    /// The count, in [`Rate::PARTS`].
    pub const fn millionths(self) -> u64 {
        self.millionths
    }

    pub const fn period(self) -> Nanos {
        self.period
    }

    /// The count, rounded down.
    pub const fn floor(self) -> u64 {
        self.millionths / Self::PARTS
    }

    /// Whether the count is a whole number.
    pub const fn is_whole(self) -> bool {
        self.millionths.is_multiple_of(Self::PARTS)
    }

    /// The rate as a fraction in lowest terms: a whole count, and the nanoseconds that it takes.
    pub fn lowest_terms(self) -> (u128, u128) {
        let count = u128::from(self.millionths);
        let nanos = u128::from(self.period.0) * u128::from(Self::PARTS);
        let (mut factor, mut rest) = (count, nanos);
        while rest > 0 {
            (factor, rest) = (rest, factor % rest);
        }
        (count / factor, nanos / factor)
    }

    /// The count as a float, for statistics and charts.
    pub fn count(self) -> f64 {
        self.millionths as f64 / Self::PARTS as f64
    }

    /// The count that this rate allows in `span`, for statistics and charts.
    pub fn over(self, span: Nanos) -> f64 {
        self.count() * (span.0 as f64 / self.period.0 as f64)
    }
}

impl FromStr for Rate {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Error::new(format!("`{text}` is not a rate: {why}"))
                .help(r#"write it like "100/s", "100/m", "17/30s", "0.8/s" or "100 per minute""#)
        };
        let per =
            || text.to_ascii_lowercase().find(" per ").map(|at| (&text[..at], &text[at + 5..]));
        let (count, period) =
            text.split_once('/').or_else(per).ok_or_else(|| refuse("it has no period"))?;
        let (count, noun) = split_number(count.trim());
        let nouns = ["", "r", "req", "reqs", "request", "requests"];
        if count.is_empty() || !nouns.contains(&&*noun.trim().to_lowercase()) {
            return Err(refuse("its count is not a plain number, such as 200000 or 0.5"));
        }
        let millionths = scaled(count, Self::PARTS)
            .ok_or_else(|| refuse("its count has more than six decimals; use a longer period"))?;
        if millionths > u128::from(Self::MAX_COUNT * Self::PARTS) {
            return Err(refuse("its count is above the limit of 10^12"));
        }
        let period = match Nanos::unit(period.trim()) {
            Some(unit) => unit,
            None => period.parse().map_err(|error: Error| refuse(error.message()))?,
        };
        if period == Nanos::ZERO {
            return Err(refuse("its period is zero"));
        }
        Ok(Self { millionths: millionths as u64, period })
    }
}

/// As it would be written in a scenario: `100/m`, `17/30s`.
impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let period = self.period.to_string();
        let unit = period.strip_prefix('1').filter(|unit| Nanos::unit(unit).is_some());
        write!(f, "{}/{}", decimal(self.millionths, 6), unit.unwrap_or(&period))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_keep_their_count_and_period() {
        for (text, printed) in [
            ("100/s", "100/s"),
            ("60/m", "60/m"),
            ("17/30s", "17/30s"),
            ("0.8/s", "0.8/s"),
            ("5/hour", "5/h"),
            ("100 Per Minute", "100/m"),
            ("10r/s", "10/s"),
            ("1_000 requests / 10 s", "1000/10s"),
        ] {
            assert_eq!(text.parse::<Rate>().unwrap().to_string(), printed);
        }
    }

    #[test]
    fn bad_rates_name_their_fault() {
        for (text, fault) in [
            ("100", "no period"),
            ("5/0s", "period is zero"),
            ("-5/s", "plain number"),
            ("1,000/s", "plain number"),
            ("0.3333333/s", "six decimals"),
            ("5/fortnight", "not a duration"),
        ] {
            let error = text.parse::<Rate>().unwrap_err();
            assert!(error.message().contains(fault), "{text}: {error}");
        }
    }
}
