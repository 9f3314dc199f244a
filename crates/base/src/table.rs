//! The one table type that feeds the terminal, CSV, Markdown, JSON and HTML.

use serde::{Deserialize, Serialize};

use crate::units::Nanos;

/// What a column's figures measure, which decides how they are shown to people.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Unit {
    /// A name or other text, which may come from the user.
    Text,
    /// A number of things.
    Count,
    /// A share from 0 to 1, shown as a percentage.
    Share,
    /// A multiple of something, such as the limit.
    Ratio,
    /// Milliseconds.
    Millis,
    /// Seconds.
    Seconds,
    /// Bytes.
    Bytes,
    /// Any other number.
    Number,
}

/// A column's heading.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Column {
    /// Its name in CSV and JSON.
    pub name: String,
    /// What it measures.
    pub unit: Unit,
}

impl Column {
    /// A column of that name and unit.
    pub fn new(name: impl Into<String>, unit: Unit) -> Self {
        Self { name: name.into(), unit }
    }
}

/// One value of a table.
#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    /// Nothing to measure, such as the latency of no successes.
    Empty,
    /// Text, which may come from the user.
    Text(String),
    /// An exact count.
    Count(u64),
    /// An exact instant or duration, written in seconds.
    Time(Nanos),
    /// A finite number.
    Number(f64),
}

impl Cell {
    /// The figure, if it is one; a time is in seconds.
    pub fn number(&self) -> Option<f64> {
        match *self {
            Self::Count(count) => Some(count as f64),
            Self::Time(time) => Some(time.as_seconds()),
            Self::Number(number) => Some(number),
            Self::Empty | Self::Text(_) => None,
        }
    }

    /// The text, if it is text.
    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            _ => None,
        }
    }
}

impl From<u64> for Cell {
    fn from(count: u64) -> Self {
        Self::Count(count)
    }
}

impl From<Nanos> for Cell {
    fn from(time: Nanos) -> Self {
        Self::Time(time)
    }
}

/// A share of nothing, which divides by zero, is empty.
impl From<f64> for Cell {
    fn from(number: f64) -> Self {
        if number.is_finite() { Self::Number(number) } else { Self::Empty }
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        Self::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// A cell for each column.
pub type Row = Vec<Cell>;

/// Rows under named columns.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    /// The headings.
    pub columns: Vec<Column>,
    /// The rows.
    pub rows: Vec<Row>,
}

impl Table {
    /// The position of `column`, which is a metric or a name.
    pub fn position(&self, column: impl AsRef<str>) -> Option<usize> {
        self.columns.iter().position(|it| it.name == column.as_ref())
    }

    /// The cell of `row` in `column`; empty if there is no such column.
    pub fn cell<'a>(&self, row: &'a Row, column: impl AsRef<str>) -> &'a Cell {
        self.position(column).map_or(&Cell::Empty, |index| &row[index])
    }
}
