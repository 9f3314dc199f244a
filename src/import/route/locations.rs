//! Chooses the location of a request, in the order in which nginx searches.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::router::{Next, Router};
use super::state::Register;
use crate::import::config::Location;
use crate::import::config::LocationKind::{Exact, FinalPrefix, Prefix, Regex};
use crate::import::labels::{Case, Expression, Matcher, Predicate, Term};
use rlsim_base::error::Result;
use rlsim_base::label::PATH;

/// One possible result of the search for a location.
#[derive(Default)]
struct Destination<'a> {
    /// Its value in the label `location`.
    name: String,
    /// `None` stands for the server itself.
    location: Option<&'a Location>,
    /// Whether the path only lacks the location's final slash, so that nginx redirects it.
    adds_slash: bool,
    /// The regular expressions of this location and of the locations around it.
    expressions: Vec<&'a Expression>,
}

/// The locations of one server, as rules in the order in which nginx tries them.
#[derive(Default)]
struct Search<'a> {
    targets: Vec<Destination<'a>>,
    names: HashSet<String>,
    /// The exact and the prefix locations, each with its target.
    plain: Vec<(Matcher, usize)>,
    /// The regex locations, the innermost first. Each has its target, and the prefix targets after
    /// which nginx tries it.
    regular: Vec<(usize, Vec<usize>)>,
}

impl<'a> Search<'a> {
    fn add_target(&mut self, location: Option<&'a Location>) -> usize {
        let stem = location.map_or("none".to_owned(), |it| it.origin.clone());
        let numbered = (2..).map(|number| format!("{stem}.{number}"));
        let mut names = std::iter::once(stem.clone()).chain(numbered);
        let name = names.find(|name| self.names.insert(name.clone())).unwrap_or_default();
        self.targets.push(Destination { name, location, ..Destination::default() });
        self.targets.len() - 1
    }

    /// Adds the `locations` inside `parent`, and then `parent` itself, whose path is `prefix`.
    /// Returns the prefix targets after which nginx still tries the outer regex locations.
    fn add_level(
        &mut self,
        parent: Option<&'a Location>,
        locations: &'a [Location],
        prefix: &str,
    ) -> Vec<usize> {
        let own = self.add_target(parent);
        let mut texts = Vec::new();
        for location in locations {
            let (Exact(text) | Prefix(text) | FinalPrefix(text)) = &location.kind else { continue };
            texts.push((text.as_str(), location));
            if let Exact(_) = location.kind {
                let target = self.add_target(Some(location));
                self.plain.push((Matcher::equals(text), target));
            }
        }
        for &(text, location) in texts.iter().filter(|(_, it)| it.block.has_backend()) {
            let bare = text.strip_suffix('/').filter(|it| it.len() > prefix.len());
            if let Some(bare) = bare.filter(|&bare| texts.iter().all(|&(other, _)| other != bare)) {
                self.plain.push((Matcher::equals(bare), self.targets.len()));
                let (name, location) = (format!("{bare} redirect"), Some(location));
                let expressions = Vec::new();
                self.targets.push(Destination { name, location, adds_slash: true, expressions });
            }
        }
        texts.retain(|(_, location)| !matches!(location.kind, Exact(_)));
        texts.sort_by_key(|(text, _)| Reverse(text.len()));
        let (mut open, mut open_here) = (vec![own], vec![own]);
        for (text, location) in texts {
            let inner = self.add_level(Some(location), &location.block.locations, text);
            open_here.extend(inner.iter().filter(|_| matches!(location.kind, Prefix(_))));
            open.extend(inner);
        }
        self.plain.push((Matcher::Prefix(prefix.to_owned()), own));
        self.add_expressions(locations, &[], &open_here);
        open
    }

