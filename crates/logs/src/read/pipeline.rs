//! A pipeline of three stages, of which the middle one runs on several threads at once.

use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, OnceLock};

/// The first and last stages take about a third of the time, so more threads would only wait.
const MAX_THREADS: usize = 6;

/// Runs `read`, `work` and `finish` on one item after another. `read` gives an item its input, and
/// returns whether more follows. `finish` gets the items in the order in which they were read, and
/// its first error ends the run.
///
/// Each thread takes its own copy of `item` through all three stages, again and again. So the data
/// stay in one core's cache, and a single thread runs the same code at no extra cost.
pub fn run<T: Clone + Send, E: Send + Sync>(
    mut item: T,
    mut read: impl FnMut(&mut T) -> bool + Send,
    work: impl Fn(&mut T) + Sync,
    mut finish: impl FnMut(&mut T) -> Result<(), E> + Send,
) -> Result<(), E> {
    // A small input starts no threads.
    let has_more = read(&mut item);
    work(&mut item);
    finish(&mut item)?;
    if !has_more {
        return Ok(());
    }
    // Each item's thread receives `finish` from the thread of the item before, and sends it on. A
    // thread that fails sends nothing, which stops all the others.
    let (sender, receiver) = mpsc::sync_channel(1);
    _ = sender.send(finish);
    let (reader, error) = (Mutex::new((read, Some(receiver))), OnceLock::new());
    let step = |item: &mut T| {
        let (to_next, from_this) = mpsc::sync_channel(1);
        let from_previous: Receiver<_> = {
            let (read, latest) = &mut *reader.lock().ok()?;
            let from_previous = latest.take()?;
            *latest = read(item).then_some(from_this);
            from_previous
        };
        work(item);
        let mut finish = from_previous.recv().ok()?;
        finish(item).map_err(|cause| error.set(cause)).ok()?;
        to_next.send(finish).ok()
    };
    let repeat = |mut item| while step(&mut item).is_some() {};
    rayon::in_place_scope(|scope| {
        for _ in 1..rayon::current_num_threads().min(MAX_THREADS) {
            let item = item.clone();
            scope.spawn(move |_| repeat(item));
        }
        repeat(item);
    });
    error.into_inner().map_or(Ok(()), Err)
}
