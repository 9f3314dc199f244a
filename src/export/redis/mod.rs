//! One atomic Lua script for Redis: a header, the layers, the algorithms in use, and a driver.

mod script;

use itertools::Itertools;

use super::{Chain, RateLayer, comment, key_parts};
use rlsim_base::error::Result;
use rlsim_scenario::{KeyRule, OnFailure, Plan, Position, Spec};
use script::LuaLayer;

const HEADER: &str = include_str!("header.lua");
const PRELUDE: &str = include_str!("prelude.lua");
const DRIVER: &str = include_str!("driver.lua");

/// The script that makes Redis decide as `chain` does.
pub fn redis_lua(chain: &Chain<'_>) -> Result<String> {
    let count = chain.kept().count();
    let nearest = |(index, limit): (usize, RateLayer<'_>)| {
        let spec = LuaLayer::nearest(limit, index + 1 == count).spec();
        spec.with_selector(&limit.layer.selector, &chain.plan.labels).replacing(limit.layer)
    };
    write(chain).map_err(|error| chain.offer(error, chain.kept().enumerate().map(nearest)))
}

fn write(chain: &Chain<'_>) -> Result<String> {
    chain.check("a script")?;
    let (plan, count) = (chain.plan, chain.layers.len());
    let (mut keys, mut layers, mut functions) = (String::new(), String::new(), Vec::new());
    for (index, limit) in chain.limits().enumerate() {
        let script = LuaLayer::exact(limit)?;
        check_placement(limit, plan)?;
        if script.delays() && index + 1 < count {
            return limit.refuse("max_wait", "the layers after it would decide after its delay");
        }
        functions.push(script.function());
        keys += &comment("--", &format!("KEY{}: {}", index + 1, describe_key(limit, plan)));
        let spec = Spec::of_rule(limit.layer).with_selector(&limit.layer.selector, &plan.labels);
        layers += &comment("  --", &format!("{}: {spec}", limit.layer.name));
        layers += &format!("  {},\n", script.table());
    }
    let version = env!("CARGO_PKG_VERSION");
    let names = (1..=count).map(|number| format!("KEY{number}")).join(" ");
    let call = comment("--  ", &format!("EVALSHA SHA {count} {names} [COST [NOW]]"));
    Ok(format!(
        "-- A rate limit for Redis 5 or later, written by rlsim {version}. Load it with SCRIPT LOAD.\n\
         --\n{call}--\n{keys}{HEADER}\n\
         local LAYERS = {{\n{layers}}}\n\n\
         -- A dry run counts as usual and reports retry_after, but allows everything at once.\n\
         local DRY_RUN = {}\n\n{PRELUDE}\n{}\n{DRIVER}",
        chain.is_dry_run(),
        functions.iter().unique().join("\n"),
    ))
}

/// Refuses state that was not simulated as one atomic store.
fn check_placement(limit: RateLayer<'_>, plan: &Plan) -> Result<()> {
    let RateLayer { layer, rule } = limit;
    let is_private = layer.at == Position::Client && layer.selector.key == KeyRule::Client;
    match rule.store.map(|store| &plan.system.stores[store]) {
        Some((name, store)) if !store.atomic => {
            limit.refuse("store", format!("a script is atomic, and the store `{name}` is not"))
        }
        None if plan.has_several(layer.at) && !is_private && !rule.shared => {
            let reason = format!("each {} counts alone, and in Redis all count together", layer.at);
            let help = "give the layer a `store` to simulate that";
            limit.refuse("at", reason).map_err(|error| error.help(help))
        }
        _ => Ok(()),
    }
}

/// Describes what the script's caller must do for a layer: build its key and apply its filters.
fn describe_key(RateLayer { layer, rule }: RateLayer<'_>, plan: &Plan) -> String {
    let (selector, name) = (&layer.selector, &layer.name);
    let mut text = match &selector.key {
        KeyRule::Global => format!("One key for all requests, such as {name}."),
        KeyRule::Client => format!("A key for each client, such as {name}:CLIENT."),
        KeyRule::Labels(_) => describe_labels(name, &key_parts(&selector.key, plan)),
    };
    let uses = |name| plan.label(name).is_some_and(|label| selector.uses(label));
    if uses("path") || uses("endpoint") {
        text += " Take the path as it is routed: decoded, with //, . and .. resolved, no query.";
    }
    if uses("host") {
        text += " Take the host in lower case, without port or final dot.";
    }
    if let Some((v4, v6)) = selector.ip_prefix {
        text += &format!(" Cut addresses to /{v4} (IPv4) and /{v6} (IPv6).");
    }
    if selector.conditions().next().is_some() {
        text += " Only for requests that fit its match and not its except: see LAYERS below.";
    }
    if layer.fallback {
        text += " Give what it rejects a degraded answer.";
    }
    if let Some((_, store)) = rule.store.map(|store| &plan.system.stores[store]) {
        let action = match store.on_failure {
            OnFailure::Open => "allow the request",
            OnFailure::Closed => "reject the request",
            OnFailure::Local => "apply the limit locally",
        };
        text += &format!(" Without a reply in {}, {action}.", store.timeout);
    }
    text
}

/// How to name the key of `layer` that is made of `parts`, so that no two keys share a name.
fn describe_labels(layer: &str, parts: &[Vec<&str>]) -> String {
    let (has_choices, is_composite) = (parts.iter().any(|part| part.len() > 1), parts.len() > 1);
    let field = |part: &[&str], choice: usize| {
        let label = part[choice.min(part.len() - 1)];
        let tag = if part.len() > 1 { format!(":{label}") } else { String::new() };
        format!("{tag}{}:{}", if is_composite { ":LENGTH" } else { "" }, label.to_uppercase())
    };
    let example = |choice| format!("{layer}{}", parts.iter().map(|it| field(it, choice)).join(""));
    let choices = parts.iter().map(Vec::len).max().unwrap_or(1);
    let mut text = format!(
        "A key for each {}: {}.",
        parts.iter().map(|part| part.join(" or else ")).join(", and for each "),
        (0..choices).map(example).join(" or "),
    );
    if has_choices {
        text += " The label's name keeps equal values of different labels apart.";
    }
    if is_composite {
        text += " LENGTH counts the bytes of the next value, so that values never run together.";
    }
    text + " Without a value, pass an empty key."
}
