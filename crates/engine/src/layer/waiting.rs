//! How an attempt leaves the queue of a `concurrency` layer.

use std::slice;

use super::state::LayerState;
use crate::context::Context;
use crate::observe::Notice;
use crate::queue::{Action, Ticket};
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{AttemptId, Flags};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Slot;

/// Why a wait ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WaitEnd {
    /// The attempt gets a slot.
    Admitted,
    /// It has waited for `max_wait`, and is rejected.
    Expired,
    /// Its client, which holds the queue, has given up on it.
    Abandoned,
}

/// Admits the attempts that wait for `slot` while it has room, in the order of their arrival. They
/// may wait at any layer in the zone of `layer`.
pub fn admit(layers: &mut [LayerState<'_>], layer: usize, slot: Slot, cx: &mut Context<'_>) {
    let first_in_line = |layers: &[LayerState<'_>]| {
        let first_at =
            |&index: &usize| Some((layers[index].concurrency()?.next_admitted(slot)?, index));
        layers[layer].queues_in_zone.iter().filter_map(first_at).min()
    };
    while let Some((ticket, index)) = first_in_line(layers) {
        end_wait(&mut layers[index], ticket, WaitEnd::Admitted, cx);
    }
}

/// Admits the waiting attempts of every key that has room, if the limit of `layer` has risen.
pub fn admit_all(layers: &mut [LayerState<'_>], layer: usize, cx: &mut Context<'_>) {
    if !layers[layer].concurrency_mut().is_some_and(|it| it.take_rise()) {
        return;
    }
    let mut start = 0;
    while let Some(slot) = layers[layer].concurrency().and_then(|it| it.next_awaited(start)) {
        admit(layers, layer, slot, cx);
        start = slot + 1;
    }
}

/// Takes the attempt `id` out of its queue without a slot, if it is in one.
pub fn give_up(layers: &mut [LayerState<'_>], id: AttemptId, end: WaitEnd, cx: &mut Context<'_>) {
    if let (attempt, &Action::Queued(ticket)) = cx.slab.get(id) {
        let layer = usize::from(attempt.layer);
        end_wait(&mut layers[layer], ticket, end, cx);
        admit(layers, layer, ticket.slot, cx);
    }
}

/// Reports the layer's decision on a waiting attempt, and schedules the attempt to act on it.
fn end_wait(layer: &mut LayerState<'_>, ticket: Ticket, end: WaitEnd, cx: &mut Context<'_>) {
    let Some(concurrency) = layer.concurrency_mut() else { return };
    let Some(waiter) = concurrency.dequeue(ticket) else { return };
    let (attempt, waited) = (&mut { *cx.slab.get(waiter.id).0 }, cx.now - waiter.since);
    if end == WaitEnd::Admitted {
        concurrency.occupy(ticket.slot, attempt, cx);
    }
    if end == WaitEnd::Expired {
        layer.reject_late(attempt, cx);
        return cx.wait(attempt, cx.now + layer.config.reject_delay, Action::Decided);
    }
    attempt.decision = Decision::allow_after(waited);
    layer.report::<false>(slice::from_mut(attempt), cx);
    if waited > Nanos::ZERO {
        cx.emit(Notice::Delayed(waited), slice::from_ref(attempt));
        attempt.flags.insert(Flags::DELAYED);
    }
    cx.wait(attempt, cx.now, Action::EndDelay);
}
