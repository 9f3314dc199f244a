//! The binary as a newcomer meets it, and what it leaves on disk.

use std::collections::BTreeMap;
use std::fs;
use std::process::{Command, Stdio};

use crate::common::Sandbox;

fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap().map(Result::unwrap);
    entries
        .map(|it| (it.file_name().into_string().unwrap(), fs::read(it.path()).unwrap_or_default()))
        .collect()
}

#[test]
fn init_check_and_run_work_in_an_empty_folder() {
    let sandbox = Sandbox::new();
    assert!(sandbox.succeeds("init --list").contains("boundary"));
    assert!(sandbox.succeeds("init burst").contains("rlsim run burst.toml"));
    assert!(sandbox.read("burst.toml").starts_with("#:schema ./rlsim.schema.json\n"));
    assert_eq!(sandbox.read("rlsim.schema.json"), sandbox.succeeds("schema"));
    assert!(sandbox.succeeds("check burst.toml").contains("7 setups"));
    assert!(!sandbox.path("output").exists());
    assert!(sandbox.succeeds("run burst.toml").contains("leaky-bucket"));

    sandbox.write("burst.toml", "mine");
    assert!(sandbox.refuses("init burst").contains("exists already"));
    assert_eq!(sandbox.read("burst.toml"), "mine");
}

#[test]
fn the_verdicts_of_a_comparison_are_shown_whole() {
    let screen = Sandbox::new().succeeds("compare --set type=leaky-bucket");
    assert!(
        screen.contains("no bursts, never over the limit, smooths traffic, long delays"),
        "{screen}"
    );
}

#[test]
fn every_command_has_examples_in_its_help() {
    let sandbox = Sandbox::new();
    let help = sandbox.succeeds("--help");
    let listed = help
        .lines()
        .skip_while(|line| *line != "Commands:")
        .skip(1)
        .take_while(|line| !line.is_empty());
    let commands: Vec<_> = listed
        .filter_map(|line| line.strip_prefix("  ")?.split(' ').next())
        .filter(|it| !["", "help"].contains(it))
        .collect();
    assert!(commands.contains(&"replay"), "{help}");
    for command in commands {
        let help = sandbox.succeeds(&format!("{command} --help"));
        assert!(help.contains("Examples:") && help.contains(&format!("rlsim {command}")), "{help}");
    }
    assert_eq!(sandbox.succeeds("--version"), format!("rlsim {}\n", env!("CARGO_PKG_VERSION")));
    assert!(sandbox.succeeds("completions bash").contains("worst-case"));
}

#[test]
fn the_bytes_do_not_depend_on_the_threads_or_the_folder() {
    let sandbox = Sandbox::new();
    for threads in ["1", "4"] {
        let mut command = sandbox
            .command(&format!("run retry-storm --set duration=20s --decisions --out {threads}"));
        command.env("RAYON_NUM_THREADS", threads).output().unwrap();
    }
    assert!(files(&sandbox, "1").contains_key("decisions.csv"));
    assert!(files(&sandbox, "1") == files(&sandbox, "4"));
}

#[test]
fn two_scenarios_of_one_name_get_a_folder_each() {
    let sandbox = Sandbox::new();
    for (folder, size) in [("a", 3), ("b", 5)] {
        sandbox.write(
            &format!("{folder}/api.toml"),
            format!("traffic.t = {{ pattern = 'burst', size = {size} }}"),
        );
    }
    for (flags, out) in [("", "output"), ("--out both", "both")] {
        sandbox.succeeds(&format!("run a/api.toml b/api.toml {flags}"));
        let requests =
            |name| sandbox.csv(&format!("{out}/{name}/summary.csv"))[0]["requests"].clone();
        assert_eq!([requests("api"), requests("api-2")], ["3", "5"]);
    }
    sandbox.refuses("run a/api.toml absent.toml --out none");
    assert!(!sandbox.path("none").exists());
}

#[test]
fn a_new_run_removes_only_its_own_stale_files() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run burst --decisions --out out");
    sandbox.write("out/notes.csv", "mine");
    sandbox.succeeds("run burst --out out");
    assert!(!sandbox.path("out/decisions.csv").exists());
    assert_eq!(sandbox.read("out/notes.csv"), "mine");

    sandbox.write("theirs/summary.csv", "time\n1\n");
    assert!(sandbox.refuses("run burst --out theirs").contains("summary.csv"));
    sandbox.refuses("replay theirs/summary.csv --layer 'gcra limit=1/s' --out theirs");
    assert_eq!(
        files(&sandbox, "theirs"),
        [("summary.csv".to_owned(), b"time\n1\n".to_vec())].into()
    );
}

#[test]
fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for arguments in [&["run", "burst"][..], &["schema"], &["completions", "zsh"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = Command::new(env!("CARGO_BIN_EXE_rlsim"));
        let output =
            command.args(arguments).current_dir(sandbox.path("")).stdout(writer).output().unwrap();
        assert_eq!((output.status.code(), &output.stderr[..]), (Some(0), &b""[..]));
    }
    assert_eq!(sandbox.csv("output/burst/summary.csv").len(), 7);
}

#[cfg(unix)]
#[test]
fn an_interrupt_or_a_failed_write_leaves_the_earlier_outputs_whole() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run burst --out out");
    let before = files(&sandbox, "out");
    let shell = |script: &str| {
        let mut command = Command::new("sh");
        command.args(["-c", script, env!("CARGO_BIN_EXE_rlsim")]).current_dir(sandbox.path(""));
        command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    };
    // A limit on the size of files fails a write as a full disk does.
    let full = shell(r#"trap '' XFSZ; ulimit -f 8; exec "$0" run steady --out out"#)
        .wait_with_output()
        .unwrap();
    let error = String::from_utf8(full.stderr).unwrap();
    assert!(full.status.code() == Some(2) && error.starts_with("error: cannot write"), "{error}");

    let endless = shell(r#"exec "$0" run steady --set duration=10y --out out"#);
    std::thread::sleep(std::time::Duration::from_millis(300));
    shell(&format!("kill -INT {}", endless.id())).wait().unwrap();
    let interrupted = endless.wait_with_output().unwrap();
    assert!(!interrupted.status.success() && interrupted.stderr.is_empty());
    assert!(files(&sandbox, "out") == before);
}

#[test]
fn several_scenarios_print_one_table_for_programs() {
    let sandbox = Sandbox::new();
    let traffic = |size| format!("traffic.t = {{ pattern = 'burst', size = {size} }}\n");
    sandbox.write("a.toml", traffic(3));
    sandbox.write(
        "b.toml",
        traffic(5) + "layer.l = { type = 'gcra', limit = '4/s', peak_over = '2s' }",
    );
    let rows: Vec<serde_json::Value> =
        serde_json::from_str(&sandbox.succeeds("run a.toml b.toml --format json")).unwrap();
    let figures = Vec::from_iter(
        rows.iter().map(|it| format!("{} {} {}", it["scenario"], it["requests"], it["peak_2s"])),
    );
    assert_eq!(figures, [r#""a" 3 null"#, r#""b" 5 4"#]);
}
