//! The arrivals that a pattern generates.

use super::super::picker::Picker;
use rlsim_base::units::Nanos;

/// A request's instant, and its client within the class.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    /// When it arrives.
    pub time: Nanos,
    /// Who makes it.
    pub client: u32,
}

/// Generates a pattern's arrivals, a batch at a time.
pub trait Generator: Send {
    /// Adds up to `count` arrivals to `arrivals`, which is empty. Adding none marks the end.
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>);
}

/// An iterator of instants is a generator that picks a client for each.
impl<I: Iterator<Item = Nanos> + Send> Generator for I {
    fn fill(&mut self, count: usize, picker: &mut Picker, arrivals: &mut Vec<Arrival>) {
        arrivals.resize(count, Arrival::default());
        let filled =
            arrivals.iter_mut().zip(self).map(|(arrival, time)| arrival.time = time).count();
        arrivals.truncate(filled);
        picker.pick_each(arrivals.iter_mut().map(|arrival| &mut arrival.client));
    }
}
