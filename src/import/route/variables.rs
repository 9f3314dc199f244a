//! Evaluates the variables that a configuration defines with `set`, `map`, `geo` and groups.

use super::router::Router;
use super::state::{Branch, Register};
use crate::import::config::{ComplexValue, Definition, Geo, Map, Segment};
use crate::import::labels::{Case, Expression, Term};
use crate::import::syntax::Word;
use rlsim_base::error::Result;

/// The longest value in bytes. A label in it counts as 64.
const MAX_VALUE_LENGTH: usize = 65_536;
/// How deep maps may depend on other maps.
const MAX_OPEN_MAPS: usize = 100;
/// nginx numbers this many groups of an expression.
const CAPTURES: usize = 9;

impl Router<'_> {
    pub(super) fn evaluate(&mut self, template: &ComplexValue) -> Result<Term> {
        let mut values = Vec::new();
        for piece in &template.pieces {
            values.push(match piece {
                Segment::Text(text) => Term::text(text),
                Segment::Variable(name) => self.variable(name, &template.word)?,
                Segment::Capture(group) => self.get(Register::Capture(*group)),
                Segment::Placeholder => self.labels.unknown(template.word.placeholder_error()),
            });
        }
        let value = Term::concat(&values);
        let lengths = value.parts().iter().map(|part| part.text().map_or(64, str::len));
        if lengths.sum::<usize>() > MAX_VALUE_LENGTH {
            return Err(template.word.place.error("this value grows past the limit of 64 KiB"));
        }
        Ok(value)
    }

    /// The value of the variable `name`. Errors point at `word`, which uses it.
    pub(super) fn variable(&mut self, name: &str, word: &Word) -> Result<Term> {
        self.count_steps(1)?;
        if let Some(text) = self.assumed.get(name) {
            return Ok(Term::text(text));
        }
        Ok(match self.config.variables.get(name) {
            Some(Definition::Assigned) if !self.has_fallback(name) => {
                self.get(variable_register(name))
            }
            Some(Definition::Path) => self.logged(rlsim_base::label::PATH, name, word),
            Some(Definition::Network(prefix)) => self.labels.network(&self.address, *prefix),
            Some(Definition::Map(Err(error)) | Definition::Geo(Err(error))) => {
                self.labels.unknown(error.clone())
            }
            Some(Definition::Opaque(directive)) => self.opaque(name, directive),
            Some(definition) => self.cached(name, word, definition)?,
            None => self.built_in(name, word)?,
        })
    }

    /// Whether the variable has a value other than the empty one before anything assigns it.
    fn has_fallback(&self, name: &str) -> bool {
        !matches!(self.config.variables.get(name), Some(Definition::Assigned))
            || ["http_", "arg_", "cookie_"].iter().any(|it| name.starts_with(it))
    }

    pub(super) fn assign(&mut self, name: &str, value: Term) {
        if self.has_fallback(name) {
            self.set(Register::IsCached(name.into()), Term::yes());
            self.set(Register::Cached(name.into()), value);
        } else {
            self.set(variable_register(name), value);
        }
    }

    /// Evaluates a variable at its first use, and keeps the value for later uses.
    fn cached(&mut self, name: &str, word: &Word, definition: &Definition) -> Result<Term> {
        let is_missing = self.is_unset(Register::IsCached(name.into()));
        self.when(is_missing, |router| {
            let value = router.guarding_loops(name, word, |router| match definition {
                Definition::Map(Ok(map)) => router.map(name, map),
                Definition::Geo(Ok(geo)) => router.geo(name, geo),
                _ => router.built_in(name, word),
            })?;
            router.set(Register::Cached(name.into()), value);
            Ok(())
        })?;
        // A request's own header or argument is read anew each time, until something assigns it.
        let is_kept = matches!(definition, Definition::Map(Ok(map)) if !map.is_volatile);
        if is_kept || matches!(definition, Definition::Geo(_)) {
            self.set(Register::IsCached(name.into()), Term::yes());
        }
        Ok(self.get(Register::Cached(name.into())))
    }

    /// Evaluates the variable `name` with `body`, and refuses a variable that depends on itself.
    pub(super) fn guarding_loops(
        &mut self,
        name: &str,
        word: &Word,
        body: impl FnOnce(&mut Self) -> Result<Term>,
    ) -> Result<Term> {
        if self.open_maps.iter().any(|open| open == name) {
            return Err(word.place.error(format!("`${name}` loops: its value depends on itself")));
        }
        if self.open_maps.len() == MAX_OPEN_MAPS {
            let message = format!("maps are nested more than {MAX_OPEN_MAPS} deep");
            return Err(word.place.error(message));
        }
        self.open_maps.push(name.to_owned());
        let value = body(self);
        self.open_maps.pop();
        value
    }

    fn map(&mut self, name: &str, map: &Map) -> Result<Term> {
        let source = self.evaluate(&map.source)?;
        let register = Register::Cached(name.into());
        let never_matches = map.source.is_binary_address() && !map.texts.is_empty();
        if never_matches {
            self.note_binary_address(&map.citation);
        }
        let texts = map.texts.iter().filter(|_| !never_matches).map(|entry| (entry, None));
        let expressions = map.expressions.iter().map(|it| (it, it.patterns[0].expression()));
        let mut branches = Vec::new();
        for (entry, expression) in texts.chain(expressions) {
            self.count_steps(1 + entry.patterns.len() / 100)?;
            let mut tests = vec![self.labels.test(&source, entry.patterns.iter().cloned())];
            // nginx tries no expression on an empty value.
            if expression.is_some() && entry.patterns.iter().any(|pattern| pattern.matches("")) {
                tests.push(self.labels.is_present(&source));
            }
            let matched = self.fork(|router| {
                expression.into_iter().for_each(|it| router.capture(&source, it));
                router.evaluate(&entry.value).map(|value| router.set(register.clone(), value))
            })?;
            branches.push(Branch::new(tests, matched.state).citing(&entry.citation));
        }
        let default = map.default.as_ref().map(|it| self.evaluate(it)).transpose()?;
        self.set(register.clone(), default.unwrap_or_default());
        self.join(Some(&map.citation), branches);
        Ok(self.get(register))
    }

    fn geo(&mut self, name: &str, geo: &Geo) -> Result<Term> {
        let address = match &geo.source {
            Some(source) if source.is_binary_address() => {
                self.note_binary_address(&geo.citation);
                // nginx looks up this address in place of any value that it cannot parse.
                Term::text("255.255.255.255")
            }
            Some(source) => self.evaluate(source)?,
            None => self.address.clone(),
        };
        let key = (name.to_owned(), address.clone());
        if let Some(value) = self.geo_values.get(&key) {
            return Ok(value.clone());
        }
        let mut rules = Vec::from_iter(geo.entries.iter().map(|entry| {
            let test = self.labels.test(&address, entry.patterns.iter().cloned());
            Case::new([test], Term::text(&entry.value)).citing(&entry.citation)
        }));
        rules.push(Case::otherwise(Term::text(&geo.default)));
        let value = self.labels.choose_citing(name, Some(&geo.citation), rules);
        self.geo_values.insert(key, value.clone());
        Ok(value)
    }

    fn note_binary_address(&mut self, citation: &str) {
        self.note(format!(
            "nginx matches no client against the addresses in {citation}, because \
             $binary_remote_addr is not text; you probably meant $remote_addr"
        ));
    }

    /// Sets the groups of `expression`, which has matched `value`.
    pub(super) fn capture(&mut self, value: &Term, expression: &Expression) {
        self.capture_numbered(value, expression);
        for (name, group) in expression.names() {
            let captured = self.labels.group(value, expression, group);
            self.assign(&name.to_ascii_lowercase(), captured);
        }
    }

    /// Sets `$1` to `$9`, which are empty where `expression` does not match `value`.
    pub(super) fn capture_numbered(&mut self, value: &Term, expression: &Expression) {
        for group in 1..=CAPTURES {
            let captured =
                (group <= expression.groups()).then(|| self.labels.group(value, expression, group));
            self.set(Register::Capture(group), captured.unwrap_or_default());
        }
    }
}

/// `$args` is the one variable of nginx's own that configurations assign.
fn variable_register(name: &str) -> Register {
    if name == "args" { Register::Arguments } else { Register::Variable(name.into()) }
}
