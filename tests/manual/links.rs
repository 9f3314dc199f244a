//! The relative links and images of a page.

use std::fs;

use crate::common::in_repository;
use crate::gallery::{self, Exhibit};
use crate::index;
use crate::markdown::{prose, slug};

/// Each link of the page at `path` that leads to no file, or to no heading of its file.
pub fn broken(path: &str, text: &str) -> Vec<String> {
    let mut problems = Vec::new();
    for (number, line) in prose(text) {
        // Every second piece is code.
        let line: String = line.split('`').step_by(2).collect();
        for (opening, closing) in [("](", ')'), ("src=\"", '"'), ("href=\"", '"')] {
            let targets = line.split(opening).skip(1).filter_map(|rest| rest.split(closing).next());
            let targets = targets.filter(|target| !target.contains(':'));
            let faults = targets.filter_map(|it| Some((it, follow(path, text, it).err()?)));
            problems.extend(faults.map(|(it, why)| format!("{path}:{number}: `{it}`: {why}")));
        }
    }
    problems
}

fn follow(page: &str, text: &str, target: &str) -> Result<(), String> {
    let (file, anchor) = target.split_once('#').unwrap_or((target, ""));
    let mut parts: Vec<_> = page.split('/').collect();
    parts.pop();
    for part in file.split('/').filter(|part| !["", "."].contains(part)) {
        if part != ".." {
            parts.push(part);
        } else if parts.pop().is_none() {
            return Err("it leaves the repository".to_owned());
        }
    }
    // What is under output/ is held against today's runs, and not against what a reader left there.
    let linked = match parts[..] {
        _ if file.is_empty() => text.to_owned(),
        ["output"] | ["output", "README.md"] => index::text()?,
        ["output", name, ref rest @ ..] => {
            let mut kept =
                gallery::kept(&Exhibit::find(name).ok_or("the gallery has no such run")?.folder()?);
            let names = Vec::from_iter(kept.keys().cloned()).join(", ");
            let file = rest.first().unwrap_or(&"summary.md");
            kept.remove(*file).ok_or(format!("the gallery keeps only {names}"))?
        }
        _ if !in_repository(&parts.join("/")).exists() => {
            return Err("there is no such file".into());
        }
        _ => fs::read_to_string(in_repository(&parts.join("/"))).unwrap_or_default(),
    };
    let mut headings = prose(&linked).filter_map(|(_, line)| line.strip_prefix('#'));
    if anchor.is_empty() || headings.any(|it| slug(it.trim_start_matches('#')) == anchor) {
        Ok(())
    } else {
        Err("there is no such heading".to_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn missing_files_headings_and_charts_are_found() {
        let good = "# The `gcra` rule\n[a](../Cargo.toml) [b](#the-gcra-rule) `[c](code)` \
                    [d](https://example.com) [`e`](reference/algorithms.md#gcra) \
                    [f](../output/burst/summary.csv)";
        assert_eq!(broken("docs/a.md", good), [""; 0]);
        let bad = "[a](Cargo.toml)\n[b](reference/algorithms.md#nothing)\n\
                   ![c](../output/burst/nothing.svg)\n\
                   [d](../output/burst/report.html)\n<img src=\"../../a.svg\">";
        assert_eq!(broken("docs/a.md", bad).len(), 5);
    }
}
