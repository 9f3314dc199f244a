//! A report as Markdown.

use super::{KeyFigure, Page, Paragraph, TitledTable};
use crate::report::markdown::{self, escape};
use rlsim_base::error::printable;

const MAX_ROWS: usize = 50;

impl Page {
    /// `summary.md`, which links to the charts and tables in its own folder.
    pub fn markdown(&self) -> String {
        let mut blocks = vec![format!("# {}", escape(&self.title)), paragraph(&self.finding)];
        blocks.extend(self.explanation.iter().map(|block| match block {
            Paragraph::Prose(text) => paragraph(text),
            Paragraph::Preformatted(lines) => fenced("text", lines),
        }));
        blocks.extend(self.summary.iter().flat_map(table));
        let figure = |it: &KeyFigure| format!("**{}** {}", escape(&it.value), escape(&it.label));
        blocks.push(list(self.figures.iter().map(figure)));
        blocks.extend(self.notes.iter().map(|note| format!("> {}", paragraph(note))));
        if !self.checks.is_empty() {
            blocks.push(format!("{}:", self.checks_summary()));
            blocks.push(list(self.checks.iter().map(|check| {
                let mark = if check.met { "✓" } else { "✗ **Not met:**" };
                format!("{mark} {}", escape(&check.text))
            })));
        }
        let image = |title: &str, file: &str| format!("![{}]({})", escape(title), target(file));
        blocks.extend(self.charts.iter().map(|(file, chart)| image(&chart.title, file)));
        for titled in &self.tables {
            blocks.push(format!("## {}", escape(&titled.title)));
            blocks.extend(table(titled));
        }
        if self.is_reproducible() {
            blocks.push("## Run it again".to_owned());
            blocks.extend([fenced("sh", &self.command), fenced("toml", &self.scenario)]);
        }
        blocks.retain(|block| !block.is_empty());
        blocks.join("\n\n") + "\n"
    }
}

/// The first rows of a table, and the line that says where all of them are.
fn table(titled: &TitledTable) -> [String; 2] {
    let (table, cut) = titled.head(MAX_ROWS);
    let link = titled.file.iter().map(|file| format!("Data: [{}]({})", escape(file), target(file)));
    let source = cut.into_iter().chain(link).collect::<Vec<_>>().join(" ");
    [markdown::table(&table).trim_end().to_owned(), source]
}

/// Escapes `text` so that it cannot start a list or a quote.
fn paragraph(text: &str) -> String {
    let mut text = escape(text.trim());
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let rest = &text[digits..];
    let is_bullet = digits == 0 && rest.starts_with(['-', '+', '>']);
    if is_bullet || rest.starts_with(". ") || rest.starts_with(") ") {
        text.insert(digits, '\\');
    }
    text
}

fn list(items: impl Iterator<Item = String>) -> String {
    items.map(|item| format!("- {item}")).collect::<Vec<_>>().join("\n")
}

fn target(file: &str) -> String {
    file.replace(' ', "%20").replace('(', "%28").replace(')', "%29")
}

/// A code block whose fence is longer than any run of backticks in it.
fn fenced(language: &str, code: &str) -> String {
    let longest = code.split(|c| c != '`').map(str::len).fold(2, usize::max);
    let fence = "`".repeat(longest + 1);
    let lines: String =
        code.lines().map(|line| printable(&line.replace('\t', "    ")) + "\n").collect();
    if code.is_empty() { String::new() } else { format!("{fence}{language}\n{lines}{fence}") }
}
