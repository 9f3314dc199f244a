//! Each rule as plainly as it can be written, with no care for speed or memory.

use rlsim_base::settings::ConfigTable;
use rlsim_base::units::Nanos;
use rlsim_model::limiter::Verdict;

/// One key. Times are nanoseconds, and the limit is `count` per `period`.
pub struct Model {
    table: ConfigTable,
    pub count: i64,
    pub period: i64,
    epoch: i64,
    /// The time and cost of all that was counted.
    pub history: Vec<(i64, i64)>,
    /// The key's first attempt, and the last that renewed it.
    first: Option<i64>,
    renewed: i64,
    /// When `level` was stored.
    stamp: Option<i64>,
    /// Tokens times `period`, nginx's excess, or when a queue is free times `count`.
    level: i64,
    /// Guava's two numbers.
    free: f64,
    stored: Option<f64>,
}

impl Model {
    pub fn new(spec: &str) -> Self {
        let (table, limit) = (super::table(spec), super::limit(spec));
        let epoch = table.read_or("epoch", Some(Nanos::ZERO)).unwrap().0 as i64;
        let (count, period) = (limit.floor() as i64, limit.period().0 as i64);
        let (history, stamp, level, free, stored) = (Vec::new(), None, 0, 0.0, None);
        Self {
            table,
            count,
            period,
            epoch,
            history,
            first: None,
            renewed: 0,
            stamp,
            level,
            free,
            stored,
        }
    }

    pub fn is(&self, key: &str, word: &str) -> bool {
        self.table.get(key).is_some_and(|node| node.text("").unwrap() == word)
    }

    pub fn number(&self, key: &str, default: i64) -> i64 {
        self.table.read_or(key, Some(default)).unwrap()
    }

    pub fn time(&self, key: &str) -> Option<i64> {
        self.table.read::<Option<Nanos>>(key).unwrap().map(|time| time.0 as i64)
    }

    pub fn decide(&mut self, now: Nanos, cost: u32) -> Verdict {
        let (now, cost) = (now.0 as i64, i64::from(cost));
        self.meet(now);
        let delay = match &*self.table.read::<String>("type").unwrap() {
            kind if super::is_window(kind) => self.window(now, cost),
            "token-bucket" | "gcra" => self.token_bucket(now, cost, "burst"),
            "leaky-bucket" if self.is("mode", "meter") => self.token_bucket(now, cost, "queue"),
            "leaky-bucket" => self.leaky_queue(now, cost),
            "nginx" => self.nginx(now),
            "guava" => self.guava(now as f64, cost as f64),
            other => panic!("{other} has no model"),
        };
        if delay.is_some() || !self.is("expire_from", "charge") {
            self.renewed = now;
        }
        delay.map_or(Verdict::Reject, |delay| Verdict::Allow(Nanos(delay as u64)))
    }

    /// Changes the cost of the charge with this place among those of a window, or that of the last
    /// charge of a bucket.
    pub fn settle(&mut self, now: Nanos, charge: usize, reserved: u32, cost: u32) {
        let (now, rest) = (now.0 as i64, i64::from(cost) - i64::from(reserved));
        match &*self.table.read::<String>("type").unwrap() {
            kind if super::is_window(kind) && rest > 0 => self.history.push((now, rest)),
            kind if super::is_window(kind) => self.history[charge].1 += rest,
            "leaky-bucket" if !self.is("mode", "meter") => {
                let from = if rest > 0 { self.level.max(now * self.count) } else { self.level };
                self.level = from + rest * self.period;
            }
            kind => {
                let size = if kind == "leaky-bucket" { "queue" } else { "burst" };
                let held = self.held(now, size);
                (self.stamp, self.level) = (Some(now), held - rest * self.period);
            }
        }
    }

    /// Makes the key a new one if it has expired, and notes its first attempt.
    fn meet(&mut self, now: i64) {
        let lifetime = self.time("expire").zip(self.first);
        if lifetime.is_some_and(|(expire, _)| now >= self.rounded(self.renewed) + expire) {
            (self.first, self.stamp, self.history) = (None, None, Vec::new());
        }
        if self.first.is_none() {
            (self.first, self.renewed) = (Some(now), now);
        }
    }

