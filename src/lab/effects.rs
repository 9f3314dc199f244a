//! Which setups each varied key changes.

use std::collections::HashMap;

use itertools::Itertools;

use super::grid::Grid;
use rlsim_base::error::{Error, Result};

/// A digest of each setup's settings at each point of a grid.
#[derive(Debug, Default)]
pub struct KeyEffects {
    /// The setups' names, in the order first met.
    setups: Vec<String>,
    /// By point and position in `setups`.
    digests: HashMap<(usize, usize), u64>,
}

impl KeyEffects {
    pub fn add(&mut self, point: usize, setup: &str, digest: u64) {
        let position = self.setups.iter().position(|known| known == setup).unwrap_or_else(|| {
            self.setups.push(setup.to_owned());
            self.setups.len() - 1
        });
        self.digests.insert((point, position), digest);
    }

    /// Whether the setup at `setup` ever changes with the key at `key`, while the other keys are
    /// fixed.
    fn changes(&self, grid: &Grid, key: usize, setup: usize) -> bool {
        let digest = |point| self.digests.get(&(point, setup));
        let mut later = (0..grid.points()).filter(|&point| grid.index(point, key) > 0);
        later.any(|point| digest(point) != digest(point - grid.stride(key)))
    }

    /// Refuses a key that changes no setup, since its flat line would be a false result.
    pub fn check(&self, grid: &Grid) -> Result<()> {
        let is_idle = |&key: &usize| !(0..self.setups.len()).any(|it| self.changes(grid, key, it));
        let Some(key) = grid.varied().into_iter().find(is_idle).map(|at| &grid.keys[at]) else {
            return Ok(());
        };
        Err(Error::new(format!("{} `{}` changes no setup", key.flag, key.name)).help(
            "each setup sets that key itself, or does not use it; \
             the key of one setup is setup.NAME.KEY",
        ))
    }

    /// The setups that some varied key does not change. If no setup changes with every key, as when
    /// each key belongs to one setup, the result has only the setups that no key changes.
    pub fn unreached(&self, grid: &Grid) -> Vec<String> {
        let keys = grid.varied();
        let reaching = |setup| keys.iter().filter(|&&key| self.changes(grid, key, setup)).count();
        let counts = (0..self.setups.len()).map(reaching).collect_vec();
        let needed = if counts.contains(&keys.len()) { keys.len() } else { 1 };
        let unreached = self.setups.iter().zip(counts).filter(|&(_, count)| count < needed);
        unreached.map(|(setup, _)| setup.clone()).collect()
    }
}
