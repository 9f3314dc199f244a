//! Which charts a run gets, and what they say.

use crate::common::Sandbox;

const CHARTS: [&str; 9] = [
    "alerts",
    "by-path",
    "defence",
    "funnel",
    "offenders",
    "signals",
    "status-429",
    "blocked",
    "triggers",
];

/// Ten attempts each from a person, a fast bot, a bot that probes, and one that does neither.
const SITE: &str = "duration = '100s'
    step = '1s'
    [traffic]
    reader = { pattern = 'burst', size = 10, spread = '90s', request.path = '/' }
    fast = { pattern = 'burst', size = 10, start = '50s', bot = true, request.path = '/login' }
    prober = { pattern = 'burst', size = 10, spread = '90s', bot = true, request.path = '/admin' }
    patient = { pattern = 'burst', size = 10, spread = '90s', bot = true, request.path = '/' }\n";

const DEFENCE: &str = "[layer]
    risk = { type = 'risk', levels.hit = 2, signal = { any = {}, probe.match.path = '/admin' } }
    api = { type = 'sliding-log', limit = '2/s', key = 'ip' }
    wall = { type = 'block', match.risk = 'hit' }\n";

/// The names of the charts of abuse that `scenario` gets, and the folder `out` that has them.
fn charts(scenario: &str) -> (String, Sandbox) {
    let sandbox = Sandbox::new();
    sandbox.write("site.toml", scenario);
    sandbox.succeeds("run site.toml --out out");
    let drawn = CHARTS.into_iter().filter(|name| sandbox.path(&format!("out/{name}.svg")).exists());
    (Vec::from_iter(drawn).join(" "), sandbox)
}

#[track_caller]
fn assert_says(sandbox: &Sandbox, chart: &str, texts: &[&str]) {
    let svg = sandbox.read(&format!("out/{chart}.svg"));
    for text in texts {
        assert!(svg.contains(&format!(">{text}</text>")), "no `{text}` in\n{svg}");
    }
}

#[test]
fn a_defence_is_told_from_both_sides() {
    let (names, sandbox) =
        charts(&format!("{SITE}{DEFENCE}[setup]\nlimit.layers = ['api']\nall = {{}}"));
    assert_eq!(names, "funnel signals blocked");
    sandbox.succeeds("chart site.toml offenders -o out/offenders.svg");
    assert_says(&sandbox, "funnel", &["73.3% left", "40% left"]);
    assert_says(&sandbox, "offenders", &["wall", "prober-1", "10"]);
    assert_says(&sandbox, "signals", &["bots 3, people 1", "bots 1, people 0"]);
    assert_says(&sandbox, "blocked", &["patient (bots)", "reader (people)", "80%"]);
}

#[test]
fn a_trade_off_is_drawn_once_a_setup_hurts_people() {
    let setups = "[setup]\nall = {}\nharsh = { layers = ['api'], layer.api.limit = '5/h' }";
    assert_says(&charts(&format!("{SITE}{DEFENCE}{setups}")).1, "defence", &["all", "harsh"]);
}

#[test]
fn alerts_are_timed_against_the_same_attack() {
    let watch =
        "late = { pattern = 'burst', size = 40, start = '80s', bot = true, request.path = '/pay' }
        [layer.api]\ntype = 'sliding-log'\nlimit = '2/s'\nkey = 'path'
        [alert]
        quick = { by = 'path', above = 0.5, min_attempts = 5 }
        dull = { by = 'path', above = 0.5, min_attempts = 30 }";
    let (names, sandbox) = charts(&format!("by = ['path']\n{SITE}{watch}"));
    assert_eq!(names, "alerts by-path offenders status-429 triggers");
    let notes = ["fires 1 s after the marked attack begins", "misses the marked attack"];
    assert_says(&sandbox, "alerts", &[&notes[..], &["attack on /login begins"]].concat());
    assert_says(&sandbox, "triggers", &["/login", "80%", "/pay", "95%"]);
}

#[test]
fn a_run_with_nothing_to_show_gets_no_chart() {
    let loose = "[layer.api]\ntype = 'sliding-log'\nlimit = '100/s'\nkey = 'ip'\n";
    assert_eq!(charts(&format!("by = ['path']\n{SITE}{loose}")).0, "");
    let (names, sandbox) = charts(&format!("{SITE}{loose}[alert.spike]\nabove = 0.5"));
    assert_eq!(names, "alerts");
    assert_says(&sandbox, "alerts", &["never fires"]);
}
