//! The properties of one setup that reports need.

use std::cmp::Reverse;

use super::Setup;
use rlsim_chart::Color;
use rlsim_model::metrics::{Affected, LayerStats, Metric};
use rlsim_model::traffic::Class;
use rlsim_scenario::{KeyRule, Layer, Plan, RateRule};

/// The labels whose names read well in a sentence.
pub(super) const KEY_NOUNS: [&str; 7] =
    ["client", "IP", "user", "path", "endpoint", "host", "agent"];

/// The setup that rejects the most attempts. Ties go to the one whose strictest layer rejects more,
/// which may be a shadow, and then to the first.
pub(super) fn strictest<'a>(setups: impl Iterator<Item = Setup<'a>>) -> Option<Setup<'a>> {
    setups.min_by_key(|setup| {
        let by_layer = setup.strictest_layer().map(|(_, stats)| stats.rejected());
        Reverse((setup.results.counts.rejected_attempts(), by_layer))
    })
}

impl<'a> Setup<'a> {
    pub fn name(self) -> &'a str {
        &self.plan.name
    }

    /// Its colour wherever setups share a panel.
    pub fn color(self) -> Color {
        Color::Nth(self.index)
    }

    /// Its value of `metric` in the summary. Over several seeds, this is the mean.
    pub fn value(self, metric: &Metric) -> Option<f64> {
        let summary = &self.run.summary;
        summary.cell(&summary.rows[self.index], metric).number()
    }

    pub fn layers(self) -> impl Iterator<Item = (&'a Layer, &'a LayerStats)> + Clone {
        self.plan.layers.iter().zip(&self.results.layers)
    }

    /// The rate limit whose peaks its row of the summary shows.
    pub fn main_limit(self) -> Option<(&'a Layer, &'a RateRule, &'a LayerStats)> {
        let main = self.results.most_exceeded()?;
        let (layer, stats) = self.layers().find(|(_, stats)| std::ptr::eq(*stats, main))?;
        Some((layer, layer.rate()?, stats))
    }

    /// The first of its layers that rejects most, shadows included.
    pub fn strictest_layer(self) -> Option<(&'a Layer, &'a LayerStats)> {
        self.layers().min_by_key(|(_, stats)| Reverse(stats.rejected()))
    }

    /// The most rejected values of `label`. A value that has all attempts, such as the only hour of
    /// a short log, is left out.
    pub fn most_affected(self, label: &'a str) -> impl Iterator<Item = &'a Affected> {
        let (all, attempts) = (self.results.affected.iter(), self.results.counts.decided());
        all.filter(move |it| it.label == label && it.hits.attempts < attempts)
    }

    /// Whether its backend needs time for any attempt.
    pub fn takes_time(self) -> bool {
        self.plan.service.is_some()
            || self.plan.behaviours.iter().any(|behaviour| behaviour.service.mean().0 > 0)
    }

    /// Whether a limiter's delay is the only source of latency.
    pub fn is_all_delay(self) -> bool {
        let Plan { system, behaviours, .. } = self.plan;
        let never_retries = behaviours.iter().all(|behaviour| behaviour.retry.attempts.0 == 1);
        system.latency.mean().0 == 0 && !self.takes_time() && never_retries
    }

    /// Whether a request may charge its limits something other than 1.
    pub fn has_costs(self) -> bool {
        let mut rates = self.plan.layers.iter().filter_map(Layer::rate);
        self.plan.classes.iter().any(Class::has_costs)
            || rates.any(|rate| rate.costs.key_in_force().is_some())
    }

    pub fn has_people_and_bots(self) -> bool {
        self.results.people.ended() > 0 && self.results.bots.ended() > 0
    }

    pub fn has_log(self) -> bool {
        self.plan.classes.iter().any(|class| class.replay().is_some())
    }

    /// What `layer` counts by, as a noun: `client`, `IP` or `key`.
    pub fn key_noun(self, layer: &Layer) -> &'a str {
        let name = match &layer.selector.key {
            KeyRule::Client => "client",
            KeyRule::Labels(parts) => match parts.concat()[..] {
                [label] if layer.selector.ip_prefix.is_none() => &self.plan.labels[label.0],
                _ => "",
            },
            KeyRule::Global => "",
        };
        KEY_NOUNS.into_iter().find(|noun| noun.to_lowercase() == name).unwrap_or("key")
    }
}
