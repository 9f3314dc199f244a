//! When requests arrive, from whom, and with which labels.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rlsim_base::table::Table;

use crate::common::{column, decisions, run, sheet, summary};

fn class(duration: &str, keys: &str) -> String {
    format!("duration = '{duration}'\ntraffic.t = {{ {keys} }}\n")
}

fn texts(table: &Table, name: &str) -> Vec<String> {
    table
        .rows
        .iter()
        .map(|row| table.cell(row, name).text().unwrap_or_default().to_owned())
        .collect()
}

#[test]
fn exact_patterns_arrive_when_they_should() {
    for (keys, times) in [
        (
            "pattern = 'steady', rate = '3/s', stop = '1.5s'",
            &[0.0, 0.333_333_333, 0.666_666_666, 1.0, 1.333_333_333][..],
        ),
        ("pattern = 'steady', rate = '0.5/s', start = '5s'", &[5.0, 7.0, 9.0]),
        ("pattern = 'steady', rate = '0/s'", &[]),
        ("pattern = 'burst', size = 2, start = '1s'", &[1.0, 1.0]),
        ("pattern = 'burst', size = 2, every = '5s', spread = '1s'", &[0.0, 0.5, 5.0, 5.5]),
        (
            "pattern = 'boundary', size = 2, window = '3s', spread = '1s'",
            &[2.0, 2.5, 3.0, 3.5, 8.0, 8.5, 9.0, 9.5],
        ),
        (
            "pattern = 'boundary', size = 2, window = '4s', spread = '1s', start = '4s'",
            &[7.0, 7.5, 8.0, 8.5],
        ),
        (
            "pattern = 'boundary', size = 2, window = '6s', spread = '1s', start = '5.5s'",
            &[5.5, 6.0, 6.5],
        ),
    ] {
        assert_eq!(column(&decisions(&class("10s", keys)), "time"), times, "{keys}");
    }
}

#[test]
fn random_patterns_make_as_many_requests_as_their_rates_say() {
    for (keys, expected) in [
        ("pattern = 'poisson', rate = '500/s'", 50_000.0),
        ("pattern = 'on-off', rate = '2000/s', on = '1s', off = '3s'", 50_000.0),
        ("pattern = 'curve', points = [['0s', '0/s'], ['100s', '1000/s']]", 50_000.0),
        ("pattern = 'curve', points = [['0s', '1000/s'], ['10s', '0/s']], repeat = true", 50_000.0),
        (
            "pattern = 'curve', points = [['40s', '0/s'], ['40s', '1000/s'], ['90s', '1000/s'], ['90s', '0/s']]",
            50_000.0,
        ),
        (
            "pattern = 'curve', points = [['0s', '2000/s'], ['10s', '0/s']], repeat = '20s'",
            50_000.0,
        ),
        (
            "pattern = 'sessions', rate = '250/s', pages = { uniform = [1, 3] }, size = 2, think = '10ms'",
            100_000.0,
        ),
        ("pattern = 'poisson', rate = '0/s'", 0.0),
        ("pattern = 'curve', points = [['0s', '0/s']]", 0.0),
    ] {
        let requests = summary(&run(&class("100s", keys)), "requests")[0];
        assert!((requests - expected).abs() <= expected * 0.025, "{keys}: {requests}");
    }
}

#[test]
fn on_off_traffic_is_silent_while_off() {
    let keys = "pattern = 'on-off', rate = '100/s', on = '1s', off = '2s', start = '1s'";
    let runs = run(&format!("step = '1s'\n{}", class("8s", keys)));
    let active: Vec<_> =
        column(&sheet(&runs, "timeline"), "requests").iter().map(|&it| it > 0.0).collect();
    assert_eq!(active, [false, true, false, false, true, false, false, true]);
}

#[test]
fn a_session_is_one_client_loading_pages_a_pause_apart() {
    let keys =
        "pattern = 'sessions', rate = '1/h', pages = 2, size = 2, think = '5s', clients = 1000000";
    let table = decisions(&class("1d", keys));
    let (times, clients) = (column(&table, "time"), texts(&table, "client"));
    let offsets: Vec<_> =
        times[..4].iter().map(|time| ((time - times[0]) * 1000.0).round()).collect();
    assert_eq!(offsets, [0.0, 25.0, 5000.0, 5025.0]);
    assert!(clients[..4].iter().all(|client| *client == clients[0]) && clients[4] != clients[0]);
}

#[test]
fn classes_merge_by_time_and_then_in_the_order_written() {
    let table = decisions(
        "duration = '2s'
         traffic.z = { pattern = 'steady', rate = '2/s', clients = 3 }
         traffic.a = { pattern = 'burst', size = 2, every = '1s' }",
    );
    assert_eq!(texts(&table, "client"), ["z-1", "a-1", "a-1", "z-2", "z-3", "a-1", "a-1", "z-1"]);
}

#[test]
fn another_class_layer_or_label_moves_no_arrival() {
    let users = class(
        "5s",
        "pattern = 'poisson', rate = '50/s', clients = 9, skew = 1, cost = { uniform = [1, 5] }, request.k = 'k{1..3}'",
    );
    let arrivals = |toml: &str| {
        let mut table = decisions(toml);
        let traffic = table.position("traffic").unwrap();
        table.rows.retain(|row| row[traffic].text() == Some("t"));
        (column(&table, "time"), texts(&table, "client"), column(&table, "cost"))
    };
    let more = "traffic.a = { pattern = 'poisson', rate = '9/s' }\nlayer.l = { type = 'gcra', limit = '1/s', key = 'k' }\n";
    assert_eq!(arrivals(&users), arrivals(&format!("{more}{users}")));
    assert_ne!(arrivals(&users), arrivals(&format!("seed = 2\n{users}")));
}

