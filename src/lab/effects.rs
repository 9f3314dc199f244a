//! Which setups each varied key changes.

use std::collections::HashMap;

use itertools::Itertools;

use super::grid::Grid;
use super::presentation::grouped;
use rlsim_base::error::{Error, Result};

/// The setups that some varied key does not change. If no setup changes with every key, as when
/// each key belongs to one setup, the result has only the setups that no key changes. A key that
/// changes no setup is an error, since its flat line would be a false result.
///
/// Each of `digests` has a setup's name, a point of `grid`, and a hash of the settings there.
pub fn unreached_setups(grid: &Grid, digests: Vec<(String, (usize, u64))>) -> Result<Vec<String>> {
    let keys = grid.varied();
    let keys_that_change = |(setup, digests): (String, Vec<_>)| {
        let digests = HashMap::<usize, u64>::from_iter(digests);
        let changes = |&key: &usize| {
            let mut later = (0..grid.points()).filter(|&point| grid.index(point, key) > 0);
            later.any(|point| digests.get(&point) != digests.get(&(point - grid.stride(key))))
        };
        (setup, keys.iter().copied().filter(changes).collect_vec())
    };
    let setups = grouped(digests.into_iter()).into_iter().map(keys_that_change).collect_vec();
    let is_idle = |key: &&usize| !setups.iter().any(|(_, changing)| changing.contains(key));
    if let Some(key) = keys.iter().find(is_idle).map(|&at| &grid.keys[at]) {
        return Err(Error::new(format!("{} `{}` changes no setup", key.flag, key.name)).help(
            "each setup sets that key itself, or does not use it; \
             the key of one setup is setup.NAME.KEY",
        ));
    }
    let needed = if setups.iter().any(|(_, changing)| *changing == keys) { keys.len() } else { 1 };
    let unreached = setups.into_iter().filter(|(_, changing)| changing.len() < needed);
    Ok(unreached.map(|(setup, _)| setup).collect())
}
