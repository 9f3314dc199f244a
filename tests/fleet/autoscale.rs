//! The autoscaler, and the limits that follow it.

use rlsim_model::metrics::{CountKind, Results};

use super::{adjustable, assert_near, limits, mean, only, per_second};

/// Each second in which the replicas change, with their new number.
fn changes(results: &Results) -> Vec<(usize, u32)> {
    let replicas = Vec::from_iter(results.timeline.iter().map(|moment| moment.gauges.replicas));
    let changed = (1..replicas.len()).filter(|&at| replicas[at] != replicas[at - 1]);
    changed.map(|at| (at, replicas[at])).collect()
}

/// Two replicas at a load of `rate` / 20, until the traffic stops at one minute.
fn scaled(rate: &str, options: &str) -> Results {
    only(&format!(
        "duration = '7m'
        step = '1s'
        traffic.users = {{ pattern = 'steady', rate = '{rate}', stop = '1m' }}
        [backend]
        workers = 1
        service = '100ms'
        autoscale = {{ min = 2, max = 5, target = 0.5{options} }}"
    ))
}

#[test]
fn replicas_come_after_their_startup_and_go_after_the_cooldown() {
    for (rate, options, expected) in [
        ("10.8/s", "", &[][..]),
        ("12/s", "", &[(45, 3), (360, 2)]),
        ("19/s", "", &[(45, 4), (360, 2)]),
        ("19/s", ", startup = 0, cooldown = 0", &[(15, 4), (75, 2)]),
        ("19/s", ", every = '10s', startup = '20s', cooldown = '1m'", &[(30, 4), (120, 2)]),
    ] {
        assert_eq!(changes(&scaled(rate, options)), expected, "{rate}{options}");
    }
}

#[test]
fn each_region_scales_by_its_own_load() {
    let results = only(
        "duration = '1m'
        step = '1s'
        traffic.busy = { pattern = 'steady', rate = '9/s', client.region = 'eu' }
        traffic.quiet = { pattern = 'steady', rate = '1/s', client.region = 'asia' }
        region = { eu = {}, asia = {} }
        backend = { workers = 1, service = '100ms', autoscale = { max = 5, target = 0.5 } }",
    );
    assert_eq!(changes(&results), [(45, 3)]);
}

/// A flood at `layer`, while other work makes 2 replicas become 4 at 6 s and 2 again at 15 s.
fn while_scaling(layer: &str) -> Results {
    only(&format!(
        "duration = '22s'
        step = '1s'
        traffic.flood = {{ pattern = 'steady', rate = '1000/s' }}
        fault.neighbour = {{ stop = '10s', busy = 0.99 }}
        [backend]
        workers = 100
        autoscale = {{ min = 2, max = 4, target = 0.5, every = '5s', startup = '1s', cooldown = 0 }}
        [layer.api]
        {layer}"
    ))
}

#[test]
fn a_limit_by_replicas_follows_them_and_a_split_one_keeps_its_total() {
    for algorithm in adjustable() {
        for (keys, totals) in [
            ("adapt.by = 'replicas'", [80.0, 160.0, 80.0]),
            ("at = 'server'", [80.0, 160.0, 80.0]),
            ("at = 'server'\nsplit = true", [40.0; 3]),
            ("at = 'server'\nsplit = true\nadapt.by = 'replicas'", [80.0, 160.0, 80.0]),
        ] {
            let results = while_scaling(&format!("{}\n{keys}", per_second(algorithm, 40)));
            assert_eq!(changes(&results), [(6, 4), (15, 2)]);
            for (seconds, total) in [2..6, 9..15, 18..22].into_iter().zip(totals) {
                let case = format!("{} {keys} {seconds:?}", algorithm.name);
                assert_near(mean(&results, CountKind::Admitted, seconds), total, 0.03, &case);
            }
        }
    }
}

#[test]
fn a_limit_by_replicas_holds_from_the_start_and_within_its_bounds() {
    let layer = "type = 'concurrency'\nlimit = 10\nadapt = { by = 'replicas', max = 35 }";
    let limits = limits(&while_scaling(layer));
    assert_eq!([0, 5, 6, 14, 15].map(|second| limits[second]), [20.0, 20.0, 35.0, 35.0, 20.0]);
}