fn attempts_by_value(keys: &str) -> BTreeMap<String, f64> {
    let class = class("1000s", &format!("pattern = 'steady', rate = '10/s', clients = 10, {keys}"));
    let table = sheet(&run(&format!("by = 'k'\nstep = '1000s'\n{class}")), "breakdown");
    texts(&table, "value").into_iter().zip(column(&table, "attempts")).collect()
}

#[test]
fn clients_are_dealt_their_labels_exactly() {
    for (keys, expected) in [
        ("client.k = 'isp-{1..3}'", &[("isp-1", 4000.0), ("isp-2", 3000.0), ("isp-3", 3000.0)][..]),
        (
            "client.k = { vip = 1, member = 7, '' = 2 }",
            &[("", 2000.0), ("member", 7000.0), ("vip", 1000.0)],
        ),
    ] {
        assert!(
            attempts_by_value(keys)
                .iter()
                .map(|(value, count)| (&**value, *count))
                .eq(expected.iter().copied()),
            "{keys}"
        );
    }
}

#[test]
fn requests_draw_their_labels_by_weight() {
    let counts = attempts_by_value("request.k = { read = 8, 'write-{1..2}' = 2 }");
    for (value, expected) in [("read", 8000.0), ("write-1", 1000.0), ("write-2", 1000.0)] {
        assert!((counts[value] - expected).abs() < 150.0, "{counts:?}");
    }
}

#[test]
fn equal_text_is_one_key_in_every_class() {
    let runs = run("traffic.a = { pattern = 'burst', size = 5000, clients = 5000 }
                    traffic.b = { pattern = 'burst', size = 3, request.ip = 'a-77' }
                    layer.l = { type = 'fixed-window', limit = '2/s', key = 'ip' }");
    assert_eq!(column(&sheet(&runs, "layers"), "keys"), [5000.0]);
    assert_eq!(texts(&sheet(&runs, "top"), "key"), ["a-77"]);
    assert_eq!(summary(&runs, "rejected"), [2.0]);
}

#[test]
fn a_few_requests_from_very_many_clients_keep_their_names() {
    let runs = run("traffic.a = { pattern = 'burst', size = 2, clients = 99000000 }
                    traffic.b = { pattern = 'burst', size = 3, bot = true }
                    layer.l = { type = 'gcra', limit = '1/s' }");
    assert_eq!(texts(&sheet(&runs, "top"), "key"), ["b-1"]);
    assert_eq!(column(&sheet(&runs, "traffic"), "people"), [2.0, 0.0]);
}

#[test]
fn boundary_traffic_finds_the_edge_on_the_clock_of_a_dated_log() {
    let sandbox = crate::common::Sandbox::new();
    for (stamp, times) in
        [("14:00:50", &["8", "9", "10", "11"][..]), ("14:00:59", &["0", "1", "2"])]
    {
        sandbox.write("t.csv", format!("time\n2024-03-15 {stamp}.5\n"));
        sandbox.write(
            "s.toml",
            "duration = '1m'
             traffic.site = { pattern = 'log', file = 't.csv' }
             traffic.edge = { pattern = 'boundary', window = '1m', size = 2, spread = '2s' }
             layer.l = { type = 'fixed-window', limit = '2/m' }",
        );
        sandbox.succeeds("run s.toml --decisions");
        let mut rows = sandbox.csv("output/s/decisions.csv");
        rows.retain(|row| row["traffic"] == "edge" && row["decision"] == "allow");
        assert_eq!(Vec::from_iter(rows.iter().map(|row| &row["time"])), times, "{stamp}");
    }
}

#[test]
fn two_pools_of_a_client_are_independent() {
    for seed in 0..10 {
        let runs = run(&format!(
            "seed = {seed}
            layer.l = {{ type = 'gcra', limit = '1/s', key = ['a', 'b'] }}
            [traffic.t]
            pattern = 'burst'
            size = 1000
            clients = 1000
            client = {{ a = 'a-{{1..10}}', b = 'b-{{1..10}}' }}"
        ));
        assert!(runs[0].layers[0].keys >= 98, "{seed}");
    }
}

#[test]
fn a_pool_does_not_follow_the_rank_of_clients() {
    let busiest = |seed| {
        let keys = "pattern = 'burst', size = 200, clients = 100, skew = 3, client.k = 'k{1..5}'";
        let layer = "layer.l = { type = 'gcra', limit = '1/s', key = 'k' }";
        let runs = run(&format!("seed = {seed}\n{}{layer}", class("1s", keys)));
        runs[0].layers[0].top[0].key.clone()
    };
    assert_eq!(BTreeSet::from_iter((0..40).map(busiest)).len(), 5);
}

#[test]
fn bursts_take_clients_in_turn_but_not_always_the_same_one_first() {
    for (size, clients) in [(6, 6), (6, 3), (4, 6), (300, 7)] {
        let keys = format!("pattern = 'burst', size = {size}, every = '1s', clients = {clients}");
        let names = texts(&decisions(&class("90s", &keys)), "client");
        let in_turn = Vec::from_iter((0..90 * size).map(|it| format!("t-{}", it % clients + 1)));
        for (burst, expected) in names.chunks(size).zip(in_turn.chunks(size)) {
            assert!(burst.iter().sorted().eq(expected.iter().sorted()), "{keys}");
        }
        assert_eq!(names.iter().step_by(size).unique().count(), clients, "{keys}");
    }
}
