//! One layer in a run: its keys, its mechanism, its bans and its controller.

mod notices;

use std::slice;

use super::access::{Access, Placement};
use super::ban::Bans;
use super::concurrency::Concurrency;
use super::controller::Controller;
use super::dynamic::DynamicRate;
use super::keys::Keys;
use super::limit_keys::LimitKeys;
use super::mechanism::Mechanism;
use crate::backend::Fleet;
use crate::client::ClientIndex;
use crate::context::Context;
use crate::observe::Notice;
use crate::outcome::Outcome;
use crate::queue::Permit;
use rlsim_base::label::Symbol;
use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::control::guard::{Call, CallOutcome};
use rlsim_model::decision::Decision;
use rlsim_model::limiter::{KeyedLimiter, Mode, Probe};
use rlsim_model::metrics::{LayerTimelineRow, Results};
use rlsim_scenario::{Layer, Plan, Position};

/// One layer with the state of all its instances.
#[derive(Debug)]
pub struct LayerState<'a> {
    index: usize,
    pub config: &'a Layer,
    pub keys: Keys<'a>,
    /// Only if labels choose its limit.
    limit_keys: Option<Box<LimitKeys>>,
    /// The store that each attempt has to wait for.
    pub store: Option<usize>,
    /// Sets its random draws apart from those of other layers.
    pub salt: u64,
    mechanism: Mechanism<'a>,
    bans: Option<Bans>,
    /// Whether a ban, its own or that of the layer which it peeks at, can stop an attempt that does
    /// not match its filters.
    checks_bans: bool,
    controller: Option<Box<Controller>>,
    /// Which of an attempt's permits is this layer's, if it has to learn how attempts end.
    permit: Option<usize>,
    /// How many attempts have left it, if it takes reservations. The count wraps around.
    departures: u32,
    /// The layers at which attempts can wait for the places that this one frees.
    pub queues_in_zone: Vec<usize>,
    /// Whether it is a rate limit with one state for each key, and nothing else to do: no store,
    /// ban, controller or shadow. A method whose `PLAIN` promises this is compiled without the
    /// tests for those, which makes a run with retries 4% faster.
    pub is_plain: bool,
    /// Whether its limiter must be told the text of each key.
    names_keys: bool,
    /// Whether it is a rate limit at which attempts can differ in their price or limit.
    has_cost_or_limit_per_attempt: bool,
    /// The highest cost that it can pass under the limit in force.
    max_cost: u64,
}

impl<'a> LayerState<'a> {
    /// The layer that follows the `earlier` ones in `plan`.
    pub fn new(plan: &'a Plan, earlier: &[Self], permit: Option<usize>, probe: Probe) -> Self {
        let index = earlier.len();
        let (config, owner) = (&plan.layers[index], &plan.layers[plan.owner(index)]);
        let first = config.shares_state_of.and_then(|first| Some(&earlier.get(first)?.mechanism));
        let mechanism = Mechanism::new(plan, index, permit.unwrap_or_default(), probe, first);
        let bans = config.ban.filter(|_| !matches!(mechanism, Mechanism::Risk(_)));
        let bans = bans.map(|length| Bans::new(index, length, config.rate().is_some()));
        let is_peek = matches!(mechanism, Mechanism::Peek);
        let limit_keys = owner.key_limits.labels().map(|it| Box::new(LimitKeys::new(it)));
        let mut keys = Keys::of_layer(config, plan);
        // Keys that include a limit are numbered elsewhere, and there can be any number of them.
        if limit_keys.is_some()
            && plan.has_several(config.at)
            && !config.rate().is_some_and(|rate| rate.shared)
        {
            keys.slots.hash();
        }
        let names_keys = config.rate().is_some_and(|rate| rate.limiter.needs_key_name());
        let store = owner.rate().and_then(|it| if is_peek { it.store } else { it.awaited_store() });
        let zone = |layer: usize| plan.layers[layer].shares_state_of.unwrap_or(layer);
        let has_queue =
            |&layer: &usize| zone(layer) == zone(index) && plan.layers[layer].has_queue();
        Self {
            index,
            config,
            is_plain: matches!(mechanism, Mechanism::Rate(_))
                && !keys.slots.is_per_instance()
                && !names_keys
                && store.is_none()
                && bans.is_none()
                && config.controller.is_none()
                && permit.is_none()
                && config.reject_delay == Nanos::ZERO
                && !config.shadow,
            has_cost_or_limit_per_attempt: config
                .rate()
                .is_some_and(|it| DynamicRate::has_cost_or_limit_per_attempt(config, it, plan)),
            keys,
            limit_keys,
            names_keys,
            store,
            salt: Seed(0).named(&config.name).0,
            mechanism,
            checks_bans: bans.is_some() || is_peek && owner.ban.is_some(),
            bans,
            controller: config.controller.clone().map(|it| Box::new(Controller::new(it))),
            permit,
            departures: 0,
            queues_in_zone: (0..plan.layers.len()).filter(has_queue).collect(),
            max_cost: config.rate().map_or(u64::MAX, |rate| rate.limiter.max_cost()),
        }
    }

