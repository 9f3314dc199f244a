//! The scenario of a comparison.

use super::config::CompareConfig;
use super::workload::{Workload, WorkloadScale};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_scenario::{Document, Layer, Scenario};

/// A comparison that is ready to run.
#[derive(Debug)]
pub struct Comparison {
    /// What is compared.
    pub config: CompareConfig,
    /// A plan for each kind of traffic and algorithm, named as in `steady/gcra`.
    pub scenario: Scenario,
    pub(super) document: Document,
    pub(super) scale: WorkloadScale,
}

impl Comparison {
    /// Writes the scenario for `settings`, which are [`CompareConfig::defaults`] with the user's changes.
    pub fn new(settings: &Document) -> Result<Self> {
        let config = CompareConfig::read(&settings.table)?;
        let scale = WorkloadScale::new(&config);
        let setups = Workload::ALL.map(|workload| scale.setup(workload));
        let text = format!("{}\n{}", config.layer(), setups.join("\n"));
        let mut document =
            Document::parse(&settings.name, &SourceSpan::of("the comparison", text))?;
        document.overlay(&settings.table);
        Ok(Self { scenario: Scenario::prepare(&document)?, config, document, scale })
    }

    /// The layer of each algorithm.
    pub(super) fn layers(&self) -> impl ExactSizeIterator<Item = &Layer> {
        Workload::Steady.of(&self.scenario.plans).iter().map(|plan| &plan.layers[0])
    }
}
