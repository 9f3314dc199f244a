//! What single values look like.

use crate::text::date;
use crate::text::defect::Defect;
use crate::text::number::{NoNumber, Numbers, split_digits};
use crate::text::stamp::FIRST_UNIX_TIME;
use rlsim_base::units::Nanos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeForm {
    Dated,
    TimeOfDay,
    /// A number, which may count from the start of the run.
    Relative,
}

impl TimeForm {
    pub fn of(value: &[u8]) -> Option<Self> {
        match Numbers::new(b'.').read(value) {
            Ok(number) if number.times(Nanos::SECOND) >= FIRST_UNIX_TIME => Some(Self::Dated),
            Ok(_) | Err(NoNumber::Ambiguous) => Some(Self::Relative),
            _ if date::is_time_of_day(value) => Some(Self::TimeOfDay),
            _ => (date::read(value, &mut None) != Err(Defect::BadTime)).then_some(Self::Dated),
        }
    }
}

/// Whether `value` is a valid `YYYYMMDD` or `YYYYMMDDHH` of these decades.
pub fn is_short_date(value: &[u8]) -> bool {
    matches!(value.len(), 8 | 10)
        && matches!(value, [b'2', b'0', b'0'..=b'3', ..])
        && date::read_compact(&[value, &b"000000"[value.len() - 8..]].concat()).is_some()
}

/// Whether `value` is a number, perhaps with a sign or a unit, as in `-1`, `12ms` or `1.2 K`.
pub fn is_quantity(value: &[u8]) -> bool {
    let value = value.strip_prefix(b"-").unwrap_or(value);
    let end = value.iter().rposition(u8::is_ascii_digit).map_or(0, |last| last + 1);
    let (number, unit) = value.split_at(end);
    let is_unit =
        unit.starts_with(b" ") || [&b""[..], b"%", b"s", b"ms", b"K", b"M"].contains(&unit);
    is_unit && Numbers::new(b'.').read(number) != Err(NoNumber::Malformed)
}

/// Whether `value` may be the name of a person, a firm or a key.
pub fn is_name(value: &[u8]) -> bool {
    let words = value.split(|&byte| byte == b' ').count();
    words <= 3
        && !value.starts_with(b"/")
        && !is_quantity(value)
        && TimeForm::of(value).is_none()
        && !["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word.as_bytes()))
}

pub fn is_email(value: &[u8]) -> bool {
    memchr::memchr(b'@', value).is_some_and(|at| value[at..].contains(&b'.'))
}

/// Whether `value` is one word of letters and digits, as ids and keys are.
pub fn is_token(value: &[u8]) -> bool {
    !value.contains(&b' ')
        && value.iter().any(u8::is_ascii_digit)
        && value.iter().any(u8::is_ascii_alphabetic)
}

pub fn is_status(value: &[u8]) -> bool {
    matches!(split_digits(value), ([_, _, _] | b"0", []))
}

pub fn is_method(value: &[u8]) -> bool {
    value.iter().all(u8::is_ascii_alphabetic)
}

/// Whether `value` names a log file, as a shipper's `path` does.
pub fn is_log_file(value: &[u8]) -> bool {
    value.starts_with(b"/var/log/")
        || value.ends_with(b"_log")
        || value.rsplit(|&byte| byte == b'.').take(3).any(|part| part == b"log")
}
