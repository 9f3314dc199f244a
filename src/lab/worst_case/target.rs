//! A setup as the search sees it.

use rlsim_base::error::{Error, Result};
use rlsim_base::units::{Cost, Nanos, Rate};
use rlsim_engine::worst_case::{CLIENT_NAME, KEY, WorstCase, search_at_cost};
use rlsim_model::limiter::{KeyedLimiter, LimiterOptions};
use rlsim_scenario::{Layer, Plan, Position};

/// A `max_keys` this high is assumed never to be reached.
const MANY_KEYS: u64 = 65_536;

/// A setup with one rate limit, whose instances decide independently.
#[derive(Debug)]
pub struct SearchTarget<'a> {
    pub name: &'a str,
    pub layer: &'a Layer,
    /// The limit as written.
    pub limit: Rate,
    /// How many instances one client can reach.
    pub replicas: u32,
    /// The cost of each request.
    pub cost: Cost,
    /// One instance, which has seen no key.
    pub limiter: Box<dyn KeyedLimiter>,
    /// The limit of one instance, which is less than `limit` if that is split.
    share: Rate,
}

impl<'a> SearchTarget<'a> {
    /// Refuses a setup in which anything but the client's own requests affects what gets through.
    pub fn of(plan: &'a Plan) -> Result<Self> {
        let [layer] = Vec::from_iter(plan.layers.iter().filter(|it| !it.is_key_guard()))[..] else {
            let help = "search each layer alone; a chain allows no more than its last layer";
            return Err(Error::new("`worst-case` takes one layer, not a chain").help(help));
        };
        let refusal =
            |key, why: &str| layer.table.error_at(key, format!("cannot find a worst case: {why}"));
        let refuse = |key, why: &str| Err(refusal(key, why));
        let Some(rule) = layer.rate() else {
            return refuse("type", &format!("the type {} does not limit a rate", layer.kind));
        };
        let (system, at) = (&plan.system, layer.at);
        let varying_cost = rule.costs.key_in_force().filter(|_| rule.costs.flat().is_none());
        if let Some(key) = layer.key_limits.first_key() {
            return refuse(key, "it differs from key to key; give one fixed value instead");
        } else if let Some(key) = varying_cost {
            return refuse(key, "every request must have the same cost, and must be charged");
        } else if rule.retention.max_keys.is_some_and(|max| max.0 < MANY_KEYS) {
            return refuse("max_keys", "it depends on when other clients' keys evict this one");
        } else if matches!(rule.options, LimiterOptions::SentinelWarmUp(_)) {
            return refuse("type", "the limit changes with the load; leave out the warm-up");
        } else if at == Position::Gateway && !system.clock_skews.is_empty() {
            return refuse("at", "all replicas must have the same clock; leave out `clock_skew`");
        } else if layer.shadow {
            return refuse("shadow", "a shadow layer rejects nothing");
        } else if layer.controller.is_some() {
            let reason = "the limit changes with other traffic; give its `max` as the limit";
            return refuse("adapt", reason);
        } else if rule.store.is_some() {
            return refuse("store", "it depends on the store's timing and faults");
        }
        let replicas = match at {
            _ if rule.shared => Ok(1),
            Position::Server if system.backend.autoscale.is_some() => {
                Err("the replicas change with the load; give their `max` as --replicas")
            }
            _ if system.regions.len() > 1 => {
                Err("there are regions; count their instances in --replicas")
            }
            Position::Client if system.gateways > 1 => {
                Err("a client has one instance of its own, and no replicas")
            }
            Position::Client | Position::Gateway => Ok(system.gateways),
            Position::Server => Ok(system.regions[0].replicas),
        };
        let replicas = replicas.map_err(|reason| refusal("at", reason))?;
        let (limit, mut limiter) = (rule.limit, rule.limiter.boxed_clone());
        limiter.name_key(KEY, Nanos::ZERO, CLIENT_NAME);
        let mut share = limit;
        if rule.split {
            limiter.set_limit(Nanos::ZERO, limit, replicas);
            share = Rate::nearest(limit.count() / f64::from(replicas), limit.period());
        }
        let cost = rule.costs.flat().unwrap_or(Cost::ONE);
        Ok(Self { name: &plan.name, layer, limit, replicas, cost, limiter, share })
    }

    pub fn search(&self, span: Nanos) -> Result<WorstCase> {
        search_at_cost(&*self.limiter, self.share, self.cost, span, self.replicas)
    }

    /// The limit's count times the periods that `span` covers, rounded up.
    pub fn nominal_count(&self, span: Nanos) -> f64 {
        self.limit.count() * span.0.div_ceil(self.limit.period().0) as f64
    }
}
