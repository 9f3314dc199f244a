//! One try at a request: what traffic makes, layers decide and observers count.

use crate::decision::Decision;
use rlsim_base::random::{KeyedRng, Seed};
use rlsim_base::units::{Cost, Nanos};

/// An attempt's index in the slab. The slab always holds the attempt's labels and permits, and
/// holds the attempt too while it waits.
pub type AttemptId = u32;

/// Tells an attempt from all others in a run: the class, the request's serial number and the
/// attempt's number.
pub type Identity = (usize, u64, u16);

/// The key of an attempt at a layer that does not apply to it.
pub const NO_KEY: u32 = u32::MAX;

bitflags::bitflags! {
    /// What can be true of an attempt.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Flags: u8 {
        /// Its end can start another attempt: a retry, or a closed loop's next request.
        const MAY_RETRY_OR_LOOP = 1;
        /// Its client would wait for as long as a rejection tells it to, and then retry.
        const HEEDS_RETRY_AFTER = 1 << 1;
        /// It has left its client.
        const SENT = 1 << 2;
        /// A layer has delayed it.
        const DELAYED = 1 << 3;
        /// Its client's time-out has been set, or there is none to set.
        const TIMEOUT_SET = 1 << 4;
        /// Its client has given up on it.
        const ABANDONED = 1 << 5;
        /// Its current layer is the only one in its group that it can match.
        const ALONE_IN_GROUP = 1 << 6;
    }
}

/// An attempt in the pipeline. It fills exactly one cache line.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct Attempt {
    /// When its request was first tried.
    pub arrived: Nanos,
    /// Its request's number within the class.
    pub serial: u64,
    /// The client's number in the plan. The engine replaces it with a dense index before the
    /// attempt starts.
    pub client: u32,
    /// Its index in the slab.
    pub id: AttemptId,
    /// What the current layer decided.
    pub decision: Decision,
    /// What its request costs.
    pub cost: Cost,
    /// Its key in the current layer, or `u32::MAX` if it has none there.
    pub key: u32,
    /// The index of its key's state in the current layer, or [`NO_KEY`]. It equals `key` unless
    /// each instance keeps its own state.
    pub slot: u32,
    /// The gateway replica that it was sent to.
    pub gateway: u32,
    /// The backend replica that it was sent to.
    pub server: u32,
    /// The index of its region.
    pub region: u16,
    /// Its number within its request, from 1.
    pub number: u16,
    /// The index of its current stage in the pipeline. It is not kept up within a batch.
    pub stage: u16,
    /// The index of the current layer.
    pub layer: u16,
    /// Whether it matches the current layer's filters. If not, only a ban can stop it there.
    pub matches: bool,
    /// What else is true of it.
    pub flags: Flags,
    /// Its class, and whether its client is a bot. Only reports may use the second, never a layer.
    pub cohort: Cohort,
}

const _: () = assert!(size_of::<Attempt>() == 64);

impl Attempt {
    /// The first attempt at a request.
    #[inline]
    pub fn new(arrived: Nanos, serial: u64, client: u32, cost: Cost, cohort: Cohort) -> Self {
        Self {
            arrived,
            serial,
            decision: Decision::SKIP,
            client,
            cost,
            id: 0,
            key: NO_KEY,
            slot: NO_KEY,
            gateway: 0,
            server: 0,
            region: 0,
            cohort,
            number: 1,
            stage: 0,
            layer: 0,
            matches: true,
            flags: Flags::SENT,
        }
    }

    /// The retry that follows this attempt. It has this attempt's id until it is scheduled.
    #[inline]
    pub fn retry(&self) -> Self {
        let fresh = Self::new(self.arrived, self.serial, self.client, self.cost, self.cohort);
        Self { number: self.number + 1, id: self.id, ..fresh }
    }

    /// A copy that the engine makes, such as for a shadow layer, has the same identity.
    #[inline]
    pub fn identity(&self) -> Identity {
        (self.cohort.class(), self.serial, self.number)
    }

    /// Whether it has `flag`.
    #[inline]
    pub fn is(&self, flag: Flags) -> bool {
        self.flags.contains(flag)
    }

    /// A copy that has `flag` too.
    #[inline]
    pub fn with(&self, flag: Flags) -> Self {
        Self { flags: self.flags | flag, ..*self }
    }

    /// Whether it has a key in the current layer.
    #[inline]
    pub fn has_key(&self) -> bool {
        self.key != NO_KEY
    }

    /// The simulated time for this attempt. A batch is processed before the clock reaches its
    /// arrivals, so a batched attempt uses its arrival time. Any other attempt uses `now`.
    #[inline]
    pub fn time(&self, now: Nanos) -> Nanos {
        now.max(self.arrived)
    }

    /// A random number generator for this attempt alone and the purpose of `seed`.
    #[inline]
    pub fn rng(&self, seed: Seed) -> KeyedRng {
        seed.rng(self.serial << 16 | u64::from(self.number))
    }
}

/// The people or the bots of one class. A log can hold both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cohort(u16);

impl Cohort {
    /// The bots of `class`, or its people.
    #[inline]
    pub fn new(class: u16, bot: bool) -> Self {
        Self(class << 1 | u16::from(bot))
    }

    /// The position of the class.
    #[inline]
    pub fn class(self) -> usize {
        usize::from(self.0 >> 1)
    }

    /// Its position among all cohorts: each class's people, then its bots.
    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }

    /// Whether these are the bots.
    #[inline]
    pub fn is_bot(self) -> bool {
        self.0 & 1 == 1
    }
}
