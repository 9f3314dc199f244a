//! What layers ask of their stores, what a store does with each call, and what a reply means.

use std::slice;

use super::access::{Access, Placement};
use super::state::LayerState;
use crate::context::Context;
use crate::queue::{Action, Caller, StoreCall};
use crate::store::{self, CallProgress, Stores};
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Mode;
use rlsim_scenario::OnFailure;

/// All layers and stores of a run, while they handle a call.
pub struct Calls<'c, 'a> {
    pub layers: &'c mut [LayerState<'a>],
    pub stores: &'c mut Stores,
}

impl Calls<'_, '_> {
    /// Asks `store` to decide `attempt` for its current layer.
    #[inline(never)]
    pub fn ask(&mut self, store: usize, attempt: &mut Attempt, cx: &mut Context<'_>) {
        let (index, one) = (usize::from(attempt.layer), slice::from_mut(attempt));
        if !one[0].has_key() {
            return self.layers[index].report::<false>(one, cx);
        }
        let owner = cx.plan.owner(index);
        if owner != index {
            attempt.key = self.layers[owner].key_of(attempt, cx).unwrap_or(0);
            attempt.slot = attempt.key;
        }
        let layer = &mut self.layers[index];
        if let Some(rate) = layer.reserving() {
            rate.reservations.open_call(attempt);
        }
        let caller = if layer.config.shadow { Caller::Shadow } else { Caller::Attempt };
        let (call, due) = self.stores.open_call(store, attempt, caller, layer.salt, cx);
        if caller == Caller::Shadow {
            let id = cx.slab.insert(attempt, Action::Store(call));
            self.advance(&mut Attempt { id, ..attempt.with(Flags::TIMEOUT_SET) }, call, due, cx);
            attempt.decision = if attempt.matches { Decision::ALLOW } else { Decision::SKIP };
        } else if !self.advance(attempt, call, due, cx) {
            attempt.decision = Decision::PENDING;
        }
    }

    /// Advances a call whose next phase is `due`. Tells whether `attempt` has its decision now.
    pub fn advance(
        &mut self,
        attempt: &mut Attempt,
        call: StoreCall,
        due: Nanos,
        cx: &mut Context<'_>,
    ) -> bool {
        let serve =
            |attempt: &mut Attempt, cx: &mut Context<'_>| serve(self.layers, attempt, call, cx);
        match self.stores.advance(attempt, call, due, cx, serve) {
            CallProgress::Waiting => return false,
            CallProgress::Replied => self.on_reply(attempt, call, cx),
            CallProgress::Ended if call.caller == Caller::Write => self.close(attempt, cx),
            CallProgress::Ended if call.caller == Caller::Settle => {
                // The reservation is still there if the call was lost.
                let rate = self.layers[usize::from(attempt.layer)].reserving();
                rate.and_then(|rate| rate.reservations.take(attempt));
            }
            CallProgress::Ended => {}
        }
        if call.caller != Caller::Attempt {
            cx.slab.remove(attempt.id);
        }
        call.caller == Caller::Attempt
    }

    /// The caller has the store's reply, or has waited for one in vain.
    fn on_reply(&mut self, attempt: &mut Attempt, call: StoreCall, cx: &mut Context<'_>) {
        let (index, store) = (usize::from(attempt.layer), usize::from(call.store));
        let (layer, config) = (&mut self.layers[index], &cx.plan.system.stores[store].1);
        let is_peek = cx.plan.owner(index) != index;
        if attempt.decision == Decision::UNAVAILABLE {
            layer.dynamic().into_iter().for_each(|rate| rate.lose_reply(attempt));
        }
        let writes = !config.atomic
            && !is_peek
            && attempt.decision.is_allowed()
            && layer.dynamic().is_none_or(|it| it.price(attempt, &cx.slab).is_charged_on_entry);
        match (attempt.decision, config.on_failure) {
            _ if writes => {
                let (write, due) =
                    self.stores.open_call(store, attempt, Caller::Write, layer.salt, cx);
                store::detach(attempt, write, due, cx);
            }
            (Decision::UNAVAILABLE, OnFailure::Local) if !is_peek => {
                layer.evaluate::<false>(slice::from_mut(attempt), Access::local(Mode::Decide), cx);
            }
            (Decision::UNAVAILABLE, _) if !attempt.matches => attempt.decision = Decision::SKIP,
            (Decision::UNAVAILABLE, OnFailure::Open | OnFailure::Local) => {
                attempt.decision = Decision::ALLOW;
            }
            _ => {}
        }
        // A peek layer keeps its own bans in its instance, and applies them after the store's
        // reply.
        if is_peek && layer.config.ban.is_some() {
            attempt.matches |= attempt.decision.is_own_rejection();
            layer.evaluate::<false>(slice::from_mut(attempt), Access::local(Mode::Decide), cx);
        }
        layer.report::<false>(slice::from_mut(attempt), cx);
        if !writes {
            self.close(attempt, cx);
        }
    }

    /// No further call can charge `attempt` at its current layer.
    #[inline]
    fn close(&mut self, attempt: &Attempt, cx: &mut Context<'_>) {
        let index = usize::from(attempt.layer);
        if let Some(placement) = self.layers[index].dynamic().and_then(|it| it.close_call(attempt))
        {
            self.settle(index, attempt, placement, cx);
        }
    }

    /// Settles the reservation that `attempt` has at `layer`, which is due and in `placement`.
    pub fn settle(
        &mut self,
        layer: usize,
        attempt: &Attempt,
        placement: Placement,
        cx: &mut Context<'_>,
    ) {
        let (attempt, layer) =
            (&Attempt { layer: layer as u16, ..*attempt }, &mut self.layers[layer]);
        if let Some(store) = layer.store.filter(|_| placement == Placement::Store) {
            let (call, due) = self.stores.open_call(store, attempt, Caller::Settle, layer.salt, cx);
            store::detach(attempt, call, due, cx);
        } else if let Some(rate) = layer.dynamic() {
            rate.settle(attempt, Access::local(Mode::Commit), cx);
        }
    }
}

/// What the store does with a call. A `peek` reads the state of the layer that it names.
#[inline]
fn serve(
    layers: &mut [LayerState<'_>],
    attempt: &mut Attempt,
    call: StoreCall,
    cx: &mut Context<'_>,
) {
    let (index, one) = (usize::from(attempt.layer), slice::from_mut(attempt));
    let (owner, config) =
        (&mut layers[cx.plan.owner(index)], &cx.plan.system.stores[usize::from(call.store)].1);
    let (lag, is_orphan) = (cx.now - (call.deadline - config.timeout), call.caller == Caller::Gone);
    let access = |mode| Access { placement: Placement::Store, mode, lag, is_orphan };
    let mode = match call.caller {
        Caller::Write => return owner.commit(one, access(Mode::Commit), cx),
        Caller::Settle => {
            return owner
                .dynamic()
                .into_iter()
                .for_each(|it| it.settle(&one[0], access(Mode::Commit), cx));
        }
        _ if !one[0].matches && owner.config.ban.is_none() => {
            return one[0].decision = Decision::SKIP;
        }
        _ if cx.plan.owner(index) != index => Mode::Peek,
        _ if config.atomic => Mode::Decide,
        _ => Mode::DeferCharge,
    };
    owner.evaluate::<false>(one, access(mode), cx);
    if mode == Mode::Peek {
        attempt.decision = attempt.decision.without_delay();
    }
}
