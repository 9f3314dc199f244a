//! The four kinds of traffic, scaled to the limit. Each is a setup of one scenario.

use std::ops::Range;

use super::config::CompareConfig;
use rlsim_base::units::{Nanos, Rate};

/// About how many requests a class makes. More would only add digits to the figures.
const ENOUGH_REQUESTS: u64 = 100_000;
/// Above a limit of [`ENOUGH_REQUESTS`], the steady client, people and bots send their requests in
/// groups, of which the limit allows at least this many.
const GROUPS_PER_LIMIT: u64 = 10_000;
/// Guava starts with no stored permits and is full after this time, so no burst comes sooner.
const GUAVA_FILL_TIME: Nanos = Nanos::SECOND;
/// How many times the limit a bot sends.
pub(super) const BOT_OVERLOAD: u64 = 5;
/// The phase of the steady workload in which the long-run rate is measured.
pub(super) const LONG_RUN: &str = "long-run";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Workload {
    Steady,
    Bursty,
    Boundary,
    Bots,
}

impl Workload {
    /// In the order of the scenario's setups.
    pub const ALL: [Self; 4] = [Self::Steady, Self::Bursty, Self::Boundary, Self::Bots];

    /// This workload's part of `all`, which has an item for each workload and algorithm.
    pub fn of<T>(self, all: &[T]) -> &[T] {
        let algorithms = all.len() / Self::ALL.len();
        &all[self as usize * algorithms..][..algorithms]
    }
}

/// The sizes and times of the traffic, which follow from the limit.
#[derive(Clone, Copy, Debug)]
pub(super) struct WorkloadScale {
    limit: Rate,
    burst: u64,
    /// The limit's period, or as many of them as allow one request.
    period: Nanos,
    /// The requests that the limit allows in `period`, rounded up.
    count: u64,
}

impl WorkloadScale {
    pub fn new(&CompareConfig { limit, burst, .. }: &CompareConfig) -> Self {
        let periods = Rate::PARTS.div_ceil(limit.millionths());
        let count = (limit.millionths() * periods).div_ceil(Rate::PARTS);
        Self { limit, burst, period: limit.period() * periods, count }
    }

    /// The span over which the peak output rate is measured.
    pub fn pace_span(self) -> Nanos {
        self.part(10)
    }

    /// The time that the requests around a window's edge take, on both sides together.
    pub fn boundary_span(self) -> Nanos {
        let decades = (0..=10).map(|power| Nanos(10u64.pow(power)));
        let round = decades.chain([Nanos::MINUTE, Nanos::MINUTE * 10, Nanos::HOUR, Nanos::DAY]);
        round.filter(|&side| side <= self.part(60)).max().unwrap_or(Nanos(1)) * 2
    }

    /// The part of the bursty workload that its chart shows.
    pub fn burst_time(self) -> Range<Nanos> {
        let edge = self.edge_from(GUAVA_FILL_TIME - self.part(4));
        edge..edge + self.period + self.part(2)
    }

    /// The `[setup]` table of `workload`, in which each request stands for `group` and costs that
    /// much.
    pub fn setup(self, workload: Workload, group: u64) -> String {
        match workload {
            Workload::Steady => self.steady(group),
            Workload::Bursty => self.bursty(),
            Workload::Boundary => self.boundary(),
            Workload::Bots => self.bots(group),
        }
    }

    /// How many requests of `workload` can be simulated as one. The bursts are counted to the
    /// request. The steady client's groups divide the limit, so that they can fill it exactly.
    pub fn group_size(self, workload: Workload) -> u64 {
        let most = if self.count > ENOUGH_REQUESTS { self.count / GROUPS_PER_LIMIT } else { 1 };
        let divides = |size: &u64| self.limit.is_whole() && self.count.is_multiple_of(*size);
        match workload {
            Workload::Steady => (1..=most).rfind(divides).unwrap_or(1),
            Workload::Bursty | Workload::Boundary => 1,
            Workload::Bots => most,
        }
    }

    fn part(self, parts: u64) -> Nanos {
        Nanos(self.period.0 / parts)
    }

    /// The first edge of a period that is not before `time`.
    fn edge_from(self, time: Nanos) -> Nanos {
        self.period * time.0.div_ceil(self.period.0)
    }

