//! Alerts on the rejected share of attempts, evaluated at each whole second.

use std::collections::VecDeque;

use hashbrown::HashMap;

use super::AttemptCounts;
use rlsim_base::dense::{Dense, DenseIndex};
use rlsim_base::label::{Symbol, SymbolTable};
use rlsim_base::settings::{Count, Located, Positive, Share};
use rlsim_base::units::Nanos;

settings! {
    /// When an alert fires.
    pub struct AlertRule {
        /// A label. The alert is checked separately for each of its values. Without it, all
        /// attempts count together.
        pub by: Option<Located<String>>,
        /// How far back it looks, rounded up to whole seconds. Default: 1m.
        pub window: Positive<Nanos> = Positive(Nanos::MINUTE),
        /// It fires while the rejected share of the attempts is above this.
        pub above: Share,
        /// It does not fire on fewer attempts than this. Default: 20.
        pub min_attempts: Count = Count(20),
    }
}

/// A time during which an alert fired.
#[derive(Clone, Debug, Default)]
pub struct Firing {
    pub alert: String,
    /// The label whose values it watches.
    pub label: Option<String>,
    /// The value that triggered it; empty for all attempts.
    pub value: String,
    pub fired: Nanos,
    /// When it stopped, unless the run ended first.
    pub cleared: Option<Nanos>,
    /// The attempts in its window when it fired.
    pub hits: AttemptCounts,
    /// The start of the second in which the bots' attack on this value began. `None` means a false
    /// alarm: the bots' attempts in the window come to less than half of its rejections.
    pub attack_began: Option<Nanos>,
}

impl Firing {
    /// The time from the attack's start to the alert.
    pub fn time_to_alert(&self) -> Option<Nanos> {
        self.attack_began.map(|began| self.fired - began)
    }
}

/// What one alert watched during a run.
#[derive(Clone, Debug, Default)]
pub struct AlertSeries {
    pub name: String,
    /// For each step, the highest rejected share of any value that had enough attempts.
    pub shares: Vec<Option<f64>>,
}

impl AlertRule {
    fn share(&self, window: AttemptCounts) -> Option<f64> {
        (window.attempts >= self.min_attempts.0.max(1)).then(|| window.rejected_share())
    }
}

/// Evaluates one alert during a run. It visits only the seconds at which attempts enter or
/// leave the window, so a long pause costs nothing.
#[derive(Debug)]
pub struct AlertMonitor<'a> {
    rule: &'a AlertRule,
    /// The length of the window in seconds.
    width: u64,
    /// Numbers the values of the label. Without a label, every attempt has the absent value.
    values: DenseIndex,
    states: Dense<ValueState>,
    /// The values that have attempts in the current second.
    active: Vec<u32>,
    /// The attempts in the window, by second and value, from the oldest.
    window: VecDeque<(u64, u32, AttemptCounts)>,
    attacks: HashMap<u32, AttackTracker>,
    /// Each firing, with its value.
    firings: Vec<(Symbol, Firing)>,
    /// The highest share of any value now, cached until a window changes.
    current_share: Option<Option<f64>>,
    step_share: Option<f64>,
    series: AlertSeries,
}

#[derive(Clone, Copy, Debug, Default)]
struct ValueState {
    second: AttemptCounts,
    window: AttemptCounts,
    /// The index of its current firing in `firings`.
    open: Option<usize>,
}

impl<'a> AlertMonitor<'a> {
    pub fn new(name: &str, rule: &'a AlertRule, symbols: &SymbolTable) -> Self {
        Self {
            rule,
            width: rule.window.0.ceil_seconds(),
            values: DenseIndex::below(symbols.bound()),
            states: Dense::default(),
            active: Vec::new(),
            window: VecDeque::new(),
            attacks: HashMap::new(),
            firings: Vec::new(),
            current_share: None,
            step_share: None,
            series: AlertSeries { name: name.to_owned(), shares: Vec::new() },
        }
    }

    /// Adds `hits` to the current second of `value`.
    pub fn add(&mut self, value: Symbol, hits: AttemptCounts) {
        let value = self.values.number(value.0.into());
        let second = &mut self.states.at(value).second;
        if second.attempts == 0 {
            self.active.push(value);
        }
        *second += hits;
    }

    /// Whether anything was added in the current second.
    pub fn has_pending(&self) -> bool {
        !self.active.is_empty()
    }

    /// Evaluates every whole second up to `now`. Pending attempts go to the second that ends `now`,
    /// so this must be called at the end of each second in which any were added.
    pub fn advance(&mut self, now: Nanos) {
        let last = now.0 / Nanos::SECOND.0;
        while let Some(&(oldest, ..)) = self.window.front()
            && oldest + self.width < last
        {
            self.slide_window(oldest + self.width, Vec::new());
        }
        let is_whole = now.0.is_multiple_of(Nanos::SECOND.0);
        let entering = if is_whole { std::mem::take(&mut self.active) } else { Vec::new() };
        self.slide_window(last, entering);
    }

