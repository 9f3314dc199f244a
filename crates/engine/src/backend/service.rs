//! How the backend serves attempts: workers, queues, and what faults do to them.

use std::collections::VecDeque;
use std::slice;

use rand::RngExt;

use super::fleet::{Fleet, Replica, WorkerTime};
use crate::context::Context;
use crate::health::Health;
use crate::observe::Notice;
use crate::outcome::Outcome;
use crate::pipeline::{Pipeline, Stage};
use crate::queue::Action;
use rlsim_base::hint::unlikely;
use rlsim_base::units::Nanos;
use rlsim_logs::Duration32;
use rlsim_model::attempt::{Attempt, AttemptId};
use rlsim_model::metrics::Results;
use rlsim_scenario::{Balance, Order, Plan, Position};

/// The servers behind the last layer.
#[derive(Debug)]
pub struct Backend {
    fleet: Fleet,
    health: Health,
    /// The workers of each replica that a `busy` fault takes.
    lost_workers: u32,
    is_instant: bool,
    /// An attempt beyond this stage counts as in flight at its replica.
    counted_after: u16,
    /// By class, the index of its queue within a replica. Higher ones are served first.
    priorities: Vec<usize>,
    /// The attempts in all queues, and the most that they held in this step.
    queued: u32,
    longest_queue: u32,
    /// Attempts that ended while the backend was dealing with another.
    finished: VecDeque<(Attempt, Outcome)>,
    /// The worker time at the start of the step, and when arrivals stopped.
    step_start: WorkerTime,
    end_of_arrivals: WorkerTime,
}

impl Backend {
    pub fn new(plan: &Plan, pipeline: &Pipeline) -> Self {
        let config = &plan.system.backend;
        let mut levels: Vec<_> = plan.behaviours.iter().map(|it| it.priority).collect();
        levels.retain(|_| config.order == Order::Priority);
        levels.sort_unstable();
        levels.dedup();
        let queue_of = |priority| levels.partition_point(|&level| level < priority);
        let stage = pipeline.position(&Stage::Balance(Position::Server));
        Self {
            fleet: Fleet::new(&plan.system),
            health: Health::at(Nanos::ZERO, plan, None),
            lost_workers: 0,
            is_instant: false,
            counted_after: stage
                .filter(|_| config.balance == Balance::LeastBusy)
                .unwrap_or(u16::MAX),
            priorities: plan.behaviours.iter().map(|it| queue_of(it.priority)).collect(),
            queued: 0,
            longest_queue: 0,
            finished: VecDeque::new(),
            step_start: WorkerTime::default(),
            end_of_arrivals: WorkerTime::default(),
        }
    }

    /// Whether every attempt succeeds at once.
    pub fn is_instant(&self) -> bool {
        self.is_instant
    }

    /// Picks a replica for each of `attempts`.
    pub fn balance(&mut self, attempts: &mut [Attempt], cx: &Context<'_>) {
        for attempt in attempts {
            let (class, balancer) = (cx.class(attempt), self.fleet.balancer(attempt.region));
            attempt.server = balancer.pick(attempt, class.seeds.servers, class.is_periodic);
        }
    }

    /// `attempt` is no longer in flight at its replica.
    #[inline]
    pub fn release(&mut self, attempt: &Attempt) {
        if unlikely(attempt.stage > self.counted_after) {
            self.fleet.balancer(attempt.region).release(attempt.server);
        }
    }

    /// Takes in an attempt that has passed every layer. Returns its outcome unless it has to wait.
    #[inline(always)]
    pub fn admit(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) -> Option<Outcome> {
        let replica = &mut self.fleet.replicas[attempt.server as usize];
        if self.is_instant {
            return Some(Outcome::Succeeded);
        }
        replica.stats.admitted += 1;
        if unlikely(self.health.is_down) {
            Some(shed(attempt, cx))
        } else if replica.busy + replica.lost >= self.fleet.workers {
            self.enqueue(attempt, cx)
        } else {
            let outcome = self.serve(attempt, cx);
            if outcome.is_none() {
                self.fleet.occupy(cx.now, attempt.server, 1, 0);
            }
            outcome
        }
    }

