//! The product `haproxy` against a real HAProxy.
//!
//! HAProxy stamps each answer with its own clock, and the simulation replays those stamps. A busy
//! machine therefore changes the traffic, but not the agreement.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::os::fd::OwnedFd;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use super::replayed;
use crate::common::Sandbox;

/// It listens on the socket that it gets as its standard input.
const CONFIGURATION: &str = "
global
    nbthread 1
    maxconn 32
frontend site
    mode http
    timeout client 1m
    bind fd@0
    stick-table type string size 1k expire 30s store http_req_rate(1s)
    http-request set-var(txn.stamp) date(0,ms)
    http-request track-sc0 req.hdr(user)
    http-request deny if { sc_http_req_rate(0) gt 6 }
    http-request return status 200
    http-after-response set-header stamp %[var(txn.stamp)]
";

/// It is stopped when this is dropped, also by a panic.
struct Haproxy(Child, SocketAddr);

impl Haproxy {
    fn start(sandbox: &Sandbox) -> Self {
        sandbox.write("haproxy.cfg", CONFIGURATION);
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let process = Command::new("haproxy")
            .env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap_or_default()))
            .args(["-db", "-f"])
            .arg(sandbox.path("haproxy.cfg"))
            .stdin(OwnedFd::from(listener))
            .spawn();
        Self(process.expect("haproxy starts"), address)
    }

    /// The status of the answer, and its Unix time in milliseconds.
    fn ask(&self, user: &str) -> (String, u64) {
        let (mut stream, mut answer) = (TcpStream::connect(self.1).unwrap(), String::new());
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        stream.write_all(format!("GET / HTTP/1.0\r\nuser: {user}\r\n\r\n").as_bytes()).unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(!answer.to_lowercase().contains("retry-after"), "{answer}");
        let stamp = answer.lines().find_map(|line| line.strip_prefix("stamp: ")).expect(&answer);
        (answer[9..12].to_owned(), stamp.parse().unwrap())
    }
}

impl Drop for Haproxy {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// When each user sends, in milliseconds.
fn schedule() -> Vec<(u64, &'static str)> {
    let every =
        |user, start: u64, gap: u64, count| (0..count).map(move |n| (start + n * gap, user));
    let mut schedule = Vec::from_iter(
        every("hammering", 0, 47, 85)
            .chain(every("just-over", 130, 139, 28))
            .chain(every("under", 260, 310, 12))
            .chain(every("bursts", 410, 9, 9))
            .chain(every("bursts", 1_730, 11, 8))
            .chain(every("bursts", 3_790, 7, 9))
            .chain(every("relenting", 550, 23, 20))
            .chain(every("relenting", 1_650, 190, 12)),
    );
    schedule.sort_unstable();
    schedule
}

#[test]
#[ignore = "needs haproxy"]
fn a_slow_mixed_burst_is_decided_as_haproxy_decides_it() {
    let sandbox = Sandbox::new();
    let server = Haproxy::start(&sandbox);
    let (_, origin) = server.ask("first");
    let (start, mut trace, mut real) = (Instant::now(), "time,client\n".to_owned(), Vec::new());
    for (at, user) in schedule() {
        std::thread::sleep(Duration::from_millis(at).saturating_sub(start.elapsed()));
        let (status, stamp) = server.ask(user);
        trace += &format!("{:.3},{user}\n", (stamp - origin) as f64 / 1e3);
        real.push(status);
    }
    for status in ["200", "403"] {
        assert!(real.iter().filter(|it| *it == status).count() >= 20, "{real:?}");
    }
    let ours = replayed(&trace, "--layer 'haproxy http_req_rate=1s gt=6 expire=30s'");
    assert_eq!(ours.len(), real.len());
    let differing = ours.iter().zip(&real).filter(|(ours, real)| ours["status"] != **real).count();
    // A stamp and the counter's clock round to milliseconds separately, which can tip a close call.
    assert!(differing <= 3, "{differing} decisions differ:\n{trace}{real:?}");
}
