use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use super::{assert_has, files, sandbox};
use crate::common::Sandbox;

fn journal(sandbox: &Sandbox, folder: &str) -> Option<PathBuf> {
    let mut paths = std::fs::read_dir(sandbox.path(folder)).ok()?.map(|it| it.unwrap().path());
    paths.find(|path| path.extension().is_some_and(|extension| extension == "partial"))
}

#[test]
fn a_killed_sweep_goes_on_where_it_stopped() {
    let sandbox = sandbox();
    let sweep = "sweep api.toml --vary burst=1..120:1 --set duration=100s --out";
    let mut command = Command::new(env!("CARGO_BIN_EXE_rlsim"));
    command.current_dir(sandbox.path("")).env("RAYON_NUM_THREADS", "1");
    let mut child = command.args(sweep.split(' ')).arg("a").spawn().unwrap();
    let text = || journal(&sandbox, "a").and_then(|path| std::fs::read_to_string(path).ok());
    while text().is_none_or(|text| text.lines().count() < 3) {
        assert!(child.try_wait().unwrap().is_none(), "it ended before it could be killed");
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().unwrap();
    child.wait().unwrap();
    // The kill may fall within a line.
    let kept = text().unwrap();
    std::fs::write(journal(&sandbox, "a").unwrap(), &kept[..kept.len() - 9]).unwrap();

    let resumed = sandbox.rlsim(&format!("{sweep} a"));
    assert_has(&resumed.stderr, &format!("resuming: {} of 120", kept.lines().count() - 1));
    sandbox.succeeds(&format!("{sweep} b"));
    assert!(files(&sandbox, "a") == files(&sandbox, "b"));
}

#[test]
fn only_the_same_sweep_resumes() {
    let sandbox = Sandbox::new();
    let sweep = "sweep --log log.csv --layer 'gcra limit=1/m' --vary burst=1,2 --out a";
    // A file in the way stops each sweep after its runs, and so leaves its journal.
    sandbox.write("a/sweep.csv", "mine");
    let resumes = |log: &str, more: &str| {
        sandbox.write("log.csv", log);
        sandbox.refuses(&format!("{sweep} {more}")).contains("resuming: 2 of 2")
    };
    assert!(!resumes("time\n1\n2\n", ""));
    for other in ["--seed 2", "--repeat 2", "--set limit=2/m", "--metric layer.gcra.keys"] {
        assert!(!resumes("time\n1\n2\n", other), "{other}");
    }
    assert!(!resumes("time\n1\n3\n", ""));
    assert!(resumes("time\n1\n2\n", "--theme dark --metric p99_ms"));
}
