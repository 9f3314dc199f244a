//! `limit_req` and `limit_conn`. nginx applies each to a request once: in the first location where
//! it has a key that is not empty.

use super::router::{Next, Request, Router};
use super::state::Register;
use crate::import::config::{ConfigBlock, LimitKind};
use crate::import::labels::{Case, Predicate, Term};
use crate::import::syntax::Word;
use rlsim_base::error::{Error, Result};

/// Marks `limit_conn` as checked once its layers have moved to [`Register::EarlyConnections`].
const EARLIER: &str = "(earlier)";
/// The status of a request whose subrequest was rejected.
const FAILED_SUBREQUEST: u16 = 500;

impl<'a> Router<'a> {
    /// Applies the limits of `block`, and goes on to its response.
    pub(super) fn check_limits(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
    ) -> Result<()> {
        self.check_kinds(request, block, &LimitKind::ALL)
    }

    fn check_kinds(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
        kinds: &[LimitKind],
    ) -> Result<()> {
        let &[kind, ref later @ ..] = kinds else {
            self.end_if_fully_checked(request)?;
            return self.when(request, [], |router, request| router.respond(request, block));
        };
        let go_on =
            |router: &mut Self, request: &mut Request| router.check_kinds(request, block, later);
        let limits = block.settings.limits(kind);
        if limits.list.is_empty() {
            return go_on(self, request);
        }
        let is_checked = self.is_set(request, Register::Limits(kind));
        self.when(request, [is_checked], go_on)?;
        if request.has_ended {
            return Ok(());
        }
        self.settings = &block.settings;
        self.unlogged.extend(block.settings.unlogged.clone());
        let mut keys = Vec::new();
        for limit in limits.list.iter() {
            keys.push((limit.zone, self.evaluate(request, &self.config.zones[limit.zone].key)?));
        }
        let status = if self.is_in_subrequest { FAILED_SUBREQUEST } else { limits.status };
        let name = Term::text(&self.layers.add(kind, limits, status));
        let apply = |router: &mut Self, request: &mut Request| {
            router.record(request, kind, &name, &keys);
            go_on(router, request)
        };
        let has_key = request.decide(self.any_present(&keys));
        if has_key == Predicate::Known(true) {
            return apply(self, request);
        }
        let mut keyless = request.clone();
        keyless.exclude(has_key.clone());
        let leaves = self.collect(|router| go_on(router, &mut keyless))?;
        // A layer ignores a request that has no key, so the key must be tested only if a limit in a
        // later location could apply instead.
        let register = Register::Limits(kind);
        let before = request.state.get(&register);
        let is_last = !self.is_in_subrequest
            && leaves
                .iter()
                .all(|it| it.next == Next::Nothing && it.branch.state.get(&register) == before);
        if is_last && has_key != Predicate::Known(false) {
            return apply(self, request);
        }
        self.when(request, [has_key], apply)?;
        self.leaves.extend(leaves);
        request.has_ended = true;
        Ok(())
    }

    fn any_present(&mut self, keys: &[(usize, Term)]) -> Predicate {
        let mut tests = Vec::from_iter(keys.iter().map(|(_, key)| self.labels.is_present(key)));
        if tests.len() == 1 {
            return tests.remove(0);
        }
        let rules = tests.into_iter().map(|test| Case::new([test], Term::yes()));
        let any = self.labels.choose("has_key", rules);
        self.labels.is_present(&any)
    }

    /// Records that the layers listed in `name` have checked `request`, with `keys` in their zones.
    fn record(
        &mut self,
        request: &mut Request,
        kind: LimitKind,
        name: &Term,
        keys: &[(usize, Term)],
    ) {
        if kind == LimitKind::Requests {
            let register = Register::Limits(LimitKind::Connections);
            let rule = Case::new([self.is_set(request, register.clone())], Term::text(EARLIER));
            request.state.set(Register::EarlyConnections, request.state.get(&register));
            request.state.set(register, self.labels.choose("has_limit_conn", [rule]));
        }
        request.state.set(Register::Limits(kind), name.clone());
        for (zone, key) in keys {
            request.state.set(Register::Key(*zone), key.clone());
        }
    }

    /// Ends `request` if no further limit can apply to it.
    pub(super) fn end_if_fully_checked(&mut self, request: &mut Request) -> Result<()> {
        let is_settled = LimitKind::ALL.into_iter().all(|kind| {
            let limits = request.state.get(&Register::Limits(kind));
            limits.constant().is_some_and(|it| !it.is_empty())
                || !self.server.block.has_limits(kind)
        });
        if is_settled { self.end(request, Next::Nothing) } else { Ok(()) }
    }

    /// Refuses Lua or JavaScript that runs before the response of `block`.
    pub(super) fn check_programs(&self, block: &ConfigBlock) -> Result<()> {
        let program = block.ifs.iter().chain([block]).find_map(|it| it.settings.program.as_ref());
        program.map_or(Ok(()), |it| Err(program_error(it)))
    }
}

pub fn program_error(directive: &Word) -> Error {
    let language = if directive.text.contains("lua") { "Lua" } else { "a program" };
    let message = format!(
        "`{}` runs {language}, which rlsim cannot simulate, and it may limit or redirect requests",
        directive.text
    );
    directive.place.error(message).help("if it does neither, remove it from a copy of the file")
}
