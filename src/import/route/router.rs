//! The router itself, and how it follows both ways of a test.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::disk::Disk;
use super::layers::Layers;
use super::log::LogFields;
use super::state::{Branch, Register, State};
use crate::import::config::{Config, Server, Settings};
use crate::import::labels::{Condition, Labels, Test, Value};
use rlsim_base::error::{Error, Result};

/// How many tests and variables an import may follow.
const MAX_STEPS: usize = 2_000_000;

pub struct Router<'a> {
    pub config: &'a Config,
    pub labels: Labels,
    pub layers: Layers,
    pub log: LogFields,
    pub disk: Disk,
    /// The values that the user has given to variables.
    pub assumed: BTreeMap<String, String>,
    /// What the user should know about how the configuration was read.
    pub notes: Vec<String>,
    /// The server that is being followed.
    pub(super) server: &'a Server,
    /// The settings of the block that is being followed, which some variables depend on.
    pub(super) settings: &'a Settings,
    /// The client's address in that server.
    pub(super) address: Value,
    /// The ways that have ended in the current pass, in order.
    pub(super) leaves: Vec<Leaf>,
    /// The maps that are being worked out.
    pub(super) open_maps: Vec<String>,
    /// The value of each `geo` for each address. A large one is costly to build again.
    pub(super) geo_values: HashMap<(Rc<str>, Value), Value>,
    /// The places of the `access_log` directives that leave limited requests out of the log.
    pub(super) unlogged: BTreeSet<String>,
    /// Whether a subrequest is being followed.
    pub(super) is_in_subrequest: bool,
    steps: usize,
}

/// The end of a way through one pass.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub branch: Branch,
    pub next: Next,
    /// The conditions that are known to fail on this way.
    failing: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Nothing,
    /// The server's rewrites have stopped early, and the choice of a location follows.
    Location,
    /// Another pass, after this many redirects.
    Pass(u8),
}

/// The requests that have come one way so far.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub state: State,
    /// The conditions that hold on this way.
    pub holding: Vec<Condition>,
    /// Conditions whose requests have all ended on earlier ways.
    failing: Vec<Condition>,
    /// How many internal redirects and rewrites it has had.
    pub redirects: u8,
    /// How many of the last of those were rewrites with no open test between them.
    pub certain_rewrites: u8,
    /// The directive that last decided its way.
    pub comment: Option<Rc<str>>,
    pub has_ended: bool,
}

impl Request {
    pub fn new(state: State, redirects: u8) -> Self {
        Self { state, redirects, ..Self::default() }
    }

    /// `test`, decided if this way has already decided it.
    pub fn decide(&self, test: Test) -> Test {
        match &test {
            Test::Open(new) if self.holding.iter().any(|it| it.implies(new)) => Test::Known(true),
            Test::Open(new)
                if self.holding.iter().any(|it| it.excludes(new))
                    || self.failing.iter().any(|it| new.implies(it)) =>
            {
                Test::Known(false)
            }
            _ => test,
        }
    }

    /// Records that no request on this way passes `test`.
    pub fn exclude(&mut self, test: Test) {
        if let Test::Open(condition) = test {
            self.failing.push(condition);
        }
    }
}

impl<'a> Router<'a> {
    pub fn new(
        config: &'a Config,
        log: LogFields,
        disk: Disk,
        assumed: BTreeMap<String, String>,
    ) -> Self {
        Self {
            config,
            labels: Labels::default(),
            layers: Layers::new(&config.zones),
            log,
            disk,
            assumed,
            notes: Vec::new(),
            server: &config.servers[0],
            settings: &config.servers[0].block.settings,
            address: Value::default(),
            leaves: Vec::new(),
            open_maps: Vec::new(),
            geo_values: HashMap::new(),
            unlogged: BTreeSet::new(),
            is_in_subrequest: false,
            steps: 0,
        }
    }

    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    /// Counts `steps` of work against the limit.
    pub(super) fn spend(&mut self, steps: usize) -> Result<()> {
        self.steps += steps;
        if self.steps > MAX_STEPS {
            let message = format!(
                "the server at {} has too many combinations of rewrites and maps to simulate",
                self.server.name
            );
            return Err(Error::new(message)
                .help("in a copy of the file, remove those that do not affect a limit"));
        }
        Ok(())
    }

