//! The charts of layered systems: when each appears, and what its title says.

use std::collections::BTreeMap;

use rayon::prelude::*;
use rlsim::built_in::BUILT_IN;
use rlsim::report::phrases;
use rlsim::report::run::RunReport;
use rlsim::report::run::charts::registry::CHARTS as REGISTRY;
use rlsim::report::run::charts::{self, ChartOptions};
use rlsim_base::error::SourceSpan;
use rlsim_base::units::Nanos;
use rlsim_chart::phrase::{self, Translations};
use rlsim_chart::{Chart, Plot, Theme};
use rlsim_scenario::Document;

use super::random;
use super::story::*;
use crate::common::{self, Sandbox};

const CHARTS: &str = "amplification backend breaker goodput latency percentiles phases \
                      priority queue retries stopped";

/// The title of each of those charts that `toml` gives.
fn titles(toml: &str) -> BTreeMap<&'static str, String> {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", toml);
    sandbox.succeeds("run s.toml --out out --quiet");
    let title = |name| {
        let svg = std::fs::read_to_string(sandbox.path(&format!("out/{name}.svg"))).ok()?;
        let element = svg.split_once("<title").unwrap().1.split_once("</title>").unwrap().0;
        Some((name, element.split_once('>').unwrap().1.to_owned()))
    };
    CHARTS.split(' ').filter_map(title).collect()
}

#[test]
fn a_chart_appears_only_when_there_is_something_to_show() {
    let limit = "[layer.l]\ntype = 'fixed-window'\nlimit = '5/s'\n";
    for (class, rest, expected) in [
        ("", limit, ""),
        ("retry.attempts = 3", "[backend]\nworkers = 2\nservice = '10ms'", ""),
        ("", "[layer.b]\ntype = 'circuit-breaker'", ""),
        ("", "[phases]\ncalm = '0s'\nlater = '5s'", ""),
        ("", "[backend]\nservice = { exponential = '10ms' }", "percentiles"),
        ("retry.attempts = 3", "[layer.l]\ntype = 'block'", "retries"),
        ("", "[fault.f]\ndown = true\n[layer.b]\ntype = 'circuit-breaker'", "breaker goodput"),
        ("", "[backend]\nworkers = 1\nservice = '100ms'\nqueue = 20", "backend latency"),
        (
            "",
            "[traffic.b]\npattern = 'burst'\nsize = 3\n[backend]\nworkers = 1\nservice = '1ms'",
            "percentiles",
        ),
    ] {
        let shown = Vec::from_iter(titles(&(steady("10s", "20/s", class) + rest)).into_keys());
        assert_eq!(shown.join(" "), expected, "{rest}");
    }
}

/// Gives `inspect` the run of `toml`.
fn with_run<T>(toml: &str, inspect: impl FnOnce(&RunReport) -> T) -> T {
    let document = Document::parse("test", &SourceSpan::of("test.toml", toml)).unwrap();
    let (scenario, runs) = (common::prepare(toml).unwrap(), common::run(toml));
    inspect(&RunReport::new(&document, &scenario, &runs, ""))
}

fn chart(toml: &str, name: &str, options: &ChartOptions) -> Chart {
    with_run(toml, |run| charts::chart(run, name, options)).unwrap()
}

/// All text that is drawn in `chart`.
fn texts(chart: &Chart) -> Vec<String> {
    let content = |piece: &str| Some(piece.rsplit_once('>')?.1.to_owned());
    chart.svg(Theme::Light).split("</text>").filter_map(content).collect()
}

fn stall() -> String {
    "step = '1s'\n".to_owned()
        + &steady("1m", "80/s", "timeout = '1s'")
        + "[backend]\nworkers = 1\nservice = '10ms'\n[fault.f]\nbusy = 1\nstart = '5s'\nstop = '10s'\n\
           [setup.once]\n[setup.again]\ntraffic.a.retry.attempts = 3"
}

#[test]
fn a_latency_is_never_shown_without_its_success_rate() {
    for name in ["latency", "percentiles", "amplification", "setups"] {
        let texts = texts(&chart(&stall(), name, &ChartOptions::default()));
        assert!(texts.iter().any(|text| text.contains("succeed") && text.len() < 25), "{texts:?}");
    }
}

#[test]
fn a_chart_is_made_by_name_for_some_setups_and_a_span() {
    let whole = chart(&stall(), "goodput", &ChartOptions::default());
    assert_eq!(whole.title, "Goodput over time: no recovery for again");
    let options = ChartOptions {
        setups: vec![1],
        span: Some(Nanos::seconds(4)..Nanos::seconds(12)),
        names: [("again".into(), "重试".into())].into(),
        ..ChartOptions::default()
    };
    let texts = texts(&chart(&stall(), "goodput", &options));
    let has = |text: &str| texts.iter().any(|it| it == text);
    assert!(["Goodput over time", "重试", "4s", "12s"].into_iter().all(has), "{texts:?}");
    assert!(!["once", "again", "30s"].into_iter().any(has), "{texts:?}");
    with_run(&stall(), |run| {
        let beyond = ChartOptions { setups: vec![2], ..ChartOptions::default() };
        assert!(charts::chart(run, "goodput", &beyond).is_none());
        assert!(["store", "nothing"].iter().all(|it| charts::chart(run, it, &options).is_none()));
    });
}

