use super::{assert_has, files, sandbox};
use crate::common::Sandbox;

const SWEEP: &str =
    "sweep api.toml --vary limit=20/s..80/s:20 --vary burst=1,9 --repeat 2 --theme dark";

#[test]
fn merged_shards_have_the_bytes_of_a_local_run() {
    let sandbox = sandbox();
    let local = sandbox.succeeds(&format!("{SWEEP} --out local --format csv"));
    for shard in 1..=3 {
        sandbox.succeeds(&format!("{SWEEP} --shard {shard}/3 --out host-{shard} -q"));
    }
    std::fs::remove_file(sandbox.path("api.toml")).unwrap();
    let merged = sandbox.succeeds("merge host-3 host-1/shard-1-of-3.jsonl host-2 --format csv");
    assert_eq!(merged, local);
    assert!(files(&sandbox, "output/api-sweep") == files(&sandbox, "local"));
}

#[test]
fn there_may_be_more_shards_than_points() {
    let sandbox = sandbox();
    for shard in 1..=3 {
        sandbox.succeeds(&format!("sweep burst.toml --vary burst=1,2 --shard={shard}/3"));
    }
    sandbox.succeeds("merge output/burst-sweep");
    assert_eq!(sandbox.csv("output/burst-sweep/sweep.csv").len(), 2);
}

#[test]
fn a_missing_repeated_foreign_or_damaged_shard_is_refused() {
    let sandbox = sandbox();
    for (out, more) in [
        ("one", "--shard 1/2"),
        ("two", "--shard 2/2"),
        ("seed", "--shard 2/2 --seed 2"),
        ("count", "--shard 2/3"),
        ("repeat", "--shard 2/2 --repeat 2"),
        ("grid", "--shard 2/2 --vary seed=1,2"),
    ] {
        sandbox.succeeds(&format!("sweep burst.toml --vary burst=1..4 {more} --out {out}"));
    }
    let two = sandbox.read("two/shard-2-of-2.jsonl");
    sandbox.write("old", two.replacen(env!("CARGO_PKG_VERSION"), "0.0.0", 1));
    sandbox.write("new", two.replacen(env!("CARGO_PKG_VERSION"), "10.0.0", 1));
    sandbox.write("cut", &two[..two.len() - 20]);
    sandbox.write("doubled", two.repeat(2));
    for (shards, cause) in [
        ("one", "shard 2/2 is missing"),
        ("count", "shards 1/3 and 3/3 are missing"),
        ("one two two", "shard 2/2 is repeated"),
        ("one seed", "in its settings or logs"),
        ("one count", "in its number of shards"),
        ("one repeat", "in its --repeat"),
        ("one grid", "in its grid"),
        ("one old", "from rlsim 0.0.0"),
        ("new", "from rlsim 10.0.0, which is newer"),
        ("one cut", "cut short or damaged"),
        ("one doubled", "cut short or damaged"),
        ("one api.toml", "is not a shard"),
        (".", "holds no finished shard"),
    ] {
        assert_has(&sandbox.refuses(&format!("merge {shards}")), cause);
    }
    assert!(!sandbox.path("output").exists());
}

#[test]
fn shards_of_another_log_are_foreign() {
    let sandbox = Sandbox::new();
    let logs = ["0,a,/x\n1,a,/x", "0,a,/x\n2,a,/x", "0,b,/x\n1,b,/x", "0,a,/y\n1,a,/y"];
    for (at, log) in logs.into_iter().enumerate() {
        sandbox.write("log.csv", format!("time,client,route\n{log}\n"));
        let layer = "--layer 'gcra limit=1/m match.route=/x' --vary burst=1,2";
        sandbox.succeeds(&format!(
            "sweep --log log.csv {layer} --shard {}/2 --out {at}",
            at.min(1) + 1
        ));
    }
    for other in 1..logs.len() {
        assert_has(&sandbox.refuses(&format!("merge 0 {other}")), "in its settings or logs");
    }
}

#[test]
fn a_shard_replaces_nothing_but_the_same_shard() {
    let sandbox = sandbox();
    sandbox.write("a/shard-1-of-2.jsonl", "mine");
    assert_has(
        &sandbox.refuses("sweep burst.toml --vary burst=1,2 --shard 1/2 --out a"),
        "will not replace",
    );
    assert_eq!(sandbox.read("a/shard-1-of-2.jsonl"), "mine");

    let sweep = "sweep burst.toml --shard 1/2 --out b --vary";
    sandbox.succeeds(&format!("{sweep} burst=1,2"));
    let first = files(&sandbox, "b");
    for other in ["burst=1,3", "burst=1,2 --seed 2", "burst=1,2 --repeat 2"] {
        assert_has(&sandbox.refuses(&format!("{sweep} {other}")), "a shard of another sweep");
    }
    sandbox.succeeds(&format!("{sweep} burst=1,2"));
    assert!(files(&sandbox, "b") == first);
}

#[test]
#[ignore = "needs GNU Parallel"]
fn gnu_parallel_spreads_a_sweep() {
    let sandbox = sandbox();
    let job = format!("{SWEEP} --shard {{}}/5 --out parts ::: 1 2 3 4 5");
    let mut parallel = assert_cmd::Command::new("parallel");
    parallel.current_dir(sandbox.path("")).env("PARALLEL_HOME", sandbox.path(""));
    parallel.args(["--quote", "--jobs", "5", env!("CARGO_BIN_EXE_rlsim")]).args(job.split(' '));
    parallel.assert().success();
    sandbox.succeeds("merge parts --out merged");
    sandbox.succeeds(&format!("{SWEEP} --out local"));
    assert!(files(&sandbox, "merged") == files(&sandbox, "local"));
}
