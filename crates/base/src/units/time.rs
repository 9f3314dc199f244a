//! Instants and durations.

use std::fmt;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::str::FromStr;

use super::number::{decimal, scaled, split_number};
use crate::error::{Error, Result};

/// A duration, or an instant counted from the start of the run, in nanoseconds.
/// Arithmetic saturates, at zero and at [`Nanos::NEVER`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Nanos(pub u64);

/// Floats from 2^52 up have a spacing of 1, so adding this rounds to an integer in the low bits.
const TWO_POW_52: f64 = (1u64 << 52) as f64;

const UNITS: [(&[&str], Nanos); 9] = [
    (&["ns", "nanosecond", "nanoseconds"], Nanos(1)),
    (&["us", "µs", "μs", "microsecond", "microseconds"], Nanos(1_000)),
    (&["ms", "msec", "millisecond", "milliseconds"], Nanos::MILLISECOND),
    (&["s", "sec", "secs", "second", "seconds"], Nanos::SECOND),
    (&["m", "min", "mins", "minute", "minutes"], Nanos::MINUTE),
    (&["h", "hr", "hrs", "hour", "hours"], Nanos::HOUR),
    (&["d", "day", "days"], Nanos::DAY),
    (&["w", "week", "weeks"], Nanos(7 * Nanos::DAY.0)),
    (&["y", "year", "years"], Nanos(365 * Nanos::DAY.0)),
];

impl Nanos {
    pub const ZERO: Self = Self(0);
    pub const MILLISECOND: Self = Self(1_000_000);
    pub const SECOND: Self = Self(1_000_000_000);
    pub const MINUTE: Self = Self(60 * Self::SECOND.0);
    pub const HOUR: Self = Self(60 * Self::MINUTE.0);
    pub const DAY: Self = Self(24 * Self::HOUR.0);
    /// The longest duration that can be written: 250 years. Two of them add without overflow.
    pub const LONGEST: Self = Self(250 * 365 * Self::DAY.0);
    /// Later than any instant, longer than any duration.
    pub const NEVER: Self = Self(u64::MAX);

    pub const fn seconds(seconds: u64) -> Self {
        Self(seconds.saturating_mul(Self::SECOND.0))
    }

    pub const fn millis(millis: u64) -> Self {
        Self(millis.saturating_mul(Self::MILLISECOND.0))
    }

    /// The result of 128-bit arithmetic, or [`Nanos::NEVER`] if it does not fit.
    #[inline]
    pub fn saturating(nanos: u128) -> Self {
        Self(nanos.try_into().unwrap_or(u64::MAX))
    }

    /// Rounds `nanos`, which must be between zero and 2^52 (52 days).
    /// It is several times as fast as a saturating conversion.
    #[inline(always)]
    pub fn nearest_short(nanos: f64) -> Self {
        Self((nanos + TWO_POW_52).to_bits() - TWO_POW_52.to_bits())
    }

    /// This duration multiplied by `factor`, which is not negative, to the nearest nanosecond.
    #[inline(always)]
    pub fn scaled(self, factor: f64) -> Self {
        #[cold]
        #[inline(never)]
        fn beyond_52_days(nanos: u64, factor: f64) -> Nanos {
            Nanos((nanos as f64 * factor) as u64)
        }
        let nanos = self.0.cast_signed() as f64 * factor;
        // The bits of a negative float are greater than those of any positive one.
        match nanos.to_bits() < TWO_POW_52.to_bits() {
            true => Self::nearest_short(nanos),
            false => beyond_52_days(self.0, factor),
        }
    }

    pub fn as_seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    pub fn as_millis(self) -> f64 {
        self.0 as f64 / 1e6
    }

    /// In whole seconds, rounded up, as HTTP headers give time.
    pub fn ceil_seconds(self) -> u64 {
        self.0.div_ceil(Self::SECOND.0)
    }

    /// In seconds, with every digit that it has: `1.25`.
    pub fn exact_seconds(self) -> String {
        decimal(self.0, 9)
    }