#[test]
fn every_fixed_word_can_be_translated() {
    let entries = REGISTRY.iter().flat_map(|entry| [entry.title, entry.subtitle]);
    let all = phrase::ALL.iter().chain(phrases::ALL).copied().chain(entries);
    let words = Translations::new(all.map(|it| (it.english, "字")));
    let options = ChartOptions { words, ..ChartOptions::default() };
    let names = ["boundary", "defence", "outage", "credential-stuffing", "autoscale"];
    BUILT_IN.par_iter().filter(|it| names.contains(&it.name)).for_each(|built_in| {
        let toml = built_in.text;
        with_run(toml, |run| {
            let drawn = REGISTRY.iter().filter_map(|it| charts::chart(run, it.name, &options));
            for text in drawn.flat_map(|chart| texts(&chart)) {
                // What is left are figures with their units, and the scenario's own names.
                let is_own = |word: &str| {
                    word.len() < 4
                        || toml.contains(word)
                        || run.setups().any(|it| it.name().contains(word))
                };
                assert!(text.split(|c: char| !c.is_ascii_alphabetic()).all(is_own), "{text}");
            }
        });
    });
}

#[test]
fn queued_requests_are_drawn_as_waiting() {
    let toml = "duration = '2m'
        traffic.a = { pattern = 'boundary', window = '1m', size = 200, spread = '1s' }
        layer.l = { type = 'leaky-bucket', limit = '100/m', queue = 100 }";
    let Plot::Panels(plot) = chart(toml, "boundary", &ChartOptions::default()).plot else {
        panic!()
    };
    let last = plot.panels[0].series.iter().map(|it| (&it.name[..], it.points.last().unwrap().1));
    let rejected = common::summary(&common::run(toml), "rejected")[0];
    let expected = [("admitted", 4.0), ("waiting", 396.0 - rejected), ("rejected", rejected)];
    assert_eq!(Vec::from_iter(last), expected);
}

#[test]
fn a_half_open_breaker_is_not_open() {
    let toml = "step = '1s'\n".to_owned()
        + &steady("20s", "10/s", "")
        + "[fault.f]\ndown = true\nstop = '9s'\n\
           [layer.b]\ntype = 'circuit-breaker'\nwindow = 5\nopen_for = '6s'\nprobes = 1";
    let Plot::Strips(plot) = chart(&toml, "breaker", &ChartOptions::default()).plot else {
        panic!()
    };
    let states = plot.rows[0].1.iter().map(|span| (&span.label[..], span.from));
    let expected = [("open", 0.0), ("half-open", 6.0), ("open", 7.0), ("closed", 12.0)];
    assert_eq!(Vec::from_iter(states), expected);
}

#[test]
fn the_finding_is_about_what_people_got() {
    let layer = "[layer.l]\ntype = 'sliding-log'\nlimit = '5/s'\nkey = 'client'\n";
    let setups = "[setup.tight]\n[setup.loose]\nlayer.l.limit = '8/s'";
    let (people, bots) = (burst("a", "0s", 10, ""), burst("b", "0s", 100, "bot = true"));
    for (toml, expected) in [
        (format!("{people}{layer}"), "50% of 10 requests succeed."),
        (
            format!("{people}{layer}{setups}"),
            "50% to 80% of 10 requests succeed: 50% for tight; 80% for loose.",
        ),
        (
            format!("{people}{bots}{layer}"),
            "50% of people's requests succeed. 5% of the bots' attempts are admitted.",
        ),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("s.toml", toml);
        let screen = sandbox.succeeds("run s.toml --out out");
        assert!(screen.lines().any(|line| line == expected), "{screen}");
    }
}

#[test]
fn any_chart_of_any_scenario_has_real_figures() {
    (0..16).into_par_iter().for_each(|seed| {
        let toml = random::scenario(seed) + "[setup.bare]\nlayers = []\n[setup.layered]";
        with_run(&toml, |run| {
            let drawn = REGISTRY
                .iter()
                .filter_map(|it| charts::chart(run, it.name, &ChartOptions::default()));
            for text in drawn.flat_map(|chart| texts(&chart)) {
                assert!(!["NaN", "inf", "{"].iter().any(|it| text.contains(it)), "{text}\n{toml}");
            }
        });
    });
}

#[test]
fn steady_traffic_is_level_to_the_end_of_the_run() {
    for (duration, rate, level) in [("301s", "30/m", "0.5"), ("10500ms", "100/s", "100")] {
        let sandbox = Sandbox::new();
        sandbox.write("s.toml", "step = '1s'\n".to_owned() + &steady(duration, rate, ""));
        sandbox.succeeds("run s.toml --out out --quiet");
        // The page holds the values that it shows on hover.
        let page = sandbox.read("out/report.html");
        let json = page.split_once("application/json\">").unwrap().1.split_once('<').unwrap().0;
        let chart: serde_json::Value = serde_json::from_str(json).unwrap();
        let stops = chart["tooltips"][0]["stops"].as_array().unwrap();
        assert!(stops.len() > 10 && stops.iter().all(|stop| stop[2][0] == level), "{stops:?}");
    }
}

#[test]
fn a_log_has_its_clock_only_at_its_own_speed() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "time,ip\n2026-03-05T10:00:00.5Z,a\n2026-03-05T11:00:00.25Z,b\n");
    for (speed, has_clock) in [(1, true), (60, false)] {
        sandbox.write(
            "s.toml",
            format!("traffic.a = {{ pattern = 'log', file = 'a.csv', speed = {speed} }}"),
        );
        sandbox.succeeds("run s.toml --out out --quiet");
        assert_eq!(sandbox.read("out/timeline.svg").contains("from 5 Mar 2026"), has_clock);
    }
}
