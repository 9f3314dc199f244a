//! What `run` and `replay` show: the screen, the charts, the report and their reference.

use std::collections::{BTreeMap, BTreeSet};

use crate::common::{Sandbox, in_repository};
use rlsim::report::run::charts::registry::CHARTS;
use rlsim_base::units::Nanos;
use rlsim_engine::DecisionLog;
use rlsim_model::metrics::PeakSpan;
use rlsim_model::metrics::tables::TABLES;
use unicode_width::UnicodeWidthStr;

const RANDOM: &str = r#"
duration = "10s"
traffic.users = { pattern = "poisson", rate = "100/s" }
layer.api = { type = "sliding-log", limit = "50/s" }
setup.tight = {}
setup.loose.layer.api.limit = "80/s"
"#;

fn with_scenario(toml: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", toml);
    sandbox
}

/// `text` with each run of white space as one space, so that it matches however it was wrapped.
fn flowed(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(flowed(text).contains(part), "no `{part}` in\n{text}");
    }
}

fn files(sandbox: &Sandbox, folder: &str) -> BTreeMap<String, String> {
    let entries = std::fs::read_dir(sandbox.path(folder)).unwrap();
    let names = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap());
    names.map(|name| (name.clone(), sandbox.read(&format!("{folder}/{name}")))).collect()
}

/// Two hours in which nine clients ask once a minute, and a tenth 30 times in one second.
fn access_log() -> String {
    let line = |ip: u32, minute: u32, path: &str| {
        let time = format!("{}:{:02}:00", 10 + minute / 60, minute % 60);
        format!("203.0.113.{ip} - - [05/Mar/2026:{time} +0000] \"GET {path} HTTP/1.1\" 200 1\n")
    };
    let calm = (0..120).flat_map(|minute| (1..=9).map(move |ip| line(ip, minute, "/")));
    calm.chain((0..30).map(|_| line(10, 119, "/login"))).collect()
}

#[test]
fn the_screen_shows_how_the_algorithms_differ() {
    let sandbox = Sandbox::new();
    let screen = sandbox.succeeds("run boundary --out o");
    assert_has(
        &screen,
        &[
            "limit=100/m",
            "burst=100 (token-bucket and gcra)",
            "peak 2s",
            "The fixed window lets 200 requests through in two seconds.",
            "✓ 6 expectations met",
        ],
    );
    assert_has(&sandbox.read("o/report.html"), &["the most that one key was allowed in any 1m"]);
    assert!(screen.lines().count() <= 24 && !screen.contains('\u{1b}'), "{screen}");
    assert_has(&screen, &Vec::from_iter(files(&sandbox, "o").keys().map(String::as_str)));
}

#[test]
fn the_lessons_hold_on_other_seeds() {
    let sandbox = Sandbox::new();
    for seed in 1..=3 {
        sandbox.succeeds(&format!("run burst boundary steady bots --quiet --seed {seed}"));
    }
}

#[test]
fn the_boundary_chart_follows_any_limit_window_and_spread() {
    let sandbox = with_scenario(
        r#"duration = "2h"
        traffic.spike = { pattern = "boundary", window = "1h", size = 60, spread = "5m", clients = 2 }
        layer.api = { type = ["sliding-log", "fixed-window"], limit = "30/h" }"#,
    );
    sandbox.succeeds("run s.toml --out o");
    assert_has(
        &sandbox.read("o/boundary.svg"),
        &[
            "up to 2× the limit",
            "120 pass in 10m",
            "60 pass in 10m",
            "limit 30/h × 2 keys",
            "window edge",
        ],
    );
}

