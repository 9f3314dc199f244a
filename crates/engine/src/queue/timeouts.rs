//! The time-outs of clients, and of the queues of layers. All attempts of a class, or at a layer,
//! have the same time-out. So those deadlines come due in the order in which they were set, and a
//! FIFO queue holds them.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use super::slab::Slab;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::AttemptId;

#[derive(Clone, Copy, Debug)]
struct Deadline {
    time: Nanos,
    id: AttemptId,
    generation: u64,
}

impl Deadline {
    /// Whether its attempt has ended.
    fn is_stale(&self, slab: &Slab) -> bool {
        slab.generation(self.id) != self.generation
    }
}

/// A queue of deadlines for each class and then for each layer, and a heap of the first of each.
#[derive(Debug)]
pub struct Timeouts {
    queues: Vec<VecDeque<Deadline>>,
    firsts: BinaryHeap<Reverse<(Nanos, usize)>>,
    next: Nanos,
}

impl Timeouts {
    pub fn new(queues: usize) -> Self {
        let queues = vec![VecDeque::new(); queues];
        Self { queues, firsts: BinaryHeap::new(), next: Nanos::NEVER }
    }

    /// No deadline comes before this.
    #[inline]
    pub fn next(&self) -> Nanos {
        self.next
    }

    /// Sets a deadline in the queue at `index` for the attempt that now has `id`.
    pub fn push(&mut self, index: usize, time: Nanos, id: AttemptId, slab: &Slab) {
        let queue = &mut self.queues[index];
        if queue.is_empty() {
            self.firsts.push(Reverse((time, index)));
            self.next = self.next.min(time);
        } else if queue.len() == queue.capacity() {
            // Memory follows the attempts that wait, not all that began within one time-out.
            queue.retain(|deadline| !deadline.is_stale(slab));
            queue.reserve(queue.len());
        }
        queue.push_back(Deadline { time, id, generation: slab.generation(id) });
    }

    /// Passes the instant [`Timeouts::next`], and returns an attempt that times out then, if any,
    /// with the index of its queue.
    pub fn pop(&mut self, slab: &Slab) -> Option<(usize, AttemptId)> {
        let Reverse((now, index)) = self.firsts.pop()?;
        let queue = &mut self.queues[index];
        let due = queue.pop_front_if(|first| first.time <= now).filter(|due| !due.is_stale(slab));
        while queue.pop_front_if(|first| first.is_stale(slab)).is_some() {}
        self.firsts.extend(queue.front().map(|first| Reverse((first.time, index))));
        self.next = self.firsts.peek().map_or(Nanos::NEVER, |first| first.0.0);
        due.map(|due| (index, due.id))
    }
}
