//! The router, and how it forks and joins the branches of a test.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::disk::Disk;
use super::layers::LimitLayers;
use super::log::LogFields;
use super::state::{Branch, Register, Registers};
use crate::import::config::{Config, Inherited, Server};
use crate::import::labels::{Condition, LabelGraph, Predicate, Term};
use rlsim_base::error::{Error, Result};

/// The most tests and variables that an import evaluates, over all branches.
const MAX_STEPS: usize = 2_000_000;

pub struct Router<'a> {
    pub config: &'a Config,
    pub labels: LabelGraph,
    pub layers: LimitLayers,
    pub log: LogFields,
    pub disk: Disk,
    /// The fixed values of `--assume`.
    pub assumed: BTreeMap<String, String>,
    /// The assumptions and surprises to tell the user about.
    pub notes: Vec<String>,
    pub(super) server: &'a Server,
    /// The settings of the current block, on which variables such as `$document_root` depend.
    pub(super) settings: &'a Inherited,
    /// The client's address in the current server, after realip.
    pub(super) address: Term,
    /// The branches that have ended in the current pass, in order.
    pub(super) leaves: Vec<Leaf>,
    /// The stack of variables that are being evaluated, to detect a loop.
    pub(super) open_maps: Vec<String>,
    /// Caches each `geo` by its name and its address, because a large one is slow to build.
    pub(super) geo_values: HashMap<(Rc<str>, Term), Term>,
    /// The places of the `access_log` directives that leave limited requests out of the log.
    pub(super) unlogged: BTreeSet<String>,
    pub(super) is_in_subrequest: bool,
    steps: usize,
}

/// The end of a branch. A pass runs from the server's rewrites to a response or an internal
/// redirect.
#[derive(Clone, Debug)]
pub struct Leaf {
    pub branch: Branch,
    pub next: Next,
    /// The conditions that are false for every request on this branch.
    known_false: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Next {
    Nothing,
    /// The server's rewrites have ended, and nginx chooses a location next.
    Location,
    /// Another pass, after this many redirects.
    Pass(u8),
}

/// A symbolic request, which stands for all the requests on one branch.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub state: Registers,
    /// The conditions that are true for every request on this branch.
    pub known_true: Vec<Condition>,
    /// Conditions that are false here, because their requests have all ended on earlier branches.
    known_false: Vec<Condition>,
    /// How many internal redirects and rewrites it has had.
    pub redirects: u8,
    /// How many rewrites in a row it has had without a fork between them, to detect a loop.
    pub certain_rewrites: u8,
    /// The directive that last changed its route, to cite beside its rule.
    pub comment: Option<Rc<str>>,
    pub has_ended: bool,
}

impl Request {
    pub fn new(state: Registers, redirects: u8) -> Self {
        Self { state, redirects, ..Self::default() }
    }

    /// Replaces `test` by its result if the conditions of this branch imply one.
    pub fn decide(&self, test: Predicate) -> Predicate {
        match &test {
            Predicate::If(new) if self.known_true.iter().any(|it| it.implies(new)) => {
                Predicate::Known(true)
            }
            Predicate::If(new)
                if self.known_true.iter().any(|it| it.excludes(new))
                    || self.known_false.iter().any(|it| new.implies(it)) =>
            {
                Predicate::Known(false)
            }
            _ => test,
        }
    }

