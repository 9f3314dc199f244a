//! Figures and names within sentences.

use super::number::format_value;
use crate::table::Unit;
use crate::units::thousands;

const MAX_NAMES: usize = 3;

/// Such as `38.2%`.
pub fn percent(share: f64) -> String {
    format_value(share, Unit::Share)
}

/// Such as `1 client` or `1,200 clients`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", thousands(count), if count == 1 { "" } else { "s" })
}

/// Such as `a`, `a and b`, `a, b and c` or `a, b and 4 others`.
pub fn listed<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    match &Vec::from_iter(names)[..] {
        [] => String::new(),
        [only] => (*only).to_owned(),
        [most @ .., last] if most.len() < MAX_NAMES => format!("{} and {last}", most.join(", ")),
        all => {
            let (named, others) = all.split_at(MAX_NAMES - 1);
            format!("{} and {} others", named.join(", "), others.len())
        }
    }
}

pub fn sentence(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.'))
}

/// Such as `1.5×`.
pub fn times(ratio: f64) -> String {
    format_value(ratio, Unit::Ratio)
}

/// Such as `1,200` or `0.25`.
pub fn number(value: f64) -> String {
    format_value(value, Unit::Number)
}
