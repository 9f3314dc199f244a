//! Mutated and extreme input neither panics nor hangs, and users' text stays text.
//!
//! Tests are built with overflow checks. `RLSIM_FUZZ=100` makes the seeded ones that much longer.

use rand::RngExt;
use rand::seq::IndexedRandom;
use rlsim::built_in::BUILT_IN;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::random::{Seed, Stream};
use rlsim_base::settings::{self, ConfigTable, Node, Value};
use rlsim_base::units::Nanos;
use rlsim_engine::{DecisionLog, Hooks};
use rlsim_model::metrics::tables::TABLES;
use rlsim_model::metrics::{CountKind, Results};
use rlsim_scenario::{Document, Scenario};

use crate::common::{Sandbox, column, decisions, run, summary};

const DURATIONS: &[&str] = &["0s", "1ns", "1us", "7ms", "1s", "1h", "100y", "250y"];
const RATES: &[&str] =
    &["0/s", "1/100y", "1/ns", "0.000001/250y", "1000000000/s", "1000000000000/ns", "3/7ms"];
const NUMBERS: &[&str] = &[
    "0",
    "1",
    "2",
    "1000000",
    "4294967295",
    "1000000000000",
    "0.5",
    "1e-300",
    "1e300",
    "-1",
    "nan",
];
const OTHERS: &[&str] = &[
    "\"\"",
    "true",
    "[]",
    "{}",
    "all",
    "forever",
    "global",
    "x{1..999999999}",
    "{exponential='250y'}",
];

fn seeds(quick: u64) -> impl Iterator<Item = (u64, Stream)> {
    (0..crate::common::cases(quick)).map(|seed| (seed, Seed(seed).stream()))
}

/// Runs one setup of `document` if it is good and small, and checks its counts. Tells whether it
/// ran.
fn try_out(document: &Document, rng: &mut Stream) -> Result<bool> {
    let scenario = Scenario::prepare(document)?;
    let plan = scenario.plans.choose(rng).unwrap();
    let attempts =
        plan.behaviours.iter().map(|behaviour| behaviour.retry.attempts.0).max().unwrap();
    let is_closed = plan.classes.iter().any(|class| class.is_closed_loop());
    if is_closed
        || plan.expected() * attempts as f64 > 50_000.0
        || plan.layout.end.0 / plan.layout.step.0 > 5000
    {
        return Ok(false);
    }
    let mut ignore = DecisionLog::new(|_: &_| Ok(()));
    let observer = rng.random_bool(0.3).then_some(&mut ignore as _);
    let results: Results = rlsim_engine::run(plan, plan.seed, Hooks { observer, progress: None })?;
    assert_eq!(results.counts.ended(), results.counts[CountKind::Requests]);
    TABLES.iter().for_each(|sheet| sheet.rows(&results, &[], &mut |_| {}));
    Ok(true)
}

fn leaves<'a>(table: &'a mut ConfigTable, found: &mut Vec<&'a mut Node>) {
    for node in
        table.entries.iter_mut().filter(|entry| entry.key != "expect").map(|entry| &mut entry.node)
    {
        match node {
            Node { value: Value::Table(inner), .. } => leaves(inner, found),
            leaf => found.push(leaf),
        }
    }
}

#[test]
fn shipped_scenarios_survive_extreme_values() {
    let mut ran = 0;
    for (seed, mut rng) in seeds(100) {
        let mut document = BUILT_IN.choose(&mut rng).unwrap().document().unwrap();
        document.remove_claims();
        document.set(settings::assignment(&SourceSpan::of("", "duration=3s")).unwrap());
        let mut nodes = Vec::new();
        leaves(&mut document.table, &mut nodes);
        for _ in 0..rng.random_range(1..4) {
            let index = rng.random_range(0..nodes.len());
            let values = match &nodes[index].value {
                _ if rng.random_bool(0.1) => OTHERS,
                Value::Text(text) if text.parse::<Nanos>().is_ok() => DURATIONS,
                Value::Text(text) if text.contains('/') => RATES,
                Value::Integer(_) | Value::Float(_) => NUMBERS,
                _ => continue,
            };
            *nodes[index] =
                settings::value(&SourceSpan::of("", *values.choose(&mut rng).unwrap())).unwrap();
        }
        println!("seed {seed}: {}", serde_json::to_string(&document.table).unwrap());
        ran += u32::from(
            try_out(&document, &mut rng).unwrap_or_else(|error| error.to_string().is_empty()),
        );
    }
    assert!(ran > 25, "{ran}");
}

fn garble(text: &str, rng: &mut Stream) -> String {
    let mut chars: Vec<_> = text.chars().collect();
    for _ in 0..rng.random_range(1..4) {
        let at = rng.random_range(0..chars.len());
        let stray = *[
            '=', '.', ',', '"', '\'', '[', '}', '{', ' ', '\n', '9', '/', '|', '界', '\u{1b}', '\\',
        ]
        .choose(rng)
        .unwrap();
        match rng.random_range(0..3) {
            0 => chars.insert(at, stray),
            1 => chars[at] = stray,
            _ => drop(chars.remove(at)),
        }
    }
    chars.into_iter().collect()
}

