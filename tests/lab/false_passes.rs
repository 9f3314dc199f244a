//! Answers that would look good and be wrong.

use super::{BURST, assert_has, column, sandbox};

#[test]
fn a_tuned_shadow_is_judged_as_if_it_enforced() {
    let sandbox = sandbox();
    let other = "--layer 'gcra limit=1/s burst=1 shadow'";
    sandbox.write(
        "s.toml",
        format!("layer.first = {{ type = 'gcra', limit = '1/s', shadow = true }}\n{BURST}"),
    );
    for (arguments, key, answer) in [
        ("burst.toml --set shadow=true --minimize burst=1..99", "burst", "30"),
        // Another shadow neither hides traffic from the tuned layer nor counts against it.
        ("s.toml --minimize layer.api.burst=1..99", "layer.api.burst", "30"),
        (
            &format!(
                "burst.toml {other} --set layer.api.burst=9 --maximize traffic.spike.size=1..99"
            ),
            "traffic.spike.size",
            "1",
        ),
    ] {
        sandbox.succeeds(&format!("tune {arguments} --goal rejected=0 --out o"));
        assert_eq!(column(&sandbox, "o/tune.csv", key), [answer], "{arguments}");
    }
    assert_has(&sandbox.read("o/summary.md"), "is treated as if it were enforced");
}

#[test]
fn no_value_is_accepted_at_which_a_cost_can_never_pass() {
    let sandbox = sandbox();
    let costly = "burst.toml --set traffic.spike.cost=8";
    let screen =
        sandbox.succeeds(&format!("tune {costly} --minimize burst=1..99 --goal admitted<=1"));
    assert_has(&screen, "that meets admitted<=1 on each of 5 seeds is 8.");
    assert_has(&screen, "burst=7 fails: the layer `api` can never allow the cost of 30 attempts");
    let screen = sandbox.succeeds(&format!("run {costly} --set burst=7 --out o"));
    for text in [screen, sandbox.read("o/summary.md"), sandbox.read("o/report.html")] {
        assert_has(&text, "30 attempts cost more than the layer api can ever pass.");
    }
}

#[test]
fn a_cost_that_another_layer_can_never_pass_does_not_stop_a_search() {
    let sandbox = sandbox();
    let other = "traffic.huge = { pattern = 'burst', size = 2, cost = 9 }
        layer.free = { type = 'gcra', limit = '1/s', burst = 1, match.client = 'huge-*' }";
    sandbox.write("s.toml", format!("{other}\n{BURST}"));
    sandbox.succeeds(
        "tune s.toml --minimize layer.api.burst=1..99 --goal layer.api.rejected=0 --out o",
    );
    assert_eq!(column(&sandbox, "o/tune.csv", "layer.api.burst"), ["30"]);
}

#[test]
fn a_goal_or_a_swept_metric_about_state_measures_it() {
    let sandbox = sandbox();
    let unmeasured = "burst.toml --set measure_state=false --out o";
    sandbox.succeeds(&format!(
        "tune {unmeasured} --maximize traffic.spike.clients=1..20 --goal keys_alive<=7"
    ));
    assert_eq!(column(&sandbox, "o/tune.csv", "traffic.spike.clients"), ["7"]);
    sandbox.succeeds(&format!(
        "sweep {unmeasured} --vary traffic.spike.clients=2,3 --metric layer.api.keys_alive"
    ));
    assert_eq!(column(&sandbox, "o/sweep.csv", "layer.api.keys_alive"), ["2", "3"]);
}

#[test]
fn a_finding_about_shadows_has_each_setups_own_figure() {
    let sandbox = sandbox();
    sandbox.write("t.csv", format!("time\n{}", "0.5\n".repeat(10)));
    for (types, finding) in [
        ("gcra,fixed-window", "3 to 8 of 10 requests: 3 for gcra; 8 for fixed-window."),
        ("gcra,token-bucket", "3 of 10 requests in every setup."),
    ] {
        sandbox
            .succeeds(&format!("replay t.csv --layer '{types} limit=2/s burst=7 shadow' --out o"));
        assert_has(&sandbox.read("o/summary.md"), &format!("limit would have rejected {finding}"));
    }
}

