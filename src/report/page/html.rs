//! A report as one HTML file.

use std::collections::BTreeSet;

use maud::{DOCTYPE, Markup, PreEscaped, html};
use rayon::prelude::*;

use super::{Page, Paragraph, TitledTable};
use crate::report::terminal::{heading, width};
use rlsim_base::display::number::shown;
use rlsim_base::table::Unit;
use rlsim_chart::{Embedded, Ink, NARROW, WIDE};

const MAX_ROWS: usize = 200;
/// A cell that is wider than this many characters may take several lines.
const MAX_UNWRAPPED_WIDTH: usize = 24;
/// The content security policy stops the page from loading anything, whatever its text holds.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'";

impl Page {
    /// `report.html`. Each chart is in it twice, laid out for a desktop and for a phone.
    pub fn html(&self) -> String {
        let charts = self.charts.par_iter();
        let charts: Vec<_> =
            charts.map(|(_, chart)| [WIDE, NARROW].map(|w| chart.embedded(w))).collect();
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content=(POLICY);
                    title { (self.title) " · rlsim" }
                    style { (PreEscaped(include_str!("page.css"))) (dark_charts(&charts)) }
                }
                body {
                    main {
                        section.opening { (self.header()) (self.contents()) }
                        @for (at, ((file, _), [wide, narrow])) in self.charts.iter().zip(&charts).enumerate() {
                            figure id={ "chart-" (at + 1) } {
                                (chart(wide, "wide")) (chart(narrow, "narrow"))
                                figcaption { a href={ "./" (file) } download=(file) { "Download " (file) } }
                            }
                        }
                        @for (at, titled) in self.tables.iter().enumerate() {
                            h2 id={ "table-" (at + 1) } { (titled.title) }
                            (table(titled))
                        }
                        @if self.is_reproducible() { h2 id="run" { "Run it again" } }
                        @if !self.command.is_empty() { pre.command { code { (self.command) } } }
                        @if !self.scenario.is_empty() { pre tabindex="0" { code { (self.scenario) } } }
                        footer { "Simulated with rlsim " (env!("CARGO_PKG_VERSION")) }
                    }
                    script { (PreEscaped(include_str!("page.js"))) }
                }
            }
        };
        // Control characters are replaced, because the file may be printed on a terminal.
        let is_unsafe = |c: char| c.is_control() && !['\n', '\r', '\t'].contains(&c);
        page.into_string().replace(is_unsafe, "\u{FFFD}")
    }

    fn header(&self) -> Markup {
        let all_met = self.checks.iter().all(|check| check.met);
        html! {
            header {
                h1 { (self.title) }
                @if !self.finding.is_empty() { p.finding { (self.finding) } }
            }
            @for block in &self.explanation {
                @match block {
                    Paragraph::Prose(text) => p { (text) },
                    Paragraph::Preformatted(lines) => pre tabindex="0" { code { (lines) } },
                }
            }
            @if let Some(summary) = &self.summary { (table(summary)) }
            @if !self.figures.is_empty() {
                dl.figures {
                    @for figure in &self.figures { div { dt { (figure.label) } dd { (figure.value) } } }
                }
            }
            @for note in &self.notes { p.note { (note) } }
            @if !self.checks.is_empty() {
                details.checks open[!all_met] {
                    summary.met[all_met].unmet[!all_met] { (self.checks_summary()) }
                    ul {
                        @for check in &self.checks {
                            li {
                                @if check.met { b.met { "✓ " } } @else { b.unmet { "✗ Not met: " } }
                                (check.text)
                            }
                        }
                    }
                }
            }
        }
    }

    fn contents(&self) -> Markup {
        html! {
            nav aria-label="Contents" {
                h2 { "Contents" }
                ol {
                    @for (at, (_, chart)) in self.charts.iter().enumerate() {
                        li { a href={ "#chart-" (at + 1) } {
                            @if chart.title.is_empty() { "Chart " (at + 1) } @else { (chart.title) }
                        } }
                    }
                }
                p {
                    @for (at, titled) in self.tables.iter().enumerate() {
                        a href={ "#table-" (at + 1) } { (titled.title) }
                    }
                    @if self.is_reproducible() { a href="#run" { "Run it again" } }
                }
            }
        }
    }
}

fn chart(chart: &Embedded, class: &str) -> Markup {
    // Inside a script element only `<` can end the data early.
    let tooltips = chart.tooltips.replace('<', "\\u003c");
    html! {
        div.chart.(class) {
            (PreEscaped(&chart.svg))
            script type="application/json" { (PreEscaped(tooltips)) }
        }
    }
}

/// Rules that repaint the light charts on a dark screen.
fn dark_charts(charts: &[[Embedded; 2]]) -> Markup {
    let inks: BTreeSet<_> = charts.iter().flatten().flat_map(|chart| &chart.inks).collect();
    let rules = String::from_iter(inks.into_iter().flat_map(|Ink { light, dark }| {
        ["fill", "stroke"].map(|paint| format!("[{paint}=\"#{light:06X}\"]{{{paint}:#{dark:06X}}}"))
    }));
    PreEscaped(format!("@media screen and (prefers-color-scheme: dark){{{rules}}}"))
}

fn table(titled: &TitledTable) -> Markup {
    let (table, cut) = titled.head(MAX_ROWS);
    html! {
        div.scroll tabindex="0" role="region" aria-label=(titled.title) {
            table {
                thead {
                    tr {
                        @for column in &table.columns {
                            th.text[column.unit == Unit::Text] scope="col" title=(column.name) {
                                (heading(column))
                            }
                        }
                    }
                }
                tbody {
                    @for row in &table.rows {
                        tr {
                            @for (cell, column) in row.iter().zip(&table.columns) {
                                @let text = shown(cell, column.unit);
                                td.text[column.unit == Unit::Text].long[width(&text) > MAX_UNWRAPPED_WIDTH] data-value=[cell.number()] {
                                    (text)
                                }
                            }
                        }
                    }
                }
            }
        }
        p.source {
            @if let Some(cut) = cut { (cut) " " }
            @if let Some(file) = &titled.file { "Data: " a href={ "./" (file) } { (file) } }
        }
    }
}
