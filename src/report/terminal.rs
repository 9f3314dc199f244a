//! A table for the terminal, and the padded columns that Markdown shares.

use itertools::Itertools;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use rlsim_base::display::number::shown;
use rlsim_base::display::text::wrap;
use rlsim_base::error::printable;
use rlsim_base::table::{Column, Table, Unit};

const WIDTH: usize = 100;
const GAP: usize = 2;
/// Text is wrapped down to this width before the table is cut into blocks.
const MIN_TEXT_WIDTH: usize = 20;
/// Longer names are shortened, so that they do not push other columns off the screen.
pub(super) const MAX_NAME_WIDTH: usize = 40;
const MAX_LINES: usize = 6;

/// A column's name for people. Figures carry their own unit, so `p99_ms` is headed `p99`.
pub(super) fn heading(column: &Column) -> String {
    let suffix = if column.unit == Unit::Millis { "_ms" } else { "" };
    let name = printable(column.name.strip_suffix(suffix).unwrap_or(&column.name));
    // A name with a dot is a scenario's key, which must stay as it is typed.
    if name.contains('.') { name } else { name.replace("_per_s", "/s").replace('_', " ") }
}

pub(super) struct PrintedColumn {
    pub heading: String,
    pub cells: Vec<String>,
    pub is_text: bool,
    pub width: usize,
}

impl PrintedColumn {
    /// The columns of `table`, each as wide as its widest text after `escape`.
    pub fn all(table: &Table, escape: fn(&str) -> String) -> Vec<Self> {
        let print = |(index, column): (usize, &Column)| {
            let cells = table.rows.iter().map(|row| escape(&shown(&row[index], column.unit)));
            let (heading, cells) = (escape(&heading(column)), cells.collect::<Vec<_>>());
            let width = cells.iter().map(|cell| width(cell)).fold(width(&heading), usize::max);
            Self { heading, cells, is_text: column.unit == Unit::Text, width: width.max(1) }
        };
        table.columns.iter().enumerate().map(print).collect()
    }

    /// `text` at the column's width: text to the left, figures to the right.
    pub fn pad(&self, text: &str) -> String {
        let space = " ".repeat(self.width.saturating_sub(text.width()));
        if self.is_text { format!("{text}{space}") } else { format!("{space}{text}") }
    }

    /// The narrowest width at which no cell wraps and the heading wraps only between words.
    fn width_of_cells(&self) -> usize {
        let texts = self.heading.split(' ').chain(self.cells.iter().map(String::as_str));
        texts.map(width).fold(1, usize::max)
    }
}

/// The width of `text` in terminal cells. It suffices whether or not the terminal joins characters
/// into one glyph.
pub(super) fn width(text: &str) -> usize {
    text.width().max(text.chars().filter_map(UnicodeWidthChar::width).sum())
}

/// `text` on at most `max_lines` lines of `room` cells.
fn wrapped(text: &str, room: usize, max_lines: usize) -> Vec<String> {
    wrap(text, room as f64, max_lines, |c| c.width().unwrap_or(0) as f64)
}

/// Wraps `text` after `label` on at most `max_lines` lines, with a hanging indent.
pub(super) fn hanging(label: &str, text: &str, max_lines: usize) -> Vec<String> {
    let indent = " ".repeat(width(label));
    let lines = wrapped(text, WIDTH - indent.len(), max_lines).into_iter().enumerate();
    lines.map(|(at, line)| format!("{}{line}", if at == 0 { label } else { &indent })).collect()
}

/// `text` on one line of at most `room` cells, without control characters.
pub(super) fn shortened(text: &str, room: usize) -> String {
    wrapped(&printable(text), room, 1).concat()
}

/// Whether `table` is printed as one block, once its names are cut to [`MAX_NAME_WIDTH`].
pub(super) fn fits(table: &Table) -> bool {
    let columns = PrintedColumn::all(table, str::to_owned);
    let widths = columns.iter().map(|column| column.width_of_cells().min(MAX_NAME_WIDTH) + GAP);
    widths.sum::<usize>() <= WIDTH + GAP
}

/// Lays `table` out at most 100 cells wide. Headings wrap first, then long text. Columns that still
/// do not fit continue in further blocks, which repeat the names at the start of each row.
/// `paint_rule` styles the line under the headings.
pub(super) fn render(table: &Table, paint_rule: &dyn Fn(String) -> String) -> String {
    let mut columns = PrintedColumn::all(table, str::to_owned);
    if total_width(&columns) > WIDTH {
        columns.iter_mut().for_each(|column| column.width = column.width_of_cells().min(WIDTH));
        // Any spare width is used to keep headings to two lines.
        for index in 0..columns.len() {
            let spare = WIDTH.saturating_sub(total_width(&columns));
            let PrintedColumn { heading, width, .. } = &mut columns[index];
            let is_enough = |&width: &usize| wrapped(heading, width, MAX_LINES).len() <= 2;
            *width = (*width..=*width + spare).find(is_enough).unwrap_or(*width);
        }
    }
    while total_width(&columns) > WIDTH
        && let Some(widest) = columns.iter_mut().max_by_key(|column| column.width)
        && widest.width > MIN_TEXT_WIDTH
    {
        widest.width -= 1;
    }
    let leading = columns.iter().take(2).take_while(|column| column.is_text).count();
    let (names, rest) = columns.split_at(leading);
    let mut blocks = vec![Vec::from_iter(names)];
    for column in rest {
        match blocks.last_mut() {
            Some(block) if total_width(block.iter().copied().chain([column])) <= WIDTH => {
                block.push(column);
            }
            _ => blocks.push(names.iter().chain([column]).collect()),
        }
    }
    blocks.iter().map(|columns| block(columns, table.rows.len(), paint_rule)).join("\n")
}

fn total_width<'a>(columns: impl IntoIterator<Item = &'a PrintedColumn>) -> usize {
    columns.into_iter().map(|column| column.width + GAP).sum::<usize>().saturating_sub(GAP)
}

fn block(columns: &[&PrintedColumn], rows: usize, paint_rule: &dyn Fn(String) -> String) -> String {
    let gap = " ".repeat(GAP);
    let print = |text: &dyn Fn(&PrintedColumn) -> &str, aligns_bottom: bool| {
        let cells = columns.iter().map(|it| wrapped(text(it), it.width, MAX_LINES)).collect_vec();
        let height = cells.iter().map(Vec::len).fold(1, usize::max);
        let line = |line: usize| {
            let mut padded = columns.iter().zip(&cells).map(|(column, lines)| {
                let index = line.checked_sub(if aligns_bottom { height - lines.len() } else { 0 });
                column.pad(index.and_then(|index| lines.get(index)).map_or("", String::as_str))
            });
            format!("{}\n", padded.join(&gap).trim_end())
        };
        (0..height).map(line).collect::<String>()
    };
    let rule = paint_rule(columns.iter().map(|it| "─".repeat(it.width)).join(&gap));
    let body = (0..rows).map(|row| print(&|it| &it.cells[row], false)).join("");
    format!("{}{rule}\n{body}", print(&|it| &it.heading, true))
}
