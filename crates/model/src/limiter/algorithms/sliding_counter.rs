//! Sliding counter: `floor(previous * left / period) + current + cost <= limit`, where `previous`
//! and `current` count the last two windows and `left` is what remains of the current one.

use std::hint::select_unpredictable;

use crate::limiter::prelude::*;
use crate::limiter::window::{self, WindowAnchor, WindowCounter, window_options};

pub const ALGORITHM: Algorithm = Algorithm::window("sliding-counter", Options::KEYS);

window_options! {
    /// When a key's windows start. `clock` (the default): at fixed times of the clock. `first`: at
    /// the key's first request after they have all ended. `created`: counted from the key's very
    /// first request.
    pub anchor: WindowAnchor = WindowAnchor::Clock,
}

impl AlgorithmOptions for Options {
    fn key_start(&self) -> Option<KeyStart> {
        self.anchor.key_start()
    }

    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let windows = AlignedWindows::new(context.limit.period(), context.epoch);
        window::build(SlidingCounter { windows, anchor: self.anchor }, self.overflow(), context)
    }
}

#[derive(Clone, Debug)]
struct SlidingCounter {
    windows: AlignedWindows,
    anchor: WindowAnchor,
}

#[derive(Clone, Debug, Default)]
struct WindowCounts {
    previous: u64,
    current: u64,
    /// The window that `current` counts.
    window: u64,
}

impl SlidingCounter {
    #[inline]
    fn period(&self) -> u128 {
        self.windows.length().0.into()
    }

    /// The counters as they stand at `now`, and `previous * left`.
    #[inline]
    fn at(&self, old: &WindowCounts, now: Nanos) -> (WindowCounts, u128) {
        let (window, age) = self.windows.locate(now);
        let passed = window.wrapping_sub(old.window);
        let carried = select_unpredictable(passed == 1, old.current, 0);
        let previous = select_unpredictable(passed == 0, old.previous, carried);
        let current = select_unpredictable(passed == 0, old.current, 0);
        let left = self.windows.length().0 - age.0;
        (WindowCounts { previous, current, window }, u128::from(previous) * u128::from(left))
    }
}

impl WindowCounter for SlidingCounter {
    type State = WindowCounts;

    #[inline]
    fn advance(&self, counters: &mut WindowCounts, now: Nanos) {
        *counters = self.at(counters, now).0;
    }

    fn used(&self, counters: &WindowCounts, now: Nanos) -> u64 {
        let (counters, weighted) = self.at(counters, now);
        counters.current.saturating_add((weighted / self.period()) as u64)
    }

    #[inline]
    fn is_below(&self, counters: &WindowCounts, now: Nanos, bound: u64) -> bool {
        let (counters, weighted) = self.at(counters, now);
        weighted < u128::from(bound.saturating_sub(counters.current)) * self.period()
    }

    #[inline]
    fn add(&self, counters: &mut WindowCounts, _now: Nanos, cost: u64, _limit: u64) {
        counters.current = counters.current.saturating_add(cost);
    }

    fn position(&self, counters: &WindowCounts, _now: Nanos) -> u64 {
        counters.window
    }

    fn amend(&self, counters: &mut WindowCounts, window: u64, change: i64) {
        let count = match counters.window.wrapping_sub(window) {
            0 => &mut counters.current,
            1 => &mut counters.previous,
            _ => return,
        };
        *count = count.saturating_add_signed(change);
    }

    /// A key's own windows last until both have ended, even if their weighted count is zero sooner.
    fn expires(&self, counters: &WindowCounts) -> Nanos {
        match (self.anchor, counters.previous, counters.current) {
            (WindowAnchor::First, _, 1..) => self.windows.start_of(counters.window + 2),
            (WindowAnchor::First, 1.., 0) => self.windows.start_of(counters.window + 1),
            _ => self.falls_to(counters, 0),
        }
    }

    fn falls_to(&self, counters: &WindowCounts, max: u64) -> Nanos {
        // `fading` is the count whose weighted share must fall to `room`. Its weight reaches zero
        // `windows` windows after the start of the current one.
        let (fading, room, windows) = match max.checked_sub(counters.current) {
            Some(room) if counters.previous <= room => return Nanos::ZERO,
            Some(room) => (counters.previous, room, 1),
            None => (counters.current, max, 2),
        };
        let left = (u128::from(room + 1) * self.period() - 1) / u128::from(fading);
        match self.windows.start_of(counters.window.saturating_add(windows)) {
            Nanos::NEVER => Nanos::NEVER,
            gone => gone - Nanos::saturating(left),
        }
    }

    fn snapshot(&self, counters: &WindowCounts, now: Nanos, limit: u64) -> Snapshot {
        let (WindowCounts { previous, current, .. }, span) =
            (self.at(counters, now).0, self.windows.span(now));
        let weight = (span.end - now).0 as f64 / self.period() as f64;
        Snapshot::WeightedWindows { span, current, previous, weight, limit }
    }

    /// Two counts and their window.
    fn bytes(&self, _counters: &WindowCounts) -> u64 {
        24
    }
}
