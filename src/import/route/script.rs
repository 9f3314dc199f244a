//! The rewrite phases of a server and of a location.

use super::router::{Next, Request, Router};
use super::state::{Branch, Register, Registers};
use crate::import::config::{ConfigBlock, IfTest, Rewrite, RewriteFlag, Segment, Statement};
use crate::import::labels::{Case, Expression, Matcher, Predicate, Term};
use rlsim_base::error::Result;

/// The server or location whose rewrite directives are running.
#[derive(Clone, Copy)]
struct Owner<'a> {
    block: &'a ConfigBlock,
    is_server: bool,
}

impl<'a> Router<'a> {
    /// Runs the server's steps, unless the request skips them, and goes on to its location.
    pub(super) fn enter_server(&mut self, request: &mut Request) -> Result<()> {
        let owner = Owner { block: &self.server.block, is_server: true };
        let runs = self.is_unset(request, Register::SkipsServer);
        let known = request.known_true.len();
        let leaves = self.collect(|router| {
            // Branches that stop the rewrites early are merged again before a location is chosen,
            // so their conditions must not stay on `request`.
            let mut inner = request.clone();
            router
                .when(&mut inner, [runs], |it, inner| it.run(inner, &owner.block.steps, owner))?;
            router.end(&mut inner, Next::Location)
        })?;
        let own = |it: &Branch| Branch { tests: it.tests[known..].to_vec(), ..it.clone() };
        let (mut rejoining, mut earlier) = (Vec::new(), Vec::new());
        for mut leaf in leaves {
            let tests = own(&leaf.branch).tests;
            if leaf.next == Next::Location {
                rejoining.push(own(&leaf.branch));
                earlier.push(Case::new(tests, Term::yes()));
            } else {
                let stopped = self.labels.choose("is_stopped", earlier.clone());
                leaf.branch.tests.push(self.labels.is(&stopped, ""));
                self.leaves.push(leaf);
            }
        }
        if rejoining.is_empty() {
            request.has_ended = true;
            return Ok(());
        }
        request.state = Registers::merge(&mut self.labels, None, &rejoining);
        request.state.clear(Register::SkipsServer);
        self.choose_location(request)
    }

    /// Runs the steps of a location's `block`, and goes on to its limits.
    pub(super) fn enter_location(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
    ) -> Result<()> {
        self.check_programs(block)?;
        request.state.clear(Register::IsRewritten);
        request.state.clear(Register::IfBlock);
        if let Some((methods, other)) = &block.limit_except {
            let method = request.state.get(&Register::Method);
            let is_listed = self.labels.test(&method, methods.iter().map(Matcher::equals));
            let is_other = self.labels.not(is_listed);
            self.when(request, [is_other], |it, request| it.check_limits(request, other))?;
        }
        let owner = Owner { block, is_server: false };
        self.run(request, &block.steps, owner)?;
        self.stop(request, owner)
    }

    fn run(
        &mut self,
        request: &mut Request,
        steps: &'a [Statement],
        owner: Owner<'a>,
    ) -> Result<()> {
        for step in steps {
            self.settings = &owner.block.settings;
            match step {
                _ if request.has_ended => break,
                Statement::Set { variable, value } => {
                    let value = self.evaluate(request, value)?;
                    self.assign(&mut request.state, variable, value);
                }
                Statement::If { check, is_negated, steps, index, citation } => {
                    if self.is_flag_file(check, citation) {
                        continue;
                    }
                    let test = self.check(request, check, owner.block)?;
                    let test = if *is_negated { self.labels.not(test) } else { test };
                    self.when(request, [test], |router, request| {
                        if !owner.is_server {
                            request.state.set(Register::IfBlock, Term::text(&index.to_string()));
                        }
                        request.comment = Some(citation.clone());
                        router.run(request, steps, owner)
                    })?;
                }
                Statement::Rewrite(rewrite) => self.rewrite(request, rewrite, owner)?,
                Statement::Return { status, citation } => {
                    request.comment = Some(citation.clone());
                    match *status {
                        Some(status) => self.fail_in(request, owner, status)?,
                        None => self.end(request, Next::Nothing)?,
                    }
                }
                Statement::Break => {
                    request.state.clear(Register::IsRewritten);
                    self.stop(request, owner)?;
                }
            }
        }
        Ok(())
    }

    /// Ends the rewrite phase, and continues with the next one.
    fn stop(&mut self, request: &mut Request, owner: Owner<'a>) -> Result<()> {
        if owner.is_server {
            return self.end(request, Next::Location);
        }
        let is_rewritten = self.is_set(request, Register::IsRewritten);
        self.when(request, [is_rewritten], Self::relocate)?;
        self.in_effective_block(request, owner, Self::check_limits)
    }

    fn fail_in(&mut self, request: &mut Request, owner: Owner<'a>, status: u16) -> Result<()> {
        self.in_effective_block(request, owner, |it, request, block| {
            it.fail(request, block, status)
        })
    }