    /// `time`, rounded down to the resolution.
    pub fn rounded(&self, time: i64) -> i64 {
        time - (time + self.epoch) % self.time("resolution").unwrap_or(1)
    }

    /// A time at which one of the key's periods starts.
    pub fn origin(&self) -> i64 {
        let is_created = self.is("anchor", "created") || self.is("ticks_from", "created");
        if is_created { self.rounded(self.first.unwrap()) } else { -self.epoch }
    }

    fn tick(&self, at: i64) -> i64 {
        (at - self.origin()) / self.period
    }

    /// The tokens at `now`, times `period`.
    fn held(&self, now: i64, size: &str) -> i64 {
        let (burst, token) = (self.number(size, self.count), self.period);
        let (since, level) = match self.stamp {
            Some(stamp) => (stamp, self.level),
            None if self.is("initial", "empty") => (0, 0),
            None => (self.first.unwrap(), self.number("initial", burst) * token),
        };
        let ticks = self.tick(now) - self.tick(since);
        let earned =
            self.count * if self.is("refill", "tick") { ticks * token } else { now - since };
        (level + earned).min(burst * token)
    }

    fn token_bucket(&mut self, now: i64, cost: i64, size: &str) -> Option<i64> {
        let (burst, token) = (self.number(size, self.count), self.period);
        let (ticks, whole) = (self.is("refill", "tick"), self.is("refill", "whole"));
        let held = self.held(now, size);
        let missing = cost * token - held;
        let wait = match missing {
            ..=0 => 0,
            _ if ticks => {
                let needed = (missing + self.count * token - 1) / (self.count * token);
                (self.tick(now) + needed) * self.period + self.origin() - now
            }
            _ if whole => (missing + self.count - 1) / self.count,
            _ => missing / self.count,
        };
        let is_too_large = cost > burst && !self.is("oversize", "true");
        let is_queue_full = (missing - self.number("max_queued", 1000) * token) / self.count > 0;
        if is_too_large || is_queue_full || wait > self.time("max_wait").unwrap_or(0) {
            return None;
        }
        let kept = if whole { held.div_euclid(token) * token } else { held };
        (self.stamp, self.level) = (Some(now), kept - cost * token);
        Some(wait)
    }

    fn leaky_queue(&mut self, now: i64, cost: i64) -> Option<i64> {
        let leaves = self.level.max(now * self.count);
        let wait = leaves - now * self.count;
        if (wait - self.number("queue", self.count) * self.period) / self.count > 0 {
            return None;
        }
        self.level = leaves + cost * self.period;
        Some(wait / self.count)
    }

    fn nginx(&mut self, now: i64) -> Option<i64> {
        let (rate, now) = (self.count * 1_000_000_000_000 / self.period, now / 1_000_000);
        let excess = self.stamp.map_or(0, |then| self.level - rate * (now - then) / 1000 + 1000);
        if excess > 1000 * self.number("burst", 0) {
            return None;
        }
        (self.stamp, self.level) = (Some(now), excess.max(0));
        let held = (excess - 1000 * self.number("delay", 0)).max(0);
        Some(if self.is("nodelay", "true") { 0 } else { held * 1000 / rate * 1_000_000 })
    }

    /// `stored` is the time saved up, or with a warm-up how cold the key is.
    fn guava(&mut self, now: f64, cost: f64) -> Option<i64> {
        let wait = (self.free - now + 1e-4).max(0.0) as i64;
        if wait > self.time("max_wait").unwrap_or(0) {
            return None;
        }
        let warmup = self.time("warmup").map(|time| time as f64);
        let stored = self.stored.or(warmup).unwrap_or(0.0) + (now - self.free).max(0.0);
        let stored = stored.min(warmup.unwrap_or(1e9));
        let steady = cost * self.period as f64 / self.count as f64;
        let left = (stored - steady).max(0.0);
        let debt = match warmup {
            None => steady - (stored - left),
            Some(warmup) => {
                let square = |cold: f64| (cold - warmup / 2.0).max(0.0).powi(2);
                steady + 2.0 * (square(stored) - square(left)) / warmup.max(1.0)
            }
        };
        (self.free, self.stored) = (self.free.max(now) + debt, Some(left));
        Some(wait)
    }
}
