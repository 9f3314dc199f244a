//! Blocks, bans and appeals.

use super::{table, timeline};
use crate::common;

const LOGIN: &str = "[layer.login]
    type = 'sliding-log'
    limit = '1/10s'
    match.path = '/login'
    ban = '100s'\n";

#[test]
fn a_block_rejects_what_reaches_it_and_names_no_time() {
    let runs = timeline(
        "[layer.wall]\ntype = 'block'\nmatch.path = '/admin'",
        "time, path, fate\n0, /admin, wall\n1, /, ok",
    );
    assert_eq!(table(&runs, "summary", "status_429"), ["0"]);
}

#[test]
fn a_ban_holds_for_its_key_matching_or_not_and_is_not_extended() {
    let runs = timeline(
        LOGIN,
        "time,  client, path,   fate
         0,     a,      /login, ok
         1,     a,      /,      ok
         2,     a,      /login, login for 100
         3,     b,      /login, ok
         30,    a,      /,      login for 72
         60,    a,      /login, login for 42
         101.5, a,      /login, login for 0.5
         102,   a,      /login, ok
         103,   a,      /login, login for 100",
    );
    assert_eq!(table(&runs, "layers", "bans rejected skipped"), ["2 5 1"]);
}

#[test]
fn a_block_bans_too() {
    let runs = timeline(
        "[layer.trap]\ntype = 'block'\nkey = 'ip'\nmatch.path = '/wp-admin'\nban = '1m'",
        "time, ip, path,      fate
         0,    x,  /wp-admin, trap for 60
         10,   x,  /,         trap for 50
         20,   y,  /,         ok
         30,   x,  /wp-admin, trap for 30
         60,   x,  /,         ok",
    );
    assert_eq!(table(&runs, "layers", "bans rejected skipped"), ["1 3 2"]);
}

#[test]
fn retry_after_is_the_limits_own_where_that_outlasts_the_ban() {
    timeline(
        "[layer.api]\ntype = 'sliding-log'\nlimit = '1/m'\nban = '5s'",
        "time, fate\n0, ok\n1, api for 59\n2, api for 58\n60, ok",
    );
}

#[test]
fn a_client_that_respects_retry_after_returns_when_the_ban_ends() {
    let runs = common::run(&format!(
        "[traffic.a]\npattern = 'burst'\nsize = 2\nrequest.path = '/login'\n\
         retry = {{ attempts = 2, backoff = '1s', jitter = 'none' }}\n{LOGIN}"
    ));
    assert_eq!(table(&runs, "summary", "attempts succeeded"), ["3 2"]);
    assert!((common::summary(&runs, "max_ms")[0] / 101_000.0 - 1.0).abs() < 0.01);
}

#[test]
fn a_ban_lives_in_the_replica_that_set_it() {
    for (place, replicas) in [("gateway", "[gateway]"), ("server", "[backend]")] {
        timeline(
            &format!("{replicas}\nreplicas = 2\n{LOGIN}at = '{place}'"),
            "time, path,   fate
             0,    /login, ok
             1,    /,      ok
             2,    /login, login for 100
             3,    /,      ok
             4,    /,      login for 98",
        );
    }
}

#[test]
fn a_ban_in_a_store_holds_in_every_replica_and_is_lost_with_the_store() {
    timeline(
        &format!(
            "[gateway]\nreplicas = 2\n[store.redis]\n{LOGIN}store = 'redis'\n\
             [fault.outage]\ntarget = 'redis'\ndown = true\nstart = '20s'\nstop = '30s'"
        ),
        "time, path,   fate
         0,    /login, ok
         1,    /login, login for 100
         2,    /,      login for 99
         3,    /,      login for 98
         25,   /,      ok
         31,   /,      login for 70",
    );
}

#[test]
fn a_peek_sees_the_ban_of_its_layer() {
    // Both of the first two peeks find room, so that the second attempt earns the ban.
    timeline(
        &format!(
            "[store.redis]\nlatency = '2ms'\n\
             [layer.sdk]\ntype = 'peek'\nof = 'login'\nat = 'client'\n{LOGIN}store = 'redis'"
        ),
        "time,   path,   fate
         0,      /login, ok
         0,      /login, login for 100
         20.002, /,      sdk for 80",
    );
}

#[test]
fn a_shadow_counts_its_bans_and_stops_nobody() {
    let runs = timeline(
        &format!("{LOGIN}shadow = true"),
        "time, path, fate\n0, /login, ok\n1, /login, ok\n2, /, ok",
    );
    assert_eq!(table(&runs, "layers", "bans rejected"), ["1 2"]);
}

#[test]
fn stacked_nginx_zones_ban_as_other_layers_do() {
    timeline(
        "[layer.site]\ntype = 'nginx'\nlimit = '100/s'\n\
         [layer.login]\ntype = 'nginx'\nlimit = '1/s'\nmatch.path = '/login'\nban = '1m'",
        "time, path, fate\n0, /login, ok\n0.5, /login, login for 60\n10.5, /, login for 50",
    );
}

#[test]
fn an_appeal_lifts_a_ban_once_and_never_lengthens_it() {
    let trace = |fates: [&str; 3]| {
        let [started, met, later] = fates;
        format!("time, path, fate\n0, /login, ok\n1, /login, {started}\n11, /, {met}\n{later}")
    };
    timeline(
        &format!("appeal = '20s'\n{LOGIN}"),
        &trace(["login for 20", "login for 10", "21, /, ok"]),
    );
    timeline(
        &format!("appeal = '1h'\n{LOGIN}"),
        &trace(["login for 100", "login for 90", "101, /, ok"]),
    );
}

#[test]
fn whoever_meets_a_ban_can_appeal_for_all_who_share_its_key() {
    let runs = common::run(
        "duration = '100s'
         [traffic.bot]
         pattern = 'burst'
         size = 1
         client.ip = 'office'
         request.path = '/trap'
         [traffic.resigned]
         pattern = 'steady'
         rate = '1/s'
         client.ip = 'office'
         [traffic.appellant]
         pattern = 'burst'
         size = 1
         start = '30s'
         appeal = '10s'
         client.ip = 'office'
         [layer.trap]
         type = 'block'
         key = 'ip'
         match.path = '/trap'
         ban = '1h'",
    );
    assert_eq!(table(&runs, "traffic", "rejected"), ["1", "40", "1"]);
}
