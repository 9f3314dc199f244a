//! The rate-limiting annotations of Kubernetes' ingress-nginx.

use itertools::Itertools;

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("limit-conn-zone-variable", "name the variable's label in `key`"),
        ("limit-rate", "the speed of responses is not simulated"),
        ("limit-rate-after", "the speed of responses is not simulated"),
        (
            "global-rate-limit",
            "ingress-nginx 1.12 removed it; use a `sliding-counter` layer with a `store`",
        ),
    ],
    defaults: Defaults {
        key: "ip",
        status: 503,
        tells_retry: false,
        has_status_parameter: true,
        ..Defaults::MIDDLEWARE
    },
    rule: "`limit-rps` and `limit-rpm` each become nginx's `limit_req` with `nodelay`, and a burst of \
        the limit times `limit-burst-multiplier`. `limit-connections` becomes `limit_conn`.",
    surprises: &[
        "The default multiplier is 5, so a limit of 100 a minute passes 501 requests at once.",
        "Each replica of the controller counts alone.",
    ],
    evidence: Evidence::recorded(
        "nginx 1.22.1 with the directives that the controller writes, on a real clock; the controller itself did not run",
        "how annotations become directives, the defaults and `limit-connections`",
    ),
    examples: &[("", "limit-rp{u}={count}")],
};

settings! {
    pub struct Parameters {
        /// The requests that an address may make in a second.
        per_second as "limit-rps": Option<Count<1, 1_000_000>>,
        /// The requests that an address may make in a minute.
        per_minute as "limit-rpm": Option<Count<1, 1_000_000>>,
        /// The burst, as a multiple of each limit. Default: 5.
        multiplier as "limit-burst-multiplier": Count<1, 1_000_000> = Count(5),
        /// The requests that an address may have in flight.
        connections as "limit-connections": Option<Count<1>>,
        /// The addresses and ranges that are exempt.
        allowlist as "limit-allowlist": OneOrMany<String>,
        /// The former name of `limit-allowlist`.
        whitelist as "limit-whitelist": OneOrMany<String>,
        /// The status of a rejection by rate. Default: 503.
        rate_status as "limit-req-status-code": Status = Count(503),
        /// The status of a rejection by connections. Default: 503.
        connections_status as "limit-conn-status-code": Status = Count(503),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let lists = params.allowlist.iter().chain(params.whitelist.iter());
    let exempt = lists.flat_map(|list| list.split(',')).map(str::trim).collect_vec();
    let is_range =
        |it: &&str| it.parse::<ipnet::IpNet>().is_ok() || it.parse::<std::net::IpAddr>().is_ok();
    demand(exempt.iter().all(is_range), "limit-allowlist", "addresses or ranges")?;
    if !exempt.is_empty() {
        refuse_unused(written, &["except"], "a layer with `limit-allowlist`")?;
    }
    let rates =
        [("rps", params.per_second, Nanos::SECOND), ("rpm", params.per_minute, Nanos::MINUTE)];
    let zones = rates.into_iter().filter_map(|(name, count, period)| {
        let Count(count) = count?;
        let part = Part::new("nginx", Rate::new(count, period))
            .with("burst", count * params.multiplier.0)
            .with("nodelay", true);
        Some(part.with("status", params.rate_status.0).named(name))
    });
    let connections = params.connections.map(|Count(limit)| {
        Part::new("concurrency", limit)
            .with("status", params.connections_status.0)
            .named("connections")
    });
    let exempted =
        |part: Part| part.with_if(!exempt.is_empty(), "except.ip", exempt.iter().join(","));
    let parts = Vec::from_iter(zones.chain(connections).map(exempted));
    if parts.is_empty() {
        return Err(Error::new(
            "ingress-nginx needs one of `limit-rps`, `limit-rpm` and `limit-connections`",
        ));
    }
    Ok(parts)
}