#[test]
fn a_chart_appears_only_with_something_to_show() {
    let sandbox = with_scenario(r#"traffic.a = { pattern = "burst", size = 5 }"#);
    assert_has(&sandbox.succeeds("run s.toml --out o"), &["100% of 5 requests succeed."]);
    let charts = files(&sandbox, "o").into_keys().filter(|name| name.ends_with(".svg"));
    assert_eq!(Vec::from_iter(charts), ["timeline.svg"]);
}

#[test]
fn setups_that_agree_share_a_panel() {
    let sandbox = with_scenario(&RANDOM.replace("80/s", "50/s"));
    assert_has(&sandbox.succeeds("run s.toml --out o"), &["succeed in every setup"]);
    let files = files(&sandbox, "o");
    assert!(!files.contains_key("setups.svg") && !files["timeline.svg"].contains("loose"));
}

#[test]
fn some_setups_that_agree_share_a_panel() {
    let sandbox = with_scenario(&format!("{RANDOM}setup.same = {{}}"));
    sandbox.succeeds("run s.toml --out o");
    assert_has(&sandbox.read("o/timeline.svg"), &["tight, same", "loose"]);
}

#[test]
fn a_table_has_all_outcomes_or_none() {
    let sandbox = with_scenario(RANDOM);
    let backend = "--set backend.workers=1 --set backend.service=20ms --set backend.queue=5";
    assert_has(&sandbox.succeeds(&format!("run s.toml {backend}")), &["succeeded rejected failed"]);
    let crowded = sandbox.succeeds("run metastable");
    assert_has(&crowded, &["never", "amplification: attempts per request"]);
    let shown = ["succeeded", "rejected", "failed", "timed"].map(|it| crowded.contains(it));
    assert!(shown == [true; 4] || shown == [false; 4], "{crowded}");
}

#[test]
fn columns_follow_what_the_scenario_has() {
    let sandbox = with_scenario(RANDOM);
    let plain = flowed(&sandbox.succeeds("run s.toml"));
    assert!(
        ["p99", "bot", "amplification", "delayed"].iter().all(|it| !plain.contains(it)),
        "{plain}"
    );
    let retried = sandbox.succeeds("run s.toml --set traffic.users.retry.attempts=3");
    assert_has(&retried, &["p99"]);
    let phased = sandbox.succeeds("run s.toml --set phases.calm=0s --set phases.sale=5s");
    assert_has(&phased, &["Success rate setup phase calm phase sale"]);
    assert_has(&sandbox.succeeds("run bots"), &["bot", "setup class people class scrapers"]);
}

#[test]
fn many_long_names_fit_the_screen_and_the_charts() {
    let name = |index: usize| {
        format!(
            "{}{index}",
            ["按用户和接口分别计数的令牌桶".repeat(4), "long-".repeat(30)][index % 2]
        )
    };
    let setups = (0..70)
        .map(|index| format!("setup.\"{}\".layer.api.limit = \"{}/s\"\n", name(index), index + 5));
    let sandbox = with_scenario(&format!("{RANDOM}{}", setups.collect::<String>()));
    let screen = sandbox.succeeds("run s.toml --out o");
    assert!(
        screen.lines().all(|line| line.width() <= 100) && screen.lines().count() < 60,
        "{screen}"
    );
    assert_has(&screen, &["and 32 more setups in summary.csv"]);
    assert_has(&sandbox.read("o/timeline.svg"), &["Showing the first 24 of 71 panels."]);
    let files = files(&sandbox, "o");
    assert!(files.iter().all(|(name, text)| !name.ends_with(".svg") || text.len() < 200_000));
}

#[test]
fn each_unmet_expectation_and_idle_layer_is_named() {
    let sandbox = with_scenario(&format!(
        r#"{RANDOM}
        layer.admin = {{ type = "gcra", limit = "1/s", match.client = "root" }}
        expect = [{{ metric = "peak", max = 50 }}]"#
    ));
    let done = sandbox.rlsim("run s.toml --out o");
    assert_eq!(done.code, 1);
    assert_has(
        &done.stdout,
        &["✗ 1 of 2 expectations not met: loose: peak is 80, expected at most 50"],
    );
    assert_has(&done.stderr, &["the layer `admin` saw no attempt: no request passes its `match`"]);
    assert_has(&sandbox.read("o/report.html"), &["1 of 2 expectations met", "saw no attempt"]);
}

#[test]
fn a_replay_says_who_would_have_been_limited() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", access_log());
    let replay = "replay a.log --set traffic.log.stamps=exact --layer";
    let screen = sandbox.succeeds(&format!("{replay} 'sliding-log limit=10/s key=ip' --out o"));
    let finding = "20 of 1,110 requests (1.8%) would have been rejected, from 1 of 10 clients.";
    assert_has(&screen, &[finding, "203.0.113.10 20 /login 20 2026-03-05 11:00 UTC 20"]);
    for (file, part) in [
        ("report.html", finding),
        ("summary.md", finding),
        ("demand.svg", "Peak demand of each IP: 1 of 10 exceed 10/s"),
        ("demand.svg", "limit 10/s"),
        ("clients.svg", "203.0.113.10"),
        ("paths.svg", "/login"),
        ("timeline.svg", "from 5 Mar 2026"),
    ] {
        assert_has(&sandbox.read(&format!("o/{file}")), &[part]);
    }
    let shadow = sandbox.succeeds(&format!("{replay} 'gcra limit=10/m shadow=true name=trial'"));
    assert_has(&shadow, &["The shadow layer trial would have rejected 20 of 1,110 requests."]);
}

