//! Repeats, sweeps, shards and searches, mostly through the binary.

mod baseline;
mod false_passes;
mod records;
mod repeat;
mod resume;
mod shard;
mod stamps;
mod sweep;
mod tune;

use std::collections::BTreeMap;

use crate::common::Sandbox;

/// 30 requests at once, against a bucket.
const BURST: &str = r#"
    traffic.spike = { pattern = "burst", size = 30 }
    layer.api = { type = "token-bucket", limit = "1/s" }"#;

/// Random traffic at twice what the backend can serve.
const API: &str = r#"
    duration = "10s"
    traffic.users = { pattern = "poisson", rate = "200/s", clients = 20 }
    backend = { workers = 2, service = "20ms", queue = 100000 }
    layer.api = { type = "token-bucket", limit = "80/s", burst = 5, key = "global" }"#;

/// A folder with `burst.toml` and `api.toml`.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("burst.toml", BURST);
    sandbox.write("api.toml", API);
    sandbox
}

/// The column `name` of a CSV file.
fn column(sandbox: &Sandbox, file: &str, name: &str) -> Vec<String> {
    sandbox.csv(file).iter().map(|row| row[name].clone()).collect()
}

/// The text of each file in `folder`, by name.
fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), sandbox.read(&format!("{folder}/{name}")))).collect()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}
