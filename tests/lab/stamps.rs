//! A log in whole seconds gives a range, and nothing is claimed for one end of it alone.

use super::{assert_has, column};
use crate::common::Sandbox;

/// One client sends 30 requests in one second. Bunched, a burst of 20 passes 21 of them. Spread
/// over the second they hardly exceed the limit, and all pass.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let line = |ip, second| {
        format!("{ip} - - [15/Mar/2024:14:00:0{second} +0000] \"GET /{ip} HTTP/1.1\" 200 5\n")
    };
    sandbox.write("a.log", line("192.0.2.1", 1).repeat(30) + &line("192.0.2.2", 5));
    sandbox
}

const LAYER: &str = "--layer 'nginx limit=20r/s nodelay key=ip'";

/// `text` with each run of spaces and line ends as one space.
fn squeezed(text: &str) -> String {
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn the_screen_and_the_report_give_the_range() {
    let sandbox = sandbox();
    for repeat in [1, 3] {
        let replay = format!("replay a.log {LAYER} --set burst=20 --repeat {repeat} --out o");
        let screen = squeezed(&sandbox.succeeds(&replay));
        let report = ["o/summary.md", "o/report.html"].map(|file| sandbox.read(file));
        for text in report.iter().chain([&screen]) {
            assert_has(text, "0 to 9 of 31 requests (0% to 29%) would have been rejected");
            assert_has(text, "from 0 to 1 of 2 clients");
        }
        assert_has(&screen, "spread 31 31 0 0% ");
        assert_has(&screen, "bunched 31 22 9 29% ");
        assert_has(&screen, "with requests bunched");
        assert_has(&squeezed(&report[0]), "| bunched | 31 | 22 | 9 | 29% |");
    }
    let one_way = format!("replay a.log {LAYER} --set burst=20 --set traffic.log.stamps=exact");
    assert!(!sandbox.succeeds(&one_way).contains("bunched"));
}

#[test]
fn an_expectation_about_a_mean_must_hold_at_both_ends() {
    let expect = "--set 'expect={ metric = \"rejected\", max = 5 }'";
    let done = sandbox().rlsim(&format!("replay a.log {LAYER} --set burst=20 {expect} --repeat 2"));
    assert_eq!(done.code, 1, "{}{}", done.stdout, done.stderr);
}

#[test]
fn a_tuned_value_holds_at_both_ends_and_names_the_one_that_binds() {
    let sandbox = sandbox();
    for goal in ["clients_limited", "rejected_bunched", "layer.nginx.rejected"] {
        let tune = format!("tune --log a.log {LAYER} --minimize burst=0..99 --goal {goal}=0");
        let screen = sandbox.succeeds(&format!("{tune} --decisions --out o"));
        assert_has(&screen, &format!("burst=28 fails: {goal} is 1 with requests bunched\n"));
        let row = &sandbox.csv("o/tune.csv")[0];
        let found = ["burst", "binding_end", "forced_by"].map(|name| &row[name]);
        assert_eq!(found, ["29", "bunched", "192.0.2.1"]);
        let decisions = column(&sandbox, "o/decisions.csv", "decision");
        assert_eq!(decisions.iter().filter(|it| *it == "reject").count(), 1);
    }
}

#[test]
fn the_spread_end_binds_where_it_is_the_worse() {
    // Once they are spread, a sliding window takes in the requests of two stamps.
    let sandbox = Sandbox::new();
    let line = |second| format!("2024-03-15T14:00:{second:02}Z,a\n").repeat(5);
    sandbox.write("a.csv", format!("time,client\n{}", String::from_iter((0..30).map(line))));
    let tune = "tune --log a.csv --layer sliding-log --minimize limit=1/s..20/s --goal rejected=0";
    sandbox.succeeds(&format!("{tune} --out o"));
    let row = &sandbox.csv("o/tune.csv")[0];
    assert_eq!(row["binding_end"], "spread");
    assert!(["8/s", "9/s", "10/s"].contains(&&*row["limit"]), "{row:?}");
}

#[test]
fn a_sweep_shows_both_ends_whole_or_in_shards() {
    let sandbox = sandbox();
    let sweep = format!("sweep --log a.log {LAYER} --vary burst=20,29 --repeat 2");
    let screen = squeezed(&sandbox.succeeds(&format!("{sweep} --out o")));
    assert_has(&screen, "With requests spread: Success rate stays at 100%.");
    assert_has(&screen, "Bunched: Success rate ranges from 71% (burst=20) to 100% (burst=29).");
    assert_eq!(column(&sandbox, "o/sweep.csv", "rejected"), ["0", "0"]);
    assert_eq!(column(&sandbox, "o/sweep.csv", "rejected_bunched"), ["9", "0"]);
    assert_eq!(column(&sandbox, "o/sweep-bunched.csv", "rejected_high"), ["9", "0"]);
    assert_has(&sandbox.read("o/sweep.svg"), "with requests spread");
    for shard in 1..=2 {
        sandbox.succeeds(&format!("{sweep} --shard {shard}/2 --out parts"));
    }
    sandbox.succeeds("merge parts --out merged");
    assert!(super::files(&sandbox, "merged") == super::files(&sandbox, "o"));
}

#[test]
fn the_library_has_the_tables_of_both_ends() {
    let sandbox = sandbox();
    let layer = "{ type = 'nginx', limit = '20/s', burst = 20, nodelay = true, key = 'ip' }";
    sandbox.write(
        "s.toml",
        format!("traffic.a = {{ pattern = 'log', file = 'a.log' }}\nlayer.l = {layer}"),
    );
    let simulated = rlsim::Simulation::from_file(sandbox.path("s.toml")).unwrap().run().unwrap();
    let ends = [simulated.table("layers"), simulated.bunched_table("layers").map(Option::unwrap)];
    let rejected = ends.map(|table| crate::common::column(&table.unwrap(), "rejected")[0]);
    assert_eq!(rejected, [0.0, 9.0]);
}
