//! `try_files`, `index` and files: the responses that may send a request to another location.

use super::checks::program_error;
use super::router::{Next, Request, Router};
use super::state::Register;
use crate::import::config::{ComplexValue, ConfigBlock, FileCheck, Inherited, Root, Segment};
use crate::import::labels::{Expression, Matcher, Predicate, Term};
use rlsim_base::error::Result;
use rlsim_base::label::{METHOD, escape};

/// The folder that nginx serves from without a `root`.
const DEFAULT_ROOT: &str = "html";

impl<'a> Router<'a> {
    /// Follows `request` from the limits of `block` to its end.
    pub(super) fn respond(&mut self, request: &mut Request, block: &'a ConfigBlock) -> Result<()> {
        let before = request.state.get(&Register::IsGuessed);
        let mut leaves = self.collect(|router| {
            router.check_access(request, block)?;
            router.when(request, [], |router, request| router.try_files(request, block))
        })?;
        // A guess about a file does not matter if every branch ends with the same limits.
        let mut results = Vec::from_iter(leaves.iter().map(|leaf| leaf.branch.state.clone()));
        results.iter_mut().for_each(|state| state.set(Register::IsGuessed, before.clone()));
        if leaves.iter().all(|it| it.next == Next::Nothing)
            && results.iter().all(|it| *it == results[0])
        {
            leaves.iter_mut().zip(results).for_each(|(leaf, state)| leaf.branch.state = state);
        }
        self.leaves.extend(leaves);
        Ok(())
    }

    fn try_files(&mut self, request: &mut Request, block: &'a ConfigBlock) -> Result<()> {
        self.settings = &block.settings;
        let Some((files, citation)) = &block.try_files else { return self.serve(request, block) };
        let (fallback, files) = files.split_last().expect("try_files has two arguments or more");
        for ComplexValue { word, .. } in files {
            self.settings = &block.settings;
            let (text, wanted) = match word.text.strip_suffix('/') {
                Some(text) => (text, FileCheck::Directory),
                None => (word.text.as_str(), FileCheck::File),
            };
            let candidate = ComplexValue::of_part(word, text);
            if self.is_assumed_missing(request, &candidate) {
                continue;
            }
            let uri = self.evaluate(request, &candidate)?;
            let name = self.file_name(request, &uri, &block.settings)?;
            let exists = self.exists(request, &name, wanted, &block.settings)?;
            self.when(request, [exists], |router, request| {
                request.state.set(Register::Uri, uri);
                let is_final =
                    wanted == FileCheck::File && block.handler.is_none() && !catches(block, 405);
                if is_final {
                    router.end(request, Next::Nothing)
                } else {
                    router.serve(request, block)
                }
            })?;
        }
        request.comment = Some(citation.clone());
        match fallback.word.text.strip_prefix('=').map(str::parse) {
            Some(Ok(status)) => self.fail(request, block, status),
            Some(Err(_)) => Err(fallback.word.unexpected("a status such as =404")),
            None => self.redirect_to(request, fallback),
        }
    }

    fn serve(&mut self, request: &mut Request, block: &'a ConfigBlock) -> Result<()> {
        if let Some(program) = block.content_program() {
            return Err(program_error(program));
        }
        if block.handler.is_some() {
            return self.pass_to_backend(request, block);
        }
        let reads = self.method_is(request, &["GET", "HEAD", "POST"]);
        self.when(request, [self.labels.not(reads)], |it, request| it.fail(request, block, 405))?;
        let uri = request.state.get(&Register::Uri);
        let is_folder = self.is_folder(&uri);
        self.when(request, [is_folder], |it, request| it.serve_index(request, block, &uri))?;
        if !request.has_ended && [301, 404, 405].iter().any(|&status| catches(block, status)) {
            let name = self.file_name(request, &uri, &block.settings)?;
            let is_file = self.exists(request, &name, FileCheck::File, &block.settings)?;
            self.when(request, [is_file], |router, request| {
                let is_post = router.method_is(request, &["POST"]);
                router.when(request, [is_post], |it, request| it.fail(request, block, 405))?;
                router.end(request, Next::Nothing)
            })?;
            let is_folder = self.exists(request, &name, FileCheck::Directory, &block.settings)?;
            self.when(request, [is_folder], |router, request| router.fail(request, block, 301))?;
            self.fail(request, block, 404)?;
        }
        self.end(request, Next::Nothing)
    }

