//! Where the instances of a layer keep each key's state.

use rlsim_base::dense::DenseIndex;
use rlsim_model::limiter::Slot;
use rlsim_scenario::{KeyRule, Plan, Position};

/// Gives a slot to each pair of a key and an instance.
#[derive(Debug)]
pub struct Slots {
    layout: Layout,
    /// The slots that each key has before those of the instances: one with `sync`, or else none.
    spare: u32,
}

#[derive(Debug)]
enum Layout {
    /// A key's state is in one instance only.
    Key,
    /// There is one key only.
    Instance,
    /// Each key has so many neighbouring slots, which needs no hashing.
    Strided(u32),
    /// Each pair that occurs is numbered.
    Hashed(DenseIndex),
}

impl Slots {
    /// All instances use one state for each key.
    pub const SHARED: Self = Self { layout: Layout::Key, spare: 0 };

    /// For the keys of `rule` at `position`.
    pub fn new(rule: &KeyRule, position: Position, plan: &Plan) -> Self {
        Self { layout: Layout::new(rule, position, plan), spare: 0 }
    }

    /// Numbers only the pairs that occur. That suits any number of keys, and lets
    /// [`Slots::restart`] reuse the slots.
    pub fn hash(&mut self) {
        self.layout = Layout::Hashed(DenseIndex::sparse());
    }

    /// Gives each key a [spare slot](Slots::spare).
    pub fn add_spare(&mut self) {
        self.spare = 1;
        if let Layout::Strided(stride) = &mut self.layout {
            *stride += 1;
        }
    }

    /// Where `instance` keeps the state of `key`.
    #[inline]
    pub fn of(&mut self, key: u32, instance: u32) -> Slot {
        self.layout.slot(key, self.spare + instance)
    }

    /// A slot of `key` that belongs to no instance.
    pub fn spare(&mut self, key: u32) -> Slot {
        self.layout.slot(key, 0)
    }

    /// Numbers the pairs from zero again, so that their slots are used anew.
    pub fn restart(&mut self) {
        if let Layout::Hashed(numbering) = &mut self.layout {
            *numbering = DenseIndex::sparse();
        }
    }

    /// Whether any key can have state in more than one instance.
    #[inline]
    pub fn is_per_instance(&self) -> bool {
        !matches!(self.layout, Layout::Key)
    }
}

impl Layout {
    fn new(rule: &KeyRule, position: Position, plan: &Plan) -> Self {
        let keys = match rule {
            _ if !plan.has_several(position) => return Self::Key,
            KeyRule::Client if position == Position::Client => return Self::Key,
            KeyRule::Global => return Self::Instance,
            KeyRule::Client => plan.clients().into(),
            KeyRule::Labels(parts) => parts.iter().fold(1u64, |keys, labels| {
                keys.saturating_mul(plan.symbols.bound() * labels.len() as u64)
            }),
        };
        let is_fixed = position == Position::Gateway
            || position == Position::Server && plan.system.backend.autoscale.is_none();
        // A request makes one state at most, so strides must not take more room than the requests.
        let (instances, room) =
            (plan.instances(position), (plan.expected() as u64 / 2).min(1 << 28));
        if is_fixed && keys.saturating_mul(instances.into()) <= room {
            Self::Strided(instances)
        } else {
            Self::Hashed(DenseIndex::sparse())
        }
    }

    #[inline]
    fn slot(&mut self, key: u32, column: u32) -> Slot {
        match self {
            Self::Key => key,
            Self::Instance => column,
            Self::Strided(stride) => key * *stride + column,
            Self::Hashed(numbering) => numbering.pair(key, column),
        }
    }
}
