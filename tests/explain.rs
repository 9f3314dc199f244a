//! `rlsim explain`: its decisions are a run's, and its figure is the limiter's own state.

use std::collections::HashMap;

use crate::common::{Sandbox, in_repository, prepare};
use itertools::Itertools;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim::lab::explain::{Explanation, Question, TimeFlag};
use rlsim::lab::runner::Runner;
use rlsim_base::units::{Cost, Nanos};
use rlsim_chart::{Plot, TraceRow};
use rlsim_model::limiter::{ALGORITHMS, Snapshot, Verdict};

/// The rows of the figure for all of the requests of `client`.
fn rows(toml: &str, client: &str) -> Vec<TraceRow> {
    let scenario = prepare(toml).unwrap_or_else(|error| panic!("{error}"));
    let from = Some(TimeFlag::Elapsed(Nanos::ZERO));
    let question = Question { client: Some(client.into()), from, ..Question::default() };
    let explanation = Explanation::run(Runner::SILENT, &scenario.plans, &question).unwrap();
    let Plot::Trace(trace) = explanation.chart(&Default::default(), false).plot else { panic!() };
    trace.rows
}

/// The height of the level of `row` at `time`, as it is drawn.
fn drawn(row: &TraceRow, time: f64) -> f64 {
    let points = &row.levels[0].points;
    let next = points.partition_point(|point| point.0 <= time);
    let ((t0, v0), (t1, v1)) = (points[next - 1], points[next]);
    v0 + (v1 - v0) * (time - t0) / (t1 - t0)
}

fn level(snapshot: Snapshot) -> f64 {
    match snapshot {
        Snapshot::Tokens { level, .. } | Snapshot::Meter { level, .. } => level,
        Snapshot::Queue { length, .. } => length,
        Snapshot::Permits { stored, .. } => stored,
        Snapshot::Window { used, .. } | Snapshot::Log { used, .. } => used as f64,
        Snapshot::WeightedWindows { current, previous, weight, .. } => {
            current as f64 + (previous as f64 * weight).floor()
        }
    }
}

#[test]
fn the_figure_shows_the_state_and_the_decisions_of_the_limiter() {
    let variants = [
        "'fixed-window', anchor = 'first', count_rejected = true",
        "'sliding-log', count_rejected = true",
        "'fixed-window', max_wait = '4s'",
        "'sliding-counter', anchor = 'first'",
        "'gcra', burst = 8, expire = '1s'",
        "'token-bucket', refill = 'tick', initial = 'empty'",
        "'token-bucket', max_wait = '3s'",
        "'leaky-bucket', mode = 'meter'",
        "'nginx', burst = 3, delay = 1",
        "'guava', warmup = '4s', max_wait = '2s'",
    ];
    let plain = ALGORITHMS.iter().map(|algorithm| format!("'{}'", algorithm.name));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for kind in plain.chain(variants.map(String::from)) {
        let times = Vec::from_iter(
            (0..30).map(|_| Nanos::millis(10 * random.random_range(0..2000))).sorted(),
        );
        let toml = format!(
            "traffic.t = {{ pattern = 'times', at = ['{}'] }}\nlayer.l = {{ limit = '4/5s', type = {kind} }}",
            times.iter().join("', '")
        );
        let row = &rows(&toml, "t-1")[0];
        let mut limiter =
            prepare(&toml).unwrap().plans[0].layers[0].rate().unwrap().limiter.boxed_clone();
        let (mut marks, mut probed) = (row.marks.iter(), 0);
        for (&since, &time) in [Nanos::ZERO].iter().chain(&times).tuple_windows() {
            // Every jump but a few of the sliding counter's is at a multiple of 10 ms.
            for probe in (since.0 + 5_000_000..time.0).step_by(70_000_000).map(Nanos) {
                let (seconds, expected) = (probe.as_seconds(), level(limiter.snapshot(0, probe)));
                assert!((drawn(row, seconds) - expected).abs() < 0.02, "{kind} at {probe}");
                let is_closed = row.closed.1.iter().any(|stretch| stretch.contains(&seconds));
                let rejects = |time| limiter.check(0, time, Cost::ONE) == Verdict::Reject;
                let margin = Nanos::millis(4);
                assert!(
                    [probe - margin, probe + margin].map(rejects).contains(&is_closed),
                    "{kind} at {probe}"
                );
                probed += 1;
            }
            let leaves = match limiter.decide(0, time, Cost::ONE) {
                Verdict::Allow(delay) => Some((time + delay).as_seconds()),
                Verdict::Reject => None,
            };
            let mark = marks.next().unwrap();
            assert_eq!((mark.at, mark.leaves), (time.as_seconds(), leaves), "{kind}");
        }
        assert!(probed > 200 && marks.next().is_none());
    }
}

