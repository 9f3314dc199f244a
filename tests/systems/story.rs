//! Small scenarios, and what happens in them, as text that a test can spell out.

use rlsim_base::table::{Cell, Table};

use crate::common;

/// A class that makes `size` requests at `start`, with further `keys`.
pub fn burst(name: &str, start: &str, size: u32, keys: &str) -> String {
    format!("[traffic.{name}]\npattern = 'burst'\nstart = '{start}'\nsize = {size}\n{keys}\n")
}

/// A run of `duration` with a class `a` that arrives evenly, with further `keys`.
pub fn steady(duration: &str, rate: &str, keys: &str) -> String {
    format!("duration = '{duration}'\n[traffic.a]\npattern = 'steady'\nrate = '{rate}'\n{keys}\n")
}

/// Each row of `table` as its cells in `columns`, which are separated by spaces. `-` is empty.
pub fn rows(table: &Table, columns: &str) -> Vec<String> {
    let position = |name| table.position(name).unwrap_or_else(|| panic!("no column {name}"));
    let positions: Vec<_> = columns.split(' ').map(position).collect();
    let text = |cell: &Cell| match (cell.text(), cell.number()) {
        (_, Some(number)) => format!("{}", (number * 1e9).round() / 1e9),
        (Some(text), _) if !text.is_empty() => text.to_owned(),
        _ => "-".to_owned(),
    };
    let line = |row: &Vec<Cell>| Vec::from_iter(positions.iter().map(|&at| text(&row[at])));
    table.rows.iter().map(|row| line(row).join(" ")).collect()
}

/// The `columns` of each attempt's decision.
pub fn attempts(toml: &str, columns: &str) -> Vec<String> {
    rows(&common::decisions(toml), columns)
}

/// The `columns` of each row of an output table.
pub fn table(toml: &str, sheet: &str, columns: &str) -> Vec<String> {
    rows(&common::sheet(&common::run(toml), sheet), columns)
}

/// The `columns` of the only setup's summary.
pub fn summary(toml: &str, columns: &str) -> String {
    table(toml, "summary", columns).concat()
}

/// Why a scenario is refused.
pub fn refusal(toml: &str) -> String {
    common::prepare(toml).map(drop).expect_err("it is refused").message().to_owned()
}

/// The millisecond of each thing that a `column` of the timeline counts.
pub fn millis_of(toml: &str, column: &str) -> Vec<usize> {
    let timeline = common::sheet(&common::run(&format!("step = '1ms'\n{toml}")), "timeline");
    let counts = common::column(&timeline, column).into_iter().enumerate();
    counts.flat_map(|(millis, count)| std::iter::repeat_n(millis, count as usize)).collect()
}

/// Holds `found` within a share of `expected`.
#[track_caller]
pub fn assert_near(what: &str, found: f64, expected: f64, tolerance: f64) {
    let is_near = (found - expected).abs() <= tolerance * expected.abs();
    assert!(is_near, "{what} is {found}, but should be near {expected}");
}