    /// The length of a unit such as `s` or `hour`. `M` is refused, as it may mean months.
    pub(super) fn unit(name: &str) -> Option<Self> {
        let lower = name.to_lowercase();
        let found = UNITS.iter().find(|(names, _)| name != "M" && names.contains(&&*lower));
        found.map(|&(_, length)| length)
    }
}

impl Add for Nanos {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u64> for Nanos {
    type Output = Self;
    #[inline]
    fn mul(self, times: u64) -> Self {
        Self(self.0.saturating_mul(times))
    }
}

impl FromStr for Nanos {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let refuse = |why: &str| {
            Error::new(format!("`{text}` is not a duration: {why}"))
                .help(r#"write it like "250ms", "1.5s", "1m30s", "2h" or "1d""#)
        };
        let mut rest = text.trim();
        match rest {
            "0" => return Ok(Self::ZERO),
            "" => return Err(refuse("it is empty")),
            _ if rest.starts_with('-') => return Err(refuse("it is negative")),
            _ => {}
        }
        let mut total = Self::ZERO;
        while !rest.is_empty() {
            let (number, after) = split_number(rest);
            let after = after.trim_start();
            let (unit, after) =
                after.split_at(after.find(|c: char| !c.is_alphabetic()).unwrap_or(after.len()));
            let length = match Self::unit(unit) {
                _ if number.is_empty() => Err(refuse("a number is missing")),
                None if unit.is_empty() => Err(refuse("it has no unit")),
                None => Err(refuse(&format!("`{unit}` is not a unit of time"))),
                Some(length) => Ok(length),
            }?;
            let nanos = scaled(number, length.0);
            total += Self::saturating(nanos.ok_or_else(|| refuse("it is not whole nanoseconds"))?);
            rest = after.trim_start();
        }
        if total > Self::LONGEST { Err(refuse("the longest is 250 years")) } else { Ok(total) }
    }
}

/// As it would be written in a scenario: `250ms`, `1.5s`, `1m30s`.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut rest = self.0;
        match rest {
            0 => return f.write_str("0s"),
            u64::MAX => return f.write_str("forever"),
            1..1_000 => return write!(f, "{rest}ns"),
            1_000..1_000_000 => return write!(f, "{}us", decimal(rest, 3)),
            1_000_000..1_000_000_000 => return write!(f, "{}ms", decimal(rest, 6)),
            _ => {}
        }
        for (name, Self(length)) in [("d", Self::DAY), ("h", Self::HOUR), ("m", Self::MINUTE)] {
            if rest >= length {
                write!(f, "{}{name}", rest / length)?;
                rest %= length;
            }
        }
        if rest > 0 { write!(f, "{}s", decimal(rest, 9)) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_exactly_and_print_as_written() {
        for (text, nanos, printed) in [
            ("0", 0, "0s"),
            ("250ms", 250_000_000, "250ms"),
            ("1.5s", 1_500_000_000, "1.5s"),
            ("90 Seconds", 90_000_000_000, "1m30s"),
            ("1m 30s", 90_000_000_000, "1m30s"),
            ("0.1µs", 100, "100ns"),
            ("1d", 86_400_000_000_000, "1d"),
        ] {
            let duration: Nanos = text.parse().unwrap();
            assert_eq!((duration.0, duration.to_string().as_str()), (nanos, printed));
        }
    }

    #[test]
    fn scaling_rounds_and_saturates() {
        for (nanos, factor, scaled) in [
            (10, 0.26, 3),
            (1_000, 1.1, 1_100),
            (1 << 60, 0.5, 1 << 59),
            (u64::MAX, 0.0, 0),
            (7, 1e300, u64::MAX),
        ] {
            assert_eq!(Nanos(nanos).scaled(factor), Nanos(scaled));
        }
    }

    #[test]
    fn bad_durations_name_their_fault() {
        for (text, fault) in [
            ("60", "no unit"),
            ("-1s", "negative"),
            ("1M", "`M` is not a unit"),
            ("0.5ns", "whole nanoseconds"),
            ("251y", "250 years"),
            ("s", "number is missing"),
        ] {
            let error = text.parse::<Nanos>().unwrap_err();
            assert!(error.message().contains(fault), "{text}: {error}");
        }
    }
}