    /// Moves the window to end at the second `end`, and evaluates the values that this changes.
    fn slide_window(&mut self, end: u64, mut changed: Vec<u32>) {
        for &value in &changed {
            let state = self.states.at(value);
            let hits = std::mem::take(&mut state.second);
            state.window += hits;
            self.window.push_back((end, value, hits));
            if hits.by_bots > 0 {
                self.attacks.entry(value).or_default().add(end, hits.by_bots, self.width);
            }
        }
        while let Some((_, value, hits)) = self.window.pop_front_if(|it| it.0 + self.width <= end) {
            self.states.at(value).window -= hits;
            changed.push(value);
        }
        for value in changed {
            self.evaluate(end, value);
        }
    }

    fn evaluate(&mut self, end: u64, value: u32) {
        let (state, now) = (self.states.at(value), Nanos::seconds(end));
        let (hits, share) = (state.window, self.rule.share(state.window));
        (self.current_share, self.step_share) = (None, higher(self.step_share, share));
        match (state.open, share.is_some_and(|share| share > self.rule.above.0)) {
            (Some(open), false) => (self.firings[open].1.cleared, state.open) = (Some(now), None),
            (None, true) => {
                let attack = self.attacks.get_mut(&value);
                let attack = attack.filter(|_| 2 * hits.by_bots >= hits.rejected);
                let began = attack.map(|attack| Nanos::seconds(attack.start(end, self.width) - 1));
                let firing = Firing { fired: now, hits, attack_began: began, ..Firing::default() };
                state.open = Some(self.firings.len());
                self.firings.push((Symbol(self.values.value(value) as u32), firing));
            }
            _ => {}
        }
    }

    pub fn close_step(&mut self) {
        let current = *self.current_share.get_or_insert_with(|| {
            let windows = self.window.iter().map(|&(_, value, _)| self.states.get(value).window);
            windows.map(|hits| self.rule.share(hits)).fold(None, higher)
        });
        self.series.shares.push(higher(self.step_share.take(), current));
    }

    /// What it watched, and its firings in order of time and then of value.
    pub fn finish(self, symbols: &SymbolTable) -> (AlertSeries, Vec<Firing>) {
        let name = |(value, firing)| Firing {
            alert: self.series.name.clone(),
            label: self.rule.by.as_ref().map(|label| label.value.clone()),
            value: symbols.text(value).into_owned(),
            ..firing
        };
        let mut firings = self.firings;
        firings.sort_by_key(|(value, firing)| (firing.fired, *value));
        let firings = firings.into_iter().map(name).collect();
        (self.series, firings)
    }
}

fn higher(one: Option<f64>, other: Option<f64>) -> Option<f64> {
    one.into_iter().chain(other).reduce(f64::max)
}

/// Finds when the bots' attack on one value began. Seconds are numbered by their ends.
///
/// An attack is a streak of seconds, with no pause longer than the window, in each of which bots
/// made at least a quarter as many attempts as in the window's worst second. A crawler that was
/// there all along therefore does not move its start earlier.
#[derive(Debug, Default)]
struct AttackTracker {
    /// The current streak for each threshold, from the highest threshold to the lowest.
    streaks: Vec<Streak>,
    /// The first and the last second of the attack that was last reported.
    reported: Option<(u64, u64)>,
}

/// A run of seconds with at least `attempts` each. It also stands for every lower threshold that is
/// above the `attempts` of the next streak.
#[derive(Clone, Copy, Debug)]
struct Streak {
    attempts: u64,
    first: u64,
    last: u64,
}

impl AttackTracker {
    fn add(&mut self, second: u64, attempts: u64, width: u64) {
        self.streaks.retain(|it| it.last + width >= second);
        let above = self.streaks.partition_point(|it| it.attempts > attempts);
        if self.streaks.get(above).is_none_or(|it| it.attempts < attempts) {
            let first = above.checked_sub(1).map_or(second, |higher| self.streaks[higher].first);
            self.streaks.insert(above, Streak { attempts, first, last: second });
        }
        self.streaks[above..].iter_mut().for_each(|it| it.last = second);
    }

    /// The first second of the attack in the window that ends at `end`, which holds a bot's
    /// attempt.
    fn start(&mut self, end: u64, width: u64) -> u64 {
        let worst =
            self.streaks.iter().find(|it| it.last + width > end).map_or(0, |it| it.attempts);
        let streak = self.streaks.iter().rfind(|it| 4 * it.attempts >= worst);
        let (first, last) = streak.map_or((end, end), |streak| (streak.first, streak.last));
        let first = self.reported.filter(|known| first <= known.1).map_or(first, |known| known.0);
        self.reported = Some((first, last));
        first
    }
}
