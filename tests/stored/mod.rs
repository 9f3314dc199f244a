//! What users stored with 0.1.0 still opens.

use std::fs;

use crate::common::{Sandbox, in_repository};

const SWEEP: &str = "sweep spike.toml --vary burst=10..30:10";

fn stored(path: &str) -> String {
    fs::read_to_string(in_repository("tests/fixtures/0.1.0").join(path)).unwrap()
}

/// The paths of the stored files in `folder`.
fn paths(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(in_repository("tests/fixtures/0.1.0").join(folder)).unwrap();
    entries.map(|it| format!("{folder}/{}", it.unwrap().file_name().display())).collect()
}

/// A sandbox with `spike.toml` and a copy of the stored `folder`.
fn with(folder: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    for path in paths(folder).into_iter().chain(["spike.toml".to_owned()]) {
        sandbox.write(&path, stored(&path));
    }
    sandbox
}

#[test]
fn the_shipped_scenarios_are_good() {
    let (sandbox, scenarios) = (with("scenarios"), paths("scenarios"));
    let verdicts = sandbox.succeeds(&format!("check {}", scenarios.join(" ")));
    assert_eq!(verdicts.matches(" is valid: ").count(), 25);
}

#[test]
fn a_whole_set_of_shards_merges_into_the_same_table() {
    let sandbox = with("shards");
    let done = sandbox.rlsim("merge shards --format csv --out merged");
    assert_eq!((done.code, done.stdout), (0, stored("merged.csv")));
    for text in [done.stderr, sandbox.read("merged/summary.md")] {
        assert!(text.contains("rlsim 0.1.0 simulated these results"), "{text}");
    }
    assert!(sandbox.read("merged/run.json").contains(r#""simulated_by": "0.1.0""#));
}

#[test]
fn shards_of_two_versions_neither_merge_nor_replace_one_another() {
    let (sandbox, first) = (with("shards"), "shards/shard-1-of-2.jsonl");
    sandbox.succeeds(&format!("{SWEEP} --repeat 2 --shard 2/2 --out new"));
    for (command, cause) in [
        (format!("merge new {first}"), "is from rlsim 0.1.0, but"),
        (format!("merge {first}"), "run with rlsim 0.1.0: rlsim sweep"),
        (format!("{SWEEP} --repeat 2 --shard 1/2 --out shards"), "a shard from rlsim 0.1.0"),
    ] {
        let error = sandbox.refuses(&command);
        assert!(error.contains(cause), "{error}");
    }
    assert_eq!(sandbox.read(first), stored(first));
}

#[test]
fn a_journal_is_named_and_kept_but_not_resumed() {
    let (sandbox, journal) = (with("journal"), &paths("journal")[0]);
    let done = sandbox.rlsim(&format!("{SWEEP} --out journal --format csv"));
    assert!(done.stderr.contains(&format!("{journal} holds 3 points")), "{}", done.stderr);
    assert!(!done.stderr.contains("resuming"));
    assert_eq!(done.stdout, sandbox.succeeds(&format!("{SWEEP} --out fresh --format csv")));
    assert_eq!(sandbox.read(journal), stored(journal));
}

#[test]
fn an_output_folder_takes_a_new_run_and_keeps_what_the_user_added() {
    let sandbox = with("output");
    sandbox.write("output/notes.txt", "mine");
    sandbox.succeeds("run spike.toml --set burst=7 --out output");
    assert_eq!(sandbox.csv("output/summary.csv")[0]["admitted"], "7");
    assert!(!sandbox.path("output/decisions.csv").exists(), "only the earlier run wrote it");
    assert_eq!(sandbox.read("output/notes.txt"), "mine");
}
