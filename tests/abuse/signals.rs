//! Each signal, and the levels that signals add up to.

use super::{refusal, table, timeline};
use crate::common;

/// A risk layer with one `signal`, and a block called `held` for the attempts that it holds for.
fn only(signal: &str) -> String {
    format!(
        "[layer.risk]\ntype = 'risk'\nlevels.hit = 1\nsignal.it = {{ {signal} }}\n\
         [layer.held]\ntype = 'block'\nmatch.risk = 'hit'\n"
    )
}

#[test]
fn over_counts_this_attempt_and_rejected_ones_in_a_half_open_period_whatever_they_cost() {
    timeline(
        &only("over = '2/10s'"),
        "time, client, cost, fate
         0,    a,      9,    ok
         1,    a,      1,    ok
         1,    b,      1,    ok
         2,    a,      0,    held
         10,   a,      1,    held
         12,   a,      1,    ok
         19.9, a,      1,    held
         40,   a,      1,    ok",
    );
}

#[test]
fn over_counts_and_holds_for_matching_attempts_only() {
    timeline(
        &only("over = '1/m', match.path = '/api/*', except.path = '/api/health'"),
        "time, path,        fate
         0,    /,           ok
         1,    /api/health, ok
         2,    /api/a,      ok
         3,    /api/b,      held
         4,    /,           ok
         5,    /api/health, ok",
    );
}

#[test]
fn distinct_counts_each_value_from_its_latest_use_and_no_absent_one() {
    timeline(
        &only("over = '2/10s', distinct = 'user', key = 'device'"),
        "time, device, user, fate
         0,    d,      a,    ok
         1,    d,      b,    ok
         2,    d,      a,    ok
         3,    d,      ,     ok
         3,    e,      c,    ok
         3,    ,       c,    ok
         4,    d,      c,    held
         5,    d,      ,     held
         10.5, d,      c,    held
         11,   d,      c,    ok",
    );
}

#[test]
fn a_threshold_of_any_size_is_met_exactly() {
    for count in [0, 8, 9, 20_000] {
        for distinct in ["", ", distinct = 'user'"] {
            let signal = only(&format!("over = '{count}/h', key = 'global'{distinct}"));
            let traffic = "[traffic.all]\npattern = 'burst'\nsize = 30000\nclients = 30000";
            let runs = common::run(&format!("{traffic}\n{signal}"));
            assert_eq!(common::summary(&runs, "admitted"), [f64::from(count)]);
        }
    }
}

#[test]
fn regular_needs_ten_gaps_and_forgets_the_eleventh() {
    let mut trace = "time, fate\n".to_owned();
    for (times, outcome) in [(0..10, "ok"), (10..12, "held"), (20..30, "ok"), (30..32, "held")] {
        times.for_each(|time| trace += &format!("{time}, {outcome}\n"));
    }
    timeline(&only("regular = 0.1"), &trace);
}

#[test]
fn regular_compares_the_deviation_with_the_mean() {
    // Gaps of 8 and 12 have a mean of 10 and a deviation of 2.
    let times = [0, 8, 20, 28, 40, 48, 60, 68, 80, 88];
    let start: String = times.iter().map(|time| format!("{time}, ok\n")).collect();
    timeline(&only("regular = 0.201"), &format!("time, fate\n{start}100, held"));
    timeline(&only("regular = 0.199"), &format!("time, fate\n{start}100, ok"));
}

#[test]
fn an_account_ages_with_the_run_and_is_old_by_default() {
    let signal = only("younger = '1m'");
    timeline(&format!("age = '50s'\n{signal}"), "time, fate\n0, held\n9.9, held\n10, ok");
    timeline(&signal, "time, fate\n0, ok");
}

#[test]
fn each_client_keeps_the_age_that_it_drew() {
    let runs = common::run(&format!(
        "[traffic.all]\npattern = 'burst'\nsize = 3000\nclients = 1000\n\
         age.uniform = ['0s', '4d']\n{}",
        only("younger = '1d'")
    ));
    let young = common::summary(&runs, "clients_limited")[0];
    assert!((200.0..300.0).contains(&young), "{young}");
    assert_eq!(common::summary(&runs, "rejected"), [3.0 * young]);
}

#[test]
fn no_signal_holds_for_an_attempt_that_lacks_its_key() {
    for test in ["younger = '1d'", "over = '0/s'", "points = 1"] {
        let settings = format!("age = '1h'\n{}", only(&format!("key = 'user', {test}")));
        timeline(&settings, "time, user, fate\n0, a, held\n1, , ok");
    }
}

