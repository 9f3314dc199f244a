//! Internal redirects, and the error pages that cause some of them.

use super::router::{Next, Router, Step};
use super::state::Register;
use crate::import::config::{ComplexValue, LocationKind, Segment};
use crate::import::labels::{Matcher, Term};
use crate::import::syntax::Word;
use rlsim_base::error::{Error, Result};

/// nginx answers 500 to a request that would have more redirects than this.
const MAX_REDIRECTS: u8 = 10;
/// This many rewrites in a row, without a fork between them, are reported as a loop.
const MIN_LOOP: u8 = 8;

impl<'a> Router<'a> {
    /// Sends the request to `target`, which is a named location or a URI with any arguments.
    pub(super) fn redirect_to(&mut self, target: &ComplexValue) -> Result<()> {
        let text = &target.word.text;
        let is_defined = |name| self.config.variables.contains_key(name);
        let may_be_name = matches!(&target.pieces[..], [Segment::Variable(it)] if is_defined(it));
        if text.starts_with('@') || may_be_name {
            self.enter_named(target)?;
        }
        if self.request.has_ended {
            return Ok(());
        }
        if !text.starts_with(['/', '$']) && target.pieces != [Segment::Placeholder]
            || text.starts_with("$scheme")
        {
            // The client is sent to another site, or gets a 500 for a name that no location has.
            return self.end(Next::Nothing);
        }
        let mark = ["?", "$is_args"].iter().find_map(|mark| text.split_once(mark));
        let (path, arguments) = mark.unwrap_or((text, ""));
        let uri = self.evaluate(&ComplexValue::of_part(&target.word, path))?;
        let arguments = self.evaluate(&ComplexValue::of_part(&target.word, arguments))?;
        self.set(Register::Arguments, arguments);
        self.redirect(uri)
    }

    /// Starts over with `uri`, from the server's rewrites.
    pub(super) fn redirect(&mut self, uri: Term) -> Result<()> {
        self.request.certain_rewrites = 0;
        self.start_over(uri)
    }

    /// Chooses a location for the URI that a rewrite has made.
    pub(super) fn relocate(&mut self) -> Result<()> {
        self.set(Register::SkipsServer, Term::yes());
        self.request.certain_rewrites += 1;
        let uri = self.get(Register::Uri);
        if self.request.certain_rewrites == MIN_LOOP {
            let place = self.request.comment.as_deref().unwrap_or_default();
            let uri = uri.constant().unwrap_or_default();
            return Err(Error::new(format!("a rewrite loops, and nginx answers 500: {place}"))
                .help(format!("after {MIN_LOOP} rounds the path is {uri}"))
                .help("use `break` in place of `last`, or give the target a location of its own"));
        }
        // Only a constant URI is followed far enough to reveal a loop, so an example is tried.
        let example = String::from_iter(uri.parts().iter().map(|it| it.text().unwrap_or("x")));
        if uri.constant().is_none() && self.request.redirects == 0 && example.starts_with('/') {
            self.collect(|it| it.start_over(Term::text(&example)))?;
        }
        self.start_over(uri)
    }

    fn start_over(&mut self, uri: Term) -> Result<()> {
        self.set(Register::Uri, uri.clone());
        self.count_redirect(|router| match uri.constant() {
            Some(_) => router.within(&router.server.block, Self::enter_server),
            None => router.end(Next::Pass(router.request.redirects)),
        })
    }

    /// Counts a redirect, and continues with `body` unless that was one too many.
    fn count_redirect(&mut self, body: impl Step<'a>) -> Result<()> {
        self.request.redirects += 1;
        self.set(Register::IsInternal, Term::yes());
        if self.request.redirects > MAX_REDIRECTS { self.end(Next::Nothing) } else { body(self) }
    }

    /// Ends the requests for which `target` is the name of a location, in that location.
    fn enter_named(&mut self, target: &ComplexValue) -> Result<()> {
        let (name, Word { text, place, .. }) = (self.evaluate(target)?, &target.word);
        for location in &self.server.block.locations {
            let LocationKind::Named(own) = &location.kind else { continue };
            let is_target = self.labels.is(&name, own);
            self.when(is_target, |router| {
                router.request.certain_rewrites = 0;
                router.count_redirect(|router| {
                    router.request.comment = Some(location.citation.clone());
                    router.within(&location.block, Self::enter_location)
                })
            })?;
        }
        if !self.request.has_ended && !text.contains('$') {
            let error = place.error(format!("there is no `location {text}`"));
            return Err(error.help("add it, or give the whole configuration"));
        }
        Ok(())
    }

    /// Answers the request with `status`, unless an `error_page` of its block catches that.
    pub(super) fn fail(&mut self, status: u16) -> Result<()> {
        let settings = &self.block.settings;
        if let Some(page) = settings.error_pages.iter().find(|it| it.statuses.contains(&status)) {
            let is_first = self.is_unset(Register::IsFailed);
            self.when(is_first, |router| {
                if !settings.has_recursive_error_pages {
                    router.set(Register::IsFailed, Term::yes());
                }
                if !page.target.word.text.starts_with('@') {
                    let is_head = router.labels.is(&router.get(Register::Method), "HEAD");
                    router.when(router.labels.not(is_head), |router| {
                        router.set(Register::Method, Term::text("GET"));
                        Ok(())
                    })?;
                }
                router.request.comment = Some(page.citation.clone());
                router.redirect_to(&page.target)
            })?;
        }
        self.end(Next::Nothing)
    }

    /// Fails the requests that were logged with one of `statuses`, since only the log shows how
    /// `directive` answered. `is_hidden` is true if an `error_page` replaces those statuses.
    pub(super) fn fail_as_logged(
        &mut self,
        directive: &Word,
        statuses: &[u16],
        is_hidden: bool,
    ) -> Result<()> {
        let logged = if is_hidden {
            let message =
                "a limit depends on a status that an `error_page` with `=` hides from the log";
            let help = "to simulate without these errors, remove this line from a copy of the file";
            self.labels.unknown(directive.place.error(message).help(help))
        } else {
            self.variable("status", directive)?
        };
        let patterns = statuses.iter().map(|status| Matcher::equals(status.to_string()));
        let has_failed = self.labels.test(&logged, patterns);
        self.when(has_failed, |it| it.fail(statuses[0]))
    }

    /// Ends the request with the backend's response, or with the error page that intercepts it.
    pub(super) fn pass_to_backend(&mut self) -> Result<()> {
        if let Some(directive) = &self.block.settings.intercepts_errors {
            for page in self.block.settings.error_pages.iter() {
                self.fail_as_logged(directive, &page.statuses, page.changes_status)?;
            }
        }
        self.end(Next::Nothing)
    }
}
