//! Groups: consecutive rate limits that decide an attempt together, at one instant.
//!
//! All must allow it, and the longest delay applies. As with nginx's zones, a rejection charges
//! none of them, unless the group has `group_charge = "each"`. The shadows in a group bind one
//! another in the same way, and no other layer.

use std::cmp::max_by_key;
use std::ops::Range;
use std::slice;

use super::access::Access;
use super::group_batch::decide_group_batch;
use super::index::FilterIndex;
use super::state::LayerState;
use crate::context::Context;
use rlsim_model::attempt::{Attempt, Flags, NO_KEY};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::Mode;
use rlsim_scenario::GroupCharge;

/// One group, while it handles attempts.
pub struct Group<'g, 'a> {
    /// The indices of its layers.
    pub members: Range<usize>,
    /// All layers of the run.
    pub layers: &'g mut [LayerState<'a>],
    pub index: &'g mut FilterIndex<'a>,
    /// The attempt as each layer has allowed it until all have decided, or copies of a batch.
    /// It is empty in between.
    pub checked: &'g mut Vec<Attempt>,
    /// Room for the order of a batch.
    pub order: &'g mut Vec<Visit>,
}

/// An attempt of a batch, and the one layer that it visits. It is packed into one word, which
/// sorts by the layer's zone and then by the position in the batch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Visit(u64);

impl Visit {
    fn new(zone: usize, position: usize, layer: usize) -> Self {
        Self((zone as u64) << 32 | (position as u64) << 16 | layer as u64)
    }

    fn position(self) -> usize {
        usize::from((self.0 >> 16) as u16)
    }

    fn layer(self) -> u16 {
        self.0 as u16
    }
}

impl Group<'_, '_> {
    /// Whether every layer is asked and charged, whatever the others decide.
    fn charges_each(&self) -> bool {
        let rate = self.layers[self.members.start].config.rate();
        rate.is_some_and(|rate| rate.group_charge == Some(GroupCharge::Each))
    }

    /// Whether showing every attempt to every layer is faster than asking the index.
    fn is_short(&self) -> bool {
        self.members.len() <= 6
    }

    /// Whether it charges all or none, and only the limiters of its layers decide.
    fn has_limiters_for_batches(&mut self) -> bool {
        !self.charges_each()
            && self.layers[self.members.clone()]
                .iter_mut()
                .all(|it| it.limiter_for_batches().is_some())
    }

    /// The first layer from `start` on that `attempt` may match, or else the end of the group.
    #[inline]
    fn candidate(&mut self, start: usize, attempt: &Attempt, cx: &Context<'_>) -> usize {
        self.index.first_candidate(start..self.members.end, cx.slab.labels(attempt.id))
    }

    /// Sets the decision of each of `attempts`, and makes the layer that it goes back to its
    /// current one.
    pub fn decide_each(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if attempts.len() > 1 && self.sort_by_zone(attempts, cx) {
            self.decide_by_layer(attempts, cx);
        } else if attempts.len() > 1 && self.is_short() && self.has_limiters_for_batches() {
            decide_group_batch(&mut self.layers[self.members.clone()], attempts, self.checked, cx);
        } else {
            attempts.iter_mut().for_each(|attempt| self.decide(attempt, cx));
        }
    }

    /// Lists the visits of `attempts` zone by zone, and tells whether each makes one at most. No
    /// layer then binds another, and only the order within a zone matters.
    fn sort_by_zone(&mut self, attempts: &[Attempt], cx: &Context<'_>) -> bool {
        self.order.clear();
        for (position, attempt) in attempts.iter().enumerate() {
            let labels = cx.slab.labels(attempt.id);
            let Some(layer) = self.index.only_candidate(self.members.clone(), labels) else {
                return false;
            };
            self.layers.get(layer).into_iter().for_each(|layer| layer.prefetch_key(labels));
            let zone = cx.plan.layers.get(layer).and_then(|it| it.shares_state_of);
            let zone = zone.filter(|_| layer < self.members.end).unwrap_or(layer);
            self.order.push(Visit::new(zone, position, layer));
        }
        self.order.sort_unstable();
        true
    }

    /// Gives each layer its part of a batch that [`Group::sort_by_zone`] has listed.
    fn decide_by_layer(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        let (Range { start, end }, charges_each) = (self.members.clone(), self.charges_each());
        let visitor =
            |visit: &Visit| Attempt { layer: visit.layer(), ..attempts[visit.position()] };
        self.checked.extend(self.order.iter().map(visitor));
        // A layer may get only one attempt. So all keys are found first, and the cache misses of
        // all their states overlap.
        for part in self.checked.chunk_by_mut(|a, b| a.layer == b.layer) {
            if let Some(layer) = self.layers[..end].get_mut(usize::from(part[0].layer)) {
                layer.receive::<false>(part, cx);
                layer.limiter_for_batches().into_iter().for_each(|limiter| limiter.prefetch(part));
            }
        }
        for part in self.checked.chunk_by_mut(|a, b| a.layer == b.layer) {
            let index = usize::from(part[0].layer);
            self.index.skip(start..index, part.len());
            match self.layers[..end].get_mut(index) {
                Some(layer) => {
                    layer.evaluate::<false>(part, Access::local(Mode::Decide), cx);
                    layer.report::<false>(part, cx);
                }
                None => {
                    for attempt in &mut *part {
                        (attempt.layer, attempt.key) = (start as u16, NO_KEY);
                        attempt.decision = Decision::SKIP;
                    }
                }
            }
            // A rejected attempt goes no further, so the later layers have not skipped it.
            let going_on = part.iter().filter(|it| charges_each || !it.decision.is_rejection());
            self.index.skip(end.min(index + 1)..end, going_on.count());
        }
        for (decided, visit) in self.checked.drain(..).zip(&*self.order) {
            attempts[visit.position()] = decided.with(Flags::ALONE_IN_GROUP);
        }
    }

