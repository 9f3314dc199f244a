//! Writes layers as configuration to deploy. The result decides exactly as the simulation did.
//! Anything else is refused, with the reason and the nearest layers that can be exported.

mod allowance;
mod nginx;
mod redis;

pub use nginx::{NGINX_PATH_MAPS, Variable, nginx, nginx_network_patterns};
pub use redis::redis_lua;

use rlsim_base::error::{Error, Result, printable};
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::traffic::Class;
use rlsim_scenario::{Layer, Plan, RateRule, Spec};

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

    /// The limits to offer after a refusal. Shadows are left out unless all limits are shadows.
    fn kept(&self) -> impl Iterator<Item = RateLayer<'a>> {
        let is_dry_run = self.is_dry_run();
        self.limits().filter(move |limit| limit.layer.shadow == is_dry_run)
    }

    fn is_dry_run(&self) -> bool {
        self.limits().all(|limit| limit.layer.shadow)
    }

    /// Refuses what neither target can do.
    fn check(&self, target: &str) -> Result<()> {
        for layer in &self.layers {
            let refuse = |key, reason: String| Err(refusal(layer, key, reason));
            let Some(rule) = layer.rate() else {
                let reason = format!("it is of type {}, and only rate limits can be", layer.kind);
                return refuse("type", reason);
            };
            let is_usual_cost = rule.costs.flat() == Some(Cost::ONE)
                && !self.plan.classes.iter().any(Class::has_costs);
            if let Some(label) =
                self.plan.derived_labels.iter().find(|it| layer.selector.uses(**it))
            {
                let name = &self.plan.labels[label.0];
                return refuse("key", format!("the derived label `{name}` is not exported"));
            } else if layer.ban.is_some() {
                return refuse("ban", format!("{target} keeps no bans"));
            } else if layer.adapter.is_some() {
                return refuse("adapt", format!("{target} has no controller to move its limit"));
            } else if rule.sync.is_some() {
                return refuse("sync", format!("{target} does not exchange counts at intervals"));
            } else if let Some(key) = layer.key_limits.first_key() {
                return refuse(key, format!("{target} has one `{key}` for all keys"));
            } else if let Some(key) = rule.costs.key_in_force().filter(|_| !is_usual_cost) {
                return refuse(key, format!("{target} has nothing like `{key}`"));
            } else if layer.shares_state_of.is_some() {
                return refuse("zone", "each layer is exported with a state of its own".into());
            } else if rule.group.is_some() {
                return refuse("group", format!("{target} has no such groups"));
            } else if layer.reject_delay > Nanos::ZERO {
                return refuse("reject_delay", format!("{target} rejects at once"));
            } else if rule.has_caller_clock {
                return refuse(
                    "store",
                    format!("{target} goes by its own clock, not the caller's"),
                );
            } else if rule.split {
                return refuse("split", format!("{target} does not know how many instances run"));
            } else if layer.shadow != self.is_dry_run() && layer.shadow {
                return refuse("shadow", "a dry run holds for all the layers or none".into());
            }
        }
        Ok(())
    }

    /// Adds to `error` the `nearest` layers that can be exported, as flags to paste.
    fn offer(&self, error: Error, nearest: impl Iterator<Item = Spec>) -> Error {
        let flags: Vec<_> = nearest.map(|spec| spec.flag()).collect();
        let error = match self.layers.len() {
            1 => error,
            _ => error.help("--only NAME exports some layers without the others"),
        };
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

/// Why `layer` cannot be exported, pointing at the `key` that is the cause.
fn refusal(layer: &Layer, key: &str, reason: impl AsRef<str>) -> Error {
    let message = format!("`{}` cannot be exported exactly: {}", layer.name, reason.as_ref());
    layer.table.error_at(key, message)
}

/// `text` as lines of comment that start with `mark`. No text can end the comment, and no line
/// outgrows the 4,096 bytes that nginx reads at once.
fn comment(mark: &str, text: &str) -> String {
    const WIDTH: usize = 96;
    let chars: Vec<_> = printable(text).chars().collect();
    let (mut rest, mut lines) = (&chars[..], String::new());
    while !rest.is_empty() {
        let space = || rest[..=WIDTH].iter().rposition(|&c| c == ' ').filter(|&at| at > 0);
        let end = if rest.len() <= WIDTH { rest.len() } else { space().unwrap_or(WIDTH) };
        lines += &format!("{mark} {}\n", String::from_iter(&rest[..end]).trim_end());
        rest = rest[end..].strip_prefix(&[' ']).unwrap_or(&rest[end..]);
    }
    lines
}
