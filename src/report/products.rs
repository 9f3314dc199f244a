//! What `rlsim products` prints, for the terminal or as Markdown.

use itertools::Itertools;

use crate::report::terminal;
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::settings;
use rlsim_base::units::{Nanos, Rate};
use rlsim_scenario::product::{Agreement, Category, Example, PRODUCTS, Product, Profile};

const EXAMPLE_LIMIT: Rate = Rate::new(100, Nanos::MINUTE);

/// A block of a product's description. Its text is Markdown.
#[derive(Debug)]
enum Element {
    Heading(String),
    Paragraph(String),
    List(&'static str, Vec<String>),
    /// Lines that are never wrapped.
    Code(Vec<String>),
    /// A header and rows, of which only the last column is wrapped.
    Table(Vec<&'static str>, Vec<Vec<String>>),
}

#[derive(Debug, Default)]
pub struct Description(Vec<Element>);

impl Description {
    pub fn list() -> Self {
        let row = |product: &Product| {
            let Product { name, title, category, profile, .. } = product;
            let Profile { defaults, evidence, .. } = profile;
            let kind = if *category == Category::Library { "library" } else { "gateway" };
            let evidence = if evidence.recorded.is_some() { "recorded" } else { "from source" };
            let (name, key) = (format!("`{name}`"), format!("`{}`", defaults.key));
            let status = defaults.status.to_string();
            [&*name, title, kind, &key, &status, evidence].map(String::from).into()
        };
        let header = vec!["Type", "Product", "Kind", "Key", "Status", "Evidence"];
        Self(vec![Element::Table(header, PRODUCTS.iter().map(row).collect())])
    }

    pub fn of<'a>(products: impl IntoIterator<Item = &'a &'static Product>) -> Result<Self> {
        products.into_iter().map(|it| section(it)).flatten_ok().try_collect().map(Self)
    }

    pub fn markdown(&self) -> String {
        let row = |cells: &[String]| {
            format!("| {} |\n", cells.iter().map(|cell| cell.replace('|', r"\|")).join(" | "))
        };
        let block = |block: &Element| match block {
            Element::Heading(text) => format!("## {text}\n"),
            Element::Paragraph(text) => hanging("", text),
            Element::List(caption, items) => format!("{caption}\n\n{}", bullets(items)),
            Element::Code(lines) => format!("```text\n{}\n```\n", lines.join("\n")),
            Element::Table(header, rows) => {
                let body: String = rows.iter().map(|cells| row(cells)).collect();
                format!("| {} |\n{}|\n{body}", header.join(" | "), "|---".repeat(header.len()))
            }
        };
        self.0.iter().map(block).join("\n")
    }

    pub fn text(&self) -> String {
        let block = |block: &Element| match block {
            Element::Heading(text) => format!("{text}\n{}\n", "─".repeat(text.chars().count())),
            Element::Paragraph(text) => hanging("", text),
            Element::List(caption, items) => format!("{caption}\n{}", bullets(items)),
            Element::Code(lines) => lines.iter().map(|line| format!("  {line}\n")).collect(),
            Element::Table(header, rows) => columns(header, rows),
        };
        self.0.iter().map(block).join("\n")
    }
}

fn section(product: &'static Product) -> Result<Vec<Element>> {
    let Profile { defaults, evidence, unmodelled, rule, surprises, .. } = product.profile;
    let parameters = product.parameters.iter();
    let parameters =
        parameters.map(|key| vec![format!("`{}`", key.name()), key.about.trim().to_owned()]);
    let key = match defaults.key {
        "global" => "all clients share one limit".to_owned(),
        key => format!("it limits each `{key}`"),
    };
    let header = if defaults.tells_retry { "a" } else { "no" };
    let costs =
        if defaults.weighs_cost { "charges each request its cost" } else { "ignores costs" };
    let answer = format!(
        "By default {key}. It rejects with status {} and {header} Retry-After header. It {costs}.",
        defaults.status,
    );
    let unmodelled = unmodelled.iter().map(|(key, advice)| format!("`{key}`: {advice}."));
    let basis = match evidence.recorded {
        Some(source) => vec![
            format!("Recorded from {source}."),
            format!("Taken from its source or documentation, not recorded: {}.", evidence.read),
        ],
        None => vec![format!("Not recorded. Based on {}.", evidence.read)],
    };
    let near = evidence.near.iter().map(|Agreement { mode, agreed, requests, .. }| {
        format!(
            "Approximate for {mode}: {agreed} of {requests} recorded requests get the same \
            decision and delay."
        )
    });
    let examples: Vec<_> =
        product.examples_at(EXAMPLE_LIMIT).map(|it| example(product, &it)).try_collect()?;
    let mut blocks = vec![
        Element::Heading(product.title.to_owned()),
        Element::Paragraph(rule.to_owned()),
        Element::Code(examples.concat()),
        Element::Table(vec!["Parameter", "Meaning"], parameters.collect()),
        Element::Paragraph(answer),
        Element::List("Watch out:", surprises.iter().map(|&it| it.to_owned()).collect()),
        Element::List("Not supported (using one is an error):", unmodelled.collect()),
        Element::List("Evidence:", basis.into_iter().chain(near).collect()),
    ];
    blocks.retain(|block| !matches!(block, Element::List(_, items) if items.is_empty()));
    Ok(blocks)
}

/// An example's SPEC, and under it the layers that it expands to.
fn example(product: &'static Product, Example { spec, .. }: &Example) -> Result<Vec<String>> {
    let layers = product.expand(product.name, settings::spec(&SourceSpan::of_layer(spec))?)?;
    let expansion = layers.iter().take(1).flat_map(|layer| &layer.origin.expansion);
    Ok([spec.clone()].into_iter().chain(expansion.map(|it| format!("  = {it}"))).collect())
}

fn hanging(label: &str, text: &str) -> String {
    terminal::hanging(label, text, usize::MAX).into_iter().map(|line| line + "\n").collect()
}

fn bullets(items: &[String]) -> String {
    items.iter().map(|item| hanging("- ", item)).collect()
}

fn columns(header: &[&str], rows: &[Vec<String>]) -> String {
    let header = Vec::from_iter(header.iter().map(|&name| name.to_owned()));
    let rows = || [&header].into_iter().chain(rows);
    let width = |at: usize| rows().map(|row| row[at].trim_matches('`').len()).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let padded = |at: usize| format!("{:1$}  ", row[at].trim_matches('`'), width(at));
        hanging(&String::from_iter((0..row.len() - 1).map(padded)), &row[row.len() - 1])
    };
    rows().map(line).collect()
}
