//! The number of seeds that a scenario is run on, and the seeds themselves.

use std::str::FromStr;

use rlsim_base::random::Seed;
use rlsim_base::units::thousands;

/// How many seeds a scenario is run on: from 1 to [`Repeat::MAX`]. It parses as a flag's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Repeat(u32);

impl Repeat {
    pub const ONCE: Self = Self(1);
    pub const MAX: u32 = 10_000;

    /// The share of all the work that one seed takes.
    pub fn share(self) -> f64 {
        1.0 / f64::from(self.0)
    }

    pub fn count(self) -> u32 {
        self.0
    }
}

impl FromStr for Repeat {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let count = text.parse().ok().filter(|count| (1..=Self::MAX).contains(count));
        let most = thousands(Self::MAX.into());
        count.map(Self).ok_or_else(|| format!("expected a number of seeds from 1 to {most}"))
    }
}

/// The seed of repeat number `index`. Number 0 is `first` itself. The others are hashed, so
/// that repeats from seed 1 and from seed 2 share no run, and are short enough to give to `--seed`.
pub fn seed(first: u64, index: u32) -> u64 {
    if index == 0 { first } else { Seed(first).named("repeat").nth(index.into()).0 >> 16 }
}
