//! What every algorithm provides.

use std::any::Any;
use std::cmp::Ordering;
use std::fmt::Debug;

use super::query::{
    BackwardTime, Footprint, Mode, MovingExpiry, Probe, ProbeResult, Quota, Receipt, Slot, Verdict,
};
use super::snapshot::Snapshot;
use crate::attempt::Attempt;
use crate::decision::{Decision, RetryAfter};
use rlsim_base::error::Result;
use rlsim_base::settings::Key;
use rlsim_base::units::{Cost, Nanos, Rate};

/// One algorithm with its settings. The state of each key is stored separately. For any one
/// state, `now` never decreases, except as [`Limiter::backward_time`] allows.
pub trait Limiter: Clone + Debug + Send + Sync + 'static {
    /// What one key remembers. The default is a key that was never seen.
    type State: Clone + Debug + Default + Send + Sync;

    /// The answer to an attempt. Changes nothing.
    fn check(&self, state: &Self::State, now: Nanos, cost: Cost) -> Verdict;

    /// Charges an attempt, even one that `check` would now reject: the key is then overdrawn.
    fn commit(&self, state: &mut Self::State, now: Nanos, cost: Cost);

    /// Records a rejected attempt, for algorithms that count those.
    fn record_rejection(&self, _state: &mut Self::State, _now: Nanos, _cost: Cost) {}

    /// Checks an attempt, then commits it or records its rejection. An algorithm may override this
    /// to avoid the branch on the verdict, which the processor cannot predict.
    #[inline]
    fn decide(&self, state: &mut Self::State, now: Nanos, cost: Cost) -> Decision {
        let verdict = self.check(state, now, cost);
        match verdict {
            Verdict::Allow(_) => self.commit(state, now, cost),
            Verdict::Reject => self.record_rejection(state, now, cost),
        }
        verdict.into()
    }

    /// Where the charge that was just made at `now` is counted.
    fn receipt(&self, _state: &Self::State, _now: Nanos) -> Receipt {
        Receipt::default()
    }

    /// Gives back `amount` of the charge that `receipt` is for, as far as that still counts.
    fn refund(&self, _state: &mut Self::State, _now: Nanos, _receipt: Receipt, _amount: Cost) {}

    /// Charges more for an attempt that has already passed. It counts from `now`, without waiting.
    fn surcharge(&self, state: &mut Self::State, now: Nanos, amount: Cost) {
        self.commit(state, now, amount);
    }

    /// What a state does with a time before its latest.
    fn backward_time(&self) -> BackwardTime {
        BackwardTime::Ignored
    }

    /// Makes the state at `to` what it was at the later time `from`, for [`BackwardTime::Stored`].
    fn rewind(&self, _state: &mut Self::State, _from: Nanos, _to: Nanos) {}

    /// Whether a key's text affects its decisions, so that [`Limiter::name_key`] must be called.
    fn needs_key_name(&self) -> bool {
        false
    }

    /// Tells a state the text of its key, before each attempt.
    fn name_key(&self, _state: &mut Self::State, _name: &str) {}

    /// When an attempt that was just rejected would pass, or `None` if it never could.
    fn retry_after(&self, state: &Self::State, now: Nanos, cost: Cost) -> Option<RetryAfter>;

    /// The highest cost that can pass under the limit in force, however long a key has been idle.
    fn max_cost(&self) -> u64 {
        u64::MAX
    }

    /// The most entries that one key's state lists, or 0 if it has a fixed size.
    fn max_entries(&self) -> u64 {
        0
    }

    /// What is left of the key's allowance.
    fn quota(&self, state: &Self::State, now: Nanos) -> Quota;

    /// The state at `now` in the terms of the algorithm. By default, it is the quota as a level.
    fn snapshot(&self, state: &Self::State, now: Nanos) -> Snapshot {
        let Quota { limit, remaining, .. } = self.quota(state, now);
        Snapshot::Tokens { level: remaining as f64, capacity: limit as f64 }
    }

    /// The first instant at which the state, left alone, decides as the default does.
    fn expires(&self, state: &Self::State) -> Nanos;

    /// If a change of the limit moves [`Limiter::expires`], a number that orders all states by
    /// their expiry under any limit.
    fn expiry_rank(&self, _state: &Self::State) -> Option<i128> {
        None
    }

    /// When a state with this [`Limiter::expiry_rank`] expires under the limit in force.
    fn expiry_of_rank(&self, _rank: i128) -> Nanos {
        Nanos::NEVER
    }

    /// The bytes that a real limiter must store for this state, without its key.
    fn bytes(&self, state: &Self::State) -> u64;

    /// From `now` on, enforces one of `shares` equal parts of `limit`, whose period is the one that
    /// the limiter was built with. It changes no key's state. It is called only for an
    /// [`Algorithm::adjustable`].
    fn set_limit(&mut self, _now: Nanos, _limit: Rate, _shares: u32) {}

    /// Shrinks a state that was just charged, so that it stays cheap to copy. Its charges may then
    /// stop counting up to a thousandth of the period early.
    fn compact(&self, _state: &mut Self::State) {}

    /// Whether any attempt can be allowed with a delay.
    fn delays(&self) -> bool {
        false
    }
}

