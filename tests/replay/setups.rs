//! What is settled once for all setups: the client, the trusted proxies, and what is measured.

use super::{assert_refused, figures, with};
use crate::common::{run, summary};

#[test]
fn the_client_is_the_key_that_every_setup_names() {
    let rows: String = (0..6).map(|row| format!("{row},k{},203.0.113.1\n", row % 3)).collect();
    let log = format!("time,api_key,ip\n{rows}");
    let scenario = "traffic.site = { pattern = 'log', file = 'log.csv' }
        layer.api = { type = 'gcra', limit = '5/s', key = 'api_key' }
        layer.all = { type = 'gcra', limit = '50/s', key = 'global' }
        setup.a = {}
        setup.b = {}";
    let sandbox = with(&[("log.csv", &log), ("s.toml", scenario)]);
    for (flags, clients) in [("", "3"), ("--set setup.b.layer.api.key=ip", "1")] {
        let command = format!("run s.toml {flags}");
        assert_eq!(figures(&sandbox, &command, "summary", &["clients"]), clients);
    }
}

#[test]
fn a_trusted_proxy_is_never_the_client() {
    let row = |row| format!("{row},10.0.0.1,\"192.0.2.{row}, 203.0.113.9\"\n");
    let log = format!("time,remote_addr,x_forwarded_for\n{}", String::from_iter((1..5).map(row)));
    let (sandbox, replay) = (with(&[("log.csv", &log)]), "replay log.csv --layer block");
    for (flags, clients) in [
        ("", "1"),
        ("--trusted-proxy 198.51.100.1,203.0.113.0/24", "4"),
        ("--set traffic.log.trusted_proxies=203.0.113.9", "4"),
    ] {
        let command = format!("{replay} {flags}");
        assert_eq!(figures(&sandbox, &command, "summary", &["clients"]), clients, "{flags}");
    }
    let parts = ["not a range", "--> --trusted-proxy"];
    assert_refused(&sandbox, &format!("{replay} --trusted-proxy 203.0.113/24"), &parts);
}

#[test]
fn an_expectation_about_state_has_it_measured_in_a_large_run() {
    let scenario = "duration = '30s'
        traffic.t = { pattern = 'steady', rate = '10000/s', clients = 50 }
        layer.api = { type = 'sliding-log', limit = '10/s' }\n";
    assert!(summary(&run(scenario), "keys_alive")[0].is_nan());
    let asking = format!("{scenario}expect = {{ metric = 'state_bytes', max = 1e9 }}");
    assert_eq!(summary(&run(&asking), "keys_alive"), [50.0]);
}

#[test]
fn a_flag_without_effect_is_refused() {
    let scenario = "traffic.t = { pattern = 'burst', size = 1 }
        layer.api = { type = 'gcra', limit = '5/s' }
        setup.a.layer.api.limit = '1/s'
        setup.b.layer.api.limit = '2/s'";
    let sandbox = with(&[("s.toml", scenario), ("log.csv", "time,a,b\n0,x,y\n")]);
    assert_refused(&sandbox, "run s.toml --set layer.api.limit=9/s", &["layer.api.limit=9/s"]);
    let twice = "replay log.csv --layer block --field client=a --field client=b";
    assert_refused(&sandbox, twice, &["given twice"]);
}
