//! Internal redirects, and the error pages that cause some of them.

use std::rc::Rc;

use super::router::{Next, Request, Router};
use super::state::Register;
use crate::import::config::{ComplexValue, ConfigBlock, LocationKind, Segment};
use crate::import::labels::{Fragment, Matcher, Term};
use crate::import::syntax::Word;
use rlsim_base::error::{Error, Result};

/// nginx answers 500 to a request that would have more redirects than this.
const MAX_REDIRECTS: u8 = 10;
/// This many rewrites in a row, without a fork between them, are reported as a loop.
const MIN_LOOP: u8 = 8;

impl<'a> Router<'a> {
    /// Sends `request` to `target`, which is a named location or a URI with any arguments.
    pub(super) fn redirect_to(
        &mut self,
        request: &mut Request,
        target: &ComplexValue,
    ) -> Result<()> {
        let text = &target.word.text;
        let is_defined = |name| self.config.variables.contains_key(name);
        let may_be_name = matches!(&target.pieces[..], [Segment::Variable(it)] if is_defined(it));
        if text.starts_with('@') || may_be_name {
            self.enter_named(request, target)?;
        }
        if request.has_ended {
            return Ok(());
        }
        if !text.starts_with(['/', '$']) && target.pieces != [Segment::Placeholder]
            || text.starts_with("$scheme")
        {
            // The client is sent to another site, or gets a 500 for a name that no location has.
            return self.end(request, Next::Nothing);
        }
        let mark = ["?", "$is_args"].iter().find_map(|mark| text.split_once(mark));
        let (path, arguments) = mark.unwrap_or((text, ""));
        let uri = self.evaluate(request, &ComplexValue::of_part(&target.word, path))?;
        let arguments = self.evaluate(request, &ComplexValue::of_part(&target.word, arguments))?;
        request.state.set(Register::Arguments, arguments);
        self.redirect(request, uri)
    }

    /// Starts over with `uri`, from the server's rewrites.
    pub(super) fn redirect(&mut self, request: &mut Request, uri: Term) -> Result<()> {
        request.state.set(Register::Uri, uri);
        request.certain_rewrites = 0;
        self.start_over(request)
    }

    /// Chooses a location for the URI that a rewrite has made.
    pub(super) fn relocate(&mut self, request: &mut Request) -> Result<()> {
        if request.has_ended {
            return Ok(());
        }
        request.state.set(Register::SkipsServer, Term::yes());
        request.certain_rewrites += 1;
        let uri = request.state.get(&Register::Uri);
        if request.certain_rewrites == MIN_LOOP {
            let place = request.comment.as_deref().unwrap_or_default();
            let uri = uri.constant().unwrap_or_default();
            return Err(Error::new(format!("a rewrite loops, and nginx answers 500: {place}"))
                .help(format!("after {MIN_LOOP} rounds the path is {uri}"))
                .help("use `break` in place of `last`, or give the target a location of its own"));
        }
        if uri.constant().is_none() && request.redirects == 0 {
            // Only a constant URI is followed far enough to reveal a loop, so an example is tried.
            let sample = uri.parts().iter().map(|part| match part {
                Fragment::Text(_) => part.clone(),
                _ => Fragment::Text("x".to_owned()),
            });
            let mut trial = request.clone();
            trial.state.set(Register::Uri, sample.collect());
            if trial.state.get(&Register::Uri).constant().is_some_and(|it| it.starts_with('/')) {
                self.collect(|router| router.start_over(&mut trial))?;
            }
        }
        self.start_over(request)
    }

    fn start_over(&mut self, request: &mut Request) -> Result<()> {
        if !self.count_redirect(request)? {
            return Ok(());
        }
        if request.state.get(&Register::Uri).constant().is_some() {
            self.enter_server(request)
        } else {
            self.end(request, Next::Pass(request.redirects))
        }
    }

    /// Counts a redirect, and returns whether `request` may continue.
    fn count_redirect(&mut self, request: &mut Request) -> Result<bool> {
        request.redirects += 1;
        request.state.set(Register::IsInternal, Term::yes());
        if request.redirects > MAX_REDIRECTS {
            self.end(request, Next::Nothing)?;
        }
        Ok(!request.has_ended)
    }

    /// Ends the requests for which `target` is the name of a location, in that location.
    fn enter_named(&mut self, request: &mut Request, target: &ComplexValue) -> Result<()> {
        let name = self.evaluate(request, target)?;
        for location in &self.server.block.locations {
            let LocationKind::Named(own) = &location.kind else { continue };
            let is_target = self.labels.is(&name, own);
            self.when(request, [is_target], |router, request| {
                request.certain_rewrites = 0;
                if !router.count_redirect(request)? {
                    return Ok(());
                }
                request.comment = Some(location.citation.clone());
                router.enter_location(request, &location.block)
            })?;
        }
        if !request.has_ended && !target.word.text.contains('$') {
            let error =
                target.word.place.error(format!("there is no `location {}`", target.word.text));
            return Err(error.help("add it, or give the whole configuration"));
        }
        Ok(())
    }

    /// Answers `request` with `status`, unless an `error_page` of `block` catches that.
    pub(super) fn fail(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
        status: u16,
    ) -> Result<()> {
        let settings = &block.settings;
        self.settings = settings;
        if let Some(page) = settings.error_pages.iter().find(|it| it.statuses.contains(&status)) {
            let is_first = self.is_unset(request, Register::IsFailed);
            self.when(request, [is_first], |router, request| {
                if !settings.has_recursive_error_pages {
                    request.state.set(Register::IsFailed, Term::yes());
                }
                if !page.target.word.text.starts_with('@') {
                    let method = request.state.get(&Register::Method);
                    let is_other = router.labels.is(&method, "HEAD");
                    router.when(request, [router.labels.not(is_other)], |_, request| {
                        request.state.set(Register::Method, Term::text("GET"));
                        Ok(())
                    })?;
                }
                request.comment = Some(Rc::clone(&page.citation));
                router.redirect_to(request, &page.target)
            })?;
        }
        self.end(request, Next::Nothing)
    }

    /// The logged status, which shows how `directive` answered unless an `error_page` replaced it.
    pub(super) fn logged_status(
        &mut self,
        request: &mut Request,
        directive: &Word,
        is_replaced: bool,
    ) -> Result<Term> {
        if !is_replaced {
            return self.variable(request, "status", directive);
        }
        let message =
            "a limit depends on a status that an `error_page` with `=` hides from the log";
        let help = "to simulate without these errors, remove this line from a copy of the file";
        Ok(self.labels.unknown(directive.place.error(message).help(help)))
    }

    /// Ends `request` with the backend's response, or with the error page that intercepts it.
    pub(super) fn pass_to_backend(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
    ) -> Result<()> {
        if let Some(directive) = &block.settings.intercepts_errors {
            for page in block.settings.error_pages.iter() {
                let status = self.logged_status(request, directive, page.changes_status)?;
                let statuses = page.statuses.iter().map(|it| Matcher::equals(it.to_string()));
                let is_caught = self.labels.test(&status, statuses);
                self.when(request, [is_caught], |it, request| {
                    it.fail(request, block, page.statuses[0])
                })?;
            }
        }
        self.end(request, Next::Nothing)
    }
}
