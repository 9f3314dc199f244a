//! A copy-on-write queue. `sync` gives every instance a copy of a key's log, to which it then adds
//! only a few entries.

use std::collections::VecDeque;
use std::ops::Index;
use std::sync::Arc;

/// Up to this many items are quicker to copy than to share.
const MAX_COPIED: usize = 16;

/// A queue whose first copy takes time for each item. Copies of that copy share its items.
#[derive(Debug)]
pub enum CowDeque<T> {
    Owned(VecDeque<T>),
    Shared(Box<SharedItems<T>>),
}

/// The items of `front` from `start` on, and then those of `back`.
#[derive(Clone, Debug)]
pub struct SharedItems<T> {
    front: Arc<Vec<T>>,
    start: usize,
    back: VecDeque<T>,
}

impl<T> Default for CowDeque<T> {
    fn default() -> Self {
        Self::Owned(VecDeque::new())
    }
}

impl<T: Copy> CowDeque<T> {
    /// Becomes a copy of `source`, in the memory that it already has where it can.
    pub fn copy_from(&mut self, source: &Self) {
        match (&mut *self, source) {
            (Self::Shared(own), Self::Shared(other)) => {
                (own.front, own.start) = (other.front.clone(), other.start);
                own.back.clone_from(&other.back);
            }
            (_, Self::Shared(other)) => *self = Self::Shared(other.clone()),
            (Self::Owned(own), Self::Owned(other)) if other.len() <= MAX_COPIED => {
                own.clone_from(other)
            }
            (Self::Shared(own), Self::Owned(other)) if other.len() <= MAX_COPIED => {
                own.start = own.front.len();
                own.back.clone_from(other);
            }
            (_, Self::Owned(other)) => {
                let front = <[&[T]; 2]>::from(other.as_slices()).concat().into();
                *self =
                    Self::Shared(Box::new(SharedItems { front, start: 0, back: VecDeque::new() }));
            }
        }
    }

    #[inline]
    fn parts(&self) -> (&[T], &VecDeque<T>) {
        match self {
            Self::Owned(items) => (&[], items),
            Self::Shared(shared) => (&shared.front[shared.start..], &shared.back),
        }
    }

    /// All items, in memory of its own.
    #[inline]
    pub fn to_mut(&mut self) -> &mut VecDeque<T> {
        if let Self::Shared(_) = self {
            let (front, back) = self.parts();
            *self = Self::Owned(front.iter().chain(back).copied().collect());
        }
        match self {
            Self::Owned(items) => items,
            Self::Shared(_) => unreachable!("it has just been replaced"),
        }
    }

    #[inline]
    pub fn len(&self) -> usize {
        let (front, back) = self.parts();
        front.len() + back.len()
    }

    /// As [`VecDeque::partition_point`].
    pub fn partition_point(&self, is_before: impl Fn(&T) -> bool) -> usize {
        let (front, back) = self.parts();
        match front.last() {
            Some(last) if !is_before(last) => front.partition_point(is_before),
            _ => front.len() + back.partition_point(is_before),
        }
    }

    #[inline]
    pub fn clear(&mut self) {
        match self {
            Self::Owned(items) => items.clear(),
            Self::Shared(shared) => {
                shared.start = shared.front.len();
                shared.back.clear();
            }
        }
    }

    #[inline]
    pub fn push_back(&mut self, item: T) {
        match self {
            Self::Owned(items) => items.push_back(item),
            Self::Shared(shared) => shared.back.push_back(item),
        }
    }

    #[inline]
    pub fn pop_front(&mut self) -> Option<T> {
        match self {
            Self::Owned(items) => items.pop_front(),
            Self::Shared(shared) => {
                let first = shared.front.get(shared.start).copied();
                shared.start += usize::from(first.is_some());
                first.or_else(|| shared.back.pop_front())
            }
        }
    }
}

impl<T: Copy> Index<usize> for CowDeque<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        let (front, back) = self.parts();
        front.get(index).unwrap_or_else(|| &back[index - front.len()])
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use rlsim_base::random::Seed;

    #[test]
    fn copies_behave_as_queues_of_their_own() {
        let mut rng = Seed(1).stream();
        let mut queues: [(CowDeque<u32>, VecDeque<u32>); 3] = Default::default();
        for item in 0..20_000 {
            queues.rotate_left(rng.random_range(0..3));
            let [(queue, model), (other, other_model), _] = &mut queues;
            match rng.random_range(0..200) {
                0 => _ = (queue.clear(), model.clear()),
                1..5 => assert_eq!(queue.to_mut().pop_back(), model.pop_back()),
                5..25 => _ = (queue.copy_from(other), model.clone_from(other_model)),
                25..100 => assert_eq!(queue.pop_front(), model.pop_front()),
                _ => _ = (queue.push_back(item), model.push_back(item)),
            }
            assert!((0..queue.len()).map(|index| &queue[index]).eq(&*model));
            let bound = item.saturating_sub(rng.random_range(0..200));
            let is_before = |it: &u32| *it < bound;
            assert_eq!(queue.partition_point(is_before), model.partition_point(is_before));
        }
    }
}
