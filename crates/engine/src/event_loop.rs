//! The event loop: it takes arrivals, events, time-outs and timers in order of time.

use std::slice;

use super::backend::Backend;
use super::batch::{BATCH, Batch};
use super::client::{ClassState, ClientIndex, Clients};
use super::context::Context;
use super::layer::{ControlInputs, Layers};
use super::network::Network;
use super::observe::{Observer, Observers};
use super::pipeline::Pipeline;
use super::queue::{EventQueue, Slab, Timeouts, Timer, Timers};
use super::store::Stores;
use super::system::System;
use rlsim_base::error::Result;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::metrics::{Gauges, Results};
use rlsim_model::traffic::{Arrivals, Spacing};
use rlsim_scenario::Plan;

/// One run of one setup.
pub struct Engine<'a> {
    system: System<'a>,
    arrivals: Arrivals<'a>,
    timers: Timers,
    /// When the last waiting attempt or call was taken up.
    last_event: Nanos,
}

impl<'a> Engine<'a> {
    /// A run whose timeline has rows of `step`.
    pub fn new(
        plan: &'a Plan,
        seed: Seed,
        spacing: Spacing,
        step: Nanos,
        observer: Option<&'a mut dyn Observer>,
    ) -> Result<Self> {
        let probe = observer.as_ref().map(|observer| observer.probe()).unwrap_or_default();
        let (pipeline, clients, layers) =
            (Pipeline::new(plan), ClientIndex::new(plan), Layers::new(plan, probe));
        let classes = plan.classes.iter().zip(&plan.behaviours);
        let network = Network::new(plan, &pipeline);
        let cx = Context {
            plan,
            now: Nanos::ZERO,
            classes: classes.map(|(class, it)| ClassState::new(class, it, seed)).collect(),
            slab: Slab::new(plan.row_width(), layers.permits()),
            events: EventQueue::new(typical_gap(plan)),
            timeouts: Timeouts::new(plan.classes.len() + plan.layers.len()),
            observers: Observers::new(plan, step, &clients, network.sends_at_once()),
            external: observer,
            client_index: clients,
            failure: None,
        };
        let system = System {
            clients: Clients::new(&cx),
            stores: Stores::new(plan),
            backend: Backend::new(plan, &pipeline),
            cx,
            pipeline,
            network,
            layers,
        };
        let arrivals = Arrivals::new(plan.classes.iter(), seed, spacing)?;
        Ok(Self { system, arrivals, timers: Timers::new(plan), last_event: Nanos::ZERO })
    }

    /// Runs until arrivals have stopped and nothing waits any more.
    pub fn run(mut self, progress: &dyn Fn(f64)) -> Result<Results> {
        self.run_unless(&|_| false, progress)?;
        Ok(self.into_results())
    }

    /// Runs only for as long as the caller's observer needs.
    pub fn watch(mut self, progress: &dyn Fn(f64)) -> Result<()> {
        self.run_unless(&|cx| cx.external.as_ref().is_some_and(|it| it.is_done(cx.now)), progress)
    }

