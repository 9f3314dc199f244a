//! The exported scripts in a real Redis, against the simulator.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Command;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_model::limiter::{KeyedLimiter, Verdict};

use super::server::Server;
use super::{AWKWARD, layers, limiter};
use crate::common::Sandbox;

const REQUESTS: usize = 10_000;
/// A Unix time in microseconds with all sixteen digits in use.
const START: u64 = 1_798_765_432_123_457;

struct Redis {
    connection: BufReader<UnixStream>,
    _server: Server,
    sandbox: Sandbox,
}

impl Redis {
    fn start() -> Self {
        let sandbox = Sandbox::new();
        let socket = sandbox.path("redis.sock");
        let mut command = Command::new("redis-server");
        command.current_dir(sandbox.path("")).args(["--port", "0", "--save", "", "--unixsocket"]);
        let server = Server::start(command.arg(&socket), &socket);
        Self { connection: BufReader::new(server.connect()), _server: server, sandbox }
    }

    /// The reply's values as text. None of them has a line break.
    fn call(&mut self, words: &[&str]) -> Vec<String> {
        let bulk: String = words.iter().map(|it| format!("${}\r\n{it}\r\n", it.len())).collect();
        let request = format!("*{}\r\n{bulk}", words.len());
        self.connection.get_mut().write_all(request.as_bytes()).unwrap();
        self.reply()
    }

    fn reply(&mut self) -> Vec<String> {
        let mut lines = (&mut self.connection).lines().map(Result::unwrap);
        let line = lines.next().unwrap();
        match line.split_at(1) {
            ("*", count) => (0..count.parse().unwrap()).flat_map(|_: u32| self.reply()).collect(),
            ("$", _) => vec![lines.next().unwrap()],
            (_, value) => vec![value.to_owned()],
        }
    }

    /// Forgets all keys, and loads what `export` prints for `arguments`.
    fn load(&mut self, arguments: &str) -> String {
        let script = self.sandbox.succeeds(&format!("export redis-lua {arguments}"));
        self.call(&["FLUSHALL"]);
        self.call(&["SCRIPT", "LOAD", &script]).remove(0)
    }

    fn decide(&mut self, script: &str, keys: &[&str], arguments: &[u64]) -> Vec<i64> {
        let (count, arguments) = (keys.len().to_string(), arguments.iter().map(u64::to_string));
        let arguments = Vec::from_iter(arguments);
        let mut words = [&["EVALSHA", script, &count], keys].concat();
        words.extend(arguments.iter().map(String::as_str));
        let reply = self.call(&words);
        reply.iter().map(|it| it.parse().unwrap_or_else(|_| panic!("{it}"))).collect()
    }

    fn number(&mut self, words: &[&str]) -> i64 {
        self.call(words)[0].parse().unwrap()
    }
}

fn micros(time: Nanos) -> i64 {
    time.0.div_ceil(1000) as i64
}

/// What the script should reply.
fn simulated(limiter: &mut dyn KeyedLimiter, key: u32, now: Nanos, cost: Cost) -> [i64; 5] {
    let (allowed, retry, delay) = match limiter.decide(key, now, cost) {
        Verdict::Allow(delay) => (1, 0, micros(delay)),
        Verdict::Reject => {
            (0, limiter.retry_after(key, now, cost).map_or(-1, |it| micros(it.exact)), 0)
        }
    };
    let quota = limiter.quota(key, now);
    [allowed, quota.remaining as i64, retry, micros(quota.reset), delay]
}

