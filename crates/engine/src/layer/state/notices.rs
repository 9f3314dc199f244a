//! What a layer tells the observers as attempts reach it, are decided and leave it.

use std::slice;

use super::LayerState;
use crate::client::ClientIndex;
use crate::context::Context;
use crate::layer::dynamic::DynamicRate;
use crate::layer::mechanism::Mechanism;
use crate::layer::price::Price;
use crate::observe::Notice;
use crate::queue::Permit;
use rlsim_base::units::Cost;
use rlsim_model::attempt::{Attempt, NO_KEY};
use rlsim_model::decision::Decision;

impl LayerState<'_> {
    /// Measures the demand of `attempts` by what they cost here.
    #[inline(never)]
    pub(super) fn report_demand_with_costs(
        &mut self,
        attempts: &mut [Attempt],
        cx: &mut Context<'_>,
    ) {
        self.dynamic().into_iter().for_each(|rate| rate.learn_limits(attempts, cx));
        self.with_costs(
            attempts,
            cx,
            |price| price.cost,
            |layer, attempts, cx| {
                cx.emit(Notice::Reached { layer: layer.index }, attempts);
                layer.measure_demand(attempts);
            },
        );
    }

    /// Calls `act` while each of `attempts` has a `part` of its price here as its cost.
    fn with_costs(
        &mut self,
        attempts: &mut [Attempt],
        cx: &mut Context<'_>,
        part: impl Fn(Price) -> Cost,
        act: impl FnOnce(&mut Self, &[Attempt], &mut Context<'_>),
    ) {
        self.dynamic().into_iter().for_each(|rate| rate.pricing.apply(attempts, &cx.slab, &part));
        act(self, attempts, cx);
        self.dynamic().into_iter().for_each(|rate| rate.pricing.restore(attempts));
    }

    /// Tells the observers what the layer decided. A shadow then lets every attempt through.
    #[inline(always)]
    pub fn report<const PLAIN: bool>(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if cx.external.is_some() || !PLAIN && self.has_cost_or_limit_per_attempt {
            self.report_in_detail(attempts, cx);
        } else {
            cx.emit(Notice::Decided { layer: self.index, max_cost: self.max_cost }, attempts);
        }
        if !PLAIN && self.config.shadow {
            attempts.iter_mut().for_each(|attempt| attempt.decision = Decision::ALLOW);
        }
    }

    /// Reports `attempts` with the costs that were judged. They go one at a time if an observer may
    /// ask for the names of their keys, or if their keys' own limits may refuse them as too large.
    #[inline(never)]
    fn report_in_detail(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        self.with_costs(
            attempts,
            cx,
            |price| price.judged,
            |this, attempts, cx| {
                let (layer, rate) = (this.index, this.mechanism.as_dynamic());
                if cx.external.is_none()
                    && !rate.is_some_and(|it| it.may_exceed_own_limit(attempts))
                {
                    let has_own_limits = rate.is_some_and(DynamicRate::has_own_limits);
                    let max_cost = if has_own_limits { u64::MAX } else { this.max_cost };
                    return cx.emit(Notice::Decided { layer, max_cost }, attempts);
                }
                let name = |key, clients: &ClientIndex<'_>| this.key_name(key, clients);
                // The keys of a peek are those of another layer.
                let name = (!matches!(this.mechanism, Mechanism::Peek)).then_some(&name as _);
                for attempt in attempts {
                    let max_cost =
                        rate.and_then(|it| it.own_max_cost(attempt.key)).unwrap_or(this.max_cost);
                    cx.emit_with_keys(
                        Notice::Decided { layer, max_cost },
                        slice::from_ref(attempt),
                        name,
                    );
                }
            },
        );
    }

    /// Those of `attempts` that the layer applies to leave it.
    #[inline(always)]
    pub fn depart(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if self.is_plain
            || !(self.checks_bans | self.has_cost_or_limit_per_attempt | self.permit.is_some())
        {
            cx.emit(Notice::Departed { layer: self.index }, attempts);
        } else {
            self.depart_in_general(attempts, cx);
        }
    }

    /// Also drops the keys that only a ban needed, and hands out a rate limit's permits.
    #[inline(never)]
    fn depart_in_general(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        let (layer, is_final) = (self.index, !self.config.reserves());
        if self.checks_bans {
            attempts.iter_mut().filter(|it| !it.matches).for_each(|it| it.key = NO_KEY);
        }
        if let Some(permit) = self.permit.filter(|_| self.config.rate().is_some()) {
            for attempt in attempts.iter().filter(|it| it.has_key()) {
                let (slot, tag, since) = (attempt.slot, self.departures, cx.now);
                cx.slab.permits(attempt.id)[permit] = Some(Permit { slot, tag, since });
                self.departures = tag.wrapping_add(1);
            }
        }
        self.with_costs(
            attempts,
            cx,
            |price| price.cost,
            |this, attempts, cx| {
                cx.emit(Notice::Departed { layer }, attempts);
                let rate = this.mechanism.as_dynamic().filter(|_| this.config.defers_peaks());
                let Some(rate) = rate else { return };
                for attempt in attempts.iter().filter(|attempt| attempt.has_key()) {
                    let limit = rate.own_limit(attempt.key);
                    cx.emit(Notice::Charged { layer, limit, is_final }, slice::from_ref(attempt));
                }
            },
        );
    }
}
