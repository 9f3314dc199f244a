//! The exported zones in a real nginx, against the simulator.
//!
//! At one request a minute, no test lasts long enough for a key to earn another.

mod filters;
mod replays;
pub mod site;

use std::time::{Duration, Instant};

use super::{AWKWARD, layers, nginx, refusals};
use crate::common::Sandbox;
use site::{PLAIN, ask, command, start};

#[test]
#[ignore = "needs nginx"]
fn every_file_passes_the_check_of_nginx() {
    let sandbox = Sandbox::new();
    sandbox.write("awkward.toml", AWKWARD);
    let long =
        format!("nginx limit=1/s name={0} key=user|ip,path match.path={0}*", "x".repeat(3000));
    let ranges = "nginx limit=1/s match.ip=0.0.0.0/0,10.0.0.1/8,10.0.0.0/8,::/0";
    let many = ["nginx limit=1/s key=user|ip,endpoint match.path=/a except.ip=::/0"; 4].join(" + ");
    let exact = nginx::ZONES.iter().map(|case| case.0).chain([&*long, ranges, &many]).map(layers);
    let nearest = refusals::NGINX.iter().filter_map(|(chain, _)| {
        refusals::nearest(&sandbox.refuses(&format!("export nginx {}", layers(chain))))
    });
    for arguments in exact.chain(nearest).chain(["awkward.toml".to_owned()]) {
        let checked = command(&sandbox, &arguments, PLAIN).arg("-t").output().unwrap();
        let report = String::from_utf8_lossy(&checked.stderr);
        assert!(checked.status.success() && !report.contains("[warn]"), "{arguments}\n{report}");
    }
}

/// A bucket's rate is at least one a second, so the time that the burst took sets a bound.
#[test]
#[ignore = "needs nginx"]
fn a_token_bucket_admits_its_burst() {
    let sandbox = Sandbox::new();
    let server = start(&sandbox, &layers("token-bucket limit=1/s burst=20 key=global"), PLAIN);
    let start = Instant::now();
    let statuses = [(); 40].map(|()| ask(&server, "GET /", &[]).0);
    let earned = (start.elapsed() + Duration::from_millis(20)).as_secs() as usize;
    let admitted = statuses.iter().filter(|&&status| status == 200).count();
    assert!((20..=20 + earned).contains(&admitted), "{statuses:?}");
}

#[test]
#[ignore = "needs nginx"]
fn a_shadow_is_a_dry_run_that_queues_and_rejects_in_name_only() {
    let sandbox = Sandbox::new();
    let server =
        start(&sandbox, &layers("nginx limit=1/m burst=3 delay=1 key=global shadow=true"), PLAIN);
    for verdict in ["PASSED", "PASSED", "DELAYED_DRY_RUN", "DELAYED_DRY_RUN", "REJECTED_DRY_RUN"] {
        assert_eq!(ask(&server, "GET /", &[]), (200, verdict.to_owned()));
    }
}

#[test]
#[ignore = "needs nginx"]
fn patterns_stay_text() {
    let sandbox = Sandbox::new();
    sandbox.write("awkward.toml", AWKWARD);
    let server = start(&sandbox, "awkward.toml", PLAIN);
    for (agent, is_limited) in [
        (r#"a"; } $uri {\n#'"#, true),
        (r#"a"; } / {\n#'"#, false),
        ("é, (x)", true),
        ("é, x", false),
        ("default", true),
        ("Default", false),
        ("x~", true),
        (r##""; } $uri \"#"##, true),
        (r##""; } / \"#"##, false),
        ("", false),
    ] {
        let (_, verdict) =
            ask(&server, "GET /", &[("X-Forwarded-For", "10.0.0.1"), ("User-Agent", agent)]);
        assert_eq!(!verdict.is_empty(), is_limited, "{agent}");
    }
}
