//! Seeded randomness, and the settings that are drawn at random.
//!
//! Each purpose derives its own [`Seed`] by name, so that adding one changes no other draw.
//! Results take `exp`, `log` and `pow` from `libm`, so a seed gives the same bytes on any platform.

use std::convert::Infallible;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{Rng, RngExt, SeedableRng, TryRng};
use rand_distr::{Distribution, Exp1, StandardNormal};
use serde_json::{Value as Json, json};

use crate::error::Result;
use crate::settings::{Count, Node, Positive, Setting, Settings, Value};
use crate::units::Nanos;

/// The 99th percentile of the standard normal distribution.
const Z99: f64 = 2.326_347_874_040_841;

/// A generator for a long sequence of draws.
pub type Stream = Xoshiro256PlusPlus;

/// The root of a set of random draws, from which further seeds are derived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// The seed of the purpose called `name`.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self.nth(name.len() as u64), |seed, byte| seed.nth(byte.into()))
    }

    /// The seed of item `index`, such as a client or a request.
    #[inline]
    pub fn nth(self, index: u64) -> Self {
        Self(self.rng(index).next_u64())
    }

    /// A generator for many draws.
    pub fn stream(self) -> Stream {
        Stream::seed_from_u64(self.0)
    }

    /// A generator for the few draws of item `index`, which follow from the seed and the index
    /// alone. A request thus gets the same draws in every setup, whatever else happens there.
    #[inline]
    pub fn rng(self, index: u64) -> KeyedRng {
        KeyedRng(self.0 ^ index.wrapping_mul(0xD6E8_FEB8_6659_FD93))
    }
}

/// Fills `gaps` with the gaps of a Poisson process of rate 1. It is not inlined, so that the
/// generator stays in registers.
#[inline(never)]
pub fn draw_gaps(rng: &mut Stream, gaps: &mut [f64]) {
    let mut local = rng.clone();
    gaps.fill_with(|| Exp1.sample(&mut local));
    *rng = local;
}

/// SplitMix64, which needs no initialisation.
#[derive(Clone, Debug)]
pub struct KeyedRng(u64);

impl TryRng for KeyedRng {
    type Error = Infallible;

    #[inline]
    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.next_u64() >> 32) as u32)
    }

    #[inline]
    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        self.0 = self.0.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        Ok(mixed ^ mixed >> 31)
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill_with(|| self.next_u64() as u8);
        Ok(())
    }
}

/// A duration that may be drawn anew each time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RandomDuration {
    /// Always the same.
    Fixed(Nanos),
    /// Exponential with this mean.
    Exponential(Nanos),
    /// Uniform between these, both included.
    Uniform(Nanos, Nanos),
    /// Log-normal with this median and this deviation of the logarithm.
    LogNormal(Nanos, f64),
}

settings! {
    struct DistributionKeys {
        /// The mean of an exponential distribution.
        exponential: Option<Nanos>,
        /// The least and the greatest duration.
        uniform: Option<(Nanos, Nanos)>,
        /// The median of a log-normal distribution.
        median: Option<Positive<Nanos>>,
        /// The 99th percentile of a log-normal distribution.
        p99: Option<Nanos>,
    }
}

impl RandomDuration {
    /// No time at all.
    pub const ZERO: Self = Self::Fixed(Nanos::ZERO);

    /// Whether `key` belongs to the table of a random duration or amount.
    pub fn is_key(key: &str) -> bool {
        DistributionKeys::KEYS.iter().any(|known| known.name() == key)
    }

    /// One draw.
    #[inline(always)]
    pub fn draw(&self, rng: &mut impl Rng) -> Nanos {
        match *self {
            Self::Fixed(duration) => duration,
            Self::Exponential(mean) => mean.scaled(Exp1.sample(rng)),
            Self::Uniform(min, max) => Nanos(rng.random_range(min.0..=max.0)),
            Self::LogNormal(median, sigma) => {
                median.scaled(libm::exp(sigma * rng.sample::<f64, _>(StandardNormal)))
            }
        }
    }

    /// The mean of many draws.
    pub fn mean(&self) -> Nanos {
        match *self {
            Self::Fixed(mean) | Self::Exponential(mean) => mean,
            Self::Uniform(min, max) => Nanos(min.0.midpoint(max.0)),
            Self::LogNormal(median, sigma) => median.scaled(libm::exp(sigma * sigma / 2.0)),
        }
    }
}

