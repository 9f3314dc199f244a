//! `rlsim compare`, end to end.

use std::collections::HashMap;

use crate::common::{Sandbox, in_repository};
use rlsim_model::limiter::ALGORITHMS;

/// The rows of the main table, by algorithm.
struct Rows(Vec<HashMap<String, String>>);

impl Rows {
    fn of(flags: &str) -> Self {
        let sandbox = Sandbox::new();
        let printed = sandbox.succeeds(&format!("compare --format csv {flags}"));
        assert_eq!(printed, sandbox.read("output/compare/summary.csv"));
        Self(sandbox.csv("output/compare/summary.csv"))
    }

    fn names(&self) -> Vec<&str> {
        self.0.iter().map(|row| &*row["algorithm"]).collect()
    }

    fn text(&self, algorithm: &str, column: &str) -> &str {
        &self.0.iter().find(|row| row["algorithm"] == algorithm).expect(algorithm)[column]
    }

    fn get(&self, algorithm: &str, column: &str) -> f64 {
        self.text(algorithm, column).parse().unwrap()
    }
}

#[test]
fn the_figures_follow_the_limit_and_the_burst_as_theory_says() {
    for (l, seconds, b) in [(100.0, 60.0, 100.0), (10.0, 1.0, 25.0), (600.0, 3600.0, 40.0)] {
        let rows = Rows::of(&format!("--limit {l}/{seconds}s --burst {b}"));
        let a_second: f64 = l / seconds;
        for (algorithm, column, theory) in [
            ("fixed-window", "at_once", l),
            ("fixed-window", "at_boundary", 2.0 * l),
            ("fixed-window", "boundary_overshoot", 1.0),
            ("fixed-window", "worst_period", 2.0 * l),
            ("fixed-window", "peak_pace", 10.0),
            ("fixed-window", "state_per_key", 16.0),
            ("sliding-log", "at_boundary", l),
            ("sliding-log", "worst_period", l),
            ("sliding-log", "state_per_key", 8.0 * l),
            ("sliding-counter", "worst_ratio", 2.0),
            ("token-bucket", "at_once", b),
            ("token-bucket", "worst_period", b + l - 1.0),
            ("token-bucket", "max_delay_ms", 0.0),
            ("gcra", "worst_period", b + l - 1.0),
            ("leaky-bucket", "at_once", 1.0),
            ("leaky-bucket", "worst_period", l),
            ("leaky-bucket", "peak_pace", 1.0),
            ("nginx", "at_once", b + 1.0),
            ("guava", "at_once", a_second.floor() + 1.0),
            ("guava", "worst_period", (l + a_second).ceil()),
        ] {
            assert_eq!(rows.get(algorithm, column), theory, "{column} of {algorithm} at {l}");
        }
        // The queue fills, or else it holds all of a burst of 1.5 L, less what left while it came.
        let (delay, gap) = (rows.get("leaky-bucket", "max_delay_ms") / 1e3, 1.0 / a_second);
        let theory = (b * gap).min(1.45 * seconds);
        assert!(delay <= theory && delay >= theory - gap, "{delay} s at {l}");
        // Bots send 10 L in two periods.
        for (algorithm, admitted) in [("sliding-log", 2.0 * l), ("token-bucket", 2.0 * l + b)] {
            let ratio = rows.get(algorithm, "bots_admitted") / (admitted / (10.0 * l));
            assert!((ratio - 1.0).abs() < 0.07, "{algorithm} at {l}: {ratio}");
        }
        for algorithm in rows.names() {
            assert!((rows.get(algorithm, "long_run") - 1.0).abs() < 0.01, "{algorithm} at {l}");
        }
    }
}

#[test]
fn a_high_limit_gives_the_same_shares_with_its_requests_in_groups() {
    // Any further key, even at its default, has every request simulated.
    let [grouped, single] =
        ["", "--set anchor=clock"].map(|key| Rows::of(&format!("--limit 110000/d {key}")));
    for algorithm in single.names() {
        let [people, bots] = ["people_limited", "bots_admitted"]
            .map(|column| grouped.get(algorithm, column) - single.get(algorithm, column));
        let [long_run, state] = ["long_run", "state_per_key"]
            .map(|column| grouped.get(algorithm, column) - single.get(algorithm, column));
        assert!(long_run.abs() < 2e-4 && state == 0.0, "{algorithm}: {long_run} {state}");
        assert!(people == 0.0 && bots.abs() < 0.003, "{algorithm}: {people} {bots}");
        assert_eq!(bots == 0.0, ["nginx", "guava"].contains(&algorithm), "{algorithm}");
    }
}

#[test]
fn a_product_that_passes_too_many_requests_to_count_does_not_stop_the_others() {
    // Traefik forgets a key after two seconds, and then gives it the whole burst again.
    let sandbox = Sandbox::new();
    let done = sandbox.rlsim("compare --products --limit 12000/h");
    assert!(done.stdout.contains("to over 20,000,000 requests"), "{}{}", done.stdout, done.stderr);
    assert!(done.stderr.contains("traefik with a full burst lets over"), "{}", done.stderr);
    let rows = sandbox.csv("output/products/products.csv");
    assert_eq!(
        [&rows[0]["worst"], &rows[0]["sustained"], &rows[1]["worst"]],
        ["", "12000", "24000"]
    );
}

