//! `allow`, `deny`, authentication and subrequests. They run after a location's limits, but they
//! decide whether a request goes on to another location, whose limits may apply.

use super::router::{Request, Router};
use super::state::{Register, Registers};
use crate::import::config::{ConfigBlock, LimitKind, read_range};
use crate::import::labels::{Case, Matcher, Predicate, Term};
use crate::import::syntax::Word;
use rlsim_base::error::Result;

impl<'a> Router<'a> {
    /// Ends the requests that `block` does not let in.
    pub(super) fn check_access(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
    ) -> Result<()> {
        if self.is_in_subrequest {
            return Ok(());
        }
        let (settings, verdict) = (&block.settings, self.verdict_on_address(block));
        let has_login = settings.auth_basic.is_some() || settings.auth_request.is_some();
        let mut needs_login = Predicate::Known(has_login);
        if settings.satisfies_any && has_login {
            let is_allowed = self.labels.is(&verdict, "allow");
            needs_login = self.labels.not(is_allowed);
        } else {
            let is_denied = self.labels.is(&verdict, "deny");
            self.when(request, [is_denied], |router, request| router.fail(request, block, 403))?;
        }
        self.when(request, [needs_login], |router, request| {
            if let Some(directive) = &settings.auth_basic {
                router.fail_as_logged(request, block, directive, 401)?;
            }
            let Some(uri) = &settings.auth_request else { return Ok(()) };
            let results = router.subrequest(request, uri)?;
            request.state.adopt(results);
            router.end_if_fully_checked(request)?;
            router.fail_as_logged(request, block, uri, 401)?;
            router.fail_as_logged(request, block, uri, 403)
        })?;
        settings.mirrors.iter().try_for_each(|uri| self.check_mirror(request, uri))
    }

    /// `allow` or `deny`, from the first of those directives that fits the client.
    fn verdict_on_address(&mut self, block: &ConfigBlock) -> Term {
        let mut rules = Vec::new();
        for (allows, range) in block.settings.access.iter() {
            let test = match range.as_ref().map(|word| (word, read_range(word))) {
                None => Predicate::Known(true),
                Some((word, _)) if word.text == "unix:" => Predicate::Known(false),
                Some((_, Ok(range))) => self.labels.test(&self.address, [Matcher::Range(range)]),
                Some((_, Err(error))) => {
                    let unknown = self.labels.unknown(error);
                    self.labels.is_present(&unknown)
                }
            };
            rules.push(Case::new([test], Term::text(if *allows { "allow" } else { "deny" })));
        }
        self.labels.choose("access", rules)
    }

    /// Fails the requests that were logged with `status`. Only the log shows whose login was
    /// refused.
    fn fail_as_logged(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
        directive: &Word,
        status: u16,
    ) -> Result<()> {
        let mut pages = block.settings.error_pages.iter();
        let is_hidden = pages.any(|it| it.statuses.contains(&status) && it.changes_status);
        let logged = self.logged_status(request, directive, is_hidden)?;
        let is_refused = self.labels.is(&logged, &status.to_string());
        self.when(request, [is_refused], |router, request| router.fail(request, block, status))
    }

    /// The limits and keys of `request` after it has made a subrequest to `uri`.
    fn subrequest(&mut self, request: &Request, uri: &Word) -> Result<Registers> {
        let mut state = request.state.clone();
        state.set(Register::Uri, Term::text(&uri.text));
        state.set(Register::IsInternal, Term::yes());
        state.clear(Register::Arguments);
        self.is_in_subrequest = true;
        let results = self.resolve(Request::new(state, 0));
        self.is_in_subrequest = false;
        results
    }

    /// Refuses a limit on a mirror. It counts requests without rejecting them, which no layer does.
    fn check_mirror(&mut self, request: &Request, uri: &Word) -> Result<()> {
        if request.has_ended || uri.text == "off" {
            return Ok(());
        }
        let results = self.subrequest(request, uri)?;
        let is_new = |it: Register| results.get(&it) != request.state.get(&it);
        if LimitKind::ALL.map(Register::Limits).into_iter().any(is_new) {
            let error = uri.place.error("a limit on a `mirror` cannot be simulated");
            return Err(error.help("remove the `mirror` from a copy of the file"));
        }
        Ok(())
    }
}