    /// The next attempt that ended while the backend was dealing with another.
    #[inline]
    pub fn next_finished(&mut self) -> Option<(Attempt, Outcome)> {
        if unlikely(!self.finished.is_empty()) { self.finished.pop_front() } else { None }
    }

    /// A full queue sheds its newest attempt of the lowest priority, which may be `attempt`.
    fn enqueue(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) -> Option<Outcome> {
        let priority = self.priorities[attempt.cohort.class()];
        let replica = &mut self.fleet.replicas[attempt.server as usize];
        if replica.queues.len() <= priority {
            replica.queues.resize_with(priority + 1, Default::default);
        }
        let is_full = replica.queued >= cx.plan.system.backend.queue.0;
        replica.stats.shed += u64::from(is_full);
        if !is_full {
            replica.queued += 1;
            self.queued += 1;
            self.longest_queue = self.longest_queue.max(self.queued);
        } else if let Some(id) = replica.queues[..priority].iter_mut().find_map(VecDeque::pop_back)
        {
            let displaced = *cx.slab.get(id).0;
            self.finished.push_back((displaced, shed(&displaced, cx)));
        } else {
            return Some(shed(attempt, cx));
        }
        replica.queues[priority].push_back(cx.park(attempt, Action::EndService));
        None
    }

    #[inline]
    fn dequeue(&mut self, server: u32, plan: &Plan) -> Option<AttemptId> {
        let replica = &mut self.fleet.replicas[server as usize];
        replica.queued = replica.queued.checked_sub(1)?;
        self.queued -= 1;
        let is_lifo = plan.system.backend.order == Order::Lifo;
        let mut queues = replica.queues.iter_mut().rev();
        queues.find_map(|queue| if is_lifo { queue.pop_back() } else { queue.pop_front() })
    }

    /// Starts the work on `attempt`. Work that takes no time needs no worker, and gives its
    /// outcome.
    #[inline(always)]
    fn serve(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) -> Option<Outcome> {
        let class = cx.class(attempt);
        let logged = cx.plan.service.and_then(|it| Duration32(cx.slab.label(attempt.id, it)).get());
        let time = match logged {
            Some(time) => time,
            None => class
                .behaviour
                .service
                .draw(&mut attempt.rng(class.seeds.service), || cx.slab.labels(attempt.id)),
        };
        match self.health.slowed(time) {
            Nanos::ZERO => Some(self.outcome(attempt, cx)),
            time => {
                cx.wait(attempt, cx.now + time, Action::EndService);
                None
            }
        }
    }

    /// The outcome of the work on `attempt`, which ends now.
    #[inline]
    pub fn outcome(&self, attempt: &Attempt, cx: &Context<'_>) -> Outcome {
        let error_rate = self.health.error_rate;
        let draw = || attempt.rng(cx.class(attempt).seeds.errors).random::<f64>();
        if unlikely(error_rate > 0.0) && draw() < error_rate {
            Outcome::Error
        } else {
            Outcome::Succeeded
        }
    }

    /// A worker of `server` has finished. Unless a `busy` fault claims it, it serves the next
    /// queued attempt.
    #[inline(always)]
    pub fn free_worker(&mut self, server: u32, cx: &mut Context<'_>) {
        let Replica { lost, queued, is_retired, .. } = self.fleet.replicas[server as usize];
        if lost < self.lost_workers && !is_retired {
            self.fleet.occupy(cx.now, server, -1, 1);
        } else if queued == 0 || !self.serve_next(server, cx) {
            self.fleet.occupy(cx.now, server, -1, 0);
        }
    }

    /// Gives one worker the next queued attempt that takes any time, if there is one.
    #[inline]
    fn serve_next(&mut self, server: u32, cx: &mut Context<'_>) -> bool {
        while let Some(id) = self.dequeue(server, cx.plan) {
            let mut attempt = *cx.slab.get(id).0;
            match self.serve(&mut attempt, cx) {
                Some(outcome) => self.finished.push_back((attempt, outcome)),
                None => return true,
            }
        }
        false
    }

