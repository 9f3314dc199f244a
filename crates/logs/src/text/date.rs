//! Dates in the spellings of servers, programs and spreadsheets.

use std::ops::Range;

use jiff::civil::{Date, date};

use crate::text::defect::Defect;
use crate::text::number::{POWERS_OF_TEN, split_digits, value};
use rlsim_base::units::Nanos;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];
/// Hours east of UTC. Names with several meanings, such as CST and IST, are left out.
#[rustfmt::skip]
const ZONES: [(&str, i64); 15] = [
    ("Z", 0), ("UTC", 0), ("GMT", 0), ("CET", 1), ("CEST", 2), ("EET", 2), ("EEST", 3), ("JST", 9),
    ("EST", -5), ("EDT", -4), ("MST", -7), ("MDT", -6), ("PST", -8), ("PDT", -7), ("UT", 0),
];

/// Which comes first in a date such as `01/02/2024`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

/// Reads a date as a Unix time. The time of day and the zone are optional, and the default zone is
/// UTC. A date whose day and month can be in only one order sets `order`.
pub fn read(text: &[u8], order: &mut Option<DateOrder>) -> Result<Nanos, Defect> {
    let mut text = DateScanner(text);
    let parts = text.date_and_time().ok_or(Defect::BadTime)?;
    let offset = text.zone()?;
    let (date, (seconds, nanos)) = (calendar(parts.date, order)?, parts.time);
    let midnight = date.duration_since(self::date(1970, 1, 1)).as_secs();
    let seconds = (midnight + seconds - offset).try_into().map_err(|_| Defect::OutOfRange)?;
    Ok(Nanos::seconds(seconds) + Nanos(nanos))
}

/// How many seconds the zone of a date, or of a time of day, is ahead of UTC. Anything else is in
/// UTC.
pub fn utc_offset(text: &[u8]) -> i32 {
    let dated = [if is_time_of_day(text) { &b"2000-01-01 "[..] } else { &[] }, text].concat();
    let mut text = DateScanner(&dated);
    text.date_and_time().and_then(|_| text.zone().ok()).unwrap_or(0) as i32
}

/// Reads a date of this century that is written as one number: `YYYYMMDDhhmm`, then perhaps
/// seconds, and then perhaps milliseconds or a fraction. As a Unix time it would lie in 1976 or
/// after 2600.
pub fn read_compact(text: &[u8]) -> Option<Nanos> {
    let [b'2', b'0', ..] = text else { return None };
    let (digits, fraction) = split_digits(text);
    let (day, time) = digits.split_at_checked(8)?;
    let spelled = match time.len() {
        4 => [day, b"T", time, b"00", fraction].concat(),
        6 => [day, b"T", time, fraction].concat(),
        9 => [day, b"T", &time[..6], b".", &time[6..], fraction].concat(),
        _ => return None,
    };
    read(&spelled, &mut None).ok()
}

/// The nanoseconds that the `digits` of a fraction of a second stand for.
pub fn nanoseconds(digits: &[u8]) -> u64 {
    let digits = &digits[..digits.len().min(9)];
    value(digits) * POWERS_OF_TEN[9 - digits.len()]
}

/// Where the date in `text` has the digits of a fraction after a time like `14:00:01`, if it does.
pub fn fraction(text: &[u8]) -> Range<usize> {
    let after_seconds =
        text.array_windows().position(|it| matches!(it, [b':', _, _, b':', _, _, b'.' | b',']));
    after_seconds.map_or(0..0, |at| at + 7..at + 7 + split_digits(&text[at + 7..]).0.len())
}

/// Whether `text` is a date that ends at its minutes.
pub fn omits_seconds(text: &[u8]) -> bool {
    match memchr::memchr(b':', text) {
        Some(colon) => text.get(colon + 3) != Some(&b':'),
        None => text.len() == 12 && read_compact(text).is_some(),
    }
}

/// Whether `text` starts like `10:00`, with no date.
pub fn is_time_of_day(text: &[u8]) -> bool {
    matches!(split_digits(text), ([_] | [_, _], [b':', ..]))
}

/// A year, month or day.
#[derive(Clone, Copy)]
enum DatePart {
    Year(u64),
    Month(u64),
    /// One or two digits.
    Small(u64),
}

