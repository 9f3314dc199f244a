//! Observing a run changes none of its figures, and every share lies between 0 and 1.

use rayon::prelude::*;
use rlsim::lab::runner::Runner;
use rlsim_base::error::Result;
use rlsim_base::table::{Cell, Row, Unit};
use rlsim_base::units::Nanos;
use rlsim_engine::{DecisionLog, Hooks, Notice, Observer, Selection, View};
use rlsim_model::attempt::Attempt;
use rlsim_model::metrics::tables::TABLES;
use rlsim_model::metrics::{CountKind, Results};

use super::random::{self, FIXED_LIMITS, RATE_LIMIT_KEYS, RATE_LIMITS};
use super::story::rows;
use crate::common;

const TIMELINES: [&str; 3] = ["timeline", "layer-timeline", "breakdown"];
const STATE: [&str; 2] = ["keys_alive", "state_bytes"];

fn run(toml: &str, with_decisions: bool) -> [Results; 1] {
    let plan = common::prepare(toml).unwrap_or_else(|error| panic!("{error}")).plans.remove(0);
    let mut ignore = DecisionLog::new(|_: &Row| Ok(()));
    let observer = with_decisions.then_some(&mut ignore as _);
    [rlsim_engine::run(&plan, plan.seed, Hooks { observer, progress: None }).unwrap()]
}

fn assert_same(one: &[Results], other: &[Results], but: &[&str], toml: &str) {
    for sheet in TABLES.iter().filter(|sheet| !but.contains(&sheet.name)) {
        let tables = [one, other].map(|runs| sheet.table(runs));
        for column in tables[0].columns.iter().filter(|column| !but.contains(&&*column.name)) {
            let [one, other] = tables.each_ref().map(|table| rows(table, &column.name));
            assert_eq!(one, other, "{} of {} in\n{toml}", column.name, sheet.name);
        }
    }
}

#[test]
fn no_figure_depends_on_the_step_the_decisions_or_measuring_state() {
    (0..common::cases(125)).into_par_iter().map(random::scenario).for_each(|toml| {
        let measuring = |is_on| toml.replace(RATE_LIMIT_KEYS, &format!("measure_state = {is_on}"));
        let (plain, measured) = (run(&measuring(false), false), run(&measuring(true), false));
        assert_same(&plain, &measured, &STATE, &toml);
        assert_same(&plain, &run(&measuring(false), true), &[], &toml);
        for step in ["step = '37ms'", "step = '1h'"] {
            let text = measuring(true);
            let lines = text.lines().map(|it| if it.starts_with("step") { step } else { it });
            let other = run(&Vec::from_iter(lines).join("\n"), false);
            assert_same(&measured, &other, &TIMELINES, &toml);
        }
    });
}

/// Notes each rejection's time, the arrival of its request and its client, until a given time.
struct Rejections(Vec<(Nanos, Nanos, String)>, Nanos);

impl Observer for Rejections {
    fn observe(&mut self, notice: Notice, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        if let Notice::Rejected = notice {
            let row = |it: &Attempt| (it.time(view.now), it.arrived, view.client_name(it.client));
            self.0.extend(attempts.iter().map(row));
        }
        Ok(())
    }

    fn is_done(&self, now: Nanos) -> bool {
        now > self.1
    }
}

#[test]
fn a_watched_run_shows_its_selection_of_a_whole_run() {
    (0..common::cases(60)).into_par_iter().map(random::scenario).for_each(|toml| {
        let plan = common::prepare(&toml).unwrap().plans.remove(0);
        // A whole run goes on although its observer is done.
        let mut all = Rejections(vec![], Nanos::ZERO);
        let hooks = Hooks { observer: Some(&mut all), progress: None };
        rlsim_engine::run(&plan, plan.seed, hooks).unwrap();
        let quartile = |n: usize| all.0.get(all.0.len() * n / 4).cloned().unwrap_or_default();
        let ((from, ..), (_, arrived_by, client), (until, ..)) =
            (quartile(1), quartile(2), quartile(3));
        let mut some = Rejections(vec![], until);
        let selection = Selection { client: Some(&client), from, arrived_by };
        rlsim_engine::watch(&plan, plan.seed, selection, &mut some, &|_| {}).unwrap();
        all.0.retain(|it| (from..=until).contains(&it.0) && it.1 <= arrived_by && it.2 == client);
        some.0.retain(|it| it.0 <= until);
        assert_eq!(some.0, all.0, "{toml}");
    });
}

#[test]
fn a_batch_is_decided_as_its_attempts_are_one_by_one() {
    (0..common::cases(125)).into_par_iter().map(random::scenario).for_each(|toml| {
        let one_by_one = run(&common::unbatched(&toml), false);
        assert_same(&run(&toml, false), &one_by_one, &[], &toml);
    });
}

