//! The stages that an attempt goes through, from its client to the backend.

use std::ops::Range;

use rlsim_base::random::RandomDuration;
use rlsim_base::units::Nanos;
use rlsim_model::control::adapt::ControlInput;
use rlsim_scenario::{Balance, Label, Layer, Plan, Position, Rule};

/// One stage of the pipeline.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// The layers with these indices decide. Several form a group.
    Layers(Range<usize>),
    /// These layers come one after another, group by group. An attempt visits only those that the
    /// index of their filters lists for it.
    Sequence(Range<usize>),
    /// The attempt leaves its client, and crosses the network if there is one.
    Send,
    /// A balancer picks one of the replicas at this position.
    Balance(Position),
}

/// The stages of one setup. The backend follows the last. Stages with nothing to do are left out.
#[derive(Debug)]
pub struct Pipeline {
    pub stages: Vec<Stage>,
    /// How many of the first stages can take a batch of arrivals ahead of the clock, because what
    /// they decide depends only on the order of the arrivals.
    pub batched_stages: usize,
    /// Whether the last of those stages can delay an attempt.
    pub batch_ends_in_delay: bool,
}

impl Pipeline {
    pub fn new(plan: &Plan) -> Self {
        let (mut stages, ranges) = (Vec::new(), indexed_ranges(plan));
        let is_indexed = |group: &Range<usize>| {
            ranges.iter().any(|(range, _)| range.start < group.end && group.start < range.end)
        };
        for position in [Position::Client, Position::Gateway, Position::Server] {
            let has_latency = plan.system.latency != RandomDuration::ZERO;
            if position == Position::Gateway && (has_latency || !stages.is_empty()) {
                stages.push(Stage::Send);
            }
            if position != Position::Client && plan.has_several(position) {
                stages.push(Stage::Balance(position));
            }
            let here =
                Vec::from_iter(groups(plan).filter(|it| plan.layers[it.start].at == position));
            stages.extend(here.chunk_by(|a, b| is_indexed(a) && is_indexed(b)).map(|range| {
                match range {
                    [first, .., last] => Stage::Sequence(first.start..last.end),
                    _ => Stage::Layers(range[0].clone()),
                }
            }));
        }
        let in_order = stages.iter().take_while(|stage| stage.needs_only_order(plan)).count();
        let delaying = stages[..in_order].iter().position(|stage| stage.can_delay(plan));
        Self {
            batched_stages: delaying.map_or(in_order, |stage| stage + 1),
            batch_ends_in_delay: delaying.is_some(),
            stages,
        }
    }

    /// The index of `stage`, if the pipeline has it.
    pub fn position(&self, stage: &Stage) -> Option<u16> {
        self.stages.iter().position(|it| it == stage).map(|index| index as u16)
    }
}

impl Stage {
    /// Whether it answers at once, and without knowing how earlier attempts ended.
    fn needs_only_order(&self, plan: &Plan) -> bool {
        match self {
            Self::Sequence(_) if self.can_delay(plan) => false,
            Self::Layers(all) | Self::Sequence(all) => {
                plan.layers[all.clone()].iter().all(|layer| {
                    !needs_outcomes(layer)
                        && layer.reject_delay == Nanos::ZERO
                        && has_whole_zone(layer, all, plan)
                        && !matches!(layer.rule, Rule::Peek(_))
                        && layer.rate().is_none_or(|rate| rate.awaited_store().is_none())
                })
            }
            Self::Send => plan.system.latency == RandomDuration::ZERO,
            Self::Balance(Position::Server) => plan.system.backend.balance != Balance::LeastBusy,
            Self::Balance(_) => plan.system.gateway_balance != Balance::LeastBusy,
        }
    }

    fn can_delay(&self, plan: &Plan) -> bool {
        let delays = |layer: &Layer| !layer.shadow && layer.can_delay();
        let (Self::Layers(all) | Self::Sequence(all)) = self else { return false };
        plan.layers[all.clone()].iter().any(delays)
    }
}

/// Whether all layers that share the state of `layer` are among `stage`. If not, a batch would meet
/// that state once for each stage, and so out of order.
fn has_whole_zone(layer: &Layer, stage: &Range<usize>, plan: &Plan) -> bool {
    let is_apart = |(index, other): (usize, &Layer)| {
        other.shares_state_of == layer.shares_state_of && !stage.contains(&index)
    };
    layer.shares_state_of.is_none() || !plan.layers.iter().enumerate().any(is_apart)
}

/// Whether `layer` has to learn how the attempts that it allowed end.
pub fn needs_outcomes(layer: &Layer) -> bool {
    matches!(layer.rule, Rule::Guard(_))
        || layer.releases_when_work_ends()
        || layer.controller.as_ref().is_some_and(|adapter| adapter.input() == ControlInput::Calls)
}

/// The layers that decide together, in order. Most groups have one layer.
pub fn groups(plan: &Plan) -> impl Iterator<Item = Range<usize>> {
    plan.layers.chunk_by(are_in_one_group).scan(0, |next, group| {
        *next += group.len();
        Some(*next - group.len()..*next)
    })
}

/// Layers that name no `group` form one if their algorithm does so, unless they wait for a store.
/// A shadow joins other layers only if all name zones, as the limits of one nginx do.
fn are_in_one_group(first: &Layer, second: &Layer) -> bool {
    if first.group().or(second.group()).is_some() {
        return first.group() == second.group();
    }
    let stacks = |layer: &Layer| {
        layer.rate().is_some_and(|it| it.algorithm.forms_group && it.awaited_store().is_none())
    };
    stacks(first)
        && stacks(second)
        && (first.kind, first.at) == (second.kind, second.at)
        && (first.shadow == second.shadow || first.zone.is_some() && second.zone.is_some())
}

/// The ranges of consecutive layers that all have a `match` on one label, each with that label.
pub fn indexed_ranges(plan: &Plan) -> Vec<(Range<usize>, Label)> {
    /// A shorter range is as fast without an index, unless its layers decide together.
    const MIN_LENGTH: usize = 4;
    // A ban stops attempts that do not match, and a risk layer changes its label on the way.
    let is_risk = |label| {
        plan.layers.iter().any(|it| matches!(&it.rule, Rule::Risk(risk) if risk.label == label))
    };
    let filters_on = |layer: &Layer, label| {
        layer.ban.is_none()
            && !matches!(layer.rule, Rule::Peek(_) | Rule::Risk(_))
            && layer.selector.matches.iter().any(|it| it.label == label)
    };
    let (mut ranges, mut start) = (Vec::new(), 0);
    while let Some(first) = plan.layers.get(start) {
        let range = |label| {
            let fits = |it: &&Layer| it.at == first.at && filters_on(it, label);
            (start..start + plan.layers[start..].iter().take_while(fits).count(), label)
        };
        let labels = first.selector.matches.iter().map(|it| it.label).filter(|&it| !is_risk(it));
        let longest = labels.map(range).max_by_key(|(layers, _)| layers.len());
        let longest = longest.filter(|(layers, _)| {
            let layers = &plan.layers[layers.clone()];
            let is_group = layers.len() > 1 && layers.chunk_by(are_in_one_group).count() == 1;
            layers.len() >= MIN_LENGTH || is_group
        });
        start = longest.as_ref().map_or(start + 1, |(layers, _)| layers.end);
        ranges.extend(longest);
    }
    ranges
}
