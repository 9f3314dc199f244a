//! The JSON Schema, against the scenarios and the reference.

use std::collections::BTreeSet;
use std::process::Command;

use rlsim::built_in::BUILT_IN;
use rlsim_base::error::SourceSpan;
use rlsim_base::settings::ConfigTable;
use rlsim_scenario::product::PRODUCTS;
use rlsim_scenario::schema;
use serde_json::Value;

use crate::common::{Sandbox, in_repository};

#[test]
#[ignore = "needs the jsonschema command"]
fn shipped_scenarios_validate_and_misspelt_ones_do_not() {
    let sandbox = Sandbox::new();
    sandbox.write("schema.json", sandbox.succeeds("schema"));
    let validate = |tomls: &[&str]| {
        let mut command = Command::new("jsonschema");
        for (index, toml) in tomls.iter().enumerate() {
            let table = ConfigTable::parse(&SourceSpan::of("", *toml)).unwrap();
            sandbox.write(&format!("{index}.json"), serde_json::to_string(&table).unwrap());
            command.arg(format!("--instance={index}.json"));
        }
        command.arg("schema.json").current_dir(sandbox.path("")).output().unwrap()
    };
    let shipped = validate(&BUILT_IN.iter().map(|scenario| scenario.text).collect::<Vec<_>>());
    assert!(shipped.status.success(), "{}", String::from_utf8_lossy(&shipped.stderr));
    for bad in [
        "duraton = '1m'",
        "layer.api = { type = 'gcra', brust = 2 }",
        "layer.api = { type = 'fixed-window', burst = 2 }",
        "layer.api.type = 'token-buket'",
        "layer.api = { type = 'gcra', limit = 5 }",
        "layer.api = { type = 'traefik', limit = '5/s' }",
        "setup.a.traffic.t.retry.atempts = 2",
    ] {
        assert!(!validate(&[bad]).status.success(), "{bad}");
    }
}

fn keys(schema: &Value, found: &mut BTreeSet<String>) {
    match schema {
        Value::Array(items) => items.iter().for_each(|item| keys(item, found)),
        Value::Object(members) => {
            found.extend(
                schema["properties"].as_object().into_iter().flat_map(|it| it.keys().cloned()),
            );
            members.values().for_each(|member| keys(member, found));
        }
        _ => {}
    }
}

#[test]
fn the_reference_names_every_key() {
    let pages =
        ["docs/reference/scenarios.md", "docs/reference/algorithms.md", "docs/guides/figures.md"]
            .map(|page| std::fs::read_to_string(in_repository(page)).unwrap());
    let text = pages.concat();
    let words: BTreeSet<_> = text
        .split('`')
        .skip(1)
        .step_by(2)
        .flat_map(|code| code.split(|c: char| !c.is_alphanumeric() && c != '_'))
        .collect();
    let mut all = BTreeSet::new();
    keys(&schema(), &mut all);
    // The page of products is made from their declarations.
    let is_parameter = |key: &str| PRODUCTS.iter().any(|product| product.has_parameter(key));
    all.retain(|key| !words.contains(key.as_str()) && !is_parameter(key));
    assert!(all.is_empty(), "{all:?}");
}
