//! Everything that one run measured.

use super::{
    Affected, Agreement, AlertSeries, AttemptCounts, Breakdown, Changes, ClientStats, Counts,
    Firing, Latency, LayerStats, LimitedClient, PhaseStats, Recovery, StoreUsage, TimelineRow,
    Zoom,
};
use rlsim_base::units::Nanos;

/// One class of traffic over the whole run.
#[derive(Clone, Debug, Default)]
pub struct ClassStats {
    pub name: String,
    pub counts: Counts,
    /// The latencies of its successes.
    pub latency: Latency,
    pub clients: ClientStats,
}

/// One replica of the backend over the whole run.
#[derive(Clone, Copy, Debug, Default)]
pub struct ReplicaStats {
    /// The attempts that passed every layer and reached it.
    pub admitted: u64,
    /// The attempts that found its queue full.
    pub shed: u64,
}

/// One store over the whole run.
#[derive(Clone, Debug, Default)]
pub struct StoreStats {
    pub name: String,
    pub usage: StoreUsage,
    pub longest_wait: Nanos,
}

/// How many clients a risk signal held for.
#[derive(Clone, Debug, Default)]
pub struct SignalStats {
    /// The risk layer.
    pub layer: String,
    pub name: String,
    /// The people for whom it held at least once.
    pub people: u64,
    /// The bots for which it did.
    pub bots: u64,
}

/// The outcome of running one setup with one seed.
#[derive(Clone, Debug, Default)]
pub struct Results {
    pub setup: String,
    /// The length of a row of the timeline.
    pub step: Nanos,
    /// When arrivals stopped.
    pub end: Nanos,
    /// When the last request ended.
    pub last_answer: Nanos,
    /// When the last waiting attempt or store call was processed.
    pub last_event: Nanos,
    /// What happened to all requests.
    pub counts: Counts,
    /// The same for those of people.
    pub people: Counts,
    /// The same for those of bots.
    pub bots: Counts,
    /// The latencies of all successes.
    pub latency: Latency,
    pub clients: ClientStats,
    /// The backend's load until arrivals stopped, if its workers are limited.
    pub load: Option<f64>,
    /// The slowest recovery, if a fault stopped while requests were arriving.
    pub recovery: Option<Recovery>,
    /// By class, in the scenario's order.
    pub classes: Vec<ClassStats>,
    /// By layer, in the order of the pipeline.
    pub layers: Vec<LayerStats>,
    pub stores: Vec<StoreStats>,
    /// By step, to the end of the drain.
    pub timeline: Vec<TimelineRow>,
    /// A finer timeline, if the traffic has a focus.
    pub zoom: Option<Zoom>,
    pub phases: Vec<PhaseStats>,
    /// By each label of `by`.
    pub breakdowns: Vec<Breakdown>,
    /// The most rejected values of each counted label, and for a dated log the hours.
    pub affected: Vec<Affected>,
    pub signals: Vec<SignalStats>,
    /// The firings of all alerts, if the setup has any alert.
    pub firings: Option<Vec<Firing>>,
    /// What each alert watched.
    pub alerts: Vec<AlertSeries>,
    /// By replica of the backend, if its workers are limited.
    pub replicas: Vec<ReplicaStats>,
    /// The most replicas that were ready at once.
    pub max_replicas: u32,
    /// With a baseline, the clients that had a rejection.
    pub limited_clients: Vec<LimitedClient>,
    /// With a baseline, the clients whose rejections differ from those there.
    pub changes: Option<Changes>,
    /// How it agrees with its log, if that records any rejection.
    pub agreement: Option<Agreement>,
    /// Whether these are the results of [`Results::bunched`].
    pub is_bunched: bool,
    /// For a log with coarse timestamps, the same run with every request exactly at its timestamp.
    pub bunched: Option<Box<Results>>,
}

impl Results {
    /// A log with coarse timestamps is run twice: with the requests spread between timestamps, and
    /// with each exactly on its timestamp. This gives the results of both runs, or else of the only
    /// one.
    pub fn by_spacing(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.bunched.as_deref())
    }

    /// The attempts of each step, as an alert without a label sees them.
    pub fn hits(&self) -> Vec<AttemptCounts> {
        self.timeline.iter().map(|row| AttemptCounts::of(&row.counts, row.bot_attempts)).collect()
    }

    /// The attempts that cost more than an enforcing layer can ever pass.
    pub fn too_large(&self) -> u64 {
        self.layers.iter().filter(|layer| !layer.is_shadow).map(|layer| layer.too_large).sum()
    }

    /// The rate limit with the highest peak relative to its limit; the first in a tie.
    pub fn most_exceeded(&self) -> Option<&LayerStats> {
        let ratios =
            self.layers.iter().rev().filter_map(|layer| Some((layer.peak_ratio()?, layer)));
        ratios.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, layer)| layer)
    }
}
