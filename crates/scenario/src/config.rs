//! The top-level keys of a scenario, and the JSON Schema of a whole scenario.

use serde_json::{Value as Json, json};

use crate::expect::ExpectKeys;
use crate::label::LabelKeys;
use crate::layer::{LAYERS, LayerTable};
use crate::system::SystemKeys;
use crate::traffic::{ClassTable, PATTERNS};
use rlsim_base::error::{Cause, Error, Result, nearest};
use rlsim_base::settings::{
    ConfigTable, Count, Entry, Key, Located, Named, OneOrMany, Positive, Settings, object_schema,
};
use rlsim_base::units::Nanos;
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::Translations;
use rlsim_model::metrics::AlertRule;

settings! {
    /// The keys that a setup may override, besides the [`SystemKeys`].
    pub(crate) struct SetupConfig {
        /// How long new requests arrive, such as "5m". The run then goes on until all requests have
        /// ended. It is optional if all traffic ends by itself, as a log does.
        pub duration: Option<Located<Positive<Nanos>>>,
        /// The seed of the random numbers. The same seed gives the same results. Default: 1.
        pub seed: Count<0, { i64::MAX as u64 }> = Count(1),
        /// The time between two rows of the timeline. Default: a round value that gives a few
        /// hundred rows.
        pub step: Option<Located<Positive<Nanos>>>,
        /// Parts of the run that get their own results, each with its start time, such as { calm =
        /// "0s", sale = "2m" }.
        pub phases: Named<Nanos>,
        /// Labels whose values each get their own results, such as ["endpoint"].
        pub by: OneOrMany<Located<String>>,
        /// The classes of traffic, by name. A class is a group of clients that behave alike, or a
        /// log.
        pub traffic: Named<ClassTable>,
        /// Labels that are computed from other labels, by rules or from a CSV file.
        pub label: Named<LabelKeys>,
        /// The limiters and guards, by name. A request passes them in the order written, unless a
        /// setup picks its own `layers`.
        pub layer: Named<LayerTable>,
        /// Alerts on the share of rejected attempts, by name.
        pub alert: Named<AlertRule>,
    }
}

impl SetupConfig {
    /// When arrivals stop. Without a `duration` it is [`Nanos::NEVER`].
    pub fn end(&self) -> Nanos {
        self.duration.as_ref().map_or(Nanos::NEVER, |duration| duration.0)
    }
}

settings! {
    /// The keys of the scenario as a whole.
    pub(crate) struct ScenarioKeys {
        /// The heading of tables, charts and the report.
        pub title: Option<String>,
        /// Your statement of what the run shows. Placeholders such as {success_rate setup=NAME} are
        /// filled in. It is shown only if every expectation holds.
        pub finding: Option<Located<String>>,
        /// The variants to compare, by name. Each may override any setting of the scenario.
        pub setup: Named<ConfigTable>,
        /// The name of the setup that every other setup is compared with, client by client.
        pub baseline: Option<Located<String>>,
        /// Checks on the results, such as a lowest success rate. If one fails, the exit code is 1.
        pub expect: OneOrMany<Located<ExpectKeys>>,
        /// The settings of charts. Use the name of a built-in chart, or a new name for your own.
        pub chart: Named<ChartConfig>,
        /// Translations or replacements for the words in all charts, by their English text.
        pub words: Translations,
    }
}

settings! {
    /// The keys that only a setup has.
    pub(crate) struct SetupKeys {
        /// The names of the layers that this setup uses, in order. `[]` means no protection at all.
        /// Default: all layers.
        pub layers: Option<OneOrMany<Located<String>>>,
    }
}

fn overridable_keys() -> impl Iterator<Item = &'static Key> + Clone {
    SetupConfig::KEYS.iter().chain(SystemKeys::KEYS)
}

/// Reads the keys `K` and removes them from `table`. Every other key in `table` must be one that a
/// setup may override.
pub(crate) fn take<K: Settings>(table: &mut ConfigTable) -> Result<K> {
    let known = || K::KEYS.iter().chain(overridable_keys()).map(Key::name);
    if let Some(Entry { key, span, .. }) = table.stray(known()) {
        let error = span.error(format!("unknown key `{key}`"));
        // The key may belong into the table of a layer or a class.
        let meant = nearest(key, known().chain(LAYERS.keys()).chain(PATTERNS.keys()));
        let meant = meant.filter(|meant| !known().any(|name| name == *meant));
        return Err(match meant {
            Some(name) => {
                let table = if LAYERS.has_key(name) { "layer" } else { "traffic" };
                error.help(format!("did you mean `{table}.NAME.{name}`?"))
            }
            None => error.suggest(key, known()),
        });
    }
    let keys = K::pick(table)?;
    table.entries.retain(|entry| overridable_keys().any(|key| key.name() == entry.key));
    Ok(keys)
}

/// Adds help if an unknown key of an inner table is a top-level key. That is a common mistake,
/// because TOML assigns a key to the table whose header is above it.
pub(crate) fn explain_misplaced_key(error: Error) -> Error {
    let Some(Cause::UnknownKey(key)) = error.cause() else { return error };
    if !ScenarioKeys::KEYS.iter().chain(overridable_keys()).any(|known| known.name() == key) {
        return error;
    }
    let help = format!("`{key}` is a key of the whole scenario, so it goes above its first table");
    error.only_help(help)
}

/// The JSON Schema of a scenario.
pub fn schema() -> Json {
    let mut schema = object_schema(ScenarioKeys::KEYS.iter().chain(overridable_keys()));
    let mut setup = object_schema(SetupKeys::KEYS);
    for name in overridable_keys().map(Key::name) {
        setup["properties"][name] = json!({ "$ref": format!("#/properties/{name}") });
    }
    schema["properties"]["setup"]["additionalProperties"] = setup;
    schema["$schema"] = "http://json-schema.org/draft-07/schema#".into();
    schema["title"] = "rlsim scenario".into();
    schema
}