    /// Whether `uri` asks for a folder's index.
    pub(super) fn is_folder(&mut self, uri: &Term) -> Predicate {
        self.labels.test(uri, [Matcher::Suffix("/".to_owned())])
    }

    fn serve_index(
        &mut self,
        request: &mut Request,
        block: &'a ConfigBlock,
        uri: &Term,
    ) -> Result<()> {
        let settings = &block.settings;
        let folder = self.file_name(request, uri, settings)?;
        let mut names = Vec::new();
        for template in settings.index.iter() {
            names.push((template.word.text.starts_with('/'), self.evaluate(request, template)?));
        }
        if names.is_empty() {
            names.push((false, Term::text("index.html")));
        }
        for (place, (is_absolute, name)) in names.into_iter().enumerate() {
            if is_absolute {
                return self.when(request, [], |router, request| router.redirect(request, name));
            }
            let file = Term::concat([&folder, &name]);
            let exists = self.exists(request, &file, FileCheck::Either, settings)?;
            let target = Term::concat([uri, &name]);
            self.when(request, [exists], |router, request| router.redirect(request, target))?;
            if place == 0 && !request.has_ended {
                let exists = self.exists(request, &folder, FileCheck::Directory, settings)?;
                self.when(request, [self.labels.not(exists)], |it, request| {
                    it.fail(request, block, 404)
                })?;
            }
        }
        if settings.lists_directories {
            let is_listed = self.method_is(request, &["GET", "HEAD"]);
            self.when(request, [is_listed], |router, request| router.end(request, Next::Nothing))?;
        }
        self.fail(request, block, 403)
    }

    /// Whether the request has one of `methods`. If the log has no methods, every request is a GET.
    fn method_is(&mut self, request: &Request, methods: &[&str]) -> Predicate {
        if self.is_in_subrequest || !self.log.has(METHOD) {
            return Predicate::Known(methods.contains(&"GET"));
        }
        let patterns = methods.iter().map(|&method| Matcher::equals(method));
        self.labels.test(&request.state.get(&Register::Method), patterns)
    }

    /// The folder that `settings` serve from.
    pub(super) fn document_root(
        &mut self,
        request: &mut Request,
        settings: &Inherited,
    ) -> Result<Term> {
        match &settings.root {
            Some(Root::Folder(root) | Root::Alias { target: root, .. }) => {
                self.guarding_loops("document_root", &root.word, |it| it.evaluate(request, root))
            }
            None => Ok(Term::text(DEFAULT_ROOT)),
        }
    }

    /// The file for `uri` under `settings`.
    pub(super) fn file_name(
        &mut self,
        request: &mut Request,
        uri: &Term,
        settings: &Inherited,
    ) -> Result<Term> {
        let root = self.document_root(request, settings)?;
        let rest = match &settings.root {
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
    pub(super) fn is_assumed_missing(&self, request: &mut Request, name: &ComplexValue) -> bool {
        let has_extension = |end: &str| end.rsplit('/').next().is_some_and(|it| it.contains('.'));
        let is_missing = self.disk.is_guessed()
            && matches!(name.pieces.last(), Some(Segment::Text(end)) if has_extension(end));
        if is_missing {
            request.state.set(Register::IsGuessed, Term::yes());
        }
        is_missing
    }

    /// Whether `name` exists as the `wanted` kind of entry. Marks `request` if that is a guess.
    pub(super) fn exists(
        &mut self,
        request: &mut Request,
        name: &Term,
        wanted: FileCheck,
        settings: &Inherited,
    ) -> Result<Predicate> {
        if self.disk.is_guessed() {
            request.state.set(Register::IsGuessed, Term::yes());
        }
        let root = self.document_root(request, settings)?;
        self.disk.test(&mut self.labels, name, &root, wanted)
    }
}

fn catches(block: &ConfigBlock, status: u16) -> bool {
    block.settings.error_pages.iter().any(|page| page.statuses.contains(&status))
}
