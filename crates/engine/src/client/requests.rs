//! What clients do when they learn how an attempt ended: retry, finish, or make the next request.

use crate::context::Context;
use crate::observe::Notice;
use crate::outcome::Outcome;
use crate::queue::Action;
use rlsim_base::dense::Dense;
use rlsim_base::error::Error;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_model::control::retry::{BudgetState, Jitter};
use rlsim_model::traffic::Arrivals;
use rlsim_model::traffic::pattern::Workers;

/// The most attempts that closed loops make at one instant without any time passing.
const MAX_INSTANT_ATTEMPTS: u64 = 2_000_000;

/// The state of all clients.
#[derive(Debug)]
pub struct Clients {
    /// By client, what it has spent of its retry budget.
    budgets: Dense<BudgetState>,
    /// The backoff before each retry, by attempt id. Only decorrelated jitter uses it.
    backoffs: Dense<Nanos>,
    /// By class, how many more requests its closed loop may make.
    requests_left: Vec<u64>,
    /// An instant, and the attempts of the closed-loop requests that began and ended at it.
    instant_attempts: (Nanos, u64),
    /// Whether any class retries or runs a closed loop.
    any_may_retry_or_loop: bool,
    /// Whether any class has a retry budget or a closed loop, which the end of a request affects.
    any_have_budget_or_loop: bool,
    /// The number of unanswered attempts from classes that retry or run a closed loop.
    in_flight: u32,
    /// The retries and closed-loop requests that are scheduled.
    scheduled: u32,
}

impl Clients {
    pub fn new(cx: &Context<'_>) -> Self {
        let classes = cx.classes.iter().zip(&cx.plan.classes);
        let requests_left = classes.map(|(state, class)| {
            state.closed_loop.map_or(0, |workers| workers.after_the_first(class.extent.clients))
        });
        Self {
            budgets: Dense::default(),
            backoffs: Dense::default(),
            requests_left: requests_left.collect(),
            instant_attempts: (Nanos::ZERO, 0),
            any_may_retry_or_loop: cx.classes.iter().any(|class| class.may_retry_or_loop),
            any_have_budget_or_loop: (cx.classes.iter())
                .any(|it| it.closed_loop.is_some() || it.behaviour.retry.budget.is_some()),
            in_flight: 0,
            scheduled: 0,
        }
    }

    /// How many of the first of `arrivals` can form a batch: no retry or closed-loop request may
    /// enter the pipeline between the first of them and the last.
    #[inline]
    pub fn batchable(&self, arrivals: &[Attempt], cx: &Context<'_>) -> usize {
        if !self.any_may_retry_or_loop {
            return arrivals.len();
        }
        if self.in_flight > 0 {
            return 0;
        }
        let until = if self.scheduled > 0 { cx.next_due() } else { Nanos::NEVER };
        arrivals
            .iter()
            .take_while(|it| it.arrived < until && !cx.class(it).may_retry_or_loop)
            .count()
    }

    /// Notes that a scheduled retry is due.
    #[inline]
    pub fn note_due(&mut self) {
        self.scheduled -= 1;
    }

    /// Prepares `attempts` that start.
    #[inline(always)]
    pub fn start(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        if let [attempt] = attempts {
            let class = cx.class(attempt);
            attempt.flags |= class.flags;
            if class.flags.contains(Flags::HEEDS_RETRY_AFTER) {
                attempt.flags.set(
                    Flags::HEEDS_RETRY_AFTER,
                    class.behaviour.heeds_retry_after(attempt.number),
                );
            }
            self.in_flight += u32::from(class.may_retry_or_loop);
        }
        if let Some((label, numbers)) = &cx.plan.attempt_numbers {
            for attempt in attempts {
                cx.slab.labels_mut(attempt.id)[label.0] =
                    numbers.symbol(u32::from(attempt.number) - 1);
            }
        }
    }

