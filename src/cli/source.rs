//! Where a command's scenario comes from: a file, the built-in ones, or flags.

use std::path::Path;

use super::options::Overrides;
use crate::built_in::{BUILT_IN, BuiltIn};
use crate::import;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Node};
use rlsim_scenario::{Document, RESERVED_LABELS};

/// The file at `path`, or else the built-in scenario of that name.
pub fn scenario(path: &Path) -> Result<Document> {
    let name = path.to_string_lossy();
    match BuiltIn::find(&name) {
        Ok(built_in) if !path.is_file() => built_in.document(),
        Err(_) if !path.exists() && !name.contains(['.', '/', '\\']) => {
            let error = Error::new(format!("`{name}` is neither a file nor a built-in scenario"));
            Err(error.suggest(&name, BUILT_IN.iter().map(|scenario| scenario.name)))
        }
        _ => Document::load(path).map_err(|error| match import::is_nginx_file(path) {
            true => Error::new(format!("{name} is an nginx configuration, not a scenario"))
                .help(format!("replay a log through it: rlsim replay access.log --config {name}"))
                .help(format!("or make it a scenario: rlsim import {name} > site.toml")),
            false => error,
        }),
    }
}

/// Adds each of `specs` as a layer. A layer without a `name` is named after its type, or `limit` if
/// it has several types. A repeated name gets a number.
pub fn add_layers(document: &mut Document, specs: &[String]) -> Result<()> {
    let mut names: Vec<String> = Vec::new();
    for spec in specs {
        let mut table = settings::spec(&SourceSpan::of_layer(spec))?;
        let written =
            table.remove("name").map(|it| it.node.text("a name").map(str::to_owned)).transpose()?;
        let kind = table.get("type").and_then(|kind| kind.text("").ok()).map(str::to_lowercase);
        let stem = written.or(kind.filter(|kind| kind != "all")).unwrap_or("limit".to_owned());
        let name = unused_name(&stem, &names);
        document.overlay(&table.under(&name).under("layer"));
        names.push(name);
    }
    Ok(())
}

/// A scenario of `specs` alone. Its traffic is one placeholder request, which carries every label
/// that the layers use.
pub fn layers_alone(specs: &[String], overrides: &Overrides) -> Result<Document> {
    // A product may filter on `method` without a `match`.
    let traffic = r#"traffic.any = { pattern = "burst", size = 1, request.method = "0" }"#;
    let mut document = Document::parse("layers", &SourceSpan::of("", traffic))?;
    add_layers(&mut document, specs)?;
    overrides.apply(&mut document)?;

    let mut labels = Vec::new();
    for layer in document.table.inner("layer").into_iter().flat_map(|layers| &layers.entries) {
        let layer = layer.node.table()?;
        for part in layer.get("key").into_iter().flat_map(Node::items) {
            labels.extend(part.text("a label")?.split('|').map(|name| name.trim().to_owned()));
        }
        let conditions = ["match", "except"].into_iter().filter_map(|key| layer.inner(key));
        labels.extend(conditions.flat_map(|it| &it.entries).map(|it| it.key.clone()));
    }
    // An empty name is a mistake, and rlsim sets the others itself.
    labels.retain(|it| !["", "ip"].contains(&&**it) && !RESERVED_LABELS.contains(&&**it));
    for label in labels {
        // The value has no letters, so that no filter can miss it by letter case.
        let mut carried: ConfigTable = settings::assignment(&SourceSpan::of("", "label=0"))?;
        carried.entries[0].key = label;
        document.overlay(&carried.under("request").under("any").under("traffic"));
    }
    Ok(document)
}

/// The first of `stem`, `stem-2`, `stem-3` and so on that is not among `taken`, in any letter case.
pub fn unused_name(stem: &str, taken: &[String]) -> String {
    let is_free =
        |name: &String| taken.iter().all(|other| other.to_lowercase() != name.to_lowercase());
    let numbered = (2..).map(|number| format!("{stem}-{number}"));
    std::iter::once(stem.to_owned()).chain(numbered).find(is_free).unwrap_or_default()
}
