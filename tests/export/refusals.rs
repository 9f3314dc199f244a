//! What cannot be exported exactly is refused, and what is offered instead can be.

use super::layers;
use crate::common::Sandbox;

/// Layers that nginx cannot be, and a part of the reason.
pub const NGINX: &[(&str, &str)] = &[
    ("nginx limit=5/h burst=2", "whole count per second or minute"),
    ("nginx limit=17/45s", "whole count per second or minute"),
    ("token-bucket limit=100/m burst=20", "rounds"),
    ("gcra limit=1/100y", "rounds"),
    ("gcra limit=1000000000000/ns max_wait=1y", "rounds"),
    ("token-bucket limit=10/s refill=tick", "continuously"),
    ("token-bucket limit=10/s initial=empty", "whole burst"),
    ("gcra limit=3/s max_wait=500ms", "not by time"),
    ("gcra limit=3/s max_wait=forever", "not by time"),
    ("fixed-window limit=100/m", "no fixed-window"),
    ("sliding-log limit=5/d key=user|ip match.request_uri=/login,/a?b", "no sliding-log"),
    ("guava limit=10/s", "no guava"),
    ("concurrency limit=5", "only rate limits"),
    ("block + nginx limit=1/s", "only rate limits"),
    ("nginx limit=1/s ban=1h", "bans"),
    ("nginx limit=1/s fallback=true", "degraded"),
    ("nginx limit=1/s retry_after=true", "when to retry"),
    ("nginx limit=1/s at=client", "in each client"),
    ("gcra limit=1/s split=true", "instances"),
    ("gcra limit=1/s adapt.by=replicas", "controller"),
    ("nginx limit=1/s key=api_key", "--var 'api_key="),
    ("nginx limit=1/s match.attempt=1", "no variable for the label `attempt`"),
    ("nginx limit=1/s key=ip ip_prefix=22,60", "whole byte"),
    ("nginx limit=1/s key=http_x_real_ip ip_prefix=24,64", "address of the connection"),
    (r"nginx limit=1/s match.path='~^/(a)\1'", "a back-reference"),
    ("nginx limit=1/s match.path='~a{501}'", "a count above 500"),
    ("nginx limit=1/s match.ip=255.255.255.255/32", "no address"),
    ("nginx limit=1/s shadow=true + nginx limit=2/s", "dry run"),
    ("nginx limit=1/s + nginx limit=2/s at=server", "another nginx"),
    (r#"gcra limit=1/s match.agent="it's \u0022a, b\u0022" + nginx limit=2/s"#, "stays charged"),
];

const REDIS: &[(&str, &str)] = &[
    ("sliding-buckets limit=100/m", "no script"),
    ("leaky-bucket limit=3/s", "no script"),
    ("leaky-bucket limit=1/100y", "no script"),
    ("nginx limit=100/m burst=5 delay=2", "no script"),
    ("guava limit=10/s max_wait=forever", "no script"),
    ("token-bucket limit=10/s initial=empty", "whole burst"),
    ("gcra limit=10/s max_wait=forever", "without bound"),
    ("gcra limit=10/s max_wait=1500ns", "microseconds"),
    ("sliding-log limit=10/1500ns", "microseconds"),
    ("sliding-counter limit=1000000/d", "53 bits"),
    ("token-bucket limit=1000003/d", "53 bits"),
    ("gcra limit=1/d burst=1000000000000", "53 bits"),
    ("fixed-window limit=1/100y", "53 bits"),
    ("gcra limit=1/s ban=1h", "bans"),
    ("gcra limit=1/s max_wait=1s + fixed-window limit=9/m", "after its delay"),
];

/// The flags that a refusal offers.
pub fn nearest(refusal: &str) -> Option<String> {
    Some(refusal.split_once("the nearest that can be exported: ")?.1.lines().next()?.to_owned())
}

#[test]
fn each_refusal_gives_its_reason_and_layers_that_export() {
    let sandbox = Sandbox::new();
    for (target, cases) in [("nginx", NGINX), ("redis-lua", REDIS)] {
        for (chain, reason) in cases {
            let done = sandbox.rlsim(&format!("export {target} {}", layers(chain)));
            assert_eq!((done.code, &*done.stdout), (2, ""), "{chain}\n{}", done.stderr);
            assert!(done.stderr.contains(reason), "{}", done.stderr);
            match nearest(&done.stderr) {
                Some(flags) => drop(sandbox.succeeds(&format!("export {target} {flags}"))),
                None => assert!(!chain.contains('/'), "{}", done.stderr),
            }
        }
    }
}

#[test]
fn the_nearest_layer_keeps_all_that_it_can() {
    for (target, spec, wanted) in [
        (
            "nginx",
            "token-bucket limit=100/m burst=20 key=user|ip except.path=/health name=api",
            "nginx limit=100/m burst=19 nodelay=true key=user|ip except.path=/health name=api",
        ),
        (
            "nginx",
            "nginx limit=5/h burst=2 shadow=true",
            "nginx limit=1/m burst=2 key=ip shadow=true",
        ),
        (
            "nginx",
            "gcra limit=3/s burst=2 max_wait=500ms",
            "nginx limit=3/s burst=2 delay=1 key=ip",
        ),
        ("redis-lua", "leaky-bucket limit=4/s queue=2", "gcra limit=4/s burst=1 max_wait=500ms"),
        ("redis-lua", "sliding-counter limit=1000000/d", "gcra limit=1000000/d burst=1000000"),
        ("redis-lua", "gcra limit=1000003/d", "gcra limit=1000000/d burst=1000003"),
    ] {
        let refusal = Sandbox::new().refuses(&format!("export {target} {}", layers(spec)));
        assert_eq!(nearest(&refusal), Some(format!("--layer '{wanted}'")));
    }
}

const SCENARIO: &str = r#"
duration = "1s"
[traffic.users]
pattern = "steady"
rate = "5/s"
[store.redis]
[layer.api]
type = "token-bucket"
limit = "10/s"
"#;

#[test]
fn what_surrounds_a_layer_counts_too() {
    let sandbox = Sandbox::new();
    sandbox.write("api.toml", SCENARIO);
    sandbox.write("trace.csv", "time,cost\n0,1\n1,4\n");
    sandbox.write("nat.csv", "time,client,ip\n0,ann,10.0.0.1\n");
    sandbox.write("plain.csv", "time,ip\n0,10.0.0.1\n");
    sandbox.write("keys.csv", "time,api_key\n0,k1\n1,k2\n");
    let logged = "traffic.users={ pattern = \"log\", file = \"trace.csv\" }";
    let keyed = "traffic.users.file=keys.csv";
    for (target, sets, reason) in [
        ("nginx", &["traffic.users.cost=2"][..], Some("costs")),
        ("nginx", &[logged], Some("costs")),
        ("nginx", &[logged, "type=nginx"], None),
        ("nginx", &[logged, "traffic.users.file=plain.csv"], None),
        ("nginx", &[logged, "traffic.users.file=nat.csv"], Some("by address")),
        ("nginx", &[logged, keyed, "traffic.users.fields.client=api_key"], Some("by address")),
        ("nginx", &[logged, keyed, "traffic.users.fields.user=api_key", "key=user"], Some("Basic")),
        ("nginx", &["traffic.users.retry.attempts=3"], Some("when to retry")),
        ("nginx", &["traffic.users.retry.attempts=3", "retry_after=false"], None),
        ("nginx", &["traffic.users.client.ip=office"], Some("by address")),
        ("nginx", &["traffic.users.client.ip=office", "key=ip"], None),
        ("nginx", &["store=redis"], Some("store")),
        ("nginx", &["gateway.replicas=3"], None),
        ("redis-lua", &["gateway.replicas=3"], Some("counts alone")),
        ("redis-lua", &["gateway.replicas=3", "store=redis", "traffic.users.cost=2"], None),
        ("redis-lua", &["store=redis", "store.redis.atomic=false"], Some("atomic")),
        ("redis-lua", &["store=redis", "sync=1s"], Some("intervals")),
    ] {
        let sets: String = sets.iter().map(|set| format!(" --set '{set}'")).collect();
        let done = sandbox.rlsim(&format!("export {target} api.toml{sets}"));
        assert_eq!(done.code, if reason.is_some() { 2 } else { 0 }, "{sets}\n{}", done.stderr);
        assert!(done.stderr.contains(reason.unwrap_or_default()), "{}", done.stderr);
    }
}

#[test]
fn setups_layers_and_variables_are_chosen_by_name() {
    let sandbox = Sandbox::new();
    let more = "[layer.busy]\ntype = 'concurrency'\nlimit = 5\n\
                [setup.none]\nlayers = []\n[setup.strict]\nlayer.api.limit = '2/s'\n";
    sandbox.write("api.toml", format!("{SCENARIO}{more}"));
    let chosen = "api.toml --setup strict --only api";
    for (arguments, message) in [
        ("nginx api.toml", "among: none, strict"),
        ("nginx api.toml --setup strikt", "did you mean `strict`?"),
        ("nginx api.toml --setup none", "no layer to export"),
        ("nginx api.toml --setup strict", "--only NAME"),
        ("nginx api.toml --setup strict --only apy", "did you mean `api`?"),
        (&format!("nginx {chosen} --var 'clint=$a'"), "did you mean `client`?"),
        (&format!("nginx {chosen} --var 'client=$a; return 200'"), "one variable"),
        (&format!("nginx {chosen} --var client="), "single quotes"),
        (&format!("redis-lua {chosen} --var 'client=$a'"), "is for nginx"),
        ("nginx --layer 'all limit=1/s'", "fixed-window, sliding-log"),
    ] {
        let refusal = sandbox.refuses(&format!("export {arguments}"));
        assert!(refusal.contains(message), "{refusal}");
    }
    let text = sandbox.succeeds(&format!("export nginx {chosen} --var 'client=$http_x_api_key'"));
    assert!(text.contains("limit_req_zone $http_x_api_key zone=api:10m rate=2r/s;"), "{text}");
}
