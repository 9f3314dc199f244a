//! Risk signals, captchas, bans, keys and monitoring.

mod alerts;
mod bans;
mod blindness;
mod captchas;
mod keys;
mod logs;
mod reports;
mod signals;

use crate::common;
use rlsim_base::table::Table;
use rlsim_model::metrics::Results;

/// Replays `trace`, a CSV table whose last column says how each attempt must fare: `ok`, `ok after
/// DELAY`, the name of the layer that rejects it, or `LAYER for RETRY_AFTER`, in seconds.
/// `settings` go on from the table of the trace's class.
#[track_caller]
fn timeline(settings: &str, trace: &str) -> Vec<Results> {
    let lines: Vec<_> = trace.trim().lines().map(|line| line.rsplit_once(',').unwrap()).collect();
    let cells = |line: &str| line.split(',').map(str::trim).collect::<Vec<_>>().join(",") + "\n";
    let sandbox = common::Sandbox::new();
    sandbox.write("trace.csv", lines.iter().map(|line| cells(line.0)).collect::<String>());
    let file = sandbox.path("trace.csv");
    let toml = format!("[traffic.log]\npattern = 'log'\nfile = '{}'\n{settings}", file.display());
    let decisions = common::decisions(&toml);
    let fates =
        rows(&decisions, "decision layer delay retry_after").into_iter().map(|row| {
            match row.split(' ').collect::<Vec<_>>()[..] {
                ["allow", _, "0", _] => "ok".to_owned(),
                ["allow", _, delay, _] => format!("ok after {delay}"),
                [_, layer, _, "-"] => layer.to_owned(),
                [_, layer, _, retry] => format!("{layer} for {retry}"),
                _ => unreachable!(),
            }
        });
    assert_eq!(decisions.rows.len(), lines.len() - 1);
    for (outcome, (attempt, expected)) in fates.zip(&lines[1..]) {
        assert_eq!(outcome, expected.trim(), "at `{}`", attempt.trim());
    }
    let runs = common::run(&toml);
    let rejected = rows(&decisions, "decision").iter().filter(|it| *it == "reject").count();
    assert_eq!(common::summary(&runs, "rejected"), [rejected as f64], "without a decision log");
    runs
}

/// The `columns` of each row, with spaces between them and `-` for an empty cell.
fn rows(table: &Table, columns: &str) -> Vec<String> {
    let cell = |row, column| {
        assert!(table.position(column).is_some(), "no column {column}");
        let cell = table.cell(row, column);
        let text = cell.text().map(str::to_owned).or(cell.number().map(|it| it.to_string()));
        text.filter(|text| !text.is_empty()).unwrap_or("-".into())
    };
    let row = |row| columns.split(' ').map(|it| cell(row, it)).collect::<Vec<_>>().join(" ");
    table.rows.iter().map(row).collect()
}

/// Those columns of the output table called `name`.
fn table(runs: &[Results], name: &str, columns: &str) -> Vec<String> {
    rows(&common::sheet(runs, name), columns)
}

/// The message with which `toml` is refused.
#[track_caller]
fn refusal(toml: &str) -> String {
    common::prepare(toml).expect_err("it is refused").to_string()
}
