//! One setup, ready for the engine.

use std::sync::Arc;

use serde::{Serialize, Serializer};
use serde_json::{Value as Json, json};

use crate::label::used::Label;
use crate::layer::{Layer, Position, Rule};
use crate::system::SystemConfig;
use crate::traffic::behaviour::ClientBehaviour;
use rlsim_base::error::Result;
use rlsim_base::label::{Pool, Symbol, SymbolTable, ValueClasses};
use rlsim_base::settings::ConfigTable;
use rlsim_base::units::Nanos;
use rlsim_model::metrics::{AlertRule, TimeLayout};
use rlsim_model::traffic::Class;

/// A label by whose values the results are broken down.
#[derive(Clone, Copy, Debug)]
pub struct CountedLabel {
    pub label: Label,
    /// Whether the scenario asks for this breakdown with `by`.
    pub shown: bool,
}

/// The setup that another is compared with, client by client.
#[derive(Debug)]
pub enum Baseline {
    /// This setup is the baseline.
    Itself,
    /// Another setup is the baseline.
    Other(Arc<Plan>),
}

/// One validated setup: everything that a run needs.
#[derive(Debug)]
pub struct Plan {
    /// The setup's name in tables.
    pub name: String,
    /// The names that it was made from: that of its `[setup]` table, and its type after fan-out.
    pub(crate) aliases: Vec<String>,
    pub seed: u64,
    pub layout: TimeLayout,
    pub classes: Vec<Class>,
    /// How the clients of each class behave, in the order of `classes`.
    pub behaviours: Vec<ClientBehaviour>,
    /// The layers, in the order that an attempt meets them.
    pub layers: Vec<Layer>,
    pub system: SystemConfig,
    /// The names of the labels in each attempt's row.
    pub labels: Vec<String>,
    /// The names of the amounts, which follow the labels in each attempt's row.
    pub amounts: Vec<String>,
    pub derived_labels: Vec<Label>,
    /// The text of the labels' values.
    pub symbols: SymbolTable,
    /// By label, the classes of values that no layer's filter tells apart.
    pub value_classes: Arc<[ValueClasses]>,
    /// The values of the label `attempt`, if it is in use.
    pub attempt_numbers: Option<(Label, Pool)>,
    /// The cell of each attempt's row that holds its logged service time, as a `Duration32`.
    pub service: Option<Label>,
    /// The labels whose values are counted.
    pub counted_labels: Vec<CountedLabel>,
    /// The setup that this one is compared with, if the scenario has a baseline.
    pub baseline: Option<Baseline>,
    /// Each label and value with which the log marks a request that the real server rejected.
    pub logged_rejections: Vec<(Label, Symbol)>,
    pub alerts: Vec<(String, AlertRule)>,
    /// The settings after overlays and fan-out, with only the layers that the setup picks.
    pub settings: ConfigTable,
}

impl Plan {
    /// The name of the only setup of a scenario that declares none.
    pub const UNNAMED: &str = "default";

    /// Whether `name` is the setup's own, or that of its `[setup]` table or its type.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name == name || self.aliases.iter().any(|alias| alias == name)
    }

    /// The position of the label called `name`, if it is in use.
    pub fn label(&self, name: &str) -> Option<Label> {
        self.labels.iter().position(|known| known == name).map(Label)
    }

    pub fn row_width(&self) -> usize {
        self.labels.len() + self.amounts.len()
    }

    /// Whether a log's time stamps are too coarse to show how its requests were spaced. The setup
    /// then runs twice: with the requests spread, and bunched.
    pub fn has_coarse_stamps(&self) -> bool {
        self.classes.iter().filter_map(Class::replay).any(|replay| replay.spacing.is_none())
    }

    /// Makes every rate limit measure its keys and bytes alive, however large the run is.
    pub fn measure_state(&mut self) {
        for layer in &mut self.layers {
            if let Rule::Rate(rate) = &mut layer.rule {
                rate.measure_state = Some(true);
            }
        }
    }

    /// About how many requests a run makes.
    pub fn expected(&self) -> f64 {
        self.classes.iter().map(Class::expected).sum()
    }

    pub fn clients(&self) -> u32 {
        self.classes.last().map_or(0, |last| last.first_client + last.extent.clients)
    }

    /// The position of the class that `client` belongs to. Clients are numbered across all classes.
    pub fn class_of(&self, client: u32) -> usize {
        self.classes.partition_point(|class| class.first_client <= client) - 1
    }

    /// The layer whose state the layer at `index` reads. That is the layer itself, unless it is a
    /// `peek`.
    pub fn owner(&self, index: usize) -> usize {
        if let Rule::Peek(of) = self.layers[index].rule { of } else { index }
    }

    /// How many instances a layer at `position` starts with.
    pub fn instances(&self, position: Position) -> u32 {
        let regions = self.system.regions.iter();
        match position {
            Position::Client => self.clients(),
            Position::Gateway => regions.map(|_| self.system.gateways).sum(),
            Position::Server => regions.map(|region| region.replicas).sum(),
        }
    }

    /// Whether a layer at `position` can have more than one instance.
    pub fn has_several(&self, position: Position) -> bool {
        self.instances(position) > 1
            || position == Position::Server && self.system.backend.autoscale.is_some()
    }

    /// Whether an attempt can reach a layer at a later time than its request arrived.
    pub fn has_waits(&self) -> bool {
        self.layers.iter().any(Layer::holds_attempts)
            || self.system.latency.mean() > Nanos::ZERO
            || self.behaviours.iter().any(|behaviour| behaviour.retry.attempts.0 > 1)
            || self.is_open_ended()
    }

    /// Whether the run can go on after arrivals have stopped.
    pub fn can_drain(&self) -> bool {
        self.has_waits()
            || self.service.is_some()
            || self.behaviours.iter().any(|behaviour| behaviour.service.mean() > Nanos::ZERO)
            || self.system.faults.iter().any(|fault| fault.busy > 0.0)
    }

    /// Whether a closed loop has no stop time, so that the run lasts until its clients are done.
    pub fn is_open_ended(&self) -> bool {
        self.classes.iter().any(|class| class.is_closed_loop() && class.extent.stop == Nanos::NEVER)
    }

    /// For each layer, the keys of its type with their effective values.
    pub fn resolved(&self) -> Json {
        let resolved = |layer: &Layer| {
            let kind = layer.origin.as_ref().map(|_| ("type", layer.kind.to_owned()));
            let keys = layer.resolved().into_iter().map(|(key, value)| (key, value.to_string()));
            (layer.name.clone(), Json::from_iter(kind.into_iter().chain(keys)))
        };
        Json::Object(self.layers.iter().map(resolved).collect())
    }
}

/// A plan is stored as its settings and their effective values.
impl Serialize for Plan {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let plan = json!({
            "name": self.name,
            "seed": self.seed,
            "duration": self.layout.end.to_string(),
            "step": self.layout.step.to_string(),
            "settings": self.settings,
            "resolved": self.resolved(),
        });
        plan.serialize(serializer)
    }
}
