//! Each answer is checked apart from the search: plain runs pass at it and fail one step tighter.

use std::collections::HashMap;

use rlsim::lab::repeat;

use super::{assert_has, column, sandbox};
use crate::common::{Done, Sandbox};

type Row = HashMap<String, String>;

/// What `tune` printed, and the rows of `tune.csv`.
fn tune(sandbox: &Sandbox, arguments: &str) -> (Done, Vec<Row>) {
    let done = sandbox.rlsim(&format!("tune {arguments} --out tuned"));
    assert_eq!(done.code, 0, "{}{}", done.stdout, done.stderr);
    (done, sandbox.csv("tuned/tune.csv"))
}

/// The summary's `metric` from `rlsim COMMAND`.
fn measured(sandbox: &Sandbox, command: &str, metric: &str) -> f64 {
    let rows = sandbox.succeeds(&format!("{command} --format json --out plain"));
    serde_json::from_str::<serde_json::Value>(&rows).unwrap()[0][metric].as_f64().unwrap()
}

/// `metric` in plain runs at the answer and at the value that fails.
fn around(sandbox: &Sandbox, scenario: &str, row: &Row, key: &str, metric: &str) -> [f64; 2] {
    [key, "fails_at"]
        .map(|it| measured(sandbox, &format!("run {scenario} --set {key}={}", row[it]), metric))
}

#[test]
fn the_least_burst_lets_the_share_through() {
    let sandbox = sandbox();
    let (done, rows) =
        tune(&sandbox, "burst.toml --minimize burst=1..500 --goal success_rate>=90%");
    assert_eq!([&rows[0]["burst"], &rows[0]["fails_at"], &rows[0]["seeds"]], ["27", "26", "1"]);
    let [passing, failing] = around(&sandbox, "burst.toml", &rows[0], "burst", "success_rate");
    assert!(passing >= 0.9 && failing < 0.9);
    assert_has(&done.stdout, "burst=26 fails: success_rate is 86.7%");
    assert_has(&done.stdout, "--layer 'token-bucket limit=1/s burst=27'");
    assert!(!done.stderr.contains("edge") && !done.stderr.contains("rises and falls"));
}

#[test]
fn a_log_gives_a_frontier_and_the_people_who_force_it() {
    let sandbox = Sandbox::new();
    let lines = [("0,ann,/", 8), ("1,bot,/xmlrpc.php", 40), ("5,bob,/", 6), ("6,bob,/", 6)];
    let log = lines.map(|(line, times)| format!("{line}\n").repeat(times)).concat();
    sandbox.write("log.csv", format!("time,ip,path\n{log}"));
    let (done, rows) = tune(
        &sandbox,
        "--log log.csv --layer 'nginx key=ip nodelay=true' --bots path=*xmlrpc.php --decisions \
         --vary limit=1r/s,10r/s --minimize burst=0..500 --goal people_limited_share<=0.1%",
    );
    for (row, expected) in rows.iter().zip([["10", "bob"], ["7", "ann"]]) {
        assert_eq!([&row["burst"], &row["forced_by"]], expected);
        let replay = format!("replay log.csv --bots path=*xmlrpc.php --layer '{}'", row["spec"]);
        assert_eq!(measured(&sandbox, &replay, "people_limited"), 0.0);
        let tighter = format!("{replay} --set burst={}", row["fails_at"]);
        assert_eq!(measured(&sandbox, &tighter, "people_limited"), 1.0);
    }
    assert_has(
        &done.stderr,
        "it needs 3,000 people, but a run has 2, and 0.1% of them is less than one",
    );
    assert_has(&sandbox.read("tuned/frontier.svg"), "ranges from 7 to 10");
    assert_eq!(sandbox.csv("tuned/decisions.csv").len(), 4 * 60);
}

