//! Keeps `output/`, README.md and `docs/` true to what the program does.
//!
//! | Command | Does |
//! |---|---|
//! | `cargo test --test manual` | fails if a command, a link, a table or the gallery is wrong |
//! | `RLSIM_UPDATE=1 cargo test --test manual` | makes the gallery and every table again |
//! | `RLSIM_UPDATE=docs/a.md,docs/b.md cargo test --test manual` | fills those pages alone |
//!
//! `page.rs` describes what a page can ask for.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../common/mod.rs"]
mod common;
mod gallery;
mod index;
mod links;
mod markdown;
mod page;
mod shell;
mod tables;

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use common::in_repository;
use page::Page;

/// What `RLSIM_UPDATE` asks to be written.
#[derive(PartialEq)]
enum Update {
    Nothing,
    Everything,
    Pages(Vec<String>),
}

static UPDATE: LazyLock<Update> =
    LazyLock::new(|| match std::env::var("RLSIM_UPDATE").unwrap_or_default().as_str() {
        "" | "0" => Update::Nothing,
        "1" => Update::Everything,
        pages => Update::Pages(pages.split(',').map(str::to_owned).collect()),
    });

/// Each page with its commands run, and written back if that is asked for.
static PAGES: LazyLock<Vec<Page>> = LazyLock::new(|| {
    let paths = match &*UPDATE {
        Update::Pages(paths) => paths.clone(),
        _ => {
            let docs = files_under("docs").into_iter().filter(|path| path.ends_with(".md"));
            let readme = Some("README.md".to_owned()).filter(|path| in_repository(path).exists());
            readme.into_iter().chain(docs).collect()
        }
    };
    let pages = in_parallel(&paths, |path| Page::follow(path, &read(&in_repository(path))));
    for page in pages.iter().filter(|_| *UPDATE != Update::Nothing) {
        fs::write(in_repository(&page.path), &page.filled).unwrap();
    }
    pages
});

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// The files in and below a folder of the repository, by their paths from its root, in order.
fn files_under(folder: &str) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(in_repository(folder)).unwrap().map(Result::unwrap) {
        let path = format!("{folder}/{}", entry.file_name().to_string_lossy());
        if entry.path().is_dir() { files.extend(files_under(&path)) } else { files.push(path) }
    }
    files.sort();
    files
}

fn in_parallel<T: Sync, U: Send>(items: &[T], work: impl Fn(&T) -> U + Sync) -> Vec<U> {
    use rayon::prelude::*;
    items.par_iter().with_max_len(1).map(&work).collect()
}

fn assert_none(problems: impl IntoIterator<Item = String>) {
    let problems = Vec::from_iter(problems);
    assert!(problems.is_empty(), "\n{}\n", problems.join("\n"));
}

fn stale(path: &str) -> String {
    format!("{path} is stale; run `RLSIM_UPDATE=1 cargo test --test manual`")
}

#[test]
fn every_command_in_the_manual_succeeds() {
    assert_none(PAGES.iter().flat_map(|page| page.problems.clone()));
}

#[test]
fn every_shipped_scenario_meets_its_expectations() {
    if !matches!(*UPDATE, Update::Pages(_)) {
        let failures = in_parallel(&gallery::EXHIBITS, |exhibit| exhibit.folder().err());
        assert_none(failures.into_iter().flatten());
    }
}

#[test]
fn the_tables_in_the_manual_are_fresh() {
    let is_stale = |page: &&Page| read(&in_repository(&page.path)) != page.filled;
    assert_none(PAGES.iter().filter(is_stale).map(|page| stale(&page.path)));
}

#[test]
fn every_link_in_the_manual_leads_somewhere() {
    assert_none(PAGES.iter().flat_map(|page| links::broken(&page.path, &page.filled)));
}

#[test]
fn the_gallery_is_fresh_and_small() {
    const MAX_BYTES: usize = 10_000_000;
    const MAX_BYTES_A_CHART: usize = 200_000;
    if matches!(*UPDATE, Update::Pages(_)) {
        return;
    }
    let index = index::text().unwrap_or_else(|problem| panic!("{problem}"));
    let (mut problems, mut bytes) = (links::broken(index::PATH, &index), index.len());
    let before = fs::read_to_string(in_repository(index::PATH)).unwrap_or_default();
    let retired = index::retired(&before).map(|name| format!("output/{name}"));
    for path in retired.filter(|path| in_repository(path).exists()) {
        match *UPDATE {
            Update::Everything => fs::remove_dir_all(in_repository(&path)).unwrap(),
            _ => problems.push(stale(&path)),
        }
    }
    if *UPDATE == Update::Everything {
        fs::write(in_repository(index::PATH), &index).unwrap();
    }
    if fs::read_to_string(in_repository(index::PATH)).ok() != Some(index) {
        problems.push(stale(index::PATH));
    }
    for exhibit in gallery::EXHIBITS.iter() {
        let path = format!("output/{}", exhibit.name);
        let (fresh, kept) =
            (gallery::kept(&exhibit.folder().unwrap()), gallery::kept(&in_repository(&path)));
        let mut names =
            Vec::from_iter(fresh.keys().chain(kept.keys().filter(|it| !fresh.contains_key(*it))));
        names.retain(|&name| fresh.get(name) != kept.get(name));
        problems.extend(names.iter().map(|name| stale(&format!("{path}/{name}"))));
        problems.extend(links::broken(&format!("{path}/summary.md"), &fresh["summary.md"]));
        for (name, text) in &fresh {
            bytes += text.len();
            if name.ends_with(".svg") && text.len() >= MAX_BYTES_A_CHART {
                problems.push(format!("{path}/{name} has {} bytes", text.len()));
            }
        }
    }
    problems.extend((bytes >= MAX_BYTES).then(|| format!("the gallery has {bytes} bytes")));
    assert_none(problems);
}