#[test]
fn a_shared_state_moves_with_the_requests_of_other_clients() {
    let traffic = "traffic.a = { pattern = 'times', at = ['1s', '6s'] }
        traffic.b = { pattern = 'times', at = ['2s', '3s'] }
        backend.service = '2.5s'\n";
    for (layer, expected) in [
        ("type = 'fixed-window', limit = '9/m', key = 'global'", [0.0, 1.0, 2.0, 3.0, 3.0, 3.0]),
        ("type = 'concurrency', limit = 9", [0.0, 1.0, 2.0, 3.0, 2.0, 1.0]),
    ] {
        let row = &rows(&format!("{traffic}layer.l = {{ {layer} }}"), "a-1")[0];
        assert_eq!(
            [0.2, 1.2, 2.2, 3.2, 4.2, 5.2].map(|time| drawn(row, time)),
            expected,
            "{layer}"
        );
        assert_eq!((row.marks.len(), &row.others.1[..]), (2, &[2.0, 3.0][..]));
    }
}

#[test]
fn a_long_log_is_drawn_as_exactly_as_a_short_one() {
    let toml = "duration = '10s'
        traffic.a = { pattern = 'times', at = ['4.0005s', '9.0005s'] }
        traffic.b = { pattern = 'steady', rate = '2000/s' }
        layer.l = { type = 'sliding-log', limit = '50000/m', key = 'global' }";
    let scenario = prepare(toml).unwrap();
    let from = Some(TimeFlag::Elapsed(Nanos::seconds(3)));
    let question = Question { client: Some("a-1".into()), from, ..Question::default() };
    let explanation = Explanation::run(Runner::SILENT, &scenario.plans, &question).unwrap();
    let Plot::Trace(trace) = explanation.chart(&Default::default(), false).plot else { panic!() };
    for time in [3.0001, 5.0, 8.5] {
        let level = drawn(&trace.rows[0], time);
        assert!((level - 2000.0 * time).abs() <= 4.0, "{level} at {time}");
    }
}

#[test]
fn each_layer_of_a_zone_is_drawn_against_its_own_limit() {
    let toml = "traffic.a = { pattern = 'times', at = ['1s', '2s', '3s', '4s'] }
        layer.wide = { type = 'fixed-window', limit = '9/m', zone = 'z' }
        layer.tight = { type = 'fixed-window', limit = '4/m', zone = 'z' }";
    let [wide, tight] = &rows(toml, "a-1")[..] else { panic!() };
    for (row, limit) in [(wide, 9.0), (tight, 4.0)] {
        assert!(row.ceiling.as_ref().unwrap().points.iter().all(|point| point.1 == limit));
        assert_eq!([1.2, 2.2, 3.2].map(|time| drawn(row, time)), [2.0, 4.0, 5.0]);
    }
    assert_eq!((wide.closed.1.first(), tight.closed.1[0].start), (None, 2.0));
}

#[test]
fn a_reservation_is_drawn_until_it_is_settled() {
    let toml = "traffic.a = { pattern = 'times', at = ['1s', '5s'], cost = 2, service = '2s', client.quota = '10/m' }
        layer.l = { type = 'fixed-window', limit = '{quota}', reserve = 6 }";
    let row = &rows(toml, "a-1")[0];
    assert_eq!([0.5, 1.5, 3.5, 5.2].map(|time| drawn(row, time)), [0.0, 6.0, 2.0, 8.0]);
    assert_eq!(row.note, "fixed-window limit=10/m");
}

#[test]
fn each_replica_has_a_row_unless_they_share_a_store() {
    let toml = "traffic.t = { pattern = 'times', at = ['1s', '2s', '3s', '4s'] }
        gateway = { replicas = 2, balance = 'round-robin' }
        layer.l = { type = 'fixed-window', limit = '9/m' }\n";
    let ends = |toml: &str| Vec::from_iter(rows(toml, "t-1").iter().map(|row| drawn(row, 4.2)));
    assert_eq!(ends(toml), [2.0, 2.0]);
    assert_eq!(
        ends(&(toml.replace("'9/m'", "'9/m', store = 's'") + "store.s.latency = '2ms'")),
        [4.0]
    );
}

