//! Numbers written for people.

use crate::error::printable;
use crate::table::{Cell, Unit};
use crate::units::{Nanos, thousands};

/// Written in place of a value when there is nothing to measure.
const NOTHING: &str = "–";

/// Formats `value` to about three digits, with its unit: `12,345`, `99.5%`, `2×`, `1.25 s`, `3.5
/// KiB`. A share is `0%` or `100%` only if it is exactly that.
pub fn format_value(value: f64, unit: Unit) -> String {
    match unit {
        _ if !value.is_finite() => NOTHING.to_owned(),
        _ if value < 0.0 => format!("−{}", format_value(-value, unit)),
        Unit::Share if value > 0.0 && value < 1e-5 => "<0.001%".to_owned(),
        Unit::Share if value > 0.99999 && value < 1.0 - 1e-12 => ">99.999%".to_owned(),
        Unit::Share => format!("{}%", percentage(value * 100.0)),
        Unit::Ratio => format!("{}×", rounded(value)),
        Unit::Millis => duration(value / 1e3),
        Unit::Seconds => duration(value),
        Unit::Bytes => scaled(value, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"]),
        Unit::Text | Unit::Count | Unit::Number => rounded(value),
    }
}

/// A cell as people read it, without control characters.
pub fn shown(cell: &Cell, unit: Unit) -> String {
    match (cell, unit) {
        (Cell::Empty, Unit::Text) => String::new(),
        (Cell::Empty, _) => NOTHING.to_owned(),
        (Cell::Text(text), _) => printable(text),
        (Cell::Time(time), _) => duration(time.as_seconds()),
        (Cell::Count(count), Unit::Text | Unit::Count | Unit::Number) => thousands(*count),
        (Cell::Count(count), _) => format_value(*count as f64, unit),
        (Cell::Number(number), _) => format_value(*number, unit),
    }
}

/// `value` to at most `places` decimals, without trailing zeros.
pub fn trimmed(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}");
    let text = if places > 0 { text.trim_end_matches('0').trim_end_matches('.') } else { &text };
    if text == "-0" { "0" } else { text }.to_owned()
}

/// The decimals that show `digits` significant digits of `value`.
pub fn places(value: f64, digits: i32) -> usize {
    (f64::from(digits - 1) - libm::log10(value.abs()).floor()).clamp(0.0, 12.0) as usize
}

fn rounded(value: f64) -> String {
    match value {
        1e15.. => format!("{value:.2e}"),
        999.5.. => thousands(value.round() as u64),
        _ => trimmed(value, places(value, 3)),
    }
}

/// One decimal, or up to three near 0% and 100%, where small differences matter.
fn percentage(percent: f64) -> String {
    if percent >= 999.5 {
        return rounded(percent);
    }
    let from_end = percent.min((100.0 - percent).abs());
    trimmed(percent, places(from_end, 2).clamp(1, 3))
}

fn duration(seconds: f64) -> String {
    match seconds {
        0.0 => "0".to_owned(),
        1e9.. => format!("{} years", rounded(seconds / Nanos::DAY.as_seconds() / 365.0)),
        86_400.0.. => Nanos::seconds((seconds / 60.0).round() as u64 * 60).to_string(),
        100.0.. => Nanos::seconds(seconds.round() as u64).to_string(),
        _ => scaled(seconds * 1e9, 1000.0, &["ns", "µs", "ms", "s"]),
    }
}

/// `value` in the largest of `units` that it fills; each is `factor` times the one before.
fn scaled(value: f64, factor: f64, units: &[&str]) -> String {
    match units {
        [_, larger @ ..] if !larger.is_empty() && value.round() >= factor => {
            scaled(value / factor, factor, larger)
        }
        _ => format!("{} {}", rounded(value), units[0]),
    }
}
