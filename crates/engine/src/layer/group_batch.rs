//! A faster way for a short group of rate limits to decide a batch, with the same results.

use std::hint::select_unpredictable;
use std::iter::chain;
use std::ops::Range;

use super::state::LayerState;
use crate::batch::BATCH;
use crate::context::Context;
use crate::observe::Notice;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Member;

/// Sets the decision of each of `attempts`. The `layers` are fewer than 256, and each has a limiter
/// for batches. The first works on the batch itself, and each other on a copy that goes in
/// `copies`.
pub fn decide_group_batch(
    layers: &mut [LayerState<'_>],
    attempts: &mut [Attempt],
    copies: &mut Vec<Attempt>,
    cx: &mut Context<'_>,
) {
    let (count, size) = (attempts.len(), layers.len() as u8);
    (1..size).for_each(|_| copies.extend_from_slice(attempts));
    let mut members = Vec::new();
    for (layer, own) in layers.iter_mut().zip(chain([&mut *attempts], copies.chunks_mut(count))) {
        layer.select_matching(own, cx);
        if layer.keys.slots.is_per_instance() {
            layer.keys.locate(own);
        }
        members
            .extend(layer.limiter_for_batches().map(|limiter| Member { limiter, attempts: own }));
    }
    let rejecters = &mut [0; BATCH][..count];
    members[0].limiter.group_decider()(&mut members, rejecters);

    report(&mut layers[0], attempts, rejecters, 0..size, cx);
    for (attempt, &rejecter) in attempts.iter_mut().zip(&*rejecters) {
        let (is_rejected, own) = (rejecter < size, attempt.decision);
        let allowed = if own == Decision::SKIP { Decision::ALLOW } else { own };
        attempt.decision = select_unpredictable(is_rejected, Decision::REJECT, allowed);
        attempt.layer += select_unpredictable(is_rejected, rejecter.into(), 0);
        attempt.flags.remove(Flags::ALONE_IN_GROUP);
    }
    for (own, position) in copies.chunks_mut(count).zip(1..) {
        if layers[usize::from(position)].config.can_delay() {
            attempts
                .iter_mut()
                .zip(&*own)
                .for_each(|(attempt, own)| take_longer_delay(attempt, own));
        }
        report(&mut layers[usize::from(position)], own, rejecters, position..size, cx);
    }
    copies.clear();
}

/// Tells the observers what `layer` has decided for its `own` attempts. It has the first of the
/// positions in `rest`, which runs to the end of the group.
fn report(
    layer: &mut LayerState<'_>,
    own: &mut [Attempt],
    rejecters: &[u8],
    rest: Range<u8>,
    cx: &mut Context<'_>,
) {
    if layer.config.can_delay() {
        // No layer delays an attempt that another rejects.
        for (attempt, _) in own.iter_mut().zip(rejecters).filter(|(_, it)| **it < rest.end) {
            attempt.decision = attempt.decision.without_delay();
        }
    }
    // An attempt does not reach the layers after the one that rejects it.
    let all_reach = rejecters.iter().copied().min() >= Some(rest.start);
    let mut reached = if all_reach { own.len() } else { 0 };
    for (index, &rejecter) in rejecters.iter().enumerate().skip(reached) {
        own[reached] = own[index];
        reached += usize::from(rejecter >= rest.start);
    }
    cx.emit(Notice::Reached { layer: own[0].layer.into() }, &own[..reached]);
    layer.report::<false>(&mut own[..reached], cx);
}

/// Gives an allowed `attempt` the delay of one layer's `own` copy, if that is the longest so far.
fn take_longer_delay(attempt: &mut Attempt, own: &Attempt) {
    let longest = attempt.decision.delay().max(Nanos(1));
    if own.decision.delay() >= longest && !attempt.decision.is_rejection() {
        (attempt.decision, attempt.layer) = (own.decision, own.layer);
    }
}
