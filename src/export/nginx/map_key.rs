//! The filters of `match` and `except`, as a `map` or a `geo` takes them.

use std::net::Ipv4Addr;

use ipnet::{IpNet, Ipv4Net};

use rlsim_base::label::{Filter, FilterKind, escape};

/// nginx reads no word of 4,096 bytes.
const MAX_WORD: usize = 4000;
/// `geo` looks up any value that is not an address as 255.255.255.255. nginx refuses that address
/// as an entry, and this is the narrowest range around it that nginx accepts. No client is in it.
pub const NO_ADDRESS: IpNet = IpNet::V4(Ipv4Net::new_assert(Ipv4Addr::new(255, 255, 255, 254), 31));

/// The key of the `map` entry that tests a value as `filter` does, or the reason why nginx cannot
/// make that test. Even plain text needs an expression, since nginx compares strings in any letter
/// case. A range has no key, because it needs a `geo`. Nor has the empty filter, because a `map`
/// tries no expression on the empty value.
pub fn map_key(filter: &Filter) -> Result<Option<String>, String> {
    let key = match filter.kind() {
        FilterKind::Range(range) if NO_ADDRESS.contains(range) => {
            return Err(format!("nginx cannot tell `{range}` from a value that is no address"));
        }
        FilterKind::Range(_) => return Ok(None),
        FilterKind::Glob(_) if filter.text().is_empty() => return Ok(None),
        FilterKind::Glob(_) => format!("~{}", glob(filter.text())),
        FilterKind::Regex(regex) => {
            // In a `map`, a capturing group would overwrite the site's own `$1`.
            let pcre = (regex.without_groups())
                .map_err(|part| format!("`{regex}` has {part}, which is not exported"))?;
            format!("~{}{pcre}", if regex.ignores_case() { "*" } else { "" })
        }
    };
    match key.len() {
        ..=MAX_WORD => Ok(Some(key)),
        _ => Err("a pattern is longer than nginx can read".to_owned()),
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
