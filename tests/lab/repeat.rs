use rlsim::lab::repeat::{self, Repeat};
use rlsim::lab::runner::Runner;
use rlsim_engine::Hooks;
use rlsim_model::metrics::estimate::Repeats;
use rlsim_model::metrics::{CountKind, Metric};

use crate::common;

/// 100 requests on average, of which the second setup's limit takes at most 50.
const POISSON: &str = r#"
    duration = "1s"
    step = "500ms"
    traffic.users = { pattern = "poisson", rate = "100/s" }
    layer.api = { type = "fixed-window", limit = "50/s" }
    setup.open.layers = []
    setup.limited = {}"#;

fn repeats(seed: u64, count: u32) -> Repeats {
    let toml = format!("seed = {seed}\n{POISSON}");
    let plans = common::prepare(&toml).unwrap().plans;
    Runner::SILENT.repeat(&plans, &common::run(&toml), count.to_string().parse().unwrap()).unwrap()
}

#[test]
fn the_interval_holds_the_true_mean_95_times_in_100() {
    let holds = |&seed: &u64| {
        let (low, high) =
            repeats(seed, 4).summary().get(0, &Metric::Requests).unwrap().interval().unwrap();
        (low..=high).contains(&100.0)
    };
    let held = (0..400).filter(holds).count();
    assert!((368..=392).contains(&held), "{held} of 400");
}

#[test]
fn the_mean_is_of_the_runs_that_the_seeds_give() {
    let plan = &common::prepare(POISSON).unwrap().plans[0];
    let run = |index| rlsim_engine::run(plan, repeat::seed(1, index), Hooks::default()).unwrap();
    let requests = (0..5).map(|index| run(index).counts[CountKind::Requests]).sum::<u64>();
    let repeats = repeats(1, 5);
    let mean = repeats.summary().get(0, &Metric::Requests).unwrap().mean().unwrap();
    let by_step: f64 = repeats.band(0, CountKind::Requests).filter_map(|(_, it)| it.mean()).sum();
    assert_eq!(repeat::seed(1, 0), 1);
    assert!((mean - requests as f64 / 5.0).abs() < 1e-9 && (by_step - mean).abs() < 1e-9);
}

#[test]
fn setups_are_compared_on_the_same_arrivals() {
    let repeats = repeats(1, 10);
    assert_eq!(repeats.difference(1, &Metric::Requests).unwrap().interval(), Some((0.0, 0.0)));
    assert!(repeats.difference(1, &Metric::Succeeded).unwrap().is_clear());
}

#[test]
fn the_number_of_seeds_has_a_limit() {
    for text in ["0", "10001", "-1", "many"] {
        assert_eq!(
            text.parse::<Repeat>().unwrap_err(),
            "expected a number of seeds from 1 to 10,000"
        );
    }
}
