//! An index of the layers' filters, so that an attempt visits only the layers that it may match.
//!
//! It covers each long range of consecutive layers that all have a `match` on one label, such as the
//! locations of an nginx configuration. For each value of that label, it lists those that fit.

use std::ops::Range;

use hashbrown::HashMap;

use super::filters::FilterMemo;
use rlsim_base::label::Symbol;
use rlsim_model::metrics::LayerStats;
use rlsim_scenario::{Label, Plan};

#[derive(Debug)]
struct IndexedRange<'a> {
    layers: Range<usize>,
    label: Label,
    /// For each value of the label, the position of its list.
    by_value: FilterMemo<'a, usize>,
    /// The distinct lists of layers that fit a value, and the position of each.
    lists: Vec<Vec<usize>>,
    positions: HashMap<Vec<usize>, usize>,
}

impl IndexedRange<'_> {
    /// The layers of the range whose filter on its label fits `labels`, in order.
    #[inline]
    fn candidates(&mut self, labels: &[Symbol], plan: &Plan) -> &[usize] {
        let position = self.by_value.get(labels, |text| {
            let fits = |&layer: &usize| {
                let conditions = plan.layers[layer].selector.matches.iter();
                conditions.filter(|it| it.label == self.label).all(|it| it.fits(text))
            };
            let list = self.layers.clone().filter(fits).collect();
            *self.positions.entry(list).or_insert_with_key(|list| {
                self.lists.push(list.clone());
                self.lists.len() - 1
            })
        });
        &self.lists[position]
    }
}

/// The index of all layers.
#[derive(Debug)]
pub struct FilterIndex<'a> {
    plan: &'a Plan,
    ranges: Vec<IndexedRange<'a>>,
    /// By layer, the position of its range.
    range_of: Vec<Option<usize>>,
    /// By layer, how many more attempts went past it unseen than went past the layer before it.
    skip_changes: Vec<i64>,
}

impl<'a> FilterIndex<'a> {
    /// The index of `ranges`, each of which has a `match` on its label in every layer.
    pub fn new(plan: &'a Plan, ranges: Vec<(Range<usize>, Label)>) -> Self {
        let mut range_of = vec![None; plan.layers.len()];
        let ranges = ranges.into_iter().enumerate().map(|(position, (layers, label))| {
            range_of[layers.clone()].fill(Some(position));
            let by_value = FilterMemo::new(label, plan);
            IndexedRange { layers, label, by_value, lists: Vec::new(), positions: HashMap::new() }
        });
        Self {
            plan,
            ranges: ranges.collect(),
            range_of,
            skip_changes: vec![0; plan.layers.len() + 1],
        }
    }

    /// The first of `layers` that an attempt with these `labels` may match, or else their end.
    #[inline]
    pub fn first_candidate(&mut self, mut layers: Range<usize>, labels: &[Symbol]) -> usize {
        while !layers.is_empty() {
            let Some(range) = self.range_of[layers.start] else { return layers.start };
            let (end, range) = (self.ranges[range].layers.end, &mut self.ranges[range]);
            let candidates = range.candidates(labels, self.plan);
            match candidates.iter().find(|&&layer| layer >= layers.start) {
                Some(&layer) => return layer.min(layers.end),
                None => layers.start = end,
            }
        }
        layers.end
    }

    /// The same, unless the attempt may match several of `layers` or they are not one whole range.
    #[inline]
    pub fn only_candidate(&mut self, layers: Range<usize>, labels: &[Symbol]) -> Option<usize> {
        let range = &mut self.ranges[self.range_of[layers.start]?];
        if range.layers != layers {
            return None;
        }
        let candidates = range.candidates(labels, self.plan);
        (candidates.len() < 2).then(|| candidates.first().copied().unwrap_or(layers.end))
    }

    /// Counts so many `attempts` that go past `layers` without visiting them.
    #[inline]
    pub fn skip(&mut self, layers: Range<usize>, attempts: usize) {
        self.skip_changes[layers.start] += attempts as i64;
        self.skip_changes[layers.end] -= attempts as i64;
    }

    /// Adds the attempts that went past each layer to its `skipped`.
    pub fn add_to(&self, layers: &mut [LayerStats]) {
        let mut skipped = 0;
        for (layer, change) in layers.iter_mut().zip(&self.skip_changes) {
            skipped += change;
            layer.skipped += skipped as u64;
        }
    }
}
