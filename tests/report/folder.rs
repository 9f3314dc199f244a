use std::fs;
use std::io::Write;
use std::path::Path;

use rlsim::cli::folder::Folder;
use rlsim::report::{Artifact, file_name};
use rlsim_base::error::Result;
use serde_json::{Value, json};
use tempfile::tempdir;

fn write(out: &Path, inputs: &[&Path], names: &[&str], text: &str) -> Result<Vec<String>> {
    let mut folder = Folder::open(out, inputs)?;
    folder.add(names.iter().map(|name| Artifact::new(*name, text)).collect())?;
    folder.commit(json!({ "seed": 1 }))
}

fn listing(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<_> =
        entries.map(|e| e.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap()
}

#[test]
fn nothing_shows_before_the_commit_and_parts_join_in_order() {
    let root = tempdir().unwrap();
    let out = root.path().join("output/burst");
    let mut folder = Folder::open(&out, [""; 0]).unwrap();
    let mut parts = vec![folder.temporary_file().unwrap(), folder.temporary_file().unwrap()];
    parts[1].write_all(b"two").unwrap();
    parts[0].write_all(b"one ").unwrap();
    folder.add_parts("all.csv", "head ", parts);
    assert!(listing(root.path()).is_empty());

    assert_eq!(folder.commit(json!({ "seed": 7 })).unwrap(), ["all.csv", "run.json"]);
    assert_eq!(read(out.join("all.csv")), "head one two");
    let manifest: Value = serde_json::from_str(&read(out.join("run.json"))).unwrap();
    assert_eq!((&manifest["seed"], &manifest["files"][0]), (&json!(7), &json!("all.csv")));
}

#[test]
fn a_new_run_removes_only_its_own_leavings() {
    let root = tempdir().unwrap();
    let out = root.path().join("out");
    write(&out, &[], &["a.csv", "stale.csv", "x.csv"], "old").unwrap();
    let manifest = read(out.join("run.json")).replace("x.csv", "../outside");
    fs::write(out.join("run.json"), manifest).unwrap();
    fs::write(root.path().join("outside"), "mine").unwrap();
    fs::create_dir(out.join(".rlsim-staging-killed")).unwrap();

    write(&out, &[], &["a.csv"], "new").unwrap();
    assert_eq!(listing(&out), ["a.csv", "run.json", "x.csv"]);
    assert_eq!([read(out.join("a.csv")), read(root.path().join("outside"))], ["new", "mine"]);
}

#[test]
fn inputs_and_foreign_files_are_refused_before_anything_changes() {
    let root = tempdir().unwrap();
    let out = root.path();
    write(out, &[], &["a.csv", "b.csv"], "old").unwrap();
    fs::write(out.join("mine.csv"), "mine").unwrap();
    let input = out.join("b.csv");
    for (inputs, names, cause) in [
        (&[][..], &["a.csv", "mine.csv"][..], "mine.csv: rlsim did not write it"),
        (&[&*input], &["a.csv", "b.csv"], "b.csv: it is an input"),
        (&[&*input], &["a.csv"], "b.csv: it is an input"),
    ] {
        let error = write(out, inputs, names, "new").unwrap_err().to_string();
        assert!(error.contains(cause) && error.contains("--out"), "{error}");
        assert_eq!(listing(out), ["a.csv", "b.csv", "mine.csv", "run.json"]);
        assert_eq!(read(out.join("a.csv")), "old");
    }
    fs::write(out.join("run.json"), r#"{"files": ["mine.csv"]}"#).unwrap();
    assert!(write(out, &[], &[], "").unwrap_err().message().contains("run.json: rlsim did not"));
}

#[cfg(unix)]
#[test]
fn links_are_left_alone_and_permissions_are_ordinary() {
    let root = tempdir().unwrap();
    let (out, mine) = (root.path().join("out"), root.path().join("mine"));
    fs::write(&mine, "mine").unwrap();
    write(&out, &[], &["a.csv"], "old").unwrap();
    let permissions = |path: &Path| fs::metadata(path).unwrap().permissions();
    assert_eq!(permissions(&out.join("a.csv")), permissions(&mine));

    fs::remove_file(out.join("a.csv")).unwrap();
    std::os::unix::fs::symlink(&mine, out.join("a.csv")).unwrap();
    assert!(write(&out, &[], &["a.csv"], "new").is_err());
    write(&out, &[], &[], "").unwrap();
    assert_eq!(read(out.join("a.csv")), "mine");
}

#[test]
fn names_become_safe_file_names() {
    for (name, safe) in [
        ("../../etc/passwd", "etc-passwd"),
        ("..", "unnamed"),
        ("限流 v2", "限流-v2"),
        ("NUL", "NUL_"),
    ] {
        assert_eq!(file_name(name), safe);
    }
}
