//! Recognises the maps that `rlsim export nginx` writes to normalize a path and to cut an address
//! to its prefix. These maps work on single bytes, which derived labels cannot do, so each is
//! replaced whole by the feature of a scenario that it was exported from.

use crate::export;
use crate::import::syntax::{Directive, parse_text};
use rlsim_base::error::Result;

/// The variable in which the exported maps leave the normalized path.
pub const PATH_VARIABLE: &str = "rl_path";

/// Whether `directives` hold all of the exported maps that normalize the path, word for word.
pub fn has_path_maps(directives: &[&Directive]) -> Result<bool> {
    let exported = parse_text("path.conf", export::NGINX_PATH_MAPS)?;
    Ok(exported.iter().all(|map| directives.iter().any(|it| is_same(it, map))))
}

fn is_same(a: &Directive, b: &Directive) -> bool {
    a.words().map(|word| &word.text).eq(b.words().map(|word| &word.text))
        && a.children().len() == b.children().len()
        && a.children().iter().zip(b.children()).all(|(a, b)| is_same(a, b))
}

/// The lengths of the IPv4 and IPv6 prefixes, if `map` is the one that cuts an address to them.
pub fn network_prefix(map: &Directive) -> Option<(u8, u8)> {
    let keys = map.children().iter().map(|entry| entry.name.text.as_str());
    let keys = Vec::from_iter(keys.filter(|&key| key != "default"));
    let prefixes = itertools::iproduct!((0..=32).step_by(8), (0..=128).step_by(8));
    let is_of_address = map.texts().first() == Some(&"$binary_remote_addr");
    (prefixes.take_while(|_| is_of_address))
        .find(|&prefix| keys == export::nginx_network_patterns(prefix))
}
