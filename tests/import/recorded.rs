//! Configurations in `cases/`, each with what nginx 1.22.1 did with its requests.

use super::{decided, verdicts};
use crate::common::{Sandbox, in_repository};

const CASES: [&str; 5] = ["api", "behind-proxy", "keys", "rewrites", "wordpress"];

fn path(case: &str, name: &str) -> String {
    let path = in_repository(&format!("tests/import/cases/{case}/{name}"));
    shlex::try_quote(&path.to_string_lossy()).unwrap().into()
}

fn files_flag(case: &str) -> String {
    let has_list = in_repository(&format!("tests/import/cases/{case}/files.txt")).exists();
    if has_list { format!("--files {}", path(case, "files.txt")) } else { String::new() }
}

fn expected(case: &str) -> String {
    let log = in_repository(&format!("tests/import/cases/{case}/requests.csv"));
    let text = std::fs::read_to_string(log).unwrap();
    text.lines().skip(1).map(|line| if line.ends_with(",allow") { '.' } else { 'x' }).collect()
}

#[test]
fn a_replay_decides_as_nginx_did() {
    for case in CASES {
        let (log, config) = (path(case, "requests.csv"), path(case, "nginx.conf"));
        let service = if case == "behind-proxy" { "--field service=backend_seconds" } else { "" };
        let arguments = format!("{log} --config {config} {} {service}", files_flag(case));
        assert_eq!(verdicts(&Sandbox::new(), &arguments), expected(case), "{case}");
    }
}

#[test]
fn the_printed_scenario_decides_as_nginx_did() {
    for case in CASES {
        let (sandbox, files) = (Sandbox::new(), files_flag(case));
        let (log, config) = (path(case, "requests.csv"), path(case, "nginx.conf"));
        sandbox
            .write("site.toml", sandbox.succeeds(&format!("import {config} {files} --log {log}")));
        let service = "--set traffic.log.fields.service=backend_seconds";
        let service = if case == "behind-proxy" { service } else { "" };
        sandbox.succeeds(&format!("run site.toml --decisions --out out --format csv {service}"));
        assert_eq!(decided(&sandbox), expected(case), "{case}");
    }
}

#[test]
fn each_part_names_its_file_and_line() {
    let scenario = Sandbox::new().succeeds(&format!("import {}", path("wordpress", "nginx.conf")));
    for citation in [
        "# nginx.conf:20: limit_req_zone $binary_remote_addr zone=shop:10m rate=1r/m\n",
        "# sites-enabled/blog:16: limit_req zone=shop burst=5 nodelay\n[layer.shop]",
        "# snippets/wp-hardening.conf:1: location = /wp-login.php\n",
        "# nginx.conf:14: map $request_method $post_ip\n[label.post_ip]",
    ] {
        assert!(scenario.contains(citation), "{citation}\n{scenario}");
    }
}

#[test]
fn tune_and_sweep_take_a_configuration() {
    let flags =
        format!("--log {} --config {}", path("api", "requests.csv"), path("api", "nginx.conf"));
    let sandbox = Sandbox::new();
    sandbox.succeeds(&format!("sweep {flags} --vary layer.login.burst=2,50 --out out"));
    let rejected =
        |row: usize| sandbox.csv("out/sweep.csv")[row]["rejected"].parse::<f64>().unwrap();
    assert!(rejected(0) > rejected(1));
    let goal = format!("'rejected<={}'", rejected(1));
    sandbox.succeeds(&format!(
        "tune {flags} --minimize layer.login.burst=1..50 --goal {goal} --out tuned"
    ));
}
