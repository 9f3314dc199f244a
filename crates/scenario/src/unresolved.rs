//! A document read into its setups, before any log is decoded.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use itertools::Itertools;

use crate::bind::comparison::find_baseline;
use crate::config::{self, ScenarioKeys, SetupConfig, SetupKeys};
use crate::document::Document;
use crate::document::flag::Flag;
use crate::document::overlay;
use crate::input::files::Files;
use crate::layer::{LAYERS, Layer, LayerTable};
use crate::setup::UnresolvedSetup;
use crate::size::{self, MAX_ENTRIES, MAX_SPANS, SizeBudget};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Entry, Located, OneOrMany, Settings};
use rlsim_logs::CsvFile;

/// A scenario whose settings have passed every check that is possible without its logs.
#[derive(Debug)]
pub struct UnresolvedScenario {
    pub(crate) keys: ScenarioKeys,
    pub(crate) skips_expectations: bool,
    pub(crate) setups: Vec<UnresolvedSetup>,
    /// A second copy of the baseline setup. Every other setup runs it to compare itself with.
    pub(crate) baseline: Option<UnresolvedSetup>,
    pub(crate) notes: Vec<String>,
    /// The tables and graphs that the setups have read.
    pub(crate) csv_files: Vec<Arc<CsvFile>>,
}

impl UnresolvedScenario {
    /// Reads and checks every setup of `document`.
    pub fn read(document: &Document) -> Result<Self> {
        let mut scenario = Self::read_setups(document).map_err(config::explain_misplaced_key)?;
        if let Some(name) = &scenario.keys.baseline {
            scenario.baseline = Some(find_baseline(name, Self::read_setups(document)?.setups)?);
        }
        Ok(scenario)
    }

    fn read_setups(document: &Document) -> Result<Self> {
        size::check_lengths(&document.table, &mut Vec::new())?;
        let mut base = document.table.clone();
        let mut keys: ScenarioKeys = config::take(&mut base)?;
        let mut tables = keys.setup.0.drain(..).map(|(name, it)| (Some(name), it)).collect_vec();
        if tables.is_empty() {
            tables.push((None, ConfigTable::empty(base.span.clone())));
        }
        // This refuses most oversized scenarios before their settings are copied.
        SizeBudget::default().spend(&base, tables.len())?;
        let (mut setups, mut spans, mut budget) =
            (Vec::new(), HashSet::new(), SizeBudget::default());
        let mut overruled: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for (name, mut over) in tables {
            let SetupKeys { layers } = config::take(&mut over)?;
            for flag in overlay::overruled_flags(&base, &over) {
                overruled.entry(flag).or_default().extend(name.iter().map(|it| it.value.clone()));
            }
            let mut settings = base.clone();
            overlay::apply(&mut settings, &over);
            let changed = over.inner("layer");
            check_layers(&settings, |name| changed.is_some_and(|it| it.has(name)))?;
            for setup in fan_out(name.as_ref(), settings, layers, document.files(), &mut budget)? {
                size::check(setups.len() + 1, MAX_ENTRIES, "there are more setups", &over.span)?;
                let rates = setup.layers.iter().filter_map(Layer::rate);
                spans.extend(rates.flat_map(|rate| &rate.peak_over).map(|span| span.length));
                size::check(spans.len(), MAX_SPANS, "`peak_over` has more spans", &over.span)?;
                if setups.iter().any(|other: &UnresolvedSetup| other.name == setup.name) {
                    return Err(over.span.error(format!("two setups are called `{}`", setup.name)));
                }
                setups.push(setup);
            }
        }
        if document.keeps_sources {
            setups.iter_mut().for_each(UnresolvedSetup::keep_sources);
        }
        let picked: HashSet<_> =
            setups.iter().flat_map(|it| &it.layers).map(|it| &*it.name).collect();
        check_layers(&base, |name| !picked.contains(name))?;
        let note = |(flag, setups): (String, Vec<String>)| {
            format!(
                "`--set {flag}` does not reach a setup that sets that key itself: {}; \
                 to change one setup, set setup.NAME.KEY",
                setups.join(", ")
            )
        };
        let notes = overruled.into_iter().map(note).collect();
        let csv_files = document.files().cache.all();
        let skips_expectations =
            !Flag::all_where(&document.table, |path| path[0] == "expect").is_empty();
        Ok(Self { keys, skips_expectations, setups, baseline: None, notes, csv_files })
    }
}

/// Checks the keys of the layers whose names are `chosen`. Without this, a mistake in a layer that
/// no setup picks would go unnoticed.
fn check_layers(settings: &ConfigTable, chosen: impl Fn(&str) -> bool) -> Result<()> {
    let Some(layers) = settings.get("layer") else { return Ok(()) };
    let layers = layers.table()?;
    let names = layers.entries.iter().map(|entry| &*entry.key).collect_vec();
    for Entry { key, node, .. } in layers.entries.iter().filter(|entry| chosen(&entry.key)) {
        let table = node.table()?;
        LAYERS.check(table).map_err(|error| LAYERS.misspelt(error, table, key, &names))?;
    }
    Ok(())
}

/// The setups that one `[setup]` table stands for: one for each type, if a layer has several.
fn fan_out(
    name: Option<&Located<String>>,
    settings: ConfigTable,
    picked: Option<OneOrMany<Located<String>>>,
    files: Files<'_>,
    budget: &mut SizeBudget,
) -> Result<Vec<UnresolvedSetup>> {
    let config = SetupConfig::pick(&settings)?;
    let (mut chain, names) = (Vec::new(), config.layer.names().collect_vec());
    for (name, LayerTable(table)) in picked_layers(&config, picked)? {
        let kinds = LAYERS.check(table).map_err(|it| LAYERS.misspelt(it, table, name, &names))?;
        chain.push((name, table, kinds));
    }
    let mut fanned = chain.iter().filter(|(.., (_, fans_out))| *fans_out);
    let fanned_kinds = fanned.next().map(|(.., (kinds, _))| kinds);
    if let Some((_, table, _)) = fanned.next() {
        return Err(table.error_at("type", "only one layer of a setup may have several types"));
    }
    let variants = fanned_kinds.map_or(1, Vec::len);
    budget.spend(&settings, variants)?;
    let variant = |variant: usize| {
        let layers = chain.iter().map(|(name, table, (kinds, _))| {
            let kind = kinds.get(variant).unwrap_or(&kinds[0]);
            (*name, kind.name, LAYERS.narrow(table, kind))
        });
        let kind = fanned_kinds.map(|kinds| kinds[variant].name.to_owned());
        let aliases = name.map(|name| name.value.clone()).into_iter().chain(kind).collect();
        UnresolvedSetup::read(aliases, settings.clone(), config.clone(), layers.collect(), files)
    };
    (0..variants).map(variant).collect()
}

/// The layers that a setup picks, in its order.
fn picked_layers(
    config: &SetupConfig,
    picked: Option<OneOrMany<Located<String>>>,
) -> Result<Vec<&(Located<String>, LayerTable)>> {
    let Some(OneOrMany(picked)) = picked else { return Ok(config.layer.iter().collect()) };
    let find = |(at, name): (usize, &Located<String>)| {
        if picked[..at].iter().any(|earlier| earlier.value == name.value) {
            return Err(name.error(format!("the layer `{}` is picked twice", name.value)));
        }
        config.layer.get(name).ok_or_else(|| name.unknown("layer", config.layer.names()))
    };
    picked.iter().enumerate().map(find).collect()
}
