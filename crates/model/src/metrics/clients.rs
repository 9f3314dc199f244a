//! What each client got, and how evenly.

use crate::attempt::{Attempt, Group};
use rlsim_base::dense::{Dense, DenseSet};

#[derive(Clone, Copy, Debug, Default)]
struct Account {
    succeeded: u64,
    lost: u64,
}

/// What happened to each client of one class or of all, by the client's dense number.
#[derive(Debug, Default)]
struct Accounts {
    requests: Dense<Account>,
    limited: DenseSet,
    challenged: DenseSet,
}

impl Accounts {
    /// The group and the figures of each client that made a request.
    fn stats(&self, group: impl Fn(u32) -> Group) -> impl Iterator<Item = (Group, ClientStats)> {
        let active = self.requests.iter().filter(|(_, it)| it.succeeded + it.lost > 0);
        active.map(move |(client, &Account { succeeded, lost })| {
            let (group, limited) = (group(client), u64::from(self.limited.contains(client)));
            let person = u64::from(!group.is_bot());
            let stats = ClientStats {
                clients: 1,
                limited,
                people: person,
                people_limited: person * limited,
                people_challenged: person * u64::from(self.challenged.contains(client)),
                successes: Moments::of(succeeded as f64),
                success_rates: Moments::of(succeeded as f64 / (succeeded + lost) as f64),
            };
            (group, stats)
        })
    }
}

/// What happened to every client.
#[derive(Debug)]
pub struct ClientMeter {
    all: Accounts,
    /// Empty unless a client can belong to several classes.
    by_class: Vec<Accounts>,
    classes: usize,
}

impl ClientMeter {
    /// For so many `classes`, which may share clients.
    pub fn new(classes: usize, share_clients: bool) -> Self {
        let by_class = (0..if share_clients { classes } else { 0 }).map(|_| Accounts::default());
        Self { all: Accounts::default(), by_class: by_class.collect(), classes }
    }

    #[inline(always)]
    fn update(&mut self, attempts: &[Attempt], change: impl Fn(&mut Accounts, u32)) {
        attempts.iter().for_each(|attempt| change(&mut self.all, attempt.client));
        if !self.by_class.is_empty() {
            attempts.iter().for_each(|it| change(&mut self.by_class[it.group.class()], it.client));
        }
    }

    /// Notes the end of the requests of `attempts`.
    #[inline(always)]
    pub fn end(&mut self, attempts: &[Attempt], succeeded: bool) {
        self.update(attempts, |accounts, client| {
            let account = accounts.requests.at(client);
            *(if succeeded { &mut account.succeeded } else { &mut account.lost }) += 1;
        });
    }

    /// Fetches the account of a client whose request is about to end.
    #[inline(always)]
    pub fn prefetch(&self, client: u32) {
        self.all.requests.prefetch(client);
    }

    /// Notes that a layer rejected `attempts`.
    #[inline(always)]
    pub fn limit(&mut self, attempts: &[Attempt]) {
        self.update(attempts, |accounts, client| accounts.limited.insert(client));
    }

    /// How many requests of `client` have ended.
    pub fn requests(&self, client: u32) -> u64 {
        let Account { succeeded, lost } = self.all.requests.get(client);
        succeeded + lost
    }

    /// Notes that `attempts` met a captcha.
    pub fn challenge(&mut self, attempts: &[Attempt]) {
        self.update(attempts, |accounts, client| accounts.challenged.insert(client));
    }

    /// The figures of all clients, and those of each class.
    pub fn stats(&self, group: impl Fn(u32) -> Group) -> (ClientStats, Vec<ClientStats>) {
        let (mut all, mut by_class) =
            (ClientStats::default(), vec![ClientStats::default(); self.classes]);
        self.all.stats(&group).for_each(|(group, client)| by_class[group.class()] += client);
        by_class.iter().for_each(|&class| all += class);
        for (stats, accounts) in by_class.iter_mut().zip(&self.by_class) {
            *stats = ClientStats::default();
            accounts.stats(&group).for_each(|(_, client)| *stats += client);
        }
        (all, by_class)
    }
}

#[derive(Clone, Copy, Debug, Default)]
struct Moments {
    sum: f64,
    squares: f64,
}

impl Moments {
    fn of(value: f64) -> Self {
        Self { sum: value, squares: value * value }
    }

    fn add(&mut self, other: Self) {
        self.sum += other.sum;
        self.squares += other.squares;
    }

    fn jain(self, count: u64) -> f64 {
        self.sum * self.sum / (count as f64 * self.squares)
    }
}

/// The figures of a set of clients.
#[derive(Clone, Copy, Debug, Default)]
pub struct ClientStats {
    /// Those that made a request.
    pub clients: u64,
    /// Those that had an attempt rejected.
    pub limited: u64,
    /// Those that are not bots.
    pub people: u64,
    /// The people who had an attempt rejected.
    pub people_limited: u64,
    /// The people who met a captcha.
    pub people_challenged: u64,
    successes: Moments,
    success_rates: Moments,
}

impl ClientStats {
    /// Jain's index of each client's successes; not a number if there are none.
    pub fn fairness(&self) -> f64 {
        self.successes.jain(self.clients)
    }

    /// Jain's index of the share of each client's requests that succeeded.
    pub fn fairness_of_success_rate(&self) -> f64 {
        self.success_rates.jain(self.clients)
    }
}

impl std::ops::AddAssign for ClientStats {
    fn add_assign(&mut self, other: Self) {
        self.clients += other.clients;
        self.limited += other.limited;
        self.people += other.people;
        self.people_limited += other.people_limited;
        self.people_challenged += other.people_challenged;
        self.successes.add(other.successes);
        self.success_rates.add(other.success_rates);
    }
}