    /// Ends `request` by running `body` on the block of the last `if` that held, or else on the
    /// location's.
    fn in_effective_block(
        &mut self,
        request: &mut Request,
        owner: Owner<'a>,
        body: impl Fn(&mut Self, &mut Request, &'a ConfigBlock) -> Result<()>,
    ) -> Result<()> {
        for (index, block) in owner.block.ifs.iter().enumerate().filter(|_| !owner.is_server) {
            let held = self.labels.is(&request.state.get(&Register::IfBlock), &index.to_string());
            self.when(request, [held], |router, request| body(router, request, block))?;
        }
        self.when(request, [], |router, request| body(router, request, owner.block))
    }

    /// Whether `check` tests one fixed file and there is no list of files. Such a file is a flag,
    /// such as a maintenance page, and its `if` is assumed to be false.
    fn is_flag_file(&mut self, check: &IfTest, citation: &str) -> bool {
        let IfTest::File(name, _) = check else { return false };
        let is_fixed = |piece: &Segment| match piece {
            Segment::Variable(name) => ["document_root", "realpath_root"].contains(&name.as_str()),
            _ => matches!(piece, Segment::Text(_)),
        };
        let is_flag_file = self.disk.is_guessed() && name.pieces.iter().all(is_fixed);
        if is_flag_file {
            self.note(format!("without --files LIST, this condition is assumed false: {citation}"));
        }
        is_flag_file
    }

    fn check(
        &mut self,
        request: &mut Request,
        check: &IfTest,
        block: &ConfigBlock,
    ) -> Result<Predicate> {
        Ok(match check {
            IfTest::IsTrue(value) => {
                let value = self.evaluate(request, value)?;
                let is_false = self.labels.test(&value, ["", "0"].map(Matcher::equals));
                self.labels.not(is_false)
            }
            IfTest::Equals(left, right) => {
                let (left, right) = (self.evaluate(request, left)?, self.evaluate(request, right)?);
                match (left.constant(), right.constant()) {
                    (_, Some(text)) => self.labels.is(&left, text),
                    (Some(text), _) => self.labels.is(&right, text),
                    _ => {
                        let both = Term::concat([&left, &Term::text("\n"), &right]);
                        let twice = Expression::new(r"^(.*)\n\1\z", false)?;
                        self.labels.test(&both, [Matcher::Regex(twice)])
                    }
                }
            }
            IfTest::Matches(value, expression) => {
                let value = self.evaluate(request, value)?;
                let test = self.labels.test(&value, [Matcher::Regex(expression.clone())]);
                // A failed match clears `$1` to `$9`, but leaves named groups as they were.
                if !expression.names().is_empty() {
                    self.when(request, [test.clone()], |router, request| {
                        router.capture(&mut request.state, &value, expression);
                        Ok(())
                    })?;
                }
                self.capture_numbered(&mut request.state, &value, expression);
                test
            }
            IfTest::File(name, _) if self.is_assumed_missing(request, name) => {
                Predicate::Known(false)
            }
            IfTest::File(name, wanted) => {
                let name = self.evaluate(request, name)?;
                self.exists(request, &name, *wanted, &block.settings)?
            }
        })
    }

    fn rewrite(&mut self, request: &mut Request, rule: &Rewrite, owner: Owner<'a>) -> Result<()> {
        let uri = request.state.get(&Register::Uri);
        let matches = self.labels.test(&uri, [Matcher::Regex(rule.expression.clone())]);
        self.when(request, [matches], |router, request| {
            request.comment = Some(rule.citation.clone());
            router.capture(&mut request.state, &uri, &rule.expression);
            if let RewriteFlag::Redirect(status) = rule.flag {
                return router.fail_in(request, owner, status);
            }
            let path = router.evaluate(request, &rule.path)?;
            let old = request.state.get(&Register::Arguments);
            let old = if rule.keeps_arguments { old } else { Term::default() };
            let arguments = match &rule.arguments {
                Some(new) => {
                    let new = router.evaluate(request, new)?;
                    let both = Term::concat([&new, &Term::text("&"), &old]);
                    let rules =
                        [Case::new([router.labels.is_present(&old)], both), Case::otherwise(new)];
                    router.labels.choose(Register::Arguments.name(), rules)
                }
                None => old,
            };
            request.state.set(Register::Uri, path);
            request.state.set(Register::Arguments, arguments);
            request.state.set(Register::IsInternal, Term::yes());
            let is_rewritten =
                if rule.flag == RewriteFlag::Break { Term::default() } else { Term::yes() };
            request.state.set(Register::IsRewritten, is_rewritten);
            if rule.flag == RewriteFlag::NextStep { Ok(()) } else { router.stop(request, owner) }
        })?;
        // A group is empty where its expression does not match.
        self.capture_numbered(&mut request.state, &uri, &rule.expression);
        Ok(())
    }
}
