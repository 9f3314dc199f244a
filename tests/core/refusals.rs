//! Bad input is refused with its cause and place, and nothing is written.

use crate::common::{Sandbox, try_run};

const BASE: &str = "duration = '1m'\ntraffic.t = { pattern = 'poisson', rate = '10/s' }\nlayer.l = { type = 'gcra', limit = '5/s' }\n";

#[test]
fn an_error_points_at_file_line_and_column() {
    let sandbox = Sandbox::new();
    sandbox.write("api.toml", "duration = '1m'\ntraffic.t = { pattern = 'steady', rate = '1/s' }\n[layer.l]\ntype = 'gcra'\n  brust = 2\n");
    let error = sandbox.refuses("run api.toml");
    for part in ["unknown key `brust`", "api.toml:5:3", "did you mean `burst`?"] {
        assert!(error.contains(part), "{error}");
    }
    assert!(!sandbox.path("output").exists());
}

#[test]
fn each_fault_is_named() {
    let sandbox = Sandbox::new();
    sandbox.write("s.toml", BASE);
    for (sets, cause) in [
        ("duration=60", "has no unit"),
        ("duration=-1s", "negative"),
        ("duraton=1m", "did you mean `duration`?"),
        ("burts=2", "did you mean `layer.NAME.burst`?"),
        ("rate=1/s", "did you mean `traffic.NAME.rate`?"),
        ("layer.l.rate=1/s", "a layer's rate is its `limit`"),
        ("layer.l.zzz=1", "expected one of: burst, max_wait, limit"),
        ("layer.l.duration=1m", "goes above its first table"),
        ("limit=1,000/m", "not a plain number"),
        ("setup.a.layers=l setup.a.layer.k.limit=1/s", "the others are: l"),
        ("setup.a.layers=[] setup.a.layer.l.brust=1", "did you mean `burst`?"),
        ("traffic.t={pattern='log',file=['-','-']}", "only once"),
        ("limit=5/0s", "period is zero"),
        ("limit=0/s", "more than zero"),
        ("type=token-buket", "did you mean `token-bucket`?"),
        ("type=fixed-window burst=2", "fixed-window takes no `burst`"),
        ("type=sliding-log limit=0.5/s", "whole"),
        ("type=nginx split=true", "nginx takes no `split`"),
        ("layer.k.limit=1/s", "the others are: l"),
        ("key=usr", "did you mean `user`?"),
        ("match.tier=vip", "no request has the label `tier`"),
        ("store=redis", "there is no store `redis`"),
        ("sync=1s", "needs a `store`"),
        ("adapt.by=load", "`workers`"),
        ("setup.a.layers=k", "there is no layer `k`"),
        ("layer.c={type='block',at='client'}", "comes after `l`"),
        ("type=all layer.m={type='all',limit='1/s'}", "only one layer"),
        ("layer.p={type='peek',of='l'}", "no layer `l` with a store"),
        ("region.eu={}", "needs a `region` label"),
        ("region.eu={} traffic.t.client.region=ue", "no such region"),
        ("traffic.t.start=5s traffic.t.stop=5s", "stops before"),
        ("traffic.t={pattern='log',file='absent.csv'}", "absent.csv"),
        ("traffic.t={pattern='burst',size=1,every='1s',spread='2s'}", "overlap"),
        ("traffic.t={pattern='curve',points=[['2s','1/s'],['1s','1/s']]}", "not in order"),
        ("backend.service={median='2s',p99='1s'}", "not a random duration"),
        ("backend.error_rate=2", "a share from 0 to 1"),
        ("expect={metric='admited',min=1}", "did you mean `admitted`?"),
        ("expect={metric='admitted',traffic='nobody',min=1}", "matches no row"),
        ("expect={metric='admitted'}", "`min`, `max` or both"),
        // The stated limits.
        ("duration=365d traffic.t.rate=1000000000/s", "over the limit of 10^12"),
        ("traffic.t.clients=100000001", "limit of 100,000,000"),
        (
            "traffic.t.clients=60000000 traffic.u={pattern='burst',size=1,clients=60000000}",
            "limit of 100,000,000",
        ),
        ("duration=365d step=1ms", "rows, over the limit of 1,000,000"),
        ("traffic.t={pattern='workers',clients=4000001}", "limit of 4,000,000"),
        ("duration=251y", "250 years"),
        ("adapt={by='aimd',every='1ns'}", "limit of 100,000,000 times"),
        ("traffic.t={pattern='sessions',rate='1000000/s',think='1m'}", "limit of 10,000,000"),
    ] {
        let flags: String = sets.split(' ').map(|set| format!(" --set \"{set}\"")).collect();
        let error = sandbox.refuses(&format!("run s.toml{flags}"));
        assert!(error.contains(cause), "{sets}: {error}");
        assert!(!sandbox.path("output").exists(), "{sets}");
    }
}

