//! Spring Cloud Gateway's `RedisRateLimiter`.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[("key-resolver", "name the label that it returns in `key`")],
    defaults: Defaults { key: "user", tells_retry: false, ..Defaults::MIDDLEWARE },
    rule: "A bucket of `burstCapacity` tokens gains `replenishRate` as each second of the clock \
        begins, and a request takes `requestedTokens`. Each route has its own buckets, so write a \
        layer for each.",
    surprises: &[
        "The tokens of a whole second arrive all at once.",
        "A request without a key gets 403. Under the default key, that is every guest.",
    ],
    evidence: Evidence::recorded(
        "the Lua script of Spring Cloud Gateway 5.0.3 on Redis 7.0.15",
        "the defaults, the key and the statuses",
    ),
    examples: &[(
        "",
        "replenishRate={count} requestedTokens={seconds} burstCapacity={count*seconds}",
    )],
};

settings! {
    pub struct Parameters {
        /// The tokens that each second adds.
        rate as "replenishRate": Count<1>,
        /// The most tokens that a bucket holds, which is at least the rate. Default: 1.
        capacity as "burstCapacity": Count<1> = Count(1),
        /// The tokens that a request takes. Default: 1.
        cost as "requestedTokens": Count<1, { u32::MAX as u64 }> = Count(1),
        /// Whether a request without a key gets 403. Default: true.
        denies_empty_key as "deny-empty-key": bool = true,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let Parameters { rate: Count(rate), capacity: Count(capacity), cost: Count(cost), .. } = params;
    demand(capacity >= rate, "burstCapacity", "at least the `replenishRate`")?;
    demand(cost <= capacity, "requestedTokens", "at most the `burstCapacity`")?;
    let bucket = Part::bucket(Rate::new(rate, Nanos::SECOND), capacity)
        .with("refill", "tick")
        .with("cost", cost)
        .named("bucket")
        .shared_if(true);
    let key = if written.get("key").is_some() { written_key(written) } else { Some("user") };
    let labels = Vec::from_iter(key.into_iter().flat_map(|key| key.split('|')));
    let can_be_empty =
        !labels.is_empty() && !labels.iter().any(|it| ["ip", "client", "global"].contains(it));
    if !(params.denies_empty_key && can_be_empty) {
        return Ok(vec![bucket]);
    }
    let guard = Part::without_limit("block").named("empty-key").with("status", 403);
    let guard =
        labels.iter().fold(guard, |part, label| part.with(&format!("match.\"{label}\""), "\"\""));
    Ok(vec![guard, bucket])
}
