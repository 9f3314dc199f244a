//! Markdown, as GitHub reads it.

use super::terminal::PrintedColumn;
use rlsim_base::error::printable;
use rlsim_base::table::Table;

/// `text` on one line, with all that could start inline markup escaped.
pub(super) fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for c in printable(text).chars() {
        match c {
            '<' => escaped += "&lt;",
            '&' => escaped += "&amp;",
            '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '#' => escaped.extend(['\\', c]),
            _ => escaped.push(c),
        }
    }
    escaped
}

/// A table whose source is aligned too.
pub(super) fn table(table: &Table) -> String {
    /// A longer cell sticks out, so that it does not pad all the others.
    const MAX_WIDTH: usize = 60;
    let mut columns = PrintedColumn::all(table, escape);
    columns.iter_mut().for_each(|column| column.width = column.width.clamp(3, MAX_WIDTH));
    let line = |cell: &dyn Fn(&PrintedColumn) -> String| {
        format!("| {} |\n", columns.iter().map(cell).collect::<Vec<_>>().join(" | "))
    };
    let mut out = line(&|column| column.pad(&column.heading));
    out += &line(&|column| "-".repeat(column.width - 1) + if column.is_text { "-" } else { ":" });
    out.extend((0..table.rows.len()).map(|row| line(&|column| column.pad(&column.cells[row]))));
    out
}
