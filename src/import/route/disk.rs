//! Which files exist on the server: by the user's list, or else by a guess.

use std::collections::{BTreeSet, HashMap};

use crate::import::labels::{Case, Expression, Fragment, LabelGraph, Matcher, Term};
use rlsim_base::error::Result;

pub const FILE: &str = "file";
pub const DIRECTORY: &str = "directory";
/// The end of a path that has a file extension.
const EXTENSION: &str = r"\.[^/.]+$";

#[derive(Debug, Default)]
pub struct Disk {
    /// The listed paths. One that ends in a slash is a directory.
    list: Option<Vec<String>>,
    /// Caches, by file name and root, whether the name is a file, a directory or missing.
    kinds: HashMap<(Term, Term), Term>,
    /// The roots that were searched, and whether the list has anything in any of them.
    roots: BTreeSet<String>,
    has_found: bool,
}

impl Disk {
    /// Reads `list`, which has one path on each line: absolute, or relative to the `root`.
    pub fn listed(list: &str) -> Self {
        let lines = list.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
        let paths = lines.map(|line| line.strip_prefix("./").unwrap_or(line).to_owned());
        Self { list: Some(paths.collect()), ..Self::default() }
    }

    pub fn is_guessed(&self) -> bool {
        self.list.is_none()
    }

    /// Whether any file was looked for without a list.
    pub fn has_guessed(&self) -> bool {
        self.is_guessed() && !self.kinds.is_empty()
    }

    /// The roots that were searched, if the list has no path in any of them.
    pub fn missed_roots(&self) -> Option<&BTreeSet<String>> {
        (!self.has_found && !self.roots.is_empty()).then_some(&self.roots)
    }

    /// Whether `name` is a [`FILE`], a [`DIRECTORY`] or missing, in a server with `root`.
    pub fn kind_of(&mut self, labels: &mut LabelGraph, name: &Term, root: &Term) -> Result<Term> {
        let key = (name.clone(), root.clone());
        let kind = match self.kinds.get(&key) {
            Some(kind) => kind.clone(),
            None if self.is_guessed() => guess(labels, name, root)?,
            None => self.look_up(labels, name, root),
        };
        self.kinds.insert(key, kind.clone());
        Ok(kind)
    }

    fn look_up(&mut self, labels: &mut LabelGraph, name: &Term, root: &Term) -> Term {
        let root = root.constant().map(|root| root.trim_end_matches('/'));
        let paths = self.list.iter().flatten().flat_map(|path| spellings(path, root));
        let mut files = BTreeSet::from_iter(paths);
        if let Some(root) = root {
            self.has_found |= files.iter().any(|path| path.starts_with(root));
            self.roots.insert(root.to_owned());
        }
        // A listed path with others below it is a directory, as in the output of `find`.
        let parents =
            files.iter().flat_map(|path| path.match_indices('/').map(|(at, _)| &path[..at]));
        let parents = BTreeSet::from_iter(parents.chain(root));
        let directories =
            BTreeSet::from_iter(parents.iter().flat_map(|&it| [it.to_owned(), format!("{it}/")]));
        files.retain(|path| !directories.contains(path));
        // Removing the name's constant start and end from the listed paths saves a label.
        let (start, middle, end) = split_fixed_ends(name);
        let rules = [(files, FILE), (directories, DIRECTORY)].map(|(paths, kind)| {
            let fitting = paths.iter().filter_map(|it| it.strip_prefix(start)?.strip_suffix(end));
            Case::new([labels.test(&middle, fitting.map(Matcher::equals))], Term::text(kind))
        });
        let comment = "Whether the list of files has the path as a file or as a directory";
        labels.choose_citing("on_disk", Some(&comment.into()), rules)
    }
}

/// The file names that the listed `path` may stand for in a server with `root`.
fn spellings(path: &str, root: Option<&str>) -> Vec<String> {
    let mut names = vec![path.to_owned()];
    match root {
        Some(root) if !path.starts_with('/') => names.push(format!("{root}/{path}")),
        // A relative root lies below nginx's own folder.
        Some(root) if !root.starts_with('/') => {
            names.extend(path.find(&format!("/{root}/")).map(|at| path[at + 1..].to_owned()));
        }
        _ => {}
    }
    names
}

/// A name with a file extension is a file, the root is a directory, and nothing else exists.
fn guess(labels: &mut LabelGraph, name: &Term, root: &Term) -> Result<Term> {
    let extension = Expression::new(EXTENSION, false)?;
    let end = name.parts().last().and_then(Fragment::text);
    if end.is_some_and(|end| extension.is_match(end)) && name != root {
        return Ok(Term::text(FILE));
    }
    let path = strip_root(name, root);
    let rules = [
        Case::new([labels.matches(&path, &extension)], Term::text(FILE)),
        Case::new([labels.test(&path, ["/", ""].map(Matcher::equals))], Term::text(DIRECTORY)),
    ];
    let comment =
        "A guess, because --files was not given: only paths with a file extension exist".into();
    Ok(labels.choose_citing("on_disk", Some(&comment), rules))
}

fn strip_root(name: &Term, root: &Term) -> Term {
    let mut parts = name.parts().to_vec();
    for part in root.parts() {
        match (parts.first_mut(), part) {
            (Some(first), _) if first == part => drop(parts.remove(0)),
            (Some(Fragment::Text(text)), Fragment::Text(start)) if text.starts_with(start) => {
                text.drain(..start.len());
            }
            _ => return name.clone(),
        }
    }
    parts.into_iter().collect()
}

fn split_fixed_ends(name: &Term) -> (&str, Term, &str) {
    let (start, parts) = match name.parts() {
        [Fragment::Text(start), rest @ ..] => (start.as_str(), rest),
        parts => ("", parts),
    };
    let (end, parts) = match parts {
        [rest @ .., Fragment::Text(end)] => (end.as_str(), rest),
        parts => ("", parts),
    };
    (start, parts.iter().cloned().collect(), end)
}
