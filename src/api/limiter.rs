//! Driving one algorithm from a program.

use hashbrown::HashMap;

use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings::{self, Key};
use rlsim_base::units::{Cost, Nanos};
use rlsim_model::limiter::{ALGORITHMS, KeyedLimiter, LimiterConfig, Quota, Slot, Verdict};

/// One algorithm with a state for each key, on a clock that the caller keeps.
///
/// Time counts from zero and does not go back: an earlier instant is taken as the latest so far.
/// A key is remembered for as long as the limiter lives.
///
/// ```
/// use rlsim::{Cost, Nanos, RateLimiter, Verdict};
///
/// let mut limiter = RateLimiter::new("gcra limit=2/s burst=1")?;
/// assert_eq!(limiter.decide("a", Nanos::ZERO, Cost::ONE), Verdict::Allow(Nanos::ZERO));
/// assert_eq!(limiter.decide("a", Nanos::ZERO, Cost::ONE), Verdict::Reject);
/// assert_eq!(limiter.retry_after("a", Cost::ONE), Some(Nanos::millis(500)));
/// # Ok::<(), rlsim::Error>(())
/// ```
#[derive(Debug)]
pub struct RateLimiter {
    states: Box<dyn KeyedLimiter>,
    slots: HashMap<String, Slot>,
    now: Nanos,
}

impl RateLimiter {
    /// From an algorithm's name, its `limit` and its own keys: `token-bucket limit=10/s burst=20`.
    pub fn new(spec: &str) -> Result<Self> {
        let table = settings::spec(&SourceSpan::of("spec", spec))?;
        let kind = table.get("type").ok_or_else(|| table.span.error("the algorithm is missing"))?;
        let algorithm = kind.choose("algorithm", ALGORITHMS.iter().map(|it| (it.name, it)))?;
        table.allow_only(algorithm.keys.iter().map(Key::name).chain(["type", "limit"]))?;
        let states = LimiterConfig::read(algorithm, &table)?.build(Nanos::ZERO)?;
        Ok(Self { states, slots: HashMap::new(), now: Nanos::ZERO })
    }

    /// Decides an attempt, and charges `key` if it is allowed.
    pub fn decide(&mut self, key: &str, now: Nanos, cost: Cost) -> Verdict {
        self.now = self.now.max(now);
        let unused = self.slots.len() as Slot;
        self.states.decide(*self.slots.entry_ref(key).or_insert(unused), self.now, cost)
    }

    /// The least wait, from the latest decision on, after which an attempt passes.
    /// `None` if it never can.
    pub fn retry_after(&self, key: &str, cost: Cost) -> Option<Nanos> {
        match self.states.check(self.slot(key), self.now, cost) {
            Verdict::Allow(_) => Some(Nanos::ZERO),
            Verdict::Reject => {
                self.states.retry_after(self.slot(key), self.now, cost).map(|it| it.exact)
            }
        }
    }

    /// What is left of the key's allowance as of the latest decision.
    pub fn quota(&self, key: &str) -> Quota {
        self.states.quota(self.slot(key), self.now)
    }

    fn slot(&self, key: &str) -> Slot {
        self.slots.get(key).copied().unwrap_or(self.slots.len() as Slot)
    }
}
