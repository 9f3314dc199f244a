//! How the clients of a class handle a request: its timeout, retries, captchas and bans.

use crate::label::used::UsedLabels;
use crate::traffic::service_time::{ServiceKeys, ServiceTime};
use rlsim_base::error::Result;
use rlsim_base::random::RandomDuration;
use rlsim_base::settings::{ConfigTable, Positive, Settings, Share};
use rlsim_base::units::Nanos;
use rlsim_model::control::retry::RetryPolicy;

settings! {
    /// How a client deals with a captcha.
    pub struct Captcha {
        /// The share of captchas that the client solves. Default: 1, or 0 for a bot.
        pub solves: Option<Share>,
        /// How long solving a captcha takes. Default: 10s.
        pub time: RandomDuration = RandomDuration::Fixed(Nanos::seconds(10)),
    }
}

settings! {
    pub(crate) struct BehaviourKeys {
        /// How long a client waits for an answer before it gives the attempt up. Default: no
        /// timeout.
        timeout: Option<Positive<Nanos>>,
        /// How a client retries after an attempt was rejected, failed or timed out. Default: no
        /// retries.
        retry: Option<RetryPolicy>,
        /// A backend with order = "priority" serves higher numbers first. Default: 0.
        priority: i64 = 0,
        /// How long the backend works on a request of this class: a random duration, or a time that
        /// grows with amounts, such as { base = "200ms", per.output = "20ms" }.
        service: Option<ServiceKeys>,
        /// How a client deals with a captcha.
        captcha: Option<Captcha>,
        /// A ban is lifted this long after a client of this class first runs into it.
        appeal: Option<Nanos>,
        /// How old each client's account is at the start of the run, for the signal `younger`.
        /// Default: very old.
        age: RandomDuration = RandomDuration::Fixed(Nanos::NEVER),
    }
}

/// The behaviour of one class's clients. The fields are those of `BehaviourKeys`, with defaults
/// filled in.
#[derive(Clone, Debug)]
pub struct ClientBehaviour {
    pub timeout: Option<Nanos>,
    pub retry: RetryPolicy,
    pub priority: i64,
    pub service: ServiceTime,
    pub captcha: Captcha,
    pub appeal: Option<Nanos>,
    pub age: RandomDuration,
}

impl ClientBehaviour {
    /// Whether a client would obey Retry-After if its attempt `number` were rejected.
    #[inline]
    pub fn heeds_retry_after(&self, number: u16) -> bool {
        self.retry.respect_retry_after && u64::from(number) < self.retry.attempts.0
    }

    pub(crate) fn read(
        table: &ConfigTable,
        default_service: RandomDuration,
        labels: &mut UsedLabels,
    ) -> Result<Self> {
        let BehaviourKeys { timeout, retry, priority, service, captcha, appeal, age } =
            BehaviourKeys::pick(table)?;
        Ok(Self {
            timeout: timeout.map(|Positive(timeout)| timeout),
            retry: RetryPolicy::or_defaults(retry)?,
            priority,
            service: ServiceTime::new(service.unwrap_or(default_service.into()), labels),
            captcha: Captcha::or_defaults(captcha)?,
            appeal,
            age,
        })
    }
}
