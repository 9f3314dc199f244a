//! What all parts of the engine share: the clock, the event queue and the observers.

use super::client::{ClassState, ClientIndex};
use super::observe::{KeyNamer, KeyState, Moment, Notice, Observer, Observers, StateId, View};
use super::queue::{Action, EventQueue, Slab, Timeouts};
use rlsim_base::error::Error;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, AttemptId, Flags};
use rlsim_scenario::Plan;

/// The most attempts, retries and store calls that wait at once.
const MAX_WAITING: usize = 4_000_000;

/// The services that a part of the engine uses while it handles an attempt.
pub struct Context<'a> {
    pub plan: &'a Plan,
    pub now: Nanos,
    pub classes: Vec<ClassState<'a>>,
    pub client_index: ClientIndex<'a>,
    pub slab: Slab,
    pub events: EventQueue,
    pub timeouts: Timeouts,
    pub observers: Observers<'a>,
    /// The caller's own observer.
    pub external: Option<&'a mut dyn Observer>,
    /// The error that ends the run after the current batch or at the next boundary.
    pub failure: Option<Error>,
}

impl<'a> Context<'a> {
    /// The class of `attempt`.
    #[inline]
    pub fn class(&self, attempt: &Attempt) -> &ClassState<'a> {
        &self.classes[attempt.cohort.class()]
    }

    /// Gives the observers a `notice` about `attempts`.
    #[inline(always)]
    pub fn emit(&mut self, notice: Notice, attempts: &[Attempt]) {
        self.emit_with_keys(notice, attempts, None);
    }

    /// As [`Context::emit`], for a notice at which observers can look up the names of `keys`.
    #[inline(always)]
    pub fn emit_with_keys(
        &mut self,
        notice: Notice,
        attempts: &[Attempt],
        keys: Option<&KeyNamer<'_>>,
    ) {
        self.observers.notify(notice, attempts, self.now, &self.slab);
        if self.external.is_some() {
            // Without this copy, every run would write each notice to memory, which costs 10%.
            self.emit_externally(std::hint::black_box(notice), attempts, keys);
        }
    }

    #[cold]
    fn emit_externally(
        &mut self,
        notice: Notice,
        attempts: &[Attempt],
        keys: Option<&KeyNamer<'_>>,
    ) {
        let mut view = View::new(self.plan, self.now, &self.client_index, &self.slab);
        view.keys = keys;
        if let Some(Err(error)) =
            self.external.as_mut().map(|it| it.observe(notice, attempts, view))
        {
            self.fail(error);
        }
    }

    /// Shows the caller's observer a state that `attempt` meets or has changed.
    #[cold]
    pub fn show_state(
        &mut self,
        moment: Moment,
        id: StateId,
        state: KeyState<'_>,
        attempt: &Attempt,
    ) {
        let view = View::new(self.plan, self.now, &self.client_index, &self.slab);
        if let Some(observer) = &mut self.external {
            observer.inspect(moment, id, state, attempt, view);
        }
    }

    /// Keeps `attempt` in the slab until a part takes it up again. Its first wait starts its
    /// client's time-out, since no time has passed for it before that.
    #[inline(always)]
    pub fn park(&mut self, attempt: &mut Attempt, action: Action) -> AttemptId {
        let is_first_wait = !attempt.is(Flags::TIMEOUT_SET);
        attempt.flags.insert(Flags::TIMEOUT_SET);
        let id = self.slab.store(attempt, action);
        if is_first_wait && let Some(timeout) = self.class(attempt).behaviour.timeout {
            self.timeouts.push(attempt.cohort.class(), self.now + timeout, id, &self.slab);
        }
        self.check_capacity(id);
        id
    }

    /// Parks `attempt`, and schedules `action` for it at `time`.
    #[inline(always)]
    pub fn wait(&mut self, attempt: &mut Attempt, time: Nanos, action: Action) {
        let id = self.park(attempt, action);
        self.events.push(self.now, time, id);
    }

    /// Ends the wait of the parked attempt `id` in the queue of `layer` at `time`, if it lasts so
    /// long.
    pub fn limit_wait(&mut self, layer: usize, time: Nanos, id: AttemptId) {
        self.timeouts.push(self.classes.len() + layer, time, id, &self.slab);
    }

    /// Schedules `action` for a copy of `attempt`, which gets an id of its own.
    #[inline(always)]
    pub fn schedule_copy(&mut self, attempt: &Attempt, time: Nanos, action: Action) -> AttemptId {
        let id = self.slab.insert(attempt, action);
        self.check_capacity(id);
        self.events.push(self.now, time, id);
        id
    }

    /// When the next event or time-out is due.
    #[inline]
    pub fn next_due(&self) -> Nanos {
        self.events.next().min(self.timeouts.next())
    }

    #[inline]
    fn check_capacity(&mut self, id: AttemptId) {
        #[cold]
        fn overflow(cx: &mut Context<'_>) {
            let message =
                format!("at {} more attempts wait at once than the limit of 4,000,000", cx.now);
            cx.fail(Error::new(message).help(
                "they come faster than they leave: bound the wait with a layer's `max_wait` or \
                 `queue`, the backend's `queue`, or a store's `capacity`",
            ));
        }
        if id as usize > MAX_WAITING + Slab::RESERVED {
            overflow(self);
        }
    }

    /// Stops the run after the current batch or at the next boundary.
    #[cold]
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert_with(|| {
            error.help(format!("this is in the setup `{}`", self.plan.name))
        });
    }
}