impl Setting for RandomDuration {
    fn read(node: &Node) -> Result<Self> {
        if !matches!(node.value, Value::Table(_)) {
            return Nanos::read(node).map(Self::Fixed);
        }
        let DistributionKeys { exponential, uniform, median, p99 } = DistributionKeys::read(node)?;
        match (exponential, uniform, median, p99) {
            (Some(mean), None, None, None) => Ok(Self::Exponential(mean)),
            (None, Some((min, max)), None, None) if min <= max => Ok(Self::Uniform(min, max)),
            (None, None, Some(Positive(median)), Some(p99)) if median <= p99 => {
                Ok(Self::LogNormal(median, libm::log(p99.0 as f64 / median.0 as f64) / Z99))
            }
            _ => Err(node.span.error("this is not a random duration").help(
                "give `exponential`, or `uniform` with the least first, or `median` and a `p99` \
                 that is no less",
            )),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [Nanos::schema(), DistributionKeys::schema()] })
    }
}

/// A whole number, at least `MIN`, that may be drawn anew each time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RandomCount<const MIN: u64> {
    /// Uniform between these, both included.
    Uniform(u32, u32),
    /// Log-normal with this median and this deviation of the logarithm, and then rounded.
    LogNormal(u32, f64),
}

type CountBound<const MIN: u64> = Count<MIN, { u32::MAX as u64 }>;

settings! {
    struct CountKeys {
        /// The least and the greatest number.
        uniform: Option<(CountBound<0>, CountBound<0>)>,
        /// The median of a log-normal distribution.
        median: Option<CountBound<1>>,
        /// The 99th percentile of a log-normal distribution.
        p99: Option<CountBound<1>>,
    }
}

impl<const MIN: u64> RandomCount<MIN> {
    /// Always `count`.
    pub const fn fixed(count: u32) -> Self {
        Self::Uniform(count, count)
    }

    /// The count, if it is always the same.
    #[inline]
    pub fn constant(self) -> Option<u32> {
        match self {
            Self::Uniform(min, max) if min == max => Some(min),
            _ => None,
        }
    }

    /// One draw.
    #[inline]
    pub fn draw(self, rng: &mut impl Rng) -> u32 {
        match self {
            Self::Uniform(min, max) if min == max => min,
            Self::Uniform(min, max) => rng.random_range(min..=max),
            Self::LogNormal(median, sigma) => {
                let factor = libm::exp(sigma * rng.sample::<f64, _>(StandardNormal));
                ((f64::from(median) * factor).round() as u32).max(MIN as u32)
            }
        }
    }

    /// The mean of many draws.
    pub fn mean(self) -> f64 {
        match self {
            Self::Uniform(min, max) => f64::from(min).midpoint(max.into()),
            Self::LogNormal(median, sigma) => f64::from(median) * libm::exp(sigma * sigma / 2.0),
        }
    }
}

impl<const MIN: u64> Setting for RandomCount<MIN> {
    fn read(node: &Node) -> Result<Self> {
        let Value::Table(table) = &node.value else {
            return Ok(Self::fixed(CountBound::<MIN>::read(node)?.0 as u32));
        };
        match CountKeys::read(node)? {
            CountKeys { uniform: Some(_), median: None, p99: None } => {
                let (Count(min), Count(max)) =
                    table.read::<(CountBound<MIN>, CountBound<MIN>)>("uniform")?;
                if min > max {
                    return Err(table.error_at("uniform", "the least number must come first"));
                }
                Ok(Self::Uniform(min as u32, max as u32))
            }
            CountKeys { uniform: None, median: Some(Count(median)), p99: Some(Count(p99)) }
                if median <= p99 =>
            {
                Ok(Self::LogNormal(median as u32, libm::log(p99 as f64 / median as f64) / Z99))
            }
            _ => Err((node.span.error("this is not a random count"))
                .help("give `uniform`, or `median` and a `p99` that is no less")),
        }
    }

    fn schema() -> Json {
        json!({ "anyOf": [CountBound::<MIN>::schema(), CountKeys::schema()] })
    }
}
