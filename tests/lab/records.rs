//! What the commands say of their inputs: in `run.json`, and in errors.

use serde_json::Value;

use super::{assert_has, sandbox};

#[test]
fn a_worst_case_records_the_resolved_layer_as_a_run_does() {
    let sandbox = sandbox();
    sandbox.succeeds("run burst.toml --out run");
    sandbox.succeeds("worst-case --layer 'token-bucket limit=1/s name=api' --out worst");
    let [run, worst] = ["run/run.json", "worst/run.json"].map(|file| {
        let manifest: Value = serde_json::from_str(&sandbox.read(file)).unwrap();
        manifest["scenario"]["setups"][0]["resolved"].clone()
    });
    assert_eq!(worst["api"]["limit"], "1/s");
    assert_eq!(worst, run);
}

#[test]
fn an_error_about_how_a_log_is_read_points_at_the_key() {
    let sandbox = sandbox();
    sandbox.write("a.csv", "time,ip\n0,a\n1,b\n");
    for (key, place) in [
        ("format = 'combind'", "log.toml:4:10"),
        ("format = 'json'", "log.toml:4:10"),
        ("format = '%h %J'", "log.toml:4:10"),
        ("format = '%h %t %'", "log.toml:4:10"),
        ("format = '$remote_addr [$time_local]'", "log.toml:4:10"),
        ("fields.time = 'when'", "log.toml:4:15"),
        ("fields.cost = 'tokens'", "log.toml:4:15"),
        ("fields.user = 'who'", "log.toml:4:15"),
        ("bots.agent = '*bot*'", "log.toml:4:6"),
    ] {
        sandbox.write("log.toml", format!("[traffic.log]\npattern = 'log'\nfile = 'a.csv'\n{key}"));
        assert_has(&sandbox.refuses("run log.toml"), place);
        assert_has(&sandbox.refuses("sweep log.toml --vary seed=1,2"), place);
    }
}
