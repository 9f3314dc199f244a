//! Chooses among replicas.

use hashbrown::HashMap;
use rand::RngExt;

use rlsim_base::dense::Dense;
use rlsim_base::random::Seed;
use rlsim_model::attempt::Attempt;
use rlsim_scenario::Balance;

/// The replicas of one tier in one region that take new attempts.
#[derive(Clone, Debug)]
pub struct Balancer {
    balance: Balance,
    /// Never empty. A replica's index here is its position.
    ready: Vec<u32>,
    /// By replica, its position while it is ready.
    positions: Dense<Option<u32>>,
    rotation: Rotation,
    affinity: Affinity,
    /// The attempts in flight at each position. Only `least-busy` counts them.
    in_flight: MinTree,
}

impl Balancer {
    pub fn new(balance: Balance, ready: impl Iterator<Item = u32>) -> Self {
        let mut balancer = Self {
            balance,
            ready: Vec::new(),
            positions: Dense::default(),
            rotation: Rotation::default(),
            affinity: Affinity::default(),
            in_flight: MinTree::default(),
        };
        ready.for_each(|replica| balancer.add(replica));
        balancer
    }

    pub fn ready(&self) -> &[u32] {
        &self.ready
    }

    /// Adds a replica that has never been ready before.
    pub fn add(&mut self, replica: u32) {
        *self.positions.at(replica) = Some(self.ready.len() as u32);
        self.in_flight.set(self.ready.len(), 0);
        self.ready.push(replica);
    }

    /// Removes the newest replica and returns it, if there are more than `wanted`.
    pub fn remove_beyond(&mut self, wanted: usize) -> Option<u32> {
        let count = self.ready.len();
        let replica = self.ready.pop_if(|_| count > wanted)?;
        *self.positions.at(replica) = None;
        self.in_flight.set(count - 1, MinTree::ABSENT);
        Some(replica)
    }

    /// The replica for `attempt`, which under `least-busy` must be given back with
    /// [`Balancer::release`]. `is_periodic` tells whether the clients of its class come in a fixed
    /// order.
    #[inline]
    pub fn pick(&mut self, attempt: &Attempt, seed: Seed, is_periodic: bool) -> u32 {
        let count = self.ready.len();
        let draw = || attempt.rng(seed).random_range(0..count);
        let periodic_client = is_periodic.then_some(attempt.client);
        let position = match self.balance {
            _ if count == 1 => 0,
            Balance::RoundRobin => self.rotation.turn(count, periodic_client, draw),
            Balance::Random => draw(),
            Balance::Sticky => self.affinity.position(attempt.client, count, draw),
            // Of equally busy replicas, the one whose turn comes first, so that they share the
            // work.
            Balance::LeastBusy => {
                self.in_flight.next_min(self.rotation.turn(count, periodic_client, draw))
            }
        };
        self.rotation.next = position + 1;
        if self.balance == Balance::LeastBusy {
            self.in_flight.set(position, self.in_flight.get(position) + 1);
        }
        self.ready[position]
    }

    #[inline]
    pub fn release(&mut self, replica: u32) {
        if let Some(position) = self.positions.get(replica) {
            self.in_flight.set(position as usize, self.in_flight.get(position as usize) - 1);
        }
    }
}

/// A segment tree that finds the smallest of some counts in logarithmic time. Node 1 is the root,
/// node `n` holds the smaller of nodes `2n` and `2n + 1`, and the second half holds the counts.
#[derive(Clone, Debug, Default)]
struct MinTree(Vec<u32>);

impl MinTree {
    /// The count of a position that is not in use.
    const ABSENT: u32 = u32::MAX;

    fn leaves(&self) -> usize {
        self.0.len() / 2
    }

    fn get(&self, position: usize) -> u32 {
        self.0[self.leaves() + position]
    }