    /// Records that `test` is false for every request on this branch.
    pub fn exclude(&mut self, test: Predicate) {
        if let Predicate::If(condition) = test {
            self.known_false.push(condition);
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
            labels: LabelGraph::default(),
            layers: LimitLayers::new(&config.zones),
            log,
            disk,
            assumed,
            notes: Vec::new(),
            server: &config.servers[0],
            settings: &config.servers[0].block.settings,
            address: Term::default(),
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

    pub(super) fn count_steps(&mut self, steps: usize) -> Result<()> {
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

    /// Runs `body` on the branch where all of `tests` hold, unless `request` has ended. If `body`
    /// does not end that branch, its state is merged back into `request`.
    pub(super) fn when(
        &mut self,
        request: &mut Request,
        tests: impl IntoIterator<Item = Predicate>,
        body: impl FnOnce(&mut Self, &mut Request) -> Result<()>,
    ) -> Result<()> {
        self.count_steps(1)?;
        let mut open = Vec::new();
        for test in tests {
            match request.decide(test) {
                Predicate::Known(false) => return Ok(()),
                Predicate::Known(true) => {}
                Predicate::If(condition) => open.push(condition),
            }
        }
        if request.has_ended {
            return Ok(());
        }
        if open.is_empty() {
            return body(self, request);
        }
        let mut inner = Request { certain_rewrites: 0, ..request.clone() };
        inner.known_true.extend(open.iter().cloned());
        let settings = self.settings;
        body(self, &mut inner)?;
        self.settings = settings;
        if !inner.has_ended {
            let taken = Branch {
                comment: inner.comment.filter(|it| Some(it) != request.comment.as_ref()),
                ..Branch::new(open.into_iter().map(Predicate::If), inner.state)
            };
            let branches = [taken, Branch::new([], request.state.clone())];
            request.state = Registers::merge(&mut self.labels, None, &branches);
        } else if let Ok([only]) = <[_; 1]>::try_from(open) {
            request.known_false.push(only);
        }
        Ok(())
    }

    /// Whether the flag in `register` is set.
    pub(super) fn is_set(&mut self, request: &Request, register: Register) -> Predicate {
        self.labels.is_present(&request.state.get(&register))
    }

    pub(super) fn is_unset(&mut self, request: &Request, register: Register) -> Predicate {
        self.labels.is(&request.state.get(&register), "")
    }

    /// Ends the branch of `request` with a leaf.
    pub(super) fn end(&mut self, request: &mut Request, next: Next) -> Result<()> {
        if !std::mem::replace(&mut request.has_ended, true) {
            let state =
                if next == Next::Nothing { request.state.results() } else { request.state.clone() };
            let tests = request.known_true.iter().cloned().map(Predicate::If).collect();
            let branch = Branch { tests, state, comment: request.comment.clone() };
            let known_false =
                if next == Next::Nothing { Vec::new() } else { request.known_false.clone() };
            self.leaves.push(Leaf { branch, next, known_false });
        }
        self.count_steps(1 + request.known_true.len())
    }

    /// Runs `body`, and returns its leaves without adding them to the current pass.
    pub(super) fn collect(
        &mut self,
        body: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Vec<Leaf>> {
        let outer = std::mem::take(&mut self.leaves);
        body(self)?;
        Ok(std::mem::replace(&mut self.leaves, outer))
    }

    /// Routes `request` from the server's rewrites to its end, and returns its limits and keys.
    ///
    /// A redirect to a constant URI is followed at once. All other redirects are merged and
    /// followed together in the next pass, so that the work grows with the number of passes, not of
    /// branches.
    pub(super) fn resolve(&mut self, mut request: Request) -> Result<Registers> {
        let mut leaves = self.collect(|router| router.enter_server(&mut request))?;
        let redirects = leaves.iter().filter_map(|leaf| match leaf.next {
            Next::Pass(redirects) => Some(redirects),
            _ => None,
        });
        if let Some(redirects) = redirects.min() {
            let goes_on = |leaf: &&mut Leaf| leaf.next != Next::Nothing;
            let mut going = Vec::from_iter(leaves.iter_mut().filter(goes_on));
            let branches = Vec::from_iter(going.iter().map(|leaf| leaf.branch.clone()));
            let merged = Registers::merge(&mut self.labels, None, &branches);
            let mut next = Request::new(merged, redirects);
            next.known_false.clone_from(&going[0].known_false);
            next.known_false.retain(|it| going.iter().all(|leaf| leaf.known_false.contains(it)));
            let results = self.resolve(next)?;
            going.iter_mut().for_each(|leaf| leaf.branch.state = results.clone());
        }
        let branches = Vec::from_iter(leaves.into_iter().map(|leaf| leaf.branch));
        Ok(Registers::merge(&mut self.labels, None, &branches))
    }
}