    /// Its rate limit, if that works out its terms for each attempt.
    #[inline]
    pub fn dynamic(&mut self) -> Option<&mut DynamicRate<'a>> {
        if let Mechanism::Dynamic(rate) = &mut self.mechanism { Some(rate) } else { None }
    }

    /// Its rate limit, if that takes reservations.
    #[inline]
    pub fn reserving(&mut self) -> Option<&mut DynamicRate<'a>> {
        let config = self.config;
        self.dynamic().filter(|_| config.reserves())
    }

    /// Its limiter, if that alone decides here and nothing follows each decision.
    pub fn limiter_for_batches(&mut self) -> Option<&mut dyn KeyedLimiter> {
        let Mechanism::Rate(rate) = &mut self.mechanism else { return None };
        rate.unobserved_limiter().filter(|_| {
            self.bans.is_none()
                && self.controller.is_none()
                && !self.names_keys
                && !self.config.shadow
        })
    }

    pub fn concurrency(&self) -> Option<&Concurrency<'a>> {
        if let Mechanism::Concurrency(it) = &self.mechanism { Some(it) } else { None }
    }

    pub fn concurrency_mut(&mut self) -> Option<&mut Concurrency<'a>> {
        if let Mechanism::Concurrency(it) = &mut self.mechanism { Some(it) } else { None }
    }

    /// Decides `attempts` on the state of their own instances, and tells the observers.
    #[inline(always)]
    pub fn decide<const PLAIN: bool>(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        self.receive::<PLAIN>(attempts, cx);
        self.evaluate::<PLAIN>(attempts, Access::local(Mode::Decide), cx);
        // An attempt that can be queued comes alone, and is reported when its wait ends.
        if PLAIN || !matches!(attempts, [Attempt { decision: Decision::PENDING, .. }]) {
            self.report::<PLAIN>(attempts, cx);
        }
    }

    /// `attempts` reach the layer. Each gets its key and the decision `Skip`, which
    /// [`LayerState::evaluate`] replaces if the attempt has a key.
    #[inline(always)]
    pub fn receive<const PLAIN: bool>(&mut self, attempts: &mut [Attempt], cx: &mut Context<'_>) {
        self.keys.select(attempts, self.index, !PLAIN && self.checks_bans, &cx.slab);
        if !PLAIN && let Some(keys) = &mut self.limit_keys {
            keys.select(attempts, &cx.slab);
        }
        if !PLAIN && self.has_cost_or_limit_per_attempt {
            return self.report_demand_with_costs(attempts, cx);
        }
        cx.emit(Notice::Reached { layer: self.index }, attempts);
        if !PLAIN && self.controller.is_some() {
            self.measure_demand(attempts);
        }
    }

    /// Fetches what it takes to find the key of an attempt with these `labels` into the processor's
    /// cache.
    #[inline]
    pub fn prefetch_key(&self, labels: &[Symbol]) {
        self.keys.prefetch(labels);
        self.mechanism.as_dynamic().into_iter().for_each(|rate| rate.prefetch_zone_key(labels));
    }

    /// Gives a key to those of `attempts` that match the layer's filters, and tells no observer.
    pub fn select_matching(&mut self, attempts: &mut [Attempt], cx: &Context<'_>) {
        self.keys.select(attempts, self.index, false, &cx.slab);
        self.limit_keys.iter_mut().for_each(|keys| keys.select(attempts, &cx.slab));
    }

    /// The key that `attempt` has here, whether it matches the filters or not.
    pub fn key_of(&mut self, attempt: &Attempt, cx: &Context<'_>) -> Option<u32> {
        let labels = cx.slab.labels(attempt.id);
        let key = self.keys.key(attempt.client, labels)?;
        self.limit_keys.as_mut().map_or(Some(key), |keys| keys.key(key, labels))
    }

    pub fn key_name(&self, key: u32, clients: &ClientIndex<'_>) -> String {
        self.keys.name(self.limit_keys.as_ref().map_or(key, |it| it.without_values(key)), clients)
    }

    /// The place of `key` in lists, which does not depend on the other layers.
    pub fn key_rank(&self, key: u32) -> u32 {
        if self.limit_keys.is_some() { key } else { self.keys.rank(key) }
    }

    #[inline(never)]
    fn measure_demand(&mut self, attempts: &[Attempt]) {
        let Some(controller) = &mut self.controller else { return };
        // Instances that split a limit, or share its state, have that limit between them.
        let is_shared = self
            .config
            .rate()
            .is_some_and(|rate| rate.split || rate.shared || rate.store.is_some());
        for attempt in attempts.iter().filter(|it| it.has_key() && it.matches) {
            let slot = if is_shared { attempt.key } else { self.keys.slot(attempt.key, attempt) };
            controller.demand.add(slot, attempt.cost);
        }
    }

    /// Sets the decision of each of `attempts` that has a key here.
    #[inline(always)]
    pub fn evaluate<const PLAIN: bool>(
        &mut self,
        attempts: &mut [Attempt],
        access: Access,
        cx: &mut Context<'_>,
    ) {
        if !PLAIN && access.placement == Placement::Local && self.keys.slots.is_per_instance() {
            self.keys.locate(attempts);
        }
        if !PLAIN && self.names_keys {
            self.name_keys(attempts, access.placement, cx);
        }
        match &mut self.mechanism {
            mechanism if !PLAIN && let Some(bans) = &mut self.bans => {
                bans.evaluate(attempts, access, cx, |one, access, cx| {
                    mechanism.decide(one, access, self.salt, cx)
                })
            }
            Mechanism::Rate(rate) => rate.decide(attempts, access, cx),
            mechanism => mechanism.decide(attempts, access, self.salt, cx),
        }
    }

    #[inline(never)]
    fn name_keys(&mut self, attempts: &[Attempt], placement: Placement, cx: &Context<'_>) {
        for attempt in attempts.iter().filter(|it| it.has_key()) {
            let name = self.keys.name(attempt.key, &cx.client_index);
            let (slot, now) = (attempt.slot, attempt.time(cx.now));
            match &mut self.mechanism {
                Mechanism::Rate(rate) => rate.limiter(placement).name_key(slot, now, &name),
                Mechanism::Dynamic(rate) => rate.name_key(placement, slot, now, &name),
                _ => {}
            }
        }
    }

    /// Rejects `attempt`, which has waited in the layer's queue, and tells the observers.
    pub fn reject_late(&mut self, attempt: &mut Attempt, cx: &mut Context<'_>) {
        let access = Access::local(Mode::Decide);
        attempt.decision = Decision::REJECT;
        if let Some(bans) = &mut self.bans {
            bans.apply(attempt, bans.holds(attempt, access, cx), access, cx);
        }
        self.report::<false>(slice::from_mut(attempt), cx);
    }

    /// Charges `attempts`, which were only checked. The mode of `access` is [`Mode::Commit`].
    pub fn commit(&mut self, attempts: &mut [Attempt], access: Access, cx: &mut Context<'_>) {
        self.mechanism.decide(attempts, access, self.salt, cx);
    }

    /// The outcome of an attempt for which the layer made `decision`, a rejection.
    #[inline(always)]
    pub fn rejection(&self, decision: Decision) -> Outcome {
        let Layer { fallback, tells_retry, at, .. } = *self.config;
        let retry_after = match decision.retry_after().filter(|_| tells_retry) {
            _ if fallback => return Outcome::Degraded,
            Some(retry) if at == Position::Client => retry.exact,
            // Over HTTP a client reads whole seconds.
            Some(retry) => Nanos::seconds(retry.reported().ceil_seconds()).max(retry.exact),
            None => Nanos::ZERO,
        };
        let status = if decision == Decision::UNAVAILABLE { 503 } else { self.config.status };
        Outcome::Rejected { status, retry_after }
    }

    /// Learns the `outcome` of `attempt`, which held `permit`.
    pub fn release(
        &mut self,
        attempt: &Attempt,
        Permit { slot, tag, since }: Permit,
        outcome: CallOutcome,
        cx: &mut Context<'_>,
    ) {
        let call = Call { tag, duration: cx.now - since, outcome };
        if let Some(controller) = &mut self.controller {
            controller.observed.record(call);
        }
        match &mut self.mechanism {
            Mechanism::Guard(guard, _) => guard.release(slot, cx.now, call),
            Mechanism::Concurrency(limit) => limit.release(slot, attempt, cx),
            Mechanism::Dynamic(rate) if self.config.reserves() => {
                let cost = rate.final_cost(attempt, outcome == CallOutcome::Rejected, &cx.slab);
                let notice = Notice::Settled { layer: self.index, departure: tag };
                cx.emit(notice, &[Attempt { cost, ..*attempt }]);
            }
            _ => {}
        }
    }

    /// Lets the controller choose a new limit, which [`LayerState::update_limit`] puts in force.
    pub fn adapt(&mut self, fleet: &Fleet, now: Nanos) {
        self.controller.iter_mut().for_each(|controller| controller.adapt(fleet, now));
    }

    fn adapted_limit(&self) -> Option<f64> {
        self.controller.as_ref()?.count
    }

    /// Puts the current limit in force, in so many `shares` if it is split. Returns its count if a
    /// controller has set it.
    pub fn update_limit(&mut self, now: Nanos, shares: u32) -> Option<f64> {
        self.max_cost = self.mechanism.set_limit(now, self.adapted_limit(), shares);
        self.adapted_limit()
    }

    /// Lets `instances` exchange their counts.
    pub fn sync(&mut self, now: Nanos, instances: &[u32]) {
        self.mechanism.sync(now, instances, &mut self.keys);
    }

    /// The layer's state in the row of the timeline that ends `now`.
    pub fn close_step(&mut self, now: Nanos) -> LayerTimelineRow {
        let limit = self.adapted_limit().or(self.config.configured_limit());
        let mut row = LayerTimelineRow { limit, ..Default::default() };
        self.mechanism.close_step(now, &mut row);
        row
    }

    /// Adds what only the layer knows to `results`.
    pub fn add_to(&self, results: &mut Results, clients: &ClientIndex<'_>) {
        self.mechanism.add_to(self.index, results, clients);
    }
}
