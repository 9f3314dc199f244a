//! The family of windows: an attempt passes if the cost that still counts, plus its own, is at
//! most the limit. The algorithms differ only in the [`WindowCounter`] that tells what counts.

mod counter;
mod cow_deque;
mod log;
mod waiting;

use counter::Window;
pub use counter::{Edge, WindowCounter};
pub use log::ChargeLog;
use waiting::WaitingWindow;

use crate::limiter::prelude::*;

choice! {
    /// Where a key's windows start.
    pub enum WindowAnchor {
        /// At each multiple of their length in Unix time.
        Clock = "clock",
        /// At its first request, and again at the first after all its windows have ended.
        First = "first",
        /// At its first request, and at each multiple of their length from then on.
        Created = "created",
    }
}

impl WindowAnchor {
    pub(super) fn key_start(self) -> Option<KeyStart> {
        let start = KeyStart { key: "anchor", restarts: self == Self::First, is_aligned: false };
        (self != Self::Clock).then_some(start)
    }
}

/// What a window does with an attempt that does not fit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Overflow {
    pub max_wait: MaxWait,
    pub max_queued: Option<Count>,
    pub count_rejected: bool,
}

/// Declares the `Options` of a window: its own keys, and then those that fill in an [`Overflow`].
macro_rules! window_options {
    ($($own:tt)*) => {
        options! {
            pub struct Options {
                $($own)*
                /// Whether rejected attempts use up the limit too. Default: false.
                pub count_rejected: bool = false,
                /// How long an attempt may wait until it fits: a duration or "forever". Default: 0.
                pub max_wait: MaxWait = MaxWait::default(),
                /// With `max_wait`: the most cost that may wait for one key. Default: no bound.
                pub max_queued: Option<Count>,
            }
        }

        impl Options {
            fn overflow(&self) -> $crate::limiter::window::Overflow {
                let &Self { max_wait, max_queued, count_rejected, .. } = self;
                $crate::limiter::window::Overflow { max_wait, max_queued, count_rejected }
            }
        }
    };
}
pub(super) use window_options;

/// The limiter that keeps `counter` within the layer's limit.
pub fn build(
    counter: impl WindowCounter,
    overflow: Overflow,
    BuildContext { limit, zone, .. }: BuildContext,
) -> Result<Box<dyn KeyedLimiter>> {
    if !limit.is_whole() {
        let message = format!("a window needs a whole count, and `{limit}` has a fraction");
        let help = r#"use a longer period, such as "4/5s" for "0.8/s", or a token bucket"#;
        return Err(Error::of_key("limit", message).help(help));
    }
    let Overflow { max_wait, max_queued, count_rejected } = overflow;
    let max_queued = max_wait.queue_bound(max_queued)?;
    let window = Window { counter, limit: limit.floor() };
    let MaxWait(max_wait) = max_wait;
    if max_wait > Nanos::ZERO || zone.delays || count_rejected != window.counter.counts_rejected() {
        return Ok(keyed(WaitingWindow { window, max_wait, max_queued, count_rejected }));
    }
    Ok(keyed(window))
}
