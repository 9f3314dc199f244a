//! A document read into its setups, before any log is decoded.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use crate::bind::comparison::find_baseline;
use crate::config::{self, ScenarioKeys, SetupConfig, SetupKeys};
use crate::document::overlay;
use crate::document::{Document, Flag};
use crate::expect::keys::ExpectKeys;
use crate::input::files::Files;
use crate::layer::{LAYERS, Layer, LayerTable};
use crate::setup::{UnresolvedSetup, misspelt};
use crate::size::{self, MAX_ENTRIES, MAX_SPANS, SizeBudget};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Entry, Located, Named, OneOrMany, Settings};
use rlsim_chart::ChartConfig;
use rlsim_chart::phrase::Translations;
use rlsim_logs::CsvFile;

/// A scenario whose settings have passed every check that is possible without its logs.
#[derive(Debug)]
pub struct UnresolvedScenario {
    pub(crate) title: Option<String>,
    pub(crate) finding: Option<Located<String>>,
    pub(crate) skips_expectations: bool,
    pub(crate) setups: Vec<UnresolvedSetup>,
    /// A second reading of the setup that is the baseline, which each of the others will run.
    pub(crate) baseline: Option<UnresolvedSetup>,
    pub(crate) expect: Vec<Located<ExpectKeys>>,
    pub(crate) charts: Vec<(Located<String>, ChartConfig)>,
    pub(crate) words: Translations,
    pub(crate) notes: Vec<String>,
    /// The files other than logs that it has read.
    pub(crate) csv_files: Vec<Arc<CsvFile>>,
}

impl UnresolvedScenario {
    /// Reads and checks every setup of `document`.
    pub fn read(document: &Document) -> Result<Self> {
        let mut scenario = Self::read_setups(document).map_err(config::explain_misplaced_key)?;
        if let Some(name) = ScenarioKeys::pick(&document.table)?.baseline {
            scenario.baseline = Some(find_baseline(&name, Self::read_setups(document)?.setups)?);
        }
        Ok(scenario)
    }

    fn read_setups(document: &Document) -> Result<Self> {
        size::check_lengths(&document.table, &mut Vec::new())?;
        let mut base = document.table.clone();
        let ScenarioKeys {
            baseline: _,
            title,
            finding,
            setup: Named(written),
            expect,
            chart,
            words,
        } = config::take(&mut base)?;
        let mut tables: Vec<_> =
            written.into_iter().map(|(name, table)| (Some(name), table)).collect();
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
            let changed = over.get("layer").and_then(|node| node.table().ok());
            check_layers(&settings, |name| changed.is_some_and(|it| it.get(name).is_some()))?;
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
                 the key of one setup is setup.NAME.KEY",
                setups.join(", ")
            )
        };
        let notes = overruled.into_iter().map(note).collect();
        let csv_files = document.files().cache.all();
        let skips_expectations =
            !Flag::all_where(&document.table, |path| path[0] == "expect").is_empty();
        Ok(Self {
            baseline: None,
            csv_files,
            title,
            finding,
            skips_expectations,
            setups,
            expect: expect.0,
            charts: chart.0,
            words,
            notes,
        })
    }
}

/// Checks the keys of the layers that are `chosen` by name. Otherwise a typo in a layer that no
/// chain picks would pass unnoticed.
fn check_layers(settings: &ConfigTable, chosen: impl Fn(&str) -> bool) -> Result<()> {
    let Some(layers) = settings.get("layer") else { return Ok(()) };
    let layers = layers.table()?;
    for Entry { key, node, .. } in layers.entries.iter().filter(|entry| chosen(&entry.key)) {
        let table = node.table()?;
        let names = layers.entries.iter().map(|entry| &*entry.key);
        LAYERS.check(table).map_err(|error| misspelt(error, table, "type", key, names))?;
    }
    Ok(())
}

/// The setups that one `[setup]` table stands for.
fn fan_out(
    name: Option<&Located<String>>,
    settings: ConfigTable,
    picked: Option<OneOrMany<Located<String>>>,
    files: Files<'_>,
    budget: &mut SizeBudget,
) -> Result<Vec<UnresolvedSetup>> {
    let config = SetupConfig::pick(&settings)?;
    let chain = chain(&config, picked)?;
    let kinds = chain.iter().map(|(name, LayerTable(table))| {
        LAYERS
            .check(table)
            .map_err(|error| misspelt(error, table, "type", name, config.layer.names()))
    });
    let kinds = kinds.collect::<Result<Vec<_>>>()?;
    let mut fanned = kinds.iter().enumerate().filter(|(_, (_, fans_out))| *fans_out);
    let (first, second) = (fanned.next(), fanned.next());
    if let Some((at, _)) = second {
        return Err(chain[at]
            .1
            .0
            .error_at("type", "only one layer of a setup may have several types"));
    }
    let variants = first.map_or(1, |(_, (positions, _))| positions.len());
    budget.spend(&settings, variants)?;
    let variant = |variant: usize| {
        let layers = chain.iter().zip(&kinds).map(|((name, LayerTable(table)), (positions, _))| {
            let position = positions[variant.min(positions.len() - 1)];
            (name, LAYERS.name(position), LAYERS.narrow(table, position))
        });
        let kind = first.map(|(_, (positions, _))| LAYERS.name(positions[variant]).to_owned());
        let aliases = name.map(|name| name.value.clone()).into_iter().chain(kind).collect();
        UnresolvedSetup::read(aliases, settings.clone(), config.clone(), layers.collect(), files)
    };
    (0..variants).map(variant).collect()
}

/// The layers that a setup picks, in its order.
fn chain(
    config: &SetupConfig,
    picked: Option<OneOrMany<Located<String>>>,
) -> Result<Vec<&(Located<String>, LayerTable)>> {
    let all = &config.layer.0;
    let Some(OneOrMany(picked)) = picked else { return Ok(all.iter().collect()) };
    let find = |(at, name): (usize, &Located<String>)| {
        if picked[..at].iter().any(|earlier| earlier.value == name.value) {
            return Err(name.span.error(format!("the layer `{}` is picked twice", name.value)));
        }
        all.iter().find(|(known, _)| known.value == name.value).ok_or_else(|| {
            let error = name.span.error(format!("there is no layer `{}`", name.value));
            error.suggest(name, config.layer.names())
        })
    };
    picked.iter().enumerate().map(find).collect()
}