    /// The clients learn how `attempts` ended. Each tries again, or else its request is finished.
    #[inline(always)]
    pub fn conclude(&mut self, attempts: &[Attempt], outcome: Outcome, cx: &mut Context<'_>) {
        // No attempt of a batch belongs to a class that retries or loops.
        let returning = match attempts {
            [attempt] if attempt.is(Flags::MAY_RETRY_OR_LOOP) => Some(attempt),
            _ => None,
        };
        let is_retried = matches!(returning, Some(attempt) if self.retry(attempt, outcome, cx));
        cx.emit(Notice::Concluded { outcome, is_retried }, attempts);
        let Some(attempt) = returning else { return };
        self.in_flight -= 1;
        if is_retried || !self.any_have_budget_or_loop {
            return;
        }
        let class = cx.class(attempt);
        if let (Outcome::Succeeded, Some(budget)) = (outcome, &class.behaviour.retry.budget) {
            self.budgets.at(attempt.client).earn(budget, attempt.number > 1);
        }
        if let Some(workers) = class.closed_loop {
            self.think(attempt, workers, cx);
        }
    }

    /// Schedules the next attempt if `outcome` calls for one, and the policy allows it.
    #[inline(always)]
    fn retry(&mut self, attempt: &Attempt, outcome: Outcome, cx: &mut Context<'_>) -> bool {
        let retry_after = match outcome {
            Outcome::Succeeded | Outcome::Degraded => return false,
            Outcome::Rejected { retry_after, .. } => retry_after,
            Outcome::Shed | Outcome::Error | Outcome::TimedOut => Nanos::ZERO,
        };
        let class = cx.class(attempt);
        let Some(&base) = class.backoffs.get(usize::from(attempt.number) - 1) else { return false };
        let policy = &class.behaviour.retry;
        let remembers = policy.jitter == Jitter::Decorrelated;
        let previous = if remembers && attempt.number > 1 {
            self.backoffs.get(attempt.id)
        } else {
            Nanos::ZERO
        };
        let backoff = policy.jittered(base, previous, &mut attempt.rng(class.seeds.jitter));
        let time =
            cx.now + backoff + if policy.respect_retry_after { retry_after } else { Nanos::ZERO };
        let is_allowed = policy.deadline.is_none_or(|deadline| time <= attempt.arrived + deadline)
            && policy.budget.iter().all(|budget| self.budgets.at(attempt.client).try_spend(budget));
        if is_allowed {
            let id = cx.schedule_copy(&attempt.retry(), time, Action::Retry);
            if remembers {
                *self.backoffs.at(id) = backoff;
            }
            self.scheduled += 1;
        }
        is_allowed
    }

    /// Schedules a closed-loop client's next request, after its think time.
    fn think(&mut self, last: &Attempt, workers: &Workers, cx: &mut Context<'_>) {
        let class = &cx.plan.classes[last.cohort.class()];
        let time = cx.now + workers.think.draw(&mut cx.class(last).seeds.think.rng(last.serial));
        if time == last.arrived {
            let (instant, attempts) = self.instant_attempts;
            let before = if instant == time { attempts } else { 0 };
            self.instant_attempts = (time, before + u64::from(last.number));
            if self.instant_attempts.1 > MAX_INSTANT_ATTEMPTS {
                let message = format!(
                    "the workers of `{}` loop at {time} without any time passing",
                    class.name
                );
                let help = "their requests end at once, so give them a `think` time, or the network a `latency`";
                return cx.fail(Error::new(message).help(help));
            }
        }
        if time < class.extent.stop && self.requests_left[last.cohort.class()] > 0 {
            cx.schedule_copy(last, time, Action::NextRequest);
            self.scheduled += 1;
        }
    }

    /// The request that a closed-loop client makes after its `last`, unless its class has made all.
    pub fn next_request(
        &mut self,
        last: &Attempt,
        arrivals: &mut Arrivals<'_>,
        cx: &mut Context<'_>,
    ) -> Option<Attempt> {
        self.note_due();
        let class = last.cohort.class();
        let Some(left) = self.requests_left[class].checked_sub(1) else {
            cx.slab.remove(last.id);
            return None;
        };
        self.requests_left[class] = left;
        let client = cx.client_index.in_plan(last.client);
        let arrival =
            arrivals.next_in_loop(class as u16, client, cx.now, cx.slab.labels_mut(last.id));
        Some(Attempt { client: last.client, id: last.id, ..arrival })
    }
}
