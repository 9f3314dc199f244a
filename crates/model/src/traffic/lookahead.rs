//! Generates a pattern's arrivals ahead of the run, whenever another core has nothing to do.
//!
//! The generator gets the same calls on either thread, so the arrivals do not depend on the cores.

use std::sync::{Arc, Mutex};

use super::pattern::{Arrival, Generator};
use super::picker::Picker;

/// The arrivals of one call to a generator, which fit the L1 cache.
const BLOCK: usize = 256;
/// Handing over fewer arrivals than this costs more than it saves.
const MIN_AHEAD: usize = 1 << 15;
const MAX_AHEAD: usize = 1 << 17;
/// At most one in so many of a class's arrivals is generated ahead, which bounds the memory.
const MIN_HANDOVERS: f64 = 64.0;

/// The arrivals of one pattern.
pub struct Lookahead {
    shared: Arc<Mutex<Shared>>,
    /// How many arrivals another thread generates at once.
    ahead: usize,
}

struct Shared {
    generator: Box<dyn Generator>,
    picker: Picker,
    /// What another thread has generated.
    ready: Vec<Arrival>,
    /// Whether the thread pool has a task that will fill `ready`.
    is_requested: bool,
}

impl Lookahead {
    /// For a pattern that is `expected` to have so many arrivals.
    pub fn new(generator: Box<dyn Generator>, picker: Picker, expected: f64) -> Self {
        let shared = Shared { generator, picker, ready: Vec::new(), is_requested: false };
        let ahead = MAX_AHEAD.min((expected / MIN_HANDOVERS) as usize);
        Self { shared: Arc::new(Mutex::new(shared)), ahead }
    }

    /// Replaces `arrivals` by the next ones. Leaving it empty marks the end.
    pub fn next(&self, arrivals: &mut Vec<Arrival>) {
        let shared = &mut *self.shared.lock().expect("a generator does not panic");
        arrivals.clear();
        if shared.ready.is_empty() {
            shared.generator.fill(BLOCK, &mut shared.picker, arrivals);
        } else {
            std::mem::swap(arrivals, &mut shared.ready);
        }
        if self.ahead >= MIN_AHEAD && !std::mem::replace(&mut shared.is_requested, true) {
            // While all cores are busy the task waits, and it does nothing once the run has ended.
            let (shared, ahead) = (Arc::downgrade(&self.shared), self.ahead);
            rayon::spawn(move || {
                if let Some(Ok(mut shared)) = shared.upgrade().as_deref().map(Mutex::lock) {
                    shared.generate(ahead);
                }
            });
        }
    }
}

impl Shared {
    fn generate(&mut self, count: usize) {
        let mut block = Vec::new();
        self.ready.reserve_exact(count + BLOCK);
        while self.ready.len() < count {
            self.generator.fill(BLOCK, &mut self.picker, &mut block);
            if block.is_empty() {
                break;
            }
            self.ready.append(&mut block);
        }
        self.is_requested = false;
    }
}