    /// Fails every attempt that a worker is busy with.
    fn abort_work(&mut self, cx: &mut Context<'_>) {
        let is_served = |id| matches!(cx.slab.get(id).1, Action::EndService);
        for id in cx.events.cancel(cx.now, is_served) {
            let attempt = *cx.slab.get(id).0;
            self.fleet.occupy(cx.now, attempt.server, -1, 0);
            self.finished.push_back((attempt, Outcome::Error));
        }
    }

    /// Applies the faults that hold now to every replica.
    pub fn apply_faults(&mut self, cx: &mut Context<'_>) {
        let (health, workers) = (Health::at(cx.now, cx.plan, None), self.fleet.workers);
        if health.is_down && !self.health.is_down {
            self.abort_work(cx);
        }
        self.health = health;
        self.lost_workers = (health.busy * f64::from(workers)).round() as u32;
        self.is_instant = cx.plan.service.is_none()
            && cx.plan.behaviours.iter().all(|it| it.service.mean() == Nanos::ZERO)
            && !health.is_down
            && health.error_rate + health.busy == 0.0;
        for server in 0..self.fleet.replicas.len() as u32 {
            while health.is_down
                && let Some(id) = self.dequeue(server, cx.plan)
            {
                let attempt = *cx.slab.get(id).0;
                self.finished.push_back((attempt, shed(&attempt, cx)));
            }
            let replica = &self.fleet.replicas[server as usize];
            let idle = workers - replica.busy;
            let lost = if replica.is_retired { 0 } else { self.lost_workers.min(idle) };
            self.fleet.occupy(cx.now, server, 0, lost as i32 - replica.lost as i32);
            let mut free = idle - lost;
            while free > 0 && self.serve_next(server, cx) {
                self.fleet.occupy(cx.now, server, 1, 0);
                free -= 1;
            }
        }
    }

    /// The replicas of all regions.
    pub fn fleet(&self) -> &Fleet {
        &self.fleet
    }

    /// Lets the autoscalers decide. Returns when the replicas that they add will be ready.
    pub fn autoscale(&mut self, cx: &Context<'_>) -> Nanos {
        let startup = cx.plan.system.backend.autoscale.as_ref().map(|it| it.startup);
        let ready_at = cx.now + startup.unwrap_or_default();
        self.fleet.autoscale(cx.now, ready_at);
        ready_at
    }

    /// Puts the replicas that have finished starting to work.
    pub fn add_ready_replicas(&mut self, now: Nanos) {
        self.fleet.add_ready_replicas(now);
    }

    /// The longest that the queues were in the step that ends `now`, and the load in it.
    pub fn close_step(&mut self, now: Nanos) -> (u32, Option<f64>) {
        let load = self.step_start.load_until(self.fleet.worker_time(now));
        let longest = std::mem::replace(&mut self.longest_queue, self.queued);
        (longest, self.fleet.has_limited_workers().then_some(load))
    }

    /// The load of the whole run is measured up to `time`.
    pub fn mark_end_of_arrivals(&mut self, time: Nanos) {
        self.end_of_arrivals = self.fleet.worker_time(time);
    }

    /// Adds what only the backend knows to `results`.
    pub fn add_to(&self, results: &mut Results) {
        let load = WorkerTime::default().load_until(self.end_of_arrivals);
        results.load = self.fleet.has_limited_workers().then_some(load);
        results.max_replicas = self.fleet.max_ready();
        if self.fleet.has_limited_workers() {
            results.replicas = self.fleet.replicas.iter().map(|replica| replica.stats).collect();
        }
    }
}

fn shed(attempt: &Attempt, cx: &mut Context<'_>) -> Outcome {
    cx.emit(Notice::Shed, slice::from_ref(attempt));
    Outcome::Shed
}
