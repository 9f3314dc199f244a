//! The router, and how it forks and joins the branches of a test.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::mem::{replace, take};
use std::rc::Rc;

use super::disk::Disk;
use super::layers::LimitLayers;
use super::log::LogFields;
use super::state::{Branch, Register, Registers, Request};
use crate::import::config::{Config, ConfigBlock, Server};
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
    /// The request that is being routed, and the server and the block that it is in.
    pub(super) request: Request,
    pub(super) server: &'a Server,
    pub(super) block: &'a ConfigBlock,
    /// The client's address in the current server, after realip.
    pub(super) address: Term,
    /// The branches that have ended in the current pass, in order.
    pub(super) leaves: Vec<Leaf>,
    /// The stack of variables that are being evaluated, to detect a loop.
    pub(super) open_maps: Vec<String>,
    /// Caches each `geo` by its name and its address, because a large one is slow to build.
    pub(super) geo_values: HashMap<(String, Term), Term>,
    /// The places of the `access_log` directives that leave limited requests out of the log.
    pub(super) unlogged: BTreeSet<String>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Next {
    Nothing,
    /// The server's rewrites have ended, and nginx chooses a location next.
    Location,
    /// Another pass, after this many redirects.
    Pass(u8),
}

/// A closure or a method that takes the router's current request some way along its route.
pub trait Step<'a>: FnOnce(&mut Router<'a>) -> Result<()> {}
impl<'a, F: FnOnce(&mut Router<'a>) -> Result<()>> Step<'a> for F {}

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
            request: Request::default(),
            server: &config.servers[0],
            block: &config.servers[0].block,
            address: Term::default(),
            leaves: Vec::new(),
            open_maps: Vec::new(),
            geo_values: HashMap::new(),
            unlogged: BTreeSet::new(),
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

    pub(super) fn get(&self, register: Register) -> Term {
        self.request.state.get(&register)
    }

    pub(super) fn set(&mut self, register: Register, value: Term) {
        self.request.state.set(register, value);
    }

    /// Whether the flag in `register` is set.
    pub(super) fn is_set(&mut self, register: Register) -> Predicate {
        self.labels.is_present(&self.get(register))
    }

    pub(super) fn is_unset(&mut self, register: Register) -> Predicate {
        self.labels.is(&self.get(register), "")
    }

    /// Runs `body` with `block` as the current block.
    pub(super) fn within(&mut self, block: &'a ConfigBlock, body: impl Step<'a>) -> Result<()> {
        let outer = replace(&mut self.block, block);
        body(self)?;
        self.block = outer;
        Ok(())
    }

    /// Runs `body` on a copy of the request, and returns the copy.
    pub(super) fn fork(&mut self, body: impl Step<'a>) -> Result<Request> {
        let original = self.request.clone();
        body(self)?;
        Ok(replace(&mut self.request, original))
    }

    /// Runs `body` on a copy of the request, and returns its leaves without adding them to the
    /// current pass.
    pub(super) fn collect(&mut self, body: impl Step<'a>) -> Result<Vec<Leaf>> {
        let outer = take(&mut self.leaves);
        self.fork(body)?;
        Ok(replace(&mut self.leaves, outer))
    }

    /// Runs `body` on the branch where `test` holds, unless the request has ended. If `body` does
    /// not end that branch, its state is merged back into the request.
    pub(super) fn when(&mut self, test: Predicate, body: impl Step<'a>) -> Result<()> {
        self.count_steps(1)?;
        let condition = match self.request.decide(test) {
            _ if self.request.has_ended => return Ok(()),
            Predicate::Known(false) => return Ok(()),
            Predicate::Known(true) => return body(self),
            Predicate::If(condition) => condition,
        };
        let inner = self.fork(|router| {
            router.request.certain_rewrites = 0;
            router.request.known_true.push(condition.clone());
            body(router)
        })?;
        if inner.has_ended {
            self.request.known_false.push(condition);
        } else {
            let comment = inner.comment.filter(|it| Some(it) != self.request.comment.as_ref());
            let taken = Branch { comment, ..Branch::new([Predicate::If(condition)], inner.state) };
            self.join(None, vec![taken]);
        }
        Ok(())
    }

    pub(super) fn unless_ended(&mut self, body: impl Step<'a>) -> Result<()> {
        self.when(Predicate::Known(true), body)
    }

    /// Merges `branches` into the request, which keeps its state where it takes none of them.
    pub(super) fn join(&mut self, comment: Option<&Rc<str>>, mut branches: Vec<Branch>) {
        branches.push(Branch::otherwise(take(&mut self.request.state)));
        self.request.state = Registers::merge(&mut self.labels, comment, &branches);
    }

    /// Ends the branch of the request with a leaf.
    pub(super) fn end(&mut self, next: Next) -> Result<()> {
        let request = &mut self.request;
        if !replace(&mut request.has_ended, true) {
            let (value, known_false) = match next {
                Next::Nothing => (request.state.results(), Vec::new()),
                _ => (request.state.clone(), request.known_false.clone()),
            };
            let tests = request.known_true.iter().cloned().map(Predicate::If).collect();
            let branch = Branch { tests, value, comment: request.comment.clone() };
            self.leaves.push(Leaf { branch, next, known_false });
        }
        self.count_steps(1 + self.request.known_true.len())
    }

    /// Routes `request` from the server's rewrites to its end, and returns its limits and keys.
    ///
    /// A redirect to a constant URI is followed at once. All other redirects are merged and
    /// followed together in the next pass, so that the work grows with the number of passes, not of
    /// branches.
    pub(super) fn resolve(&mut self, request: Request) -> Result<Registers> {
        let is_subrequest = request.is_subrequest;
        let mut leaves = self.collect(|router| {
            router.request = request;
            router.within(&router.server.block, Self::enter_server)
        })?;
        let going = Vec::from_iter(leaves.iter_mut().filter(|leaf| leaf.next != Next::Nothing));
        if let Some(Next::Pass(redirects)) = going.iter().map(|leaf| leaf.next).min() {
            let branches = Vec::from_iter(going.iter().map(|leaf| leaf.branch.clone()));
            let state = Registers::merge(&mut self.labels, None, &branches);
            let mut known_false = going[0].known_false.clone();
            known_false.retain(|it| going.iter().all(|leaf| leaf.known_false.contains(it)));
            let next = Request { redirects, known_false, is_subrequest, ..Request::new(state) };
            let results = self.resolve(next)?;
            going.into_iter().for_each(|leaf| leaf.branch.value = results.clone());
        }
        let branches = Vec::from_iter(leaves.into_iter().map(|leaf| leaf.branch));
        Ok(Registers::merge(&mut self.labels, None, &branches))
    }
}
