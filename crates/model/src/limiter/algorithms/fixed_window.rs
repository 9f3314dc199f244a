//! Fixed window: `used + cost <= limit`, where `used` returns to zero when the window ends.

use std::hint::select_unpredictable;

use crate::limiter::prelude::*;
use crate::limiter::window::{self, Edge, WindowAnchor, WindowCounter, window_options};

pub const ALGORITHM: Algorithm = Algorithm::window("fixed-window", Options::KEYS);

window_options! {
    /// When a window starts. `clock` (the default): at each multiple of the period. `first`: at a
    /// key's first request after its last window has ended. `created`: at each whole period since
    /// the key's very first request.
    pub anchor: WindowAnchor = WindowAnchor::Clock,
    /// With `closed`, a request at the exact end of a window still counts in that window. Default:
    /// `open`.
    pub edge: Edge = Edge::Open,
}

impl AlgorithmOptions for Options {
    fn key_start(&self) -> Option<KeyStart> {
        self.anchor.key_start().filter(|start| !start.restarts)
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let windows = AlignedWindows::new(context.limit.period(), context.epoch);
        window::build(FixedWindow { options: *self, windows }, self.overflow(), context)
    }
}

#[derive(Clone, Debug)]
struct FixedWindow {
    options: Options,
    windows: AlignedWindows,
}

/// A window is open while it has counted something and has not ended.
#[derive(Clone, Debug, Default)]
struct WindowCount {
    used: u64,
    /// The first instant after the window.
    end: Nanos,
}

impl FixedWindow {
    /// The end of a window that opens at `now`.
    #[inline]
    fn end_from(&self, now: Nanos) -> Nanos {
        let end = match self.options.anchor {
            WindowAnchor::Clock | WindowAnchor::Created => self.windows.end(now),
            WindowAnchor::First => now + self.windows.length(),
        };
        end + self.options.edge.extension()
    }
}

impl WindowCounter for FixedWindow {
    type State = WindowCount;

    #[inline]
    fn advance(&self, counter: &mut WindowCount, now: Nanos) {
        counter.used = self.used(counter, now);
        counter.end = select_unpredictable(counter.used > 0, counter.end, self.end_from(now));
    }

    #[inline]
    fn used(&self, counter: &WindowCount, now: Nanos) -> u64 {
        select_unpredictable(now < counter.end, counter.used, 0)
    }

    #[inline]
    fn add(&self, counter: &mut WindowCount, _now: Nanos, cost: u64, _limit: u64) {
        counter.used = counter.used.saturating_add(cost);
    }

    fn position(&self, counter: &WindowCount, _now: Nanos) -> u64 {
        counter.end.0
    }

    fn amend(&self, counter: &mut WindowCount, end: u64, change: i64) {
        if counter.end.0 == end {
            counter.used = counter.used.saturating_add_signed(change);
        }
    }

    fn falls_to(&self, counter: &WindowCount, max: u64) -> Nanos {
        if counter.used > max { counter.end } else { Nanos::ZERO }
    }

    fn snapshot(&self, counter: &WindowCount, now: Nanos, limit: u64) -> Snapshot {
        let used = self.used(counter, now);
        let span = match self.options.anchor {
            _ if used > 0 => {
                let length = self.windows.length() + self.options.edge.extension();
                Some(counter.end - length..counter.end)
            }
            WindowAnchor::Clock | WindowAnchor::Created => {
                Some(self.windows.span(now).start..self.end_from(now))
            }
            WindowAnchor::First => None,
        };
        Snapshot::Window { span, used, limit }
    }

    /// A count and the end of its window.
    fn bytes(&self, _counter: &WindowCount) -> u64 {
        16
    }

    fn edge(&self) -> Edge {
        self.options.edge
    }

    fn counts_rejected(&self) -> bool {
        self.options.count_rejected
    }
}
