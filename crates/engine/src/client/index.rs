//! Gives each client a dense index, so that state for each can live in plain vectors.

use hashbrown::HashMap;

use rlsim_base::dense::DenseIndex;
use rlsim_base::label::Symbol;
use rlsim_model::attempt::Attempt;
use rlsim_model::attempt::Cohort;
use rlsim_scenario::Plan;

/// A client's index is its number in the plan, unless clients far outnumber requests. Then only
/// those that make a request get one.
#[derive(Debug)]
pub struct ClientIndex<'a> {
    plan: &'a Plan,
    sparse: Option<DenseIndex>,
    /// For each client that several logs name, by each of its numbers in the plan: the first of
    /// those numbers, and whether any of the logs marks it as a bot.
    shared: HashMap<u32, (u32, bool)>,
}

impl<'a> ClientIndex<'a> {
    pub fn new(plan: &'a Plan) -> Self {
        let is_sparse = f64::from(plan.clients()) > 4096.0 + 4.0 * plan.expected();
        Self { plan, sparse: is_sparse.then(DenseIndex::sparse), shared: shared_clients(plan) }
    }

    /// Whether any client belongs to several classes.
    pub fn has_shared_clients(&self) -> bool {
        !self.shared.is_empty()
    }

    /// How many different clients the plan has.
    pub fn count(&self) -> u32 {
        let repeats = self.shared.iter().filter(|(number, (first, _))| *number != first);
        self.plan.clients() - repeats.count() as u32
    }

    /// Turns the plan's numbers of the clients of `attempts` into dense ones.
    #[inline]
    pub fn intern(&mut self, attempts: &mut [Attempt]) {
        if self.has_shared_clients() {
            for attempt in &mut *attempts {
                if let Some(&(first, is_bot)) = self.shared.get(&attempt.client) {
                    attempt.client = first;
                    attempt.cohort = Cohort::new(attempt.cohort.class() as u16, is_bot);
                }
            }
        }
        if let Some(numbering) = &mut self.sparse {
            attempts.iter_mut().for_each(|it| it.client = numbering.number(it.client.into()));
        }
    }

    /// A number above every dense one so far.
    pub fn bound(&self) -> u32 {
        self.sparse.as_ref().map_or(self.plan.clients(), DenseIndex::count)
    }

    /// The plan's number of a dense `client`.
    #[inline]
    pub fn in_plan(&self, client: u32) -> u32 {
        self.sparse.as_ref().map_or(client, |numbering| numbering.value(client) as u32)
    }

    /// The position of its class, and its number within that.
    #[inline]
    pub fn in_class(&self, client: u32) -> (usize, u32) {
        let client = self.in_plan(client);
        let class = self.plan.class_of(client);
        (class, client - self.plan.classes[class].first_client)
    }

    pub fn cohort(&self, client: u32) -> Cohort {
        let shared = self.shared.get(&self.in_plan(client)).map(|&(_, is_bot)| is_bot);
        let (class, client) = self.in_class(client);
        Cohort::new(class as u16, shared.unwrap_or_else(|| self.plan.classes[class].is_bot(client)))
    }

    pub fn name(&self, client: u32) -> String {
        let (class, client) = self.in_class(client);
        self.plan.classes[class].client_name(client, &self.plan.symbols)
    }
}

fn shared_clients(plan: &Plan) -> HashMap<u32, (u32, bool)> {
    let logs = || plan.classes.iter().filter_map(|class| Some((class, class.replay()?)));
    if logs().nth(1).is_none() {
        return HashMap::new();
    }
    let named = logs().flat_map(|(class, replay)| {
        let clients = (0..class.extent.clients).map(|client| (replay.client(client), client));
        let clients = clients.filter(|&(name, _)| name != Symbol::ABSENT);
        clients.map(|(name, client)| (name, class.first_client + client, class.is_bot(client)))
    });
    let mut named: Vec<_> = named.collect();
    named.sort_unstable();
    let repeated = named.chunk_by(|a, b| a.0 == b.0).filter(|same| same.len() > 1);
    let entries = repeated.flat_map(|same| {
        let client = (same[0].1, same.iter().any(|&(.., is_bot)| is_bot));
        same.iter().map(move |&(_, number, _)| (number, client))
    });
    entries.collect()
}