struct DateParts {
    /// In the order written, and the byte that followed the first.
    date: ([DatePart; 3], u8),
    /// Seconds since midnight, and nanoseconds.
    time: (i64, u64),
}

fn calendar(
    (parts, mark): ([DatePart; 3], u8),
    order: &mut Option<DateOrder>,
) -> Result<Date, Defect> {
    use DatePart::{Month, Small, Year};
    let last_as_year = match parts[2] {
        Small(year @ ..70) => Year(2000 + year),
        Small(year) => Year(1900 + year),
        part => part,
    };
    let (year, month, day) = match (parts, last_as_year) {
        ([Year(year), Small(month) | Month(month), Small(day)], _)
        | ([Small(day), Month(month), _] | [Month(month), Small(day), _], Year(year)) => {
            (year, month, day)
        }
        // `24-03-05` may as well start with its year.
        ([Small(_), Small(_), Small(_)], _) if mark == b'-' && order.is_none() => {
            return Err(Defect::AmbiguousDate);
        }
        ([Small(first), Small(second), _], Year(year)) => {
            *order = order.or(match (first, second) {
                (13..=31, 1..=12) => Some(DateOrder::DayFirst),
                (1..=12, 13..=31) => Some(DateOrder::MonthFirst),
                _ => None,
            });
            match *order {
                Some(DateOrder::MonthFirst) => (year, first, second),
                None if mark != b'.' && first != second && first.max(second) <= 12 => {
                    return Err(Defect::AmbiguousDate);
                }
                _ => (year, second, first),
            }
        }
        _ => return Err(Defect::BadTime),
    };
    Date::new(year as i16, month as i8, day as i8).map_err(|_| Defect::BadTime)
}

/// The text that is left to read.
struct DateScanner<'a>(&'a [u8]);

impl<'a> DateScanner<'a> {
    fn date_and_time(&mut self) -> Option<DateParts> {
        self.name(&WEEKDAYS);
        self.skip(b" ,.");
        let mut time = None;
        let date = if split_digits(self.0).0.len() == 8 {
            let (year, month, day) = (self.digits(4, 4)?, self.digits(2, 2)?, self.digits(2, 2)?);
            ([DatePart::Year(year), DatePart::Small(month), DatePart::Small(day)], b'-')
        } else {
            let (first, mark) = (self.part()?, *self.0.first()?);
            let second = self.part()?;
            // C's `ctime` puts the time of day before the year.
            self.skip(b" ");
            if is_time_of_day(self.0) {
                time = Some(self.time_of_day()?);
            }
            ([first, second, self.part()?], mark)
        };
        self.skip(b" ,:@_Tt");
        if time.is_none() && self.0.first().is_some_and(u8::is_ascii_digit) {
            time = Some(self.time_of_day()?);
        }
        Some(DateParts { date, time: time.unwrap_or_default() })
    }

    fn part(&mut self) -> Option<DatePart> {
        self.skip(b"-/., ");
        match split_digits(self.0).0.len() {
            0 => self.name(&MONTHS).map(|index| DatePart::Month(index as u64 + 1)),
            4 => self.digits(4, 4).map(DatePart::Year),
            1 | 2 => self.digits(1, 2).map(DatePart::Small),
            _ => None,
        }
    }

