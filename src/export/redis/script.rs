//! A limit as the settings of one of the Lua functions.
//!
//! Redis's clock counts microseconds, and Lua's numbers are doubles. The functions use whole
//! numbers only, and a limit is refused unless all of them stay below 2^53.

use std::iter::successors;

use crate::export::RateLayer;
use crate::export::bucket::{EquivalentBucket, check_options};
use rlsim_base::error::Result;
use rlsim_base::settings::Scalar;
use rlsim_base::units::{Nanos, Rate};
use rlsim_model::limiter::algorithms::leaky_bucket::LeakyMode;
use rlsim_model::limiter::{LimiterOptions, Refill, WindowAnchor};
use rlsim_scenario::Spec;

/// The greatest amount that a function may hold, which leaves room for a sum of two.
const MAX_AMOUNT: u128 = 1 << 52;
/// The farthest that a function may look beyond the Unix time: fifty years.
const MAX_HORIZON: Nanos = Nanos(Nanos::LONGEST.0 / 5);
const MICROSECOND: u64 = 1000;

choice! {
    /// The algorithms that have a Lua function.
    enum Function {
        FixedWindow = "fixed-window",
        SlidingLog = "sliding-log",
        SlidingCounter = "sliding-counter",
        TokenBucket = "token-bucket",
        Gcra = "gcra",
    }
}

/// One layer of a script.
#[derive(Clone, Debug)]
pub struct LuaLayer {
    function: Function,
    rate: Rate,
    /// A window's options that are not at their defaults. A bucket has none.
    options: OptionValues,
    /// The settings of a bucket. A window ignores them, and keeps them to be turned into a bucket.
    burst: u64,
    max_wait: Nanos,
    refill: Refill,
}

