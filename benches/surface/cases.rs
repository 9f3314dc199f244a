//! What is timed. A size is a number of requests, unless the case's name says otherwise.

use std::fs;
use std::path::Path;

use rlsim_model::limiter::ALGORITHMS;

use crate::logs;

/// Writes the inputs for a size into a folder, and returns the arguments that run them there.
type Prepare = dyn Fn(u64, &Path) -> String;

pub struct Case {
    pub name: String,
    pub size: u64,
    pub prepare: Box<Prepare>,
}

const REQUESTS: u64 = 10_000_000;
/// Every scenario makes this many requests a second, and grows by its duration.
const RATE: u64 = 20_000;
const USERS: &str =
    "traffic.users = { pattern = 'poisson', rate = '20000/s', clients = 30000, skew = 0.9 }\n";
const BUCKET: &str = "layer.api = { type = 'token-bucket', limit = '8/s' }\n";
const BACKEND: &str = "backend = { workers = 400, service = { median = '10ms', p99 = '80ms' } }\n";

fn case(
    name: impl Into<String>,
    size: u64,
    prepare: impl Fn(u64, &Path) -> String + 'static,
) -> Case {
    Case { name: name.into(), size, prepare: Box::new(prepare) }
}

/// `command` on `toml`, for as long as `runs` runs of it take to make the requests.
fn scenario(name: impl Into<String>, size: u64, runs: u64, toml: String, command: &str) -> Case {
    let command = command.to_owned();
    case(name, size, move |requests, folder| {
        let duration = format!("duration = '{}us'\n", requests * 1_000_000 / RATE / runs);
        fs::write(folder.join("case.toml"), duration + &toml).expect("the folder is writable");
        format!("{command} case.toml --quiet")
    })
}

fn run(name: impl Into<String>, size: u64, parts: &[&str], sets: &str) -> Case {
    let sets: String = sets.split_whitespace().map(|set| format!(" --set '{set}'")).collect();
    scenario(name, size, 1, parts.concat(), &format!("run{sets}"))
}

pub fn all() -> Vec<Case> {
    [algorithms(), layers(), patterns(), shapes(), systems(), formats(), commands()]
        .into_iter()
        .flatten()
        .collect()
}

fn algorithms() -> Vec<Case> {
    let each = ALGORITHMS.iter().flat_map(|algorithm| {
        [("5/s", "client"), ("1000000/m", "global")].map(|(limit, key)| {
            let sets = format!("type={} limit={limit} key={key}", algorithm.name);
            run(format!("layer {} {limit}", algorithm.name), REQUESTS, &[USERS, BUCKET], &sets)
        })
    });
    each.collect()
}

fn layers() -> Vec<Case> {
    let risk = "layer.risk = { type = 'risk', levels.bad = 2, signal = { fast.over = '30/m', even.regular = 0.1, \
                new.younger = '1d', named.match.user = 'users-1*', shared = { over = '5/d', distinct = 'user', key = 'ip' } } }\n";
    let peek =
        "store.redis.latency = '1ms'\nlayer.sdk = { type = 'peek', at = 'client', of = 'api' }\n";
    let queues = "layer.slots = { type = 'concurrency', key = 'client', limit = 1, queue = 5, \
                  adapt = { by = 'aimd', max = 1, every = '10ms' } }\n";
    let each = [
        ("concurrency", "layer.shed = { type = 'concurrency', limit = 250 }\n", ""),
        (
            "concurrency, queues and a moving limit",
            queues,
            "backend.workers=100000 backend.service=300ms",
        ),
        ("client-throttle", "layer.sdk = { type = 'client-throttle', at = 'client' }\n", ""),
        (
            "circuit-breaker",
            "layer.cb = { type = 'circuit-breaker', open_for = '1s' }\n",
            "backend.error_rate=0.4",
        ),
        ("peek", peek, "layer.api.store=redis"),
        ("risk", risk, ""),
        ("block", "layer.captcha = { type = 'block', challenge = true, ban = '1m' }\n", ""),
    ];
    each.map(|(name, layer, sets)| {
        run(format!("layer {name}"), REQUESTS, &[USERS, layer, BUCKET, BACKEND], sets)
    })
    .into()
}

fn patterns() -> Vec<Case> {
    let each = [
        ("steady", "rate = '20000/s'"),
        ("poisson", "rate = '20000/s'"),
        ("burst", "size = 40000, every = '2s'"),
        ("boundary", "size = 20000, window = '1s'"),
        ("on-off", "rate = '40000/s', on = { exponential = '100ms' }, off = '100ms'"),
        ("curve", "points = [['0s', '0/s'], ['5s', '40000/s']], repeat = true"),
        ("sessions", "rate = '1000/s', pages = 5, size = 4, think = { exponential = '1s' }"),
        ("workers", "think = { exponential = '1.5s' }"),
    ];
    let pattern = |(name, keys)| {
        let class = format!("traffic.users = {{ pattern = '{name}', clients = 30000, {keys} }}\n");
        run(format!("pattern {name}"), REQUESTS, &[&class, BUCKET], "")
    };
    each.map(pattern).into()
}

