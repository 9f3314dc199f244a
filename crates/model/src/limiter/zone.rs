//! Zones: several limiters that decide on the same states. They share what a key has used, and each
//! compares that amount with its own maximum.

use super::algorithms::LimiterOptions;
use super::bucket::Initial;
use super::config::LimiterConfig;
use super::contract::{KeyedLimiter, ZoneNeeds};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;

/// The keys that decide what passes and leave the meaning of a state alone.
const OWN_KEYS: &[&str] =
    &["limit", "burst", "queue", "delay", "nodelay", "max_wait", "max_queued", "oversize"];

/// A limiter for each of `members`. Any of them can hold the zone's states, and decide as another
/// after [`KeyedLimiter::copy_limit`]. An error comes with the position of the member at fault.
pub fn build_zone(
    members: &[&LimiterConfig],
    epoch: Nanos,
) -> Result<Vec<Box<dyn KeyedLimiter>>, (usize, Error)> {
    let mut needs = ZoneNeeds::default();
    for (index, member) in members.iter().enumerate() {
        let alone = check(member, members[0]).and_then(|()| member.build(epoch));
        needs.delays |= alone.map_err(|error| (index, error))?.delays();
        needs.max_count = needs.max_count.max(member.limit.floor());
    }
    let build =
        |index: usize| members[index].build_in(needs, epoch).map_err(|error| (index, error));
    (0..members.len()).map(build).collect()
}

/// Refuses a `member` that would read the states of `first` with another meaning.
fn check(member: &LimiterConfig, first: &LimiterConfig) -> Result<()> {
    let refuse = |key, what: &str, expected: String| {
        let message =
            format!("the layers of a zone share their state, so they need the same {what}");
        Err(Error::of_key(key, message)
            .help(format!("the first layer of this zone has {expected}")))
    };
    if member.algorithm.name != first.algorithm.name {
        return refuse("type", "type", first.algorithm.name.into());
    } else if member.limit.period() != first.limit.period() {
        return refuse("limit", "period", first.limit.to_string());
    } else if !member.is_window() && member.limit != first.limit {
        return refuse("limit", "rate", first.limit.to_string());
    }
    // A bucket that does not start full keeps the tokens that it holds, not those that it lacks.
    let starts_full =
        !matches!(first.options, LimiterOptions::TokenBucket(it) if it.initial != Initial::Full);
    let is_shared = |key: &str| !OWN_KEYS.contains(&key) || key == "burst" && !starts_full;
    let (ours, theirs) = (member.values(), first.values());
    let differs = |value| !ours.contains(value) || !theirs.contains(value);
    match theirs.iter().chain(&ours).find(|value| is_shared(value.0) && differs(value)) {
        Some((key, value)) if theirs.iter().any(|(known, _)| known == key) => {
            refuse(key, &format!("`{key}`"), value.to_string())
        }
        Some((key, _)) => refuse(key, &format!("`{key}`"), "none".into()),
        None => Ok(()),
    }
}
