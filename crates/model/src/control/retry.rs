//! How long a client waits before it tries again.

use rand::Rng;
use rand::distr::uniform::{UniformInt, UniformSampler};

use rlsim_base::settings::{Count, Positive};
use rlsim_base::units::Nanos;

choice! {
    /// How a wait is drawn, where v is the backoff for that retry.
    pub enum Jitter {
        /// Exactly v.
        None = "none",
        /// Uniform from 0 to v.
        Full = "full",
        /// Uniform from v/2 to v.
        Equal = "equal",
        /// Uniform from the first backoff to three times the last wait, up to the cap.
        Decorrelated = "decorrelated",
    }
}

settings! {
    /// A client's allowance of retries.
    pub struct RetryBudget {
        /// The retries that a client starts with and can save up.
        pub tokens: Positive<f64>,
        /// The retries that each success earns. Default: 0.1.
        pub ratio: f64 = 0.1,
        /// Whether a retry that succeeds gets its token back, as in the AWS SDKs. Default: false.
        pub refund: bool = false,
    }
}

settings! {
    /// What a client does after an attempt that was rejected, failed or timed out.
    pub struct RetryPolicy {
        /// The most attempts for one request, the first included. Default: 1.
        pub attempts: Count<1, 10_000> = Count(1),
        /// No retry starts later than this after the first attempt.
        pub deadline: Option<Nanos>,
        /// The wait before the first retry. Default: 100ms.
        pub backoff: Nanos = Nanos::millis(100),
        /// What each further retry multiplies the wait by. Default: 2.
        pub multiplier: Positive<f64> = Positive(2.0),
        /// The longest backoff. Default: 30s.
        pub cap: Nanos = Nanos::seconds(30),
        /// How the wait is drawn. Default: full.
        pub jitter: Jitter = Jitter::Full,
        /// Whether a rejection's Retry-After is added to the wait. Default: true.
        pub respect_retry_after: bool = true,
        /// A retry budget for each client.
        pub budget: Option<RetryBudget>,
    }
}

impl RetryPolicy {
    /// The backoff before each retry, without its jitter.
    pub fn backoffs(&self) -> impl Iterator<Item = Nanos> {
        let factors = std::iter::successors(Some(1.0), |factor| Some(factor * self.multiplier.0));
        let each = factors.map(|factor| self.backoff.scaled(factor).min(self.cap));
        each.take(self.attempts.0 as usize - 1)
    }

    /// Draws the wait for a backoff of `full`. `last` is the previous wait.
    #[inline(always)]
    pub fn jittered(&self, full: Nanos, last: Nanos, rng: &mut impl Rng) -> Nanos {
        let (min, max) = match self.jitter {
            Jitter::None => return full,
            Jitter::Full => (Nanos::ZERO, full),
            Jitter::Equal => (Nanos(full.0 / 2), full),
            Jitter::Decorrelated => (self.backoff, last.max(self.backoff) * 3),
        };
        let drawn = UniformInt::<u64>::sample_single_inclusive(min.0, max.0, rng);
        Nanos(drawn.expect("the range is not empty")).min(self.cap)
    }
}

/// What a client has spent of its [`RetryBudget`], in millionths of a retry, so that ten
/// successes at a ratio of 0.1 earn exactly one.
#[derive(Clone, Copy, Debug, Default)]
pub struct BudgetState(u64);

impl BudgetState {
    fn millionths(retries: f64) -> u64 {
        (retries * 1e6).round() as u64
    }

    /// Takes one retry from the budget, if it has one.
    pub fn try_spend(&mut self, budget: &RetryBudget) -> bool {
        let after = self.0 + Self::millionths(1.0);
        let affordable = after <= Self::millionths(budget.tokens.0);
        self.0 = if affordable { after } else { self.0 };
        affordable
    }

    /// Credits a success, which may be that of a retry.
    pub fn earn(&mut self, budget: &RetryBudget, is_retry: bool) {
        let refund = f64::from(budget.refund && is_retry);
        self.0 = self.0.saturating_sub(Self::millionths(budget.ratio + refund));
    }
}