    /// Applies `body` to the requests for which all of `tests` hold. Unless it ends them, they
    /// rejoin the others afterwards.
    pub(super) fn when(
        &mut self,
        request: &mut Request,
        tests: impl IntoIterator<Item = Test>,
        body: impl FnOnce(&mut Self, &mut Request) -> Result<()>,
    ) -> Result<()> {
        self.spend(1)?;
        let mut open = Vec::new();
        for test in tests {
            match request.decide(test) {
                Test::Known(false) => return Ok(()),
                Test::Known(true) => {}
                Test::Open(condition) => open.push(condition),
            }
        }
        if request.has_ended {
            return Ok(());
        }
        if open.is_empty() {
            return body(self, request);
        }
        let mut inner = Request { certain_rewrites: 0, ..request.clone() };
        inner.holding.extend(open.iter().cloned());
        body(self, &mut inner)?;
        if !inner.has_ended {
            let taken = Branch {
                comment: inner.comment.filter(|it| Some(it) != request.comment.as_ref()),
                ..Branch::new(open.into_iter().map(Test::Open), inner.state)
            };
            let branches = [taken, Branch::new([], request.state.clone())];
            request.state = State::merge(&mut self.labels, None, &branches);
        } else if let Ok([only]) = <[_; 1]>::try_from(open) {
            request.failing.push(only);
        }
        Ok(())
    }

    /// Whether the flag in `register` is set.
    pub(super) fn is_set(&mut self, request: &Request, register: Register) -> Test {
        self.labels.is_present(&request.state.get(&register))
    }

    pub(super) fn is_unset(&mut self, request: &Request, register: Register) -> Test {
        self.labels.is(&request.state.get(&register), "")
    }

    /// Ends this way through the current pass.
    pub(super) fn end(&mut self, request: &mut Request, next: Next) -> Result<()> {
        if !std::mem::replace(&mut request.has_ended, true) {
            let state =
                if next == Next::Nothing { request.state.results() } else { request.state.clone() };
            let tests = request.holding.iter().cloned().map(Test::Open).collect();
            let branch = Branch { tests, state, comment: request.comment.clone() };
            let failing = if next == Next::Nothing { Vec::new() } else { request.failing.clone() };
            self.leaves.push(Leaf { branch, next, failing });
        }
        self.spend(1 + request.holding.len())
    }

    /// The leaves of the ways that `body` ends.
    pub(super) fn collect(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Leaf>> {
        let outer = std::mem::take(&mut self.leaves);
        body(self)?;
        Ok(std::mem::replace(&mut self.leaves, outer))
    }

    /// The results of `request`, from the server's rewrites to its end.
    ///
    /// A redirect to a fixed URI is followed where it happens. All others are followed together in
    /// a next pass, so that the work grows with the number of passes and not of ways.
    pub(super) fn resolve(&mut self, mut request: Request) -> Result<State> {
        let mut leaves = self.collect(|router| router.enter_server(&mut request))?;
        let redirects = leaves.iter().filter_map(|leaf| match leaf.next {
            Next::Pass(redirects) => Some(redirects),
            _ => None,
        });
        if let Some(redirects) = redirects.min() {
            let goes_on = |leaf: &&mut Leaf| leaf.next != Next::Nothing;
            let mut going = Vec::from_iter(leaves.iter_mut().filter(goes_on));
            let branches = Vec::from_iter(going.iter().map(|leaf| leaf.branch.clone()));
            let merged = State::merge(&mut self.labels, None, &branches);
            let mut next = Request::new(merged, redirects);
            next.failing.clone_from(&going[0].failing);
            next.failing.retain(|it| going.iter().all(|leaf| leaf.failing.contains(it)));
            let results = self.resolve(next)?;
            going.iter_mut().for_each(|leaf| leaf.branch.state = results.clone());
        }
        let branches = Vec::from_iter(leaves.into_iter().map(|leaf| leaf.branch));
        Ok(State::merge(&mut self.labels, None, &branches))
    }
}