#[test]
fn random_traffic_must_pass_on_every_seed() {
    let sandbox = sandbox();
    let (_, rows) =
        tune(&sandbox, "api.toml --minimize limit=10/s..400/s --goal success_rate>=0.5");
    let worst = |limit: &str| {
        let run =
            |index| format!("run api.toml --set limit={limit} --seed {}", repeat::seed(1, index));
        (0..5).map(|index| measured(&sandbox, &run(index), "success_rate")).fold(1.0, f64::min)
    };
    assert_eq!(rows[0]["seeds"], "5");
    assert!(worst(&rows[0]["limit"]) >= 0.5 && worst(&rows[0]["fails_at"]) < 0.5);
}

/// Evenly spaced requests to a backend that serves exactly 100 a second.
fn steady(sandbox: &Sandbox, class: &str, backend: &str) {
    let traffic = format!("traffic.t = {{ pattern = 'steady', rate = '50/s', {class} }}");
    let backend = format!("backend = {{ workers = 2, service = '20ms', {backend} }}");
    sandbox.write("s.toml", format!("duration = '20s'\nstep = '20s'\n{traffic}\n{backend}"));
}

#[test]
fn a_latency_goal_is_not_met_by_losing_the_slow_requests() {
    let sandbox = Sandbox::new();
    for (class, backend) in [("timeout = '100ms'", "queue = 1000"), ("", "queue = 2")] {
        steady(&sandbox, class, backend);
        let (done, rows) =
            tune(&sandbox, "s.toml --maximize traffic.t.rate=50/s..400/s:10 --goal p99_ms<200ms");
        assert_eq!([&rows[0]["traffic.t.rate"], &rows[0]["fails_at"]], ["100/s", "110/s"]);
        assert_has(&rows[0]["because"], "timed out or were dropped");
        assert_has(&done.stdout, "--set 'traffic.t.rate=100/s'");
        let around = |metric| around(&sandbox, "s.toml", &rows[0], "traffic.t.rate", metric);
        assert!(around("p99_ms").iter().all(|&millis| millis < 200.0));
        assert!(matches!(around("success_rate"), [1.0, ..0.99]));
    }
}

#[test]
fn a_latency_goal_is_not_met_while_the_backlog_grows() {
    let sandbox = Sandbox::new();
    let bucket = "--layer 'leaky-bucket limit=80/s queue=100000'";
    for (layer, answer, failing) in [("", "100/s", "101/s"), (bucket, "80/s", "81/s")] {
        steady(&sandbox, "", "queue = 100000");
        let search = "--maximize traffic.t.rate=50/s..400/s --goal p99_ms<5s --repeat 1";
        let (_, rows) = tune(&sandbox, &format!("s.toml {layer} {search}"));
        assert_eq!([&rows[0]["traffic.t.rate"], &rows[0]["fails_at"]], [answer, failing]);
        assert_has(&rows[0]["because"], "the backlog still grows");
    }
    // Only the shortness of the run kept 101/s within the goal.
    let long = |rate| format!("run s.toml --set duration=20m --set traffic.t.rate={rate}");
    let [passing, failing] = ["100/s", "101/s"].map(|it| measured(&sandbox, &long(it), "p99_ms"));
    assert!(passing < 5000.0 && failing > 5000.0);
}

#[test]
fn a_metric_that_is_not_monotonic_is_noticed() {
    let sandbox = sandbox();
    let (done, rows) = tune(&sandbox, "burst.toml --minimize burst=1..17 --goal succeeded=9");
    assert_eq!(around(&sandbox, "burst.toml", &rows[0], "burst", "succeeded"), [9.0, 8.0]);
    assert_has(
        &done.stderr,
        "succeeded both rises and falls as burst grows; it fails again at burst=1",
    );
}