/// Random requests of three keys. Many come at the very microsecond at which the last was told to
/// retry, or one before it, since that is where arithmetic goes wrong.
fn agrees_with_the_simulator(specs: &[&str]) {
    let mut redis = Redis::start();
    for (seed, spec) in specs.iter().enumerate() {
        let script = redis.load(&layers(spec));
        let mut model = limiter(spec, Nanos(START * 1000));
        let rate: Rate =
            spec.split(' ').find_map(|it| it.strip_prefix("limit=")).unwrap().parse().unwrap();
        let (period, most) = (micros(rate.period()) as u64, model.quota(0, Nanos::ZERO).limit);
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed as u64);
        let (mut now, mut key, mut cost, mut last, mut allowed) = (0, 0, 1, [0; 5], 0);
        for index in 0..REQUESTS {
            match random.random_range(0..100) {
                0..8 if last[2] > 0 => now += last[2] as u64 - random.random_range(0..2),
                8..10 => now += (last[3] as u64).saturating_sub(random.random_range(0..2)),
                10 => now += period - (START + now) % period,
                11 => now += random.random_range(0..3 * period),
                kind => {
                    now += if kind < 60 { 0 } else { random.random_range(0..=period / 20) };
                    key = random.random_range(0..3);
                    cost = match random.random_range(0..20) {
                        0 => 0,
                        1 => random.random_range(most / 2..most + 2),
                        2..10 => random.random_range(1..most / 3 + 2),
                        _ => 1,
                    };
                }
            }
            let name = key.to_string();
            last = simulated(&mut *model, key, Nanos(now * 1000), Cost(cost as u32));
            let real = redis.decide(&script, &[&name], &[cost, START + now]);
            assert_eq!(real, last, "{spec}: request {index}, of cost {cost} at {now} us");
            allowed += last[0] as usize;
            if index % 50 == 0 {
                let life = redis.number(&["PTTL", &name]);
                assert!(life != -1, "{spec}: a key without an expiry");
            }
        }
        assert!(
            (REQUESTS / 20..REQUESTS * 49 / 50).contains(&allowed),
            "{spec}: {allowed} allowed"
        );
    }
}

