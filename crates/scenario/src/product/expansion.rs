//! Turns the table of a product's layer into the tables of general layers.

use std::sync::Arc;

use itertools::Itertools;

use super::declaration::{Defaults, Part, Product};
use super::parameters::written_key;
use rlsim_base::error::{Error, Result, SourceSpan};
use rlsim_base::settings::{self, ConfigTable, Entry, Value};

/// The keys of general layers that every product takes besides its own parameters.
const LAYER_KEYS: [&str; 13] = [
    "key",
    "ip_prefix",
    "match",
    "except",
    "at",
    "fallback",
    "shadow",
    "retry_after",
    "ban",
    "peak_over",
    "measure_state",
    "store",
    "sync",
];

/// A layer of a scenario whose type is a product.
#[derive(Debug)]
pub struct ProductUse {
    pub name: String,
    pub product: &'static Product,
    /// The settings as written.
    pub table: ConfigTable,
    /// The SPEC of each layer that it expands to, without the keys that are passed on as written.
    pub expansion: Vec<String>,
    /// The labels in the key that come from the product's defaults, and not from the scenario.
    pub implied_labels: Vec<String>,
}

/// One of the general layers that a product expands to.
#[derive(Debug)]
pub struct ExpandedLayer {
    /// The layer's own name, followed by that of the part if there are several.
    pub name: String,
    pub kind: &'static str,
    pub table: ConfigTable,
    pub origin: Arc<ProductUse>,
}

impl Product {
    /// Whether the product takes the general `key`, and passes it on to its layers.
    pub fn passes_on(&self, key: &str) -> bool {
        match key {
            "cost" => self.profile.defaults.weighs_cost,
            "status" => !self.profile.defaults.has_status_parameter,
            _ => LAYER_KEYS.contains(&key),
        }
    }

    /// Whether `key` is one of the product's own parameters, simulated or not.
    pub fn has_parameter(&self, key: &str) -> bool {
        self.parameters.iter().any(|known| known.name() == key)
            || self.profile.unmodelled.iter().any(|known| known.0 == key)
    }

    /// The refusal of `key`, if that is a parameter that is not modelled.
    pub fn refuse_unmodelled(&self, key: &str) -> Option<Error> {
        let (_, advice) = self.profile.unmodelled.iter().find(|known| known.0 == key)?;
        let message = format!("`{key}` is not modelled, and it changes what {} decides", self.name);
        Some(Error::new(message).help(*advice))
    }

    /// The general layers for the layer `name`, whose `table` holds only keys that the product
    /// takes.
    pub fn expand(&'static self, name: &str, table: ConfigTable) -> Result<Vec<ExpandedLayer>> {
        let parts = (self.parts)(&table).map_err(|error| table.locate(error))?;
        let mut passed_on = table.clone();
        passed_on.entries.retain(|entry| self.passes_on(&entry.key));
        let defaults = self.profile.defaults;
        let key = written_key(&table).and_then(|key| defaults.translated(key));
        if key.is_some() {
            passed_on.remove("key");
        }
        let has_several = parts.len() > 1;
        let complete = |part: Part| {
            let charge = part.group_charge.filter(|_| has_several);
            let group = charge.map(|_| toml::Value::from(name));
            let part = part.with_some("group", group).with_some("group_charge", charge);
            let part = if table.has("store") { part.without("shared") } else { part };
            let part = defaults.fill(part, key.as_deref());
            passed_on.entries.iter().fold(part, |part, written| part.without(&written.key))
        };
        let parts = Vec::from_iter(parts.into_iter().map(complete));
        let written = written_key(&table).map_or("", |key| defaults.word(key));
        let labels = parts.iter().filter_map(|part| part.get("key")).flat_map(|key| key.split('|'));
        let implied = labels.filter(|label| !written.split('|').contains(label));
        let origin = Arc::new(ProductUse {
            name: name.to_owned(),
            product: self,
            expansion: parts.iter().map(Part::to_string).collect(),
            implied_labels: implied.map(str::to_owned).collect(),
            table,
        });
        let layer = |part: &Part| {
            let source = format!("the expansion of the {} layer `{name}`", self.name);
            let mut table = settings::spec(&SourceSpan::of(source, part.to_string()))?;
            // The `block` part rejects the requests that lack the key. If it counted by that key,
            // it would skip exactly those requests.
            let is_passed = |it: &&Entry| part.kind != "block" || it.key != "key";
            passed_on.entries.iter().filter(is_passed).for_each(|entry| merge(&mut table, entry));
            let name = if has_several { format!("{name}/{}", part.name) } else { name.to_owned() };
            Ok(ExpandedLayer { name, kind: part.kind, table, origin: Arc::clone(&origin) })
        };
        parts.iter().map(layer).collect()
    }
}

impl Defaults {
    /// The label for a key that was `written` with the product's own name for it.
    fn word<'a>(&self, written: &'a str) -> &'a str {
        self.key_words.iter().find(|word| word.0 == written).map_or(written, |word| word.1)
    }

    /// The `key` that the general layer needs for the `written` one, if the two differ.
    fn translated(&self, written: &str) -> Option<String> {
        let key = self.word(written);
        let is_plain = key.chars().all(|c| c.is_ascii_alphanumeric() || "_-.|".contains(c));
        let may_be_absent = !matches!(key.rsplit('|').next(), Some("ip" | "client" | "global"));
        match self.key_fallback {
            Some(fallback) if is_plain && may_be_absent => Some(format!("{key}|{fallback}")),
            _ => (key != written).then(|| key.to_owned()),
        }
    }

    /// Adds the keys for which the product's defaults differ from those of `part`'s type.
    fn fill(&self, part: Part, key: Option<&str>) -> Part {
        if part.kind == "block" {
            return part;
        }
        let is_rate_limit = part.kind != "concurrency";
        let part = if key.is_some() { part.without("key").with_some("key", key) } else { part };
        let part = part
            .with_if(!is_rate_limit || self.key != "client", "key", self.key)
            .with("status", self.status)
            .with_if(is_rate_limit && !self.tells_retry, "retry_after", false)
            .with_if(is_rate_limit && !self.weighs_cost, "cost", 1);
        // An `nginx` layer sends no Retry-After and ignores costs anyway.
        let part =
            if part.kind == "nginx" { part.without("retry_after").without("cost") } else { part };
        let has_usual_status = is_rate_limit && part.get("status") == Some("429");
        if has_usual_status { part.without("status") } else { part }
    }
}

/// Adds `entry` to `table`. A filter such as `match` is merged with one that is there already.
fn merge(table: &mut ConfigTable, entry: &Entry) {
    match (table.inner_mut(&entry.key), &entry.node.value) {
        (Some(old), Value::Table(new)) => new.entries.iter().for_each(|it| old.insert(it.clone())),
        _ => table.insert(entry.clone()),
    }
}
