//! The rewrite phases of a server and of a location.

use super::router::{Next, Request, Router};
use super::state::{Branch, Register, State};
use crate::import::config::{Block, Check, Flag, Piece, Rewrite, Step};
use crate::import::labels::{Expression, Pattern, Rule, Test, Value};
use rlsim_base::error::Result;

/// Whose steps are run.
#[derive(Clone, Copy)]
struct Scope<'a> {
    block: &'a Block,
    is_server: bool,
}

impl<'a> Router<'a> {
    /// Runs the server's steps, unless the request skips them, and goes on to its location.
    pub(super) fn enter_server(&mut self, request: &mut Request) -> Result<()> {
        let scope = Scope { block: &self.server.block, is_server: true };
        let runs = self.is_unset(request, Register::SkipsServer);
        let known = request.holding.len();
        let leaves = self.collect(|router| {
            // The ways that stop early rejoin the others, so what they decided must be forgotten.
            let mut inner = request.clone();
            router
                .when(&mut inner, [runs], |it, inner| it.run(inner, &scope.block.steps, scope))?;
            router.end(&mut inner, Next::Location)
        })?;
        let own = |it: &Branch| Branch { tests: it.tests[known..].to_vec(), ..it.clone() };
        let (mut rejoining, mut earlier) = (Vec::new(), Vec::new());
        for mut leaf in leaves {
            let tests = own(&leaf.branch).tests;
            if leaf.next == Next::Location {
                rejoining.push(own(&leaf.branch));
                earlier.push(Rule::new(tests, Value::yes()));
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
        request.state = State::merge(&mut self.labels, None, &rejoining);
        request.state.clear(Register::SkipsServer);
        self.choose_location(request)
    }

    /// Runs the steps of a location's `block`, and goes on to its limits.
    pub(super) fn enter_location(&mut self, request: &mut Request, block: &'a Block) -> Result<()> {
        self.check_programs(block)?;
        request.state.clear(Register::IsRewritten);
        request.state.clear(Register::IfBlock);
        if let Some((methods, other)) = &block.limit_except {
            let method = request.state.get(&Register::Method);
            let is_listed = self.labels.test(&method, methods.iter().map(Pattern::equals));
            let is_other = self.labels.not(is_listed);
            self.when(request, [is_other], |it, request| it.check_limits(request, other))?;
        }
        let scope = Scope { block, is_server: false };
        self.run(request, &block.steps, scope)?;
        self.stop(request, scope)
    }

    fn run(&mut self, request: &mut Request, steps: &'a [Step], scope: Scope<'a>) -> Result<()> {
        for step in steps {
            self.settings = &scope.block.settings;
            match step {
                _ if request.has_ended => break,
                Step::Set { variable, value } => {
                    let value = self.evaluate(request, value)?;
                    self.assign(&mut request.state, variable, value);
                }
                Step::If { check, is_negated, steps, block, citation } => {
                    if self.is_switch(check, citation) {
                        continue;
                    }
                    let test = self.check(request, check, scope.block)?;
                    let test = if *is_negated { self.labels.not(test) } else { test };
                    self.when(request, [test], |router, request| {
                        if !scope.is_server {
                            request.state.set(Register::IfBlock, Value::text(&block.to_string()));
                        }
                        request.comment = Some(citation.clone());
                        router.run(request, steps, scope)
                    })?;
                }
                Step::Rewrite(rewrite) => self.rewrite(request, rewrite, scope)?,
                Step::Return { status, citation } => {
                    request.comment = Some(citation.clone());
                    match *status {
                        Some(status) => self.fail_in(request, scope, status)?,
                        None => self.end(request, Next::Nothing)?,
                    }
                }
                Step::Break => {
                    request.state.clear(Register::IsRewritten);
                    self.stop(request, scope)?;
                }
            }
        }
        Ok(())
    }

    /// Goes on to what follows the steps.
    fn stop(&mut self, request: &mut Request, scope: Scope<'a>) -> Result<()> {
        if scope.is_server {
            return self.end(request, Next::Location);
        }
        let is_rewritten = self.is_set(request, Register::IsRewritten);
        self.when(request, [is_rewritten], Self::relocate)?;
        self.in_effective_block(request, scope, Self::check_limits)
    }

    fn fail_in(&mut self, request: &mut Request, scope: Scope<'a>, status: u16) -> Result<()> {
        self.in_effective_block(request, scope, |it, request, block| {
            it.fail(request, block, status)
        })
    }

    /// Ends `request` by `body`, in the block of the last `if` that held, or else in the location.
    fn in_effective_block(
        &mut self,
        request: &mut Request,
        scope: Scope<'a>,
        body: impl Fn(&mut Self, &mut Request, &'a Block) -> Result<()>,
    ) -> Result<()> {
        for (index, block) in scope.block.ifs.iter().enumerate().filter(|_| !scope.is_server) {
            let held = self.labels.is(&request.state.get(&Register::IfBlock), &index.to_string());
            self.when(request, [held], |router, request| body(router, request, block))?;
        }
        self.when(request, [], |router, request| body(router, request, scope.block))
    }

    /// Whether `check` asks about one fixed file that no list tells of. Such a file is a switch,
    /// as for maintenance, and its `if` is taken not to hold.
    fn is_switch(&mut self, check: &Check, citation: &str) -> bool {
        let Check::File(name, _) = check else { return false };
        let is_fixed = |piece: &Piece| match piece {
            Piece::Variable(name) => ["document_root", "realpath_root"].contains(&name.as_str()),
            _ => matches!(piece, Piece::Text(_)),
        };
        let is_switch = self.disk.is_guessed() && name.pieces.iter().all(is_fixed);
        if is_switch {
            self.note(format!("without --files LIST, this condition is assumed false: {citation}"));
        }
        is_switch
    }

    fn check(&mut self, request: &mut Request, check: &Check, block: &Block) -> Result<Test> {
        Ok(match check {
            Check::IsTrue(value) => {
                let value = self.evaluate(request, value)?;
                let is_false = self.labels.test(&value, ["", "0"].map(Pattern::equals));
                self.labels.not(is_false)
            }
            Check::Equals(left, right) => {
                let (left, right) = (self.evaluate(request, left)?, self.evaluate(request, right)?);
                match (left.constant(), right.constant()) {
                    (_, Some(text)) => self.labels.is(&left, text),
                    (Some(text), _) => self.labels.is(&right, text),
                    _ => {
                        let both = Value::concat([&left, &Value::text("\n"), &right]);
                        let twice = Expression::new(r"^(.*)\n\1\z", false)?;
                        self.labels.test(&both, [Pattern::Regex(twice)])
                    }
                }
            }
            Check::Matches(value, expression) => {
                let value = self.evaluate(request, value)?;
                let test = self.labels.test(&value, [Pattern::Regex(expression.clone())]);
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
            Check::File(name, wanted) => {
                let name = self.evaluate(request, name)?;
                self.exists(request, &name, *wanted, &block.settings)?
            }
        })
    }

    fn rewrite(&mut self, request: &mut Request, rule: &Rewrite, scope: Scope<'a>) -> Result<()> {
        let uri = request.state.get(&Register::Uri);
        let matches = self.labels.test(&uri, [Pattern::Regex(rule.expression.clone())]);
        self.when(request, [matches], |router, request| {
            request.comment = Some(rule.citation.clone());
            router.capture(&mut request.state, &uri, &rule.expression);
            if let Flag::Redirect(status) = rule.flag {
                return router.fail_in(request, scope, status);
            }
            let path = router.evaluate(request, &rule.path)?;
            let old = request.state.get(&Register::Arguments);
            let old = if rule.keeps_arguments { old } else { Value::default() };
            let arguments = match &rule.arguments {
                Some(new) => {
                    let new = router.evaluate(request, new)?;
                    let both = Value::concat([&new, &Value::text("&"), &old]);
                    let rules =
                        [Rule::new([router.labels.is_present(&old)], both), Rule::otherwise(new)];
                    router.labels.choose(Register::Arguments.name(), rules)
                }
                None => old,
            };
            request.state.set(Register::Uri, path);
            request.state.set(Register::Arguments, arguments);
            request.state.set(Register::IsInternal, Value::yes());
            let is_rewritten =
                if rule.flag == Flag::Break { Value::default() } else { Value::yes() };
            request.state.set(Register::IsRewritten, is_rewritten);
            if rule.flag == Flag::NextStep { Ok(()) } else { router.stop(request, scope) }
        })?;
        // A group is empty where its expression does not match.
        self.capture_numbered(&mut request.state, &uri, &rule.expression);
        Ok(())
    }
}
