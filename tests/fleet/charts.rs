//! Which charts a run gets, and what their titles say.

use crate::common::Sandbox;

const CHARTS: [&str; 7] = ["instances", "store", "regions", "limit", "load", "replicas", "keys"];

/// Those of [`CHARTS`] that a scenario gets, each with its title.
fn titles(toml: &str) -> Vec<(&'static str, String)> {
    let sandbox = Sandbox::new();
    sandbox.write("it.toml", toml);
    sandbox.succeeds("run it.toml --out out");
    let title = |chart| {
        let svg = std::fs::read_to_string(sandbox.path(&format!("out/{chart}.svg"))).ok()?;
        let (_, text) = svg.split_once("</title>")?.0.rsplit_once('>')?;
        Some((chart, text.to_owned()))
    };
    CHARTS.into_iter().filter_map(title).collect()
}

#[test]
fn a_chart_appears_only_with_something_to_show_and_its_title_has_the_peak() {
    let outage =
        "store.redis.timeout = 0\nfault.outage = { target = 'redis', start = '5s', down = true }";
    let cases: [(&str, &[(&str, &str)]); 8] = [
        ("", &[]),
        ("backend = { replicas = 3, workers = 5 }\nstore.unused = {}", &[]),
        ("gateway.replicas = 3", &[("instances", "up to 3× the limit")]),
        (
            "gateway.replicas = 5\nsetup.alone = {}\nsetup.fair.layer.api.split = true",
            &[("instances", "up to 5× the limit")],
        ),
        (
            &format!(
                "{outage}
                setup.open.layer.api.store = 'redis'
                setup.shut = {{ layer.api.store = 'redis', store.redis.on_failure = 'closed' }}"
            ),
            &[("instances", "up to 10× the limit"), ("store", "Store calls")],
        ),
        (
            "backend.workers = 5\nsetup.it.layer.api.adapt.by = 'load'",
            &[("limit", "The limit over time"), ("load", "load")],
        ),
        (
            "[backend]
            workers = 1
            service = '100ms'
            autoscale = { max = 2, target = 0.5, every = '1s', startup = '1s' }",
            &[("replicas", "Replicas")],
        ),
        ("traffic.bot = { pattern = 'burst', size = 9999, clients = 9999 }", &[("keys", "Keys")]),
    ];
    for (rest, expected) in cases {
        let found = titles(&format!(
            "duration = '10s'
            traffic.users = {{ pattern = 'steady', rate = '100/s' }}
            layer.api = {{ type = 'fixed-window', limit = '10/s' }}
            {rest}"
        ));
        assert_eq!(found.len(), expected.len(), "{rest}: {found:?}");
        for ((chart, title), (name, words)) in found.iter().zip(expected) {
            assert!(chart == name && title.contains(words), "{rest}: {found:?}");
        }
    }
}
