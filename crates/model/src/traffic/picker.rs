//! Which client makes the next request.

use std::hint::select_unpredictable;

use rand::{Rng, RngExt};
use rand_distr::Zipf;

use rlsim_base::random::Stream;

/// Chooses among a class's clients, which are numbered from zero.
#[derive(Debug)]
pub struct Picker {
    clients: u32,
    rule: PickRule,
    rng: Stream,
}

#[derive(Debug)]
enum PickRule {
    InTurn {
        next: u32,
    },
    Uniform,
    /// Zipf, from a table.
    Alias(Vec<AliasColumn>),
    /// Zipf, for more clients than a table is worth.
    Zipf(Zipf<f64>),
}

/// A column of Vose's alias method. Both halves share a cache line and one draw picks between
/// them without a branch, which `rand_distr`'s table does not offer.
#[derive(Clone, Copy, Debug)]
struct AliasColumn {
    keep_below: u32,
    alias: u32,
}

impl Picker {
    const LARGEST_TABLE: u32 = 1 << 20;

    /// Takes `clients` in turn if `in_turn` and there is no `skew`; otherwise draws them.
    pub fn new(clients: u32, skew: f64, in_turn: bool, rng: Stream) -> Self {
        let rule = match Zipf::new(clients.into(), skew) {
            Ok(zipf) if skew > 0.0 && clients > Self::LARGEST_TABLE => PickRule::Zipf(zipf),
            _ if skew > 0.0 => PickRule::Alias(alias_table(clients, skew)),
            _ if in_turn || clients == 1 => PickRule::InTurn { next: 0 },
            _ => PickRule::Uniform,
        };
        Self { clients, rule, rng }
    }

    /// Whether it takes the clients in turn.
    pub fn is_in_turn(&self) -> bool {
        matches!(self.rule, PickRule::InTurn { .. })
    }

    /// Chooses a client for each of `clients`.
    #[inline]
    pub fn pick_each<'a>(&mut self, clients: impl Iterator<Item = &'a mut u32>) {
        let (count, mut rng) = (self.clients, self.rng.clone());
        match &mut self.rule {
            PickRule::InTurn { next } => clients.for_each(|client| {
                *client = *next;
                *next = if *next + 1 == count { 0 } else { *next + 1 };
            }),
            PickRule::Uniform => clients.for_each(|client| *client = rng.random_range(0..count)),
            PickRule::Alias(table) => pick_from_table(table, &mut rng, clients),
            PickRule::Zipf(zipf) => {
                clients.for_each(|client| *client = (rng.sample(*zipf) as u32).clamp(1, count) - 1);
            }
        }
        self.rng = rng;
    }

    /// Chooses one client.
    pub fn pick(&mut self) -> u32 {
        let mut client = 0;
        self.pick_each(std::iter::once(&mut client));
        client
    }
}

/// Alone in a function, the loop keeps the generator in registers.
#[inline(never)]
fn pick_from_table<'a>(
    table: &[AliasColumn],
    rng: &mut Stream,
    clients: impl Iterator<Item = &'a mut u32>,
) {
    let mut local = rng.clone();
    for client in clients {
        let draw = u128::from(local.next_u64()) * table.len() as u128;
        let (column, coin) = ((draw >> 64) as usize, (draw >> 32) as u32);
        let AliasColumn { keep_below, alias } = table[column];
        *client = select_unpredictable(coin < keep_below, column as u32, alias);
    }
    *rng = local;
}

fn alias_table(clients: u32, skew: f64) -> Vec<AliasColumn> {
    let mut heights: Vec<f64> = (1..=clients).map(|rank| libm::pow(rank.into(), -skew)).collect();
    let mean = heights.iter().sum::<f64>() / f64::from(clients);
    heights.iter_mut().for_each(|height| *height /= mean);
    let mut table: Vec<_> =
        (0..clients).map(|alias| AliasColumn { keep_below: 0, alias }).collect();
    // Heights fall with the rank, so the short columns are those from `tall` on. Each is topped up
    // from the last tall one, which joins the short ones once it has given too much.
    let mut tall = heights.partition_point(|&height| height >= 1.0);
    for short in (0..heights.len()).rev() {
        let Some(donor) = tall.checked_sub(1).filter(|&donor| donor < short) else { break };
        let keep_below = (heights[short] * 2f64.powi(32)) as u32;
        table[short] = AliasColumn { keep_below, alias: donor as u32 };
        heights[donor] -= 1.0 - heights[short];
        tall -= usize::from(heights[donor] < 1.0);
    }
    table
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_alias_table_gives_each_rank_its_zipf_share() {
        for (clients, skew) in [(1, 1.0), (7, 0.3), (1000, 1.0), (500, 3.0)] {
            let mut shares = vec![0.0; clients as usize];
            for (own, column) in alias_table(clients, skew).into_iter().enumerate() {
                let kept = f64::from(column.keep_below) / 2f64.powi(32);
                shares[own] += kept / f64::from(clients);
                shares[column.alias as usize] += (1.0 - kept) / f64::from(clients);
            }
            let weight = |rank| f64::from(rank).powf(-skew);
            let total: f64 = (1..=clients).map(weight).sum();
            for (rank, share) in (1..).zip(shares) {
                assert!((share - weight(rank) / total).abs() < 1e-8, "{clients} {skew} {rank}");
            }
        }
    }
}
