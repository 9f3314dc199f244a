//! `rlsim worst-case`, and its witness through `rlsim replay`.

use crate::common::Sandbox;

#[test]
fn figures_at_100_a_minute() {
    let sandbox = Sandbox::new();
    let printed =
        sandbox.succeeds("worst-case --layer 'all limit=100/m' --span 2s,1m --format csv");
    assert_eq!(printed, sandbox.read("output/worst-case/worst-case.csv"));
    let rows = sandbox.csv("output/worst-case/worst-case.csv");
    for (setup, in_two_seconds, in_a_minute) in [
        ("fixed-window", "200", "200"),
        ("sliding-log", "100", "100"),
        ("sliding-counter", "104", "200"),
        ("sliding-buckets", "100", "200"),
        ("token-bucket", "103", "199"),
    ] {
        let own = rows.iter().filter(|row| row["setup"] == setup);
        let found = Vec::from_iter(own.map(|row| (&*row["span"], &*row["peak"])));
        assert_eq!(found, [("2", in_two_seconds), ("60", in_a_minute)], "{setup}");
    }
    assert!(
        sandbox.read("output/worst-case/worst-case.svg").contains("200 requests through fixed")
    );
}

#[test]
fn the_printed_replay_gives_every_figure_again() {
    for (spec, replicas) in [
        ("all limit=100/m", 1),
        ("all limit=7/1.5s burst=4 key=user match.path=/x ban=1h", 3),
        ("all limit=10/m split=true", 3),
        ("fixed-window,sliding-log limit=5/m anchor=first edge=closed count_rejected=true", 2),
        ("token-bucket,gcra limit=5/m initial=empty refill=whole max_wait=30s at=server", 4),
        (r#"nginx,guava limit="100 per minute" burst=20 delay=5 warmup=10s"#, 2),
    ] {
        let sandbox = Sandbox::new();
        let done = sandbox.rlsim(&format!(
            "worst-case --layer '{spec}' --span 2s,1m30s --replicas {replicas} --witness 'a b/w.csv'"
        ));
        let (_, replay) =
            done.stderr.split_once("  rlsim ").unwrap_or_else(|| panic!("{}", done.stderr));
        sandbox.succeeds(&format!("{} --out replayed", replay.trim()));
        let replayed = sandbox.csv("replayed/layers.csv");
        for row in sandbox.csv("output/worst-case/worst-case.csv") {
            let column = if row["span"] == "2" { "peak_2s" } else { "peak_1m30s" };
            let again = replayed.iter().find(|it| it["setup"] == row["setup"]).unwrap();
            assert_eq!(again[column], row["peak"], "{spec}: {row:?}");
        }
    }
}

#[test]
fn replicas_multiply_the_figure_unless_they_split_the_limit() {
    for (keys, peak) in [("", "300"), ("split=true", "99")] {
        let arguments = format!("--layer 'sliding-log limit=100/m {keys}' --replicas 3 --out o -q");
        let sandbox = Sandbox::new();
        assert_eq!(sandbox.succeeds(&format!("worst-case {arguments}")), "");
        assert_eq!(sandbox.csv("o/worst-case.csv")[0]["peak"], peak);
    }
}

#[test]
fn a_witness_replaces_only_a_witness() {
    let sandbox = Sandbox::new();
    let search =
        |count| format!("worst-case --layer 'sliding-log limit={count}/m' --witness w.csv");
    sandbox.succeeds(&search(5));
    sandbox.succeeds(&search(2));
    let witness = sandbox.read("w.csv");
    assert_eq!(witness.lines().count(), 3);
    for other in ["time,client\n0,me\n".to_owned(), format!("{witness}99,me\n"), "x".repeat(999)] {
        sandbox.write("w.csv", &other);
        assert!(sandbox.refuses(&search(5)).contains("not a trace that --witness wrote"));
        assert_eq!(sandbox.read("w.csv"), other);
    }
}

#[test]
fn what_cannot_be_searched_is_refused_and_nothing_is_written() {
    for (arguments, reason) in [
        ("--layer 'concurrency limit=5'", "does not limit a rate"),
        ("--layer 'gcra limit=5/s shadow=true'", "shadow"),
        ("--layer 'gcra limit=5/s adapt.by=replicas'", "changes with other traffic"),
        ("--layer 'gcra limit=5/s store=redis' --set store.redis.latency=1ms", "store's timing"),
        ("--layer 'gcra limit=5/s at=client' --replicas 2", "no replicas"),
        ("--layer 'gcra limit=5/s' --layer 'gcra limit=9/m'", "not a chain"),
        ("--layer 'gcra limit=5/s' --span 60", "unit"),
        ("--layer 'gcra limit=5/s' --span 0s", "zero"),
        ("--layer 'gcra limit=5/s' --replicas 0", "replicas"),
        ("--layer 'gcra limit=1000000/s' --span 1d", "20,000,000"),
        ("--layer 'fixed-window limit=5/4y' --witness w.csv", "10^8"),
        ("--layer 'gcra limit=100000/s' --replicas 500 --witness w.csv", "20,000,000"),
    ] {
        let sandbox = Sandbox::new();
        let refusal = sandbox.refuses(&format!("worst-case {arguments}"));
        assert!(refusal.contains(reason), "{refusal}");
        assert_eq!(std::fs::read_dir(sandbox.path("")).unwrap().count(), 0, "{arguments}");
    }
}