#[test]
fn the_toml_of_a_replay_repeats_it() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", access_log());
    sandbox.succeeds("replay a.log --layer 'all limit=10/s key=ip match.method=GET' --bots path=/login --seed 7 --out o");
    let summary = sandbox.read("o/summary.md");
    sandbox
        .write("s.toml", summary.split("```toml\n").nth(1).unwrap().trim_end_matches(['`', '\n']));
    assert_eq!(sandbox.succeeds("run s.toml --format csv"), sandbox.read("o/summary.csv"));
}

#[test]
fn repeats_add_means_and_leave_the_first_seed_as_it_is() {
    let sandbox = with_scenario(RANDOM);
    sandbox.succeeds("run s.toml --decisions --out once");
    let screen = sandbox.succeeds("run s.toml --decisions --repeat 6 --out many");
    assert_has(&screen, &["means of 6 seeds", "±", "Differences from tight, seed by seed"]);
    let many = files(&sandbox, "many");
    for (name, text) in files(&sandbox, "once").iter().filter(|it| it.0.ends_with(".csv")) {
        assert!(many[name] == *text, "{name} changed");
    }
    assert_has(&many["differences.svg"], &["Difference of each setup from tight", "loose"]);

    let value = |file: &str, row: usize, column: &str| -> f64 {
        sandbox.csv(&format!("many/{file}.csv"))[row][column].parse().unwrap()
    };
    let [low, mean, high] =
        ["requests_low", "requests", "requests_high"].map(|it| value("summary-means", 0, it));
    assert!(low < mean && mean < high && mean != value("summary", 0, "requests"));
    let [tight, loose] = [0, 1].map(|row| value("summary-means", row, "succeeded"));
    assert!((value("differences", 0, "succeeded") - (loose - tight)).abs() < 1e-6);
    assert_eq!(sandbox.succeeds("run s.toml --repeat 6 --format csv"), many["summary-means.csv"]);

    // Only the mean meets this.
    let (min, max) = (mean - 0.01, mean + 0.01);
    let expect = format!(
        "expect = [{{ traffic = 'users', metric = 'requests', min = {min}, max = {max} }}]"
    );
    sandbox.write("s.toml", format!("{RANDOM}{expect}"));
    assert_eq!(
        ["", "--repeat 6"].map(|flag| sandbox.rlsim(&format!("run s.toml {flag}")).code),
        [1, 0]
    );
}

#[test]
fn no_file_depends_on_the_folder_or_the_threads() {
    let sandbox = with_scenario(RANDOM);
    for (threads, out) in [("1", "a"), ("3", "deep/b")] {
        let mut command = sandbox.command(&format!("run s.toml --repeat 3 --out {out}"));
        command.env("RAYON_NUM_THREADS", threads).assert().success();
    }
    assert!(files(&sandbox, "a") == files(&sandbox, "deep/b"));
}

