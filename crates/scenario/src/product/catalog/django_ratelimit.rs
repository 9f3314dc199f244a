//! django-ratelimit.

use itertools::Itertools;

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[("group", "write one layer for the group, with all its views in `match`")],
    defaults: Defaults {
        key_words: &[("user_or_ip", "user|ip")],
        key_fallback: Some("global"),
        status: 403,
        tells_retry: false,
        ..Defaults::MIDDLEWARE
    },
    rule: "It counts every request in fixed windows. Each key's windows are shifted by a whole \
        number of seconds, which follows from the CRC-32 of its value.",
    surprises: &[
        "All requests that lack the key share one count. With `key = \"user\"`, those are all guests.",
    ],
    evidence: Evidence::recorded("django-ratelimit 4.1.0", "the defaults, `method` and the keys"),
    examples: &[("", "rate={count}/{seconds}s")],
};

settings! {
    pub struct Parameters {
        /// A count per period, such as "100/5m".
        rate: Positive<Rate>,
        /// The methods that are limited: a list, `UNSAFE` or `ALL` (the default).
        method: OneOrMany<Method>,
        /// If false, requests over the limit are only marked. Default: true.
        block: bool = true,
    }
}

choice! {
    enum Method {
        All = "ALL",
        Unsafe = "UNSAFE",
        Get = "GET",
        Head = "HEAD",
        Options = "OPTIONS",
        Post = "POST",
        Put = "PUT",
        Patch = "PATCH",
        Delete = "DELETE",
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    let (Positive(rate), OneOrMany(methods)) = (params.rate, params.method);
    demand(rate.is_whole(), "rate", "a whole count")?;
    refuse_unused(written, &["sync"], "django-ratelimit")?;
    whole_seconds(rate.period(), "rate")?;
    let name = |it: &Method| {
        if *it == Method::Unsafe { "DELETE,PATCH,POST,PUT".to_owned() } else { it.to_string() }
    };
    let is_filtered = !methods.is_empty() && !methods.contains(&Method::All);
    let is_by_address = matches!(written_key(written), Some("ip" | "user_or_ip" | "user|ip"));
    let part = Part::new("django-window", rate)
        .with_if(is_by_address, "ip_prefix", "32,64")
        .with_if(is_filtered, "match.method", methods.iter().map(name).join(","))
        .with_if(!params.block, "shadow", true);
    Ok(vec![part])
}
