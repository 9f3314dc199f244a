//! Workers, queues, balancing and faults.

use super::story::*;
use crate::common;

const ONE_WORKER: &str = "[backend]\nworkers = 1\nservice = '100ms'\n";

/// A class for each of `priorities`, whose one request comes a millisecond after the one before.
fn one_by_one(priorities: &[u32]) -> String {
    let class = |(at, priority)| {
        burst(&format!("c{at}"), &format!("{at}ms"), 1, &format!("priority = {priority}"))
    };
    priorities.iter().enumerate().map(class).collect()
}

#[test]
fn the_order_decides_who_is_served_next_and_who_is_dropped() {
    // Each request's latency, and `-` for one that failed.
    for (keys, expected) in [
        ("", "100 199 298 397 496"),
        ("order = 'lifo'", "100 499 398 297 196"),
        ("order = 'priority'", "100 399 498 197 296"),
        ("queue = 0", "100 - - - -"),
        ("queue = 2", "100 199 298 - -"),
        ("queue = 2\norder = 'lifo'", "100 299 198 - -"),
        ("queue = 3\norder = 'priority'", "100 399 - 197 296"),
        ("queue = 1\norder = 'priority'", "100 - - 197 -"),
    ] {
        let toml = one_by_one(&[0, 0, 0, 7, 7]) + ONE_WORKER + keys;
        assert_eq!(table(&toml, "traffic", "max_ms").join(" "), expected, "{keys}");
    }
}

#[test]
fn a_thousand_wait_by_default_and_the_rest_fail_at_once() {
    let toml = burst("a", "0s", 1003, "") + "[backend]\nworkers = 1\nservice = '1ms'";
    assert_eq!(
        summary(&toml, "admitted succeeded stopped_at_backend max_queue"),
        "1003 1001 2 1000"
    );
    assert_eq!(millis_of(&toml, "failed"), [0, 0]);
}

#[test]
fn a_worker_that_finishes_is_free_for_an_arrival_at_that_instant() {
    let toml = steady("1s", "10/s", "") + ONE_WORKER + "queue = 0";
    assert_eq!(summary(&toml, "succeeded load"), "10 1");
}

#[test]
fn work_for_a_client_that_gave_up_keeps_its_worker() {
    let toml =
        burst("hasty", "0s", 4, "timeout = '150ms'") + &burst("b", "200ms", 1, "") + ONE_WORKER;
    assert_eq!(
        table(&toml, "traffic", "succeeded timed_out wasted max_ms"),
        ["1 3 3 100", "1 0 0 300"]
    );
    assert_eq!(summary(&toml, "wasted_share"), "0.6");
}

#[test]
fn a_class_has_its_own_service_time() {
    let toml = burst("slow", "0s", 1, "service = '1s'") + &burst("b", "0s", 1, "") + ONE_WORKER;
    assert_eq!(millis_of(&toml, "succeeded"), [1000, 1100]);
}

#[test]
fn each_balance_chooses_its_replica() {
    // A long request takes one replica; then one client sends five short ones, one by one. Each
    // round of two gives the busy replica one turn, in either order.
    let traffic = "duration = '1.2s'\n".to_owned()
        + &burst("long", "0s", 1, "service = '10s'")
        + &burst("short", "100ms", 1, "every = '250ms'")
        + ONE_WORKER
        + "replicas = 2\nqueue = 0\n";
    for (balance, expected) in
        [("round-robin", "200 200 200 200 503 503"), ("least-busy", "200 200 200 200 200 200")]
    {
        let toml = format!("{traffic}balance = '{balance}'");
        let mut statuses = attempts(&toml, "status");
        statuses.sort();
        assert_eq!(statuses.join(" "), expected, "{balance}");
    }
}

