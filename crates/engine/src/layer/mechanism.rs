//! The kinds of layer, each with all that it remembers in order to decide.

use super::access::Access;
use super::block::Blocker;
use super::concurrency::Concurrency;
use super::dynamic::DynamicRate;
use super::keys::Keys;
use super::rate::RateLimit;
use super::risk::RiskScorer;
use crate::client::ClientIndex;
use crate::context::Context;
use crate::queue::Permit;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::control::guard::Guard;
use rlsim_model::limiter::Probe;
use rlsim_model::metrics::{LayerTimelineRow, Results};
use rlsim_scenario::{Plan, Rule};

/// How a layer decides. `repr(u8)` forces a discriminant, which is faster to match than a niche.
#[derive(Debug)]
#[repr(u8)]
pub enum Mechanism<'a> {
    Rate(RateLimit<'a>),
    Dynamic(Box<DynamicRate<'a>>),
    Concurrency(Concurrency<'a>),
    /// A guard, and which of an attempt's permits is its own.
    Guard(Box<dyn Guard>, usize),
    /// It has no state: the store's reply is its decision.
    Peek,
    Risk(RiskScorer<'a>),
    Block(Blocker<'a>),
}

impl<'a> Mechanism<'a> {
    /// Builds the mechanism of the layer at `index`. If an earlier layer is in the same zone,
    /// `first` is the mechanism of the zone's first layer.
    pub fn new(
        plan: &'a Plan,
        index: usize,
        permit: usize,
        probe: Probe,
        first: Option<&Self>,
    ) -> Self {
        let config = &plan.layers[index];
        match &config.rule {
            Rule::Rate(rule) if DynamicRate::is_needed(config, rule, plan) => {
                let first = first.and_then(Self::as_dynamic);
                Self::Dynamic(Box::new(DynamicRate::new(index, rule, plan, probe, first)))
            }
            Rule::Rate(rule) => {
                Self::Rate(RateLimit::new(index, rule, &*rule.limiter, plan, probe))
            }
            Rule::Concurrency(rule) => {
                let first =
                    if let Some(Self::Concurrency(first)) = first { Some(first) } else { None };
                Self::Concurrency(Concurrency::new(index, rule, plan, permit, first))
            }
            Rule::Guard(guard) => Self::Guard(guard.boxed_clone(), permit),
            Rule::Peek(_) => Self::Peek,
            Rule::Risk(risk) => Self::Risk(RiskScorer::new(config, risk, plan)),
            Rule::Block(block) => Self::Block(Blocker::new(block, config.shadow)),
        }
    }

    pub fn as_dynamic(&self) -> Option<&DynamicRate<'a>> {
        if let Self::Dynamic(rate) = self { Some(rate) } else { None }
    }

    /// Sets the decision of each of `attempts` that has a key. `salt` sets the layer's random draws
    /// apart from those of others.
    #[inline(never)]
    pub fn decide(
        &mut self,
        attempts: &mut [Attempt],
        access: Access,
        salt: u64,
        cx: &mut Context<'_>,
    ) {
        match self {
            Self::Rate(rate) => return rate.decide(attempts, access, cx),
            Self::Dynamic(rate) => return rate.decide_each(attempts, access, cx),
            Self::Risk(scorer) => return scorer.score(attempts, cx),
            _ => {}
        }
        for attempt in attempts.iter_mut().filter(|it| it.has_key()) {
            let seed = || Seed(cx.class(attempt).seeds.layers.0 ^ salt);
            match self {
                Self::Concurrency(limit) => attempt.decision = limit.decide(attempt, cx),
                Self::Block(blocker) => attempt.decision = blocker.decide(attempt, seed(), cx),
                Self::Guard(guard, permit) => {
                    let (slot, tag) = (attempt.slot, &mut 0);
                    attempt.decision = guard.admit(slot, cx.now, attempt.rng(seed()), tag);
                    if attempt.decision.is_allowed() {
                        cx.slab.permits(attempt.id)[*permit] =
                            Some(Permit { slot, tag: *tag, since: cx.now });
                    }
                }
                Self::Rate(_) | Self::Dynamic(_) | Self::Risk(_) | Self::Peek => {}
            }
        }
    }

    /// From `now` on its limit has `count`, if a controller has set one, and is divided into so
    /// many `shares` if it is split. Returns the highest cost that can pass.
    pub fn set_limit(&mut self, now: Nanos, count: Option<f64>, shares: u32) -> u64 {
        match (self, count) {
            (Self::Rate(rate), _) => return rate.set_limit(now, count, shares),
            (Self::Dynamic(rate), _) => return rate.set_limit(now, count, shares),
            (Self::Concurrency(it), Some(count)) => it.limit = (count as u64).max(1),
            _ => {}
        }
        u64::MAX
    }

    /// Lets `instances` exchange the counts of `keys`.
    pub fn sync(&mut self, now: Nanos, instances: &[u32], keys: &mut Keys<'a>) {
        match self {
            Self::Rate(rate) => rate.sync(now, instances, keys, |_| None),
            Self::Dynamic(rate) => rate.sync(now, instances, keys),
            _ => {}
        }
    }

    /// Adds its state to the `row` of the timeline that ends `now`.
    pub fn close_step(&mut self, now: Nanos, row: &mut LayerTimelineRow) {
        match self {
            Self::Rate(rate) => row.state_size = rate.close_step(now),
            Self::Dynamic(rate) => row.state_size = rate.close_step(now),
            Self::Concurrency(it) => row.limit = Some(it.limit as f64),
            Self::Guard(guard, _) => row.circuit = guard.breaker_state(),
            _ => {}
        }
    }

    /// Adds the size of its state, or what its signals found, to the `results` of layer `index`.
    pub fn add_to(&self, index: usize, results: &mut Results, clients: &ClientIndex<'_>) {
        let stats = &mut results.layers[index];
        match self {
            Self::Rate(rate) => stats.state_size = rate.max_state(),
            Self::Dynamic(rate) => stats.state_size = rate.max_state(),
            Self::Risk(scorer) => results.signals.extend(scorer.stats(&stats.name, clients)),
            _ => {}
        }
    }
}
