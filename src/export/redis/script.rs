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
    parameters: LuaSettings,
}

type OptionValues = Vec<(&'static str, Scalar)>;

#[derive(Clone, Debug)]
enum LuaSettings {
    /// With the options that are not at their defaults.
    Window(OptionValues),
    Bucket(BucketSettings),
}

#[derive(Clone, Debug)]
struct BucketSettings {
    burst: u64,
    max_wait: Nanos,
    refill: Refill,
}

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
        if let LuaSettings::Bucket(bucket) = &mut like.parameters {
            bucket.max_wait = if may_delay { whole(bucket.max_wait) } else { Nanos::ZERO };
        }
        let (count, period) = (like.rate.count(), whole(like.rate.period()));
        let bucket = match &like.parameters {
            LuaSettings::Bucket(_) => like.clone(),
            LuaSettings::Window(_) => {
                let burst = like.rate.floor();
                let bucket =
                    BucketSettings { burst, max_wait: Nanos::ZERO, refill: Refill::Continuous };
                Self { function: Function::Gcra, parameters: LuaSettings::Bucket(bucket), ..like }
            }
        };
        // A rounder count divides the period into fewer units.
        let steps = successors(Some(1e-6), |step| Some(step * 10.0)).take_while(|&it| it <= count);
        let rounded = steps.map(|step: f64| Self {
            rate: Rate::nearest((count / step).round() * step, period),
            ..bucket.clone()
        });
        let window = Self {
            function: Function::FixedWindow,
            rate: Rate::new(like.rate.floor().max(1), period),
            parameters: LuaSettings::Window(Vec::new()),
        };
        let same = Self { rate: Rate::nearest(count, period), ..like.clone() };
        let mut candidates = [like, same].into_iter().chain(rounded);
        candidates.find(|it| it.unsupported().is_none()).unwrap_or(window)
    }

    /// `limit` in the terms of the function that suits it best.
    fn like(limit: RateLayer<'_>) -> Self {
        let window = || LuaSettings::Window(window_options(limit).0);
        let bucket = |refill| {
            let EquivalentBucket { at_once, max_wait, .. } = EquivalentBucket::of(limit);
            let burst = at_once.min(Rate::MAX_COUNT);
            LuaSettings::Bucket(BucketSettings { burst, max_wait, refill })
        };
        let (function, parameters) = match limit.rule.options {
            LimiterOptions::FixedWindow(_) => (Function::FixedWindow, window()),
            LimiterOptions::SlidingLog(_) => (Function::SlidingLog, window()),
            LimiterOptions::SlidingCounter(_) => (Function::SlidingCounter, window()),
            LimiterOptions::SlidingBuckets(_) => {
                (Function::SlidingLog, LuaSettings::Window(Vec::new()))
            }
            LimiterOptions::TokenBucket(options) => (Function::TokenBucket, bucket(options.refill)),
            _ => (Function::Gcra, bucket(Refill::Continuous)),
        };
        Self { function, rate: limit.rule.limit, parameters }
    }

    /// The key that the script cannot reproduce exactly, and the reason.
    fn unsupported(&self) -> Option<(&'static str, &'static str)> {
        const TOO_FINE: &str = "Redis's clock counts whole microseconds";
        const TOO_LARGE: &str = "its arithmetic needs whole numbers beyond Lua's 53 bits";
        let is_whole = |time: Nanos| time.0.is_multiple_of(MICROSECOND);
        let period = self.rate.period();
        let (step, amount, reach) = match &self.parameters {
            LuaSettings::Bucket(bucket) if !is_whole(bucket.max_wait) => {
                return Some(("max_wait", TOO_FINE));
            }
            LuaSettings::Bucket(bucket) => {
                let Units { token, gain, step } = bucket.units(self.rate);
                let lent = gain.saturating_mul(u128::from(bucket.max_wait.0 / step.0) + 2);
                let amount =
                    token.saturating_mul(u128::from(bucket.burst) + 2).saturating_add(lent);
                (step, amount, (amount / gain).saturating_mul(step.0.into()))
            }
            LuaSettings::Window(_) => {
                let weight =
                    if self.function == Function::SlidingCounter { micros(period) } else { 1 };
                (period, u128::from(self.rate.floor()) * u128::from(weight), period.0.into())
            }
        };
        if !is_whole(step) {
            Some(("limit", TOO_FINE))
        } else {
            (amount > MAX_AMOUNT || reach > MAX_HORIZON.0.into()).then_some(("limit", TOO_LARGE))
        }
    }

    /// Whether the layer can delay a request.
    pub fn delays(&self) -> bool {
        matches!(&self.parameters, LuaSettings::Bucket(bucket) if bucket.max_wait > Nanos::ZERO)
    }

    /// The layer that simulates this script.
    pub fn spec(&self) -> Spec {
        let spec = Spec::new(self.function).with("limit", self.rate);
        match &self.parameters {
            LuaSettings::Window(options) => spec.with_all(options.clone()),
            LuaSettings::Bucket(BucketSettings { burst, max_wait, refill }) => (spec
                .with("burst", burst))
            .with_if(self.delays(), "max_wait", max_wait)
            .with_if(*refill != Refill::Continuous, "refill", refill),
        }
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
        match &self.parameters {
            LuaSettings::Window(options) => {
                fields.push(format!("limit = {}", self.rate.floor()));
                fields.push(format!("window = {}", micros(self.rate.period())));
                fields.extend(options.iter().map(|(key, value)| match value {
                    Scalar::Word(word) => format!("{key} = '{word}'"),
                    value => format!("{key} = {value}"),
                }));
            }
            LuaSettings::Bucket(bucket @ BucketSettings { burst, max_wait, refill }) => {
                let Units { token, gain, step } = bucket.units(self.rate);
                fields.push(format!("burst = {burst}, token = {token}, gain = {gain}"));
                if self.function == Function::TokenBucket {
                    fields.push(format!("step = {}", micros(step)));
                }
                fields.push(format!("max_wait = {}", micros(*max_wait)));
                if *refill != Refill::Continuous {
                    fields.push(format!("refill = '{refill}'"));
                }
            }
        }
        format!("{{ {} }}", fields.join(", "))
    }
}

impl BucketSettings {
    fn units(&self, rate: Rate) -> Units {
        let ticks = self.refill == Refill::Tick;
        let step = if ticks { rate.period() } else { Nanos(MICROSECOND) };
        // `gain / token` is the number of tokens that one step adds, in lowest terms.
        let (gain, token) = match ticks {
            true => Rate::nearest(rate.count(), Nanos(1)).lowest_terms(),
            false => {
                let (count, nanos) = rate.lowest_terms();
                let shared = (1..=1000).rev().find(|it| 1000 % it == 0 && nanos % it == 0);
                let shared = shared.unwrap_or(1);
                (count * (1000 / shared), nanos / shared)
            }
        };
        Units { token, gain, step }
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
