//! The binary gives the decisions that real limiters were recorded to give.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use crate::common::{Sandbox, in_repository};
use rayon::prelude::*;
use rlsim_scenario::product::PRODUCTS;

type Row = HashMap<String, String>;

/// The scenario of each recording in `folder`.
fn scenarios(folder: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(in_repository(folder)).unwrap();
    let paths = files.map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "toml")).collect()
}

/// Each recorded row, and whether the simulation gives its decision and its waits.
fn compared(scenario: &Path) -> Vec<(Row, bool)> {
    let (sandbox, name) = (Sandbox::new(), scenario.file_stem().unwrap().to_str().unwrap());
    sandbox.command("run --decisions --out out").arg(scenario).assert().success();
    let mut recording = csv::Reader::from_path(scenario.with_extension("csv")).unwrap();
    let recorded: Vec<Row> = recording.deserialize().map(Result::unwrap).collect();
    let simulated = sandbox.csv("out/decisions.csv");
    assert_eq!(recorded.len(), simulated.len(), "{name}");
    // Guava computes in floating point.
    let tolerance = if name.starts_with("guava") { 20e-6 } else { 1e-6 };
    let compare = |(real, ours): (Row, Row)| {
        let seconds = |row: &Row, wait: &str| row.get(wait)?.parse::<f64>().ok();
        let is_close = |wait: &str| {
            let is_near =
                |real: f64| seconds(&ours, wait).is_some_and(|it| (it - real).abs() <= tolerance);
            seconds(&real, wait).is_none_or(is_near)
        };
        let decision = real.get("decision").or(real.get("expected"));
        let agrees =
            decision == Some(&ours["decision"]) && is_close("delay") && is_close("retry_after");
        (real, agrees)
    };
    recorded.into_iter().zip(simulated).map(compare).collect()
}

#[test]
fn every_recording_is_reproduced() {
    let all = ["tests/recordings", "tests/recordings/products"].map(scenarios);
    assert_eq!(all.each_ref().map(Vec::len), [26, 52]);
    let fault = |scenario: &PathBuf| {
        let rows = compared(scenario);
        // A recording with the column `expected` was made on a real clock, whose stamps are a
        // little off, so that a close decision can go the other way.
        let allowed = if rows[0].0.contains_key("expected") { rows.len() / 100 } else { 0 };
        let wrong = Vec::from_iter(rows.iter().filter(|row| !row.1));
        (wrong.len() > allowed)
            .then(|| format!("{scenario:?}: {} differ, first {:?}", wrong.len(), wrong[0].0))
    };
    let faults: Vec<_> = all.concat().par_iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_mode_that_is_only_close_agrees_as_its_product_declares() {
    let declared = PRODUCTS.iter().flat_map(|product| product.profile.evidence.near);
    let mut declared =
        Vec::from_iter(declared.map(|it| (it.recording.to_owned(), it.agreed, it.requests)));
    let measure = |scenario: &PathBuf| {
        let (name, rows) = (scenario.file_stem().unwrap().to_str().unwrap(), compared(scenario));
        (name.to_owned(), rows.iter().filter(|row| row.1).count(), rows.len())
    };
    let mut measured = Vec::from_iter(scenarios("tests/recordings/near").iter().map(measure));
    declared.sort();
    measured.sort();
    assert_eq!(declared, measured);
}
