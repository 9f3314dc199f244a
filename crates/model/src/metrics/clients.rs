//! What each client got, and how evenly.

use crate::attempt::{Attempt, Cohort};
use rlsim_base::dense::{Dense, DenseCounts};
use rlsim_base::hint::unlikely;

/// What happened to each client of one class or of all, by the client's dense number.
#[derive(Debug, Default)]
struct Accounts {
    /// The requests that did not succeed, and those that did.
    requests: DenseCounts,
    limited: Dense<bool>,
    challenged: Dense<bool>,
}

impl Accounts {
    /// The cohort and the figures of each client that made a request.
    fn stats(&self, cohort: impl Fn(u32) -> Cohort) -> impl Iterator<Item = (Cohort, ClientStats)> {
        self.requests.iter().map(move |(client, [lost, succeeded])| {
            let (cohort, limited) = (cohort(client), u64::from(self.limited.get(client)));
            let person = u64::from(!cohort.is_bot());
            let stats = ClientStats {
                clients: 1,
                limited,
                people: person,
                people_limited: person * limited,
                people_challenged: person * u64::from(self.challenged.get(client)),
                successes: Moments::of(succeeded as f64),
                success_rates: Moments::of(succeeded as f64 / (succeeded + lost) as f64),
            };
            (cohort, stats)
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

    /// Calls `change` with each set of accounts that `attempts` belong in.
    #[inline(always)]
    fn update(&mut self, attempts: &[Attempt], change: impl Fn(&mut Accounts, &[Attempt])) {
        #[inline(never)]
        fn by_class(
            all: &mut [Accounts],
            attempts: &[Attempt],
            change: impl Fn(&mut Accounts, &[Attempt]),
        ) {
            attempts.chunks(1).for_each(|one| change(&mut all[one[0].cohort.class()], one));
        }
        change(&mut self.all, attempts);
        if unlikely(!self.by_class.is_empty()) {
            by_class(&mut self.by_class, attempts, change);
        }
    }

    /// Notes the end of the requests of `attempts`.
    #[inline(always)]
    pub fn end(&mut self, attempts: &[Attempt], succeeded: bool) {
        self.update(
            attempts,
            #[inline(always)]
            move |accounts, attempts| {
                accounts.requests.add(attempts.iter().map(|it| (it.client, succeeded)));
            },
        );
    }

    /// Notes that a layer rejected `attempts`.
    #[inline(always)]
    pub fn record_rejections(&mut self, attempts: &[Attempt]) {
        self.update(attempts, |accounts, attempts| mark(&mut accounts.limited, attempts));
    }

    /// How many requests of `client` have ended.
    pub fn requests(&self, client: u32) -> u64 {
        self.all.requests.get(client).iter().sum()
    }

    /// Notes that `attempts` met a captcha.
    pub fn challenge(&mut self, attempts: &[Attempt]) {
        self.update(attempts, |accounts, attempts| mark(&mut accounts.challenged, attempts));
    }

    /// The figures of all clients, and those of each class.
    pub fn stats(&self, cohort: impl Fn(u32) -> Cohort) -> (ClientStats, Vec<ClientStats>) {
        let (mut all, mut by_class) =
            (ClientStats::default(), vec![ClientStats::default(); self.classes]);
        self.all.stats(&cohort).for_each(|(cohort, client)| by_class[cohort.class()] += client);
        by_class.iter().for_each(|&class| all += class);
        for (stats, accounts) in by_class.iter_mut().zip(&self.by_class) {
            *stats = ClientStats::default();
            accounts.stats(&cohort).for_each(|(_, client)| *stats += client);
        }
        (all, by_class)
    }
}

#[inline(always)]
fn mark(clients: &mut Dense<bool>, attempts: &[Attempt]) {
    clients.update(attempts.iter().map(|it| (it.client, ())), |is_marked, ()| *is_marked = true);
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
