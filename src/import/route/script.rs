//! The rewrite phases of a server and of a location.

use super::router::{Next, Router, Step};
use super::state::{Branch, Register, Registers};
use crate::import::config::{IfTest, Rewrite, RewriteFlag, Segment, Statement};
use crate::import::labels::{Case, Expression, Matcher, Predicate, Term};
use rlsim_base::error::Result;

impl<'a> Router<'a> {
    /// Runs the server's steps, unless the request skips them, and goes on to its location.
    pub(super) fn enter_server(&mut self) -> Result<()> {
        let runs = self.is_unset(Register::SkipsServer);
        // Branches that stop the rewrites early are merged again before a location is chosen, so
        // their conditions must not stay on the request.
        let leaves = self.collect(|router| {
            router.when(runs, |it| it.run(&it.block.steps))?;
            router.end(Next::Location)
        })?;
        let mut rejoining: Vec<Branch> = Vec::new();
        for mut leaf in leaves {
            if leaf.next == Next::Location {
                leaf.branch.tests.drain(..self.request.known_true.len());
                rejoining.push(leaf.branch);
            } else {
                let earlier = rejoining.iter().map(|it| Case::new(it.tests.clone(), Term::yes()));
                let stopped = self.labels.choose("is_stopped", earlier);
                leaf.branch.tests.push(self.labels.is(&stopped, ""));
                self.leaves.push(leaf);
            }
        }
        if rejoining.is_empty() {
            self.request.has_ended = true;
            return Ok(());
        }
        self.request.state = Registers::merge(&mut self.labels, None, &rejoining);
        self.set(Register::SkipsServer, Term::default());
        self.choose_location()
    }

    /// Runs the steps of the current block, which is a location's, and goes on to its limits.
    pub(super) fn enter_location(&mut self) -> Result<()> {
        self.check_programs()?;
        self.set(Register::IsRewritten, Term::default());
        self.set(Register::IfBlock, Term::default());
        if let Some((methods, other)) = &self.block.limit_except {
            let method = self.get(Register::Method);
            let is_listed = self.labels.test(&method, methods.iter().map(Matcher::equals));
            self.when(self.labels.not(is_listed), |it| it.within(other, Self::check_limits))?;
        }
        self.run(&self.block.steps)?;
        self.stop()
    }

    /// Whether the current block is the server's own, and not a location's.
    fn is_in_server(&self) -> bool {
        std::ptr::eq(self.block, &self.server.block)
    }

    fn run(&mut self, steps: &'a [Statement]) -> Result<()> {
        for step in steps {
            match step {
                _ if self.request.has_ended => break,
                Statement::Set { variable, value } => {
                    let value = self.evaluate(value)?;
                    self.assign(variable, value);
                }
                Statement::If { check, is_negated, steps, index, citation } => {
                    if self.is_flag_file(check, citation) {
                        continue;
                    }
                    let test = self.check(check)?;
                    let test = if *is_negated { self.labels.not(test) } else { test };
                    self.when(test, |router| {
                        if !router.is_in_server() {
                            router.set(Register::IfBlock, Term::text(&index.to_string()));
                        }
                        router.request.comment = Some(citation.clone());
                        router.run(steps)
                    })?;
                }
                Statement::Rewrite(rewrite) => self.rewrite(rewrite)?,
                Statement::Return { status, citation } => {
                    self.request.comment = Some(citation.clone());
                    match *status {
                        Some(status) => self.in_effective_block(|it| it.fail(status))?,
                        None => self.end(Next::Nothing)?,
                    }
                }
                Statement::Break => {
                    self.set(Register::IsRewritten, Term::default());
                    self.stop()?;
                }
            }
        }
        Ok(())
    }

    /// Ends the rewrite phase, and continues with the next one.
    fn stop(&mut self) -> Result<()> {
        if self.is_in_server() {
            return self.end(Next::Location);
        }
        let is_rewritten = self.is_set(Register::IsRewritten);
        self.when(is_rewritten, Self::relocate)?;
        self.in_effective_block(Self::check_limits)
    }

    /// Ends the request by running `body` in the block of the last `if` that held, or else in the
    /// location's.
    fn in_effective_block(&mut self, body: impl Step<'a> + Copy) -> Result<()> {
        let ifs = if self.is_in_server() { &[] } else { &self.block.ifs[..] };
        for (index, block) in ifs.iter().enumerate() {
            let held = self.labels.is(&self.get(Register::IfBlock), &index.to_string());
            self.when(held, |it| it.within(block, body))?;
        }
        self.unless_ended(body)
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

    fn check(&mut self, check: &IfTest) -> Result<Predicate> {
        Ok(match check {
            IfTest::IsTrue(value) => {
                let value = self.evaluate(value)?;
                let is_false = self.labels.test(&value, ["", "0"].map(Matcher::equals));
                self.labels.not(is_false)
            }
            IfTest::Equals(left, right) => {
                let (left, right) = (self.evaluate(left)?, self.evaluate(right)?);
                match (left.constant(), right.constant()) {
                    (_, Some(text)) => self.labels.is(&left, text),
                    (Some(text), _) => self.labels.is(&right, text),
                    _ => {
                        let both = Term::concat([&left, &Term::text("\n"), &right]);
                        self.labels.matches(&both, &Expression::new(r"^(.*)\n\1\z", false)?)
                    }
                }
            }
            IfTest::Matches(value, expression) => {
                let value = self.evaluate(value)?;
                let test = self.labels.matches(&value, expression);
                // A failed match clears `$1` to `$9`, but leaves named groups as they were.
                if !expression.names().is_empty() {
                    self.when(test.clone(), |router| {
                        router.capture(&value, expression);
                        Ok(())
                    })?;
                }
                self.capture_numbered(&value, expression);
                test
            }
            IfTest::File(name, _) if self.is_assumed_missing(name) => Predicate::Known(false),
            IfTest::File(name, wanted) => {
                let name = self.evaluate(name)?;
                self.exists(&name, *wanted)?
            }
        })
    }

    fn rewrite(&mut self, rule: &Rewrite) -> Result<()> {
        let uri = self.get(Register::Uri);
        let matches = self.labels.matches(&uri, &rule.expression);
        self.when(matches, |router| {
            router.request.comment = Some(rule.citation.clone());
            router.capture(&uri, &rule.expression);
            if let RewriteFlag::Redirect(status) = rule.flag {
                return router.in_effective_block(|it| it.fail(status));
            }
            let path = router.evaluate(&rule.path)?;
            let mut query = if rule.keeps_arguments {
                router.get(Register::Arguments)
            } else {
                Term::default()
            };
            if let Some(new) = &rule.arguments {
                let new = router.evaluate(new)?;
                let both = Term::concat([&new, &Term::text("&"), &query]);
                query = router.labels.if_present(Register::Arguments.name(), &query, both, new);
            }
            router.set(Register::Uri, path);
            router.set(Register::Arguments, query);
            router.set(Register::IsInternal, Term::yes());
            let is_break = rule.flag == RewriteFlag::Break;
            router.set(Register::IsRewritten, if is_break { Term::default() } else { Term::yes() });
            if rule.flag == RewriteFlag::NextStep { Ok(()) } else { router.stop() }
        })?;
        // A group is empty where its expression does not match.
        self.capture_numbered(&uri, &rule.expression);
        Ok(())
    }
}