/// A [`Limiter`] with the states of all its keys. A method without a comment is the limiter's
/// method of that name, applied to the state in `slot`.
pub trait KeyedLimiter: Any + Debug + Send + Sync {
    fn decide(&mut self, slot: Slot, now: Nanos, cost: Cost) -> Verdict;
    /// Sets the decision of each of `attempts` that has a key, in order, each at its own time and
    /// on the state in its slot. An attempt that heeds Retry-After comes alone, and its rejection
    /// has one.
    fn decide_each(&mut self, attempts: &mut [Attempt], now: Nanos, mode: Mode);
    /// A faster way to call [`KeyedLimiter::decide_each`] with one attempt and [`Mode::Decide`].
    fn decide_one(&mut self, attempt: &mut Attempt, now: Nanos) {
        self.decide_each(std::slice::from_mut(attempt), now, Mode::Decide);
    }
    /// The function that decides a batch for a group whose first member this is. It tells for each
    /// attempt the position of the first member that rejects it, or else the number of members.
    fn group_decider(&self) -> fn(&mut [Member<'_>], &mut [u8]);
    /// Chooses what [`KeyedLimiter::decide_each`] works out besides its decisions.
    fn set_probe(&mut self, probe: Probe);
    /// A reading for each attempt that it last decided, if the probe takes readings.
    fn probe_results(&self) -> &[ProbeResult];
    fn check(&self, slot: Slot, now: Nanos, cost: Cost) -> Verdict;
    fn commit(&mut self, slot: Slot, now: Nanos, cost: Cost);
    fn record_rejection(&mut self, slot: Slot, now: Nanos, cost: Cost);
    /// Records an attempt that charges nothing. It renews the key's expiry and starts its periods.
    fn touch(&mut self, _slot: Slot, _now: Nanos) {}
    /// Fetches the states of `attempts` into the processor's cache.
    fn prefetch(&self, _attempts: &[Attempt]) {}
    /// Decides an attempt of a batch as one member of a group. It may charge the state now.
    /// [`KeyedLimiter::commit_or_roll_back`] must follow, and undoes that if another member
    /// rejects.
    fn decide_tentatively(&mut self, attempt: &Attempt) -> Decision {
        self.check(attempt.slot, attempt.arrived, attempt.cost).into()
    }
    /// Applies the group's decision. If the attempt was rejected, `to_rejecter` says whether this limiter
    /// comes before, is, or comes after the first limiter that rejected it.
    fn commit_or_roll_back(&mut self, attempt: &Attempt, is_allowed: bool, to_rejecter: Ordering) {
        let &Attempt { slot, arrived, cost, .. } = attempt;
        match to_rejecter {
            _ if is_allowed => self.commit(slot, arrived, cost),
            Ordering::Less => self.touch(slot, arrived),
            Ordering::Equal => self.record_rejection(slot, arrived, cost),
            Ordering::Greater => {}
        }
    }
    fn receipt(&self, slot: Slot, now: Nanos) -> Receipt;
    /// Turns the charge `reserved`, which `receipt` is for, into `cost`. The rest is charged at
    /// `now` even if that overdraws the key, and a surplus goes back to where it was taken from.
    fn settle(&mut self, slot: Slot, now: Nanos, receipt: Receipt, reserved: Cost, cost: Cost);
    /// Makes the key in `slot` one that was never seen.
    fn forget(&mut self, slot: Slot);
    fn backward_time(&self) -> BackwardTime;
    fn rewind(&mut self, slot: Slot, from: Nanos, to: Nanos);
    fn needs_key_name(&self) -> bool;
    fn name_key(&mut self, slot: Slot, now: Nanos, name: &str);
    fn retry_after(&self, slot: Slot, now: Nanos, cost: Cost) -> Option<RetryAfter>;
    fn max_cost(&self) -> u64;
    fn max_entries(&self) -> u64;
    fn quota(&self, slot: Slot, now: Nanos) -> Quota;
    fn snapshot(&self, slot: Slot, now: Nanos) -> Snapshot;
    fn expires(&self, slot: Slot) -> Nanos;
    /// What the key's expiry depends on, if a change of the limit moves it.
    fn moving_expiry(&self, slot: Slot) -> Option<MovingExpiry>;
    fn expiry_of_rank(&self, rank: i128) -> Nanos;
    fn bytes(&self, slot: Slot) -> u64;
    fn set_limit(&mut self, now: Nanos, limit: Rate, shares: u32);
    fn footprint(&self, slot: Slot) -> Footprint {
        Footprint { expires: self.expires(slot), bytes: self.bytes(slot) }
    }
    fn compact(&mut self, slot: Slot);
    fn delays(&self) -> bool;
    /// Gives `slot` the state of `source_slot` in `source`, which is a copy of the same limiter. A
    /// state means the same in both only if their limits have always moved together, or have since
    /// [`KeyedLimiter::copy_limit`].
    fn copy_state(&mut self, slot: Slot, source: &dyn KeyedLimiter, source_slot: Slot);
    /// Takes over the settings of `source`, which differs from it at most in its limit and size, or
    /// is in the same zone. A state means something only under the settings that wrote it, or under
    /// those of another member of its zone.
    fn copy_limit(&mut self, source: &dyn KeyedLimiter);
    /// A copy with the state in `slot` alone, which it has in slot 0, and the limit of that key.
    fn fork(&self, slot: Slot) -> Box<dyn KeyedLimiter>;
    /// A copy that includes the states of all keys.
    fn boxed_clone(&self) -> Box<dyn KeyedLimiter>;
}

/// One of the limiters that decide a batch together, with the attempts as they reach it.
pub struct Member<'a, K: ?Sized = dyn KeyedLimiter> {
    pub limiter: &'a mut K,
    pub attempts: &'a mut [Attempt],
}

/// What an algorithm is built from besides its options.
#[derive(Clone, Copy, Debug)]
pub struct BuildContext {
    /// The layer's limit, which is above zero.
    pub limit: Rate,
    /// The Unix time at which the run starts. Windows that are aligned to the clock follow it.
    pub epoch: Nanos,
    /// What the other layers that decide on the same states need.
    pub zone: ZoneNeeds,
}

/// What the members of a zone need of their states. The default is for a layer alone.
#[derive(Clone, Copy, Debug, Default)]
pub struct ZoneNeeds {
    /// Whether any of them can delay an attempt.
    pub delays: bool,
    /// The highest count among their limits.
    pub max_count: u64,
}

/// When a key's time starts, for an algorithm that counts from the key's first attempt. The
/// algorithm is built for the epoch zero, and is given the key's own time.
#[derive(Clone, Copy, Debug)]
pub struct KeyStart {
    /// The name of the option that asks for this behaviour.
    pub key: &'static str,
    /// Whether the time starts again once the state has expired.
    pub restarts: bool,
    /// Whether it starts with the clock's period in which the first attempt falls.
    pub is_aligned: bool,
}

/// An algorithm's options, which its file declares with `options!`.
pub trait AlgorithmOptions: Copy {
    /// Fills in the defaults that depend on `limit` or on other options.
    fn resolve(self, _limit: Rate) -> Self {
        self
    }