#[test]
fn points_add_up_to_the_highest_level_reached_in_any_order_of_levels() {
    let runs = timeline(
        "[layer.risk]
         type = 'risk'
         levels = { high = 4, low = 1, middle = 2 }
         signal.a = { match.a = 'y' }
         signal.b = { match.b = 'y', points = 2 }
         signal.c = { match.c = 'y', points = 3 }
         signal.idle = { points = 0 }
         [layer]
         low = { type = 'block', match.risk = 'low' }
         middle = { type = 'block', match.risk = 'middle' }
         high = { type = 'block', match.risk = 'high' }",
        "time, client, a, b, c, fate
         0,    p,      n, n, n, ok
         1,    p,      y, n, n, low
         2,    q,      n, y, n, middle
         3,    q,      y, y, n, middle
         4,    r,      y, n, y, high
         5,    r,      y, y, y, high
         6,    r,      n, n, n, ok",
    );
    assert_eq!(
        table(&runs, "signals", "signal people bots"),
        ["a 3 0", "b 2 0", "c 1 0", "idle 3 0"]
    );
    assert_eq!(table(&runs, "layers", "layer seen rejected")[0], "risk 7 0");
}

#[test]
fn every_one_of_many_signals_is_counted() {
    let signals: String =
        (0..20).map(|n| format!("signal.s{n} = {{ over = '{n}/h' }}\n")).collect();
    let runs = common::run(&format!(
        "[traffic.bot]\npattern = 'burst'\nsize = 18\nbot = true\n\
         [layer.risk]\ntype = 'risk'\nlevels.hit = 17\n{signals}\
         [layer.held]\ntype = 'block'\nmatch.risk = 'hit'"
    ));
    assert_eq!(common::summary(&runs, "rejected"), [2.0]);
    assert_eq!(table(&runs, "signals", "bots"), [&["1"; 18][..], &["0"; 2]].concat());
}

#[test]
fn a_risk_layer_sees_only_what_it_applies_to_and_what_reaches_it() {
    timeline(
        "[layer.wall]
         type = 'block'
         match.path = '/admin'
         [layer.risk]
         type = 'risk'
         key = 'user'
         except.path = '/health'
         levels.hit = 1
         signal.fast = { over = '1/m', key = 'global' }
         [layer.held]
         type = 'block'
         except.risk = ''",
        "time, user, path,    fate
         0,    a,    /admin,  wall
         1,    a,    /health, ok
         2,    ,     /,       ok
         3,    a,    /,       ok
         4,    b,    /,       held
         5,    ,     /,       ok",
    );
}

#[test]
fn a_throttle_is_a_limit_that_matches_a_level_and_one_judge_can_read_another() {
    timeline(
        "[layer.first]
         type = 'risk'
         levels.odd = 1
         signal.no-cookie.match.cookie = ''
         [layer.second]
         type = 'risk'
         levels.often = 1
         signal.again = { match.first = 'odd', over = '1/m' }
         [layer.slow]
         type = 'sliding-log'
         limit = '1/10s'
         match.second = 'often'",
        "time, cookie, fate
         0,    ,       ok
         1,    ,       ok
         2,    ,       slow for 9
         3,    yes,    ok",
    );
}

#[test]
fn each_replica_keeps_its_own_signals() {
    let settings = format!("[gateway]\nreplicas = 2\n{}", only("over = '1/m'"));
    timeline(&settings, "time, fate\n0, ok\n1, ok\n2, held\n3, held");
}

#[test]
fn a_retry_is_judged_afresh() {
    let runs = common::run(&format!(
        "[traffic.all]\npattern = 'burst'\nsize = 2\n\
         retry = {{ attempts = 3, backoff = '700ms', jitter = 'none' }}\n{}",
        only("over = '1/s'")
    ));
    assert_eq!(table(&runs, "summary", "attempts succeeded"), ["4 2"]);
}

#[test]
fn a_signal_that_could_never_work_is_refused() {
    for (signal, cause) in [
        ("over = '5/m', regular = 0.1", "only one of"),
        ("distinct = 'user'", "needs `over`"),
        ("over = '0.5/s'", "whole count"),
        ("match.colour = 'red'", "colour"),
        ("match.risk = 'hit'", "risk"),
    ] {
        let message =
            refusal(&format!("[traffic.a]\npattern = 'burst'\nsize = 1\n{}", only(signal)));
        assert!(message.contains(cause), "{message}");
    }
}
