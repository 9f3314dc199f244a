//! A scenario's `baseline` under `run`, `sweep` and `tune`.

use super::{assert_has, column};
use crate::common::Sandbox;

/// Three clients send 2, 5 and 9 requests at once, so a burst of 6 limits the last of them.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let toml = "baseline = 'old'
        traffic.a = { pattern = 'burst', size = 2 }
        traffic.b = { pattern = 'burst', size = 5 }
        traffic.c = { pattern = 'burst', size = 9 }
        layer.api = { type = 'gcra', limit = '1/m', burst = 3, key = 'client' }
        setup.new = {}
        setup.old.layer.api.burst = 6";
    sandbox.write("s.toml", toml);
    sandbox
}

#[test]
fn a_run_compares_with_a_baseline_that_it_does_not_show() {
    let sandbox = sandbox();
    for flags in ["", "--decisions", "--repeat 3"] {
        sandbox.succeeds(&format!("run s.toml --only new {flags} --out o"));
        assert_eq!(column(&sandbox, "o/summary.csv", "newly_limited"), ["1"], "{flags}");
    }
}

#[test]
fn each_point_of_a_sweep_is_compared_with_its_own_baseline() {
    let sandbox = sandbox();
    let grid = "--vary setup.old.layer.api.burst=4,6 --vary burst=1,5,9";
    sandbox.succeeds(&format!("sweep s.toml {grid} --repeat 2 --out o"));
    let of_new =
        |name| column(&sandbox, "o/sweep.csv", name).into_iter().step_by(2).collect::<String>();
    assert_eq!([of_new("newly_limited"), of_new("no_longer_limited")], ["100200", "012001"]);
}

#[test]
fn a_goal_about_the_baseline_is_searched_for_the_other_setups() {
    let sandbox = sandbox();
    for (search, key, answer) in [
        ("--minimize", "burst", "5"),
        // The key is the baseline's, and yet it decides whom the other setup newly limits.
        ("--maximize", "setup.old.layer.api.burst", "4"),
    ] {
        sandbox
            .succeeds(&format!("tune s.toml {search} {key}=1..20 --goal newly_limited=0 --out o"));
        assert_eq!(column(&sandbox, "o/tune.csv", "setup"), ["new"]);
        assert_eq!(column(&sandbox, "o/tune.csv", key), [answer]);
    }
    let without = "tune burst --minimize limit=1/s..9/s --goal newly_limited=0";
    assert_has(&sandbox.refuses(without), "there is none");
}

#[test]
fn bunched_requests_are_compared_with_a_bunched_baseline() {
    // The baseline limits this client only if its 30 requests are bunched.
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", format!("time,client\n{}", "2024-03-15T14:00:01Z,a\n".repeat(30)));
    let toml = "baseline = 'old'
        traffic.a = { pattern = 'log', file = 'a.csv' }
        layer.api = { type = 'nginx', limit = '100/s', nodelay = true }
        setup.old.layer.api.burst = 20
        setup.new = {}";
    sandbox.write("s.toml", toml);
    sandbox.succeeds("tune s.toml --minimize burst=15..40 --goal newly_limited=0 --out o");
    assert_eq!(column(&sandbox, "o/tune.csv", "burst"), ["15"]);
}