    /// Where each key's time starts, unless all keys go by the time of the run.
    fn key_start(&self) -> Option<KeyStart> {
        None
    }

    /// Sets `burst` or `queue`, whichever it has. Returns whether it has one that takes `size`.
    fn set_size(&mut self, _size: u64) -> bool {
        false
    }

    /// A limiter that has seen no key. An error is made with
    /// [`Error::of_key`](crate::Error::of_key).
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>>;
}

/// A layer `type` that limits a rate.
#[derive(Clone, Copy, Debug)]
pub struct Algorithm {
    /// The word after `type`.
    pub name: &'static str,
    /// The TOML keys of its options, which do not include `limit`.
    pub keys: &'static [Key],
    /// Whether `type = "all"` includes it.
    pub in_all: bool,
    /// Whether it takes `split` and `adapt`.
    pub adjustable: bool,
    /// Whether a rejection carries Retry-After by default.
    pub tells_retry: bool,
    /// Whether consecutive layers of this type form an atomic group: all are charged, or none.
    pub forms_group: bool,
    /// Whether it charges an attempt its cost. If not, `commit` counts one whatever it is given.
    pub weighs_cost: bool,
    /// Whether it counts cost over a span of time, as opposed to earning it back at a rate.
    pub is_window: bool,
}

impl Algorithm {
    /// An algorithm with the usual properties: every flag is set except `forms_group` and
    /// `is_window`.
    pub const fn new(name: &'static str, keys: &'static [Key]) -> Self {
        Self {
            name,
            keys,
            in_all: true,
            adjustable: true,
            tells_retry: true,
            forms_group: false,
            weighs_cost: true,
            is_window: false,
        }
    }

    /// A window with the usual properties.
    pub const fn window(name: &'static str, keys: &'static [Key]) -> Self {
        Self { is_window: true, ..Self::new(name, keys) }
    }
}
