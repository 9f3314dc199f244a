//! Checks and links the layers that refer to one another: by a risk label, a `peek`, a zone or a
//! group.

use itertools::Itertools;

use crate::layer::{Layer, PeekKeys, Rule};
use rlsim_base::error::{Error, Result};
use rlsim_base::settings::Settings;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::build_zone;

/// Checks the order of a setup's layers, and resolves their references to one another.
pub(crate) fn link(layers: &mut [Layer]) -> Result<()> {
    if let Some([early, late]) = layers.array_windows().find(|[early, late]| early.at > late.at) {
        let message = format!(
            "`{}` is at the {}, but comes after `{}` at the {}",
            late.name, late.at, early.name, early.at
        );
        return Err(late.table.error_at("at", message).help("list the layers at the client first, then those at the gateway, then those at the server"));
    }
    for index in 0..layers.len() {
        let Layer { name, rule, table, .. } = &layers[index];
        match rule {
            Rule::Risk(risk) => {
                let uses_it = |layer: &&Layer| layer.selectors().any(|it| it.uses(risk.label));
                if let Some(early) = layers[..=index].iter().find(uses_it) {
                    let message = format!("this layer acts on the label `{name}` before it is set");
                    let error = early.table.span.error(message);
                    return Err(error.help("put it after that risk layer"));
                }
                layers.iter().flat_map(Layer::selectors).try_for_each(|it| risk.check_use(it))?;
            }
            Rule::Peek(_) => {
                let PeekKeys { of } = PeekKeys::pick(table)?;
                let stored = |layer: &&Layer| layer.rate().is_some_and(|rate| rate.store.is_some());
                let is_target = |layer| stored(&layer) && layer.name == of.value;
                let Some(target) = layers.iter().position(is_target) else {
                    let message = format!("this setup has no layer `{}` with a store", of.value);
                    let names = layers.iter().filter(stored).map(|layer| &layer.name);
                    return Err(of.error(message).suggest(&of, names));
                };
                layers[index].selector = layers[target].selector.clone();
                layers[index].rule = Rule::Peek(target);
            }
            _ => {}
        }
    }
    for zone in members(layers, |it| it.zone.as_ref()).into_iter().filter(|it| it.len() > 1) {
        for &index in &zone {
            check_member(&layers[index], &layers[zone[0]])?;
            layers[index].shares_state_of = Some(zone[0]);
        }
    }
    link_groups(layers)
}

/// Groups the indices of the layers by `name`, in the order that the names first appear.
fn members(layers: &[Layer], name: impl Fn(&Layer) -> Option<&String>) -> Vec<Vec<usize>> {
    let named = layers.iter().enumerate().filter_map(|(at, layer)| Some((name(layer)?, at)));
    named.into_group_map().into_values().sorted().collect()
}

/// Checks that `layer` keeps its state in the same way as the `first` layer of its zone.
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
        Err(layer.table.error_at(if layer.table.has(key) { key } else { "zone" }, message))
    };
    if let Some((key, _)) = agreements.into_iter().find(|(_, agrees)| !agrees) {
        let names = format!("`{}` and `{}`", layer.name, first.name);
        return refuse(key, format!("{names} share the zone `{zone}`, but not their `{key}`"));
    }
    let Some(rate) = layer.rate() else { return Ok(()) };
    let varying = layer.controller.as_ref().map(|_| "adapt").or(rate.split.then_some("split"));
    let Some(key) = varying.or(layer.key_limits.first_key()) else { return Ok(()) };
    let rule = format!("the layers of the zone `{zone}` need fixed limits");
    refuse(key, format!("{rule}, but this layer's limit changes with `{key}`"))
}

/// Rebuilds the limiters of each zone, so that they can read one another's state.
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

/// Checks that the layers of each group can decide at one instant, and gives them all the same
/// `group_charge`.
fn link_groups(layers: &mut [Layer]) -> Result<()> {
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
