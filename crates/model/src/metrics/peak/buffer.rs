//! Collects entries, and has them summed a chunk at a time, on another core if one is idle.
//!
//! The sums get the same entries in the same order on either thread.

use std::sync::{Arc, Mutex, MutexGuard};

use super::trailing::{Entry, Records, Trailing};
use crate::attempt::Attempt;
use rlsim_base::units::Nanos;

/// The entries of a chunk that stays on its core, and so should fit the L1 cache.
const LOCAL_CHUNK: usize = 256;
/// Handing over fewer entries than this costs more than it saves.
const SHARED_CHUNK: usize = 1 << 15;

/// The entries of a [`Trailing`] that it has yet to see.
#[derive(Debug)]
pub struct Buffer<R> {
    chunk: Chunk,
    may_use_other_cores: bool,
    shared: Arc<Mutex<Shared<R>>>,
}

#[derive(Debug, Default)]
struct Chunk {
    entries: Vec<Entry>,
    /// The ends of steps, each with how many of the entries came before it.
    step_ends: Vec<(usize, Nanos)>,
}

#[derive(Debug)]
struct Shared<R> {
    trailing: Trailing<R>,
    /// The chunk that was handed over last, until it is summed.
    waiting: Chunk,
    /// Whether the thread pool has a task that will sum `waiting`.
    is_requested: bool,
}

impl<R: Records> Buffer<R> {
    pub fn new(trailing: Trailing<R>) -> Self {
        let shared = Shared { trailing, waiting: Chunk::default(), is_requested: false };
        Self {
            chunk: Chunk::default(),
            may_use_other_cores: false,
            shared: Arc::new(shared.into()),
        }
    }

    /// Lets other cores do the sums, which takes a megabyte more.
    pub fn use_other_cores(&mut self) {
        self.may_use_other_cores = rayon::current_num_threads() > 1;
    }

    /// Adds an entry, which is no earlier than the last.
    #[inline(always)]
    pub fn add(&mut self, entry: Entry) {
        if self.chunk.entries.len() == self.chunk.entries.capacity() {
            self.make_room(1);
        }
        self.chunk.entries.push(entry);
    }

    /// Adds an entry for each of `attempts` that `counts`, when the clock shows `now`.
    #[inline(always)]
    pub fn add_each(
        &mut self,
        attempts: &[Attempt],
        now: Nanos,
        counts: impl Fn(&Attempt) -> bool,
    ) {
        let entry = |it: &Attempt| Entry { time: it.time(now), key: it.key, cost: it.cost };
        if attempts.len() > 1 {
            if self.chunk.entries.capacity() - self.chunk.entries.len() < attempts.len() {
                self.make_room(attempts.len());
            }
            // Usually all count, and a loop that assumes so is twice as fast.
            let (length, mut all_count) = (self.chunk.entries.len(), true);
            self.chunk.entries.extend(attempts.iter().map(|attempt| {
                all_count &= counts(attempt);
                entry(attempt)
            }));
            if all_count {
                return;
            }
            self.chunk.entries.truncate(length);
        }
        attempts.iter().filter(|it| counts(it)).for_each(|it| self.add(entry(it)));
    }

    /// A step of the timeline ends `now`.
    pub fn close_step(&mut self, now: Nanos) {
        self.chunk.step_ends.push((self.chunk.entries.len(), now));
    }

    /// Lets `read` see the sums of all entries so far.
    pub fn read<T>(&mut self, read: impl FnOnce(&mut Trailing<R>) -> T) -> T {
        let mut shared = hand_over(&self.shared, &mut self.chunk);
        shared.sum();
        read(&mut shared.trailing)
    }

    /// Hands the chunk over, and starts one with room for at least `count` entries.
    #[cold]
    fn make_room(&mut self, count: usize) {
        // Next to the work on attempts that come singly, the sums are too little to share.
        let is_shared = self.may_use_other_cores && count > 1;
        let mut shared = hand_over(&self.shared, &mut self.chunk);
        if !is_shared {
            shared.sum();
            std::mem::swap(&mut self.chunk, &mut shared.waiting);
        } else if !std::mem::replace(&mut shared.is_requested, true) {
            // While all cores are busy the task waits, and it does nothing once the run has ended.
            let shared = Arc::downgrade(&self.shared);
            rayon::spawn(move || {
                if let Some(Ok(mut shared)) = shared.upgrade().as_deref().map(Mutex::lock) {
                    shared.sum();
                    shared.is_requested = false;
                }
            });
        }
        self.chunk
            .entries
            .reserve_exact(if is_shared { SHARED_CHUNK } else { LOCAL_CHUNK }.max(count));
    }
}

/// Makes `chunk` the waiting one, after summing the one before it if no other core has.
fn hand_over<'a, R: Records>(
    shared: &'a Mutex<Shared<R>>,
    chunk: &mut Chunk,
) -> MutexGuard<'a, Shared<R>> {
    let mut shared = shared.lock().expect("summing does not panic");
    shared.sum();
    std::mem::swap(chunk, &mut shared.waiting);
    shared
}

impl<R: Records> Shared<R> {
    #[inline(never)]
    fn sum(&mut self) {
        let (Chunk { entries, step_ends }, mut start) = (&mut self.waiting, 0);
        for (end, now) in step_ends.drain(..) {
            self.trailing.add(&entries[std::mem::replace(&mut start, end)..end]);
            self.trailing.close_step(now);
        }
        self.trailing.add(&entries[start..]);
        entries.clear();
    }
}