fn shapes() -> Vec<Case> {
    let plain = |name: &str, sets: &str| run(name, REQUESTS, &[USERS, BUCKET], sets);
    let many = |count: u64, line: fn(u64) -> String| (0..count).map(line).collect::<String>();
    let layers =
        many(50, |n| format!("layer.l{n} = {{ type = 'gcra', limit = '{}/s' }}\n", 100 - n));
    let setups = many(200, |n| format!("setup.s{n}.layer.api.burst = {}\n", n + 1));
    let classes = many(20, |n| {
        format!("traffic.c{n} = {{ pattern = 'poisson', rate = '1000/s', clients = 1500 }}\n")
    });
    let labels = "traffic.users.request.path=/p/{1..500} traffic.users.client.tier={a=1,b=3}";
    let held = "traffic.held = { pattern = 'burst', size = 1, service = '1h' }\nbackend = {}\n";
    let moving = "traffic.users.clients=1000000 limit=100/d adapt.by=aimd adapt.every=10ms";
    vec![
        plain("keys 1", "traffic.users.clients=1"),
        plain("keys 10 million", "traffic.users.clients=10000000 traffic.users.skew=0"),
        plain("keys 10 million, skewed", "traffic.users.clients=10000000"),
        plain("keys of labels, filtered", &format!("{labels} key=user,path match.tier=b")),
        plain(
            "keys with their own limits",
            r#"traffic.users.client.quota={"5/s"=1,"9/s"=1} limit="{quota}""#,
        ),
        plain("breakdown", &format!("{labels} by=tier,path")),
        plain("state measured", "measure_state=true"),
        plain("state measured, limit moving", &format!("{moving} measure_state=true")),
        plain("steps of 1ms", "step=1ms"),
        run("classes 20", REQUESTS, &[&classes, BUCKET], ""),
        run("layers 50", REQUESTS, &[USERS, &layers], ""),
        scenario("setups 200", REQUESTS, 200, [USERS, BUCKET, &setups].concat(), "run"),
        scenario("decisions", REQUESTS / 4, 1, [USERS, BUCKET].concat(), "run --decisions"),
        scenario(
            "decisions behind a long wait",
            REQUESTS / 4,
            1,
            [USERS, BUCKET, held].concat(),
            "run --decisions",
        ),
    ]
}

fn systems() -> Vec<Case> {
    let fleet = "backend.replicas=100 backend.workers=4 at=server";
    let busy_fleet = "backend.replicas=10000 backend.workers=2 backend.service=1.5s";
    let store = format!("{fleet} store.redis.latency=1ms layer.api.store=redis");
    let each = [
        ("backend", String::new()),
        (
            "retries and time-outs",
            "traffic.users.retry.attempts=3 traffic.users.timeout=50ms".into(),
        ),
        ("network", "network.latency={exponential=\"20ms\"}".into()),
        ("deep queue", "backend.workers=100 backend.queue=200000".into()),
        ("100 replicas", fleet.into()),
        ("100 replicas, least busy", format!("{fleet} backend.balance=least-busy")),
        ("10000 replicas, least busy", format!("{busy_fleet} backend.balance=least-busy")),
        ("100 replicas, store", store.clone()),
        ("100 replicas, sync", format!("{store} sync=1s key=global limit=10000/s")),
        ("100 replicas, sync of logs", format!("{store} sync=1s type=sliding-log")),
        (
            "sync among clients",
            "at=client key=global store.redis.latency=1ms layer.api.store=redis sync=1ms".into(),
        ),
        (
            "forecast each 100us",
            "key=global limit=10000/s adapt.by=forecast adapt.every=100us".into(),
        ),
        ("forecast", "key=global limit=10000/s adapt.by=forecast".into()),
    ];
    each.map(|(name, sets)| {
        run(format!("system {name}"), REQUESTS, &[USERS, BUCKET, BACKEND], &sets)
    })
    .into()
}

fn formats() -> Vec<Case> {
    let format = |format: &'static logs::Format| {
        case(format!("log {}", format.file), 1_000_000, move |lines, folder| {
            format.write(lines, folder);
            format!("replay {} --layer 'gcra limit=5/s key=ip' --quiet", format.file)
        })
    };
    logs::FORMATS.iter().map(format).collect()
}

fn commands() -> Vec<Case> {
    let command =
        |name, runs, command| scenario(name, REQUESTS, runs, [USERS, BUCKET].concat(), command);
    vec![
        command("command run --repeat 20", 20, "run --repeat 20"),
        command("command sweep of 100", 100, "sweep --vary burst=1..100"),
        command(
            "command tune, by one run",
            10,
            "tune --minimize burst=1..1000 --goal 'rejected_share<=60%'",
        ),
        case("command compare, by limit", 1000, |limit, _| {
            format!("compare --limit {limit}/m --quiet")
        }),
        case("command worst-case, by limit", 100_000, |limit, _| {
            format!("worst-case --layer 'all limit={limit}/m' --span 2s,1m --quiet")
        }),
        case("command export, by layers", 50, |layers, _| {
            let layer = |n| format!(" --layer 'nginx limit={n}/s key=ip'");
            format!("export nginx{}", (1..=layers).map(layer).collect::<String>())
        }),
        case("command check, by scenarios", 100, |count, _| {
            format!("check{}", " microblog".repeat(count as usize))
        }),
    ]
}
