//! The scenario of a comparison.

use super::config::CompareConfig;
use super::workload::{Workload, WorkloadScale};
use rlsim_base::error::{Result, SourceSpan};
use rlsim_base::units::Nanos;
use rlsim_scenario::{Document, Layer, Scenario};

/// Requests are grouped only for an algorithm that charges costs, and allows this many groups at
/// once.
const MIN_GROUPS: u64 = 1000;

#[derive(Debug)]
pub struct AlgorithmComparison {
    pub config: CompareConfig,
    /// A plan for each kind of traffic and algorithm, named as in `steady/gcra`.
    pub scenario: Scenario,
    /// For each plan, how many requests one simulated request stands for.
    pub(super) groups: Vec<u64>,
    pub(super) document: Document,
    pub(super) scale: WorkloadScale,
}

impl AlgorithmComparison {
    /// Writes the scenario for `settings`, which are [`CompareConfig::defaults`] with the user's
    /// changes.
    pub fn new(settings: &Document) -> Result<Self> {
        let config = CompareConfig::read(&settings.table)?;
        let scale = WorkloadScale::new(&config);
        let prepare = |group: &dyn Fn(Workload) -> u64| -> Result<_> {
            let setups = Workload::ALL.map(|it| scale.setup(it, group(it))).join("\n");
            let text = SourceSpan::of("the comparison", format!("{}\n{setups}", config.layer()));
            let mut document = Document::parse(&settings.name, &text)?;
            document.overlay(&settings.table);
            Ok((Scenario::prepare(&document)?, document))
        };
        let (mut scenario, document) = prepare(&|_| 1)?;

        // Steady and bot traffic make nine tenths of all requests, and give only shares. A group of
        // requests changes no share while it is a tiny part of what the algorithm allows at once.
        // Keys such as `refill = "whole"` make every single request matter.
        let mut groups = vec![1; scenario.plans.len()];
        if scale.group_size(Workload::Bots) > 1 && config.has_default_keys() {
            let grouped = prepare(&|workload| scale.group_size(workload))?.0.plans;
            let algorithms = grouped.len() / Workload::ALL.len();
            for (at, plan) in grouped.into_iter().enumerate() {
                let group = scale.group_size(Workload::ALL[at / algorithms]);
                let rate = plan.layers[0].rate().filter(|it| it.algorithm.weighs_cost);
                let allowed = rate.map_or(0, |it| it.limiter.quota(0, Nanos::ZERO).limit);
                if allowed >= MIN_GROUPS * group {
                    (scenario.plans[at], groups[at]) = (plan, group);
                }
            }
        }
        Ok(Self { scenario, groups, config, document, scale })
    }

    pub(super) fn layers(&self) -> impl ExactSizeIterator<Item = &Layer> {
        Workload::Steady.of(&self.scenario.plans).iter().map(|plan| &plan.layers[0])
    }
}