#[test]
#[ignore = "needs redis-server"]
fn fixed_window() {
    agrees_with_the_simulator(&[
        "fixed-window limit=10/m",
        "fixed-window limit=7/1.5s edge=closed",
        "fixed-window limit=10/s anchor=first",
        "fixed-window limit=1000000000/d anchor=first edge=closed count_rejected=true",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn sliding_log() {
    agrees_with_the_simulator(&[
        "sliding-log limit=10/m",
        "sliding-log limit=1000000000/d edge=closed",
        "sliding-log limit=17/30s count_rejected=true",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn sliding_counter() {
    agrees_with_the_simulator(&[
        "sliding-counter limit=10/m",
        "sliding-counter limit=7/13ms",
        "sliding-counter limit=52000/d",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn token_bucket() {
    agrees_with_the_simulator(&[
        "token-bucket limit=3/s burst=5",
        "token-bucket limit=50021/d",
        "token-bucket limit=7.654321/s max_wait=300ms",
        "token-bucket limit=1234567/ms burst=900000",
        "token-bucket limit=7/m refill=whole",
        "token-bucket limit=7/m refill=whole max_wait=20s",
        "token-bucket limit=7/m burst=1 refill=whole max_wait=2s",
        "token-bucket limit=10/s refill=tick",
        "token-bucket limit=2.5/s burst=6 refill=tick max_wait=1.4s",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn gcra() {
    agrees_with_the_simulator(&[
        "gcra limit=3/s burst=5",
        "gcra limit=50021/d",
        "gcra limit=7.654321/s burst=1 max_wait=300ms",
        "gcra limit=1234567/ms max_wait=7us",
        "leaky-bucket limit=17/30s queue=4 mode=meter",
    ]);
}

#[test]
#[ignore = "needs redis-server"]
fn a_chain_decides_as_a_replay_does() {
    let mut redis = Redis::start();
    let chain = layers(
        "sliding-log limit=20/m + fixed-window limit=7/10s key=user \
         + token-bucket limit=2/s burst=3 max_wait=1s key=global",
    );
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let (script, mut now) = (redis.load(&chain), 0);
    let (mut trace, mut real) = ("time,client,user\n".to_owned(), Vec::new());
    for _ in 0..REQUESTS {
        now += random.random_range(0..500_000);
        let client = ["a", "b", "c", "d", "e", "f", "g"][random.random_range(0..7)];
        let user = ["", "ann", "bob"][random.random_range(0..3)];
        trace += &format!("{},{client},{user}\n", Nanos(now * 1000).exact_seconds());
        real.push(redis.decide(&script, &[client, user, "all"], &[1, now]));
    }
    redis.sandbox.write("trace.csv", trace);
    redis.sandbox.succeeds(&format!("replay trace.csv {chain} --decisions --out out"));
    let decisions = redis.sandbox.csv("out/decisions.csv");
    assert_eq!(decisions.len(), REQUESTS);
    for (row, reply) in decisions.iter().zip(real) {
        let time = |name| micros(format!("0{}s", row[name]).parse().unwrap());
        let simulated = [i64::from(row["decision"] == "allow"), time("retry_after"), time("delay")];
        assert_eq!([reply[0], reply[2], reply[4]], simulated, "{row:?}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn on_its_own_clock_a_key_lives_as_long_as_it_counts() {
    let mut redis = Redis::start();
    for kind in
        ["fixed-window anchor=first", "sliding-log", "sliding-counter", "token-bucket", "gcra"]
    {
        let script = redis.load(&layers(&format!("{kind} limit=3/1000d")));
        let replies = [(); 5].map(|()| redis.decide(&script, &["k"], &[]));
        assert_eq!(
            replies.each_ref().map(|it| [it[0], it[1]]),
            [[1, 2], [1, 1], [1, 0], [0, 0], [0, 0]]
        );
        let (life, reset) = (redis.number(&["PTTL", "k"]) * 1000, replies[4][3]);
        let minute = micros(Nanos::MINUTE);
        assert!((reset - minute..micros(Nanos::DAY * 2001)).contains(&life), "{kind}: {life}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_flood_of_counted_rejections_keeps_the_log_short() {
    let mut redis = Redis::start();
    let script = redis.load(&layers("sliding-log limit=5/h count_rejected=true"));
    for index in 0..200 {
        redis.decide(&script, &["k"], &[1, START + index]);
    }
    assert_eq!(redis.number(&["ZCARD", "k"]), 6);
}

#[test]
#[ignore = "needs redis-server"]
fn a_clock_that_goes_back_grants_nothing() {
    let mut redis = Redis::start();
    for kind in ["fixed-window", "sliding-log", "sliding-counter", "token-bucket", "gcra"] {
        let script = redis.load(&layers(&format!("{kind} limit=2/s")));
        assert_eq!(redis.decide(&script, &["k"], &[2, START])[0], 1, "{kind}");
        assert_eq!(redis.decide(&script, &["k"], &[1, START - 5_000_000])[..2], [0, 0], "{kind}");
    }
}

#[test]
#[ignore = "needs redis-server"]
fn a_dry_run_allows_and_tells() {
    let mut redis = Redis::start();
    let script = redis.load(&layers("gcra limit=1/s max_wait=1s shadow=true"));
    let replies = [(); 3].map(|()| redis.decide(&script, &["k"], &[1, START]));
    assert_eq!(replies.map(|it| [it[0], it[2], it[4]]), [[1, 0, 0], [1, 0, 0], [1, 1_000_000, 0]]);
}

#[test]
#[ignore = "needs redis-server"]
fn bad_arguments_change_nothing_and_names_stay_text() {
    let mut redis = Redis::start();
    redis.sandbox.write("awkward.toml", AWKWARD);
    let script = redis.load("awkward.toml");
    for (words, fault) in [
        (&["1", "k", "-1"][..], "the cost"),
        (&["1", "k", "1.5"], "the cost"),
        (&["1", "k", "nan"], "the cost"),
        (&["1", "k", "1", "soon"], "the time"),
        (&["0"], "expected 1 key"),
    ] {
        let reply = redis.call(&[&["EVALSHA", &script], words].concat());
        assert!(reply[0].contains(fault), "{reply:?}");
    }
    assert_eq!(redis.number(&["DBSIZE"]), 0);
    assert_eq!(redis.decide(&script, &["k"], &[1, START]), [1, 0, 0, 1_000_000, 0]);
}