/// Expects `explain.csv` in `explained` to agree with `decisions.csv` in `run`, and counts
/// rejections.
fn compare(sandbox: &Sandbox, explained: &str, run: &str) -> usize {
    const COLUMNS: [&str; 12] = [
        "setup",
        "time",
        "client",
        "attempt",
        "cost",
        "decision",
        "delay",
        "retry_after",
        "clock",
        "path",
        "file",
        "line",
    ];
    let cells = |row: &HashMap<String, String>| {
        let is_rejected = row["decision"] == "reject";
        (
            COLUMNS.map(|column| row[column].clone()),
            is_rejected.then(|| [row["layer"].clone(), row["key"].clone()]),
        )
    };
    let (ours, theirs) = (
        sandbox.csv(&format!("{explained}/explain.csv")),
        sandbox.csv(&format!("{run}/decisions.csv")),
    );
    let theirs = theirs.iter().filter(|row| row["client"] == ours[0]["client"]);
    assert_eq!(
        Vec::from_iter(ours.iter().map(cells)),
        Vec::from_iter(theirs.map(cells)),
        "{explained}"
    );
    ours.iter().filter(|row| row["decision"] == "reject").count()
}

#[test]
fn typed_requests_are_decided_as_a_replay_decides_them() {
    let (sandbox, times) = (Sandbox::new(), "0.5,1,1.2,1.2,3.9,4,4.1,4.3,4.5,9");
    sandbox.write("any.csv", format!("time\n{}\n", times.replace(',', "\n")));
    let layer = format!("--layer '{} limit=3/4s'", ALGORITHMS.iter().map(|it| it.name).join(","));
    sandbox.succeeds(&format!("explain {layer} --at {times} --out explained"));
    sandbox.succeeds(&format!("replay any.csv {layer} --decisions --out run"));
    let decisions = |file: &str| {
        let cells = |row: &HashMap<String, String>| {
            ["setup", "time", "decision", "delay", "retry_after"].map(|it| row[it].clone())
        };
        Vec::from_iter(sandbox.csv(file).iter().map(cells))
    };
    assert_eq!(decisions("explained/explain.csv"), decisions("run/decisions.csv"));
    assert_eq!(decisions("run/decisions.csv").len(), 10 * ALGORITHMS.len());
}

#[test]
fn a_client_in_a_system_is_decided_as_a_run_decides_it() {
    let sandbox = Sandbox::new();
    let base = "duration = '20s'
        gateway = { replicas = 3, clock_skew = ['0s', '-100ms'] }
        backend.service = { exponential = '300ms' }
        store.s = { latency = { exponential = '30ms' }, timeout = '80ms' }
        [traffic.t]
        pattern = 'poisson'
        rate = '12/s'
        clients = 3
        cost = { uniform = [1, 2] }
        client.quota = '3/s'
        retry.attempts = 2\n";
    for (index, layers) in [
        "a = { type = 'all', limit = '3/s', store = 's' }",
        "a = { type = 'sliding-log', limit = '3/s', store = 's', sync = '1s' }",
        "a = { type = 'gcra', limit = '4/s', split = true, ban = '2s' }",
        "a = { type = 'nginx', limit = '1/s', burst = 2 }\nb = { type = 'nginx', limit = '2/s', burst = 4, key = 'global' }",
        "a = { type = 'concurrency', limit = 2, queue = 2, max_wait = '200ms' }",
        "a = { type = 'sliding-log', limit = '{quota}', max_wait = '500ms' }",
        "a = { type = 'all', limit = '6/s', reserve = 3, store = 's' }",
        "a = { type = 'gcra', limit = '4/s', burst = 9, zone = 'z' }\nb = { type = 'gcra', limit = '4/s', burst = 3, zone = 'z' }",
        "a = { type = 'sliding-counter', limit = '2/s', max_keys = 2, reject_delay = '100ms' }",
        "a = { type = 'gcra', limit = '1/s', shadow = true }\nb = { type = 'concurrency', limit = 1 }",
    ]
    .into_iter()
    .enumerate()
    {
        sandbox.write("s.toml", format!("{base}[layer]\n{layers}"));
        sandbox.succeeds(&format!("explain s.toml --client t-2 --from 0 --out e{index}"));
        sandbox.succeeds(&format!("run s.toml --decisions --out r{index}"));
        assert!(compare(&sandbox, &format!("e{index}"), &format!("r{index}")) > 0, "{layers}");
    }
}

