//! Text for the terminal: paragraphs, tables and the files that were written.

use std::path::Path;

use crate::report::terminal::{self, MAX_NAME_WIDTH, shortened};
use rlsim_base::error::printable;
use rlsim_base::table::{Cell, Table};

pub(super) const MAX_ROWS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paint {
    Plain,
    Color,
}

/// The style of a line. The value is its ANSI code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Usual = 0,
    /// Bold.
    Strong = 1,
    /// Dim.
    Faint = 2,
    /// Red.
    Bad = 31,
    /// Green.
    Good = 32,
}

/// Collects terminal output. Lines are at most 100 cells wide, and control characters are replaced.
#[derive(Debug)]
pub struct Screen {
    pub text: String,
    paint: Paint,
}

impl Screen {
    pub fn new(paint: Paint) -> Self {
        Self { text: String::new(), paint }
    }

    fn painted(&self, tone: Tone, text: &str) -> String {
        match self.paint {
            Paint::Color if tone != Tone::Usual => format!("\x1b[{}m{text}\x1b[0m", tone as u8),
            _ => text.to_owned(),
        }
    }

    /// `text` after `label`, on up to `max_lines` lines that all begin where the first does.
    pub fn labelled(&mut self, tone: Tone, label: &str, text: &str, max_lines: usize) {
        for line in terminal::hanging(label, &printable(text), max_lines) {
            self.text += &(self.painted(tone, &line) + "\n");
        }
    }

    pub fn paragraph(&mut self, tone: Tone, text: &str) {
        self.labelled(tone, "", text, 6);
    }

    /// An empty line, `caption` if there is one, and the first rows of `table`.
    pub fn table(&mut self, caption: &str, table: &Table) {
        self.gap();
        self.paragraph(Tone::Usual, caption);
        let short = |cell: &Cell| {
            cell.text().map_or(cell.clone(), |text| shortened(text, MAX_NAME_WIDTH).into())
        };
        let rows =
            table.rows.iter().take(MAX_ROWS).map(|row| row.iter().map(short).collect()).collect();
        let table = Table { columns: table.columns.clone(), rows };
        self.text += &terminal::render(&table, &|rule| self.painted(Tone::Faint, &rule));
    }

    pub fn gap(&mut self) {
        self.text.push('\n');
    }
}

/// Lists the files that were written. The report's path is never wrapped, so that it can be opened.
pub fn show_files(screen: &mut Screen, folder: &Path, files: &[String]) {
    const REPORT: &str = "report.html";
    screen.text += &format!("Wrote {}\n", printable(&folder.join(REPORT).to_string_lossy()));
    let others: Vec<_> = files.iter().map(String::as_str).filter(|&name| name != REPORT).collect();
    screen.labelled(Tone::Faint, "  and ", &others.join(" "), 8);
}
