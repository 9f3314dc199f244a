//! The system around the layers: backend, gateway, network, regions, stores and faults.

pub mod clock;

use std::ops::Range;

use crate::size::{self, MAX_REPLICAS};
use crate::system::clock::ClockSkew;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::label::Symbol;
use rlsim_base::random::RandomDuration;
use rlsim_base::settings::{
    ConfigTable, Count, Located, Named, Node, OneOrMany, Positive, Setting, Settings, Share,
};
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::control::autoscale::{Autoscale, Replicas};

choice! {
    /// How a load balancer chooses a replica.
    pub enum Balance {
        RoundRobin = "round-robin",
        Random = "random",
        /// The replica with the fewest attempts in flight.
        LeastBusy = "least-busy",
        /// Always the same replica for one client.
        Sticky = "sticky",
    }
}

choice! {
    /// Which waiting attempt is served next.
    pub enum Order {
        Fifo = "fifo",
        Lifo = "lifo",
        /// The oldest attempt among those of the highest priority.
        Priority = "priority",
    }
}

choice! {
    /// What a layer does when its store gives no answer.
    pub enum OnFailure {
        /// Allow the attempt.
        Open = "open",
        /// Reject the attempt.
        Closed = "closed",
        /// Decide on the instance's own state.
        Local = "local",
    }
}

choice! {
    /// What the second call to a store that is not atomic does.
    pub enum StoreWrite {
        /// Add the charge to whatever is stored by then.
        Add = "add",
        /// Store what the first call read plus the charge. This erases what others wrote in
        /// between.
        Overwrite = "overwrite",
    }
}

choice! {
    /// Whose clock a store's limiters use.
    pub enum StoreClock {
        Store = "store",
        /// Each call brings the time of the replica that makes it.
        Caller = "caller",
    }
}

settings! {
    /// The servers that do the work.
    pub struct BackendConfig {
        /// How many replicas there are at the start. Default: 1, or the autoscaler's `min`.
        pub replicas: Option<Replicas>,
        /// How the load balancer chooses a replica. Default: round-robin.
        pub balance: Balance = Balance::RoundRobin,
        /// How many requests one replica serves at the same time. Default: unlimited.
        pub workers: Option<Count<1, 1_000_000_000>>,
        /// How many requests may wait at one replica. Any more fail. Default: 1000.
        pub queue: Count = Count(1000),
        /// How long the work on one request takes: a duration, or a random one such as {
        /// exponential = "20ms" }. Default: 0.
        pub service: RandomDuration = RandomDuration::ZERO,
        /// The share of requests that fail after their work is done. Default: 0.
        pub error_rate: Share = Share(0.0),
        /// Which waiting request is served next. Default: fifo.
        pub order: Order = Order::Fifo,
        /// Adds and removes replicas by their load.
        pub autoscale: Option<Located<Autoscale>>,
    }
}

impl BackendConfig {
    /// Refuses the setting at `span`, which needs the backend's load, if workers are unlimited.
    pub(crate) fn require_workers(&self, span: &SourceSpan) -> Result<()> {
        let error = || {
            span.error("this setting depends on the backend's load, so the backend needs a number of `workers`")
        };
        self.workers.map(drop).ok_or_else(error)
    }

    fn check_autoscale(&self, regions: &[RegionConfig]) -> Result<()> {
        let Some(Located { value, span }) = &self.autoscale else { return Ok(()) };
        let Autoscale { min, max, target, .. } = value;
        self.require_workers(span)?;
        if target.0 == 0.0 {
            return Err(span.error("the autoscaler's `target` must be above zero"));
        }
        match regions.iter().find(|it| !(min.0..=max.0).contains(&it.replicas.into())) {
            Some(RegionConfig { replicas, .. }) => Err(span.error(format!(
                "the backend starts with {replicas} replicas, which is not between `min` and `max`"
            ))),
            None => Ok(()),
        }
    }
}

settings! {
    pub(crate) struct GatewayKeys {
        /// How many replicas the gateway has. Each keeps its own counts, unless a layer has a
        /// `store`. Default: 1.
        replicas: Replicas = Count(1),
        /// How the load balancer chooses a replica. Default: round-robin.
        balance: Balance = Balance::RoundRobin,
        /// How far each replica's clock is ahead or behind, such as ["0s", "-100ms"]. Replicas that
        /// are not listed have the right time.
        clock_skew: OneOrMany<Located<ClockSkew>>,
    }
}

settings! {
    pub(crate) struct NetworkKeys {
        /// The one-way time between a client and the gateway. Default: 0.
        latency: RandomDuration = RandomDuration::ZERO,
    }
}

