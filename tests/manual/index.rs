//! `output/README.md`: each exhibit's title, story and lead chart.

use crate::common::in_repository;
use crate::gallery::{self, EXHIBITS, Exhibit};
use crate::markdown::slug;
use crate::read;

pub const PATH: &str = "output/README.md";

/// The order of the gallery. What is not named here comes last.
const SECTIONS: &[(&str, &[&str])] = &[
    (
        "The algorithms",
        &["explain", "boundary", "compare", "products", "worst-case", "burst", "steady", "shaping"],
    ),
    ("Your own traffic", &["access", "access-sweep"]),
    ("Where to limit", &["placement", "layered", "pacing", "tiers", "plans", "llm-gateway"]),
    ("Overload and retries", &["retry-storm", "metastable", "defence"]),
    (
        "Distributed limits",
        &["replicas", "race", "clock-skew", "contention", "outage", "regions", "key-memory"],
    ),
    ("Adaptive limits", &["adaptive", "static-and-dynamic", "autoscale", "forecast"]),
    ("Abuse", &["bots", "addresses", "credential-stuffing", "monitoring", "microblog"]),
];

const OPENING: &str = "\
# Gallery

This page shows the result of each built-in scenario, and examples of `explain`, `compare`, `worst-case`, `replay` and
`sweep`. Run a command from the repository's root to get its full output, including `report.html` and the timelines.
To regenerate the whole gallery, run `RLSIM_UPDATE=1 cargo test --test manual`.
";

pub fn text() -> Result<String, String> {
    let is_placed = |it: &&Exhibit| SECTIONS.iter().any(|(_, names)| names.contains(&it.name));
    let mut sections: Vec<(&str, Vec<&Exhibit>)> = Vec::new();
    for (heading, names) in SECTIONS {
        sections.push((heading, names.iter().copied().filter_map(Exhibit::find).collect()));
    }
    let is_figure = |it: &Exhibit| gallery::FIGURES.iter().any(|(name, _)| *name == it.name);
    sections
        .push(("More", EXHIBITS.iter().filter(|it| !is_placed(it) && !is_figure(it)).collect()));

    let (mut contents, mut body) = (String::new(), String::new());
    for (heading, exhibits) in sections.iter().filter(|section| !section.1.is_empty()) {
        body += &format!("\n## {heading}\n");
        let mut names = Vec::new();
        for exhibit in exhibits {
            let (title, text) = entry(exhibit)?;
            names.push(format!("[{}](#{})", exhibit.name, slug(&title)));
            body += &format!("\n### {title}\n\n{text}\n");
        }
        contents += &format!("- **{heading}:** {}\n", names.join(", "));
    }
    Ok(format!("{OPENING}\n{contents}{body}"))
}

/// An exhibit's title, and the text under it.
fn entry(exhibit: &Exhibit) -> Result<(String, String), String> {
    let (Exhibit { name, command, .. }, files) = (exhibit, gallery::kept(&exhibit.folder()?));
    let mut blocks = files["summary.md"].split("\n\n");
    let title = blocks.next().unwrap_or_default().trim_start_matches("# ");
    let title = exhibit.title.unwrap_or(title);
    let finding = blocks.clone().next().filter(|block| !block.starts_with(['!', '#']));
    let chart = blocks.find_map(|block| block.strip_prefix("![")?.rsplit_once("]("));
    let (Some(finding), Some((about, file))) = (finding, chart) else {
        return Err(format!("output/{name}/summary.md needs a finding and a chart"));
    };
    let source = command.split(' ').find(|word| word.starts_with("scenarios/"));
    let links = [
        Some(format!("[All charts and tables]({name}/summary.md)")),
        source.map(|path| format!("[scenario](../{path})")),
    ];
    let links = links.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let lesson = source.map(|path| lesson(&read(&in_repository(path))));
    let story = Vec::from_iter(lesson.as_deref().into_iter().chain([finding])).join("\n\n");
    let image = format!("![{about}]({name}/{}", file.trim_end());
    Ok((title.to_owned(), format!("{story}\n\n{image}\n\n```sh\n{command}\n```\n\n{links}")))
}

/// The comment that opens a scenario, up to any indented list.
fn lesson(scenario: &str) -> String {
    let comments = scenario.lines().map_while(|line| line.strip_prefix('#'));
    let prose = comments.take_while(|line| !line.starts_with("  ")).map(str::trim);
    Vec::from_iter(prose).join("\n").trim().to_owned()
}

/// The folders that `index` shows although no exhibit writes them any more. A reader's own runs in
/// `output/` were never in an index, and so are not among them.
pub fn retired(index: &str) -> impl Iterator<Item = &str> {
    let links = index.split("](").skip(1).filter_map(|rest| rest.split_once(')'));
    let folders = links.filter_map(|(target, _)| target.strip_suffix("/summary.md"));
    let is_name = |name: &&str| !name.is_empty() && !name.contains(['/', '\\', '.']);
    folders.filter(is_name).filter(|name| Exhibit::find(name).is_none())
}

#[test]
fn only_a_folder_that_lost_its_exhibit_is_retired() {
    let index = "[a](burst/summary.md) ![b](gone/a.svg) [c](gone/summary.md) [d](../summary.md)";
    assert_eq!(Vec::from_iter(retired(index)), ["gone"]);
}
