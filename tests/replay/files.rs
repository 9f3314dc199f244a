//! One file given twice is refused, and files that only look alike are not.

use std::io::Write;

use flate2::write::GzEncoder;

use super::{assert_refused, figures, with};

/// A log that is longer than the first block, and ends with a request for `last`.
fn log(last: &str) -> String {
    let rows: String = (0..20_000).map(|row| format!("{row}.5,192.0.2.{},/a\n", row % 9)).collect();
    format!("time,ip,path\n{rows}20000.5,192.0.2.1,{last}\n")
}

#[test]
fn a_file_is_refused_under_any_second_name() {
    let text = log("/a");
    let sandbox =
        with(&[("a.csv", &text), ("copy.csv", &text), ("dos.csv", &text.replace('\n', "\r\n"))]);
    let mut packed = GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packed.write_all(text.as_bytes()).unwrap();
    sandbox.write("a.csv.gz", packed.finish().unwrap());
    std::fs::hard_link(sandbox.path("a.csv"), sandbox.path("link.csv")).unwrap();
    for other in ["a.csv", "./a.csv", "link.csv", "copy.csv", "dos.csv", "a.csv.gz"] {
        assert_refused(&sandbox, &format!("replay a.csv {other} --layer block"), &[other, "twice"]);
    }
    sandbox.command("replay a.csv - --layer block").write_stdin(text).assert().code(2);
}

#[test]
fn logs_that_differ_only_at_their_end_both_count() {
    let sandbox = with(&[("a.csv", &log("/a")), ("b.csv", &log("/b")), ("c", ""), ("d", "")]);
    let replay = "replay a.csv b.csv c d --layer block";
    assert_eq!(figures(&sandbox, replay, "summary", &["requests"]), "40002");
}
