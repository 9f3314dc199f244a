//! When a request began, from its stamp and its duration.

use std::ops::Range;

use crate::text::date::{self, DateOrder};
use crate::text::defect::Defect;
use crate::text::number::{Decimal, NoNumber, Numbers};
use rlsim_base::units::Nanos;

/// Numbers of seconds below this count from the start of the run, and others from 1970.
pub const FIRST_UNIX_TIME: Nanos = Nanos::seconds(100_000_000);
/// The start of the year 2201.
const END_OF_TIME: Nanos = Nanos::seconds(7_289_654_400);
/// The day that spreadsheets give to 1 January 1970.
const SPREADSHEET_EPOCH: u64 = 25_569;
/// The numbers that spreadsheets give to the days of this century.
pub const SPREADSHEET_DAYS: Range<u64> = 36_526..73_051;

/// How to read a time or a duration that could be read in several ways.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hint {
    /// Numbers count this unit.
    Unit(Nanos),
    /// Dates have this order.
    Order(DateOrder),
    /// Numbers are a spreadsheet's days.
    Days,
}

impl Hint {
    /// The hint that is written after a colon in a field's source.
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "s" => Self::Unit(Nanos::SECOND),
            "ms" => Self::Unit(Nanos::MILLISECOND),
            "us" => Self::Unit(Nanos(1000)),
            "ns" => Self::Unit(Nanos(1)),
            "dmy" => Self::Order(DateOrder::DayFirst),
            "mdy" => Self::Order(DateOrder::MonthFirst),
            "days" => Self::Days,
            _ => return None,
        })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub time: Nanos,
    kind: StampKind,
}

/// What a stamp counts from, and how finely.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum StampKind {
    /// From the start of the run.
    Relative,
    /// From 1970.
    Dated,
    /// From 1970, in whole seconds. The request may lie anywhere in its second.
    Coarse,
}

impl Stamp {
    pub fn is_dated(self) -> bool {
        self.kind != StampKind::Relative
    }

    /// The start of a request that ended at this stamp. A stamp in whole seconds stays one, so
    /// that it can be spread: it moves to the second in which the request most likely began.
    pub fn minus(self, duration: Nanos) -> Result<Self, Defect> {
        let step = if self.kind == StampKind::Coarse { Nanos::SECOND.0 } else { 1 };
        let duration = duration.0.saturating_add(step / 2) / step * step;
        let time = self.time.0.checked_sub(duration).ok_or(Defect::LongDuration)?;
        Ok(Self { time: Nanos(time), ..self })
    }
}

/// How a file writes its numbers and dates, as far as its lines have shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FileNotation {
    pub numbers: Numbers,
    pub order: Option<DateOrder>,
    /// Programs drop a fraction that is zero, so only a file without any has coarse stamps.
    pub has_fractions: bool,
    /// Whether the time of the log's first request is a date, as all others must then be.
    pub is_dated: Option<bool>,
}

/// Reads one file's stamps, and learns their notation as it goes.
#[derive(Clone, Debug)]
pub struct StampParser {
    pub notation: FileNotation,
    hint: Option<Hint>,
    /// The last text that gave a stamp, and its stamp.
    text: Vec<u8>,
    stamp: Stamp,
    /// Where that text has the digits of a fraction of a second, if it is a date that has any.
    fraction: Range<usize>,
    joined: Vec<u8>,
}

impl StampParser {
    pub fn new(hint: Option<Hint>, numbers: Numbers) -> Self {
        let order = if let Some(Hint::Order(order)) = hint { Some(order) } else { None };
        let notation = FileNotation { numbers, order, has_fractions: false, is_dated: None };
        let stamp = Stamp { time: Nanos::ZERO, kind: StampKind::Relative };
        Self { notation, hint, text: Vec::new(), stamp, fraction: 0..0, joined: Vec::new() }
    }

    /// Forgets the last stamp, which may have been read in another notation.
    pub fn forget_last(&mut self) {
        self.text.clear();
        self.fraction = 0..0;
    }

    /// The time of a request with `stamp`, unless the log's other times are of the other kind.
    #[inline(always)]
    pub fn accept(&mut self, stamp: Stamp) -> Result<Nanos, Defect> {
        let is_alike = *self.notation.is_dated.get_or_insert(stamp.is_dated()) == stamp.is_dated();
        if is_alike { Ok(stamp.time) } else { Err(Defect::MixedTimes) }
    }

    /// Reads `time`. If it is only a time of day, `date` gives the day.
    pub fn read_on(&mut self, date: &[u8], time: &[u8]) -> Result<Stamp, Defect> {
        if date.is_empty() || !date::is_time_of_day(time) {
            return self.read(time);
        }
        let mut joined = std::mem::take(&mut self.joined);
        joined.clear();
        [date, b" ", time].iter().for_each(|part| joined.extend_from_slice(part));
        let stamp = self.read(&joined);
        self.joined = joined;
        stamp
    }

