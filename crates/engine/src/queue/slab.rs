//! The slab: storage for waiting attempts, and for every attempt's labels and permits.

use std::ops::Range;

use super::action::Action;
use rlsim_base::hint::prefetch;
use rlsim_base::hint::unlikely;
use rlsim_base::label::Symbol;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::{Attempt, AttemptId};
use rlsim_model::limiter::Slot;
use rlsim_model::traffic::Arrivals;
use rlsim_scenario::Label;

/// What a layer remembers of an attempt that it allowed, until it learns how the attempt ended.
#[derive(Clone, Copy, Debug)]
pub struct Permit {
    /// The slot of the state that allowed the attempt.
    pub slot: Slot,
    /// A number that the layer gets back with the outcome. A guard sets its own, `concurrency`
    /// stores the attempts in flight, and a rate limit how many attempts left it before this one.
    pub tag: u32,
    /// When the attempt left the layer.
    pub since: Nanos,
}

/// A row of `width` cells for each attempt id.
#[derive(Debug)]
struct Rows<T> {
    width: usize,
    cells: Vec<T>,
}

impl<T: Copy + Default> Rows<T> {
    fn new(width: usize) -> Self {
        Self { width, cells: vec![T::default(); width * Slab::RESERVED] }
    }

    #[inline]
    fn range(&self, id: AttemptId) -> Range<usize> {
        id as usize * self.width..(id as usize + 1) * self.width
    }

    #[inline]
    fn row(&mut self, id: AttemptId) -> &mut [T] {
        let range = self.range(id);
        &mut self.cells[range]
    }

    fn copy(&mut self, from: AttemptId, to: AttemptId) {
        let (from, to) = (self.range(from), self.range(to));
        self.cells.resize(self.cells.len().max(to.end), T::default());
        self.cells.copy_within(from, to.start);
    }
}

#[derive(Debug)]
#[repr(C, align(64))]
struct Entry {
    attempt: Attempt,
    action: Action,
    /// Counts the attempts that have had this id, so that a time-out finds only its own.
    generation: u64,
}

/// The first ids are reserved for the current batch of arrivals, and have labels and permits but no
/// entry. An attempt that has to wait gets an id of its own, and keeps that until it ends.
#[derive(Debug)]
pub struct Slab {
    entries: Vec<Entry>,
    free: Vec<AttemptId>,
    labels: Rows<Symbol>,
    permits: Rows<Option<Permit>>,
}

impl Slab {
    /// How many ids are reserved.
    pub const RESERVED: usize = Arrivals::BATCH;

    /// For attempts with so many `labels` and `permits` each.
    pub fn new(labels: usize, permits: usize) -> Self {
        let (labels, permits) = (Rows::new(labels), Rows::new(permits));
        Self { entries: Vec::new(), free: Vec::new(), labels, permits }
    }

    /// How many attempts wait.
    pub fn len(&self) -> usize {
        self.entries.len() - self.free.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The labels of all ids, row after row.
    pub fn all_labels(&mut self) -> &mut [Symbol] {
        &mut self.labels.cells
    }

    #[inline]
    pub fn labels(&self, id: AttemptId) -> &[Symbol] {
        &self.labels.cells[self.labels.range(id)]
    }

    #[inline]
    pub fn labels_mut(&mut self, id: AttemptId) -> &mut [Symbol] {
        self.labels.row(id)
    }

    #[inline]
    pub fn label(&self, id: AttemptId, Label(label): Label) -> Symbol {
        self.labels.cells[id as usize * self.labels.width + label]
    }

    #[inline]
    pub fn permits(&mut self, id: AttemptId) -> &mut [Option<Permit>] {
        self.permits.row(id)
    }

    /// Stores a copy of `attempt`, with its labels and permits, under a new id.
    #[inline(always)]
    pub fn insert(&mut self, attempt: &Attempt, action: Action) -> AttemptId {
        let id = self.free.pop().unwrap_or_else(|| {
            std::hint::cold_path();
            self.entries.push(Entry { attempt: *attempt, action, generation: 0 });
            (Self::RESERVED + self.entries.len() - 1) as AttemptId
        });
        if unlikely(self.labels.width | self.permits.width > 0) {
            self.labels.copy(attempt.id, id);
            self.permits.copy(attempt.id, id);
        }
        let entry = &mut self.entries[id as usize - Self::RESERVED];
        (entry.attempt, entry.action) = (*attempt, action);
        entry.attempt.id = id;
        id
    }

    /// Stores `attempt` under its own id, which it gets now if it has a reserved one.
    #[inline(always)]
    pub fn store(&mut self, attempt: &Attempt, action: Action) -> AttemptId {
        let Some(index) = (attempt.id as usize).checked_sub(Self::RESERVED) else {
            return self.insert(attempt, action);
        };
        let entry = &mut self.entries[index];
        (entry.attempt, entry.action) = (*attempt, action);
        attempt.id
    }

    /// The waiting attempt `id`, and what it waits for.
    #[inline]
    pub fn get(&self, id: AttemptId) -> (&Attempt, &Action) {
        let entry = &self.entries[id as usize - Self::RESERVED];
        (&entry.attempt, &entry.action)
    }

    #[inline]
    pub fn attempt_mut(&mut self, id: AttemptId) -> &mut Attempt {
        &mut self.entries[id as usize - Self::RESERVED].attempt
    }

    #[inline]
    pub fn generation(&self, id: AttemptId) -> u64 {
        self.entries[id as usize - Self::RESERVED].generation
    }

    /// Fetches the entry of `id`, if it has one, into the processor's cache.
    #[inline]
    pub fn prefetch(&self, id: AttemptId) {
        if let Some(entry) = self.entries.get((id as usize).wrapping_sub(Self::RESERVED)) {
            prefetch(Some(&entry.attempt));
            prefetch(Some(&entry.action));
        }
    }

    /// Frees the id of an attempt that has ended.
    #[inline]
    pub fn remove(&mut self, id: AttemptId) {
        if let Some(index) = (id as usize).checked_sub(Self::RESERVED) {
            self.entries[index].generation += 1;
            self.free.push(id);
        }
    }
}
