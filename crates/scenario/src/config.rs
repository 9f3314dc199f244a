//! The top-level keys of a scenario, and the JSON Schema of a whole scenario.

use serde_json::{Value as Json, json};

use crate::expect::keys::ExpectKeys;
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
        /// When arrivals stop; the run then drains. Optional if all traffic ends by itself.
        pub duration: Option<Located<Positive<Nanos>>>,
        /// What all random draws follow from. Default: 1.
        pub seed: Count<0, { i64::MAX as u64 }> = Count(1),
        /// The length of a row of the timeline. Default: a round value that gives a few hundred.
        pub step: Option<Located<Positive<Nanos>>>,
        /// Named spans of the run, by their starts.
        pub phases: Named<Nanos>,
        /// Labels to break the timeline down by.
        pub by: OneOrMany<Located<String>>,
        /// Classes of traffic, by name.
        pub traffic: Named<ClassTable>,
        /// Labels that are derived from others, by name.
        pub label: Named<LabelKeys>,
        /// Layers, by name. Without setups they form one chain, in the order written.
        pub layer: Named<LayerTable>,
        /// Alerts, by name.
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
        /// What the run shows, with figures such as {success_rate setup=NAME}. It is used while
        /// every expectation holds.
        pub finding: Option<Located<String>>,
        /// Configurations to compare, by name. Each may override any other table.
        pub setup: Named<ConfigTable>,
        /// The setup that every other is compared with, client by client.
        pub baseline: Option<Located<String>>,
        /// Bounds on metrics. One that fails makes the exit code 1.
        pub expect: OneOrMany<Located<ExpectKeys>>,
        /// The settings of charts, by the name of a built-in chart or one of your own.
        pub chart: Named<ChartConfig>,
        /// Replacements for the words of every chart, by their English text.
        pub words: Translations,
    }
}

settings! {
    /// The keys that only a setup has.
    pub(crate) struct SetupKeys {
        /// The layers of its chain, in order. Default: all. `[]` is the unprotected baseline.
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
    let help = format!("the scenario's own `{key}` goes above its first table");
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