#[test]
fn a_sweeps_finding_leaves_out_the_setups_that_a_key_does_not_reach() {
    let sandbox = sandbox();
    sandbox
        .write("two.toml", format!("{BURST}\nsetup.own.layer.api.burst = 1\nsetup.varied = {{}}"));
    let done = sandbox.rlsim("sweep two.toml --vary burst=15,30 --out o");
    assert_has(&done.stdout, "ranges from 50% (varied, burst=15) to 100% (varied, burst=30)");
    assert_has(&done.stderr, "does not change: own");
    assert_eq!(column(&sandbox, "o/sweep.csv", "succeeded"), ["1", "15", "1", "30"]);
}

#[test]
fn a_flag_without_effect_is_refused_in_every_command() {
    let sandbox = sandbox();
    let own = "setup.a.layer.api.burst = 1\nsetup.a.layers = 'api'";
    sandbox.write("own.toml", format!("{BURST}\n{own}\nsetup.b = {{}}"));
    sandbox.write("all.toml", format!("{BURST}\n{own}"));
    sandbox.write("window.toml", format!("{BURST}\nsetup.a.layer.api.type = 'fixed-window'"));
    let (layer, goal) = ("--layer 'gcra limit=1/s'", "--goal rejected=0");
    let dropped = "--set burst=4 --set type=fixed-window";
    for (command, flag) in [
        (format!("run burst.toml {dropped}"), "--set burst=4"),
        (format!("check burst.toml {dropped}"), "--set burst=4"),
        (format!("worst-case {layer} {dropped}"), "--set burst=4"),
        (format!("export redis-lua {layer} {dropped}"), "--set burst=4"),
        ("run burst.toml --set burst=4 --set burst=5".into(), "--set burst=4"),
        ("run burst.toml --set seed=4 --seed 5".into(), "--set seed=4"),
        ("run window.toml --set burst=4".into(), "--set burst=4"),
        ("run all.toml --set burst=4".into(), "--set burst=4"),
        ("compare --burst 4 --set type=fixed-window".into(), "--burst burst=4"),
        ("export redis-lua own.toml --setup a --set burst=4".into(), "--set burst=4"),
        (format!("worst-case {layer} --set duration=1m"), "--set duration=1m"),
        (format!("export nginx {layer} --set duration=1m"), "--set duration=1m"),
        ("export nginx burst.toml --set traffic.spike.size=5".into(), "--set traffic.spike.size=5"),
        ("export nginx own.toml --setup a --set setup.a.seed=5".into(), "--set setup.a.seed=5"),
        ("export nginx burst.toml --set title=Mine".into(), "--set title=Mine"),
        ("sweep burst.toml --set burst=4 --vary burst=1,2".into(), "--set burst=4"),
        (
            "sweep burst.toml --set burst=4 --vary type=fixed-window,sliding-log".into(),
            "--set burst=4",
        ),
        ("sweep all.toml --vary burst=4 --vary limit=1/s,2/s".into(), "--vary burst=4"),
        ("sweep burst.toml --vary burst=4,5 --set expect.max=1".into(), "--set expect.max=1"),
        ("sweep all.toml --vary burst=4,5".into(), "--vary `burst`"),
        (format!("sweep all.toml {layer} --vary seed=1,2"), "--layer gcra limit=1/s"),
        (format!("tune all.toml --minimize burst=1..9 {goal}"), "--minimize `burst`"),
        (format!("tune burst.toml --set burst=4 --minimize burst=1..9 {goal}"), "--set burst=4"),
    ] {
        assert_has(&sandbox.refuses(&command), flag);
    }
    assert!(!sandbox.path("output").exists());
    for command in [
        "run burst.toml --set burst=4 --set type=gcra,fixed-window",
        "run own.toml --set title=Mine --set setup.b.layers=[] --set setup.c={} --set expect=[]",
        "sweep burst.toml --set burst=4 --vary type=fixed-window,gcra",
        "sweep own.toml --vary burst=4 --vary limit=1/s,2/s",
    ] {
        sandbox.succeeds(command);
    }
}
