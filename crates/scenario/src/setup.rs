//! One setup, read from its settings before any log is decoded.

use crate::config::SetupConfig;
use crate::input::files::Files;
use crate::label::DerivedLabel;
use crate::label::reader::LabelReader;
use crate::label::used::UsedLabels;
use crate::layer::links::link;
use crate::layer::product;
use crate::layer::{Layer, Rule};
use crate::plan::Plan;
use crate::product::PRODUCTS;
use crate::size::{self, MAX_LABELS};
use crate::system::SystemConfig;
use crate::traffic::behaviour::ClientBehaviour;
use crate::traffic::{ClassTable, PATTERNS, RESERVED_LABELS, UnresolvedClass};
use rlsim_base::error::Result;
use rlsim_base::settings::{ConfigTable, Entry, Located};
use rlsim_logs::SOURCE_LABELS;

/// One setup, after fan-out.
#[derive(Debug)]
pub(crate) struct UnresolvedSetup {
    pub name: String,
    /// The names that it was made from: that of its `[setup]` table, and its type after fan-out.
    pub aliases: Vec<String>,
    pub settings: ConfigTable,
    pub config: SetupConfig,
    pub classes: Vec<UnresolvedClass>,
    pub behaviours: Vec<ClientBehaviour>,
    pub layers: Vec<Layer>,
    pub system: SystemConfig,
    pub labels: UsedLabels,
    /// The derived labels in use. Each comes after the labels that it is derived from.
    pub derived: Vec<DerivedLabel>,
    /// How many of the first labels the layers use. Only reports use the others.
    pub layer_labels: usize,
}

impl UnresolvedSetup {
    /// `chain` has the name, type and table of each layer that the setup picks.
    pub fn read(
        aliases: Vec<String>,
        mut settings: ConfigTable,
        config: SetupConfig,
        chain: Vec<(&Located<String>, &'static str, ConfigTable)>,
        files: Files<'_>,
    ) -> Result<Self> {
        if config.traffic.0.is_empty() {
            let error = settings.error_at("traffic", "the scenario has no traffic");
            return Err(error.help("add a [traffic.NAME] table; `rlsim init` writes an example"));
        }
        let system = SystemConfig::read(&settings, config.end())?;
        let mut labels = UsedLabels::default();
        let (mut classes, mut behaviours) = (Vec::new(), Vec::new());
        let names = Vec::from_iter(config.traffic.names());
        for (name, ClassTable(table)) in &config.traffic.0 {
            let class = UnresolvedClass::read(name, table, &config.label, &mut labels, files);
            classes.push(class.map_err(|error| PATTERNS.misspelt(error, table, name, &names))?);
            behaviours.push(ClientBehaviour::read(table, system.backend.service, &mut labels)?);
        }
        let mut picked = ConfigTable::empty(settings.span.clone());
        let mut layers = Vec::new();
        for (name, kind, table) in chain {
            let (key, node) = (name.value.clone(), table.clone().into());
            picked.entries.push(Entry { key, span: name.span.clone(), node });
            layers.extend(match PRODUCTS.iter().find(|product| product.name == kind) {
                Some(it) => product::read_layers(name, it, table, &system, &mut labels)?,
                None => vec![Layer::read(name, kind, table, &system, &mut labels)?],
            });
            size::check(labels.names.len(), MAX_LABELS, "the layers use more labels", &name.span)?;
        }
        product::check_names(&layers)?;
        link(&mut layers)?;
        settings.set("layer", picked.into());
        if let Some(first) = settings.inner("region").and_then(|regions| regions.entries.first()) {
            labels.add("region", &first.span);
        }
        let layer_labels = labels.names.len();
        let alerted = config.alert.iter().filter_map(|(_, rule)| rule.by.as_ref());
        for name in config.by.iter().chain(alerted) {
            labels.add(name, &name.span);
        }
        let derived = LabelReader { definitions: &config.label, classes: &classes, files }
            .read(&mut labels)?;
        let name = if aliases.is_empty() { Plan::UNNAMED.to_owned() } else { aliases.join("/") };
        Ok(Self {
            name,
            aliases,
            settings,
            config,
            classes,
            behaviours,
            layers,
            system,
            labels,
            derived,
            layer_labels,
        })
    }

    /// Whether the label called `name` is in use and derived.
    pub fn derives(&self, name: &str) -> bool {
        self.derived.iter().any(|derived| self.labels[derived.label].value == name)
    }

    /// Makes each logged request carry its file, line and path, in labels that nothing else uses.
    pub fn keep_sources(&mut self) {
        if self.classes.iter().any(|class| class.log().is_some()) {
            for name in SOURCE_LABELS {
                self.labels.add(name, &self.settings.span);
            }
        }
    }

    /// Whether the engine sets `label`, so that no class needs to carry it.
    pub fn sets(&self, label: &str) -> bool {
        let is_set_by = |layer: &Layer| matches!(layer.rule, Rule::Risk(_)) && layer.name == label;
        RESERVED_LABELS.contains(&label) || self.layers.iter().any(is_set_by)
    }
}
