//! What the exported files say.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::limiter::Verdict;

use super::{AWKWARD, layers, limiter};
use crate::common::Sandbox;

/// A layer, and the rate and the parameters that it becomes.
pub const ZONES: &[(&str, &str, &str)] = &[
    ("nginx limit=10/s", "10r/s", ""),
    ("nginx limit=10/s burst=0 nodelay=true", "10r/s", ""),
    ("nginx limit=60/m burst=5 delay=0", "60r/m", " burst=5"),
    ("nginx limit=0.5/s burst=5 delay=2", "30r/m", " burst=5 delay=2"),
    ("nginx limit=100/m burst=5 delay=9", "100r/m", " burst=5 nodelay"),
    ("nginx limit=600/h burst=5 nodelay=true", "10r/m", " burst=5 nodelay"),
    ("nginx limit=1/62.5s", "1r/m", ""),
    ("token-bucket limit=10/s burst=20", "10r/s", " burst=19 nodelay"),
    ("token-bucket limit=120/m", "120r/m", " burst=119 nodelay"),
    ("token-bucket limit=7/s burst=3 max_wait=2s", "7r/s", " burst=16 delay=2"),
    ("gcra limit=3/100ms burst=1", "30r/s", ""),
    ("gcra limit=4/s burst=1 max_wait=500ms", "4r/s", " burst=2"),
    ("leaky-bucket limit=3/s queue=8", "3r/s", " burst=8"),
    ("leaky-bucket limit=3/s queue=8 mode=meter", "3r/s", " burst=7 nodelay"),
];

fn directives(text: &str) -> Vec<&str> {
    text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')).collect()
}

#[test]
fn a_layer_becomes_a_zone() {
    for (spec, rate, parameters) in ZONES {
        let text = Sandbox::new().succeeds(&format!("export nginx --layer '{spec} name=api'"));
        let wanted = [
            &*format!("limit_req_zone $binary_remote_addr zone=api:10m rate={rate};"),
            &*format!("limit_req zone=api{parameters};"),
            "limit_req_status 429;",
        ];
        assert_eq!(directives(&text), wanted, "{spec}");
    }
}

/// The `nginx` type is held to recordings of the real one, so it can stand in for it at any rate.
#[test]
fn a_zone_decides_as_its_layer_to_the_millisecond() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    for (spec, rate, parameters) in ZONES {
        let zone = format!("nginx limit={rate}{}", parameters.replace("nodelay", "nodelay=true"));
        let [mut layer, mut zone] = [spec, &*zone].map(|spec| limiter(spec, Nanos::ZERO));
        let mut now = Nanos::ZERO;
        for _ in 0..20_000 {
            let longest = [1, 1, 30, 300, 1500][random.random_range(0..5)];
            now += Nanos::millis(random.random_range(0..longest));
            let simulated = match layer.decide(0, now, Cost::ONE) {
                Verdict::Allow(delay) => Verdict::Allow(Nanos::millis(delay.0 / 1_000_000)),
                Verdict::Reject => Verdict::Reject,
            };
            assert_eq!(zone.decide(0, now, Cost::ONE), simulated, "{spec} at {now}");
        }
    }
}

#[test]
fn buckets_that_no_request_meets_together_are_exported_together() {
    for (first, second, is_apart) in [
        ("match.path=/login", "match.path=/api/*", true),
        ("match.path=*.php", "match.path=*.css,/", true),
        ("match.user=", "match.user=*", true),
        ("match.path=/api/x/*", "except.path=/api/*", true),
        ("match.path=/api/*", "except.path=/api/x/*", false),
        ("match.path=/api/*", "except.path=/api/* except.method=GET", false),
        ("match.path=/api/*", "match.path=*.php", false),
        ("match.path=/login", "match.method=GET", false),
        ("match.ip=10.0.0.0/8", "match.ip=11.0.0.0/8,12.0.0.1", true),
        ("match.ip=10.0.0.0/8", "match.ip=10.1.0.0/16", false),
        ("match.ip=10.0.0.0/8", "match.ip=10.1.*", false),
        ("match.ip=10.1.0.0/16", "except.ip=10.0.0.0/8", true),
        ("match.ip=10.0.0.0/8", "except.ip=10.0.0.0/16", false),
        ("match.ip=10.0.0.0/8", "except.ip=10.0.*", false),
        ("match.path=~^/api/", "match.path=/login", true),
        ("match.path=~^/api/", "except.path=~^/api/", true),
        ("match.path=~^/api/", "match.path=~php", false),
        ("match.path=~^/api/", "match.path=/api/*", false),
        ("match.path=/a*", "except.path='~^/a.$'", false),
    ] {
        let chain = layers(&format!("gcra limit=1/s {first} + gcra limit=9/s {second}"));
        let done = Sandbox::new().rlsim(&format!("export nginx {chain}"));
        assert_eq!(done.code == 0, is_apart, "{chain}\n{}", done.stderr);
        assert_eq!(done.stderr.contains("stays charged"), !is_apart);
    }
}

#[test]
fn names_stay_in_comments_and_patterns_in_their_quotes() {
    let sandbox = Sandbox::new();
    sandbox.write("awkward.toml", AWKWARD);
    for (target, mark) in [("nginx", "#"), ("redis-lua", "-- ")] {
        let text = sandbox.succeeds(&format!("export {target} awkward.toml"));
        assert!(text.chars().all(|c| c == '\n' || !c.is_control()));
        let named = Vec::from_iter(text.lines().filter(|line| line.contains("os.exit")));
        assert!(
            !named.is_empty() && named.iter().all(|line| line.trim().starts_with(mark)),
            "{text}"
        );
    }
    let text = sandbox.succeeds("export nginx awkward.toml");
    assert!(text.contains("limit_req zone=x_return_200_host_os_exit;"), "{text}");
    assert!(text.contains(r#""~^a\x22; \} \$uri \{\x5cn#'\z" "#), "{text}");
    assert!(text.contains(r#""~^line\x0abreak\z" "#), "{text}");
}

#[test]
fn names_that_differ_only_in_marks_get_zones_of_their_own() {
    let chain =
        layers("nginx limit=1/s name=a-b + nginx limit=2/s name=a.b + nginx limit=3/s name=é");
    let text = Sandbox::new().succeeds(&format!("export nginx {chain}"));
    let uses = "limit_req zone=a_b;\nlimit_req zone=a_b_2;\nlimit_req zone=limit;\n";
    assert!(text.contains(uses), "{text}");
}

#[test]
fn the_advice_on_proxies_names_the_header() {
    let text = Sandbox::new().succeeds("export nginx --layer 'nginx limit=1/s key=ip'");
    assert!(text.contains("set_real_ip_from") && text.contains("real_ip_header"), "{text}");
}
