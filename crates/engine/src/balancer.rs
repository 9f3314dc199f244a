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
    /// Never empty. Replicas join and leave at its end.
    pub ready: Vec<u32>,
    rotation: Rotation,
    affinity: Affinity,
    in_flight: Dense<u32>,
}

impl Balancer {
    pub fn new(balance: Balance, ready: impl Iterator<Item = u32>) -> Self {
        Self {
            balance,
            ready: ready.collect(),
            rotation: Rotation::default(),
            affinity: Affinity::default(),
            in_flight: Dense::default(),
        }
    }

    /// The replica for `attempt`, which under `least-busy` must be given back with [`Balancer::release`].
    /// `is_periodic` tells whether the clients of its class come in a fixed order.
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
            Balance::LeastBusy => {
                let turn = self.rotation.turn(count, periodic_client, draw);
                self.least_busy(turn)
            }
        };
        self.rotation.next = position + 1;
        if self.balance == Balance::LeastBusy {
            *self.in_flight.at(self.ready[position]) += 1;
        }
        self.ready[position]
    }

    /// Of equals, the first from `turn` on, so that idle replicas share the work.
    fn least_busy(&self, turn: usize) -> usize {
        let mut best = (u32::MAX, turn);
        for position in (turn..self.ready.len()).chain(0..turn) {
            match self.in_flight.get(self.ready[position]) {
                0 => return position,
                busy if busy < best.0 => best = (busy, position),
                _ => {}
            }
        }
        best.1
    }

    #[inline]
    pub fn release(&mut self, replica: u32) {
        *self.in_flight.at(replica) -= 1;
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
