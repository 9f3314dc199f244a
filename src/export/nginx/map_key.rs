//! The filters of `match` and `except`, as a `map` or a `geo` takes them.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};

use rlsim_base::label::{Filter, FilterKind, escape};

/// nginx reads no word of 4,096 bytes.
const MAX_WORD: usize = 4000;
/// `geo` looks up any value that is not an address as 255.255.255.255. nginx refuses that address
/// as an entry, and this is the narrowest range around it that nginx accepts. No client is in it.
pub const NO_ADDRESS: IpNet = IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(255, 255, 255, 254), 31));

/// The entry that makes nginx test a value as a filter does.
#[derive(Debug)]
pub enum MapKey {
    /// The empty value, on which a `map` tries no expression.
    Absent,
    /// An entry of a `map` that never backtracks far. Even plain text needs an expression, since
    /// nginx compares strings in any letter case.
    Glob(String),
    /// An entry of a `map` on which PCRE may give up.
    Regex(String),
    /// An entry of a `geo`.
    Range(IpNet),
}

impl MapKey {
    /// The pattern for `filter`, or the reason why there is none.
    pub fn of(filter: &Filter) -> Result<Self, String> {
        let entry = |text: String| match text.len() {
            ..=MAX_WORD => Ok(text),
            _ => Err("a pattern is longer than nginx can read".to_owned()),
        };
        match filter.kind() {
            FilterKind::Glob(_) if filter.text().is_empty() => Ok(Self::Absent),
            FilterKind::Glob(_) => entry(format!("~{}", glob(filter.text()))).map(Self::Glob),
            FilterKind::Range(range) if NO_ADDRESS.contains(range) => {
                Err(format!("nginx cannot tell `{range}` from a value that is no address"))
            }
            FilterKind::Range(range) => Ok(Self::Range(*range)),
            FilterKind::Regex(regex) => {
                // In a `map`, a capturing group would overwrite the site's own `$1`.
                let pcre = (regex.without_groups())
                    .map_err(|part| format!("`{regex}` has {part}, which is not exported"))?;
                entry(format!("~{}{pcre}", if regex.ignores_case() { "*" } else { "" }))
                    .map(Self::Regex)
            }
        }
    }
}

/// The regular expression that is equivalent to the glob `text`.
fn glob(text: &str) -> String {
    let parts: Vec<_> = text.split('*').map(escape).collect();
    let [first, middle @ .., last] = &parts[..] else { return format!(r"^{}\z", parts[0]) };
    // Each middle part takes the first place that fits and keeps it, so that nothing backtracks.
    let middle = middle.iter().filter(|part| !part.is_empty());
    let mut rest: String = middle.map(|part| format!("(?>.*?{part})")).collect();
    if !last.is_empty() {
        rest += &format!(r".*{last}\z");
    }
    let flags = if rest.is_empty() { "" } else { "(?s)" };
    format!("{flags}^{first}{rest}")
}
