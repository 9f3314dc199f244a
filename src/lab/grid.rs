//! The keys that are varied, and every combination of their values.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::range::{Density, Quantity, ValueRange};
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings;
use rlsim_base::table::{Cell, Column, Unit};
use rlsim_base::units::thousands;

/// The most points of a grid, and the most rows that their setups give together.
pub const MAX_ROWS: usize = 100_000;

/// A key and the values that it takes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Parameter {
    pub flag: String,
    /// The key's path, as it was typed.
    pub name: String,
    /// Each value, written as `--set` would take it.
    pub values: Vec<String>,
}

/// Splits `KEY=VALUES`; `example` shows what should have been there.
pub(super) fn split(place: &SourceSpan, example: &str) -> Result<(String, SourceSpan)> {
    let (text, flag) = (place.text(), &place.source().name);
    let pair = text.split_once('=').map(|(key, values)| (key.trim(), key.len() + 1, values));
    match pair {
        Some((key, at, values)) if !key.is_empty() && !values.trim().is_empty() => {
            Ok((key.to_owned(), place.part(at..text.len())))
        }
        _ => Err(place
            .error(format!("expected a key, `=` and its values after {flag}"))
            .help(format!("for example: {flag} {example}"))),
    }
}

fn too_large(what: String) -> Error {
    Error::new(format!("{what}, over the limit of {}", thousands(MAX_ROWS as u64)))
        .help("use larger steps, or let `rlsim tune` search the range")
}

impl Parameter {
    /// Reads `KEY=A,B,C`, where any value may be a range.
    fn parse(text: &str) -> Result<Self> {
        let (name, list) = split(&SourceSpan::of_flag("--vary", text), "burst=10,20,50")?;
        let (mut values, mut seen) = (Vec::new(), HashSet::new());
        for item in settings::value(&list)?.items() {
            let (written, start) = (item.span.text().trim(), values.len());
            if written.is_empty() {
                let error = list.error("a value is missing beside a comma");
                return Err(error.help(r#"write "" for empty text"#));
            } else if ValueRange::looks_like(written) {
                let range =
                    ValueRange::parse(written, Density::Coarse).map_err(|it| it.at(&item.span))?;
                let count = range.last() + 1 + start as u64;
                if count > MAX_ROWS as u64 {
                    let what = format!("`{name}` has {} values", thousands(count));
                    return Err(too_large(what).at(&item.span));
                }
                values.extend((0..=range.last()).map(|index| range.at(index).text()));
            } else {
                values.push(written.to_owned());
            }
            // Ranges may meet at an end, as in `1..10,10..100:10`.
            let added = values.split_off(start);
            values.extend(added.into_iter().filter(|value| seen.insert(value.clone())));
        }
        if values.is_empty() {
            return Err(list.error("the list has no values"));
        }
        Ok(Self { flag: "--vary".to_owned(), name, values })
    }

    /// The value numbered `index`, without its quotes.
    pub fn label(&self, index: usize) -> &str {
        self.values[index].trim_matches(['"', '\''])
    }

    /// The values as quantities, if they all are.
    pub fn quantities(&self) -> Option<Vec<Quantity>> {
        (0..self.values.len()).map(|index| Quantity::parse(self.label(index))).collect()
    }

    /// The key with `value`, such as `burst=20`, as if it had been given to the key's flag.
    pub fn assignment(&self, value: &str) -> SourceSpan {
        SourceSpan::of_flag(&self.flag, format!("{}={value}", self.name))
    }
}

/// Such as `limit=1/s, burst=20`.
pub fn describe(assignments: &[SourceSpan]) -> String {
    Vec::from_iter(assignments.iter().map(SourceSpan::text)).join(", ")
}

/// A setting in a table: a count if it is a whole number, and otherwise as it is written.
pub fn cell(label: &str) -> Cell {
    label.parse().map_or_else(|_| label.into(), Cell::Count)
}

/// Every combination of the keys' values. Points are numbered with the last key changing fastest.
/// Without keys there is one point.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Grid {
    pub keys: Vec<Parameter>,
}

impl Grid {
    pub fn parse(flags: &[String]) -> Result<Self> {
        flags.iter().try_fold(Self::default(), |grid, flag| grid.with(Parameter::parse(flag)?))
    }

    pub fn with(mut self, key: Parameter) -> Result<Self> {
        if self.keys.iter().any(|other| other.name == key.name) {
            return Err(Error::new(format!("`{}` is varied twice", key.name))
                .help("give all its values at once, with commas between them"));
        }
        let points = self.points() as u64 * key.values.len() as u64;
        if points > MAX_ROWS as u64 {
            return Err(too_large(format!("the grid has at least {} points", thousands(points))));
        }
        self.keys.push(key);
        Ok(self)
    }

    pub(super) fn check_rows(rows: usize) -> Result<()> {
        let what = || format!("the grid's setups give at least {} rows", thousands(rows as u64));
        if rows > MAX_ROWS { Err(too_large(what())) } else { Ok(()) }
    }

    pub fn points(&self) -> usize {
        self.keys.iter().map(|key| key.values.len()).product()
    }

    /// The positions of the keys that have several values.
    pub fn varied(&self) -> Vec<usize> {
        (0..self.keys.len()).filter(|&key| self.keys[key].values.len() > 1).collect()
    }

    /// How far apart two points are that differ by one value of the key at `key`.
    pub fn stride(&self, key: usize) -> usize {
        self.keys[key + 1..].iter().map(|key| key.values.len()).product()
    }

    /// The number of the value that the key at `key` has at `point`.
    pub fn index(&self, point: usize, key: usize) -> usize {
        point / self.stride(key) % self.keys[key].values.len()
    }

    pub fn assignments(&self, point: usize) -> Vec<SourceSpan> {
        let keys = self.keys.iter().enumerate();
        keys.map(|(at, key)| key.assignment(&key.values[self.index(point, at)])).collect()
    }

    pub fn columns(&self) -> Vec<Column> {
        self.keys.iter().map(|key| Column::new(&key.name, Unit::Text)).collect()
    }

    /// The cells of [`Grid::columns`] at `point`.
    pub fn cells(&self, point: usize) -> impl Iterator<Item = Cell> {
        self.keys.iter().enumerate().map(move |(at, key)| cell(key.label(self.index(point, at))))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_may_hold_ranges_and_text_that_only_looks_like_one() {
        for (flag, values) in [
            ("burst=0,1..4:x2, 4..6", &["0", "1", "2", "4", "5", "6"][..]),
            ("key=ip,[\"ip\",\"path\"]", &["ip", "[\"ip\",\"path\"]"]),
            ("file=../a.log,ip-{1..9},'1..2'", &["../a.log", "ip-{1..9}", "'1..2'"]),
        ] {
            assert_eq!(Parameter::parse(flag).unwrap().values, values);
        }
    }
}
