//! The simulated system, and how an attempt moves through its parts.
//!
//! An attempt runs straight through the pipeline, and becomes an event only when it has to wait.
//! Most functions here take a slice, so that one attempt and a batch share their code. They are
//! inlined so that the compiler drops the loops where the slice has one element.

use std::ops::Range;
use std::slice;

use super::backend::Backend;
use super::batch::Batch;
use super::client::Clients;
use super::context::Context;
use super::layer::{Layers, Release, WaitEnd};
use super::network::Network;
use super::observe::Notice;
use super::outcome::Outcome;
use super::pipeline::{Pipeline, Stage};
use super::queue::Action;
use super::store::Stores;
use rlsim_base::hint::unlikely;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, AttemptId, Flags};
use rlsim_model::decision::Decision;
use rlsim_model::traffic::Arrivals;
use rlsim_scenario::Position;

/// All parts of one run.
pub struct System<'a> {
    pub cx: Context<'a>,
    pub pipeline: Pipeline,
    pub clients: Clients,
    pub network: Network,
    pub layers: Layers<'a>,
    pub stores: Stores,
    pub backend: Backend,
}

impl System<'_> {
    /// Starts `attempts`, which have the same number within their requests.
    #[inline(always)]
    pub fn start(&mut self, attempts: &mut [Attempt]) {
        self.clients.start(attempts, &mut self.cx);
        self.network.start(attempts, &mut self.cx);
        self.layers.start(attempts, &mut self.cx);
        self.cx.emit(Notice::Started, attempts);
    }

    /// Moves `attempt` on from its current stage until it waits or is finished.
    #[inline(never)]
    pub fn advance(&mut self, attempt: &mut Attempt) {
        self.advance_inlined(attempt);
    }

    /// [`System::advance`], inlined into the paths of arrivals and retries to save a call.
    #[inline(always)]
    pub fn advance_inlined(&mut self, attempt: &mut Attempt) {
        while let Some(stage) = self.pipeline.stages.get(usize::from(attempt.stage)) {
            let continues = match *stage {
                Stage::Layers(Range { start, end }) => {
                    let one = slice::from_mut(attempt);
                    self.layers.decide(start..end, one, &mut self.stores, &mut self.cx);
                    self.apply_decision(attempt, start..end)
                }
                _ => self.route(usize::from(attempt.stage), slice::from_mut(attempt)),
            };
            if !continues {
                return;
            }
            attempt.stage += 1;
        }
        self.cx.emit(Notice::Admitted, slice::from_ref(attempt));
        if let Some(outcome) = self.backend.admit(attempt, &mut self.cx) {
            self.finish_one(attempt, outcome);
        }
        self.finish_backend_work();
    }

    /// Moves the arrivals in `range` through the batched stages, ahead of the clock. Returns those
    /// that have to go on one by one, with [`System::advance_after_batch`].
    pub fn advance_batch(&mut self, batch: &mut Batch, mut range: Range<usize>) -> Range<usize> {
        self.start(&mut batch.0[range.clone()]);
        let Pipeline { batched_stages, batch_ends_in_delay, .. } = self.pipeline;
        for stage in 0..batched_stages {
            let attempts = &mut batch.0[range.clone()];
            let Stage::Layers(group) = self.pipeline.stages[stage].clone() else {
                self.route_batch(stage, batch, &mut range);
                continue;
            };
            self.layers.decide(group.clone(), attempts, &mut self.stores, &mut self.cx);
            if self.layers.can_reject(group.clone()) {
                let rejected = batch.partition(&mut range);
                if self.layers.reject_alike(group.clone()) {
                    self.reject(rejected);
                } else {
                    rejected.iter_mut().for_each(|attempt| self.reject_one(attempt));
                }
            }
            if !(batch_ends_in_delay && stage + 1 == batched_stages) {
                self.layers.depart(group, &mut batch.0[range.clone()], &mut self.cx);
            }
        }
        if batched_stages < self.pipeline.stages.len()
            || batch_ends_in_delay
            || !self.backend.is_instant()
        {
            return range;
        }
        self.cx.emit(Notice::Admitted, &batch.0[range.clone()]);
        self.finish(&mut batch.0[range], Outcome::Succeeded);
        0..0
    }

    /// Takes the arrivals in `range` through a stage that is not one group of layers.
    fn route_batch(&mut self, stage: usize, batch: &mut Batch, range: &mut Range<usize>) {
        let Stage::Sequence(layers) = self.pipeline.stages[stage].clone() else {
            self.route(stage, &mut batch.0[range.clone()]);
            return;
        };
        for attempt in &mut batch.0[range.clone()] {
            let (mut rest, one) = (layers.clone(), slice::from_mut(attempt));
            one[0].decision = Decision::SKIP;
            while let Some(group) = self.layers.next_group(&mut rest, &one[0], &self.cx) {
                self.layers.decide(group.clone(), one, &mut self.stores, &mut self.cx);
                if one[0].decision.is_rejection() {
                    break;
                }
                self.layers.depart(group, one, &mut self.cx);
            }
        }
        batch.partition(range).iter_mut().for_each(|attempt| self.reject_one(attempt));
    }

    /// Moves on an attempt that has left its batch, now that the clock has reached it.
    #[inline]
    pub fn advance_after_batch(&mut self, attempt: &mut Attempt) {
        attempt.stage = self.pipeline.batched_stages as u16;
        if self.pipeline.batch_ends_in_delay {
            attempt.stage -= 1;
            self.resume_with_decision(attempt);
        } else {
            self.advance(attempt);
        }
    }

    /// Takes `attempts` through a stage that is not one group of layers, and tells whether they
    /// continue at once. At a sequence, there is only one.
    #[inline(never)]
    fn route(&mut self, stage: usize, attempts: &mut [Attempt]) -> bool {
        match self.pipeline.stages[stage] {
            Stage::Sequence(Range { start, end }) => {
                return self.advance_through(start..end, &mut attempts[0]);
            }
            Stage::Send => return self.network.send(attempts, &mut self.cx),
            Stage::Balance(Position::Server) => self.backend.balance(attempts, &self.cx),
            _ => self.network.balance(attempts, &self.cx),
        }
        true
    }

    /// Asks those of `layers` that `attempt` may match to decide it, and tells whether it continues
    /// at once.
    #[inline(never)]
    fn advance_through(&mut self, mut layers: Range<usize>, attempt: &mut Attempt) -> bool {
        while let Some(group) = self.layers.next_group(&mut layers, attempt, &self.cx) {
            let one = slice::from_mut(attempt);
            self.layers.decide(group.clone(), one, &mut self.stores, &mut self.cx);
            if !self.apply_decision(attempt, group) {
                return false;
            }
        }
        true
    }

    /// Acts on what the layers of `group` decided, and tells whether `attempt` continues at once.
    #[inline(always)]
    fn apply_decision(&mut self, attempt: &mut Attempt, group: Range<usize>) -> bool {
        // Tests in the order of likelihood are predicted better than one jump on all five kinds.
        if attempt.decision.is_rejection() {
            self.reject(slice::from_mut(attempt));
        } else if attempt.decision.delay() > Nanos::ZERO {
            self.delay(attempt, attempt.decision.delay());
        } else if attempt.decision != Decision::PENDING {
            self.layers.depart(group, slice::from_mut(attempt), &mut self.cx);
            return true;
        }
        false
    }

    fn delay(&mut self, attempt: &mut Attempt, delay: Nanos) {
        self.cx.emit(Notice::Delayed(delay), slice::from_ref(attempt));
        attempt.flags.insert(Flags::DELAYED);
        self.cx.wait(attempt, self.cx.now + delay, Action::EndDelay);
    }

    /// Finishes `attempts`, which have all been rejected in the same way.
    #[inline(always)]
    fn reject(&mut self, attempts: &mut [Attempt]) {
        let Some(first) = attempts.first() else { return };
        let outcome = self.layers.rejection(first);
        self.cx.emit(Notice::Rejected, attempts);
        self.finish(attempts, outcome);
    }

    #[inline(never)]
    fn reject_one(&mut self, attempt: &mut Attempt) {
        self.reject(slice::from_mut(attempt));
    }

    /// `attempts` have gone as far as they will: frees their replicas, and sends the answers back.
    #[inline(always)]
    fn finish(&mut self, attempts: &mut [Attempt], outcome: Outcome) {
        // Batches stop before a least-busy balancer or a network with latency, so only a single
        // attempt needs this.
        if let [attempt] = attempts {
            self.network.release(attempt);
            self.backend.release(attempt);
            if unlikely(self.network.has_latency()) && attempt.is(Flags::SENT) {
                self.layers.release(
                    attempt,
                    outcome,
                    Release::WorkEnded,
                    &mut self.stores,
                    &mut self.cx,
                );
                return self.network.send_answer(attempt, outcome, &mut self.cx);
            }
        }
        self.answer(attempts, outcome);
    }

    #[inline(never)]
    fn finish_one(&mut self, attempt: &mut Attempt, outcome: Outcome) {
        self.finish(slice::from_mut(attempt), outcome);
    }

    /// Finishes the attempts that the backend has given up or completed along the way.
    #[inline]
    pub fn finish_backend_work(&mut self) {
        while let Some((mut attempt, outcome)) = self.backend.next_finished() {
            self.finish_one(&mut attempt, outcome);
        }
    }

    /// The answers reach the clients.
    #[inline(always)]
    fn answer(&mut self, attempts: &[Attempt], outcome: Outcome) {
        self.cx.emit(Notice::Answered(outcome), attempts);
        // Only an attempt that is on its own can hold permits or have waited.
        let [attempt] = attempts else {
            return self.clients.conclude(attempts, outcome, &mut self.cx);
        };
        self.layers.release(attempt, outcome, Release::Answered, &mut self.stores, &mut self.cx);
        if !attempt.is(Flags::ABANDONED) {
            self.clients.conclude(attempts, outcome, &mut self.cx);
        }
        self.cx.slab.remove(attempt.id);
    }

    /// The deadline of the attempt `id` has come. `queue` is an index into the time-outs, which
    /// have a list for each class and then one for each layer.
    pub fn time_out(&mut self, queue: usize, id: AttemptId) {
        match queue.checked_sub(self.cx.classes.len()) {
            None => self.abandon(id),
            Some(layer) if layer == usize::from(self.cx.slab.get(id).0.layer) => {
                self.layers.end_wait(id, WaitEnd::Expired, &mut self.cx);
            }
            Some(_) => {}
        }
    }

    /// The client gives up on the attempt `id`, which goes on without it.
    fn abandon(&mut self, id: AttemptId) {
        self.cx.slab.attempt_mut(id).flags.insert(Flags::ABANDONED);
        let attempt = *self.cx.slab.attempt_mut(id);
        self.layers.release(
            &attempt,
            Outcome::TimedOut,
            Release::TimedOut,
            &mut self.stores,
            &mut self.cx,
        );
        self.clients.conclude(&[attempt], Outcome::TimedOut, &mut self.cx);
        if !attempt.is(Flags::SENT) {
            self.layers.end_wait(id, WaitEnd::Abandoned, &mut self.cx);
        }
    }

    /// Carries out the action that the attempt `id` has waited for.
    #[inline(always)]
    pub fn dispatch(&mut self, id: AttemptId, arrivals: &mut Arrivals<'_>) {
        let (&(mut attempt), action) = self.cx.slab.get(id);
        let attempt = &mut attempt;
        match *action {
            Action::EndService => {
                let (server, outcome) = (attempt.server, self.backend.outcome(attempt, &self.cx));
                self.finish(slice::from_mut(attempt), outcome);
                self.backend.free_worker(server, &mut self.cx);
                self.finish_backend_work();
            }
            Action::Retry => {
                self.clients.note_due();
                self.start(slice::from_mut(attempt));
                self.advance_inlined(attempt);
            }
            action => self.dispatch_rare(attempt, action, arrivals),
        }
    }

    /// Rarer actions are handled out of line, so that the common ones compile to branches and not
    /// to a jump table.
    #[inline(never)]
    fn dispatch_rare(
        &mut self,
        attempt: &mut Attempt,
        action: Action,
        arrivals: &mut Arrivals<'_>,
    ) {
        match action {
            Action::EndService | Action::Retry => unreachable!("these are handled inline"),
            Action::NextRequest => {
                if let Some(mut next) = self.clients.next_request(attempt, arrivals, &mut self.cx) {
                    self.start(slice::from_mut(&mut next));
                    self.advance(&mut next);
                }
            }
            Action::Queued(_) => unreachable!("a queued attempt has no notice"),
            Action::Decided => self.resume_with_decision(attempt),
            Action::ReachGateway => self.resume(attempt),
            Action::EndDelay => {
                if attempt.is(Flags::SENT) || !attempt.is(Flags::ABANDONED) {
                    let group = self.layers.group_of(attempt.layer.into());
                    self.layers.depart(group, slice::from_mut(attempt), &mut self.cx);
                }
                self.resume(attempt);
            }
            Action::Store(call) => {
                if self.layers.continue_call(attempt, call, &mut self.stores, &mut self.cx) {
                    self.resume_with_decision(attempt);
                }
            }
            Action::Answer(outcome) => self.answer(slice::from_ref(attempt), outcome),
        }
    }

    /// Acts on a decision that was made earlier, in a batch or in a store.
    fn resume_with_decision(&mut self, attempt: &mut Attempt) {
        if self.apply_decision(attempt, self.layers.group_of(attempt.layer.into())) {
            self.resume(attempt);
        }
    }

    /// Moves `attempt` on from where it has waited, unless its client gave up before sending it.
    fn resume(&mut self, attempt: &mut Attempt) {
        if attempt.is(Flags::ABANDONED) && !attempt.is(Flags::SENT) {
            self.cx.emit(Notice::AbandonedUnsent, slice::from_ref(attempt));
            return self.finish_one(attempt, Outcome::TimedOut);
        }
        if let Stage::Sequence(Range { end, .. }) = self.pipeline.stages[usize::from(attempt.stage)]
            && !self.advance_through(self.layers.group_of(attempt.layer.into()).end..end, attempt)
        {
            return;
        }
        attempt.stage += 1;
        self.advance(attempt);
    }
}
