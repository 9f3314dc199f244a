use super::{API, assert_has, column, files, sandbox};

#[test]
fn one_key_gives_a_row_for_each_value_and_a_line_chart() {
    let sandbox = sandbox();
    let screen = sandbox.succeeds("sweep burst.toml --vary burst=10..40:10");
    let csv = "output/burst-sweep/sweep.csv";
    assert_eq!(column(&sandbox, csv, "burst"), ["10", "20", "30", "40"]);
    assert_eq!(column(&sandbox, csv, "succeeded"), ["10", "20", "30", "30"]);
    assert_has(&screen, "Success rate ranges from 33.3% (burst=10) to 100% (burst=30)");
    let written = files(&sandbox, "output/burst-sweep");
    let names = Vec::from_iter(written.keys());
    assert_eq!(names, ["report.html", "run.json", "summary.md", "sweep.csv", "sweep.svg"]);
    assert_has(&written["report.html"], "rlsim sweep burst.toml --vary");
    let printed = sandbox.succeeds("sweep burst.toml --vary burst=10..40:10 --format csv");
    assert_eq!(printed, written["sweep.csv"]);
}

#[test]
fn a_point_has_the_figures_of_a_run_with_the_same_settings() {
    let sandbox = sandbox();
    sandbox.succeeds("sweep api.toml --vary limit=50/s,90/s --vary backend.service=5ms..20ms:x4 --seed 7 --out a");
    sandbox.succeeds("run api.toml --set limit=90/s --set backend.service=5ms --seed 7 --out b");
    let (point, run) = (&sandbox.csv("a/sweep.csv")[2], &sandbox.csv("b/summary.csv")[0]);
    run.iter().for_each(|(name, value)| assert_eq!(&point[name], value, "{name}"));
    assert_has(&sandbox.read("a/sweep.svg"), "by limit and backend.service");
}

#[test]
fn a_key_goes_to_the_types_that_take_it() {
    let sandbox = sandbox();
    sandbox.succeeds("sweep burst.toml --vary type=gcra,fixed-window --vary burst=5,9 --out a");
    assert_eq!(column(&sandbox, "a/sweep.csv", "succeeded"), ["5", "9", "1", "1"]);
}

#[test]
fn three_keys_get_a_chart_each_of_the_metric_asked_for() {
    let sandbox = sandbox();
    let grid = "--vary burst=5,9 --vary traffic.spike.size=7,8 --vary traffic.spike.clients=1,2";
    sandbox.succeeds(&format!("sweep burst.toml {grid} --metric layer.api.keys --out a"));
    assert_eq!(column(&sandbox, "a/sweep.csv", "layer.api.keys")[..3], ["1", "2", "1"]);
    assert_has(&sandbox.read("a/sweep-3.svg"), "Keys of api by traffic.spike.clients");
}

#[test]
fn a_title_says_what_is_plotted_and_the_finding_gives_its_range() {
    let sandbox = sandbox();
    for (arguments, keys, range) in [
        ("--vary burst=30,3,15", "burst", "ranges from 10% (burst=3) to 100% (burst=30)."),
        ("--vary burst=30,40", "burst", "stays at 100%."),
        (
            "--vary burst=3,6 --vary traffic.spike.size=10,20",
            "burst and traffic.spike.size",
            "ranges from 15% (burst=3, traffic.spike.size=20) to 60% (burst=6, traffic.spike.size=10).",
        ),
    ] {
        sandbox.succeeds(&format!("sweep burst.toml {arguments} --metric success_rate --out a"));
        assert_has(&sandbox.read("a/summary.md"), &format!("![Success rate by {keys}]"));
        assert_has(&sandbox.read("a/summary.md"), &format!("Success rate {range}"));
    }
}

#[test]
fn a_piped_log_serves_points_that_need_different_labels() {
    let sandbox = sandbox();
    let mut command = sandbox
        .command("sweep --log - --layer 'fixed-window limit=1/m' --vary key=ip,user --out a");
    command.write_stdin("time,ip,user\n0,a,x\n1,a,y\n2,a,y\n").assert().success();
    assert_eq!(column(&sandbox, "a/sweep.csv", "rejected"), ["2", "1"]);
}

#[test]
fn repeats_give_intervals_and_paired_differences_on_any_number_of_threads() {
    let sandbox = sandbox();
    sandbox.write("two.toml", format!("{API}\nsetup.open.layers = []\nsetup.limited = {{}}"));
    for threads in ["1", "5"] {
        let line = format!("sweep two.toml --vary limit=20/s..80/s:20 --repeat 4 --out {threads}");
        sandbox.command(&line).env("RAYON_NUM_THREADS", threads).assert().success();
    }
    assert!(files(&sandbox, "1") == files(&sandbox, "5"));
    let figure = |file, row: usize, name| column(&sandbox, file, name)[row].parse::<f64>().unwrap();
    let [low, mean, high] =
        ["requests_low", "requests", "requests_high"].map(|it| figure("1/sweep.csv", 0, it));
    assert!(low < mean && mean < high && (1900.0..2100.0).contains(&mean));
    assert_eq!(column(&sandbox, "1/differences.csv", "baseline"), ["open"; 4]);
    assert_eq!(figure("1/differences.csv", 0, "requests_high"), 0.0);
    assert!(figure("1/differences.csv", 0, "succeeded_high") < -1000.0);
}

#[test]
fn decisions_say_which_point_they_are_of() {
    let sandbox = sandbox();
    sandbox.succeeds("sweep burst.toml --vary burst=2,3 --decisions --out a");
    let mut rows = sandbox.csv("a/decisions.csv");
    assert_eq!(rows.len(), 60);
    rows.retain(|row| row["decision"] == "allow");
    assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["burst"])), ["2", "2", "3", "3", "3"]);
}

#[test]
fn a_bad_sweep_is_refused_before_anything_is_written() {
    let sandbox = sandbox();
    sandbox.write("own.toml", format!("{API}\nsetup.a.layer.api.burst = 1"));
    for (arguments, cause) in [
        ("burst.toml --vary limit=1/s,2/s,fast", "this is at limit=fast"),
        ("burst.toml --vary layer.api.brust=1,2", "did you mean `burst`"),
        ("burst.toml --vary burst", "expected a key, `=` and its values"),
        ("burst.toml --vary burst=1,,2", "a value is missing"),
        ("burst.toml --vary burst=9..1", "low end must come first"),
        ("burst.toml --vary burst=1,2 --vary burst=3", "varied twice"),
        ("burst.toml --vary burst=1,2 --vary layer.api.burst=3,4", "`burst` changes no setup"),
        ("own.toml --vary burst=1,2", "`burst` changes no setup"),
        ("burst.toml --vary burst=1..1000000000000:1", "over the limit of 100,000"),
        ("burst.toml --vary burst=1..999:1 --vary seed=1..999:1", "over the limit of 100,000"),
        ("burst.toml --vary burst=1,2 --metric p99ms", "did you mean `p99_ms`"),
        ("burst.toml --vary burst=1,2 --metric traffic.spik.requests", "`traffic.spike`"),
        ("burst.toml --vary burst=1,2 --bots path=x", "are for --log"),
        ("burst.toml --vary burst=1,2 --shard 0/2", "I counts from 1"),
    ] {
        let error = sandbox.refuses(&format!("sweep {arguments}"));
        assert_has(&error, cause);
    }
    assert!(!sandbox.path("output").exists());
}