#[test]
fn garbled_scenarios_and_specs_give_a_plain_error_or_a_run() {
    const SPECS: &[&str] = &[
        "nginx limit=10r/s burst=20 nodelay=true key=user|ip,client ip_prefix=24,64",
        r#"all limit="17 per minute" match.user="t-*",x peak_over=2s,1m30s adapt={by='aimd',max="9/s"}"#,
        "risk levels.bad=1 signal.fast.over=3/m signal.fast.distinct=ip signal.even.regular=0.1",
    ];
    let (mut refused, mut accepted) = (0, 0);
    for (_, mut rng) in seeds(750) {
        let outcome = if rng.random_bool(0.3) {
            let text = garble(BUILT_IN.choose(&mut rng).unwrap().text, &mut rng);
            Document::parse("", &SourceSpan::of("garbled", text))
                .and_then(|it| Scenario::prepare(&it))
                .map(drop)
        } else {
            let base =
                SourceSpan::of("", "traffic.t = { pattern = 'burst', size = 30, clients = 2 }");
            let mut document = Document::parse("", &base).unwrap();
            settings::spec(&SourceSpan::of(
                "--layer",
                garble(SPECS.choose(&mut rng).unwrap(), &mut rng),
            ))
            .and_then(|layer| {
                document.overlay(&layer.under("l").under("layer"));
                try_out(&document, &mut rng).map(drop)
            })
        };
        match outcome.map_err(|error| error.to_string()) {
            Ok(()) => accepted += 1,
            Err(error) => {
                assert!(error.starts_with("error: ") && !error.contains('\u{1b}'), "{error}");
                refused += 1;
            }
        }
    }
    assert!(refused > 250 && accepted > 25, "{refused} refused, {accepted} accepted");
}

#[test]
fn the_edges_give_the_right_figures() {
    for (traffic, layer, admitted) in [
        (
            "pattern = 'steady', rate = '1/20y', stop = '250y'",
            "type = ['fixed-window', 'sliding-log', 'gcra'], limit = '1/100y'",
            3.0,
        ),
        (
            "pattern = 'steady', rate = '1000000000/s', stop = '100us'",
            "type = 'all', limit = '1000000000/s'",
            100_000.0,
        ),
        (
            "pattern = 'burst', size = 9, cost = 11",
            "type = ['fixed-window', 'sliding-log', 'gcra'], limit = '10/s'",
            0.0,
        ),
        (
            "pattern = 'burst', size = 9, cost = 4294967295",
            "type = 'all', limit = '1000000000000/s'",
            9.0,
        ),
        ("pattern = 'poisson', rate = '0/s', stop = '1s'", "type = 'all', limit = '1/s'", 0.0),
    ] {
        let figures = summary(
            &run(&format!("traffic.t = {{ {traffic} }}\nlayer.l = {{ {layer} }}")),
            "admitted",
        );
        assert!(figures.iter().all(|&figure| figure == admitted), "{traffic}: {figures:?}");
    }
}

#[test]
fn a_split_bucket_rounds_no_whole_nanosecond_off_a_wait() {
    let table = decisions(
        "traffic.t = { pattern = 'burst', size = 6, start = '1s' }
         gateway.replicas = 3
         layer.l = { type = 'leaky-bucket', limit = '10/m', split = true }",
    );
    assert_eq!(column(&table, "delay"), [0.0, 0.0, 0.0, 18.0, 18.0, 18.0]);
}

#[test]
fn a_log_may_span_1970_to_2200() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "t.csv",
        "time\n1970-01-01T00:00:00.5Z\n2200-01-01T00:00:00.5Z\n2200-01-01T00:00:00.6Z\n",
    );
    sandbox.succeeds("replay t.csv --layer 'fixed-window limit=1/s'");
    assert_eq!(sandbox.csv("output/t/summary.csv")[0]["admitted"], "2");
}

#[test]
fn names_and_logged_text_stay_text_everywhere() {
    const EVIL: &str = r"=1+1 <script>x</script> [a](b) |\u001b[2J ../../up";
    let sandbox = Sandbox::new();
    let logged = "@SUM(1) <script>y</script>\u{1b}[2J";
    sandbox.write("in/t.csv", format!("time,client,path\n0,{logged},-2+3\n0,{logged},-2+3\n"));
    sandbox.write(
        "in/s.toml",
        format!(
            r#"title = "{EVIL}"
            by = "path"
            phases."{EVIL}" = "0s"
            traffic."{EVIL}" = {{ pattern = "log", file = "t.csv" }}
            layer."{EVIL}" = {{ type = "gcra", limit = "1/s" }}
            fault."{EVIL}".error_rate = 1
            setup."{EVIL}" = {{}}
            expect = [{{ metric = "rejected", max = 0 }}]"#
        ),
    );
    for format in ["table", "markdown", "json", "csv"] {
        let done = sandbox.rlsim(&format!("run in/s.toml --decisions --out a/b --format {format}"));
        assert!(
            done.code == 1 && !(done.stdout + &done.stderr).contains('\u{1b}'),
            "{format}: {}",
            done.stderr
        );
    }
    assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 2);
    for entry in std::fs::read_dir(sandbox.path("a/b")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let text = sandbox.read(&format!("a/b/{name}"));
        match name.rsplit('.').next().unwrap() {
            "csv" => {
                let rows = sandbox.csv(&format!("a/b/{name}"));
                assert!(
                    rows.iter()
                        .flat_map(|row| row.values())
                        .all(|cell| !cell.starts_with(['=', '+', '-', '@'])),
                    "{name}"
                );
            }
            "svg" | "html" => assert!(
                !text.contains("<script>x")
                    && !text.contains("<script>y")
                    && !text.contains('\u{1b}'),
                "{name}"
            ),
            "md" => {
                let prose = text.split("```").step_by(2).collect::<String>();
                assert!(!prose.contains(" <script>") && !prose.contains(" [a](b)"), "{name}");
            }
            _ => {}
        }
    }
}