    fn decide(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) {
        attempt.flags.remove(Flags::ALONE_IN_GROUP);
        let Range { mut start, end } = self.members;
        let charges_each = self.charges_each();
        let mut answer = Answer { decision: Decision::ALLOW, layer: start as u16 };
        let (mut next, mut shadows_rejected) = (self.candidate(start, attempt, cx), false);
        loop {
            let index = next;
            self.index.skip(start..index, 1);
            if index == end {
                break;
            }
            (start, next) = (index + 1, self.candidate(index + 1, attempt, cx));
            let (layer, one) = (&mut self.layers[index], slice::from_mut(attempt));
            let is_shadow = layer.config.shadow;
            if is_shadow && shadows_rejected {
                continue;
            }
            let decides_alone = charges_each || next == end && self.checked.is_empty();
            let mode = if decides_alone { Mode::Decide } else { Mode::DeferCharge };
            layer.receive::<false>(one, cx);
            layer.evaluate::<false>(one, Access::local(mode), cx);
            if !decides_alone && attempt.decision.is_allowed() {
                self.checked.push(*attempt);
                continue;
            }
            let binds_others = !charges_each && attempt.decision.is_rejection();
            if binds_others {
                self.cancel(is_shadow, cx);
                self.extend_retry(next, is_shadow, attempt, cx);
                shadows_rejected |= is_shadow;
            }
            self.layers[index].report::<false>(slice::from_mut(attempt), cx);
            answer.add(attempt);
            if binds_others && !is_shadow {
                break;
            }
        }
        for mut checked in self.checked.drain(..) {
            let (layer, one) = (usize::from(checked.layer), slice::from_mut(&mut checked));
            self.layers[layer].commit(one, Access::local(Mode::Commit), cx);
            self.layers[layer].report::<false>(one, cx);
            answer.add(&checked);
        }
        (attempt.decision, attempt.layer) = (answer.decision, answer.layer);
    }

    /// The shadows that have allowed the attempt so far, or the other layers, will not be charged.
    fn cancel(&mut self, shadows: bool, cx: &mut Context<'_>) {
        self.checked.retain_mut(|checked| {
            let layer = &mut self.layers[usize::from(checked.layer)];
            if layer.config.shadow == shadows {
                checked.decision = Decision::ALLOW;
                layer.report::<false>(slice::from_mut(checked), cx);
            }
            layer.config.shadow != shadows
        });
    }

    /// The rejected `attempt` can only pass once the layers from `next` on would allow it too, so
    /// it is told the latest of their times.
    fn extend_retry(
        &mut self,
        mut next: usize,
        shadows: bool,
        attempt: &mut Attempt,
        cx: &mut Context<'_>,
    ) {
        while next < self.members.end && attempt.decision.retry_after().is_some() {
            let (layer, probe) = (&mut self.layers[next], &mut [*attempt]);
            if layer.config.shadow == shadows {
                layer.select_matching(probe, cx);
                layer.evaluate::<false>(probe, Access::local(Mode::Peek), cx);
                if probe[0].has_key() && probe[0].decision.is_rejection() {
                    attempt.decision = later(attempt.decision, probe[0].decision);
                }
            }
            next = self.candidate(next + 1, attempt, cx);
        }
    }

    /// `attempts` leave the layers that apply to them.
    pub fn depart_each(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if !self.is_short() || attempts.first().is_some_and(|it| it.is(Flags::ALONE_IN_GROUP)) {
            return attempts.iter_mut().for_each(|attempt| self.depart(attempt, cx));
        }
        for layer in &mut self.layers[self.members.clone()] {
            layer.select_matching(attempts, cx);
            layer.depart(attempts, cx);
        }
    }

    fn depart(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) {
        if attempt.is(Flags::ALONE_IN_GROUP) {
            return self.layers[usize::from(attempt.layer)].depart(slice::from_mut(attempt), cx);
        }
        let mut next = self.candidate(self.members.start, attempt, cx);
        while next < self.members.end {
            self.layers[next].select_matching(slice::from_mut(attempt), cx);
            self.layers[next].depart(slice::from_mut(attempt), cx);
            next = self.candidate(next + 1, attempt, cx);
        }
    }
}

/// What a group's layers have decided so far, and the layer that this goes back to.
struct Answer {
    decision: Decision,
    layer: u16,
}

impl Answer {
    /// Takes in the decision of the current layer of `attempt`.
    fn add(&mut self, &Attempt { decision, layer, .. }: &Attempt) {
        let is_longer = (decision.delay(), layer) > (self.decision.delay(), self.layer);
        if self.decision.is_rejection() {
            if decision.is_own_rejection() {
                self.decision = later(self.decision, decision);
            }
        } else if decision.is_own_rejection() || decision.is_allowed() && is_longer {
            *self = Self { decision, layer };
        }
    }
}

/// The rejection with the later time to return, which is unknown if that of either is.
fn later(one: Decision, other: Decision) -> Decision {
    let both = one.retry_after().zip(other.retry_after());
    Decision::reject(both.map(|(one, other)| max_by_key(one, other, |it| it.exact)))
}