    fn time_of_day(&mut self) -> Option<(i64, u64)> {
        let mut hour = self.digits(1, 2)?;
        let has_colons = self.take(b":");
        let minute = self.digits(2, 2)?;
        let second = if self.take(b":") || !has_colons { self.digits(2, 2)? } else { 0 };
        let mut fraction = 0;
        if self.take(b".,") {
            let (digits, rest) = split_digits(self.0);
            fraction = nanoseconds(Some(digits).filter(|it| !it.is_empty())?);
            self.0 = rest;
        }
        self.skip(" \u{a0}\u{202f}".as_bytes());
        if let [half @ (b'a' | b'A' | b'p' | b'P'), b'm' | b'M', rest @ ..] = self.0 {
            let afternoon = if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 };
            hour = (hour <= 12).then_some(hour % 12 + afternoon)?;
            self.0 = rest;
        }
        // A leap second is stamped :60.
        (hour < 24 && minute < 60 && second <= 60)
            .then_some((((hour * 60 + minute) * 60 + second) as i64, fraction))
    }

    /// Seconds east of UTC. A name that follows an offset, as in `+0100 CET`, adds nothing.
    fn zone(&mut self) -> Result<i64, Defect> {
        self.skip(b" ");
        let name = self.letters();
        self.0 = &self.0[name.len()..];
        let sign = match self.0 {
            [] if name.is_empty() => return Ok(0),
            [] => {
                let zone = ZONES.iter().find(|zone| name.eq_ignore_ascii_case(zone.0.as_bytes()));
                return zone.map(|(_, hours)| hours * 3600).ok_or(Defect::UnknownZone);
            }
            [b'+', ..] => 1,
            [b'-', ..] => -1,
            _ => return Err(Defect::BadTime),
        };
        self.take(b"+-");
        let hours = self.digits(1, 2).ok_or(Defect::BadTime)?;
        self.take(b":");
        let minutes = self.digits(2, 2).unwrap_or(0);
        match self.0 {
            [] | [b' ' | b'[', ..] if hours < 24 && minutes < 60 => {
                Ok(sign * (hours * 3600 + minutes * 60) as i64)
            }
            _ => Err(Defect::BadTime),
        }
    }

    /// Takes one of `names`, or at least its first three letters, and gives its index.
    fn name(&mut self, names: &[&str]) -> Option<usize> {
        let word = Some(self.letters()).filter(|word| word.len() >= 3)?;
        let index = names.iter().position(|name| {
            name.as_bytes().get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word))
        })?;
        self.0 = &self.0[word.len()..];
        Some(index)
    }

    fn letters(&self) -> &'a [u8] {
        &self.0[..self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()]
    }

    fn digits(&mut self, fewest: usize, most: usize) -> Option<u64> {
        let (digits, _) = split_digits(&self.0[..most.min(self.0.len())]);
        (digits.len() >= fewest).then(|| {
            self.0 = &self.0[digits.len()..];
            value(digits)
        })
    }

    /// Takes the next byte if it is one of `bytes`.
    #[inline(always)]
    fn take(&mut self, bytes: &[u8]) -> bool {
        let is_next = self.0.first().is_some_and(|next| bytes.iter().any(|byte| byte == next));
        self.0 = &self.0[usize::from(is_next)..];
        is_next
    }

    #[inline(always)]
    fn skip(&mut self, bytes: &[u8]) {
        while self.take(bytes) {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_gives_the_same_instant() {
        for text in [
            "2024-03-15T14:00:01Z",
            "2024-03-15 14:00:01",
            "2024/3/15 14:00:01 UTC",
            "2024-03-15T19:30:01+05:30",
            "2024-03-15 15:00:01 +0100 CET",
            "2024-03-15 06:00:01-08",
            "20240315T140001Z",
            "15/Mar/2024:07:00:01 -0700",
            "15.03.2024 14:00:01",
            "15/03/2024 14:00:01",
            "3/15/24 2:00:01 PM",
            "15-MAR-24 14:00:01",
            "March 15, 2024 @ 14:00:01",
            "Fri, 15 Mar 2024 10:00:01 EDT",
            "Fri Mar 15 14:00:01 2024",
            "Fri Mar 15 2024 15:00:01 GMT+0100 (Central European Standard Time)",
        ] {
            let expected = Nanos::seconds(1_710_511_201);
            assert_eq!(read(text.as_bytes(), &mut None), Ok(expected), "{text}");
        }
    }

    #[test]
    fn doubtful_dates_are_refused() {
        for (text, defect) in [
            ("01/02/2024 10:00:00", Defect::AmbiguousDate),
            ("24-03-05 10:00:00", Defect::AmbiguousDate),
            ("2024-03-15 14:00:01 CST", Defect::UnknownZone),
            ("2023-02-29 10:00:00", Defect::BadTime),
            ("2024-03-15 24:00:00", Defect::BadTime),
            ("2024-03-15 14:00:0", Defect::BadTime),
            ("Mar 15 14:00:01", Defect::BadTime),
        ] {
            assert_eq!(read(text.as_bytes(), &mut None), Err(defect), "{text}");
        }
    }
}
