//! One try at a request: what traffic makes, layers decide and observers count.

use crate::decision::Decision;
use rlsim_base::random::{KeyedRng, Seed};
use rlsim_base::units::{Cost, Nanos};

/// An attempt's index in the slab, which holds its labels, its permits and, while it waits, itself.
pub type AttemptId = u32;

/// Tells an attempt from all others in a run: its class, its request's number and its own.
pub type Identity = (usize, u64, u16);

/// The key of an attempt at a layer that does not apply to it.
pub const NO_KEY: u32 = u32::MAX;

/// An attempt in the pipeline.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(16))]
pub struct Attempt {
    /// When its request was first tried.
    pub arrived: Nanos,
    /// Its request's number within the class.
    pub serial: u64,
    /// What the current layer decided.
    pub decision: Decision,
    /// Its client's number in the plan, until the engine replaces that with its index.
    pub client: u32,
    /// Its index in the slab.
    pub id: AttemptId,
    /// What its request costs.
    pub cost: Cost,
    /// Its key in the current layer, or `u32::MAX` if it has none there.
    pub key: u32,
    /// The slot of the state that decides it there, or `u32::MAX` if it has no key.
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
    /// Whether its current layer is the only one in its group that it can match.
    pub is_alone_in_group: bool,
    /// Whether its end can start another attempt: a retry, or a closed loop's next request.
    pub comes_back: bool,
    /// Whether its client would wait for as long as a rejection tells it to, and then retry.
    pub heeds_retry_after: bool,
    /// Whether it has left its client.
    pub is_sent: bool,
    /// Whether a layer has delayed it.
    pub was_delayed: bool,
    /// Whether its client's time-out is running already, or is known not to be needed.
    pub is_timed: bool,
    /// Whether its client has given up on it.
    pub is_abandoned: bool,
    /// Its class, and whether its client is a bot. No layer may decide by the latter.
    pub group: Group,
}

impl Attempt {
    /// The first attempt at a request.
    #[inline]
    pub fn new(arrived: Nanos, serial: u64, client: u32, cost: Cost, group: Group) -> Self {
        Self {
            arrived,
            serial,
            decision: Decision::Skip,
            client,
            cost,
            id: 0,
            key: NO_KEY,
            slot: NO_KEY,
            gateway: 0,
            server: 0,
            region: 0,
            group,
            number: 1,
            stage: 0,
            layer: 0,
            matches: true,
            is_alone_in_group: false,
            comes_back: false,
            heeds_retry_after: false,
            is_sent: true,
            was_delayed: false,
            is_timed: false,
            is_abandoned: false,
        }
    }

    /// The retry that follows this attempt. It has this attempt's id until it is scheduled.
    #[inline]
    pub fn retry(&self) -> Self {
        let fresh = Self::new(self.arrived, self.serial, self.client, self.cost, self.group);
        Self { number: self.number + 1, id: self.id, ..fresh }
    }

    /// What it has in common with its copies, and with no other attempt.
    #[inline]
    pub fn identity(&self) -> Identity {
        (self.group.class(), self.serial, self.number)
    }

    /// Whether it has a key in the current layer.
    #[inline]
    pub fn has_key(&self) -> bool {
        self.key != NO_KEY
    }

    /// Its own time: `now`, unless it is part of a batch, which runs ahead of the clock.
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
pub struct Group(u16);

impl Group {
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

    /// Its position among all groups: each class's people, then its bots.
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
