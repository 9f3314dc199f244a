//! A decoded log and its binding to a scenario: stamps, filters, repeated files and service times.

mod amounts;
mod comparing;
mod copies;
mod files;
mod filters;
mod graphs;
mod labels;
mod service;
mod setups;
mod stamps;

use crate::common::Sandbox;

/// A Unix time on a whole minute.
const START: u64 = 1_790_000_040;

/// A folder that holds `files`.
fn with(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::new();
    files.iter().for_each(|(name, text)| sandbox.write(name, text));
    sandbox
}

/// Runs `arguments`, and gives these `columns` of the first row of `table`.
fn figures(sandbox: &Sandbox, arguments: &str, table: &str, columns: &[&str]) -> String {
    sandbox.succeeds(&format!("{arguments} --out out"));
    let row = &sandbox.csv(&format!("out/{table}.csv"))[0];
    columns.iter().map(|&column| &row[column][..]).collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_refused(sandbox: &Sandbox, arguments: &str, parts: &[&str]) {
    let error = sandbox.refuses(arguments);
    for part in parts {
        assert!(error.contains(part), "no `{part}` from rlsim {arguments}:\n{error}");
    }
}