#[test]
fn a_sticky_client_meets_one_instance_and_a_random_one_meets_all() {
    for (tier, at) in [("gateway", "gateway"), ("backend", "server")] {
        let admitted = |balance: &str, clients: u32, limit: u32| {
            let toml = burst("a", "0s", 4000, &format!("clients = {clients}"))
                + &format!("[{tier}]\nreplicas = 4\nbalance = '{balance}'\n")
                + &format!("[layer.l]\ntype = 'fixed-window'\nkey = 'global'\nat = '{at}'\n")
                + &format!("limit = '{limit}/m'");
            common::summary(&common::run(&toml), "admitted")[0]
        };
        assert_eq!(admitted("sticky", 1, 10), 10.0);
        assert_eq!(admitted("sticky", 100, 10), 40.0);
        assert_eq!(admitted("random", 1, 10), 40.0);
        assert_eq!(admitted("round-robin", 1, 1000), 4000.0);
        assert!((3880.0..4000.0).contains(&admitted("random", 1, 1000)), "nearly even");
    }
}

#[test]
fn each_fault_holds_from_its_start_to_just_before_its_stop() {
    for (fault, succeeded, failed) in [
        ("down = true", &[10, 310][..], &[100, 200][..]),
        ("error_rate = 1", &[10, 310], &[110, 210]),
        ("slow = 5", &[10, 150, 250, 310], &[]),
        ("busy = 1", &[10, 310, 320, 330], &[]),
    ] {
        let toml = steady("400ms", "10/s", "")
            + "[backend]\nworkers = 1\nservice = '10ms'\n"
            + "[fault.f]\nstart = '100ms'\nstop = '300ms'\n"
            + fault;
        assert_eq!(millis_of(&toml, "succeeded"), succeeded, "{fault}");
        assert_eq!(millis_of(&toml, "failed"), failed, "{fault}");
    }
}

#[test]
fn a_backend_that_goes_down_fails_what_it_holds() {
    let toml = burst("a", "0s", 3, "")
        + ONE_WORKER
        + "[fault.f]\ndown = true\nstart = '10ms'\nstop = '20ms'";
    assert_eq!(attempts(&toml, "status"), ["500", "503", "503"]);
    assert_eq!(millis_of(&toml, "failed"), [10; 3]);
}

#[test]
fn other_work_takes_workers_as_they_finish_and_counts_as_load() {
    let rest = "[backend]\nworkers = 2\nservice = '100ms'\n[fault.f]\nbusy = 0.5\nstart = '50ms'";
    let toml = "duration = '1s'\n".to_owned() + &burst("a", "0s", 4, "") + rest;
    assert_eq!(millis_of(&toml, "succeeded"), [100, 100, 200, 300]);
    assert_eq!(summary(&toml, "load"), "0.65");
}

#[test]
fn errors_of_the_backend_and_of_a_fault_are_independent() {
    let toml =
        steady("20s", "1000/s", "") + "[backend]\nerror_rate = 0.2\n[fault.f]\nerror_rate = 0.5";
    assert_near(
        "the success rate",
        common::summary(&common::run(&toml), "success_rate")[0],
        0.4,
        0.03,
    );
}

#[test]
fn setups_meet_the_same_service_times() {
    let toml = steady("1s", "100/s", "")
        + "[backend]\nservice = { exponential = '50ms' }\n[layer.l]\ntype = 'gcra'\nlimit = '1000/s'\n\
           [setup.bare]\nlayers = []\n[setup.limited]";
    let latencies = table(&toml, "summary", "p50_ms p99_ms max_ms");
    assert_eq!(latencies[0], latencies[1]);
}

#[test]
fn time_to_recover_runs_from_the_end_of_the_fault() {
    // The stall leaves 400 waiting, and 20 a second clear. After 15 s the 100 that are left make a
    // wait of 1 s, so the first answer in time comes after 16 s.
    for (timeout, expected) in
        [("timeout = '1s'", "1 16"), ("", "1 0"), ("timeout = '1s'\nretry.attempts = 3", "0 -")]
    {
        let toml = "step = '1s'\n".to_owned()
            + &steady("1m", "80/s", timeout)
            + "[backend]\nworkers = 1\nservice = '10ms'\n"
            + "[fault.f]\nbusy = 1\nstart = '5s'\nstop = '10s'";
        assert_eq!(summary(&toml, "recovered time_to_recover"), expected, "{timeout}");
    }
}
