//! The controllers that watch the backend: `load`, `aimd` and `gradient`.

use rlsim_model::metrics::{CountKind, Results};

use super::{adjustable, assert_near, limits, mean, only, per_second};
use crate::common::try_run;

/// Twenty seconds of steady traffic.
fn steady(rate: u32, rest: &str, layer: &str) -> Results {
    only(&format!(
        "duration = '20s'
        step = '1s'
        traffic.users = {{ pattern = 'steady', rate = '{rate}/s' }}
        {rest}
        [layer.api]
        {layer}"
    ))
}

const BUCKET: &str = "type = 'token-bucket'\nlimit = '100/s'";

#[test]
fn load_sets_the_limit_of_every_algorithm() {
    for algorithm in adjustable() {
        for (busy, limit) in [(0.29, 120.0), (0.3, 90.0), (0.8, 40.0), (0.81, 20.0)] {
            let results = steady(
                500,
                &format!("backend.workers = 100\nfault.neighbour.busy = {busy}"),
                &format!(
                    "{}\nadapt = {{ by = 'load', min = '20/s', max = '7200/m' }}",
                    per_second(algorithm, 50)
                ),
            );
            let case = format!("{} at {busy}", algorithm.name);
            assert_eq!(limits(&results)[0], 50.0);
            assert_near(limits(&results)[1], limit, 1e-9, &case);
            assert_near(mean(&results, CountKind::Admitted, 5..20), limit, 0.01, &case);
        }
    }
}

#[test]
fn load_stays_between_half_and_twice_the_limit_by_default() {
    let rest = "backend.workers = 10\nfault.neighbour = { start = '5s', busy = 0.9 }";
    let limits = limits(&steady(10, rest, &format!("{BUCKET}\nadapt.by = 'load'")));
    assert_eq!([limits[4], limits[10]], [200.0, 50.0]);
}

#[test]
fn a_burst_that_was_given_stays_as_it_is() {
    for (burst, passed) in [("", 200), ("burst = 30", 30)] {
        let results = only(&format!(
            "traffic.flood = {{ pattern = 'burst', size = 500, start = '5s' }}
            backend.workers = 1
            [layer.api]
            {BUCKET}
            {burst}
            adapt.by = 'load'"
        ));
        assert_eq!(results.counts[CountKind::Admitted], passed);
    }
}

#[test]
fn aimd_adds_after_a_good_interval_and_multiplies_after_a_bad_one() {
    let adapt = "adapt = { by = 'aimd', increase = '10/s', decrease = 0.5, target = '5ms' }";
    for algorithm in adjustable() {
        for trouble in ["down = true", "error_rate = 0.5", "slow = 10"] {
            let rest = format!(
                "backend.service = '1ms'
                fault.trouble = {{ start = '2s', stop = '3900ms', {trouble} }}"
            );
            let layer = format!("{}\n{adapt}", per_second(algorithm, 100));
            let limits = limits(&steady(500, &rest, &layer));
            assert_eq!(limits[..4], [100., 110., 120., 60.], "{} {trouble}", algorithm.name);
            assert_eq!(limits[8] - limits[7], 10.0);
        }
    }
}

#[test]
fn aimd_can_bear_a_share_of_failures() {
    let last = |keys: &str| {
        let layer = format!("{BUCKET}\nadapt = {{ by = 'aimd'{keys} }}");
        limits(&steady(500, "backend.error_rate = 0.05", &layer))[19]
    };
    assert!(last("") < 50.0);
    assert_eq!(last(", failure_rate = 0.2"), 195.0);
}

#[test]
fn aimd_takes_no_rejection_by_a_later_layer_for_a_failure() {
    let layer = format!("{BUCKET}\nadapt.by = 'aimd'\n[layer.later]\ntype = 'gcra'\nlimit = '1/s'");
    assert_eq!(limits(&steady(500, "", &layer))[19], 195.0);
}

#[test]
fn hold_when_idle_stops_a_limit_at_twice_what_is_wanted() {
    // 60 a second for 101 ms each are up to 7 in flight.
    for (layer, free, held) in [
        (&*format!("{BUCKET}\nadapt.by = 'aimd'"), 195.0, 125.0),
        ("type = 'concurrency'\nlimit = 8\nadapt.by = 'aimd'", 27.0, 15.0),
        ("type = 'concurrency'\nlimit = 8\nadapt.by = 'gradient'", 23.0, 14.0),
    ] {
        let last = |keys| {
            limits(&steady(60, "backend.service = '101ms'", &format!("{layer}\n{keys}")))[19]
        };
        assert_eq!(["", "adapt.hold_when_idle = true"].map(last), [free, held], "{layer}");
    }
}

#[test]
fn gradient_adds_four_until_latency_is_half_as_high_again() {
    let layer = "type = 'concurrency'\nlimit = 20\nadapt = { by = 'gradient', smoothing = 1 }";
    for (slow, next) in [(1.4, 72.0), (2.0, 55.0), (10.0, 38.0)] {
        let rest = format!(
            "backend.service = '100ms'
            fault.slow = {{ start = '11900ms', slow = {slow} }}"
        );
        let limits = limits(&steady(2000, &rest, layer));
        assert_eq!([limits[1], limits[12]], [24.0, 68.0]);
        assert_near(limits[13], next, 0.03, &format!("{slow} times as slow"));
    }
}

#[test]
fn controllers_that_hold_when_idle_keep_an_overloaded_backend_busy_and_its_queue_short() {
    for layer in [
        "type = 'concurrency'\nlimit = 20\nadapt.by = 'gradient'",
        "type = 'concurrency'\nlimit = 20\nadapt.by = 'aimd'\nadapt.target = '100ms'",
        "type = 'gcra'\nlimit = '200/s'\nburst = 10\nadapt.by = 'aimd'\nadapt.target = '100ms'",
    ] {
        let results = only(&format!(
            "duration = '4m'
            step = '1s'
            traffic.calm = {{ pattern = 'poisson', rate = '50/s', timeout = '1s' }}
            traffic.rush = {{ pattern = 'poisson', rate = '600/s', start = '3m', timeout = '1s' }}
            backend = {{ workers = 10, service = {{ exponential = '50ms' }} }}
            [layer.api]
            key = 'global'
            adapt.hold_when_idle = true
            {layer}"
        ));
        assert!(mean(&results, CountKind::Succeeded, 180..240) > 175.0, "{layer}");
        assert_eq!(results.counts[CountKind::TimedOut], 0, "{layer}");
    }
}

#[test]
fn controllers_that_cannot_work_are_refused() {
    for (layer, message) in [
        ("type = 'gcra', limit = '9/s', adapt.by = 'gradient'", "for `concurrency`"),
        ("type = 'concurrency', limit = 9, adapt.by = 'forecast'", "for rate limits"),
        ("type = 'gcra', limit = '9/s', adapt.by = 'load'", "`workers`"),
        ("type = 'gcra', limit = '9/s', adapt = { by = 'aimd', max = 20 }", "expected a rate"),
        ("type = 'concurrency', limit = 9, adapt = { by = 'aimd', min = 5, max = 4 }", "above"),
        ("type = 'nginx', limit = '9/s', adapt.by = 'aimd'", "adapt"),
    ] {
        let toml =
            format!("traffic.a = {{ pattern = 'burst', size = 1 }}\nlayer.b = {{ {layer} }}");
        let error = try_run(&toml).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}