#[test]
fn verdicts_follow_the_figures_and_not_the_names() {
    let (usual, changed) =
        (Rows::of(""), Rows::of("--burst 2 --set anchor=first --set mode=meter"));
    assert_eq!(usual.names(), Vec::from_iter(ALGORITHMS.iter().map(|it| it.name)));
    for (algorithm, words, in_usual) in [
        ("fixed-window", "doubles at the boundary", true),
        ("leaky-bucket", "long delays", true),
        ("token-bucket", "about twice the limit at worst", true),
        ("token-bucket", "smooths traffic", false),
        ("token-bucket", "limits most people", false),
    ] {
        let holds = [&usual, &changed].map(|rows| rows.text(algorithm, "verdict").contains(words));
        assert_eq!(holds, [in_usual, !in_usual], "{algorithm}: {words}");
    }
}

#[test]
fn every_word_of_a_verdict_is_documented() {
    let (sandbox, page) = (Sandbox::new(), in_repository("docs/guides/compare.md"));
    let page = std::fs::read_to_string(page).unwrap();
    for flags in ["", "--limit 5/10ms --burst 7 --set refill=whole"] {
        sandbox.succeeds(&format!("compare {flags}"));
        for row in sandbox.csv("output/compare/verdicts.csv") {
            for (_, words) in row.iter().filter(|cell| cell.0 != "algorithm") {
                assert!(!words.is_empty() && page.contains(words), "{words}");
            }
        }
    }
}

#[test]
fn an_algorithm_that_cannot_take_the_limit_is_left_out_with_the_reason() {
    let buckets = ["token-bucket", "gcra", "leaky-bucket", "nginx", "guava"];
    assert_eq!(Rows::of("--limit 0.8/s").names(), buckets);
    assert!(Sandbox::new().rlsim("compare --limit 0.8/s").stderr.contains("needs a whole count"));
    let daily = Rows::of("--limit 1/d");
    assert!(!daily.names().contains(&"nginx"));
    assert_eq!(daily.get("fixed-window", "at_boundary"), 2.0);
}

#[test]
fn no_cell_is_empty_at_the_ends_of_the_range() {
    for limit in ["1/y", "0.000001/s", "1/1ms", "7/13s", "2.5/h", "90/1ms"] {
        for row in Rows::of(&format!("--limit {limit}")).0 {
            let empty = row.iter().find(|cell| cell.1.is_empty() && cell.0 != "verdict");
            assert_eq!(empty, None, "{} at {limit}", row["algorithm"]);
        }
    }
}

#[test]
fn the_screen_fits_and_names_the_defaults_the_finding_and_the_files() {
    let sandbox = Sandbox::new();
    let screen = sandbox.succeeds("compare");
    assert!(screen.lines().all(|line| line.chars().count() <= 100), "{screen}");
    for text in ["burst=100", "buckets=10", "never let a client exceed 100/m"] {
        assert!(screen.contains(text), "{text} in\n{screen}");
    }
    for file in std::fs::read_dir(sandbox.path("output/compare")).unwrap() {
        let name = file.unwrap().file_name().into_string().unwrap();
        assert!(screen.contains(&name), "{name} in\n{screen}");
    }
    assert_eq!(sandbox.succeeds("compare --quiet"), "");
    assert!(sandbox.succeeds("compare --format markdown").contains("\n| fixed-window "));
}

#[test]
fn seeds_move_only_the_random_columns_and_repeats_give_intervals() {
    let (first, second) = (Rows::of(""), Rows::of("--seed 2"));
    let [limited, worst] = ["people_limited", "worst_period"]
        .map(|column| [&first, &second].map(|rows| rows.get("sliding-log", column)));
    assert!(limited[0] != limited[1] && worst[0] == worst[1]);
    let repeated = Rows::of("--repeat 4");
    let [low, mean, high] = ["_low", "", "_high"]
        .map(|end| repeated.get("sliding-log", &format!("people_limited{end}")));
    assert!(low < mean && mean < high && mean != limited[0]);
}

#[test]
fn decisions_name_the_traffic_and_the_algorithm() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("compare --limit 3/s --decisions --out here");
    let decisions = sandbox.csv("here/decisions.csv");
    let at_the_edge = decisions.iter().filter(|row| row["setup"] == "boundary/sliding-log");
    let verdicts: Vec<_> = at_the_edge.map(|row| &*row["decision"]).collect();
    assert_eq!(verdicts, ["allow", "allow", "allow", "reject", "reject", "reject"]);
}

#[test]
fn what_cannot_be_compared_is_refused_before_anything_is_written() {
    let sandbox = Sandbox::new();
    for (flags, cause) in [
        ("--limit 100", "it has no period"),
        ("--limit 0/s", "more than zero"),
        ("--limit 6000000/s", "at most 5,000,000"),
        ("--limit 6000/1ms", "per period and per second"),
        ("--burst 6000000", "at most 5,000,000"),
        ("--burst 0", "from 1"),
        ("--limit 1/1us", "from 1ms to a year"),
        ("--limit 0.5/y", "one request a year"),
        ("--limit 1/d --burst 1000", "over a year to refill"),
        ("--set brust=3", "did you mean `burst`?"),
        ("--set gateway.replicas=3", "one limiter alone"),
        ("--set type=gcra,block", "one limiter alone"),
        ("--limit 0.5/s --set type=all", "needs a whole count"),
        ("--expect rejected<1", "--expect has no effect"),
        ("--products --expect rejected<1", "--expect has no effect"),
    ] {
        let error = sandbox.refuses(&format!("compare {flags}"));
        assert!(error.contains(cause), "{flags}: {error}");
    }
    assert!(!sandbox.path("output").exists());
}
