//! Shared stores. A call travels to its store, waits in its queue and travels back, unless the
//! caller's time-out comes first. What the store decides is the layer's business.

use rand::RngExt;

use super::context::Context;
use super::health::Health;
use super::queue::{Action, Caller, Phase, StoreCall};
use rlsim_base::random::Seed;
use rlsim_base::units::{Nanos, Pacer};
use rlsim_model::attempt::{Attempt, Flags};
use rlsim_model::decision::Decision;
use rlsim_model::metrics::{StoreStats, StoreUsage};
use rlsim_scenario::Plan;

/// How far a call has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CallProgress {
    /// It is parked until its next phase.
    Waiting,
    /// Its caller has the reply. That is in `attempt.decision`, which is [`Decision::UNAVAILABLE`]
    /// after an error or a time-out.
    Replied,
    /// It has been served or lost, and nobody waits for it.
    Ended,
}

#[derive(Debug)]
struct Store {
    health: Health,
    stats: StoreStats,
    /// The calls in the current step.
    usage: StoreUsage,
    /// The time that each call takes, if the store serves one call at a time.
    pace: Option<Pacer>,
    free_at: Nanos,
}

/// All stores of a run, by their index in the plan.
#[derive(Debug)]
pub struct Stores(Vec<Store>);

impl Stores {
    pub fn new(plan: &Plan) -> Self {
        let stores = plan.system.stores.iter().enumerate().map(|(index, (name, store))| Store {
            health: Health::at(Nanos::ZERO, plan, Some(index)),
            stats: StoreStats { name: name.clone(), ..StoreStats::default() },
            usage: StoreUsage::default(),
            pace: store.capacity.map(|capacity| Pacer::of(capacity.0)),
            free_at: Nanos::ZERO,
        });
        Self(stores.collect())
    }

    /// Applies the faults that hold now.
    pub fn apply_faults(&mut self, cx: &Context<'_>) {
        for (index, store) in self.0.iter_mut().enumerate() {
            store.health = Health::at(cx.now, cx.plan, Some(index));
        }
    }

    pub fn is_down(&self, store: usize) -> bool {
        self.0[store].health.is_down
    }

    /// Counts a number of `calls` that nobody waits for, and tells whether `store` answers them.
    pub fn exchange(&mut self, store: usize, calls: u64) -> bool {
        let Store { health, usage, .. } = &mut self.0[store];
        usage.calls += calls;
        usage.timeouts += if health.is_down { calls } else { 0 };
        !health.is_down
    }

    /// A new call for `attempt`, and when it reaches `store`. `salt` sets the random draws of one
    /// layer's calls apart from those of another's.
    #[inline]
    pub fn open_call(
        &mut self,
        store: usize,
        attempt: &Attempt,
        caller: Caller,
        salt: u64,
        cx: &Context<'_>,
    ) -> (StoreCall, Nanos) {
        let (system, state) = (&cx.plan.system, &mut self.0[store]);
        let config = &system.stores[store].1;
        state.usage.calls += 1;
        let purpose = u64::from(caller == Caller::Write) + 2 * u64::from(caller == Caller::Settle);
        let seed = Seed(cx.class(attempt).seeds.store.0 ^ salt ^ purpose);
        let regional = system.regions[usize::from(attempt.region)].store_latency.as_ref();
        let latency = regional.unwrap_or(&config.latency).draw(&mut attempt.rng(seed));
        let round_trip = state.health.slowed(latency);
        let outward = Nanos(round_trip.0 / 2);
        let call = StoreCall {
            deadline: cx.now + config.timeout,
            return_trip: round_trip - outward,
            seed,
            phase: Phase::Arriving,
            store: store as u16,
            caller,
        };
        (call, cx.now + outward)
    }

    /// Moves `call` on from its next phase, which is `due` then, until it waits or ends. `decide`
    /// runs when the store serves it.
    #[inline(always)]
    pub fn advance(
        &mut self,
        attempt: &mut Attempt,
        mut call: StoreCall,
        mut due: Nanos,
        cx: &mut Context<'_>,
        mut decide: impl FnMut(&mut Attempt, &mut Context<'_>),
    ) -> CallProgress {
        let store = &mut self.0[usize::from(call.store)];
        loop {
            if call.caller.waits() && due > call.deadline {
                // The store does not know that its caller gives up, and serves the call all the
                // same.
                if call.phase != Phase::Returning {
                    detach(attempt, StoreCall { caller: Caller::Gone, ..call }, due, cx);
                }
                (attempt.decision, call.phase, due) =
                    (Decision::UNAVAILABLE, Phase::Returning, call.deadline);
            }
            if due > cx.now {
                cx.wait(attempt, due, Action::Store(call));
                return CallProgress::Waiting;
            }
            (due, call.phase) = match call.phase {
                Phase::Arriving => store.enqueue(cx.now),
                Phase::Served => {
                    let Health { is_down, error_rate, .. } = store.health;
                    let fails = || attempt.rng(call.seed.nth(1)).random::<f64>() < error_rate;
                    if is_down || error_rate > 0.0 && fails() {
                        attempt.decision = Decision::UNAVAILABLE;
                    } else {
                        decide(attempt, cx);
                    }
                    (
                        if is_down { Nanos::NEVER } else { cx.now + call.return_trip },
                        Phase::Returning,
                    )
                }
                Phase::Returning => {
                    let timeout = cx.plan.system.stores[usize::from(call.store)].1.timeout;
                    let is_lost = attempt.decision == Decision::UNAVAILABLE;
                    store.count_reply(cx.now - (call.deadline - timeout), is_lost);
                    return CallProgress::Replied;
                }
            };
            if call.phase == Phase::Returning && !call.caller.waits() {
                return CallProgress::Ended;
            }
        }
    }

    /// The calls to all stores in the step that ends.
    pub fn close_step(&mut self) -> StoreUsage {
        let close = |Store { stats, usage, .. }: &mut Store| {
            stats.usage = [stats.usage, *usage].into_iter().sum();
            std::mem::take(usage)
        };
        self.0.iter_mut().map(close).sum()
    }

    pub fn finish(self) -> Vec<StoreStats> {
        self.0.into_iter().map(|store| store.stats).collect()
    }
}

/// Lets `call` go on in the background, with a copy of `attempt`.
pub fn detach(attempt: &Attempt, call: StoreCall, due: Nanos, cx: &mut Context<'_>) {
    cx.schedule_copy(&attempt.with(Flags::TIMEOUT_SET), due, Action::Store(call));
}

impl Store {
    /// When a call that arrives `now` is served. A store that is down never answers.
    #[inline]
    fn enqueue(&mut self, now: Nanos) -> (Nanos, Phase) {
        if self.health.is_down {
            return (Nanos::NEVER, Phase::Returning);
        }
        let work = self.pace.as_mut().map_or(Nanos::ZERO, |pace| self.health.slowed(pace.gap()));
        self.free_at = now.max(self.free_at) + work;
        (self.free_at, Phase::Served)
    }

    #[inline]
    fn count_reply(&mut self, waited: Nanos, is_lost: bool) {
        self.usage.awaited += 1;
        self.usage.timeouts += u64::from(is_lost);
        self.usage.total_wait += waited.0 as f64;
        self.stats.longest_wait = self.stats.longest_wait.max(waited);
    }
}
