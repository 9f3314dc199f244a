//! `max_keys`: the keys of each instance, in the order of their last use.

use super::query::Slot;
use rlsim_base::dense::Dense;

/// A bounded list of keys for each instance, linked through their slots.
#[derive(Clone, Debug)]
pub struct RecentKeys {
    max_keys: u64,
    /// By instance.
    lists: Dense<List>,
    /// By slot, for the keys that are in a list.
    links: Dense<Option<Link>>,
}

/// A ring, in which the key that is `newer` than the newest is the oldest.
#[derive(Clone, Copy, Debug, Default)]
struct List {
    newest: Slot,
    len: u64,
}

#[derive(Clone, Copy, Debug)]
struct Link {
    older: Slot,
    newer: Slot,
}

impl RecentKeys {
    /// Lists that each hold at most `max_keys`, which is not zero.
    pub fn new(max_keys: u64) -> Self {
        Self { max_keys, lists: Dense::default(), links: Dense::default() }
    }

    /// Makes `slot`, which belongs to `instance` alone, its most recently used key. Returns the key
    /// that this pushes out.
    pub fn touch(&mut self, instance: u32, slot: Slot) -> Option<Slot> {
        let List { newest, mut len } = self.lists.get(instance);
        if len == 0 {
            *self.links.at(slot) = Some(Link { older: slot, newer: slot });
            *self.lists.at(instance) = List { newest: slot, len: 1 };
        }
        if len == 0 || slot == newest {
            return None;
        }
        len += u64::from(!self.unlink(slot));
        let oldest = self.link(newest).newer;
        *self.links.at(slot) = Some(Link { older: newest, newer: oldest });
        self.link(newest).newer = slot;
        self.link(oldest).older = slot;
        *self.lists.at(instance) = List { newest: slot, len: len.min(self.max_keys) };
        (len > self.max_keys && self.unlink(oldest)).then_some(oldest)
    }

    fn link(&mut self, slot: Slot) -> &mut Link {
        self.links.at(slot).as_mut().expect("the neighbours of a listed key are listed")
    }

    /// Takes `slot` out of its ring, which has other keys. Returns whether it was in one.
    fn unlink(&mut self, slot: Slot) -> bool {
        let Some(Link { older, newer }) = self.links.at(slot).take() else { return false };
        self.link(older).newer = newer;
        self.link(newer).older = older;
        true
    }
}