#[test]
fn a_client_in_a_log_is_decided_as_a_replay_decides_it() {
    let (sandbox, log) = (Sandbox::new(), in_repository("docs/samples/access.log"));
    let flags = format!("'{}' --layer 'nginx limit=2/s burst=5 key=ip'", log.display());
    sandbox.succeeds(&format!("explain --log {flags} --from 0 --out explained"));
    sandbox.succeeds(&format!("replay {flags} --decisions --out run"));
    assert!(compare(&sandbox, "explained", "run") > 0);
    // Keeping each request's place changes no figure.
    sandbox.succeeds(&format!("replay {flags} --out plain"));
    assert_eq!(sandbox.read("run/summary.csv"), sandbox.read("plain/summary.csv"));
}

#[test]
fn a_request_is_told_by_the_clock_file_and_line_of_its_log() {
    let sandbox = Sandbox::new();
    let line = |client: &str, time: &str, path: &str| {
        format!("{client} - - [{time} +0200] \"GET {path} HTTP/1.1\" 200 1 \"-\" \"curl\"\n")
    };
    let others = line("192.0.2.1", "29/Jan/2025:12:00:00", "/").repeat(150);
    sandbox.write(
        "old.log",
        others.clone() + "\n" + &line("203.0.113.9", "29/Jan/2025:12:27:50", "/a?b=c"),
    );
    let late = [("12:27:52", "/late"), ("12:27:51", "//x/../login"), ("13:00:00", "/far")];
    sandbox.write(
        "new.log",
        late.map(|(time, path)| line("203.0.113.9", &format!("29/Jan/2025:{time}"), path)).concat(),
    );
    let flags = "--log old.log new.log --layer 'sliding-log limit=2/m key=ip' --set traffic.log.stamps=exact --client 203.0.113.9";
    for around in [
        "12:27:51",
        "2025-01-29 12:27:51",
        "2025-01-29T10:27:51Z",
        "29/Jan/2025:12:27:51 +0200",
        "27m51s",
    ] {
        let screen = sandbox.succeeds(&format!("explain {flags} --around '{around}' --out out"));
        assert!(screen.contains("12:27:52.000  rejected  new.log:1  /late"), "{screen}");
        let cells = |row: &HashMap<String, String>| {
            ["clock", "file", "line", "path", "key", "reason"].map(|it| &row[it]).iter().join(" ")
        };
        assert_eq!(
            Vec::from_iter(sandbox.csv("out/explain.csv").iter().map(cells)),
            [
                "2025-01-29T12:27:50.000+02:00 old.log 152 /a 203.0.113.9 1 of 2 used since 12:27:50.000",
                "2025-01-29T12:27:51.000+02:00 new.log 2 /login 203.0.113.9 2 of 2 used since 12:27:50.000",
                "2025-01-29T12:27:52.000+02:00 new.log 1 /late 203.0.113.9 2 of 2 used since 12:27:50.000; the next request passes at 12:28:50.000",
            ]
        );
    }
    assert!(sandbox.read("out/explain.svg").contains("UTC+02"));
    let error = sandbox.refuses(&format!("explain {flags} --around 12:40"));
    assert!(
        error.contains("makes no request")
            && error.contains("12:27:52")
            && error.contains("13:00:00"),
        "{error}"
    );
    // A time before the log is not taken for its start.
    assert!(
        sandbox
            .refuses(&format!(
                "explain {} --around 9:00",
                flags.replace("203.0.113.9", "192.0.2.1")
            ))
            .contains("12:00:00")
    );

    sandbox.write("new.log", line("203.0.113.9", "30/Jan/2025:13:00:00", "/"));
    assert!(
        sandbox
            .refuses(&format!("explain {flags} --around 12:27:51"))
            .contains("'2025-01-29 12:27:51'")
    );
}

#[test]
fn a_rejection_by_nginx_is_explained_from_its_configuration() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "nginx.conf",
        "http { limit_req_zone $binary_remote_addr zone=one:1m rate=2r/s;
         server { location /img/ { limit_req zone=one burst=2 nodelay; }
                  location / { limit_req zone=one burst=20 nodelay; } } }",
    );
    let flags =
        format!("'{}' --config nginx.conf", in_repository("docs/samples/access.log").display());
    sandbox
        .succeeds(&format!("explain --log {flags} --client 192.0.2.40 --from 0 --out explained"));
    sandbox.succeeds(&format!("replay {flags} --decisions --out run"));
    assert!(compare(&sandbox, "explained", "run") > 0);
    for row in sandbox.csv("explained/explain.csv") {
        assert_eq!(row["capacity"], if row["path"].starts_with("/img/") { "2" } else { "20" });
    }
}

