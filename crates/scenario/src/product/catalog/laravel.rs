//! Laravel's `ThrottleRequests` middleware.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("by", "name the label that it is given in `key`"),
        ("after", "use a `fixed-window` layer with `charge`"),
    ],
    defaults: Defaults { key: "user|ip", ..Defaults::MIDDLEWARE },
    rule: "A key's first request opens a window, in which `maxAttempts` requests pass. The window \
        ends when its entry in the cache expires.",
    surprises: &[
        "The database and file stores keep whole seconds, so a window is up to a second short.",
        "With Redis, Retry-After can be 0 while requests are still rejected.",
    ],
    evidence: Evidence::recorded(
        "Laravel 12.67.0 (database and Redis) and 8.83.26 (file)",
        "the defaults and the key",
    ),
    examples: &[("", "maxAttempts={count} decaySeconds={seconds}")],
};

choice! {
    enum Cache {
        Database = "database",
        File = "file",
        Redis = "redis",
    }
}

settings! {
    pub struct Parameters {
        /// The requests that a key may make in a window. Default: 60.
        limit as "maxAttempts": Count<1> = Count(60),
        /// The length of a window, in minutes. Default: 1.
        minutes as "decayMinutes": Positive<Minutes> = Positive(DurationIn(Nanos::MINUTE)),
        /// The length of a window, in seconds.
        seconds as "decaySeconds": Option<Positive<Seconds>>,
        /// The cache store: `database` (the default), `file` or `redis`.
        cache: Cache = Cache::Database,
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let window = match params.seconds {
        Some(Positive(seconds)) => {
            refuse_unused(written, &["decayMinutes"], "a limit with `decaySeconds`")?;
            whole_seconds(seconds.0, "decaySeconds")?
        }
        None => whole_seconds(params.minutes.0.0, "decayMinutes")?,
    };
    let part = Part::new("fixed-window", Rate::new(params.limit.0, window)).with("anchor", "first");
    let part = match params.cache {
        Cache::Redis => part.with("edge", "closed"),
        Cache::Database | Cache::File => part.with("resolution", Nanos::SECOND),
    };
    Ok(vec![part.shared_if(params.cache != Cache::File)])
}