    /// How many repetitions of `requests` requests reach [`ENOUGH_REQUESTS`], within these bounds.
    fn enough(requests: u64, least: u64, most: u64) -> u64 {
        (ENOUGH_REQUESTS / requests).clamp(least, most)
    }

    fn steady(self, group: u64) -> String {
        // At twice the limit, the burst is used up in the time that it takes to refill.
        let spent = self.limit.period().scaled(self.burst as f64 / self.limit.count());
        let warm = self.edge_from(spent) + self.period;
        let end = warm + self.period * Self::enough(2 * self.count, 2, 100);
        let (duration, (rate, cost)) = (end + self.part(10), grouped(self.limit.times(2), group));
        format!(
            r#"# One client at twice the limit, measured once its burst is spent.
[setup.steady]
duration = "{duration}"
phases = {{ warm-up = "0s", {LONG_RUN} = "{warm}", end = "{end}" }}
layer.api.measure_state = true
traffic.client.pattern = "steady"
traffic.client.rate = "{rate}"
{}"#,
            cost.map(|it| format!("traffic.client.{it}")).unwrap_or_default()
        )
    }

    fn bursty(self) -> String {
        let Range { start: edge, end: duration } = self.burst_time();
        let (start, size, spread) =
            (edge + self.part(4), (3 * self.count).div_ceil(2), self.part(20));
        let span = self.pace_span();
        format!(
            r#"# One client sends one and a half times the limit in a twentieth of the period.
[setup.bursty]
duration = "{duration}"
step = "{spread}"
layer.api.peak_over = ["{span}"]
traffic.client = {{ pattern = "burst", start = "{start}", size = {size}, spread = "{spread}" }}
"#
        )
    }

    fn boundary(self) -> String {
        let (window, size, spread) = (self.period, self.count, Nanos(self.boundary_span().0 / 2));
        let edge = self.edge_from(GUAVA_FILL_TIME + spread);
        let (start, duration) = (edge - window, edge + window);
        format!(
            r#"# The whole limit just before a window's edge, and again just after it.
[setup.boundary]
duration = "{duration}"
traffic.client = {{ pattern = "boundary", start = "{start}", window = "{window}", size = {size}, spread = "{spread}" }}
"#
        )
    }

    fn bots(self, group: u64) -> String {
        const PAGES: u64 = 8;
        let (start, length) = (self.edge_from(GUAVA_FILL_TIME), self.period * 40);
        let largest = (3 * self.count).div_ceil(10);
        let mean_page = (1 + largest) as f64 / 2.0;
        let think = self.limit.period().scaled(2.0 * mean_page / self.limit.count());
        // The sample is of people, and each person makes many requests, so this class gets more.
        let visits = Self::enough((PAGES as f64 * mean_page / 10.0).ceil() as u64, 10, 400);
        // There are so many people that two visits seldom come from the same one.
        let people = 100 * visits;
        let bots = Self::enough(2 * BOT_OVERLOAD * self.count, 1, 20);
        let (flood, cost) = grouped(self.limit.times(BOT_OVERLOAD * bots), group);
        let (cost, largest) = (cost.unwrap_or_default(), largest.div_ceil(group));
        let attack = start + self.part(2);
        let (duration, retreat, spread) =
            (start + length, attack + self.period * 2, self.part(100));
        format!(
            r#"# People who load pages at half the limit on average, and bots that flood for two periods.
[setup.bots]
duration = "{duration}"

[setup.bots.traffic.people]
pattern = "sessions"
start = "{start}"
rate = "{visits}/{length}"
clients = {people}
pages = {PAGES}
size = {{ uniform = [1, {largest}] }}
spread = "{spread}"
think = {{ exponential = "{think}" }}
{cost}
[setup.bots.traffic.bots]
pattern = "poisson"
start = "{attack}"
stop = "{retreat}"
rate = "{flood}"
clients = {bots}
bot = true
{cost}"#
        )
    }
}

/// The rate of groups that make up `rate`, and the TOML line of their cost unless that is 1.
fn grouped(rate: Rate, group: u64) -> (Rate, Option<String>) {
    let groups = || Rate::nearest(rate.count() / group as f64, rate.period());
    if group == 1 { (rate, None) } else { (groups(), Some(format!("cost = {group}\n"))) }
}