#[test]
fn each_algorithm_gives_its_reason() {
    let sandbox = Sandbox::new();
    for (spec, reason) in [
        ("fixed-window", "3 of 3 used since 0 s; the next request passes at 4 s"),
        ("sliding-log", "3 of 3 used since 0.5 s; the next request passes at 4.5 s"),
        ("token-bucket", "0.6 of 3 tokens left; the next request passes at 1.834 s"),
        (
            "leaky-bucket",
            "the backlog is 2.4, and up to 3 is allowed; it waits 3.2 s and leaves at 4.5 s",
        ),
        (
            "gcra ban=1m",
            "0.6 of 3 tokens left, which starts a ban of 1m; the next request passes at 61.3 s",
        ),
        (
            "fixed-window shadow=true",
            "shadow mode, not enforced: 3 of 3 used since 0 s; the next request passes at 4 s",
        ),
    ] {
        sandbox.succeeds(&format!("explain --layer '{spec} limit=3/4s' --at 0.5,1,1.2,1300ms"));
        assert_eq!(sandbox.csv("output/explain/explain.csv")[3]["reason"], reason);
    }
    for (spec, reason) in [
        ("concurrency limit=1 queue=1", "1 of 1 in flight, and the queue is full"),
        ("concurrency limit=1 queue=5", "1 of 1 in flight; it waits 7 s and leaves at 10 s"),
        ("concurrency limit=1 queue=5 max_wait=2s", "1 of 1 in flight; it times out after 2 s"),
        (
            "sliding-log limit=20/m cost=2 reserve=5",
            "15 of 20 used since 0 s, with 5 reserved for a final cost of 2",
        ),
        (
            "sliding-log limit=12/m cost=5",
            "10 of 12 used since 0 s, at a cost of 5; the next request passes at 60 s",
        ),
    ] {
        sandbox.succeeds(&format!("explain --layer '{spec}' --at 0,3,3 --set backend.service=5s"));
        assert_eq!(sandbox.csv("output/explain/explain.csv")[2]["reason"], reason);
    }
}

#[test]
fn the_classic_figure_plays_without_a_script() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("explain");
    assert_eq!(sandbox.csv("output/explain/explain.csv").len(), 5 * 12);
    assert!(!sandbox.read("output/explain/explain.svg").contains("<animate"));
    sandbox.succeeds("explain --animate");
    let svg = sandbox.read("output/explain/explain.svg");
    assert!(svg.contains("<animate ") && !svg.contains("script"));
}

#[test]
fn the_figure_takes_the_settings_of_a_chart() {
    let sandbox = Sandbox::new();
    let scenario = "traffic.t = { pattern = 'times', at = ['1s', '2s', '9s'] }
        layer.l = { type = ['gcra', 'nginx'], limit = '1/m' }
        words.rejected = '拒绝'
        chart.explain = { title = 'One a minute', only = 'gcra', to = '5s' }";
    sandbox.write("s.toml", scenario);
    sandbox.succeeds("explain s.toml --name gcra=Cells --size slide -o slide.svg");
    let svg = sandbox.read("slide.svg");
    for text in
        [">One a minute<", ">Cells<", ">1 passed · 1 拒绝<", r#"width="1920" height="1080""#]
    {
        assert!(svg.contains(text), "{text}");
    }
    let words = sandbox.succeeds("explain --list-words");
    assert!(
        words.starts_with("[words]") && words.contains(r#""limit reached" = "limit reached""#),
        "{words}"
    );
}

#[test]
fn a_question_without_an_answer_is_refused() {
    let sandbox = Sandbox::new();
    for (arguments, cause) in [
        ("--at 1,soon", "`soon` is not a duration"),
        ("--at ,", "names no time"),
        ("boundary --client spike", "such as spike-1"),
        ("boundary --from 62s --to 58s", "--to is before --from"),
        ("boundary --from 10s --to 20s", "no request from 10 s to 20 s"),
        ("boundary --around 12:00:00", "needs a log with dates"),
        ("boundary --around 25:00", "is not a time"),
        ("boundary --field cost=bytes", "are for --log"),
        ("boundary --only gcr", "gcra"),
        ("boundary --show apl", "api"),
        ("boundary --set traffic.spike.size=10001 --only gcra --from 0", "limit of 20,000"),
    ] {
        let error = sandbox.refuses(&format!("explain {arguments}"));
        assert!(error.contains(cause), "{arguments}: {error}");
    }
}