#[test]
fn goals_may_be_of_a_class_a_layer_and_a_phase() {
    let sandbox = sandbox();
    let late = "--set duration=2m --set phases.early=0s --set phases.late=1m \
                --set traffic.late={pattern=\\\"burst\\\",size=50,start=\\\"1m\\\"}";
    for (goal, burst, rejected) in [
        ("traffic.spike.rejected<=0", "30", [20.0, 22.0]),
        ("layer.api.rejected<=10", "40", [10.0, 11.0]),
        ("phase.late.success_rate>=100%", "50", [0.0, 1.0]),
    ] {
        let (_, rows) =
            tune(&sandbox, &format!("burst.toml {late} --minimize burst=1..99 --goal {goal}"));
        assert_eq!(rows[0]["burst"], burst);
        assert_eq!(
            around(&sandbox, &format!("burst.toml {late}"), &rows[0], "burst", "rejected"),
            rejected
        );
    }
}

#[test]
fn each_setup_that_the_key_changes_gets_its_own_answer() {
    let sandbox = sandbox();
    let types = "--set type=fixed-window,gcra,nginx --set nodelay=true";
    let (done, _) =
        tune(&sandbox, &format!("burst.toml {types} --minimize burst=1..99 --goal rejected<1"));
    assert_eq!(column(&sandbox, "tuned/tune.csv", "burst"), ["30", "29"]);
    assert_eq!(column(&sandbox, "tuned/tune.csv", "because"), ["rejected is 1"; 2]);
    assert_has(&done.stderr, "left out, because burst does not change them: fixed-window");
}

#[test]
fn an_answer_at_the_edge_of_the_range_is_noticed() {
    let sandbox = sandbox();
    let (done, rows) = tune(&sandbox, "burst.toml --minimize burst=40..99 --goal rejected<=0");
    assert_eq!([&rows[0]["burst"], &rows[0]["fails_at"]], ["40", ""]);
    assert_has(&done.stderr, "at the edge of the range 40..99, and a lower burst may also work");
    assert_eq!(measured(&sandbox, "run burst.toml --set burst=39", "rejected"), 0.0);
}

#[test]
fn if_nothing_fits_the_exit_code_is_1() {
    let sandbox = sandbox();
    let done = sandbox.rlsim("tune burst.toml --minimize burst=1..20 --goal rejected<=0");
    assert_eq!(done.code, 1);
    assert_has(&done.stdout, "No burst in 1..20 meets rejected<=0");
    assert_has(&done.stdout, "burst=20 comes closest: rejected is 10");
    let done =
        sandbox.rlsim("tune burst.toml --minimize burst=1..20 --goal bot_admitted_share<1 -q");
    assert_eq!((done.code, done.stdout.as_str()), (1, ""));
    assert_has(&done.stderr, "not met");
}

#[test]
fn a_bad_search_is_refused() {
    let sandbox = sandbox();
    for (arguments, cause) in [
        ("--minimize burst=1..9 --goal p99_ms", "put it in quotes"),
        ("--minimize burst=1..9 --goal sucess_rate>0.5", "did you mean `success_rate`"),
        ("--minimize burst=1..9 --goal success_rate>=99", "did you mean `99%`"),
        ("--minimize burst=1..9 --goal rejected<5%", "expected a plain number"),
        ("--minimize burst=1..9 --goal p99_ms<NaN", "expected milliseconds"),
        ("--minimize burst=9 --goal rejected<1", "it has no `..`"),
        ("--minimize limit=1..9 --goal rejected<1", "is not a rate"),
        ("--minimize burst=1..9 --vary burst=1,2 --goal rejected<1", "varied twice"),
        ("--minimize burst=1..9 --vary seed=1..5000:1 --goal rejected<1", "limit of 1,000"),
        ("--minimize burst=1..9 --maximize burst=1..9 --goal rejected<1", "cannot be used with"),
        ("--goal rejected<1", "--minimize"),
    ] {
        assert_has(&sandbox.refuses(&format!("tune burst.toml {arguments}")), cause);
    }
    assert!(!sandbox.path("output").exists());
}
