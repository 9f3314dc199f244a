//! `try_files`, `index` and files: the responses that may send a request to another location.

use itertools::Itertools;

use super::checks::program_error;
use super::disk::{DIRECTORY, FILE};
use super::router::{Next, Router};
use super::state::Register;
use crate::import::config::{ComplexValue, FileCheck, Root, Segment, is_content_program};
use crate::import::labels::{Expression, Matcher, Predicate, Term};
use rlsim_base::error::Result;
use rlsim_base::label::{METHOD, escape};

/// The folder that nginx serves from without a `root`.
const DEFAULT_ROOT: &str = "html";

impl Router<'_> {
    /// Follows the request from the limits of its block to its end.
    pub(super) fn respond(&mut self) -> Result<()> {
        let (before, first) = (self.get(Register::IsGuessed), self.leaves.len());
        self.check_access()?;
        self.unless_ended(Self::try_files)?;
        // A guess about a file does not matter if every branch ends with the same limits.
        let leaves = &mut self.leaves[first..];
        let mut results = Vec::from_iter(leaves.iter().map(|leaf| leaf.branch.value.clone()));
        results.iter_mut().for_each(|state| state.set(Register::IsGuessed, before.clone()));
        if leaves.iter().all(|it| it.next == Next::Nothing) && results.iter().all_equal() {
            leaves.iter_mut().zip(results).for_each(|(leaf, state)| leaf.branch.value = state);
        }
        Ok(())
    }

    fn try_files(&mut self) -> Result<()> {
        let Some((files, citation)) = &self.block.try_files else { return self.serve() };
        let (fallback, files) = files.split_last().expect("try_files has two arguments or more");
        for word in files {
            let (text, wanted) = match word.text.strip_suffix('/') {
                Some(text) => (text, FileCheck::Directory),
                None => (word.text.as_str(), FileCheck::File),
            };
            let candidate = ComplexValue::of_part(word, text);
            if self.is_assumed_missing(&candidate) {
                continue;
            }
            let uri = self.evaluate(&candidate)?;
            let name = self.file_name(&uri)?;
            let exists = self.exists(&name, wanted)?;
            let is_final =
                wanted == FileCheck::File && self.block.handler.is_none() && !self.catches(405);
            self.when(exists, |router| {
                router.set(Register::Uri, uri);
                if is_final { router.end(Next::Nothing) } else { router.serve() }
            })?;
        }
        self.request.comment = Some(citation.clone());
        match fallback.text.strip_prefix('=').map(str::parse) {
            Some(Ok(status)) => self.fail(status),
            Some(Err(_)) => Err(fallback.unexpected("a status such as =404")),
            None => self.redirect_to(&ComplexValue::new(fallback)),
        }
    }

    fn serve(&mut self) -> Result<()> {
        match &self.block.handler {
            Some(name) if is_content_program(&name.text) => return Err(program_error(name)),
            Some(_) => return self.pass_to_backend(),
            None => {}
        }
        let reads = self.method_is(&["GET", "HEAD", "POST"]);
        self.when(self.labels.not(reads), |it| it.fail(405))?;
        let uri = self.get(Register::Uri);
        let is_folder = self.is_folder(&uri);
        self.when(is_folder, |it| it.serve_index(&uri))?;
        if !self.request.has_ended && [301, 404, 405].iter().any(|&status| self.catches(status)) {
            let name = self.file_name(&uri)?;
            let is_file = self.exists(&name, FileCheck::File)?;
            self.when(is_file, |router| {
                let is_post = router.method_is(&["POST"]);
                router.when(is_post, |it| it.fail(405))?;
                router.end(Next::Nothing)
            })?;
            let is_folder = self.exists(&name, FileCheck::Directory)?;
            self.when(is_folder, |it| it.fail(301))?;
            self.fail(404)?;
        }
        self.end(Next::Nothing)
    }

    /// Whether `uri` asks for a folder's index.
    pub(super) fn is_folder(&mut self, uri: &Term) -> Predicate {
        self.labels.test(uri, [Matcher::Suffix("/".to_owned())])
    }

    fn serve_index(&mut self, uri: &Term) -> Result<()> {
        let folder = self.file_name(uri)?;
        let mut names = Vec::new();
        for template in self.block.settings.index.iter() {
            names.push((template.word.text.starts_with('/'), self.evaluate(template)?));
        }
        if names.is_empty() {
            names.push((false, Term::text("index.html")));
        }
        for (place, (is_absolute, name)) in names.into_iter().enumerate() {
            if is_absolute {
                return self.unless_ended(|it| it.redirect(name));
            }
            let exists = self.exists(&Term::concat([&folder, &name]), FileCheck::Either)?;
            self.when(exists, |it| it.redirect(Term::concat([uri, &name])))?;
            if place == 0 && !self.request.has_ended {
                let exists = self.exists(&folder, FileCheck::Directory)?;
                self.when(self.labels.not(exists), |it| it.fail(404))?;
            }
        }
        if self.block.settings.lists_directories {
            let is_listed = self.method_is(&["GET", "HEAD"]);
            self.when(is_listed, |it| it.end(Next::Nothing))?;
        }
        self.fail(403)
    }

    /// Whether the request has one of `methods`. If the log has no methods, every request is a GET.
    fn method_is(&mut self, methods: &[&str]) -> Predicate {
        if self.request.is_subrequest || !self.log.has(METHOD) {
            return Predicate::Known(methods.contains(&"GET"));
        }
        self.labels.test(&self.get(Register::Method), methods.iter().copied().map(Matcher::equals))
    }

    fn catches(&self, status: u16) -> bool {
        self.block.settings.error_pages.iter().any(|page| page.statuses.contains(&status))
    }

    /// The folder that the current block serves from.
    pub(super) fn document_root(&mut self) -> Result<Term> {
        match &self.block.settings.root {
            Some(Root::Folder(root) | Root::Alias { target: root, .. }) => {
                self.guarding_loops("document_root", &root.word, |it| it.evaluate(root))
            }
            None => Ok(Term::text(DEFAULT_ROOT)),
        }
    }

    /// The file for `uri` in the current block.
    pub(super) fn file_name(&mut self, uri: &Term) -> Result<Term> {
        let root = self.document_root()?;
        let rest = match &self.block.settings.root {
            Some(Root::Alias { prefix: Some(prefix), .. }) => {
                let source = format!("(?s)^(?:{})?(.*)", escape(prefix));
                self.labels.group(uri, &Expression::new(&source, false)?, 1)
            }
            Some(Root::Alias { prefix: None, .. }) => Term::default(),
            _ => uri.clone(),
        };
        Ok(Term::concat([&root, &rest]))
    }

    /// Without a list of files, a name whose extension comes from the configuration and not from
    /// the request is assumed to be missing. Otherwise `$uri.html` or `$uri/index.html` would exist
    /// for every request, and none would reach the application behind them.
    pub(super) fn is_assumed_missing(&mut self, name: &ComplexValue) -> bool {
        let has_extension = |end: &str| end.rsplit('/').next().is_some_and(|it| it.contains('.'));
        let is_missing = self.disk.is_guessed()
            && matches!(name.pieces.last(), Some(Segment::Text(end)) if has_extension(end));
        if is_missing {
            self.set(Register::IsGuessed, Term::yes());
        }
        is_missing
    }

    /// Whether `name` exists as the `wanted` kind of entry. Marks the request if that is a guess.
    pub(super) fn exists(&mut self, name: &Term, wanted: FileCheck) -> Result<Predicate> {
        if self.disk.is_guessed() {
            self.set(Register::IsGuessed, Term::yes());
        }
        let root = self.document_root()?;
        let kind = self.disk.kind_of(&mut self.labels, name, &root)?;
        Ok(match wanted {
            FileCheck::File => self.labels.is(&kind, FILE),
            FileCheck::Directory => self.labels.is(&kind, DIRECTORY),
            FileCheck::Either => self.labels.is_present(&kind),
        })
    }
}
