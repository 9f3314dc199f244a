//! Where a request's labels and amounts come from.

use std::sync::Arc;

use rand::RngExt;
use serde_json::{Value as Json, json};

use rlsim_base::error::Result;
use rlsim_base::label::{Pool, PoolText, Symbol, SymbolMap, SymbolTable};
use rlsim_base::random::{RandomCount, Seed};
use rlsim_base::settings::{Named, Node, Setting, Value};

/// A label as declared: values or pools, each with its weight.
#[derive(Clone, Debug)]
pub struct LabelValues(pub Vec<(PoolText, f64)>);

impl From<PoolText> for LabelValues {
    fn from(pool: PoolText) -> Self {
        Self(vec![(pool, 1.0)])
    }
}

impl Setting for LabelValues {
    fn read(node: &Node) -> Result<Self> {
        if !matches!(node.value, Value::Table(_)) {
            return Ok(PoolText::parse(node.text("a value or a table of weights")?)?.into());
        }
        let mut values = Vec::new();
        for (name, weight) in Named::<f64>::read(node)?.0.into_iter().filter(|pair| pair.1 > 0.0) {
            values.push((PoolText::parse(&name).map_err(|error| error.at(&name.span))?, weight));
        }
        if !values.iter().map(|(_, weight)| weight).sum::<f64>().is_normal() {
            return Err(node.span.error("the weights must add up to a number above zero"));
        }
        Ok(Self(values))
    }

    fn schema() -> Json {
        json!({ "anyOf": [String::schema(), Named::<f64>::schema()] })
    }
}

/// How long a drawn value lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// A client keeps its value for the whole run.
    Client,
    /// Each request draws a new value.
    Request,
}

/// Where one class gets one label from.
#[derive(Clone, Debug)]
pub enum LabelSource {
    /// One value for all requests, which may be [`Symbol::ABSENT`].
    Constant(Symbol),
    /// This column of the log's records.
    Logged(usize),
    /// A value from one of several pools, each listed with its cumulative share of the weights.
    Drawn(Scope, Vec<(Pool, f64)>),
}

impl LabelSource {
    pub fn new(scope: Scope, LabelValues(values): &LabelValues, symbols: &mut SymbolTable) -> Self {
        let total: f64 = values.iter().map(|(_, weight)| weight).sum();
        let mut so_far = 0.0;
        let pools = values.iter().map(|(text, weight)| {
            so_far += weight;
            (symbols.pool(text), so_far / total)
        });
        match pools.collect::<Vec<_>>() {
            pools if pools.len() == 1 && pools[0].0.count() == 1 => {
                Self::Constant(pools[0].0.symbol(0))
            }
            pools => Self::Drawn(scope, pools),
        }
    }
}

/// Where one class gets one amount from.
#[derive(Clone, Debug)]
pub enum AmountSource {
    /// Each request draws it.
    Drawn(RandomCount<0>),
    /// This column of the log's records.
    Logged(usize),
    /// The number that a label spells, or 0 if that is absent.
    Label {
        /// The label's cell.
        cell: usize,
        /// The number of each of its values.
        numbers: Arc<SymbolMap<u32>>,
        /// The mean of those numbers, however often each turns up.
        mean: f64,
    },
}

/// Draws the values of a [`LabelSource`] in one run.
#[derive(Debug)]
pub(super) struct LabelSampler<'a> {
    pub source: &'a LabelSource,
    seed: Seed,
    permutation: Permutation,
    /// The value of each client, if the clients are few enough to compute these in advance.
    assigned: Vec<Symbol>,
}

impl<'a> LabelSampler<'a> {
    const MAX_PRECOMPUTED: u32 = 1 << 17;

    pub fn new(source: &'a LabelSource, clients: u32, seed: Seed) -> Self {
        let permutation = Permutation::new(clients, seed);
        let mut sampler = Self { source, seed, permutation, assigned: Vec::new() };
        if let LabelSource::Drawn(Scope::Client, pools) = source
            && !sampler.is_unique_per_client(pools)
            && clients <= Self::MAX_PRECOMPUTED
        {
            sampler.assigned = (0..clients).map(|client| sampler.assign(pools, client)).collect();
        }
        sampler
    }

    /// The value for the class's request `serial`, which `client` makes. Logged values are not
    /// drawn here.
    #[inline]
    pub fn symbol(&self, client: u32, serial: u64) -> Symbol {
        match self.source {
            LabelSource::Constant(symbol) => *symbol,
            LabelSource::Logged(_) => Symbol::ABSENT,
            LabelSource::Drawn(Scope::Client, pools) if self.is_unique_per_client(pools) => {
                pools[0].0.symbol(client)
            }
            LabelSource::Drawn(Scope::Client, pools) => match self.assigned.get(client as usize) {
                Some(&symbol) => symbol,
                None => self.assign(pools, client),
            },
            LabelSource::Drawn(Scope::Request, pools) => {
                let mut rng = self.seed.rng(serial);
                let pool = pool_at(pools, rng.random());
                pool.symbol(rng.random_range(0..pool.count()))
            }
        }
    }

    /// Whether every client has a value of its own. The nth client then has the nth, as with names.
    #[inline]
    fn is_unique_per_client(&self, pools: &[(Pool, f64)]) -> bool {
        matches!(pools, [(pool, _)] if pool.count() >= self.permutation.size)
    }

    /// The value of `client`, where clients share values.
    fn assign(&self, pools: &[(Pool, f64)], client: u32) -> Symbol {
        let position = self.permutation.position(client);
        let pool = pool_at(pools, (f64::from(position) + 0.5) / f64::from(self.permutation.size));
        pool.symbol(position % pool.count())
    }
}

/// The first pool whose cumulative share exceeds `share`.
#[inline]
fn pool_at(pools: &[(Pool, f64)], share: f64) -> &Pool {
    &pools[pools.partition_point(|&(_, upto)| upto <= share).min(pools.len() - 1)].0
}

/// A seeded permutation of the clients. Assigning values by position meets the shares exactly, yet
/// keeps a label independent of other labels and of the client's rank. It is a Feistel network with
/// cycle walking.
#[derive(Debug)]
struct Permutation {
    size: u32,
    half_bits: u32,
    seed: Seed,
}

impl Permutation {
    fn new(size: u32, seed: Seed) -> Self {
        Self { size, half_bits: size.next_power_of_two().ilog2().div_ceil(2), seed }
    }

    fn position(&self, client: u32) -> u32 {
        let mask = (1 << self.half_bits) - 1;
        let mut position = client;
        loop {
            let (mut left, mut right) = (position >> self.half_bits, position & mask);
            for round in 0..3 {
                let noise = self.seed.nth(round << 32 | u64::from(right)).0 as u32;
                (left, right) = (right, left ^ noise & mask);
            }
            position = left << self.half_bits | right;
            if position < self.size {
                return position;
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_permutation_gives_each_position_to_one_client() {
        for size in [1, 2, 3, 10, 64, 1000] {
            let permutation = Permutation::new(size, Seed(7));
            let mut taken: Vec<_> = (0..size).map(|client| permutation.position(client)).collect();
            taken.sort_unstable();
            assert!(taken.into_iter().eq(0..size));
        }
    }
}
