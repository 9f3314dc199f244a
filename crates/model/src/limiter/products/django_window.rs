//! django-ratelimit's fixed windows, which count every attempt. With a period of P seconds, a key's
//! windows start where Unix seconds mod P equal `(crc32(key) + 1) mod P`.

use super::rule::algorithm;
use crate::limiter::prelude::*;

pub const ALGORITHM: Algorithm = algorithm("django-window", Options::KEYS);

options! {
    pub struct Options {}
}

impl AlgorithmOptions for Options {
    fn build(&self, context: BuildContext) -> Result<Box<dyn KeyedLimiter>> {
        let windows = AlignedWindows::new(context.limit.period(), context.epoch);
        Ok(keyed(DjangoWindow { limit: context.limit.floor(), windows }))
    }
}

#[derive(Clone, Debug)]
struct DjangoWindow {
    limit: u64,
    windows: AlignedWindows,
}

#[derive(Clone, Debug, Default)]
struct ShiftedCount {
    used: u64,
    /// The first instant after the window that `used` counts.
    end: Nanos,
    /// How much earlier than the clock's the key's windows end.
    lead: Nanos,
}

impl DjangoWindow {
    fn used(&self, state: &ShiftedCount, now: Nanos) -> u64 {
        if now < state.end { state.used } else { 0 }
    }

    fn end(&self, state: &ShiftedCount, now: Nanos) -> Nanos {
        self.windows.end(now + state.lead) - state.lead
    }
}

impl Limiter for DjangoWindow {
    type State = ShiftedCount;

    fn needs_key_name(&self) -> bool {
        true
    }

    fn name_key(&self, state: &mut ShiftedCount, name: &str) {
        // The product names a group of addresses by its first one, without the prefix length.
        let network = name.parse::<ipnet::IpNet>().map(|network| network.addr().to_string());
        let mut crc = flate2::Crc::new();
        crc.update(network.as_deref().unwrap_or(name).as_bytes());
        let period = self.windows.length();
        state.lead = period - Nanos(Nanos::seconds(u64::from(crc.sum()) + 1).0 % period.0);
    }

    fn check(&self, state: &ShiftedCount, now: Nanos, cost: Cost) -> Verdict {
        Verdict::allow_if(self.used(state, now).saturating_add(cost.count()) <= self.limit)
    }

    fn commit(&self, state: &mut ShiftedCount, now: Nanos, cost: Cost) {
        state.used = self.used(state, now).saturating_add(cost.count());
        state.end = self.end(state, now);
    }

    fn record_rejection(&self, state: &mut ShiftedCount, now: Nanos, cost: Cost) {
        self.commit(state, now, cost);
    }

    fn retry_after(&self, state: &ShiftedCount, now: Nanos, cost: Cost) -> Option<RetryAfter> {
        RetryAfter::at(state.end, now).filter(|_| cost.count() <= self.limit)
    }

    fn max_cost(&self) -> u64 {
        self.limit
    }

    fn quota(&self, state: &ShiftedCount, now: Nanos) -> Quota {
        let remaining = self.limit.saturating_sub(self.used(state, now));
        Quota { limit: self.limit, remaining, reset: state.end - now }
    }

    fn snapshot(&self, state: &ShiftedCount, now: Nanos) -> Snapshot {
        let end = self.end(state, now);
        let span = Some(end - self.windows.length()..end);
        Snapshot::Window { span, used: self.used(state, now), limit: self.limit }
    }

    fn expires(&self, state: &ShiftedCount) -> Nanos {
        state.end
    }

    /// A count and the end of its window.
    fn bytes(&self, _state: &ShiftedCount) -> u64 {
        16
    }
}