    fn set(&mut self, position: usize, count: u32) {
        if position >= self.leaves() {
            self.grow(position + 1);
        }
        let (mut node, mut min) = (self.leaves() + position, count);
        while node > 0 && self.0[node] != min {
            self.0[node] = min;
            (node, min) = (node / 2, min.min(self.0[node ^ 1]));
        }
    }

    #[cold]
    fn grow(&mut self, positions: usize) {
        let larger = Self(vec![Self::ABSENT; 2 * positions.next_power_of_two()]);
        let old = std::mem::replace(self, larger);
        (0..old.leaves()).for_each(|position| self.set(position, old.get(position)));
    }

    /// The first position from `start` on, going round, that has the smallest count.
    fn next_min(&self, start: usize) -> usize {
        let (min, mut node) = (self.0[1], self.leaves() + start);
        // Each step goes to the largest subtree that begins where this one ends. After the last
        // position, that is the root.
        while self.0[node] != min {
            node = (node + 1) >> (node + 1).trailing_zeros();
        }
        while node < self.leaves() {
            node = 2 * node + usize::from(self.0[2 * node] != min);
        }
        node - self.leaves()
    }
}

/// Rounds in which each replica has one turn.
///
/// Clients that come in a fixed order would meet the same replicas for ever whenever the two counts
/// share a factor, which real clients do not. So once such clients have alternated for more than a
/// round, each round that one of them opens starts at a random replica.
#[derive(Clone, Debug, Default)]
struct Rotation {
    next: usize,
    turns_left: usize,
    last_periodic_client: Option<u32>,
    /// How often one periodic client has followed another.
    alternations: usize,
}

impl Rotation {
    /// The position, among `count`, whose turn it is.
    #[inline]
    fn turn(
        &mut self,
        count: usize,
        periodic_client: Option<u32>,
        draw: impl FnOnce() -> usize,
    ) -> usize {
        if let Some(client) = periodic_client {
            let last = self.last_periodic_client.replace(client);
            self.alternations += usize::from(last.is_some_and(|last| last != client));
        }
        if self.turns_left == 0 {
            self.turns_left = count;
            if self.alternations > count && periodic_client.is_some() {
                self.next = draw();
            }
        }
        self.turns_left -= 1;
        if self.next < count { self.next } else { 0 }
    }
}

/// Binds each client to a random replica that has less than an even share of the clients. A client
/// moves only if its replica has left, or has more than an even share since others joined.
#[derive(Clone, Debug, Default)]
struct Affinity {
    positions: HashMap<u32, u32>,
    /// How many clients are bound to each position.
    clients: Dense<usize>,
}

impl Affinity {
    /// The position, among `count`, of the replica of `client`.
    fn position(&mut self, client: u32, count: usize, draw: impl FnOnce() -> usize) -> usize {
        if let Some(&position) = self.positions.get(&client) {
            let others = self.clients.get(position) - 1;
            if (position as usize) < count && others * count < self.positions.len() {
                return position as usize;
            }
            *self.clients.at(position) = others;
            self.positions.remove(&client);
        }
        let mut position = draw();
        while self.clients.get(position as u32) * count > self.positions.len() {
            position = (position + 1) % count;
        }
        self.positions.insert(client, position as u32);
        *self.clients.at(position as u32) += 1;
        position
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tree_finds_what_a_linear_search_does() {
        let (mut tree, mut counts, mut rng) = (MinTree::default(), Vec::new(), Seed(1).rng(0));
        for _ in 0..20_000 {
            if counts.is_empty() || rng.random_ratio(1, 100) {
                tree.set(counts.len(), 0);
                counts.push(0);
            } else if counts.len() > 1 && rng.random_ratio(1, 150) {
                counts.pop();
                tree.set(counts.len(), MinTree::ABSENT);
            }
            let [changed, start] = [(); 2].map(|()| rng.random_range(0..counts.len()));
            counts[changed] = rng.random_range(0..12);
            tree.set(changed, counts[changed]);
            let first = (start..counts.len()).chain(0..start).min_by_key(|&it| counts[it]);
            assert_eq!(Some(tree.next_min(start)), first);
        }
    }
}
