//! Timelines for the rules and defaults that no recording shows.

use super::replayed;

/// The status of each request of `trace`, whose rows have spaces between them.
fn statuses(header: &str, trace: &str, arguments: &str) -> String {
    let rows = replayed(&format!("{header}\n{}\n", trace.replace(' ', "\n")), arguments);
    Vec::from_iter(rows.iter().map(|row| &*row["status"])).join(" ")
}

#[test]
fn one_client_is_answered_as_the_product_answers() {
    for (spec, times, expected) in [
        ("express-rate-limit", "0.5 1 2 3 4 60.4 60.5", "200 200 200 200 200 429 200"),
        ("haproxy http_req_rate=10s ge=3 deny_status=429", "0 1 2", "200 200 429"),
        ("haproxy http_req_rate=10000 gt=1 expire=2s", "0 1 2.5 4.5", "200 403 403 200"),
        (
            "traefik average=1 period=10 burst=2",
            "0 0 0 10.5 10.5 21 21",
            "200 200 429 200 429 200 200",
        ),
        ("kong second=1 minute=2", "0 0.5 1 2 60", "200 429 200 429 200"),
        ("envoy-local max_tokens=2 fill_interval=1s", "0.5 0.5 1 1.5", "200 200 429 200"),
        (
            "envoy-local max_tokens=2 fill_interval=1s no_timer_based_rate_limit_token_bucket=false",
            "0.5 0.5 1 1.5",
            "200 200 200 429",
        ),
        ("envoy-local max_tokens=1 fill_interval=1s filter_enforced=false", "0 0", "200 200"),
        ("bucket4j capacity=3 refillGreedy=1/s initialTokens=1", "5 5 6", "200 429 200"),
        (
            "dotnet limiter=TokenBucket TokenLimit=2 TokensPerPeriod=2 ReplenishmentPeriod=2s",
            "0.5 0.5 2.4 2.5 2.5 2.5",
            "200 200 503 200 200 503",
        ),
        (
            "dotnet limiter=TokenBucket TokenLimit=1 TokensPerPeriod=1 ReplenishmentPeriod=1s QueueLimit=1 AutoReplenishment=false",
            "0 0 0 1",
            "200 200 503 200",
        ),
        (
            "spring-cloud-gateway replenishRate=1 burstCapacity=3 requestedTokens=3 key=client",
            "0 2.9 3",
            "200 429 200",
        ),
        ("aiolimiter max_rate=1 has_capacity", "0 59 60", "200 429 200"),
        ("apisix plugin=limit-count count=1 time_window=5", "1 5 6", "200 503 200"),
        ("ingress-nginx limit-rpm=1", "0 0 0 0 0 0 0", "200 200 200 200 200 200 503"),
    ] {
        let trace = times.replace(' ', ",a ") + ",a";
        assert_eq!(
            statuses("time,client", &trace, &format!("--layer '{spec}'")),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn each_product_counts_by_its_own_key() {
    const TRACE: &str = "0,10.0.0.1,,GET 0,10.0.0.2,,POST 0,10.0.0.2,ann,POST 0,2001:db8:0:1::1,ann,GET \
                         0,2001:db8:0:2::1,,POST";
    for (spec, expected) in [
        ("express-rate-limit limit=1", "200 200 429 200 429"),
        ("express-rate-limit limit=1 ipv6Subnet=64", "200 200 429 200 200"),
        ("laravel maxAttempts=1", "200 200 200 429 200"),
        ("sentinel count=1", "200 429 429 429 429"),
        ("traefik average=1 period=1m key=user", "200 429 200 429 429"),
        ("kong minute=1 limit_by=ip", "200 200 429 200 200"),
        (
            "apisix plugin=limit-count count=1 time_window=9 key=consumer_name",
            "200 200 200 503 200",
        ),
        ("spring-cloud-gateway replenishRate=1", "403 403 200 429 403"),
        ("spring-cloud-gateway replenishRate=1 deny-empty-key=false", "200 200 200 429 200"),
        ("django-ratelimit rate=1/m key=user method=UNSAFE", "200 200 200 200 403"),
        (
            "ingress-nginx limit-rpm=1 limit-burst-multiplier=1 key=global limit-allowlist=10.0.0.2",
            "200 200 200 200 503",
        ),
    ] {
        assert_eq!(
            statuses("time,ip,user,method", TRACE, &format!("--layer '{spec}'")),
            expected,
            "{spec}"
        );
    }
}

#[test]
fn envoy_forgets_all_but_its_most_recent_keys() {
    let layer =
        "--layer 'envoy-local max_tokens=1 fill_interval=1h key=client max_dynamic_descriptors=2'";
    assert_eq!(
        statuses("time,client", "0,a 1,a 2,b 3,c 4,a 5,c", layer),
        "200 429 200 200 200 429"
    );
}

#[test]
fn the_envoy_service_charges_every_descriptor() {
    let layers = "--layer 'envoy-ratelimit unit=second requests_per_unit=1' \
                  --layer 'envoy-ratelimit unit=minute requests_per_unit=3 key=global'";
    assert_eq!(statuses("time,client", "0,a 0,a 0,a 1,b", layers), "200 429 429 429");
}

#[test]
fn only_products_that_weigh_costs_charge_them() {
    let statuses = |spec| statuses("time,client,cost", "0,a,2 0,a,1", &format!("--layer '{spec}'"));
    assert_eq!(statuses("rack-attack limit=2 period=1"), "200 200");
    assert_eq!(statuses("rate-limiter-flexible points=2 duration=1"), "200 429");
}

#[test]
fn a_product_on_a_store_counts_across_replicas() {
    for (spec, expected) in [
        ("kong minute=1 hour=9", "200 200"),
        ("kong minute=1 hour=9 policy=redis", "200 429"),
        ("redis-rate Rate=1", "200 429"),
    ] {
        let arguments = format!("--layer '{spec}' --set gateway.replicas=2");
        assert_eq!(statuses("time,client", "0,a 0,a", &arguments), expected, "{spec}");
    }
}

#[test]
fn resilience4j_holds_a_refused_caller_for_its_time_out() {
    let toml = "traffic.t = { pattern = 'workers', total = 3 }\n\
                layer.l = { type = 'resilience4j', limitForPeriod = 1, limitRefreshPeriod = '1m', timeoutDuration = 2000 }";
    let decisions = crate::common::decisions(toml);
    assert_eq!(crate::common::column(&decisions, "time"), [0.0, 0.0, 2.0]);
}
