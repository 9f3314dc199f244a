//! What the engine looks up about a class of traffic.

use rlsim_base::random::Seed;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Flags;
use rlsim_model::traffic::Class;
use rlsim_model::traffic::pattern::Workers;
use rlsim_scenario::ClientBehaviour;

/// One class in a run.
#[derive(Debug)]
pub struct ClassState<'a> {
    pub behaviour: ClientBehaviour,
    pub seeds: Seeds,
    /// The backoff before each retry, without its jitter.
    pub backoffs: Vec<Nanos>,
    /// Whether its clients come in an order that repeats.
    pub is_periodic: bool,
    pub closed_loop: Option<&'a Workers>,
    /// Whether the end of an attempt can start another: a retry, or a closed loop's next request.
    pub may_retry_or_loop: bool,
    /// What holds for its first attempts from the start.
    pub flags: Flags,
}

impl<'a> ClassState<'a> {
    pub fn new(class: &'a Class, behaviour: &ClientBehaviour, seed: Seed) -> Self {
        let workers = class.pattern().and_then(|pattern| pattern.closed_loop());
        let may_retry_or_loop = workers.is_some() || behaviour.retry.attempts.0 > 1;
        let mut flags = Flags::empty();
        flags.set(Flags::MAY_RETRY_OR_LOOP, may_retry_or_loop);
        flags.set(Flags::TIMEOUT_SET, behaviour.timeout.is_none());
        flags.set(Flags::HEEDS_RETRY_AFTER, behaviour.heeds_retry_after(1));
        Self {
            behaviour: behaviour.clone(),
            seeds: Seeds::new(seed, &class.name),
            backoffs: behaviour.retry.backoffs().collect(),
            is_periodic: class.pattern().is_some_and(|it| it.is_periodic()) && class.skew == 0.0,
            closed_loop: workers,
            may_retry_or_loop,
            flags,
        }
    }
}

/// A seed for each purpose, which follows from the run's seed, the class's name and its own.
#[derive(Clone, Copy, Debug)]
pub struct Seeds {
    pub service: Seed,
    pub errors: Seed,
    pub jitter: Seed,
    pub think: Seed,
    pub age: Seed,
    pub outward: Seed,
    pub homeward: Seed,
    pub gateways: Seed,
    pub servers: Seed,
    pub layers: Seed,
    pub store: Seed,
}

impl Seeds {
    fn new(run: Seed, class: &str) -> Self {
        let class = run.named(class);
        Self {
            service: class.named("service"),
            errors: class.named("errors"),
            jitter: class.named("jitter"),
            think: class.named("think"),
            age: class.named("age"),
            outward: class.named("outward"),
            homeward: class.named("homeward"),
            gateways: class.named("gateways"),
            servers: class.named("servers"),
            layers: class.named("layers"),
            store: class.named("store"),
        }
    }
}