    fn add_expressions(
        &mut self,
        locations: &'a [Location],
        outer: &[&'a Expression],
        after: &[usize],
    ) {
        for location in locations {
            if let Regex(expression) = &location.kind {
                let all = [outer, &[expression]].concat();
                self.add_expressions(&location.block.locations, &all, after);
                let target = self.add_target(Some(location));
                self.targets[target].expressions = all;
                self.regular.push((target, after.to_vec()));
            }
        }
    }

    fn rule(&self, tests: impl IntoIterator<Item = Predicate>, target: usize) -> Case {
        let Destination { name, location, adds_slash, .. } = &self.targets[target];
        let comment = location.map(|it| match adds_slash {
            true => format!("{}, to which nginx redirects", it.citation).into(),
            false => it.citation.clone(),
        });
        Case { comment, ..Case::new(tests, Term::text(name)) }
    }

    /// Whether every regex location is tried after every prefix, as it is without `^~` and nesting.
    fn is_flat(&self) -> bool {
        let prefixes = self.plain.iter().filter(|(it, _)| matches!(it, Matcher::Prefix(_))).count();
        self.regular.iter().all(|(_, after)| after.len() == prefixes)
    }
}

impl<'a> Router<'a> {
    /// Finds the location of the request, and enters it.
    pub(super) fn choose_location(&mut self) -> Result<()> {
        let (mut search, uri) = (Search::default(), self.get(Register::Uri));
        search.add_level(None, &self.server.block.locations, "");
        self.count_steps(search.targets.len() / 8)?;
        let chosen = self.location_of(&uri, &search);
        for target in &search.targets {
            let is_chosen = self.labels.is(&chosen, &target.name);
            self.when(is_chosen, |router| {
                let Some(location) = target.location else {
                    router.check_programs()?;
                    return router.check_limits();
                };
                router.request.comment = Some(location.citation.clone());
                router.within(&location.block, |it| it.enter_target(target, &uri))
            })?;
        }
        // The remaining lines have no path, and nginx has refused them before any limit.
        self.request.comment = None;
        self.end(Next::Nothing)
    }

    fn enter_target(&mut self, target: &Destination<'a>, uri: &Term) -> Result<()> {
        target.expressions.iter().for_each(|it| self.capture(uri, it));
        if target.expressions.iter().any(|it| it.requires_extension()) {
            let is_folder = self.is_folder(uri);
            self.request.exclude(is_folder);
        }
        if self.block.settings.is_internal {
            let is_outside = self.is_unset(Register::IsInternal);
            self.when(is_outside, |it| it.fail(404))?;
        }
        self.unless_ended(|it| if target.adds_slash { it.fail(301) } else { it.enter_location() })
    }

    /// The name of the target that nginx finds for `uri`.
    fn location_of(&mut self, uri: &Term, search: &Search<'a>) -> Term {
        let uri = &match uri.constant() {
            Some(_) => uri.clone(),
            None => self.labels.label(Register::Uri.name(), uri).into(),
        };
        let mut plain = Vec::new();
        for (pattern, target) in &search.plain {
            let test = match pattern {
                Matcher::Prefix(text) if text.is_empty() => self.is_request(uri),
                _ => self.labels.test(uri, [pattern.clone()]),
            };
            plain.push((matches!(pattern, Matcher::Equals(_)), search.rule([test], *target)));
        }
        let prefix = (!search.is_flat())
            .then(|| self.labels.choose("prefix", plain.iter().map(|(_, rule)| rule.clone())));
        let mut rules = Vec::new();
        for (target, after) in &search.regular {
            let names = after.iter().map(|&it| Matcher::equals(&search.targets[it].name));
            let mut tests = Vec::from_iter(prefix.as_ref().map(|it| self.labels.test(it, names)));
            for &expression in &search.targets[*target].expressions {
                tests.push(self.labels.matches(uri, expression));
            }
            rules.push(search.rule(tests, *target));
        }
        let comment = self.server.citation();
        let rules = match prefix {
            Some(prefix) => Vec::from_iter(rules.into_iter().chain([Case::otherwise(prefix)])),
            None if rules.is_empty() => plain.into_iter().map(|(_, rule)| rule).collect(),
            None => {
                let (exact, prefixes): (Vec<_>, Vec<_>) = plain.into_iter().partition(|it| it.0);
                let bare = |rules: Vec<(bool, Case)>| rules.into_iter().map(|(_, rule)| rule);
                bare(exact).chain(rules).chain(bare(prefixes)).collect()
            }
        };
        self.labels.choose_citing("location", Some(&comment), rules)
    }

    /// Whether `uri` is a path. A logged request line may hold junk, such as a TLS handshake.
    fn is_request(&mut self, uri: &Term) -> Predicate {
        match self.log.has(PATH) && *uri == self.labels.input(PATH, false) {
            true => self.labels.test(uri, [Matcher::Prefix("/".to_owned())]),
            false => Predicate::Known(true),
        }
    }
}