    /// Reads a date or a number.
    #[inline(always)]
    pub fn read(&mut self, text: &[u8]) -> Result<Stamp, Defect> {
        if !is_same(text, &self.text) {
            self.read_new(text)?;
        }
        Ok(self.stamp)
    }

    #[inline(never)]
    fn read_new(&mut self, text: &[u8]) -> Result<(), Defect> {
        if let Some(time) = self.in_last_second(text) {
            self.stamp.time = time;
        } else {
            self.stamp = self.parse(text)?;
            let has_fraction = !self.stamp.time.0.is_multiple_of(Nanos::SECOND.0);
            self.fraction =
                if has_fraction && self.stamp.is_dated() { date::fraction(text) } else { 0..0 };
        }
        text.clone_into(&mut self.text);
        Ok(())
    }

    /// The time of `text`, if it differs from the last date only in its fraction of a second.
    fn in_last_second(&self, text: &[u8]) -> Option<Nanos> {
        let (Range { start, end }, last) = (self.fraction.clone(), &self.text);
        let is_alike = start < end
            && text.len() == last.len()
            && is_same(&text[..start], &last[..start])
            && text[start..end].iter().all(u8::is_ascii_digit)
            && text[end..].iter().eq(&last[end..]);
        let second = Nanos::seconds(self.stamp.time.0 / Nanos::SECOND.0);
        is_alike.then(|| second + Nanos(date::nanoseconds(&text[start..end])))
    }

    fn parse(&mut self, text: &[u8]) -> Result<Stamp, Defect> {
        let (time, is_dated) = self.time(text)?;
        if time >= END_OF_TIME {
            return Err(Defect::OutOfRange);
        }
        self.notation.has_fractions |= !time.0.is_multiple_of(Nanos::SECOND.0);
        let kind = match (is_dated, self.notation.has_fractions) {
            (false, _) => StampKind::Relative,
            (true, true) => StampKind::Dated,
            (true, false) => StampKind::Coarse,
        };
        Ok(Stamp { time, kind })
    }

    /// The time that `text` gives, and whether it is dated.
    fn time(&mut self, text: &[u8]) -> Result<(Nanos, bool), Defect> {
        if let Some(time) = self.hint.is_none().then(|| date::read_compact(text)).flatten() {
            return Ok((time, true));
        }
        match (!text.contains(&b':')).then(|| self.notation.numbers.read(text)) {
            Some(Ok(number)) => self.count(number, text),
            Some(Err(NoNumber::Ambiguous)) => Err(Defect::AmbiguousNumber),
            _ => match date::read(text, &mut self.notation.order) {
                Err(Defect::BadTime) if text.is_empty() => Err(Defect::NoTime),
                Err(Defect::BadTime) if date::is_time_of_day(text) => Err(Defect::NoDate),
                time => Ok((time?, true)),
            },
        }
    }

    /// The time that `number` counts, and whether it is dated.
    fn count(&self, number: Decimal, text: &[u8]) -> Result<(Nanos, bool), Defect> {
        let unit = match (self.hint, number.whole) {
            (Some(Hint::Days), days) => {
                let whole = days.checked_sub(SPREADSHEET_EPOCH).ok_or(Defect::OutOfRange)?;
                let time = Decimal { whole, ..number }.times(Nanos::DAY);
                // Spreadsheets keep time to the millisecond; further digits are rounding.
                return Ok((Nanos::millis(time.0.saturating_add(500_000) / 1_000_000), true));
            }
            (Some(Hint::Unit(unit)), _) => unit,
            (_, ..100_000_000_000) => Nanos::SECOND,
            (_, ..100_000_000_000_000) => Nanos::MILLISECOND,
            (_, ..100_000_000_000_000_000) => Nanos(1000),
            _ => Nanos(1),
        };
        let time = number.times(unit);
        let is_dated = time >= FIRST_UNIX_TIME;
        // A spreadsheet saves a long number as it shows it: 1.70967E+12.
        if is_dated && text.iter().take(8).any(|byte| byte.eq_ignore_ascii_case(&b'e')) {
            return Err(Defect::Rounded);
        }
        Ok((time, is_dated))
    }

    /// Reads a duration: a number of `unit`, or a number with its own unit, such as `12ms`.
    pub fn duration(&mut self, text: &[u8], unit: Nanos) -> Option<Nanos> {
        // HAProxy's timers end with the total, which has a `+` if it was logged early.
        let text = text.rsplit(|&byte| byte == b'/').next()?;
        let text = text.strip_prefix(b"+").unwrap_or(text);
        match self.notation.numbers.read(text) {
            Ok(number) => Some(number.times(unit)),
            Err(_) => str::from_utf8(text).ok()?.parse().ok(),
        }
    }
}

/// Whether a stamp repeats the last one. The usual lengths are compared inline, without `memcmp`.
#[inline(always)]
fn is_same(text: &[u8], last: &[u8]) -> bool {
    match text.len() {
        length if length == 0 || length != last.len() => false,
        16..=32 => {
            text.first_chunk::<16>() == last.first_chunk()
                && text.last_chunk::<16>() == last.last_chunk()
        }
        _ => text.last() == last.last() && text == last,
    }
}