/// What `text` has between backticks.
fn code_in(text: &str) -> impl Iterator<Item = &str> {
    text.split('`').skip(1).step_by(2)
}

fn reference() -> String {
    std::fs::read_to_string(in_repository("docs/reference/outputs.md")).unwrap()
}

/// In the reference, each table of columns follows a line that names the files which have them.
#[test]
fn the_reference_has_exactly_the_columns_of_each_table() {
    let page = reference();
    let mut documented = BTreeSet::new();
    let mut tables = Vec::new();
    for line in page.lines() {
        if line.starts_with("In `") {
            tables = code_in(line).collect();
        } else if line.starts_with('#') {
            tables.clear();
        }
        let first_cell = line.strip_prefix('|').and_then(|row| row.split('|').next());
        for column in code_in(first_cell.unwrap_or_default()) {
            documented.extend(tables.iter().map(|table| format!("{table}: {column}")));
        }
    }
    let spans = [PeakSpan::new(Nanos::seconds(2), "2s")];
    let sheets = TABLES.iter().map(|sheet| (sheet.name, sheet.columns(&spans)));
    let mut real = BTreeSet::new();
    for (name, columns) in sheets.chain([("decisions", DecisionLog::columns())]) {
        assert_eq!(columns[0].name, "setup");
        real.extend(columns[1..].iter().map(|column| format!("{name}.csv: {}", column.name)));
    }
    assert_eq!(Vec::from_iter(real.difference(&documented)), [""; 0], "not documented");
    assert_eq!(Vec::from_iter(documented.difference(&real)), [""; 0], "not written");
}

#[test]
fn the_reference_has_every_chart_that_a_run_can_draw() {
    let drawn = BTreeSet::from_iter(CHARTS.iter().map(|chart| format!("{}.svg", chart.name)));
    let page = reference();
    let documented = page.lines().flat_map(code_in).filter(|name| name.ends_with(".svg"));
    assert_eq!(Vec::from_iter(drawn.difference(&documented.map(String::from).collect())), [""; 0]);
}

#[test]
fn a_setup_that_lets_people_time_out_does_not_look_kind_to_them() {
    let sandbox = with_scenario(
        r#"duration = "10s"
        traffic.people = { pattern = "poisson", rate = "20/s", clients = 20, timeout = "500ms" }
        traffic.bot = { pattern = "poisson", rate = "200/s", bot = true }
        backend = { workers = 1, service = "10ms" }
        layer.api = { type = "token-bucket", limit = "2/s" }
        setup.unprotected.layers = []
        setup.limited = {}"#,
    );
    sandbox.succeeds("run s.toml --out o");
    let files = files(&sandbox, "o");
    assert!(!files.contains_key("defence.svg") && !files.contains_key("setups.svg"));
    assert_has(&files["classes.svg"], &["timed out"]);
    assert_has(&files["goodput.svg"], &["requests succeed"]);
}

#[test]
fn the_hot_replica_is_drawn_against_its_own_capacity() {
    let sandbox = with_scenario(
        r#"duration = "10s"
        traffic.a = { pattern = "steady", rate = "150/s" }
        backend = { replicas = 2, balance = "sticky", workers = 1, service = "10ms", queue = 0 }"#,
    );
    sandbox.succeeds("run s.toml --out o");
    assert_has(&sandbox.read("o/balance.svg"), &["capacity 100/s", ">150<", ">75<", "replica 2"]);
    let rows = sandbox.csv("o/balance.csv");
    let mut counts =
        Vec::from_iter(rows.iter().map(|it| [&it["admitted"], &it["stopped_at_backend"]]));
    counts.sort();
    assert_eq!(counts, [["0", "0"], ["1500", "750"]]);
    assert_eq!(rows[1]["replica"], "2");
}
