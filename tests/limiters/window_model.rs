//! The naive model's windows, which work everything out from the history of all charges.

use super::model::Model;

impl Model {
    /// The wait of an attempt, which is counted where it leaves, or `None` if it is rejected.
    pub fn window(&mut self, now: i64, cost: i64) -> Option<i64> {
        let fits = |at: i64| self.used(at) + cost <= self.count;
        let last = self.history.iter().map(|&(at, _)| at).fold(now, i64::max);
        let too_late = now + self.time("max_wait").unwrap_or(0) + 1;
        // Once all have left, the count only falls.
        let (mut leaves, mut high) = (last, too_late);
        while leaves < high {
            let middle = leaves.midpoint(high);
            if fits(middle) { high = middle } else { leaves = middle + 1 }
        }
        let queued: i64 = self.history.iter().filter(|it| it.0 > now).map(|it| it.1).sum();
        let has_room = leaves == now || queued + cost <= self.number("max_queued", i64::MAX);
        let passes = leaves < too_late && has_room;
        if passes || self.is("count_rejected", "true") {
            self.history.push((if passes { leaves } else { now }, cost));
        }
        passes.then_some(leaves - now)
    }

    /// The cost that counts at `now`, which is not before any charge.
    fn used(&self, now: i64) -> i64 {
        let (period, closed) = (self.period, i64::from(self.is("edge", "closed")));
        let kinds = ["fixed-window", "sliding-log", "sliding-counter"];
        let [is_fixed, is_log, is_counter] = kinds.map(|kind| self.is("type", kind));
        let parts = if is_fixed || is_log || is_counter { 1 } else { self.number("buckets", 10) };
        let (is_anchored, mut origin) = (self.is("anchor", "first"), self.origin());
        let part = |at: i64, origin: i64| (at - origin) * parts / period;

        // The charges since the key last started afresh.
        let (mut history, mut charges) = (self.history.clone(), Vec::<(i64, i64)>::new());
        history.sort_unstable();
        history.push((now, 0));
        for (at, cost) in history {
            let is_over = match charges[..] {
                [] => true,
                [(opened, _), ..] if is_fixed => {
                    at >= origin + (part(opened, origin) + 1) * period + closed
                }
                [.., (last, _)] if is_log => at >= last + period + closed,
                [.., (last, _)] => {
                    part(at, origin) >= part(last, origin) + parts + i64::from(is_counter)
                }
            };
            if is_over {
                charges.clear();
                origin = if is_anchored { self.rounded(at) } else { origin };
            }
            charges.push((at, cost));
        }

        let sum = |counts: &dyn Fn(i64) -> bool| -> i64 {
            charges.iter().filter(|(at, _)| counts(*at)).map(|(_, cost)| cost).sum()
        };
        let age = |at: i64| part(now, origin) - part(at, origin);
        if is_fixed {
            sum(&|_| true)
        } else if is_log {
            sum(&|at| now < at + period + closed)
        } else if is_counter {
            let left = period - (now - origin) % period;
            sum(&|at| age(at) == 1) * left / period + sum(&|at| age(at) == 0)
        } else {
            sum(&|at| age(at) < parts)
        }
    }
}