settings! {
    pub(crate) struct RegionKeys {
        /// How many replicas the backend has in this region.
        replicas: Option<Replicas>,
        /// The round-trip time from this region to any store. It replaces the store's own
        /// `latency`.
        store_latency: Option<RandomDuration>,
    }
}

settings! {
    /// State that the instances of a layer share, as in Redis.
    pub struct StoreConfig {
        /// The round-trip time of a call. The store decides half-way through it. Default: 0.
        pub latency: RandomDuration = RandomDuration::ZERO,
        /// How many calls the store can serve, one after another, such as "50000/s". Default:
        /// unlimited.
        pub capacity: Option<Capacity>,
        /// Whether one call both checks and updates the count, as a Redis script does. If false,
        /// that takes two calls, and other requests can come between them. Default: true.
        pub atomic: bool = true,
        /// With `atomic = false`: whether the second call adds to the stored count, or overwrites
        /// it. Default: add for windows, and overwrite for buckets.
        pub write: Option<Located<StoreWrite>>,
        /// Whose clock the limiters use: that of the store, or that of each caller. Default: store.
        pub clock: StoreClock = StoreClock::Store,
        /// How long a request waits for the store's answer. Default: 100ms.
        pub timeout: Nanos = Nanos::millis(100),
        /// What a layer does when the store does not answer: allow (open), reject (closed), or use
        /// its own counts (local). Default: open.
        pub on_failure: OnFailure = OnFailure::Open,
    }
}

/// A rate, where a bare number is calls per second.
#[derive(Clone, Copy, Debug)]
pub struct Capacity(pub Rate);

impl Setting for Capacity {
    fn read(node: &Node) -> Result<Self> {
        match Count::<1>::read(node) {
            Ok(Count(calls)) => Ok(Self(Rate::new(calls, Nanos::SECOND))),
            Err(_) => Positive::read(node).map(|Positive(rate)| Self(rate)),
        }
    }

    fn schema() -> serde_json::Value {
        serde_json::json!({ "type": ["string", "integer"] })
    }
}

settings! {
    pub(crate) struct FaultKeys {
        /// When the fault begins. Default: 0.
        start: Nanos = Nanos::ZERO,
        /// When the fault ends. Default: the scenario's duration.
        stop: Option<Located<Nanos>>,
        /// What fails: "backend", or the name of a store. Default: "backend".
        target: Option<Located<String>>,
        /// Whether the target is down. A backend then fails every request at once, and a store
        /// never answers.
        down: bool = false,
        /// How many times slower the backend or the store becomes. Default: 1.
        slow: Positive<f64> = Positive(1.0),
        /// The share of requests or store calls that fail. Default: 0.
        error_rate: Share = Share(0.0),
        /// The share of the backend's workers that are taken by other work.
        busy: Option<Located<Share>>,
    }
}

/// A scheduled failure or slowdown of the backend or of a store.
#[derive(Clone, Debug)]
pub struct Fault {
    pub name: String,
    /// When the fault is in effect.
    pub span: Range<Nanos>,
    /// The index of the store that it affects, or `None` for the backend.
    pub store: Option<usize>,
    pub down: bool,
    /// The factor by which service times or the store's latency grow.
    pub slow: f64,
    /// The share of attempts or store calls that fail.
    pub error_rate: f64,
    /// The share of the workers that other work takes.
    pub busy: f64,
}

/// A region, which has its own gateway and backend.
#[derive(Clone, Debug)]
pub struct RegionConfig {
    /// The name, which is empty if the scenario declares no regions.
    pub name: String,
    /// The name as a label's value. It is set when the plan is bound.
    pub symbol: Symbol,
    /// The backend's replicas at the start.
    pub replicas: u32,
    /// The round trip from this region to any store. It replaces the store's own latency.
    pub store_latency: Option<RandomDuration>,
}

settings! {
    pub(crate) struct SystemKeys {
        /// The servers that do the work. Without a backend, every admitted request succeeds at
        /// once.
        pub backend: Option<BackendConfig>,
        /// The gateway in front of the backend.
        pub gateway: Option<GatewayKeys>,
        /// The network between the clients and the gateway.
        pub network: Option<NetworkKeys>,
        /// Regions, by name, each with its own gateway and backend. A client goes to the region in
        /// its `region` label.
        pub region: Named<RegionKeys>,
        /// Stores such as Redis, by name, in which the instances of a layer share their counts.
        pub store: Named<StoreConfig>,
        /// Outages and slowdowns of the backend or of a store, by name.
        pub fault: Named<FaultKeys>,
    }
}