#[test]
fn results_are_not_taken_for_a_configuration_to_compare() {
    let sandbox = Sandbox::new();
    sandbox.succeeds("run burst --out old");
    assert!(sandbox.refuses("diff old old").contains("old holds the results of a run"));
}

#[test]
fn files_that_are_no_scenario_are_refused() {
    let sandbox = Sandbox::new();
    for (bytes, cause) in [
        (b"#".repeat((1 << 20) + 1), "limit of 1 MiB"),
        (Vec::new(), "no traffic"),
        (b"traffic.t = { pattern = 'poisson', rate = '1/s' }".to_vec(), "needs a `duration`"),
        (b"title = 'caf\xe9'".to_vec(), "not UTF-8"),
        (b"duration = 1m".to_vec(), "s.toml:1:12"),
        (format!("a = {}", "[".repeat(100_000)).into_bytes(), "s.toml:1:"),
    ] {
        sandbox.write("s.toml", bytes);
        let error = sandbox.refuses("check s.toml");
        assert!(error.contains(cause), "{cause}: {error}");
    }
    assert!(sandbox.refuses("run brust").contains("did you mean `burst`?"));
}

#[test]
fn a_scenario_reads_the_same_however_an_editor_saved_it() {
    let sandbox = Sandbox::new();
    let summary = |bytes: Vec<u8>| {
        sandbox.write("s.toml", bytes);
        sandbox.succeeds("run s.toml --format csv")
    };
    let utf16 = format!("\u{FEFF}{BASE}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let retyped =
        BASE.replace("gcra", "GCRA").replace("'1m'", "'60 Seconds'").replace("5/s", "5 per second");
    for bytes in [format!("\u{FEFF}{}", BASE.replace('\n', "\r\n")).into(), utf16, retyped.into()] {
        assert_eq!(summary(bytes), summary(BASE.into()));
    }
}

#[test]
fn a_run_that_would_not_end_stops_with_the_cause() {
    for (toml, cause) in [
        (
            "traffic.t = { pattern = 'burst', size = 5000000 }
             layer.l = { type = 'gcra', limit = '1/s', max_wait = 'forever' }",
            "more attempts wait at once than the limit",
        ),
        (
            "step = '1s'\ntraffic.t = { pattern = 'burst', size = 2 }
             layer.l = { type = 'leaky-bucket', limit = '1/100y' }",
            "past the limit of 1,000,000 timeline rows",
        ),
    ] {
        let error = try_run(toml).expect_err(cause);
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_scenario_that_says_too_much_is_refused_before_it_is_copied() {
    let many = |count: usize, text: &str| {
        String::from_iter((0..count).map(|n| text.replace('#', &n.to_string())))
    };
    let class = |keys: String| format!("[traffic.u]\npattern = 'curve'\npoints = [{keys}]\n");
    let curve = class(many(5000, "['#ms', '1/s'],"));
    assert!(crate::common::prepare(&format!("{BASE}{curve}")).is_ok());
    let wide_key = many(100, "'k#-@',").replace('@', "#");
    let wide_layer = format!("layer.l# = {{ type = 'block', key = [{wide_key}] }}\n");
    for (rest, cause) in [
        (many(1001, "[setup.s#]\n"), "`setup` has more entries than the limit of 1,000"),
        (many(1001, "[[expect]]\n"), "`expect` has more entries"),
        (many(1001, "traffic.u.client.k# = 1\n"), "`client` has more entries"),
        (format!("setup.a.layer.l.peak_over = [{}]", many(1001, "'1#s',")), "`peak_over` has more"),
        (
            format!("setup.a.layer.l.peak_over = [{}]", many(101, "'1#s',")),
            "spans than the limit of 100",
        ),
        (many(101, &wide_layer), "use more labels"),
        (
            many(200, "[setup.s#]\n") + &many(501, "[[expect]]\nmetric = 'peak'\nmin = 0\n"),
            "limit of 100,000",
        ),
        (curve.clone() + &many(200, "[setup.s#]\n"), "limit of 1,000,000"),
        (curve + &many(10_000, "request.k.'p#-{1..999}' = 1\n"), "limit of 1,000,000"),
    ] {
        let error = crate::common::prepare(&format!("{BASE}{rest}")).expect_err(cause);
        assert!(error.message().contains(cause), "{error}");
    }
}
