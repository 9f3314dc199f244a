//! Zones, whose layers share their keys' state, and groups, whose layers decide together.

use itertools::Itertools;

use crate::layer::{Layer, Rule};
use rlsim_base::error::{Error, Result};
use rlsim_base::units::Nanos;
use rlsim_model::limiter::build_zone;

/// The positions of the layers that have each `name`, in the order that the names first appear.
fn members(layers: &[Layer], name: impl Fn(&Layer) -> Option<&String>) -> Vec<Vec<usize>> {
    let named = layers.iter().enumerate().filter_map(|(at, layer)| Some((name(layer)?, at)));
    named.into_group_map().into_values().sorted().collect()
}

/// Checks that the layers of each zone keep their state alike, and links them to the first.
pub(crate) fn link_zones(layers: &mut [Layer]) -> Result<()> {
    for zone in members(layers, |it| it.zone.as_ref()).into_iter().filter(|it| it.len() > 1) {
        for &index in &zone {
            check_member(&layers[index], &layers[zone[0]])?;
            layers[index].shares_state_of = Some(zone[0]);
        }
    }
    Ok(())
}

fn check_member(layer: &Layer, first: &Layer) -> Result<()> {
    let zone = layer.zone.as_deref().unwrap_or_default();
    let storage = |layer: &Layer| layer.rate().map_or((None, None), |it| (it.store, it.sync));
    let agreements = [
        ("type", layer.kind == first.kind),
        ("at", layer.at == first.at),
        ("key", layer.selector.key == first.selector.key),
        ("ip_prefix", layer.selector.ip_prefix == first.selector.ip_prefix),
        ("store", storage(layer).0 == storage(first).0),
        ("sync", storage(layer).1 == storage(first).1),
    ];
    let refuse = |key, message: String| {
        Err(layer
            .table
            .error_at(if layer.table.get(key).is_some() { key } else { "zone" }, message))
    };
    if let Some((key, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
        let (name, other) = (&layer.name, &first.name);
        return refuse(
            key,
            format!("`{name}` and `{other}` share the zone `{zone}`, but not their `{key}`"),
        );
    }
    let Some(rate) = layer.rate() else { return Ok(()) };
    let moves = [("adapt", layer.adapter.is_some()), ("split", rate.split)];
    let moving = moves.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key);
    match moving.or(layer.key_limits.first_key()) {
        Some(key) => refuse(
            key,
            format!(
                "the layers of the zone `{zone}` need fixed limits, and `{key}` varies this one"
            ),
        ),
        None => Ok(()),
    }
}

/// Gives the rate limits of each zone limiters that can read one another's states.
pub(crate) fn build_zones(layers: &mut [Layer], epoch: Nanos) -> Result<()> {
    for zone in members(layers, |it| it.shares_state_of.and(it.rate()).and(it.zone.as_ref())) {
        let configs = zone.iter().filter_map(|&at| Some(&layers[at].rate()?.config)).collect_vec();
        let limiters = build_zone(&configs, epoch)
            .map_err(|(member, error)| layers[zone[member]].table.locate(error))?;
        for (&index, limiter) in zone.iter().zip(limiters) {
            if let Rule::Rate(rate) = &mut layers[index].rule {
                rate.limiter = limiter;
            }
        }
    }
    Ok(())
}

/// Checks that the layers of each group can decide at one instant, and gives all its `group_charge`.
pub(crate) fn link_groups(layers: &mut [Layer]) -> Result<()> {
    let charge = |layer: &Layer| layer.rate()?.group_charge;
    if let Some(layer) = layers.iter().find(|it| charge(it).is_some() && it.group().is_none()) {
        return Err(layer.table.error_at("group_charge", "`group_charge` needs a `group`"));
    }
    for group in members(layers, Layer::group).into_iter().filter(|it| it.len() > 1) {
        let chosen = group.iter().find_map(|&index| charge(&layers[index]));
        for (&index, in_turn) in group.iter().zip(group[0]..) {
            let layer = &layers[index];
            if index != in_turn {
                let reason = format!("`{}` stands between them", layers[in_turn].name);
                return Err(apart(layer, "group", &reason));
            } else if layer.at != layers[group[0]].at {
                return Err(apart(layer, "at", "they are not at one position"));
            } else if layer.rate().is_some_and(|rate| rate.awaited_store().is_some()) {
                let error = apart(layer, "store", "this one waits for a store");
                return Err(error.help("give it `sync`, or leave out `store` or `group`"));
            } else if charge(layer).is_some_and(|own| Some(own) != chosen) {
                return Err(apart(layer, "group_charge", "they differ in `group_charge`"));
            }
            if let Rule::Rate(rate) = &mut layers[index].rule {
                rate.group_charge = chosen;
            }
        }
    }
    Ok(())
}

fn apart(layer: &Layer, key: &str, reason: &str) -> Error {
    let group = layer.group().map_or("", |name| name);
    layer.table.error_at(key, format!("the layers of `{group}` cannot decide together: {reason}"))
}
