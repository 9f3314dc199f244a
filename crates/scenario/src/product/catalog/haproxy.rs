//! HAProxy's stick tables, with `track-sc0` before a `deny` on `sc_http_req_rate(0)`.

use crate::product::prelude::*;

pub const PROFILE: Profile = Profile {
    unmodelled: &[
        ("size", "leave it out if the table has room for all keys"),
        ("len", "derive the shortened key as a label"),
        ("conn_rate", "only `http_req_rate` is simulated"),
        ("conn_cur", "use a `concurrency` layer"),
        ("http_err_rate", "use a `sliding-counter` layer with `charge`"),
        ("tarpit", "only `deny` is simulated"),
    ],
    defaults: Defaults {
        key_words: &[("src", "ip")],
        status: 403,
        tells_retry: false,
        has_status_parameter: true,
        ..Defaults::MIDDLEWARE
    },
    rule: "`track-sc0` counts the request, and a `deny` after it compares the key's rate. That rate \
        is the count of the current period plus the share of the previous one that still overlaps. \
        Periods run from the key's first request.",
    surprises: &[
        "Rejected requests are counted, so a client that stays above the limit gets nothing through.",
        "`ge 100` passes 99 requests.",
        "An `expire` below two periods forgets counts early.",
    ],
    evidence: Evidence::recorded(
        "HAProxy 2.6.12, on a real clock",
        "that later versions count the same way",
    ),
    examples: &[("", "http_req_rate={period} gt={count}")],
};

settings! {
    pub struct Parameters {
        /// The period of the stored `http_req_rate`; a number means milliseconds.
        period as "http_req_rate": Positive<Millis>,
        /// A request is denied if the rate is greater than this.
        gt: Option<Count<1>>,
        /// In place of `gt`: a request is denied if the rate is at least this.
        ge: Option<Count<2>>,
        /// How long the table keeps a key that sends nothing. Default: forever.
        expire: Option<Positive<Millis>>,
        /// The status of a rejection. Default: 403.
        deny_status: Status = Count(403),
    }
}

pub fn expand(params: Parameters, written: &ConfigTable) -> Result<Vec<Part>> {
    if params.gt.is_some() {
        refuse_unused(written, &["ge"], "a rule with `gt`")?;
    }
    let count = required(params.gt.map(|it| it.0).or(params.ge.map(|it| it.0 - 1)), "gt")?;
    let period = params.period.0.0;
    // After two idle periods a key starts from zero anyway.
    let expire = params.expire.map(|it| it.0.0).filter(|&expire| expire < period * 2);
    let part = Part::new("sliding-counter", Rate::new(count, period))
        .with("anchor", "first")
        .with("count_rejected", true)
        .with_some("expire", expire)
        .with("status", params.deny_status.0);
    Ok(vec![part])
}
