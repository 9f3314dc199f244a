//! Decimal numbers as programs and spreadsheets write them, read without rounding through floats.

use rlsim_base::units::{Cost, Nanos};

const PLACES: usize = 12;
const ONE: u64 = POWERS_OF_TEN[PLACES];
pub const POWERS_OF_TEN: [u64; PLACES + 1] = {
    let (mut powers, mut exponent) = ([1; _], 1);
    while exponent <= PLACES {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

/// A number that is not negative, to twelve places.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Decimal {
    pub whole: u64,
    /// In units of 10^-12.
    pub fraction: u64,
}

impl Decimal {
    /// This many of `unit`, to the nearest nanosecond.
    pub fn times(self, unit: Nanos) -> Nanos {
        let part = match unit {
            Nanos::SECOND => (self.fraction + 500) / 1000,
            _ => {
                ((u128::from(self.fraction) * u128::from(unit.0) + u128::from(ONE / 2))
                    / u128::from(ONE)) as u64
            }
        };
        unit * self.whole + Nanos(part)
    }

    pub fn to_f64(self) -> f64 {
        self.whole as f64 + self.fraction as f64 / ONE as f64
    }

    /// Digits, with perhaps one point among them.
    #[inline(always)]
    pub fn plain(text: &[u8]) -> Option<Self> {
        let (whole, rest) = split_digits(text);
        let (fraction, rest) = split_digits(rest.strip_prefix(b".").unwrap_or(rest));
        if !rest.is_empty() || whole.len() + fraction.len() == 0 || whole.len() > 19 {
            return None;
        }
        let fraction = &fraction[..fraction.len().min(PLACES)];
        let scale = POWERS_OF_TEN[PLACES - fraction.len()];
        Some(Self { whole: value(whole), fraction: value(fraction) * scale })
    }
}

/// `text`, split after its leading digits.
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// The value of at most 19 digits.
pub fn value(digits: &[u8]) -> u64 {
    digits.iter().fold(0, |value, digit| value * 10 + u64::from(digit - b'0'))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoNumber {
    Malformed,
    /// As in `1,234`, the mark may be a decimal mark or may group thousands.
    Ambiguous,
}

/// How one file writes its numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Numbers {
    /// The decimal mark that goes with the file's separator.
    likely: u8,
    /// The decimal mark that the file has been seen to use.
    seen: Option<u8>,
}

impl Numbers {
    /// For a file that probably has `likely` as its decimal mark.
    pub fn new(likely: u8) -> Self {
        Self { likely, seen: None }
    }

    /// Reads `1234.5`, `1,234.5`, `1.234,5`, `1 234,5` or `1.2345E+03`.
    pub fn read(&mut self, text: &[u8]) -> Result<Decimal, NoNumber> {
        match Decimal::plain(text) {
            Some(number) if self.seen == Some(b'.') || !text.contains(&b'.') => Ok(number),
            _ => self.read_spelled(text),
        }
    }

    /// A whole number that fits a cost.
    pub fn cost(&mut self, text: &[u8]) -> Option<Cost> {
        let number = match self.read(text) {
            // A cost is whole, so its mark groups thousands.
            Err(NoNumber::Ambiguous) => {
                Self { seen: Some(self.likely), ..*self }.read(text).ok()?
            }
            number => number.ok()?,
        };
        number.whole.try_into().ok().filter(|_| number.fraction == 0).map(Cost)
    }

    #[inline(never)]
    fn read_spelled(&mut self, text: &[u8]) -> Result<Decimal, NoNumber> {
        let text = str::from_utf8(text).ok().filter(|text| text.len() <= 64);
        let text = text.ok_or(NoNumber::Malformed)?;
        let (digits, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let exponent: i8 = exponent.parse().map_err(|_| NoNumber::Malformed)?;
        let last_mark = digits.bytes().rfind(|byte| matches!(byte, b'.' | b','));
        let is_doubtful = digits == text && may_be_grouped(text.as_bytes());
        let mark = match last_mark {
            Some(mark) if digits.matches(char::from(mark)).count() > 1 => None,
            Some(mark) if is_doubtful && self.seen.is_none() && mark != self.likely => {
                return Err(NoNumber::Ambiguous);
            }
            Some(mark) if is_doubtful && self.seen.is_some_and(|seen| seen != mark) => None,
            mark => mark,
        };
        let (whole, fraction) =
            mark.and_then(|mark| digits.split_once(char::from(mark))).unwrap_or((digits, ""));
        let number = ungrouped(whole).and_then(|whole| shifted(&whole, fraction, exponent));
        if number.is_some() && !is_doubtful {
            self.seen = self.seen.or(mark);
        }
        number.ok_or(NoNumber::Malformed)
    }
}

/// Reads a whole number without knowing how its file writes numbers. `1.000` is left unread, since
/// it may be one or a thousand.
pub fn whole_number(text: &[u8]) -> Option<u32> {
    match [b'.', b','].map(|mark| Numbers::new(mark).cost(text)) {
        [Some(one), Some(other)] if one != other && text.contains(&b'.') => None,
        [point, comma] => Some(point.or(comma)?.0),
    }
}

/// Whether `text` has the shape of `1,234` or `12.345`.
fn may_be_grouped(text: &[u8]) -> bool {
    matches!(split_digits(text), ([b'1'..=b'9', more @ ..], [b'.' | b',', _, _, _]) if more.len() < 3)
}

/// `whole` without the marks between its groups of three.
fn ungrouped(whole: &str) -> Option<String> {
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '_', '\u{a0}', '\u{202f}']).collect();
    let is_regular = groups.len() == 1
        || (1..=3).contains(&groups[0].len()) && groups[1..].iter().all(|group| group.len() == 3);
    is_regular.then(|| groups.concat())
}

