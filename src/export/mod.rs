//! Writes layers as configuration to deploy. The result decides exactly as the simulation did.
//! Anything else is refused, with the reason and the nearest layers that can be exported.

mod bucket;
mod nginx;
mod redis;

pub use nginx::{NGINX_PATH_MAPS, Variable, nginx, nginx_network_patterns};
pub use redis::redis_lua;

use rlsim_base::display::text::wrap;
use rlsim_base::error::{Error, Result, printable};
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::traffic::Class;
use rlsim_scenario::{KeyRule, Label, Layer, Plan, RateRule, Spec};

/// The layers of a setup that are to be exported, in its order.
#[derive(Debug)]
pub struct Chain<'a> {
    plan: &'a Plan,
    layers: Vec<&'a Layer>,
}

/// A layer that limits a rate.
#[derive(Clone, Copy, Debug)]
struct RateLayer<'a> {
    layer: &'a Layer,
    rule: &'a RateRule,
}

impl<'a> Chain<'a> {
    /// The layers of `plan` that are named in `only`, or all of them if it is empty.
    pub fn new(plan: &'a Plan, only: &[String]) -> Result<Self> {
        let names = || plan.layers.iter().map(|layer| &layer.name);
        if plan.layers.is_empty() {
            return Err(Error::new(format!("the setup `{}` has no layer to export", plan.name)));
        }
        if let Some(stray) = only.iter().find(|name| !names().any(|known| known == *name)) {
            let error = Error::new(format!("the setup `{}` has no layer `{stray}`", plan.name));
            return Err(error.suggest(stray, names()));
        }
        let is_chosen = |layer: &&Layer| only.is_empty() || only.contains(&layer.name);
        Ok(Self { plan, layers: plan.layers.iter().filter(is_chosen).collect() })
    }

    fn limits(&self) -> impl Iterator<Item = RateLayer<'a>> {
        self.layers.iter().filter_map(|&layer| Some(RateLayer { layer, rule: layer.rate()? }))
    }

    /// The limits to suggest after a refusal. Shadows are left out unless all limits are shadows.
    fn kept(&self) -> impl Iterator<Item = RateLayer<'a>> {
        let is_dry_run = self.is_dry_run();
        self.limits().filter(move |limit| limit.layer.shadow == is_dry_run)
    }

    fn is_dry_run(&self) -> bool {
        self.limits().all(|limit| limit.layer.shadow)
    }

    /// Refuses the features that neither nginx nor a Redis script has. `target` names the one in
    /// use.
    fn check(&self, target: &str) -> Result<()> {
        for layer in &self.layers {
            let Some(rule) = layer.rate() else {
                let reason =
                    format!("its type is {}, and only rate limits are exported", layer.kind);
                return Err(refusal(layer, "type", reason));
            };
            if let Some(label) = self.derived_label(layer) {
                let reason = format!("the derived label `{label}` is not exported");
                return Err(refusal(layer, "key", reason));
            }
            let has_costs = rule.costs.flat() != Some(Cost::ONE)
                || self.plan.classes.iter().any(Class::has_costs);
            let cost = rule.costs.key_in_force().filter(|_| has_costs);
            let own_limit = layer.key_limits.first_key();
            let lacking = [
                (layer.ban.is_some(), "ban", "has no bans"),
                (layer.controller.is_some(), "adapt", "has no controller that changes its limit"),
                (rule.sync.is_some(), "sync", "does not exchange counts at intervals"),
                (own_limit.is_some(), own_limit.unwrap_or(""), "has the same limit for all keys"),
                (cost.is_some(), cost.unwrap_or(""), "does not support this way of charging"),
                (layer.shares_state_of.is_some(), "zone", "gets a separate state for each layer"),
                (rule.group.is_some(), "group", "has no groups of layers"),
                (layer.reject_delay > Nanos::ZERO, "reject_delay", "rejects without a delay"),
                (rule.has_caller_clock, "store", "uses its own clock, not the caller's"),
                (rule.split, "split", "does not know how many instances are running"),
                (layer.shadow && !self.is_dry_run(), "shadow", "has one dry run for all layers"),
            ];
            if let Some((_, key, reason)) = lacking.iter().find(|(is_used, ..)| *is_used) {
                return Err(refusal(layer, key, format!("{target} {reason}")));
            }
        }
        Ok(())
    }

    /// The name of a derived label that `layer` uses in its key or its filters.
    fn derived_label(&self, layer: &Layer) -> Option<&str> {
        let label = self.plan.derived_labels.iter().find(|&&it| layer.selector.uses(it))?;
        Some(&self.plan.labels[label.0])
    }

    /// Adds to `error` the `nearest` layers that can be exported, as flags to paste.
    fn offer(&self, mut error: Error, nearest: impl Iterator<Item = Spec>) -> Error {
        if self.layers.len() > 1 {
            error = error.help("--only NAME exports some layers without the others");
        }
        let flags: Vec<_> = nearest.map(|spec| spec.flag()).collect();
        match flags.is_empty() {
            true => error,
            false => error.help(format!("the nearest that can be exported: {}", flags.join(" "))),
        }
    }
}

impl RateLayer<'_> {
    fn refuse<T>(self, key: &str, reason: impl AsRef<str>) -> Result<T> {
        Err(refusal(self.layer, key, reason))
    }
}

/// The error for a `layer` that cannot be exported. It points at the `key` that is the cause.
fn refusal(layer: &Layer, key: &str, reason: impl AsRef<str>) -> Error {
    let message = format!("`{}` cannot be exported exactly: {}", layer.name, reason.as_ref());
    layer.table.error_at(key, message)
}

/// The names of the labels in each part of a key.
fn key_parts<'a>(key: &KeyRule, plan: &'a Plan) -> Vec<Vec<&'a str>> {
    let names = |part: &Vec<Label>| part.iter().map(|it| &*plan.labels[it.0]).collect();
    match key {
        KeyRule::Global => Vec::new(),
        KeyRule::Client => vec![vec!["client"]],
        KeyRule::Labels(parts) => parts.iter().map(names).collect(),
    }
}

/// `text` as lines of comment that start with `mark`. No text can end the comment, and no line
/// outgrows the 4,096 bytes that nginx reads at once.
fn comment(mark: &str, text: &str) -> String {
    let lines = wrap(&printable(text), 96.0, usize::MAX, |_| 1.0);
    lines.iter().map(|line| format!("{mark} {line}\n")).collect()
}
