//! `limit_req` zones for nginx's `http` block.

mod blocks;
mod key;
mod map_key;
mod overlap;
mod variables;
mod zone;

pub use key::{PATH_MAPS as NGINX_PATH_MAPS, network_patterns as nginx_network_patterns};
pub use variables::Variable;

use super::{Chain, RateLayer, comment};
use key::KeyWriter;
use overlap::overlap;
use rlsim_base::error::{Error, Result};
use rlsim_model::traffic::Class;
use rlsim_scenario::{KeyRule, Plan, Position, Spec};
use variables::Variables;
use zone::LimitReq;

/// The configuration that makes nginx decide as `chain` does. `given` says where labels come from.
pub fn nginx(chain: &Chain<'_>, given: &[Variable]) -> Result<String> {
    let variables = Variables::new(chain.plan, given)?;
    let nearest = |limit: RateLayer<'_>| {
        let selector = variables.nearest(&limit.layer.selector);
        let spec =
            LimitReq::nearest(limit).spec().with_if(selector.key == KeyRule::Client, "key", "ip");
        spec.with_selector(&selector, &chain.plan.labels).replacing(limit.layer)
    };
    write(chain, &variables)
        .map_err(|error| chain.offer(advise_editing(error, chain), chain.kept().map(nearest)))
}

/// An imported configuration has its keys and locations in derived labels, which are not exported.
/// Its owner needs only the numbers, to put them into the files that were imported.
fn advise_editing(error: Error, chain: &Chain<'_>) -> Error {
    let is_imported = |it: &RateLayer<'_>| {
        it.rule.algorithm.forms_group && chain.derived_label(it.layer).is_some()
    };
    let settings = chain.limits().filter(is_imported).filter_map(|limit| {
        let zone = LimitReq::exact(limit).ok()?;
        Some(format!("{}: rate={}{}", limit.layer.name, zone.rate(), zone.parameters()))
    });
    match settings.collect::<Vec<_>>().join("; ") {
        none if none.is_empty() => error,
        all => error.help(format!(
            "to keep the keys and locations of an imported configuration, edit it to have {all}"
        )),
    }
}

fn write(chain: &Chain<'_>, variables: &Variables<'_>) -> Result<String> {
    chain.check("nginx")?;
    let (plan, limits) = (chain.plan, Vec::from_iter(chain.limits()));
    let mut keys = KeyWriter::new(variables);
    let (mut zones, mut uses) = (String::new(), String::new());
    for (index, &limit) in limits.iter().enumerate() {
        let zone = LimitReq::exact(limit)?;
        check_context(limit, plan)?;
        check_order(&limits[..=index])?;
        variables.check(limit)?;

        let name = keys.blocks.unused_name(&limit.layer.name);
        let key = keys.key(&name, &limit.layer.selector);
        let spec = Spec::of_rule(limit.layer).with_selector(&limit.layer.selector, &plan.labels);
        zones += &format!("\n{}", comment("#", &format!("{}: {spec}", limit.layer.name)));
        zones += &comment("#", &zone.explanation());
        zones += &std::mem::take(&mut keys.blocks.text);
        let (size, rate) = (megabytes(plan), zone.rate());
        zones += &format!("limit_req_zone {key} zone={name}:{size}m rate={rate};\n");
        uses += &format!("limit_req zone={name}{};\n", zone.parameters());
    }
    let version = env!("CARGO_PKG_VERSION");
    let notes: String = keys.notes().map(|note| format!("#\n{}", comment("#", note))).collect();
    let dry_run = if chain.is_dry_run() { "limit_req_dry_run on;\n" } else { "" };
    let path = keys.path_maps().map(|maps| format!("\n{maps}")).unwrap_or_default();
    Ok(format!(
        "# Written by rlsim {version}. Include it in the http block, as a file in conf.d/ is.\n\
         {notes}{zones}\n\
         # These lines apply to every server and location that has no limit_req of its own.\n\
         # To limit only one server or location, move them there.\n\
         {uses}limit_req_status 429;\n{dry_run}{path}"
    ))
}

/// The size of a zone: nginx forgets the oldest keys of a full one, so it has room to spare.
fn megabytes(plan: &Plan) -> u64 {
    const BYTES_PER_KEY: u64 = 256;
    (u64::from(plan.clients()) * BYTES_PER_KEY).div_ceil(1 << 20).max(10)
}

/// Refuses a placement, a response or traffic around `limit` that nginx could not reproduce.
fn check_context(limit: RateLayer<'_>, plan: &Plan) -> Result<()> {
    let RateLayer { layer, rule } = limit;
    let awaits_retry_after =
        plan.behaviours.iter().any(|it| it.retry.attempts.0 > 1 && it.retry.respect_retry_after);
    if layer.at == Position::Client {
        limit.refuse("at", "it runs in each client, where there is no nginx")
    } else if rule.store.is_some() {
        limit.refuse("store", "each nginx keeps its own counts, and shares none through a store")
    } else if rule.shared && plan.has_several(layer.at) {
        limit.refuse("shared", "each nginx keeps its own counts")
    } else if layer.status != 429 {
        limit.refuse("status", "the exported configuration answers every rejection with 429")
    } else if layer.fallback {
        limit.refuse("fallback", "nginx answers a rejection with 429, not with a degraded answer")
    } else if layer.tells_retry
        && !layer.shadow
        && (awaits_retry_after || layer.table.get("retry_after").is_some())
    {
        limit.refuse("retry_after", "it tells clients when to retry, and nginx does not")
    } else if rule.algorithm.weighs_cost && plan.classes.iter().any(Class::has_costs) {
        limit.refuse("type", "its traffic has costs, and nginx counts every request as one")
    } else {
        Ok(())
    }
}

/// nginx charges a request to all of its zones or to none, and so do consecutive `nginx` layers.
/// Refuses the last of `limits` if a request can also meet an earlier layer that is charged
/// separately.
fn check_order(limits: &[RateLayer<'_>]) -> Result<()> {
    let Some((&last, earlier)) = limits.split_last() else { return Ok(()) };
    let stacked = limits.iter().rev().take_while(|it| it.rule.algorithm.forms_group).count();
    for (index, RateLayer { layer, .. }) in earlier.iter().enumerate() {
        if layer.at != last.layer.at {
            let reason = format!("`{}` is at the {}, in another nginx", layer.name, layer.at);
            return last.refuse("at", reason);
        }
        if index < limits.len() - stacked && overlap(&layer.selector, &last.layer.selector) {
            let reason = format!(
                "`{}` stays charged for what it rejects, while nginx charges all zones or none",
                layer.name
            );
            return last.refuse("type", reason);
        }
    }
    Ok(())
}
