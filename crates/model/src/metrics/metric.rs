//! Every figure that an output table can hold, declared once.

use std::fmt;

use super::PeakSpan;
use rlsim_base::table::{Column, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MetricSubject {
    /// Requests and their outcomes. In the table of layers, these count attempts.
    Requests,
    /// Attempts, of which a request that is retried has several.
    Attempts,
    Latency,
    Clients,
    /// The clients that are not bots, or their attempts.
    People,
    Bots,
    /// The highest total cost that one key was allowed in a window of a given length.
    Peak,
    /// The memory that limiters hold. A large run measures it only on request.
    State,
    Layer,
    Backend,
    Store,
    Alerts,
    /// The instant that a row is about.
    Time,
}

macro_rules! metrics {
    ($($subject:ident { $($variant:ident: $name:literal, $unit:ident;)+ })+) => {
        /// A numeric column of the output tables. The manual defines each under its column's name.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Metric {
            $($(#[doc = concat!("The column `", $name, "`.")] $variant,)+)+
            /// The peak in a span other than the limit's period, such as `peak_2s`.
            PeakOver(PeakSpan),
        }

        impl Metric {
            fn declaration(&self) -> (&str, Unit, MetricSubject) {
                use MetricSubject as Subject;
                match self {
                    $($(Self::$variant => ($name, Unit::$unit, Subject::$subject),)+)+
                    Self::PeakOver(span) => (&span.column, Unit::Count, Subject::Peak),
                }
            }
        }
    };
}

metrics! {
    Requests {
        Requests: "requests", Count;
        Succeeded: "succeeded", Count;
        Degraded: "degraded", Count;
        Rejected: "rejected", Count;
        RejectedBunched: "rejected_bunched", Count;
        RejectedBefore: "rejected_before", Count;
        LoggedRejected: "logged_rejected", Count;
        Agreement: "agreement", Share;
        Failed: "failed", Count;
        TimedOut: "timed_out", Count;
        SuccessRate: "success_rate", Share;
        AnsweredRate: "answered_rate", Share;
        SucceededPerSecond: "succeeded_per_s", Number;
    }
    Attempts {
        Attempts: "attempts", Count;
        Sent: "sent", Count;
        Admitted: "admitted", Count;
        Delayed: "delayed", Count;
        StoppedAtClient: "stopped_at_client", Count;
        StoppedAtGateway: "stopped_at_gateway", Count;
        StoppedAtServer: "stopped_at_server", Count;
        StoppedAtBackend: "stopped_at_backend", Count;
        Status429: "status_429", Count;
        AdmittedShare: "admitted_share", Share;
        RejectedShare: "rejected_share", Share;
        Status429Share: "status_429_share", Share;
        Amplification: "amplification", Ratio;
        Seen: "seen", Count;
        Skipped: "skipped", Count;
        Allowed: "allowed", Count;
        TooLarge: "too_large", Count;
    }
    Latency {
        MeanLatency: "mean_ms", Millis;
        P50: "p50_ms", Millis;
        P90: "p90_ms", Millis;
        P99: "p99_ms", Millis;
        MaxLatency: "max_ms", Millis;
    }
    Clients {
        Clients: "clients", Count;
        ClientsLimited: "clients_limited", Count;
        ClientsLimitedBunched: "clients_limited_bunched", Count;
        ClientsLimitedShare: "clients_limited_share", Share;
        NewlyLimited: "newly_limited", Count;
        NoLongerLimited: "no_longer_limited", Count;
        Fairness: "fairness", Number;
        FairnessOfSuccessRate: "fairness_of_success_rate", Number;
    }
    People {
        People: "people", Count;
        PeopleLimited: "people_limited", Count;
        PeopleLimitedBunched: "people_limited_bunched", Count;
        PeopleLimitedShare: "people_limited_share", Share;
        PeopleNewlyLimited: "people_newly_limited", Count;
        PeopleNewlyLimitedShare: "people_newly_limited_share", Share;
        PeopleChallenged: "people_challenged", Count;
        PeopleChallengedShare: "people_challenged_share", Share;
        PeopleRejected: "people_rejected", Count;
        PeopleRejectedShare: "people_rejected_share", Share;
    }
    Bots {
        Bots: "bots", Count;
        BotsRejected: "bots_rejected", Count;
        BotAdmittedShare: "bot_admitted_share", Share;
        BotShare: "bot_share", Share;
    }
    Peak {
        Peak: "peak", Count;
        PeakRatio: "peak_ratio", Ratio;
        Overshoot: "overshoot", Share;
    }
    State {
        KeysAlive: "keys_alive", Count;
        StateBytes: "state_bytes", Bytes;
    }
    Layer {
        Keys: "keys", Count;
        Bans: "bans", Count;
        Limit: "limit", Number;
        HighestLimit: "highest_limit", Number;
        Trailing: "trailing", Count;
        PeakDemand: "peak_demand", Count;
        MeanDelay: "mean_delay_ms", Millis;
        MaxDelay: "max_delay_ms", Millis;
    }
    Backend {
        Wasted: "wasted", Count;
        WastedShare: "wasted_share", Share;
        Queue: "queue", Count;
        MaxQueue: "max_queue", Count;
        Waiting: "waiting", Count;
        Replicas: "replicas", Count;
        MaxReplicas: "max_replicas", Count;
        Load: "load", Share;
        Drain: "drain", Seconds;
        Recovered: "recovered", Count;
        TimeToRecover: "time_to_recover", Seconds;
    }
    Store {
        StoreCalls: "store_calls", Count;
        StoreTimeouts: "store_timeouts", Count;
        StoreWait: "store_wait_ms", Millis;
        Calls: "calls", Count;
        Timeouts: "timeouts", Count;
        MeanWait: "mean_wait_ms", Millis;
        MaxWait: "max_wait_ms", Millis;
    }
    Alerts {
        Alerts: "alerts", Count;
        FalseAlerts: "false_alerts", Count;
        TimeToAlert: "time_to_alert", Seconds;
    }
    Time {
        Time: "time", Seconds;
        Start: "start", Seconds;
        Fired: "fired", Seconds;
        Cleared: "cleared", Seconds;
    }
}

impl Metric {
    /// The name of its column, which is also how users type it.
    pub fn name(&self) -> &str {
        self.declaration().0
    }

    pub fn unit(&self) -> Unit {
        self.declaration().1
    }

    pub fn subject(&self) -> MetricSubject {
        self.declaration().2
    }

    pub fn column(&self) -> Column {
        Column::new(self.name(), self.unit())
    }

    /// Whether a large run has a value for it only if limiter state is measured.
    pub fn needs_state(&self) -> bool {
        self.subject() == MetricSubject::State
    }

    /// Whether it has a value only in a scenario with a baseline.
    pub fn needs_baseline(&self) -> bool {
        use Metric::*;
        matches!(
            self,
            NewlyLimited | NoLongerLimited | PeopleNewlyLimited | PeopleNewlyLimitedShare
        )
    }

    /// The percentile of latency that it is, from 0 to 100.
    pub fn percentile(&self) -> Option<f64> {
        match self {
            Self::P50 => Some(50.0),
            Self::P90 => Some(90.0),
            Self::P99 => Some(99.0),
            Self::MaxLatency => Some(100.0),
            _ => None,
        }
    }

    /// For a `_bunched` column, the metric that it measures in the run with requests bunched.
    pub fn bunched_of(&self) -> Option<Self> {
        match self {
            Self::RejectedBunched => Some(Self::Rejected),
            Self::ClientsLimitedBunched => Some(Self::ClientsLimited),
            Self::PeopleLimitedBunched => Some(Self::PeopleLimited),
            _ => None,
        }
    }
}

/// Lets a metric select its column in a [`Table`](rlsim_base::table::Table).
impl AsRef<str> for Metric {
    fn as_ref(&self) -> &str {
        self.name()
    }
}

impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
