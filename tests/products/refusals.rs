//! What a product cannot do is refused by name.

use rlsim_scenario::product::PRODUCTS;

use crate::common::{Sandbox, prepare};

#[test]
fn every_unmodelled_parameter_is_refused_by_name() {
    for product in PRODUCTS {
        for (key, advice) in product.profile.unmodelled {
            let layer = format!("layer.l = {{ type = '{}', {key} = 1 }}", product.name);
            let error = prepare(&format!("traffic.t = {{ pattern = 'burst', size = 1 }}\n{layer}"));
            let error = error.unwrap_err().to_string();
            assert!(
                error.contains(&format!("`{key}` is not modelled")) && error.contains(advice),
                "{error}"
            );
        }
    }
}

#[test]
fn a_parameter_that_would_be_ignored_or_is_out_of_range_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("trace.csv", "time,client\n0.5,a\n");
    for (spec, fault) in [
        ("traefik burst=3", "`average` must be at least 1"),
        ("traefik averge=3", "did you mean `average`?"),
        ("traefik average=3 limit=3/s", "traefik takes no `limit`"),
        ("traefik average=3 cost=2", "traefik takes no `cost`"),
        ("haproxy http_req_rate=1s", "`gt` is missing"),
        ("haproxy http_req_rate=1s gt=1 ge=2", "takes no `ge`"),
        ("haproxy http_req_rate=1s gt=1 deny_status=429 status=503", "takes no `status`"),
        ("rack-attack limit=1 period=0.5", "whole seconds"),
        ("django-rest-framework rate=5/10m", "per sec, min, hour or day"),
        (
            "upstash limiter=fixedWindow tokens=1 window=1s maxTokens=3",
            "fixedWindow takes no `maxTokens`",
        ),
        ("bucket4j capacity=1,2 refillGreedy=1/s", "one value for each `capacity`"),
        ("dotnet limiter=Concurrency PermitLimit=1 peak_over=1s", "takes no `peak_over`"),
        (
            "dotnet limiter=Concurrency PermitLimit=1 QueueLimit=1 QueueProcessingOrder=NewestFirst",
            "`NewestFirst` is not modelled",
        ),
        ("sentinel count=0.5", "at least 1"),
        ("spring-cloud-gateway replenishRate=5 key=client", "`burstCapacity` must be at least"),
        ("spring-cloud-gateway replenishRate=1", "no request has the label `user`"),
        ("kong policy=redis", "needs one of `second`"),
        ("kong minute=1 key=tenant", "no request has the label `tenant`"),
        ("ingress-nginx limit-rps=1 limit-allowlist=office", "addresses or ranges"),
        ("symfony-window limit=1/s", "unknown type"),
    ] {
        let error = sandbox.refuses(&format!("replay trace.csv --layer '{spec}'"));
        assert!(error.contains(fault), "{spec}\n{error}");
    }
}