/// `whole.fraction` times ten to the `exponent`.
fn shifted(whole: &str, fraction: &str, exponent: i8) -> Option<Decimal> {
    let zeros = "0".repeat(exponent.unsigned_abs().into());
    let digits = format!("{zeros}{whole}{fraction}{zeros}");
    let point = (zeros.len() + whole.len()).checked_add_signed(exponent.into())?;
    let (before, after) = digits.split_at_checked(point)?;
    let number = format!("{}.{after}0", before.trim_start_matches('0'));
    Decimal::plain(number.as_bytes()).filter(|_| whole.len() + fraction.len() > 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_read_as_their_file_writes_them() {
        let seconds = |numbers: &mut Numbers, text: &str| {
            let number = numbers.read(text.as_bytes());
            number.map_or_else(
                |defect| format!("{defect:?}"),
                |n| n.times(Nanos::SECOND).exact_seconds(),
            )
        };
        for (likely, column) in [
            (
                b'.',
                &[("1.234", "1.234"), ("1,234", "Ambiguous"), ("0.5", "0.5"), ("1,234", "1234")][..],
            ),
            (
                b',',
                &[("1,234", "1.234"), ("1.234", "Ambiguous"), ("0,5", "0.5"), ("1.234", "1234")],
            ),
            (b'.', &[("1,234.5", "1234.5"), ("1 234,5", "1234.5"), ("1.234.567", "1234567")]),
            (b'.', &[("5E-01", "0.5"), ("1.234125e+03", "1234.125"), ("1e-30", "0")]),
            (b'.', &[("0.29999999999999999", "0.3"), ("1716723772.6014807", "1716723772.6014807")]),
            (b'.', &[("1.2.3", "Malformed"), ("-1", "Malformed"), ("e5", "Malformed")]),
            (b'.', &[(".", "Malformed"), ("", "Malformed"), ("1e99", "Malformed")]),
        ] {
            let mut numbers = Numbers::new(likely);
            for (text, expected) in column {
                assert_eq!(seconds(&mut numbers, text), *expected, "{text}");
            }
        }
    }

    #[test]
    fn a_whole_number_alone_is_read_unless_it_is_ambiguous() {
        let texts = ["1,000", "1.200", "1 200", "3.0", "1E+03", "1.000", "1.5"];
        let expected = [Some(1000), Some(1200), Some(1200), Some(3), Some(1000), None, None];
        assert_eq!(texts.map(|text| whole_number(text.as_bytes())), expected);
    }

    #[test]
    fn costs_are_whole() {
        for (likely, text, cost) in [
            (b'.', "1,200", Some(1200)),
            (b',', "1.200", Some(1200)),
            (b'.', "3.0", Some(3)),
            (b'.', "1.200", None),
            (b'.', "4294967296", None),
        ] {
            assert_eq!(Numbers::new(likely).cost(text.as_bytes()), cost.map(Cost), "{text}");
        }
    }
}
