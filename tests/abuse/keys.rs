//! `key`, `ip_prefix`, `match` and `except`.

use super::{refusal, table, timeline};
use crate::common;

/// A layer that lets each key through once.
fn once(keys: &str) -> String {
    format!("[layer.once]\ntype = 'fixed-window'\nlimit = '1/100s'\n{keys}")
}

#[test]
fn each_form_of_key_counts_what_it_names() {
    let attempts = ["a, u, x", "a, v, y", "b, u, y", "c, , x", "d, , x", "e, u, x", "f, , "];
    for (key, rejected, top) in [
        ("'client'", &[1][..], &["a 1"][..]),
        ("'global'", &[1, 2, 3, 4, 5, 6], &["global 6"]),
        ("'user'", &[2, 5], &["u 2"]),
        ("'ip'", &[2, 3, 4, 5], &["x 3", "y 1"]),
        ("'user|ip'", &[2, 4, 5], &["u 2", "x 1"]),
        ("['user', 'ip']", &[5], &["u x 1"]),
        ("['user|ip', 'ip']", &[4, 5], &["u x 1", "x x 1"]),
    ] {
        let mut trace = "time, client, user, ip, fate\n".to_owned();
        for (at, attempt) in attempts.iter().enumerate() {
            let outcome = if rejected.contains(&at) { "once for 100" } else { "ok" };
            trace += &format!("0, {attempt}, {outcome}\n");
        }
        let runs = timeline(&once(&format!("key = {key}")), &trace);
        assert_eq!(table(&runs, "top", "key rejected"), top, "{key}");
    }
}

#[test]
fn a_prefix_groups_addresses_of_both_kinds_and_leaves_other_text_alone() {
    let runs = timeline(
        &once("key = 'user|ip'\nip_prefix = [24, 64]"),
        "time, user, ip,                 fate
         0,    ,     192.0.2.1,          ok
         0,    ,     192.0.2.255,        once for 100
         0,    ,     ::ffff:192.0.2.9,   once for 100
         0,    ,     192.0.3.1,          ok
         0,    ,     2001:db8:0:1::1,    ok
         0,    ,     2001:DB8:0:1:f::2,  once for 100
         0,    ,     2001:db8:0:2::1,    ok
         0,    ann,  192.0.2.7,          ok
         0,    bob,  192.0.2.7,          ok",
    );
    assert_eq!(table(&runs, "top", "key rejected"), ["192.0.2.0/24 2", "2001:db8:0:1::/64 1"]);
}

#[test]
fn a_signal_has_its_layers_prefix_unless_it_has_a_key_of_its_own() {
    for (own, outcome) in [("", "held"), (", key = 'ip'", "ok"), (", ip_prefix = [32, 128]", "ok")]
    {
        timeline(
            &format!(
                "[layer.risk]\ntype = 'risk'\nkey = 'ip'\nip_prefix = [24, 64]\nlevels.hit = 1\n\
                 signal.fast = {{ over = '1/m'{own} }}\n\
                 [layer.held]\ntype = 'block'\nmatch.risk = 'hit'"
            ),
            &format!("time, ip, fate\n0, 192.0.2.1, ok\n1, 192.0.2.2, {outcome}"),
        );
    }
}

#[test]
fn all_labels_must_fit_and_any_value_of_a_list() {
    let attempts = ["POST /api/a, vip", "POST /api/b, member", "POST /api/a, ", "GET /api/a, vip"];
    for (filter, blocked) in [
        ("match = { endpoint = 'POST /api/*', tier = ['vip', 'member'] }", &[0, 1][..]),
        ("match.tier = ''", &[2]),
        ("match.tier = ['', 'member']", &[1, 2]),
        ("match.endpoint = '/api/a'", &[]),
        ("except = { endpoint = 'POST *', tier = 'vip' }", &[1, 2, 3]),
        ("except.tier = ''", &[0, 1, 3]),
        ("match.endpoint = '*/a'\nexcept.tier = 'vip'", &[2]),
    ] {
        let mut trace = "time, endpoint, tier, fate\n".to_owned();
        for (at, attempt) in attempts.iter().enumerate() {
            trace += &format!(
                "{at}, {attempt}, {}\n",
                if blocked.contains(&at) { "wall" } else { "ok" }
            );
        }
        timeline(&format!("[layer.wall]\ntype = 'block'\n{filter}"), &trace);
    }
}

#[test]
fn equal_text_is_one_key_in_every_class_and_a_guest_skips_a_limit_by_user() {
    let classes = "[traffic.a]\npattern = 'burst'\nsize = 3\nclients = 3\nclient.ip = 'isp-{1..3}'
                   [traffic.b]\npattern = 'burst'\nsize = 2\nclient = { ip = 'isp-2', user = '' }\n";
    let layer = |key| {
        table(&common::run(&format!("{classes}{}", once(key))), "layers", "keys rejected skipped")
    };
    assert_eq!(layer("key = 'ip'"), ["3 2 0"]);
    assert_eq!(layer("key = 'user'"), ["3 0 2"]);
}

#[test]
fn top_lists_the_twenty_most_rejected_keys_and_the_bots_part() {
    let class = |n| format!("[traffic.c{n}]\npattern = 'burst'\nsize = {n}\nbot = {}\n", n == 24);
    let runs = common::run(&((1..=25).map(class).collect::<String>() + &once("")));
    let top = table(&runs, "top", "key rejected bots_rejected");
    assert_eq!((top.len(), &top[19][..]), (20, "c6-1 5 0"));
    assert_eq!(top[..2], ["c25-1 24 0", "c24-1 23 23"]);
}

#[test]
fn a_label_that_nothing_carries_is_refused_and_so_is_the_ground_truth() {
    for keys in
        ["key = 'devise'", "key = 'user|devise'", "match.devise = 'x'", "match.bot = 'true'"]
    {
        let class = "[traffic.a]\npattern = 'burst'\nsize = 1\nbot = true\nclient.device = 'x'\n";
        let message = refusal(&format!("{class}{}", once(keys)));
        assert!(message.contains("`devise`") || message.contains("`bot`"), "{message}");
    }
}
