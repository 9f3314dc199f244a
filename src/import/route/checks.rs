//! `limit_req` and `limit_conn`. nginx applies each to a request once: in the first location where
//! it has a key that is not empty.

use super::router::{Leaf, Next, Router};
use super::state::Register;
use crate::import::config::LimitKind;
use crate::import::labels::{Case, Predicate, Term};
use crate::import::syntax::Word;
use rlsim_base::error::{Error, Result};

/// Marks `limit_conn` as checked once its layers have moved to [`Register::EarlyConnections`].
const EARLIER: &str = "(earlier)";
/// The status of a rejection, unless a directive sets another.
const DEFAULT_STATUS: u16 = 503;
/// The status of a request whose subrequest was rejected.
const FAILED_SUBREQUEST: u16 = 500;

impl Router<'_> {
    /// Applies the limits of the current block, and goes on to its response.
    pub(super) fn check_limits(&mut self) -> Result<()> {
        self.check_kinds(&LimitKind::ALL)
    }

    fn check_kinds(&mut self, kinds: &[LimitKind]) -> Result<()> {
        let &[kind, ref later @ ..] = kinds else {
            self.end_if_fully_checked()?;
            return self.unless_ended(Self::respond);
        };
        let (limits, register) = (self.block.settings.limits(kind), Register::Limits(kind));
        if limits.list.is_empty() {
            return self.check_kinds(later);
        }
        let is_checked = self.is_set(register.clone());
        self.when(is_checked, |it| it.check_kinds(later))?;
        if self.request.has_ended {
            return Ok(());
        }
        self.unlogged.extend(self.block.settings.unlogged.clone());
        let mut keys = Vec::new();
        for limit in limits.list.iter() {
            keys.push((limit.zone, self.evaluate(&self.config.zones[limit.zone].key)?));
        }
        let status = limits.status.unwrap_or(DEFAULT_STATUS);
        let status = if self.request.is_subrequest { FAILED_SUBREQUEST } else { status };
        let name = Term::text(&self.layers.add(limits, status));
        let apply = |router: &mut Self| {
            router.record(kind, name, &keys);
            router.check_kinds(later)
        };
        let has_key = self.any_present(&keys);
        let has_key = self.request.decide(has_key);
        if has_key == Predicate::Known(true) {
            return apply(self);
        }
        let keyless = self.collect(|router| {
            router.request.exclude(has_key.clone());
            router.check_kinds(later)
        })?;
        // A layer ignores a request that has no key, so the key must be tested only if a limit in a
        // later location could apply instead.
        let before = self.request.state.get(&register);
        let is_last =
            |it: &Leaf| it.next == Next::Nothing && it.branch.value.get(&register) == before;
        let may_have_key = has_key != Predicate::Known(false);
        if may_have_key && !self.request.is_subrequest && keyless.iter().all(is_last) {
            return apply(self);
        }
        self.when(has_key, apply)?;
        self.leaves.extend(keyless);
        self.request.has_ended = true;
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

    /// Records that the layers in `name` have checked the request, with `keys` in their zones.
    fn record(&mut self, kind: LimitKind, name: Term, keys: &[(usize, Term)]) {
        if kind == LimitKind::Requests {
            let register = Register::Limits(LimitKind::Connections);
            let (earlier, mark) = (self.get(register.clone()), Term::text(EARLIER));
            let mark = self.labels.if_present("has_limit_conn", &earlier, mark, Term::default());
            self.set(Register::EarlyConnections, earlier);
            self.set(register, mark);
        }
        self.set(Register::Limits(kind), name);
        for (zone, key) in keys {
            self.set(Register::Key(*zone), key.clone());
        }
    }

    /// Ends the request if no further limit can apply to it.
    pub(super) fn end_if_fully_checked(&mut self) -> Result<()> {
        let is_settled = LimitKind::ALL.into_iter().all(|kind| {
            self.get(Register::Limits(kind)).constant().is_some_and(|it| !it.is_empty())
                || !self.server.block.has_limits(kind)
        });
        if is_settled { self.end(Next::Nothing) } else { Ok(()) }
    }

    /// Refuses Lua or JavaScript that runs before the response of the current block.
    pub(super) fn check_programs(&self) -> Result<()> {
        let mut blocks = self.block.ifs.iter().chain([self.block]);
        let program = blocks.find_map(|it| it.settings.program.as_ref());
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
