//! What the rules of single products share.

use crate::limiter::contract::Algorithm;
use rlsim_base::settings::Key;
use rlsim_base::units::Nanos;

/// The entry of a product's rule, which `type = "all"` leaves out and whose limit cannot move.
pub const fn algorithm(name: &'static str, keys: &'static [Key]) -> Algorithm {
    Algorithm { in_all: false, adjustable: false, ..Algorithm::new(name, keys) }
}

/// The first instant from `start` to `end` at which `passes` holds, found by bisection. It must
/// hold at `end`, and keep holding once it does.
pub fn first_passing(mut start: Nanos, mut end: Nanos, passes: impl Fn(Nanos) -> bool) -> Nanos {
    while start < end {
        let middle = Nanos(start.0.midpoint(end.0));
        if passes(middle) { end = middle } else { start = middle + Nanos(1) }
    }
    start
}
