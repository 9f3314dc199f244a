//! Markdown tables from the CSV files of runs.

use std::path::Path;
use std::sync::LazyLock;

use rlsim::lab::compare::Scorecard;
use rlsim::report::Format;
use rlsim_base::table::{Cell, Column, Table, Unit};
use rlsim_model::metrics::tables::TABLES;
use wildmatch::WildMatch;

use crate::gallery::Exhibit;

/// CSV holds no units, so they are looked up by the column's name.
static COLUMNS: LazyLock<Vec<Column>> =
    LazyLock::new(|| TABLES.iter().flat_map(|sheet| sheet.columns(&[])).collect());

/// The table for `request`, which is `NAME SHEET COLUMN,COLUMN,... [COLUMN=VALUE,VALUE ...]`. A
/// value may hold `*`. NAME is an exhibit, or else a run that the page has made in `folder`.
pub fn markdown(request: &str, folder: &Path) -> Result<String, String> {
    let words = shlex::split(request).unwrap_or_default();
    let [name, sheet, columns, filters @ ..] = &words[..] else {
        return Err("a table needs a name, a sheet and its columns".to_owned());
    };
    let run = Exhibit::find(name).map_or(Ok(folder.join("output").join(name)), Exhibit::folder)?;
    let file = format!("output/{name}/{sheet}.csv");
    let mut csv = csv::Reader::from_path(run.join(format!("{sheet}.csv")))
        .map_err(|why| format!("cannot read {file}: {why}"))?;
    let header = csv.headers().unwrap().clone();
    let position = |column: &str| {
        let position = header.iter().position(|known| known == column);
        position.ok_or_else(|| format!("{file} has no column `{column}`"))
    };
    let mut records: Vec<_> = csv.records().map(Result::unwrap).collect();
    for filter in filters {
        let (column, values) = filter.split_once('=').ok_or("a filter is COLUMN=VALUE")?;
        let at = position(column)?;
        for value in values.split(',') {
            if !records.iter().any(|record| WildMatch::new(value).matches(&record[at])) {
                return Err(format!("no row of {file} is left with {column}={value}"));
            }
        }
        records.retain(|it| values.split(',').any(|value| WildMatch::new(value).matches(&it[at])));
    }
    let mut table = Table { columns: Vec::new(), rows: vec![Vec::new(); records.len()] };
    let own = if name == "compare" { Scorecard::columns() } else { Vec::new() };
    for column in columns.split(',') {
        let at = position(column)?;
        let texts = || records.iter().map(|record| &record[at]);
        let stem = column.trim_end_matches("_low").trim_end_matches("_high");
        let unit = match own.iter().chain(&*COLUMNS).find(|known| known.name == stem) {
            _ if texts().any(|text| !text.is_empty() && text.parse::<f64>().is_err()) => Unit::Text,
            known => known.map_or(Unit::Number, |known| known.unit),
        };
        table.columns.push(Column::new(column, unit));
        for (row, text) in table.rows.iter_mut().zip(texts()) {
            row.push(if unit == Unit::Text {
                text.into()
            } else {
                Cell::from(text.parse::<f64>().ok())
            });
        }
    }
    Ok(Format::Markdown.render(&table))
}