#[test]
fn layers_that_match_nothing_change_nothing_for_the_others() {
    let idle = String::from_iter((0..5).map(|number| {
        format!("[layer.idle{number}]\ntype = 'block'\nat = 'server'\nmatch.endpoint = 'none'\n")
    }));
    (0..common::cases(60)).into_par_iter().map(random::scenario).for_each(|toml| {
        let [plain, padded] = [toml.clone(), toml.clone() + &idle].map(|toml| {
            let runs = run(&toml, false);
            // `affected` lists each label that any layer filters on.
            let sheets = TABLES.iter().filter(|sheet| sheet.name != "affected");
            let tables = sheets.map(|sheet| sheet.table(&runs));
            let is_idle = |cell: &Cell| cell.text().is_some_and(|text| text.starts_with("idle"));
            let rows = tables.chain([common::decisions(&toml)]).flat_map(|table| table.rows);
            Vec::from_iter(rows.filter(|row| !row.iter().any(is_idle)))
        });
        let difference = plain.iter().zip(&padded).find(|(plain, padded)| plain != padded);
        assert_eq!((difference, plain.len()), (None, padded.len()), "{toml}");
    });
}

#[test]
fn a_group_decides_a_batch_as_it_decides_one_by_one() {
    let kinds = Vec::from_iter(RATE_LIMITS.iter().chain(FIXED_LIMITS));
    let keys = ["", "key = 'global'", "match.route = 'r1'", "key = 'route'\nstatus = 503"];
    (0..kinds.len() * 8).into_par_iter().for_each(|case| {
        let layer = |index: usize| {
            let kind = kinds[(case + index * (case % 3)) % kinds.len()];
            let keys = keys[(case / kinds.len() + index * index) % keys.len()];
            let limit = 40 - 9 * index;
            format!(
                "[layer.l{index}]\n{kind}\n{keys}\nlimit = '{limit}/s'\ngroup = 'g'\n\
                 measure_state = false\n"
            )
        };
        let toml = format!(
            "duration = '5s'\ngateway.replicas = {}\n[traffic.a]\npattern = 'poisson'\n\
             rate = '300/s'\nclients = 9\nskew = 1\nrequest.route = 'r{{1..3}}'\n{}",
            1 + case % 2,
            String::from_iter((0..2 + case % 5 / 3).map(layer)),
        );
        assert_same(&run(&toml, false), &run(&common::unbatched(&toml), false), &[], &toml);
    });
}

#[test]
fn arrivals_are_the_same_on_any_number_of_threads() {
    let toml = "duration = '21s'
        traffic.a = { pattern = 'poisson', rate = '100000/s', clients = 1000, skew = 1 }
        layer.api = { type = 'gcra', limit = '50/s' }";
    let [alone, helped] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(toml, false))
    });
    assert_same(&alone, &helped, &[], toml);
}

#[test]
fn a_baseline_changes_no_figure_and_counts_the_clients_that_differ() {
    const SETUPS: &str = "setup.bare.layers = []\nsetup.same = {}\nsetup.twin = {}\n";
    (0..40).into_par_iter().map(random::scenario).for_each(|toml| {
        let against = |baseline| {
            let scenario = common::prepare(&format!("baseline = '{baseline}'\n{SETUPS}{toml}"));
            Runner::SILENT.run(&scenario.unwrap().plans).unwrap()
        };
        let (bare, same) = (against("bare"), against("same"));
        let alone = common::run(&format!("{SETUPS}{toml}"));
        for sheet in ["layers", "traffic"] {
            assert!(
                common::sheet(&bare, sheet).rows == common::sheet(&alone, sheet).rows,
                "{toml}"
            );
        }
        let limited = common::summary(&alone, "clients_limited")[1];
        let changes = |runs: &[Results], setup: usize| {
            let table = common::sheet(&runs[setup..=setup], "summary");
            ["newly_limited", "no_longer_limited"].map(|name| common::column(&table, name)[0])
        };
        assert_eq!(changes(&bare, 1), [limited, 0.0], "{toml}");
        assert_eq!(changes(&same, 0), [0.0, limited], "{toml}");
        assert_eq!(changes(&same, 2), [0.0, 0.0], "{toml}");
    });
}