/// Everything around the layers.
#[derive(Clone, Debug)]
pub struct SystemConfig {
    /// The backend of each region.
    pub backend: BackendConfig,
    /// The gateway's replicas in each region.
    pub gateways: u32,
    pub gateway_balance: Balance,
    /// How far off the clocks of the first gateway replicas are. It is empty if all are right.
    pub clock_skews: Vec<ClockSkew>,
    /// The one-way latency between a client and the gateway.
    pub latency: RandomDuration,
    /// The regions, of which there is at least one.
    pub regions: Vec<RegionConfig>,
    pub stores: Vec<(String, StoreConfig)>,
    pub faults: Vec<Fault>,
}

impl SystemConfig {
    /// `end` is when arrivals stop, which may be never.
    pub(crate) fn read(settings: &ConfigTable, end: Nanos) -> Result<Self> {
        let config = SystemKeys::pick(settings)?;
        let backend = BackendConfig::or_defaults(config.backend)?;
        let GatewayKeys { replicas, balance, clock_skew } =
            GatewayKeys::or_defaults(config.gateway)?;
        let (gateways, regions) = (replicas.0 as u32, read_regions(&config.region, &backend));
        let clocks = gateways as usize * regions.len();
        if let Some(extra) = clock_skew.get(clocks) {
            let message = format!("there are more clocks than the gateway's {clocks} replicas");
            return Err(extra.error(message));
        }
        let mut atomic = config.store.iter().filter(|(_, store)| store.atomic);
        if let Some(write) = atomic.find_map(|(_, store)| store.write.as_ref()) {
            let error = write.error(
                "`write` applies to a store's second call, but an atomic store needs only one",
            );
            return Err(error.help("set `atomic = false`"));
        }
        if let Some((name, _)) = config.region.0.last() {
            let most = backend.autoscale.as_ref().map_or(0, |it| it.max.0 as u32).max(gateways);
            let replicas = regions.iter().map(|it| it.replicas.max(most) as usize).sum();
            size::check(replicas, MAX_REPLICAS, "the regions have more replicas", &name.span)?;
        }
        backend.check_autoscale(&regions)?;
        let stores = config.store.iter().map(|(name, store)| (name.value.clone(), store.clone()));
        let is_skewed = clock_skew.iter().any(|skew| skew.value != ClockSkew::default());
        let mut system = Self {
            backend,
            gateways,
            gateway_balance: balance,
            clock_skews: clock_skew.iter().filter(|_| is_skewed).map(|skew| skew.value).collect(),
            latency: NetworkKeys::or_defaults(config.network)?.latency,
            regions,
            stores: stores.collect(),
            faults: Vec::new(),
        };
        let faults = config.fault.iter().map(|(name, keys)| system.read_fault(name, keys, end));
        system.faults = faults.collect::<Result<_>>()?;
        Ok(system)
    }

    /// The position of the store called `name`.
    pub(crate) fn store(&self, name: &Located<String>) -> Result<usize> {
        let names = || self.stores.iter().map(|(name, _)| name);
        names().position(|known| *known == name.value).ok_or_else(|| {
            name.unknown("store", names()).help(format!("declare it with [store.{}]", name.value))
        })
    }

    fn read_fault(&self, name: &Located<String>, keys: &FaultKeys, end: Nanos) -> Result<Fault> {
        let target = keys.target.as_ref().filter(|target| target.value != "backend");
        let store = target.map(|name| self.store(name)).transpose()?;
        if let Some(stop) = keys.stop.as_ref().filter(|stop| stop.value <= keys.start) {
            return Err(stop.error("the fault stops before it has started"));
        }
        if let Some(busy) = &keys.busy {
            if store.is_some() {
                return Err(busy.error("`busy` is for the backend; a store has no workers"));
            }
            self.backend.require_workers(&busy.span)?;
        }
        Ok(Fault {
            name: name.value.clone(),
            span: keys.start..keys.stop.as_ref().map_or(end, |stop| stop.value),
            store,
            down: keys.down,
            slow: keys.slow.0,
            error_rate: keys.error_rate.0,
            busy: keys.busy.as_ref().map_or(0.0, |busy| busy.0),
        })
    }
}

fn read_regions(Named(written): &Named<RegionKeys>, backend: &BackendConfig) -> Vec<RegionConfig> {
    let least = backend.autoscale.as_ref().map(|autoscale| autoscale.min);
    let region = |name: &str, keys: &RegionKeys| RegionConfig {
        name: name.to_owned(),
        symbol: Symbol::ABSENT,
        replicas: keys.replicas.or(backend.replicas).or(least).map_or(1, |count| count.0 as u32),
        store_latency: keys.store_latency,
    };
    if written.is_empty() {
        return vec![region("", &RegionKeys { replicas: None, store_latency: None })];
    }
    written.iter().map(|(name, keys)| region(name, keys)).collect()
}