    /// Runs to the end, or to the first boundary at which `stops` holds.
    ///
    /// Time moves from one boundary to the next. A boundary is a timer, or an instant at which the
    /// observers close an interval. No batch reaches across one.
    fn run_unless(
        &mut self,
        stops: &dyn Fn(&Context<'_>) -> bool,
        progress: &dyn Fn(f64),
    ) -> Result<()> {
        const BATCHES_PER_REPORT: u64 = 8192;
        let plan = self.system.cx.plan;
        let report = |now: Nanos| progress((now.0 as f64 / plan.layout.end.0 as f64).min(1.0));
        let (mut batch, mut batches) = (Batch::new(), 0u64);
        loop {
            let cx = &self.system.cx;
            let next_activity = cx.next_due().min(self.arrivals.next());
            let boundary =
                cx.observers.next_boundary(cx.now, next_activity).min(self.timers.next());
            while self.arrivals.next() < boundary {
                self.start_arrivals(&mut batch, boundary)?;
                batches += 1;
                if batches.is_multiple_of(BATCHES_PER_REPORT) {
                    report(self.system.cx.now);
                }
            }
            self.run_until(boundary - Nanos(1));
            self.system.cx.now = boundary;
            let is_over = boundary >= plan.layout.end
                && self.arrivals.next() == Nanos::NEVER
                && self.system.cx.slab.is_empty();
            // The run ends just after its last event, wherever the next boundary lies.
            let end = is_over.then(|| plan.layout.end.max(self.last_event + Nanos(1)));
            if boundary == plan.layout.end || is_over && plan.is_open_ended() {
                self.system.backend.mark_end_of_arrivals(end.unwrap_or(boundary));
            }
            if self.system.cx.observers.reach_boundary(boundary, end) {
                self.close_step();
                report(boundary);
            }
            self.system.cx.failure.take().map_or(Ok(()), Err)?;
            if is_over || stops(&self.system.cx) {
                return Ok(());
            }
            self.fire_timers()?;
        }
    }

    /// Starts the next arrivals before `until`, of which there is at least one.
    fn start_arrivals(&mut self, batch: &mut Batch, until: Nanos) -> Result<()> {
        let cx = &mut self.system.cx;
        let count = self.arrivals.fill(until, &mut batch.0[..BATCH], cx.slab.all_labels())?;
        cx.client_index.intern(&mut batch.0[..count]);
        let mut next = 0;
        while next < count {
            self.run_until_inlined(batch.0[next].arrived);
            let length = self.system.clients.batchable(&batch.0[next..count], &self.system.cx);
            if length < 2 {
                let attempt = &mut batch.0[next];
                self.system.start(slice::from_mut(attempt));
                self.system.advance_inlined(attempt);
                next += 1;
                continue;
            }
            for index in self.system.advance_batch(batch, next..next + length) {
                self.run_until(batch.0[index].arrived);
                self.system.advance_after_batch(&mut batch.0[index]);
            }
            next += length;
        }
        self.system.cx.failure.take().map_or(Ok(()), Err)
    }

    /// Runs the events and time-outs up to and including `time`, and sets the clock to it.
    #[inline]
    fn run_until(&mut self, time: Nanos) {
        #[inline(never)]
        fn run_due(engine: &mut Engine<'_>, time: Nanos) {
            engine.run_until_inlined(time);
        }
        if self.system.cx.next_due() <= time {
            run_due(self, time);
        }
        self.system.cx.now = time;
    }

    #[inline(always)]
    fn run_until_inlined(&mut self, time: Nanos) {
        let system = &mut self.system;
        loop {
            let (event, timeout) = (system.cx.events.next(), system.cx.timeouts.next());
            if timeout < event && timeout <= time {
                std::hint::cold_path();
                system.cx.now = timeout;
                if let Some((queue, id)) = system.cx.timeouts.pop(&system.cx.slab) {
                    system.time_out(queue, id);
                }
            } else if event <= time {
                (system.cx.now, self.last_event) = (event, event);
                let id = system.cx.events.pop();
                system.cx.slab.prefetch(system.cx.events.likely_next());
                system.dispatch(id, &mut self.arrivals);
            } else {
                break;
            }
        }
        system.cx.now = time;
    }

    /// Fires the timers that are due now.
    fn fire_timers(&mut self) -> Result<()> {
        let (plan, now, waiting) =
            (self.system.cx.plan, self.system.cx.now, self.system.cx.slab.len());
        while let Some(timer) = self.timers.pop(plan, now)? {
            let System { cx, layers, stores, backend, .. } = &mut self.system;
            match timer {
                Timer::Faults => stores.apply_faults(cx),
                Timer::ReplicasReady => backend.add_ready_replicas(now),
                Timer::Autoscale => self.timers.set(backend.autoscale(cx), Timer::ReplicasReady),
                Timer::Adapt(layer) => layers.adapt(layer, ControlInputs { backend, stores }, cx),
                Timer::Sync(layer) => layers.sync(layer, backend, stores, cx),
            }
            if !matches!(timer, Timer::Adapt(_) | Timer::Sync(_)) {
                backend.apply_faults(cx);
                self.system.finish_backend_work();
                let System { cx, layers, stores, backend, .. } = &mut self.system;
                layers.follow_replicas(ControlInputs { backend, stores }, cx);
            }
        }
        if self.system.cx.slab.len() < waiting {
            self.last_event = now;
        }
        Ok(())
    }

    /// Ends a row of the timeline.
    fn close_step(&mut self) {
        let System { cx, layers, stores, backend, .. } = &mut self.system;
        let (queue, load) = backend.close_step(cx.now);
        let (waiting, replicas) = (cx.slab.len() as u32, backend.fleet().ready());
        let gauges = Gauges { store: stores.close_step(), queue, waiting, replicas, load };
        if let Err(error) = cx.observers.close_step(cx.now, gauges, layers.close_step(cx.now)) {
            cx.fail(error);
        }
    }

    fn into_results(self) -> Results {
        let System { cx, layers, stores, backend, .. } = self.system;
        let key_name = |layer, key| layers.owner_of_keys(layer).key_name(key, &cx.client_index);
        let key_rank = |layer, key| layers.owner_of_keys(layer).key_rank(key);
        let mut results = cx.observers.finish(&cx.client_index, key_name, key_rank);
        layers.add_to(&mut results, &cx.client_index);
        backend.add_to(&mut results);
        Results { stores: stores.finish(), last_event: self.last_event, ..results }
    }
}

/// About how far apart the events of a run are.
fn typical_gap(plan: &Plan) -> Nanos {
    let calls = plan.layers.iter().filter_map(|layer| layer.rate()?.awaited_store()).count();
    let trips = calls + usize::from(plan.system.latency.mean() > Nanos::ZERO);
    let events = plan.expected().max(1.0) * (1 + 2 * trips) as f64;
    plan.layout.end.max(plan.layout.step).scaled(events.recip())
}
