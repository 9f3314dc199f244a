//! Narrows what an observer sees to one client or one span of time.

use std::net::IpAddr;

use super::notice::{Notice, Observer, View};
use super::state::{KeyState, Moment, StateId};
use rlsim_base::dense::Dense;
use rlsim_base::error::Result;
use rlsim_base::units::Nanos;
use rlsim_model::attempt::Attempt;
use rlsim_model::limiter::Probe;

/// Recognises the attempts of one client, and looks up each client's name only once.
pub struct ClientFilter<'a> {
    name: &'a str,
    address: Option<IpAddr>,
    known: Dense<Option<bool>>,
}

impl<'a> ClientFilter<'a> {
    /// For the client called `name`. An address matches however it is spelt.
    pub fn new(name: &'a str) -> Self {
        Self { name, address: name.parse().ok(), known: Dense::default() }
    }

    /// Whether `attempt` is the client's.
    pub fn matches(&mut self, attempt: &Attempt, view: View<'_>) -> bool {
        *self.known.at(attempt.client).get_or_insert_with(|| {
            let name = view.client_name(attempt.client);
            name == self.name || self.address.is_some_and(|it| name.parse() == Ok(it))
        })
    }
}

/// The attempts that an observer is shown.
#[derive(Clone, Copy, Debug)]
pub struct Selection<'a> {
    /// Only those of the client with this name.
    pub client: Option<&'a str>,
    /// Only from this time on.
    pub from: Nanos,
    /// Only those whose requests have arrived by this time.
    pub arrived_by: Nanos,
}

impl Selection<'_> {
    /// Every attempt.
    pub const ALL: Self = Self { client: None, from: Nanos::ZERO, arrived_by: Nanos::NEVER };

    fn has(
        &self,
        client: &mut Option<ClientFilter<'_>>,
        attempt: &Attempt,
        view: View<'_>,
    ) -> bool {
        attempt.time(view.now) >= self.from
            && attempt.arrived <= self.arrived_by
            && client.as_mut().is_none_or(|client| client.matches(attempt, view))
    }
}

/// An observer that passes on only the attempts of a [`Selection`], and no notice without one.
pub struct Selector<'a> {
    selection: Selection<'a>,
    client: Option<ClientFilter<'a>>,
    observer: &'a mut dyn Observer,
}

impl<'a> Selector<'a> {
    pub fn new(selection: Selection<'a>, observer: &'a mut dyn Observer) -> Self {
        Self { selection, client: selection.client.map(ClientFilter::new), observer }
    }
}

impl Observer for Selector<'_> {
    fn probe(&self) -> Probe {
        self.observer.probe()
    }

    fn observe(&mut self, notice: Notice, attempts: &[Attempt], view: View<'_>) -> Result<()> {
        let selected =
            attempts.split(|attempt| !self.selection.has(&mut self.client, attempt, view));
        selected
            .filter(|run| !run.is_empty())
            .try_for_each(|run| self.observer.observe(notice, run, view))
    }

    fn inspect(
        &mut self,
        moment: Moment,
        id: StateId,
        state: KeyState<'_>,
        attempt: &Attempt,
        view: View<'_>,
    ) {
        if self.selection.has(&mut self.client, attempt, view) {
            self.observer.inspect(moment, id, state, attempt, view);
        }
    }

    fn is_done(&self, now: Nanos) -> bool {
        self.observer.is_done(now)
    }
}
