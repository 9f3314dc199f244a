//! One search of several: one setup at one point of the grid.

use std::sync::Arc;

use super::goal::{Goal, Miss};
use super::validity::is_deterministic;
use crate::lab::baseline::baseline_of;
use crate::lab::experiment::settings_of;
use crate::lab::repeat::Repeat;
use rlsim_base::units::Nanos;
use rlsim_model::metrics::{MetricScope, Results};
use rlsim_model::traffic::{Origin, Spacing};
use rlsim_scenario::{Baseline, Layer, Plan, Spec};

/// The seeds that a value must pass on, unless the user sets them or nothing is random.
const DEFAULT_SEEDS: u32 = 5;

#[derive(Debug)]
pub(super) struct SearchCase {
    pub point: usize,
    pub setup: String,
    /// The setups to read for a trial: this one, and the scenario's baseline.
    pub setups_to_read: Vec<String>,
    /// The step of the timeline in the whole scenario, unless it depends on the searched key.
    pub step: Option<Nanos>,
    pub seeds: u32,
    pub layers: Vec<String>,
    /// The positions of the layers that the key changes.
    pub changed_layers: Vec<usize>,
    /// The shadow layers that are judged as if they enforced.
    pub enforced: Vec<String>,
    pub has_coarse_stamps: bool,
    needs_baseline: bool,
}

impl SearchCase {
    /// The case of a setup that is `first` at one end of the range and `last` at the other. There
    /// is none if the key changes nothing that the goals depend on.
    pub fn new(
        point: usize,
        [first, last]: [&Plan; 2],
        goals: &[Goal],
        repeat: Option<Repeat>,
    ) -> Option<Self> {
        let needs_baseline = goals.iter().any(Goal::needs_baseline);
        let [first_runs, last_runs] = [first, last].map(|plan| {
            Vec::from_iter([plan].into_iter().chain(baseline_of(plan).filter(|_| needs_baseline)))
        });
        if first_runs.iter().zip(&last_runs).all(|(a, b)| settings_of(a) == settings_of(b)) {
            return None;
        }
        let is_random = !first_runs.into_iter().chain(last_runs).all(is_deterministic);
        let spec = |plan: &Plan, at: usize| plan.layers.get(at).map(|it| Spec::of(it).to_string());
        let changed_layers =
            Vec::from_iter((0..first.layers.len()).filter(|&at| spec(first, at) != spec(last, at)));
        let setups = [first].into_iter().chain(baseline_of(first));
        Some(Self {
            point,
            setup: first.name.clone(),
            setups_to_read: setups.map(|plan| plan.name.clone()).collect(),
            step: Some(first.layout.step).filter(|&step| step == last.layout.step),
            seeds: repeat.map_or(if is_random { DEFAULT_SEEDS } else { 1 }, Repeat::count),
            layers: first.layers.iter().map(|layer| layer.name.clone()).collect(),
            enforced: shadows_to_enforce(first, changed_layers.first().copied(), goals),
            changed_layers,
            has_coarse_stamps: first.has_coarse_stamps(),
            needs_baseline,
        })
    }

    /// Makes `plan` ready for a trial. The shadow layers enforce, and logs with coarse timestamps
    /// get `spacing` if it is given. No other plan may share the baseline of `plan`.
    pub fn prepare(&self, plan: &mut Plan, spacing: Option<Spacing>) {
        plan.layout.step = self.step.unwrap_or(plan.layout.step);
        for layer in plan.layers.iter_mut().filter(|layer| self.enforced.contains(&layer.name)) {
            layer.shadow = false;
        }
        set_spacing(plan, spacing);
        match &mut plan.baseline {
            Some(Baseline::Other(baseline)) if self.needs_baseline => {
                set_spacing(Arc::get_mut(baseline).expect("the other plans are gone"), spacing);
            }
            unused => *unused = None,
        }
    }

    /// The first layer that can never allow the cost of some attempts, and how many those are. If
    /// the key belongs to some layers, the others do not count, since no value could mend them.
    pub fn too_large(&self, results: &Results) -> Option<Miss> {
        let counts = |at| self.changed_layers.is_empty() || self.changed_layers.contains(&at);
        let mut layers = results.layers.iter().enumerate();
        let found = layers.find(|&(at, it)| it.too_large > 0 && !it.is_shadow && counts(at));
        found.map(|(layer, it)| Miss::TooLarge { layer, count: it.too_large })
    }
}

fn set_spacing(plan: &mut Plan, spacing: Option<Spacing>) {
    for class in &mut plan.classes {
        if let Origin::Log(replay) = &mut class.origin {
            replay.spacing = replay.spacing.or(spacing);
        }
    }
}

/// A shadow rejects nobody, so any value would meet a goal about rejections. If the key belongs
/// to the layer at `searched`, other shadows stay as they are unless a goal is about them:
/// enforced, they would hide traffic from that layer.
fn shadows_to_enforce(plan: &Plan, searched: Option<usize>, goals: &[Goal]) -> Vec<String> {
    let is_judged = |layer: &&Layer| {
        let scope = MetricScope::Layer(layer.name.clone());
        searched.is_none_or(|at| plan.layers[at].written().name == layer.written().name)
            || goals.iter().any(|goal| goal.measured.scope == scope)
    };
    let shadows = plan.layers.iter().filter(|layer| layer.shadow);
    shadows.filter(is_judged).map(|layer| layer.name.clone()).collect()
}
