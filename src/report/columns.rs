//! Selects and adds the columns of a table that people are shown.

use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_model::metrics::Metric;
use rlsim_model::metrics::estimate::Estimates;

/// A margin below this share of its mean is shown as zero.
const NEGLIGIBLE: f64 = 1e-5;
/// The heading of a column of margins. A margin is half the width of a mean's 95% interval.
const MARGIN: &str = "±";

/// Keeps those `metrics` whose columns in `table` add information. A column adds none if it is all
/// zero, if it equals an earlier column, or if it and an earlier share add up to 100%.
pub(super) fn informative<'a>(
    table: &Table,
    metrics: impl IntoIterator<Item = &'a Metric>,
) -> Vec<Metric> {
    let values = |metric| table.rows.iter().map(move |row| table.cell(row, metric).number());
    let is_complement = |(a, b): (Option<f64>, Option<f64>)| {
        a.zip(b).is_some_and(|(a, b)| (a + b - 1.0).abs() < 1e-9)
    };
    let mut kept: Vec<&Metric> = Vec::new();
    for metric in metrics {
        // In a single row, two values may be equal by chance, so only complements count as repeats
        // there.
        let repeats = |&other: &&'a Metric| match other.unit() {
            unit if unit != metric.unit() => false,
            Unit::Share if values(other).zip(values(metric)).all(is_complement) => true,
            _ => other == metric || table.rows.len() > 1 && values(other).eq(values(metric)),
        };
        if values(metric).flatten().any(|value| value != 0.0) && !kept.iter().any(repeats) {
            kept.push(metric);
        }
    }
    kept.into_iter().cloned().collect()
}

/// Selects the text columns of `table` and the columns in `names`, in the table's order. Each mean
/// is followed by the margin of its confidence interval, unless all seeds gave the same value.
pub fn select_with_margins(table: &Table, names: &[impl AsRef<str>]) -> Table {
    let mut selected = Table { columns: Vec::new(), rows: vec![Vec::new(); table.rows.len()] };
    for (at, column) in table.columns.iter().enumerate() {
        if column.unit != Unit::Text && names.iter().all(|name| name.as_ref() != column.name) {
            continue;
        }
        append(&mut selected, column.clone(), table.rows.iter().map(|row| row[at].clone()));
        let bounds = Estimates::bounds(&column.name);
        // One bound may have been clamped, such as a share at 100%, so the farther one counts.
        let margins = table.rows.iter().map(|row| {
            let mean = row[at].number()?;
            let distances =
                bounds.iter().filter_map(|end| Some((table.cell(row, end).number()? - mean).abs()));
            let margin = distances.reduce(f64::max)?;
            Some(if margin > mean.abs() * NEGLIGIBLE { two_digits(margin) } else { 0.0 })
        });
        if margins.clone().flatten().any(|margin| margin > 0.0) {
            append(&mut selected, Column::new(MARGIN, column.unit), margins.map(Cell::from));
        }
    }
    selected
}

fn two_digits(value: f64) -> f64 {
    format!("{value:.1e}").parse().unwrap_or(value)
}

pub(super) fn append(table: &mut Table, column: Column, cells: impl IntoIterator<Item = Cell>) {
    table.columns.push(column);
    let mut cells = cells.into_iter();
    table.rows.iter_mut().for_each(|row| row.push(cells.next().unwrap_or(Cell::Empty)));
}

pub(super) fn without(mut table: Table, name: &str) -> Table {
    if let Some(at) = table.position(name) {
        table.columns.remove(at);
        table.rows.iter_mut().for_each(|row| drop(row.remove(at)));
    }
    table
}
