//! The text formats of a table.

use serde_json::Value;

use super::{markdown, terminal};
use rlsim_base::csv::{CsvWriter, plain};
use rlsim_base::table::{Cell, Table};

/// How a table is printed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Aligned for the terminal
    #[default]
    Table,
    /// Plain numbers, separated by commas
    Csv,
    /// An array with an object for each row
    Json,
    /// A table to paste into a document
    #[value(alias = "md")]
    Markdown,
}

impl Format {
    /// The whole table in this format, ending in a newline.
    pub fn render(self, table: &Table) -> String {
        match self {
            Self::Table => terminal::render(table, &|rule| rule),
            Self::Csv => {
                let mut bytes = Vec::new();
                let written = CsvWriter::new(&mut bytes).table(&table.columns, &table.rows);
                written.expect("each row has a cell for each column");
                String::from_utf8_lossy(&bytes).into()
            }
            Self::Json => json(table),
            Self::Markdown => markdown::table(table),
        }
    }
}

/// Writes one object on each line. Numbers have the same digits as in CSV, so no time loses a
/// nanosecond.
fn json(table: &Table) -> String {
    let quoted = |text: &str| Value::from(text).to_string();
    let value = |cell: &Cell| match cell {
        Cell::Text(text) => quoted(text),
        Cell::Count(count) => count.to_string(),
        Cell::Time(time) => time.exact_seconds(),
        Cell::Number(number) if number.is_finite() => plain(*number),
        Cell::Number(_) | Cell::Empty => "null".to_owned(),
    };
    let names: Vec<_> = table.columns.iter().map(|column| quoted(&column.name)).collect();
    let objects = table.rows.iter().map(|row| {
        let members = names.iter().zip(row).map(|(name, cell)| format!("{name}: {}", value(cell)));
        format!("\n  {{{}}}", members.collect::<Vec<_>>().join(", "))
    });
    format!("[{}\n]\n", objects.collect::<Vec<_>>().join(","))
}