#[test]
fn no_share_leaves_zero_to_one() {
    (0..common::cases(125)).into_par_iter().map(random::scenario).for_each(|toml| {
        let runs = run(&toml, false);
        for table in TABLES.iter().map(|sheet| sheet.table(&runs)) {
            // An overshoot is how far a peak is above the limit, and has no upper bound.
            let shares = table.columns.iter().filter(|it| it.unit == Unit::Share);
            for name in shares.map(|column| &column.name).filter(|name| *name != "overshoot") {
                let is_out = |share: &f64| *share < 0.0 || *share > 1.0;
                let out = common::column(&table, name).into_iter().find(is_out);
                assert_eq!(out, None, "{name} in\n{toml}");
            }
        }
        let [Results { counts, timeline, .. }] = &runs;
        assert_eq!(counts.decided(), counts[CountKind::Attempts], "{toml}");
        assert_eq!(counts.sent_and_ended(), counts[CountKind::Sent], "{toml}");
        assert!(
            timeline.iter().all(|it| it.counts[CountKind::Status429] <= it.counts.sent_and_ended())
        );
    });
}

fn summary(toml: &str, columns: &str) -> Vec<String> {
    rows(&common::sheet(&common::run(toml), "summary"), columns)
}

#[test]
fn a_429_that_comes_after_the_timeout_is_not_received() {
    let toml = "traffic.a = { pattern = 'burst', size = 5, timeout = '1s' }
        layer.api = { type = 'fixed-window', limit = '2/m' }
        setup.near.network.latency = '100ms'
        setup.far.network.latency = '600ms'";
    assert_eq!(summary(toml, "stopped_at_gateway status_429"), ["3 3", "3 0"]);
}

#[test]
fn the_most_replicas_are_found_between_the_ends_of_steps() {
    let toml = "duration = '1h'
        traffic.a = { pattern = 'steady', rate = '20/s', start = '10m', stop = '20m' }
        backend = { workers = 2, service = '500ms', autoscale = { max = 20, target = 0.5 } }
        setup.fine.step = '1s'
        setup.coarse.step = '1h'";
    let runs = common::run(toml);
    let highest_row = runs[0].timeline.iter().map(|row| row.gauges.replicas).max().unwrap();
    assert!(highest_row >= 10);
    assert_eq!(common::summary(&runs, "max_replicas"), [f64::from(highest_row); 2]);
}

#[test]
fn a_long_drain_lengthens_a_default_step_and_no_other() {
    let toml = "duration = '10s'
        traffic.a = { pattern = 'steady', rate = '20/s', retry.attempts = 2 }
        layer.api = { type = 'fixed-window', limit = '100/d' }";
    let run = common::run(toml).remove(0);
    assert_eq!((run.counts[CountKind::Succeeded], &*run.step.to_string()), (200, "5m"));
    let error = common::try_run(&format!("step = '10ms'\n{toml}")).unwrap_err();
    assert!(error.message().contains("1,000,000 timeline rows"));
}

#[test]
fn a_cost_that_can_never_pass_is_counted() {
    let toml = "traffic.small = { pattern = 'burst', size = 9, cost = 5 }
        traffic.large = { pattern = 'burst', size = 4, cost = 11 }
        layer.api = { type = 'token-bucket', limit = '1/s', burst = 10 }
        setup.enforced = {}
        setup.shadow.layer.api.shadow = true";
    assert_eq!(summary(toml, "rejected too_large"), ["11 4", "0 0"]);
}

#[test]
fn a_throttle_does_not_count_what_the_backend_shed_as_accepted() {
    let toml = "duration = '1m'
        traffic.a = { pattern = 'poisson', rate = '1000/s' }
        backend = { workers = 1, service = '10ms', queue = 5 }
        layer.throttle = { type = 'client-throttle', at = 'client' }";
    let sent = common::summary(&common::run(toml), "sent")[0];
    assert!((11_000.0..13_500.0).contains(&sent), "{sent}");
}

#[test]
fn a_forecast_follows_the_busiest_key_and_not_all_keys_together() {
    let toml = "duration = '1m'
        traffic.a = { pattern = 'steady', rate = '1000/s', clients = 100 }
        layer.api = { type = 'token-bucket', limit = '10/s', adapt.by = 'forecast' }";
    let layers = common::sheet(&common::run(toml), "layers");
    let highest = common::column(&layers, "highest_limit")[0];
    assert!((12.0..15.0).contains(&highest), "{highest}");
}

#[test]
fn a_user_named_like_an_address_is_another_key() {
    let toml = "traffic.user = { pattern = 'burst', size = 1, request.login = '192.0.2.1' }
        traffic.neighbour = { pattern = 'burst', size = 1, request.login = '192.0.2.2' }
        traffic.guest = { pattern = 'burst', size = 2, client.ip = '192.0.2.1' }
        layer.api = { type = 'fixed-window', limit = '1/m', key = 'login|ip' }
        setup.whole = {}
        setup.prefix.layer.api.ip_prefix = [24, 64]";
    assert_eq!(summary(toml, "rejected"), ["1", "1"]);
}