type OptionValues = Vec<(&'static str, Scalar)>;

/// A bucket in integer units: a token is `token` units, and each `step` of time adds `gain` units.
#[derive(Clone, Copy, Debug)]
struct Units {
    token: u128,
    gain: u128,
    step: Nanos,
}

impl LuaLayer {
    /// The script that decides as `limit` does.
    pub fn exact(limit: RateLayer<'_>) -> Result<Self> {
        check_options(limit)?;
        let (kind, script) = (limit.layer.kind, Self::like(limit));
        let max_wait = match (&limit.rule.options, script.function) {
            (LimiterOptions::TokenBucket(bucket), _) => bucket.max_wait.0,
            (LimiterOptions::Gcra(gcra), _) => gcra.max_wait.0,
            (LimiterOptions::LeakyBucket(leaky), _) if leaky.mode == LeakyMode::Meter => {
                Nanos::ZERO
            }
            (LimiterOptions::SlidingBuckets(_), _) | (_, Function::Gcra) => {
                return limit.refuse("type", format!("there is no script for the type {kind}"));
            }
            _ if let Some((key, value)) = window_options(limit).1.first() => {
                return limit.refuse(key, format!("the script for {kind} has no {key}={value}"));
            }
            _ => Nanos::ZERO,
        };
        if max_wait == Nanos::NEVER {
            return limit.refuse("max_wait", "a wait without bound would overflow Lua's numbers");
        }
        script.unsupported().map_or(Ok(script), |(key, reason)| limit.refuse(key, reason))
    }

    /// The exact script that is most like `limit`, with delays only if it `may_delay`.
    pub fn nearest(limit: RateLayer<'_>, may_delay: bool) -> Self {
        let mut like = Self::like(limit);
        let whole = |time: Nanos| Nanos(time.min(MAX_HORIZON).0.next_multiple_of(MICROSECOND));
        like.max_wait = if may_delay { whole(like.max_wait) } else { Nanos::ZERO };
        let (count, period) = (like.rate.count(), whole(like.rate.period()));
        let variant = |function, rate| Self { function, rate, options: Vec::new(), ..like };
        let bucket = if like.is_bucket() { like.function } else { Function::Gcra };
        // A rounder count divides the period into fewer units.
        let steps = successors(Some(1e-6), |step| Some(step * 10.0)).take_while(|&it| it <= count);
        let counts = steps.map(|step: f64| (count / step).round() * step);
        let rounded = counts.map(|count| variant(bucket, Rate::nearest(count, period)));
        let window = variant(Function::FixedWindow, Rate::new(like.rate.floor().max(1), period));
        let same = Self { rate: Rate::nearest(count, period), ..like.clone() };
        let mut candidates = [like.clone(), same].into_iter().chain(rounded);
        candidates.find(|it| it.unsupported().is_none()).unwrap_or(window)
    }

    /// `limit` in the terms of the function that suits it best.
    fn like(limit: RateLayer<'_>) -> Self {
        let (function, refill) = match limit.rule.options {
            LimiterOptions::FixedWindow(_) => (Function::FixedWindow, Refill::Continuous),
            LimiterOptions::SlidingLog(_) | LimiterOptions::SlidingBuckets(_) => {
                (Function::SlidingLog, Refill::Continuous)
            }
            LimiterOptions::SlidingCounter(_) => (Function::SlidingCounter, Refill::Continuous),
            LimiterOptions::TokenBucket(options) => (Function::TokenBucket, options.refill),
            _ => (Function::Gcra, Refill::Continuous),
        };
        let EquivalentBucket { rate, at_once, max_wait, .. } = EquivalentBucket::of(limit);
        let (options, burst) = (window_options(limit).0, at_once.min(Rate::MAX_COUNT));
        Self { function, rate, options, burst, max_wait, refill }
    }

    fn is_bucket(&self) -> bool {
        matches!(self.function, Function::TokenBucket | Function::Gcra)
    }

    /// The key that the script cannot reproduce exactly, and the reason.
    fn unsupported(&self) -> Option<(&'static str, &'static str)> {
        const TOO_FINE: &str = "Redis's clock counts whole microseconds";
        const TOO_LARGE: &str = "its arithmetic needs whole numbers beyond Lua's 53 bits";
        let is_whole = |time: Nanos| time.0.is_multiple_of(MICROSECOND);
        let period = self.rate.period();
        if !is_whole(self.max_wait) {
            return Some(("max_wait", TOO_FINE));
        }
        let (step, amount, reach) = if self.is_bucket() {
            let Units { token, gain, step } = self.units();
            let lent = gain.saturating_mul(u128::from(self.max_wait.0 / step.0) + 2);
            let amount = token.saturating_mul(u128::from(self.burst) + 2).saturating_add(lent);
            (step, amount, (amount / gain).saturating_mul(step.0.into()))
        } else {
            let weight = if self.function == Function::SlidingCounter { micros(period) } else { 1 };
            (period, u128::from(self.rate.floor()) * u128::from(weight), period.0.into())
        };
        if !is_whole(step) {
            Some(("limit", TOO_FINE))
        } else {
            (amount > MAX_AMOUNT || reach > MAX_HORIZON.0.into()).then_some(("limit", TOO_LARGE))
        }
    }

    /// Whether the layer can delay a request.
    pub fn delays(&self) -> bool {
        self.is_bucket() && self.max_wait > Nanos::ZERO
    }

    /// The layer that simulates this script.
    pub fn spec(&self) -> Spec {
        (Spec::new(self.function).with("limit", self.rate))
            .with_all(self.options.clone())
            .with_if(self.is_bucket(), "burst", self.burst)
            .with_if(self.delays(), "max_wait", self.max_wait)
            .with_if(self.is_bucket() && self.refill != Refill::Continuous, "refill", self.refill)
    }

    /// The Lua source of the algorithm.
    pub fn function(&self) -> &'static str {
        match self.function {
            Function::FixedWindow => include_str!("fixed_window.lua"),
            Function::SlidingLog => include_str!("sliding_log.lua"),
            Function::SlidingCounter => include_str!("sliding_counter.lua"),
            Function::TokenBucket => include_str!("token_bucket.lua"),
            Function::Gcra => include_str!("gcra.lua"),
        }
    }

    /// The Lua table with the algorithm's name and settings.
    pub fn table(&self) -> String {
        let mut fields = vec![format!("type = '{}'", self.function.to_string().replace('-', "_"))];
        if self.is_bucket() {
            let Units { token, gain, step } = self.units();
            fields.push(format!("burst = {}, token = {token}, gain = {gain}", self.burst));
            if self.function == Function::TokenBucket {
                fields.push(format!("step = {}", micros(step)));
            }
            fields.push(format!("max_wait = {}", micros(self.max_wait)));
            if self.refill != Refill::Continuous {
                fields.push(format!("refill = '{}'", self.refill));
            }
        } else {
            fields.push(format!("limit = {}", self.rate.floor()));
            fields.push(format!("window = {}", micros(self.rate.period())));
            fields.extend(self.options.iter().map(|(key, value)| match value {
                Scalar::Word(word) => format!("{key} = '{word}'"),
                value => format!("{key} = {value}"),
            }));
        }
        format!("{{ {} }}", fields.join(", "))
    }

    /// `gain / token` is the number of tokens that one step adds, in lowest terms.
    fn units(&self) -> Units {
        if self.refill == Refill::Tick {
            let (gain, token) = Rate::nearest(self.rate.count(), Nanos(1)).lowest_terms();
            return Units { token, gain, step: self.rate.period() };
        }
        let (count, nanos) = self.rate.lowest_terms();
        let shared = (1..=1000).rev().find(|it| 1000 % it == 0 && nanos % it == 0).unwrap_or(1);
        Units { token: nanos / shared, gain: count * (1000 / shared), step: Nanos(MICROSECOND) }
    }
}

/// Splits a window's non-default options into those that its Lua function supports and the rest.
fn window_options(limit: RateLayer<'_>) -> (OptionValues, OptionValues) {
    let known: &[&str] = match limit.rule.options {
        LimiterOptions::FixedWindow(window) if window.anchor != WindowAnchor::Created => {
            &["anchor", "edge", "count_rejected"]
        }
        LimiterOptions::FixedWindow(_) | LimiterOptions::SlidingLog(_) => {
            &["edge", "count_rejected"]
        }
        _ => &[],
    };
    limit.rule.changed_values().into_iter().partition(|(key, _)| known.contains(key))
}

fn micros(time: Nanos) -> u64 {
    time.0 / MICROSECOND
}
