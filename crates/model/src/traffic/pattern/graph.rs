//! Requests that follow the export of a graph, an interval at a time.

use std::sync::Arc;

use rand::RngExt;
use rand_distr::Exp1;

use super::{Extent, Generator, Pattern};
use rlsim_base::random::Stream;
use rlsim_base::units::Nanos;
use rlsim_logs::{Graph, Interval, Measure};

/// A `curve` that comes from a file.
#[derive(Clone, Debug)]
pub struct GraphCurve(pub Arc<Graph>);

impl Pattern for GraphCurve {
    fn generator(&self, extent: Extent, mut rng: Stream) -> Box<dyn Generator> {
        let graph = Arc::clone(&self.0);
        // The current interval, the share of it that lies ahead, and the requests that it has had.
        let (mut index, mut ahead, mut made) = (0, 1.0, 0.0);
        Box::new(std::iter::from_fn(move || {
            loop {
                let Interval { start, length, requests } = *graph.intervals.get(index)?;
                let gap: f64 = rng.sample(Exp1);
                ahead = match graph.measure {
                    Measure::Rates => ahead - gap / requests,
                    // The earliest of n uniform instants leaves a share of U^(1/n) ahead of it.
                    Measure::Counts if made < requests => {
                        ahead * libm::exp(-gap / (requests - made))
                    }
                    Measure::Counts => -1.0,
                };
                if ahead >= 0.0 {
                    made += 1.0;
                    let offset = Nanos((length.0 as f64 * (1.0 - ahead)) as u64);
                    return Some(extent.start + start + offset.min(length - Nanos(1)));
                }
                (index, ahead, made) = (index + 1, 1.0, 0.0);
            }
        }))
    }

    fn expected(&self, extent: Extent) -> f64 {
        let within = |it: &Interval| {
            it.requests * (extent.length() - it.start).min(it.length).0 as f64 / it.length.0 as f64
        };
        self.0.intervals.iter().map(within).sum()
    }

    fn end(&self, start: Nanos) -> Option<Nanos> {
        self.0.intervals.last().map(|last| start + last.start + last.length)
    }
}
