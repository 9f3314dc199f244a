//! `allow`, `deny`, authentication and subrequests. They run after a location's limits, but they
//! decide whether a request goes on to another location, whose limits may apply.

use super::router::Router;
use super::state::{Register, Registers, Request};
use crate::import::config::{LimitKind, read_range};
use crate::import::labels::{Case, Matcher, Predicate, Term};
use crate::import::syntax::Word;
use rlsim_base::error::Result;

impl Router<'_> {
    /// Ends the requests that the current block does not let in.
    pub(super) fn check_access(&mut self) -> Result<()> {
        if self.request.is_subrequest {
            return Ok(());
        }
        let (settings, verdict) = (&self.block.settings, self.verdict_on_address());
        let has_login = settings.auth_basic.is_some() || settings.auth_request.is_some();
        let mut needs_login = Predicate::Known(has_login);
        if settings.satisfies_any && has_login {
            let is_allowed = self.labels.is(&verdict, "allow");
            needs_login = self.labels.not(is_allowed);
        } else {
            let is_denied = self.labels.is(&verdict, "deny");
            self.when(is_denied, |it| it.fail(403))?;
        }
        self.when(needs_login, |router| {
            if let Some(directive) = &settings.auth_basic {
                router.refuse_login(directive, 401)?;
            }
            let Some(uri) = &settings.auth_request else { return Ok(()) };
            let results = router.subrequest(uri)?;
            router.request.state.adopt(results);
            router.end_if_fully_checked()?;
            router.refuse_login(uri, 401)?;
            router.refuse_login(uri, 403)
        })?;
        settings.mirrors.iter().try_for_each(|uri| self.check_mirror(uri))
    }

    /// `allow` or `deny`, from the first of those directives that fits the client.
    fn verdict_on_address(&mut self) -> Term {
        let mut rules = Vec::new();
        for (verdict, range) in self.block.settings.access.iter() {
            let test = match (range.text.as_str(), read_range(range)) {
                ("all", _) => Predicate::Known(true),
                ("unix:", _) => Predicate::Known(false),
                (_, Ok(range)) => self.labels.test(&self.address, [Matcher::Range(range)]),
                (_, Err(error)) => {
                    let unknown = self.labels.unknown(error);
                    self.labels.is_present(&unknown)
                }
            };
            rules.push(Case::new([test], Term::text(verdict)));
        }
        self.labels.choose("access", rules)
    }

    /// Fails the requests whose login `directive` refused with `status`.
    fn refuse_login(&mut self, directive: &Word, status: u16) -> Result<()> {
        let mut pages = self.block.settings.error_pages.iter();
        let is_hidden = pages.any(|it| it.statuses.contains(&status) && it.changes_status);
        self.fail_as_logged(directive, &[status], is_hidden)
    }

    /// The limits and keys of the request after it has made a subrequest to `uri`.
    fn subrequest(&mut self, uri: &Word) -> Result<Registers> {
        let mut state = self.request.state.clone();
        state.set(Register::Uri, Term::text(&uri.text));
        state.set(Register::IsInternal, Term::yes());
        state.set(Register::Arguments, Term::default());
        self.resolve(Request { is_subrequest: true, ..Request::new(state) })
    }

    /// Refuses a limit on a mirror. It counts requests without rejecting them, which no layer does.
    fn check_mirror(&mut self, uri: &Word) -> Result<()> {
        if self.request.has_ended || uri.text == "off" {
            return Ok(());
        }
        let results = self.subrequest(uri)?;
        let is_new = |it: Register| results.get(&it) != self.get(it);
        if LimitKind::ALL.map(Register::Limits).into_iter().any(is_new) {
            let error = uri.place.error("a limit on a `mirror` cannot be simulated");
            return Err(error.help("remove the `mirror` from a copy of the file"));
        }
        Ok(())
    }
}
